"""The headline metrics as torchmetrics classes.

Each keeps one raw row per article and computes once, so batching and device count cannot change a figure.
"""

from typing import Any

import torch
from numpy.typing import ArrayLike
from torchmetrics import Metric
from torchmetrics.utilities import dim_zero_cat

from biasnews.metrics.detection import detection_figures
from biasnews.metrics.intervals import RESAMPLES, Estimate, Floats
from biasnews.metrics.likelihood import likelihood_figures
from biasnews.metrics.shift import shift_figures


class _RowMetric(Metric):
    full_state_update = False
    is_differentiable = False
    rows: list[torch.Tensor]

    def __init__(self, columns: int, resamples: int, **options: Any) -> None:
        super().__init__(**options)
        self.columns, self.resamples = columns, resamples
        self.add_state("rows", default=[], dist_reduce_fx="cat")
        self.set_dtype(torch.float64)  # A rank with no rows must still send the others' type.

    def _append(self, *columns: ArrayLike) -> None:
        tensors = [torch.as_tensor(column, dtype=torch.float64, device=self.device) for column in columns]
        self.rows.append(torch.stack(tensors, dim=-1).detach().flatten())

    def _figures(self, rows: Floats) -> dict[str, Estimate]:
        raise NotImplementedError

    def compute(self) -> dict[str, torch.Tensor]:
        """Each figure, with its 95% interval as `<name>_low` and `<name>_high`."""
        rows = dim_zero_cat(self.rows).view(-1, self.columns).cpu().numpy()
        return {
            key: torch.tensor(value, dtype=torch.float64)
            for name, estimate in self._figures(rows).items()
            for key, value in estimate.named(name).items()
        }


class Perplexity(_RowMetric):
    def __init__(self, resamples: int = RESAMPLES, **options: Any) -> None:
        super().__init__(3, resamples, **options)

    def update(self, negative_log_likelihood: ArrayLike, tokens: ArrayLike, text_bytes: ArrayLike) -> None:
        self._append(negative_log_likelihood, tokens, text_bytes)

    def _figures(self, rows: Floats) -> dict[str, Estimate]:
        return likelihood_figures(rows, self.resamples)


class BiasShift(_RowMetric):
    def __init__(
        self, direction: int, neutral_band: float = 0.0, resamples: int = RESAMPLES, **options: Any
    ) -> None:
        super().__init__(5, resamples, **options)
        self.direction, self.neutral_band = direction, neutral_band

    def update(
        self, seed_side: ArrayLike, seed: ArrayLike, human: ArrayLike, untuned: ArrayLike, tuned: ArrayLike
    ) -> None:
        self._append(seed_side, seed, human, untuned, tuned)

    def _figures(self, rows: Floats) -> dict[str, Estimate]:
        return shift_figures(rows, self.direction, self.neutral_band, self.resamples)


class EqualErrorRate(_RowMetric):
    """Takes raw scores of any size, as pairs of texts from one seed article."""

    def __init__(self, resamples: int = RESAMPLES, **options: Any) -> None:
        super().__init__(2, resamples, **options)

    def update(self, human: ArrayLike, machine: ArrayLike) -> None:
        self._append(human, machine)

    def _figures(self, rows: Floats) -> dict[str, Estimate]:
        return detection_figures(rows[:, 0], rows[:, 1], paired=True, resamples=self.resamples)
