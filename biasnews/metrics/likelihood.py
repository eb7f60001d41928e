"""Perplexity from the totals of each article."""

import math

from biasnews.metrics.intervals import RESAMPLES, Estimate, Floats, bootstrap


def likelihood_figures(rows: Floats, resamples: int = RESAMPLES) -> dict[str, Estimate]:
    """Figures from one row per article: negative log-likelihood in nats, tokens scored, and bytes.

    Totals are divided once. A mean of per-batch perplexities would change with the batch size.
    """
    return {
        "perplexity": bootstrap(lambda r: math.exp(r[:, 0].sum() / r[:, 1].sum()), rows, resamples),
        "bits_per_byte": bootstrap(lambda r: r[:, 0].sum() / r[:, 2].sum() / math.log(2), rows, resamples),
    }
