"""How well scores agree with ratings and with class labels."""

import numpy as np
from numpy.typing import ArrayLike

from biasnews.metrics.detection import detection_figures
from biasnews.metrics.intervals import (
    RESAMPLES,
    Estimate,
    Floats,
    bootstrap,
    mean_estimate,
    percentile_interval,
    share_estimate,
)


def rating_figures(predicted: Floats, rated: Floats, margin: float | None = None) -> dict[str, Estimate]:
    errors = np.abs(predicted - rated)
    figures = {"mae": mean_estimate(errors)}
    if np.ptp(predicted):
        figures["correlation"] = bootstrap(_correlation, np.column_stack([predicted, rated]))
    if rated.any():
        figures["side_accuracy"] = share_estimate((np.sign(predicted) == np.sign(rated))[rated != 0])
    if margin is not None:
        figures["coverage"] = share_estimate(errors <= margin)
    return figures


def _correlation(pairs: Floats) -> float:
    return float(np.asarray(np.corrcoef(pairs.T))[0, 1]) if np.ptp(pairs, axis=0).all() else 0.0


def side_auroc(predicted: Floats, rated: Floats, outlets: ArrayLike | None = None) -> Estimate | None:
    """The chance that a right article scores above a left one; None unless both occur.

    With `outlets`, the interval resamples each side's outlets, since an outlet's articles err together.
    """
    left, right = rated < 0, rated > 0
    if not (left.any() and right.any()):
        return None
    estimate = detection_figures(predicted[left], predicted[right])["auroc"]
    if outlets is None:
        return estimate
    # One row per outlet and one column per article.
    lefts, rights = (
        np.equal.outer(np.unique(own), own) * 1.0
        for own in (np.asarray(outlets)[side] for side in (left, right))
    )
    wins = lefts @ ((np.sign(predicted[right] - predicted[left, None]) + 1) / 2) @ rights.T
    random = np.random.default_rng(0)
    a, b = (
        random.multinomial(len(side), np.full(len(side), 1 / len(side)), RESAMPLES)
        for side in (lefts, rights)
    )
    resampled = percentile_interval(
        estimate.value, ((a @ wins) * b).sum(axis=1) / (a @ lefts.sum(axis=1)) / (b @ rights.sum(axis=1))
    )
    # One outlet a side resamples to itself, so the articles' own interval is the least there is.
    return Estimate(estimate.value, min(resampled.low, estimate.low), max(resampled.high, estimate.high))
