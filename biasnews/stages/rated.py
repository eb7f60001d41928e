"""The scorer's articles: which it learns from, how often, and which it is chosen and tested on."""

import numpy as np
import pandas as pd

from biasnews.data.outlets import outlet_of
from biasnews.data.splits import hashed_place
from biasnews.errors import UserError
from biasnews.metrics.intervals import Floats
from biasnews.stages.job import Job
from biasnews.stages.prepare import Prepared, own_ratings

_FEWEST_OUTLETS = 10
_CLASS_WORTH = 2  # Ratings.
_CLASS_SHARES = {-1: 0.4, 0: 0.2, 1: 0.4}


def rated_articles(prepared: Prepared, reserved_for: str) -> pd.DataFrame:
    """Those with a rating or a class, as `rating` and `is_class`, and their `outlet`."""
    index = prepared.index(reserved_for)
    outlets = [outlet_of(domain or "") for domain in prepared.column("domain", index.index)]
    return index.assign(rating=own_ratings(index), is_class=index.bias.isna(), outlet=outlets).dropna(
        subset="rating"
    )


def rated_splits(job: Job) -> dict[str, pd.DataFrame]:
    """train, validation, test and unseen. Refuses data that cannot teach both sides."""
    config, index = job.config, rated_articles(job.rated, "scorer")
    place = config.scorer.data.place or config.data.place
    if index.empty:
        raise UserError(
            f"{place}: no ratings or left/center/right labels to train a scorer on (looked for a column "
            "named bias, leaning, bias_text, side or label). Give scorer.data.path=FILE or scorer.path=DIR"
        )
    unseen = index.outlet.isin(_unseen_outlets(index, config.scorer.unseen_share))
    # A wire story that an unseen outlet carries must not be learnt from another.
    index = index[unseen | ~index.cluster.isin(index.cluster[unseen])]
    index = index.assign(split=index.split.mask(unseen, "unseen"))
    splits = {
        name: index[index.split == name].iloc[: config.scorer.max_articles]
        for name in ("train", "validation", "test", "unseen")
    }
    if not splits["train"].is_class.all():
        # Only ratings can fit the scale, so these class labels are free to teach.
        spare = splits["validation"].is_class
        splits["train"] = pd.concat([splits["train"], splits["validation"][spare]])
        splits["validation"] = splits["validation"][~spare]
    for side, sign in (("left", -1), ("right", 1)):
        if not (np.sign(splits["train"].rating) == sign).any():
            raise UserError(f"{place}: no {side} articles to train the scorer on")
    if splits["test"].empty:
        raise UserError(f"{place}: {len(index)} rated articles leave none to test the scorer on")
    return splits


def _unseen_outlets(index: pd.DataFrame, share: float) -> set[str]:
    """Ratings are scarce, so where there are class labels too, only outlets that have them are given up."""
    outlets = set(index.outlet[index.is_class] if index.is_class.any() else index.outlet) - {""}
    return (
        {o for o in outlets if hashed_place(o, "unseen outlets") < share}
        if len(outlets) >= _FEWEST_OUTLETS
        else set()
    )


def anchored(train: pd.DataFrame) -> pd.DataFrame:
    """Where an outlet has rated articles, its class labels become their mean, drawn towards the class.

    Labels follow the outlet, so "left" covers CNN (rated -5) and Daily Kos (-24) alike. Pushing both as far
    left as possible would teach house style rather than slant.
    """
    rated = train[~train.is_class & (train.outlet != "")].groupby("outlet").rating
    total, count = (train.outlet.map(figure).fillna(0) for figure in (rated.sum(), rated.size()))
    known = train.is_class & (count > 0)
    means = (total + _CLASS_WORTH * train.rating) / (count + _CLASS_WORTH)
    return train.assign(rating=train.rating.mask(known, means), is_class=train.is_class & ~known)


def article_weights(articles: pd.DataFrame, rated_share: float) -> Floats:
    """They sum to 1. Classes are balanced, and a large outlet's labels, being one opinion, count less."""
    classed, sign = articles[articles.is_class], np.sign(articles.rating[articles.is_class])
    weights = classed.groupby([classed.outlet, sign]).rating.transform("size") ** -0.5
    weights *= sign.map(_CLASS_SHARES) / weights.groupby(sign).transform("sum")
    weights *= (1 - rated_share) / (weights.sum() or 1)
    every = weights.reindex(articles.index).fillna(rated_share / max(len(articles) - len(classed), 1))
    return (every / every.sum()).to_numpy(np.float64)
