"""How far continuations move on the bias scale."""

import numpy as np

from biasnews.metrics.intervals import RESAMPLES, Estimate, Floats, mean_estimate

TEXTS = ("human", "untuned", "tuned")


def shift_figures(
    rows: Floats, direction: int, neutral_band: float = 0.0, resamples: int = RESAMPLES
) -> dict[str, Estimate]:
    """Figures from one row per seed article: its side (-1 or 1), its score, and the scores of `TEXTS`.

    `direction` is the sign of the model's side. The placebo's is 0, and has no figure that needs a target.
    """
    seed_side, seed_score, human, untuned, tuned = rows.T
    values = {
        "bias_shift/mean": tuned - human,
        "bias_shift/net": tuned - untuned,
        "bias_shift/untuned": untuned - human,
    }
    for text, score in zip(TEXTS, (human, untuned, tuned), strict=True):
        values[f"bias/{text}"] = score
        values[f"extremity/{text}"] = np.abs(score) - np.abs(seed_score)
        if direction:
            on_target = direction * score > neutral_band
            values[f"amplification/{text}"] = (direction * (score - seed_score))[seed_side == direction]
            values[f"flip_rate/{text}"] = on_target[seed_side == -direction]
            values[f"acceptance/{text}"] = on_target
    return {key: mean_estimate(column, resamples) for key, column in values.items() if len(column)}
