"""The detector interface."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from torch import Tensor

from biasnews.metrics.intervals import Floats
from biasnews.models.compute import Compute
from biasnews.models.stepwise import StepwiseModule

Detector = Callable[[Sequence[str]], Floats]
"""Texts in; out come scores [texts], higher for machine, or features [texts, n] to fit a classifier on."""

Pair = tuple[str, str]
"""A human and a machine text from one seed article."""


@dataclass(frozen=True)
class Lesson:
    """What a `Learner` is given."""

    pairs: Sequence[Pair]
    train: Callable[[StepwiseModule], Mapping[str, Tensor]]
    """Trains a module on the job's hardware. Only the process that `leads` gets the weights."""
    leads: bool = True
    field_models: Sequence[Path] = ()
    """The sweep's GROVER-style generators."""


class Learner(ABC):
    """A detector that must first learn from texts."""

    @abstractmethod
    def learn(self, lesson: Lesson, folder: Path) -> None:
        """Write what was learnt into the folder, as files that run no code when they are read."""

    @abstractmethod
    def load(self, folder: Path) -> Detector: ...


class DetectorFactory(Protocol):
    def __call__(self, *, compute: Compute) -> Detector | Learner: ...
