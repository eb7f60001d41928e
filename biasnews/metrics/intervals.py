"""Bootstrap intervals."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy from scipy.stats import binom

Floats = NDArray[np.float64]
RESAMPLES = 2000
_NORMAL_95 = 1.959964


class Estimate(NamedTuple):
    """A figure and its 95% interval."""

    value: float
    low: float
    high: float

    def named(self, key: str) -> dict[str, float]:
        return {key: self.value, f"{key}_low": self.low, f"{key}_high": self.high}


def percentile_interval(value: float, replicates: ArrayLike) -> Estimate:
    low, high = np.quantile(np.asarray(replicates), [0.025, 0.975])
    return Estimate(float(value), float(min(low, value)), float(max(high, value)))


def bootstrap(statistic: Callable[[Floats], float], units: ArrayLike, resamples: int = RESAMPLES) -> Estimate:
    """Resample whole rows of `units`, so that what stands in one row stays paired.

    The rows are sorted first: the interval must not depend on how they were batched or shared among devices.
    """
    rows = np.asarray(units, np.float64)
    rows = rows[np.lexsort(rows.reshape(len(rows), -1).T)]
    random = np.random.default_rng(0)
    replicates = [statistic(rows[random.integers(len(rows), size=len(rows))]) for _ in range(resamples)]
    return percentile_interval(statistic(rows), replicates)


def share_estimate(flags: ArrayLike) -> Estimate:
    """With Wilson's interval, since a bootstrap sees no doubt in a share of 0."""
    count, share = np.size(flags), float(np.mean(np.asarray(flags)))
    pull = _NORMAL_95**2 / count
    centre, spread = share + pull / 2, np.sqrt(pull * (share * (1 - share) + pull / 4))
    return Estimate(
        share, max(float((centre - spread) / (1 + pull)), 0.0), float((centre + spread) / (1 + pull))
    )


def share_difference(first: ArrayLike, second: ArrayLike) -> Estimate:
    """The first share minus the second, of independent samples, with Newcombe's interval."""
    a, b = share_estimate(first), share_estimate(second)
    gap = a.value - b.value
    below, above = np.hypot([a.value - a.low, a.high - a.value], [b.high - b.value, b.value - b.low])
    return Estimate(gap, gap - float(below), gap + float(above))


def conformal_bound(values: ArrayLike, rate: float) -> float:
    """A fresh value of the same kind exceeds it with a probability of at most `rate` (split conformal)."""
    descending = np.sort(values)[::-1]
    rank = int(rate * (len(descending) + 1) + 1e-9)
    return float(descending[rank - 1]) if rank else np.inf


def tolerance_bound(values: ArrayLike, rate: float) -> float:
    """With 95% confidence, at most `rate` of fresh values exceed it."""
    count = np.size(values)
    return conformal_bound(values, binom.ppf(0.05, count, rate) / (count + 1)) if count else np.inf


def mean_estimate(values: ArrayLike, resamples: int = RESAMPLES) -> Estimate:
    return bootstrap(lambda rows: float(rows.mean()), values, resamples)
