"""A scorer's figures on held-out articles, beside those of a constant and of its word model alone."""

import pandas as pd

from biasnews.metrics.intervals import Estimate, Floats
from biasnews.metrics.regression import rating_figures, side_auroc
from biasnews.models.scorer_card import UNIT, ScorerCard


def with_scores(articles: pd.DataFrame, parts: Floats, card: ScorerCard) -> pd.DataFrame:
    """`articles` has `split`, `outlet`, `is_class` and `rating`."""
    return articles.assign(
        predicted=card.blend(parts),
        network=UNIT * parts[:, 0],
        tfidf=UNIT * parts[:, 2],
        constant=card.constant,
    )


def scorer_metrics(tested: pd.DataFrame, card: ScorerCard) -> dict[str, float]:
    """Such as `scorer/mae`, `scorer/mae_tfidf` and `scorer/unseen_auroc`."""
    metrics = {} if card.margin is None else {"scorer/margin": card.margin}
    for split, prefix in (("test", "scorer/"), ("unseen", "scorer/unseen_")):
        articles = tested[tested.split == split]
        rated, classed = articles[~articles.is_class], articles[articles.is_class]
        scaled, sided = rated if card.calibrated else classed, classed if len(classed) else rated
        for column, ending in (("predicted", ""), ("tfidf", "_tfidf"), ("constant", "_constant")):
            figures: dict[str, Estimate] = {}
            if len(scaled):
                margin = None if ending else card.margin
                figures = rating_figures(scaled[column].to_numpy(), scaled.rating.to_numpy(), margin)
            outlets = sided.outlet if split == "unseen" else None
            if column != "constant" and (
                auroc := side_auroc(sided[column].to_numpy(), sided.rating.to_numpy(), outlets)
            ):
                figures["auroc"] = auroc
            for name, estimate in figures.items():
                metrics.update(estimate.named(prefix + name + ending))
    return metrics
