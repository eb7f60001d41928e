"""`scorer.json`: what a scorer folder holds, and how its parts' outputs become a score. Needs no torch."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from biasnews.articles import BIAS_LIMIT, CLASS_RATING, leaning_of
from biasnews.config import Settings, validated
from biasnews.errors import UserError
from biasnews.files import read_versioned, write_json
from biasnews.metrics.intervals import Floats, tolerance_bound

SCORER_FORMAT = 1
FINGERPRINTS = "fingerprints.npy"
COVERAGE = 0.9
UNIT = CLASS_RATING["right"]
"""A scorer's parts work in units near one deviation of the ratings. Stored scorers depend on this value."""

_FEWEST_TO_CHOOSE_ON = 20
_LEAST_INTENSITY = 0.1


class Blend(Settings):
    """Parts are [texts, 4]: the network's lean and intensity, then the word model's.

    Tone shows a text's distance from the centre more plainly than its side, so intensity scales the lean.
    """

    word_share: float = 0.0
    intensity_power: float = 0.0
    scale: float = UNIT
    offset: float = 0.0

    def __call__(self, parts: Floats) -> Floats:
        return np.clip(self.scale * self._raw(parts) + self.offset, -BIAS_LIMIT, BIAS_LIMIT)

    def _raw(self, parts: Floats) -> Floats:
        lean = (1 - self.word_share) * parts[:, 0] + self.word_share * parts[:, 2]
        return lean * parts[:, 1::2].mean(axis=1).clip(_LEAST_INTENSITY) ** self.intensity_power

    @classmethod
    def chosen_on(cls, parts: Floats, ratings: Floats, calibrated: bool) -> Blend:
        """The least squared error on validation articles."""
        blends = [cls()]
        if len(ratings) >= _FEWEST_TO_CHOOSE_ON:
            for share, power in product((0, 0.25, 0.5, 0.75), (0, 0.5, 1) if calibrated else (0,)):
                raw = cls(word_share=share, intensity_power=power)._raw(parts)
                scale, offset = np.linalg.lstsq(np.column_stack([raw, np.ones_like(raw)]), ratings)[0]
                if scale > 0:
                    blends.append(cls(word_share=share, intensity_power=power, scale=scale, offset=offset))
        return min(blends, key=lambda blend: float(np.square(blend(parts) - ratings).sum()))


class ScorerCard(Settings):
    format: int = SCORER_FORMAT
    base_model: str
    window_tokens: int
    cloze: str | None = None
    max_windows: int | None
    calibrated: bool
    """False if it learnt from classes only: its sign and order then mean something, but not its scale."""
    constant: float
    """The best score for every text alike: the median training rating."""
    blend: Blend = Blend()
    margin: float | None = None
    """A score ± this holds the rating of at least `COVERAGE` of articles like the validation ones."""

    def fitted_to(self, parts: Floats, ratings: Floats) -> ScorerCard:
        blend = Blend.chosen_on(parts, ratings, self.calibrated)
        margin = tolerance_bound(np.abs(blend(parts) - ratings), 1 - COVERAGE)
        return self.model_copy(
            update={"blend": blend, "margin": margin if self.calibrated and margin < np.inf else None}
        )

    def columns(self, scores: Sequence[float | None]) -> dict[str, list[Any]]:
        """Each score with its side and, if there is a margin, its interval."""
        columns: dict[str, list[Any]] = {
            "predicted_bias": list(scores),
            "side": [None if s is None else leaning_of(s) for s in scores],
        }
        if self.margin is not None:
            for name, reach in (("predicted_bias_low", -self.margin), ("predicted_bias_high", self.margin)):
                columns[name] = [
                    None if s is None else max(-BIAS_LIMIT, min(s + reach, BIAS_LIMIT)) for s in scores
                ]
        return columns

    def write(self, folder: Path) -> None:
        write_json(folder / "scorer.json", self.plain())

    @staticmethod
    def read(folder: Path) -> ScorerCard:
        if not (folder / "scorer.json").is_file():
            raise UserError(f"{folder}: not a scorer; give the folder that `biasnews train-scorer` prints")
        return validated(ScorerCard, read_versioned(folder / "scorer.json", SCORER_FORMAT), place=folder)
