"""train-scorer: a bias regressor from rated or labelled articles, tested on its own held-out split."""

from pathlib import Path

import numpy as np
import pandas as pd

from biasnews.errors import UserError
from biasnews.files import write_json, write_jsonl
from biasnews.metrics.regression import scorer_figures
from biasnews.models.loading import load_tokenizer
from biasnews.models.regressor import BiasNetwork, BiasRegressor, RatedText
from biasnews.models.scorer import BiasScorer, export_scorer, scorer_tokens
from biasnews.models.scorer_card import FINGERPRINTS, ScorerCard
from biasnews.models.stepwise import Schedule
from biasnews.runtime.shards import Shards
from biasnews.runtime.tracking import Tracker
from biasnews.runtime.trainer import training_speed
from biasnews.stages.job import Job
from biasnews.stages.prepare import Prepared, own_ratings


def rated_splits(job: Job) -> dict[str, pd.DataFrame]:
    """The scorer's articles by split, with a `rating` each. Refuses data that cannot teach both sides."""
    config = job.config
    place = config.scorer.data.place or config.data.place
    index = Prepared(job.plan.rated).index("scorer")
    index = index.assign(rating=own_ratings(index)).dropna(subset="rating")
    if index.empty:
        raise UserError(
            f"{place}: no ratings or left/center/right labels to train a scorer on (looked for a column "
            "named bias, leaning, bias_text, side or label). Give scorer.data.path=FILE or scorer.path=DIR"
        )
    splits = {
        name: index[index.split == name].iloc[: config.scorer.max_articles]
        for name in ("train", "validation", "test")
    }
    for side, sign in (("left", -1), ("right", 1)):
        if not (np.sign(splits["train"].rating) == sign).any():
            raise UserError(f"{place}: no {side} articles to train the scorer on")
    if splits["test"].empty:
        raise UserError(f"{place}: {len(index)} rated articles leave none to test the scorer on")
    return splits


def train_scorer(job: Job, folder: Path) -> None:
    stage, splits = job.plan.scorer, rated_splits(job)
    config = {"scorer": job.config.scorer.plain(), "hardware": job.config.hardware.plain()}
    with job.tracked.run(stage.name, "scorer", config) as tracker:
        history = _fit(job, splits, folder, tracker)
        metrics = {**_test(job, splits, folder), "speed/train_tokens_per_s": training_speed(history)}
        if job.world.leads:
            write_jsonl(folder / "history.jsonl", history)
            write_json(folder / "metrics.json", metrics)
        tracker.summarise(metrics)
        tracker.lineage(stage, made_here=[stage])


def _fit(job: Job, splits: dict[str, pd.DataFrame], folder: Path, tracker: Tracker) -> list[dict[str, float]]:
    settings, prepared = job.config.scorer, Prepared(job.plan.rated)
    tokenizer = load_tokenizer(settings.model)

    def texts(frame: pd.DataFrame) -> list[RatedText]:
        tokens = scorer_tokens(tokenizer, prepared.bodies(frame.index), settings.max_tokens)
        return list(map(RatedText, tokens, frame.rating))

    train, random = texts(splits["train"]), np.random.default_rng(settings.seed)
    per_epoch = max(len(train) // settings.batch_articles, 1)
    steps = [
        [train[index] for index in batch]
        for _ in range(settings.epochs)
        for batch in np.array_split(random.permutation(len(train)), per_epoch)
    ]
    schedule = Schedule(steps, texts(splits["validation"]), per_epoch, settings.seed)
    module = BiasRegressor(BiasNetwork(settings.model, job.compute), settings, schedule)
    weights = job.training.fit("train-scorer", module, folder, tracker.log)

    if job.world.leads:
        calibrated = bool(splits["train"].bias.notna().any())
        card = ScorerCard(base_model=settings.model, max_tokens=settings.max_tokens, calibrated=calibrated)
        export_scorer(card, weights, job.compute, folder)
        np.save(
            folder / FINGERPRINTS,
            prepared.fingerprints[[*splits["train"].index, *splits["validation"].index]],
        )
    job.world.barrier()
    return module.history


def _test(job: Job, splits: dict[str, pd.DataFrame], folder: Path) -> dict[str, float]:
    scorer, test = BiasScorer(folder, job.compute), splits["test"]
    scores = Shards(job.world, folder).scores(
        "test-scorer", Prepared(job.plan.rated).bodies(test.index), scorer
    )
    metrics = {"scorer/calibrated": float(scorer.card.calibrated)}
    metrics.update({f"scorer/{name}_articles": len(frame) for name, frame in splits.items()})
    figures = scorer_figures(np.array(scores), test.rating.to_numpy(), splits["train"].rating.to_numpy())
    for name, estimate in figures.items():
        metrics.update(estimate.named(f"scorer/{name}"))
    return metrics
