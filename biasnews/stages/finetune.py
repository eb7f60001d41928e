"""finetune: one side's `model/`, with `history.jsonl`, `articles.jsonl` and `metrics.json`."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from biasnews.articles import Side
from biasnews.config import Train
from biasnews.data.formats import PlainFormat, field_texts
from biasnews.data.packing import Tokens, Window, scoring_windows, token_steps, training_windows
from biasnews.data.spool import spool_numbers
from biasnews.files import read_jsonl, write_json, write_jsonl
from biasnews.models.generator import Generator, export_generator
from biasnews.models.language import LanguageModel
from biasnews.models.loading import count_parameters
from biasnews.models.sampling import sample_random
from biasnews.models.stepwise import Schedule
from biasnews.progress import counted, note
from biasnews.runtime.store import Stage
from biasnews.runtime.trainer import training_speed
from biasnews.stages.cards import write_generator_card
from biasnews.stages.job import Job
from biasnews.stages.label import labelled

_TOKENIZER_BATCH = 256


def finetune(job: Job, folder: Path) -> None:
    config = job.config
    model = LanguageModel(config.model.name, config.model.context, job.compute, config.model.fielded)
    articles, documents = _training_articles(job, model.format, folder / f"tokens-{job.world.rank}.scratch")
    size = min(model.context, config.train.batch_tokens)
    windows = [window for tokens in documents for window in training_windows(tokens, size)]
    schedule = Schedule(
        steps=token_steps(
            _shuffled(windows, config.train, config.seed), config.train.batch_tokens, config.train.max_steps
        ),
        validation=_validation_windows(job, model),
        validate_every=config.train.validate_every,
        seed=config.seed,
    )
    mean_bias = float(articles.predicted_bias.mean())
    tokens = sum(len(window) for step in schedule.steps for window in step)
    note(f"finetune: {tokens:,} tokens from {len(articles):,} articles of mean bias {mean_bias:+.1f}")

    module = Generator(model, config.train, schedule)
    weights = job.training.fit(f"finetune {config.side}", module, folder, job.tracker.log)
    (folder / f"tokens-{job.world.rank}.scratch").unlink()
    if not job.world.leads:
        return
    export_generator(config.model, weights, config.train.lora_rank, folder / "model")
    write_jsonl(folder / "history.jsonl", module.history)
    write_jsonl(folder / "articles.jsonl", articles[["id", "side", "predicted_bias"]].to_dict("records"))
    metrics = {
        "parameters": count_parameters(config.model.name),
        "training/articles": len(articles),
        "training/tokens": tokens,
        "training/passes": tokens / sum(map(len, windows)),
        "training/mean_bias": mean_bias,
        "training/most_slanted": float(_takes_most_slanted(config.train)),
        "speed/train_tokens_per_s": training_speed(module.history),
    }
    if schedule.validation:
        metrics["perplexity/validation"] = module.history[-1]["validation/perplexity"]
    write_json(folder / "metrics.json", metrics)
    write_generator_card(folder / "model", config, metrics)


def learnt_ids(stage: Stage) -> set[str]:
    """The articles that a finished finetune stage trained on."""
    return {row["id"] for row in read_jsonl(stage.folder / "articles.jsonl")}


def _takes_most_slanted(settings: Train) -> bool:
    return settings.selection == "most_slanted" and settings.max_steps is not None


def _training_articles(
    job: Job, text_format: PlainFormat, scratch: Path
) -> tuple[pd.DataFrame, list[Tokens]]:
    """As many whole articles as the budget needs. The placebo takes half its tokens from each side."""
    settings, leanings = job.config.train, job.config.side.leanings
    budget = np.inf if settings.max_steps is None else settings.max_steps * settings.batch_tokens
    chosen, lengths = [], []

    def taken(leaning: str) -> Iterator[Tokens]:
        pool = labelled(job, "train", leaning)
        if _takes_most_slanted(settings):
            pool = pool.sort_values("predicted_bias", ascending=leaning == Side.LEFT, kind="stable")
            pool = pool.iloc[int(settings.skip_share * len(pool)) :]
        count = tokens = 0
        for document in counted("tokenise", _examples(job, pool, text_format), len(pool)):
            count, tokens = count + 1, tokens + len(document) - 1
            lengths.append(len(document))
            yield document
            if tokens >= budget / settings.epochs / len(leanings):
                break
        chosen.append(pool.iloc[:count])

    # A large side's tokens would not fit in memory.
    spooled = spool_numbers(
        scratch, (document for leaning in leanings for document in taken(leaning)), np.int32
    )
    return pd.concat(chosen), np.split(spooled, np.cumsum(lengths)[:-1])


def _examples(job: Job, articles: pd.DataFrame, text_format: PlainFormat) -> Iterator[Tokens]:
    prepared = job.corpus
    for start in range(0, len(articles), _TOKENIZER_BATCH):
        rows = prepared.rows(articles.index[start : start + _TOKENIZER_BATCH])
        randoms = [sample_random(job.config.seed, row["id"]) for row in rows]
        yield from text_format.examples(list(map(field_texts, rows)), randoms)


def _shuffled(windows: list[Window], settings: Train, seed: int) -> Iterator[Window]:
    """Passes over the windows. Under a step budget they never end, so a small side gets its full share."""
    random = np.random.default_rng(seed)
    for _ in range(settings.epochs) if settings.max_steps is None else itertools.count():
        yield from (windows[index] for index in random.permutation(len(windows)))


def _validation_windows(job: Job, model: LanguageModel) -> list[Window]:
    leanings = job.config.side.leanings
    each = -(-job.config.train.validation_articles // len(leanings))
    articles = pd.concat(labelled(job, "validation", leaning).iloc[:each] for leaning in leanings)
    rows = job.corpus.rows(articles.index)
    documents = model.documents([row["body"] for row in rows], list(map(field_texts, rows)))
    return [window for document in documents for window in scoring_windows(document, model.context)]
