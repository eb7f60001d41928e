"""Find what would sink a job before it spends any time training."""

from collections.abc import Collection

import pandas as pd

from biasnews.articles import Side
from biasnews.errors import UserError
from biasnews.models.loading import load_encoder, load_tokenizer
from biasnews.stages.job import Job
from biasnews.stages.label import candidates, labelled
from biasnews.stages.rated import rated_splits
from biasnews.stages.seeds import choose_seeds

_NEED_TEST_ARTICLES = {"control", "base_perplexity"}
_NEED_BASE_MODEL = {"finetune", *_NEED_TEST_ARTICLES}


def check_inputs(job: Job, pending: Collection[str]) -> None:
    """After prepare: the labels will do, and every model that is still needed loads."""
    if "scorer" in pending:
        rated_splits(job)
    if "label" in pending and "side" in (articles := candidates(job)):
        for split, side in _needed(job, pending):
            _require(job, articles[(articles.split == split) & (articles.side == side)], split, side)
    if "scorer" in pending:
        load_encoder(job.config.scorer.model)
        load_tokenizer(job.config.scorer.model)
    if _NEED_BASE_MODEL.intersection(pending):
        job.language_model()
    if "bench" in pending or ("run" in pending and "finetune" in pending):
        job.ready_detectors()


def check_labels(job: Job, pending: Collection[str]) -> None:
    """After label, when sides that follow from the scores are known."""
    for split, side in _needed(job, pending):
        _require(job, labelled(job, split, side), split, side)
    if "control" in pending:
        choose_seeds(job, job.language_model())


def _needed(job: Job, pending: Collection[str]) -> list[tuple[str, str]]:
    needed = [("train", side) for side in job.config.side.leanings if "finetune" in pending]
    return needed + [
        ("test", side) for side in Side.BOTH.leanings if _NEED_TEST_ARTICLES.intersection(pending)
    ]


def _require(job: Job, articles: pd.DataFrame, split: str, side: str) -> None:
    if articles.empty:
        settings = job.config.label
        raise UserError(
            f"{job.config.data.place}: no {side} articles in the {split} split, with "
            f"label.sides={settings.sides}, label.neutral_band={settings.neutral_band:g} and "
            f"label.max_articles={settings.max_articles}"
        )
