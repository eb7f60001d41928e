"""Several detectors on the same texts, and the combinations of them that are reported."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from biasnews.detectors.base import Detector
from biasnews.detectors.nulls import Null
from biasnews.errors import UserError
from biasnews.metrics.intervals import Floats

PAPER_DETECTORS = ("gltr", "openai", "grover")
FUSION = "fusion"

Outputs = Sequence[Mapping[str, Any]]
"""For each text, each detector's score or features."""


@dataclass(frozen=True)
class Panel:
    detectors: Mapping[str, Detector]

    def __call__(self, texts: Sequence[str]) -> list[dict[str, Any]]:
        """Every detector gets the same batch in turn, so those that share a model share its pass."""
        columns = {
            name: _checked(name, detector(texts), len(texts)) for name, detector in self.detectors.items()
        }
        return [{name: column[row] for name, column in columns.items()} for row in range(len(texts))]

    def lineups(self) -> dict[str, tuple[str, ...]]:
        """The members of each detector alone, of the paper's combinations, and of the fusion of all."""
        paper = [name for name in PAPER_DETECTORS if name in self.detectors]
        lineups: dict[str, tuple[str, ...]] = {name: (name,) for name in self.detectors}
        lineups.update({"+".join(names): names for size in (2, 3) for names in combinations(paper, size)})
        readers = tuple(name for name, detector in self.detectors.items() if not isinstance(detector, Null))
        return {**lineups, FUSION: readers} if len(readers) > 1 else lineups


def _checked(name: str, output: Any, texts: int) -> list[Any]:
    values = np.asarray(output, np.float64)
    if values.ndim not in (1, 2) or len(values) != texts:
        raise UserError(f"detectors.{name}: gave an array of shape {values.shape} for {texts} texts")
    if not np.isfinite(values).all():
        raise UserError(f"detectors.{name}: gave a score that is not a finite number")
    return values.tolist()


def joined(outputs: Outputs, members: Sequence[str]) -> Floats:
    """One detector's scores as [texts]; anything else as features [texts, n], which need a `Head`."""
    columns = [np.array([row[name] for row in outputs]) for name in members]
    return columns[0] if len(columns) == 1 else np.column_stack(columns)
