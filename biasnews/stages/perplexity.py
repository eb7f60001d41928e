"""Likelihoods of the test articles. The untuned model's are a stage that all sides and seeds share."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from biasnews.articles import Side
from biasnews.data.formats import field_texts
from biasnews.files import write_json
from biasnews.models.language import LanguageModel
from biasnews.runtime.shards import Shards
from biasnews.stages.job import Job
from biasnews.stages.label import labelled

Likelihoods = dict[str, list[list[float]]]
"""By side, one row per article: negative log-likelihood, tokens, bytes."""

_SHARD = 16


def held_out_articles(job: Job, side: str) -> pd.DataFrame:
    return labelled(job, "test", side).iloc[: job.config.evaluate.perplexity_articles]


def held_out_likelihoods(
    job: Job,
    folder: Path,
    model: LanguageModel,
    sides: Sequence[str] = Side.BOTH.leanings,
    metadata: bool = True,
) -> Likelihoods:
    prepared = job.corpus

    def measure(numbers: list[int]) -> list[tuple[float, int, int]]:
        rows = prepared.rows(numbers)
        return model.likelihoods(
            [row["body"] for row in rows], list(map(field_texts, rows)) if metadata else ()
        )

    likelihoods = {}
    for side in sides:
        articles = held_out_articles(job, side)
        label = f"perplexity on {side}" + ("" if metadata else ", without metadata")
        numbers = dict(zip(articles.id, articles.index, strict=True))
        likelihoods[side] = Shards(job.world, folder).map(label, numbers, measure, _SHARD)
    return likelihoods


def base_perplexity(job: Job, folder: Path) -> None:
    likelihoods = held_out_likelihoods(job, folder, job.language_model().frozen())
    if job.world.leads:
        write_json(folder / "likelihoods.json", likelihoods)
