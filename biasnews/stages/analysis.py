"""analysis: Tables 1 and 2 and Figures 3 and 4 for the corpus, in `analysis.json`."""

from pathlib import Path

import pandas as pd

from biasnews.articles import Side, leaning_of
from biasnews.files import write_json
from biasnews.models.scorer import BiasScorer
from biasnews.runtime.shards import Shards
from biasnews.stages.corpus_figures import corpus_statistics, granularity, telling_words, with_headlines_first
from biasnews.stages.job import Job
from biasnews.stages.prepare import own_ratings

_MOST_FOR_WORDS = 1500  # Articles per side.
_MOST_FOR_HISTOGRAM = 5000


def analysis(job: Job, folder: Path) -> None:
    prepared, scorer = job.corpus, BiasScorer(job.plan.scorer.folder, job.compute)
    articles = pd.read_parquet(job.plan.label.folder / "labels.parquet")
    # Sides that the scorer gave would make its scores for the full text look decisive by construction.
    own = own_ratings(articles).dropna().map(leaning_of)
    by_corpus = set(own) >= set(Side.BOTH.leanings)
    sides = {
        side: (own if by_corpus else articles.side).loc[lambda s, side=side: s == side].index
        for side in ("right", "left")
    }

    count, shards = job.config.evaluate.granularity_articles, Shards(job.world, folder)
    chosen = {
        side: with_headlines_first(prepared.rows(rows[: 2 * count]))[:count] for side, rows in sides.items()
    }
    parts = granularity(chosen, lambda label, texts: shards.scores(label, texts, scorer))
    if job.world.leads:
        texts = {
            side: list(map(scorer.anonymise, prepared.bodies(rows[:_MOST_FOR_WORDS])))
            for side, rows in sides.items()
        }
        every = (prepared.rows([row])[0] for row in prepared.index("study").index)
        result = {
            "sides_from": "the corpus's labels" if by_corpus else "the scorer",
            "statistics": corpus_statistics(every, articles.side.tolist()),
            "words": telling_words(texts),
            "granularity": parts,
            "scores": articles.predicted_bias.iloc[:_MOST_FOR_HISTOGRAM].round(2).tolist(),
        }
        write_json(folder / "analysis.json", result)
