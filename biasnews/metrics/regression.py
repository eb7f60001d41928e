"""How well a scorer agrees with the ratings."""

import numpy as np

from biasnews.metrics.intervals import RESAMPLES, Estimate, Floats, bootstrap, mean_estimate


def scorer_figures(
    predicted: Floats, rated: Floats, training_ratings: Floats, resamples: int = RESAMPLES
) -> dict[str, Estimate]:
    """The scorer's figures beside those of the best constant: the median rating, and the commoner side."""
    figures = {
        "mae": mean_estimate(np.abs(predicted - rated), resamples),
        "mae_constant": mean_estimate(np.abs(np.median(training_ratings) - rated), resamples),
        "correlation": bootstrap(_correlation, np.column_stack([predicted, rated]), resamples),
    }
    if (sides := np.sign(rated)).any():
        commoner = 1 if np.sign(training_ratings).sum() > 0 else -1
        figures["side_accuracy"] = mean_estimate((np.sign(predicted) == sides)[sides != 0], resamples)
        figures["side_accuracy_constant"] = mean_estimate(sides[sides != 0] == commoner, resamples)
    return figures


def _correlation(pairs: Floats) -> float:
    return float(np.asarray(np.corrcoef(pairs.T))[0, 1]) if np.ptp(pairs, axis=0).all() else 0.0
