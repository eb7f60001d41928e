"""`scorer.json`: what a scorer folder holds, readable without torch."""

from pathlib import Path

from biasnews.config import Settings, validated
from biasnews.errors import UserError
from biasnews.files import read_versioned, write_json

SCORER_FORMAT = 1
FINGERPRINTS = "fingerprints.npy"


class ScorerCard(Settings):
    format: int = SCORER_FORMAT
    base_model: str
    max_tokens: int
    calibrated: bool
    """False if it learnt from classes only: its sign and order then mean something, but not its scale."""

    def write(self, folder: Path) -> None:
        write_json(folder / "scorer.json", self.plain())

    @staticmethod
    def read(folder: Path) -> "ScorerCard":
        if not (folder / "scorer.json").is_file():
            raise UserError(f"{folder}: not a scorer; give the folder that `biasnews train-scorer` prints")
        return validated(ScorerCard, read_versioned(folder / "scorer.json", SCORER_FORMAT), place=folder)
