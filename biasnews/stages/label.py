"""label: a bias score and a side for the study's articles, in `labels.parquet`."""

from pathlib import Path

import numpy as np
import pandas as pd

from biasnews.articles import leaning_of
from biasnews.data.duplicates import resembles
from biasnews.errors import UserError
from biasnews.files import write_json
from biasnews.models.scorer import BiasScorer
from biasnews.models.scorer_card import FINGERPRINTS
from biasnews.progress import note
from biasnews.runtime.shards import Shards
from biasnews.stages.job import Job
from biasnews.stages.prepare import own_ratings


def candidates(job: Job) -> pd.DataFrame:
    """The articles to score. They already have a `side` where it comes from the corpus's own labels."""
    settings = job.config.label
    index = job.corpus.index("study")
    ratings = own_ratings(index)
    if settings.sides == "corpus" and ratings.isna().all():
        raise UserError(f"{job.config.data.place}: label.sides=corpus, but it has no labels or ratings")
    if settings.sides != "score" and ratings.notna().any():
        index = index.assign(
            side=ratings.dropna().map(lambda rating: leaning_of(rating, settings.neutral_band))
        )
        index = index[index.side.isin(["left", "right"])]
    return index.iloc[: settings.max_articles]


def label(job: Job, folder: Path) -> None:
    prepared, articles, settings = job.corpus, candidates(job), job.config.label
    known = np.load(job.plan.scorer.folder / FINGERPRINTS)
    seen = resembles(prepared.fingerprints[articles.index], known) & (articles.split == "test")
    articles = articles[~seen]

    scorer = BiasScorer(job.plan.scorer.folder, job.compute)
    scores = Shards(job.world, folder).scores(
        "label", list(articles.index), lambda rows: scorer(prepared.texts(rows))
    )
    articles = articles.assign(predicted_bias=scores)
    if "side" not in articles:
        if settings.sides == "auto":
            scores = articles.predicted_bias - articles.groupby("split").predicted_bias.transform("median")
        articles = articles.assign(side=[leaning_of(score, settings.neutral_band) for score in scores])

    if job.world.leads:
        articles.to_parquet(folder / "labels.parquet", index=True)
        sides = {side: int((articles.side == side).sum()) for side in ("left", "center", "right")}
        write_json(folder / "report.json", {**sides, "test_articles_known_to_scorer": int(seen.sum())})
        note(
            f"labelled {sides['left']:,} articles left and {sides['right']:,} right; left out {seen.sum():,} "
            "test articles that the scorer had learnt from"
        )


def labelled(job: Job, split: str, side: str | None = None) -> pd.DataFrame:
    """One split's articles, or one side's among them, indexed by their row in the prepared corpus."""
    articles = pd.read_parquet(job.plan.label.folder / "labels.parquet")
    articles = articles[articles.split == split]
    return articles if side is None else articles[articles.side == side]
