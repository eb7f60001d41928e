"""Error rates of a detector. Only the order of scores matters; machine is the positive class."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

from biasnews.metrics.intervals import RESAMPLES, Estimate, Floats, percentile_interval

Ranks = NDArray[np.intp]
_FIGURES = ("eer", "auroc", "detected_at_1", "detected_at_5")
_BLOCK = 2**16  # Scores that are resampled at once.


def detection_figures(
    human: ArrayLike, machine: ArrayLike, paired: bool = False, resamples: int = RESAMPLES
) -> dict[str, Estimate]:
    """EER, AUROC, and the share detected at 1% and 5% false alarms.

    `paired` says that `human[i]` and `machine[i]` come from one seed article, and are resampled together.
    """
    human_ranks, machine_ranks, levels = _ranks(human, machine)
    (values,) = _figures(human_ranks[None], machine_ranks[None], levels)
    draws = _resample(human_ranks, machine_ranks, paired, resamples)
    replicates = np.concatenate([_figures(*draw, levels) for draw in draws])
    figures = dict(zip(_FIGURES, map(percentile_interval, values, replicates.T, strict=True), strict=True))

    # A bootstrap of a flawless sample sees no doubt. No errors in n trials still allows this rate.
    unseen = 1 - 0.025 ** (1 / (len(human_ranks) + len(machine_ranks)))
    figures["eer"] = figures["eer"]._replace(high=max(figures["eer"].high, unseen))
    return figures


def error_curve(human: ArrayLike, machine: ArrayLike) -> tuple[Floats, Floats]:
    """False alarms and misses at every threshold."""
    human_ranks, machine_ranks, levels = _ranks(human, machine)
    return _flagged(human_ranks[None], levels)[0], 1 - _flagged(machine_ranks[None], levels)[0]


def _ranks(human: ArrayLike, machine: ArrayLike) -> tuple[Ranks, Ranks, int]:
    """0 for the highest score, and the number of different scores."""
    levels, ranks = np.unique(-np.concatenate([human, machine], dtype=np.float64), return_inverse=True)
    return ranks[: np.size(human)], ranks[np.size(human) :], len(levels)


def _resample(human: Ranks, machine: Ranks, paired: bool, resamples: int) -> Iterator[tuple[Ranks, Ranks]]:
    random = np.random.default_rng(0)
    if paired:
        order = np.lexsort([human, machine])
        human, machine = human[order], machine[order]
    else:
        human, machine = np.sort(human), np.sort(machine)
    block = max(_BLOCK // (len(human) + len(machine)), 1)
    for done in range(0, resamples, block):
        count = min(block, resamples - done)
        drawn = random.integers(len(human), size=(count, len(human)))
        yield (
            human[drawn],
            machine[drawn if paired else random.integers(len(machine), size=(count, len(machine)))],
        )


def _figures(human: Ranks, machine: Ranks, levels: int) -> Floats:
    """[samples, texts] -> [samples, figures]"""
    false_alarms, detected = _flagged(human, levels), _flagged(machine, levels)
    rows = np.arange(len(human))
    # False alarms minus misses rises from -1 to 1 along the ROC curve, and the EER is where it crosses 0.
    balance = false_alarms + detected - 1
    after = (balance >= 0).argmax(axis=1)
    weight = balance[rows, after] / (balance[rows, after] - balance[rows, after - 1])
    eer = weight * false_alarms[rows, after - 1] + (1 - weight) * false_alarms[rows, after]
    at_rates = [detected[rows, (false_alarms <= rate).sum(axis=1) - 1] for rate in (0.01, 0.05)]
    return np.column_stack([eer, np.trapezoid(detected, false_alarms), *at_rates])


def _flagged(ranks: Ranks, levels: int) -> Floats:
    """The share flagged at each threshold, from above the highest score downwards."""
    cells = ranks + 1 + (levels + 1) * np.arange(len(ranks))[:, None]
    counts = np.bincount(cells.ravel(), minlength=len(ranks) * (levels + 1)).reshape(len(ranks), -1)
    return counts.cumsum(axis=1) / ranks.shape[1]
