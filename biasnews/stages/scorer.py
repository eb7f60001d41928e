"""train-scorer: a network and a word model from ratings and class labels, blended on validation articles."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge

from biasnews import config
from biasnews.data.outlets import Anonymiser, outlet_names
from biasnews.files import write_json, write_jsonl
from biasnews.models.bias_network import BiasNetwork, RatedText
from biasnews.models.encoding import Windowing
from biasnews.models.loading import load_tokenizer
from biasnews.models.regressor import BiasRegressor
from biasnews.models.scorer import BiasScorer, export_scorer
from biasnews.models.scorer_card import FINGERPRINTS, UNIT, ScorerCard
from biasnews.models.scorer_quality import scorer_metrics, with_scores
from biasnews.models.stepwise import Schedule
from biasnews.models.words import RIDGE_PENALTY, WordModel
from biasnews.runtime.shards import Shards
from biasnews.runtime.tracking import Tracker
from biasnews.runtime.trainer import training_speed
from biasnews.stages.cards import write_scorer_card
from biasnews.stages.job import Job
from biasnews.stages.rated import anchored, article_weights, rated_splits

_OPENING_SHARE = 0.4  # Of training windows. The headline and lead say the most.
_VALIDATIONS = 4


def train_scorer(job: Job, folder: Path) -> None:
    stage, splits = job.plan.scorer, rated_splits(job)
    logged = {"scorer": job.config.scorer.plain(), "hardware": job.config.hardware.plain()}
    with job.tracked.run(stage.name, "scorer", logged) as tracker:
        history = _fit(job, splits, folder, tracker)
        card, tested = _blend_and_test(job, splits, folder)
        metrics = {
            "scorer/calibrated": float(card.calibrated),
            **{f"scorer/{name}_articles": len(frame) for name, frame in splits.items()},
            **scorer_metrics(tested, card),
            "speed/train_tokens_per_s": training_speed(history),
        }
        if job.world.leads:
            card.write(folder)
            write_jsonl(folder / "tested.jsonl", tested.to_dict("records"))
            write_jsonl(folder / "history.jsonl", history)
            write_json(folder / "metrics.json", metrics)
            write_scorer_card(folder, job.config, metrics)
        tracker.summarise(metrics)
        tracker.lineage(stage, made_here=[stage])


def _fit(job: Job, splits: dict[str, pd.DataFrame], folder: Path, tracker: Tracker) -> list[dict[str, float]]:
    settings, prepared, train = job.config.scorer, job.rated, splits["train"]
    anonymise = Anonymiser(
        outlet_names(pd.concat(splits.values()).outlet, prepared.bodies(train.index)), prepared.boilerplate
    )
    texts, checks = (
        list(map(anonymise, prepared.texts(splits[name].index))) for name in ("train", "validation")
    )
    windowing = Windowing(load_tokenizer(settings.model), settings.window_tokens, settings.cloze)
    steps = _steps(train, windowing.encode(texts), windowing, settings)
    openings = [windowing.at(tokens, 0) for tokens in windowing.encode(checks)]
    validation = list(
        map(RatedText, openings, splits["validation"].rating, splits["validation"].is_class, strict=True)
    )
    schedule = Schedule(steps, validation, -(-len(steps) // _VALIDATIONS), settings.seed)
    module = BiasRegressor(BiasNetwork(settings.model, job.compute), settings, schedule)
    weights = job.training.fit("train-scorer", module, folder, tracker.log)

    if job.world.leads:
        rated = train if train.is_class.all() else train[~train.is_class]
        card = ScorerCard(
            base_model=settings.model,
            window_tokens=settings.window_tokens,
            cloze=settings.cloze,
            max_windows=settings.max_windows,
            calibrated=not train.is_class.all(),
            constant=rated.rating.median(),
        )
        targets, shares = (
            anchored(train).rating.to_numpy() / UNIT,
            article_weights(train, settings.rated_share),
        )
        lean = (Ridge(RIDGE_PENALTY), targets, shares * len(train))
        words = WordModel.fit(
            texts, lean, (Ridge(RIDGE_PENALTY), abs(targets), train.index.isin(rated.index))
        )
        export_scorer(card, weights, words, anonymise, job.compute, folder)
        np.save(folder / FINGERPRINTS, prepared.fingerprints[[*train.index, *splits["validation"].index]])
    job.world.barrier()
    return module.history


def _steps(
    train: pd.DataFrame, tokens: list[list[int]], windowing: Windowing, settings: config.Scorer
) -> list[list[RatedText]]:
    """Each article is drawn as often as its weight says, each time with a new window."""
    random = np.random.default_rng(settings.seed)
    count = min(max(settings.epochs * len(train) // settings.batch_articles, 1), settings.max_steps)
    draws = count * settings.batch_articles
    evenly = (np.arange(draws) + random.random()) / draws
    drawn = np.searchsorted(article_weights(train, settings.rated_share).cumsum()[:-1], evenly)
    taught = anchored(train)
    ratings, is_class = taught.rating.tolist(), taught.is_class.tolist()

    def window(article: int) -> RatedText:
        place = 0.0 if random.random() < _OPENING_SHARE else random.random()
        return RatedText(windowing.at(tokens[article], place), ratings[article], is_class[article])

    return [list(map(window, batch)) for batch in random.permutation(drawn).reshape(count, -1).tolist()]


def _blend_and_test(
    job: Job, splits: dict[str, pd.DataFrame], folder: Path
) -> tuple[ScorerCard, pd.DataFrame]:
    scorer, prepared = BiasScorer(folder, job.compute), job.rated
    held_out = pd.concat(splits[name] for name in ("validation", "test", "unseen"))
    held_out = held_out.groupby(["split", "is_class"]).head(job.config.scorer.max_test_articles)
    parts = np.array(
        Shards(job.world, folder).scores("test-scorer", prepared.texts(held_out.index), scorer.parts)
    )
    choosing = (held_out.split == "validation").to_numpy()
    card = scorer.card.fitted_to(parts[choosing], held_out.rating.to_numpy()[choosing])
    return card, with_scores(held_out[["id", "split", "outlet", "is_class", "rating"]], parts, card)
