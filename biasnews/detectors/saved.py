"""A fitted detector as a folder: `detector.json`, and a folder for each member that learnt from texts.

Loading runs no code from the folder. It holds JSON and safetensors, and can name only the classes below.
"""

import inspect
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from biasnews.config import Settings, validated
from biasnews.detectors import zero_shot
from biasnews.detectors.base import Detector, Learner
from biasnews.detectors.calibration import Calibration
from biasnews.detectors.classifier import Classifier, TunedClassifier
from biasnews.detectors.fitting import Head
from biasnews.detectors.grover import Grover
from biasnews.detectors.nulls import Formatting, Length
from biasnews.detectors.panel import Panel, joined
from biasnews.detectors.tfidf import Tfidf
from biasnews.errors import UserError
from biasnews.files import copy_sharing_weights, read_versioned, write_json
from biasnews.metrics.intervals import Floats
from biasnews.models.compute import Compute
from biasnews.models.hub import MODEL_KEYS, pinned_name

DETECTOR_FORMAT = 1
CARD = "detector.json"

_CLASSES: list[Any] = [
    *zero_shot.ZeroShot.__subclasses__(),
    Classifier,
    TunedClassifier,
    Grover,
    Tfidf,
    Length,
    Formatting,
]
_SHIPPED = {f"{kind.__module__}.{kind.__name__}": kind for kind in _CLASSES}

Specs = Mapping[str, Mapping[str, Any]]
"""Each detector's `_target_` and settings, by its name."""


def can_save(specs: Specs) -> bool:
    return all(spec["_target_"] in _SHIPPED for spec in specs.values())


class DetectorCard(Settings):
    format: int = DETECTOR_FORMAT
    members: dict[str, dict[str, Any]]
    head: Head | None = None
    calibration: Calibration | None = None

    def save(self, folder: Path, learnt: Mapping[str, Path]) -> None:
        """`learnt` holds the folders of the members that learnt from texts."""
        for name in self.members.keys() & learnt.keys():
            copy_sharing_weights(learnt[name], folder / name)
        members = {
            name: {key: pinned_name(value) if key in MODEL_KEYS else value for key, value in spec.items()}
            for name, spec in self.members.items()
        }
        write_json(folder / CARD, {**self.plain(), "members": members})

    @staticmethod
    def read(folder: Path) -> DetectorCard:
        if not (folder / CARD).is_file():
            raise UserError(f"{folder}: not a saved detector, since it has no {CARD}")
        return validated(DetectorCard, read_versioned(folder / CARD, DETECTOR_FORMAT), place=folder / CARD)

    def load(self, folder: Path, compute: Compute) -> dict[str, Detector]:
        members: dict[str, Detector] = {}
        for name, spec in self.members.items():
            settings = {key: value for key, value in spec.items() if key not in ("_target_", "learns")}
            if (kind := _SHIPPED.get(str(spec.get("_target_")))) is None or Path(name).name != name:
                raise UserError(f"{folder / CARD}: {name!r} is not one of biasnews's own detectors")
            try:
                inspect.signature(kind).bind(**settings, compute=compute)
            except TypeError as error:
                raise UserError(f"{folder / CARD}: {name}: {error}") from error
            built = kind(**settings, compute=compute)
            members[name] = built.load(folder / name) if isinstance(built, Learner) else built
        return members


def fused(members: Mapping[str, Detector], head: Head | None) -> Detector:
    def score(texts: Sequence[str]) -> Floats:
        values = joined(Panel(members)(texts), list(members))
        return values if head is None else head(values)

    return score
