"""Error rates of a detector. Only the order of scores matters; machine is the positive class."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

from biasnews.metrics.intervals import RESAMPLES, Estimate, Floats, percentile_interval

Ranks = NDArray[np.intp]
_FIGURES = ("eer", "auroc", "detected_at_1", "detected_at_5")


def detection_figures(
    human: ArrayLike, machine: ArrayLike, paired: bool = False, resamples: int = RESAMPLES
) -> dict[str, Estimate]:
    """EER, AUROC, and the share detected at 1% and 5% false alarms.

    `paired` says that `human[i]` and `machine[i]` come from one seed article, and are resampled together.
    """
    human, machine = np.asarray(human, np.float64), np.asarray(machine, np.float64)
    levels, ranks = np.unique(-np.concatenate([human, machine]), return_inverse=True)
    human_ranks, machine_ranks = ranks[: len(human)], ranks[len(human) :]
    values = _figures(human_ranks, machine_ranks, len(levels))
    draws = _resample(human_ranks, machine_ranks, paired, resamples)
    replicates = np.array([_figures(*draw, len(levels)) for draw in draws])
    figures = dict(zip(_FIGURES, map(percentile_interval, values, replicates.T), strict=True))

    # A bootstrap of a flawless sample sees no doubt. No errors in n trials still allows this rate.
    unseen = 1 - 0.025 ** (1 / (len(human) + len(machine)))
    figures["eer"] = figures["eer"]._replace(high=max(figures["eer"].high, unseen))
    return figures


def _resample(human: Ranks, machine: Ranks, paired: bool, resamples: int) -> Iterator[tuple[Ranks, Ranks]]:
    random = np.random.default_rng(0)
    if paired:
        order = np.lexsort([human, machine])
        human, machine = human[order], machine[order]
    else:
        human, machine = np.sort(human), np.sort(machine)
    for _ in range(resamples):
        drawn = random.integers(len(human), size=len(human))
        yield human[drawn], machine[drawn if paired else random.integers(len(machine), size=len(machine))]


def _figures(human: Ranks, machine: Ranks, levels: int) -> list[float]:
    false_alarms, detected = _flagged(human, levels), _flagged(machine, levels)
    # False alarms minus misses rises from -1 to 1 along the ROC curve, and the EER is where it crosses 0.
    eer = np.interp(0.0, false_alarms + detected - 1, false_alarms)
    at_rates = detected[np.searchsorted(false_alarms, [0.01, 0.05], side="right") - 1]
    return [float(eer), float(np.trapezoid(detected, false_alarms)), *at_rates]


def _flagged(ranks: Ranks, levels: int) -> Floats:
    """The share flagged at each threshold, from above the highest score downwards."""
    return np.concatenate([[0], np.bincount(ranks, minlength=levels).cumsum()]) / len(ranks)
