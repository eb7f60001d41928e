"""Likelihoods of the test articles. The untuned model's are a stage that all sides and seeds share."""

from pathlib import Path

from biasnews.articles import Side
from biasnews.files import write_json
from biasnews.runtime.shards import Shards
from biasnews.stages.job import Job
from biasnews.stages.label import labelled
from biasnews.stages.prepare import Prepared

Likelihoods = dict[str, list[list[float]]]
"""By side, one row per article: negative log-likelihood, tokens, bytes."""

_SHARD = 16


def held_out_likelihoods(job: Job, folder: Path, tuned: bool) -> Likelihoods:
    model, prepared = job.language_model(tuned).frozen(), Prepared(job.plan.corpus)
    likelihoods = {}
    for side in Side.BOTH.leanings:
        articles = labelled(job, "test", side).iloc[: job.config.evaluate.perplexity_articles]
        likelihoods[side] = Shards(job.world, folder).map(
            f"perplexity, {'tuned' if tuned else 'untuned'} on {side}",
            dict(zip(articles.id, articles.index, strict=True)),
            lambda rows: model.likelihoods(prepared.bodies(rows)),
            _SHARD,
        )
    return likelihoods


def base_perplexity(job: Job, folder: Path) -> None:
    likelihoods = held_out_likelihoods(job, folder, tuned=False)
    if job.world.leads:
        write_json(folder / "likelihoods.json", likelihoods)
