"""evaluate: perplexity, bias shift and detection, and the run's folder."""

import shutil
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from torchmetrics import Metric

from biasnews.articles import Side
from biasnews.data.matching import matched_pair
from biasnews.data.tables import Row
from biasnews.detectors.fitting import Head, held_out_scores
from biasnews.detectors.panel import Panel, joined
from biasnews.files import copy_sharing_weights, read_json, read_jsonl, write_json, write_jsonl, write_text
from biasnews.metrics.accumulators import BiasShift, EqualErrorRate, Perplexity
from biasnews.metrics.intervals import Floats
from biasnews.metrics.shift import TEXTS
from biasnews.runtime.shards import Shards
from biasnews.stages.cards import write_generator_card
from biasnews.stages.controls import control_metrics
from biasnews.stages.detection import panel_outputs, save_detector
from biasnews.stages.generate import read_seeds
from biasnews.stages.job import Job
from biasnews.stages.perplexity import held_out_articles, held_out_likelihoods

_PRETRAINING_ENDS = "2017-12-31"  # GPT-2 may have read any article up to then.


def evaluate(job: Job, folder: Path) -> None:
    plan = job.plan
    samples = read_jsonl(plan.generate.folder / "samples.jsonl")
    likelihoods = _likelihoods(job, folder)
    pairs = _text_pairs(job, samples)
    scores = _detector_scores(job, pairs, folder) if len(pairs) > 1 else {}
    if not job.world.leads:
        return

    options = {"resamples": job.config.evaluate.resamples, "sync_on_compute": False}
    metrics = {}
    for name, rows in likelihoods.items():
        metrics.update(_computed(Perplexity(**options), np.array(rows).T, name))
    metrics.update(_bias_shift(job, samples, options))
    metrics.update(control_metrics(job, samples))
    for name, (human, machine) in scores.items():
        metrics.update(_computed(EqualErrorRate(**options), [human, machine], name))
    for text, stage in (("tuned", plan.generate), ("untuned", plan.control)):
        written = read_jsonl(stage.folder / "samples.jsonl")
        metrics[f"blank/{text}"] = sum(not row["scored_text"].strip() for row in written)
    scorer_metrics = read_json(plan.scorer.folder / "metrics.json")
    metrics.update({key: value for key, value in scorer_metrics.items() if key.startswith("scorer/")})
    for stage in (plan.finetune, plan.generate, plan.judge):
        metrics.update(read_json(stage.folder / "metrics.json"))

    write_json(folder / "metrics.json", metrics)
    write_jsonl(
        folder / "detector_scores.jsonl",
        (
            {"detector": name, "pair": seed, "label": label, "score": float(score)}
            for name, both in scores.items()
            for label, row in zip(("human", "machine"), both, strict=True)
            for seed, score in zip(pairs, row, strict=True)
        ),
    )
    write_jsonl(folder / "samples.jsonl", samples)
    _collect(job, folder)
    write_generator_card(folder / "model", job.config, metrics)
    job.tracker.summarise(metrics)
    job.tracker.bias_histograms(dict(zip(TEXTS, _biases(samples), strict=True)))
    job.tracker.samples(samples)


def _computed(metric: Metric, columns: Any, qualifier: str = "") -> dict[str, float]:
    """A metric's figures; with the qualifier `gltr`, `eer_low` is named `eer/gltr_low`."""
    metric.update(*columns)
    figures = {}
    for key, value in metric.compute().items():
        name = key.removesuffix("_low").removesuffix("_high")
        figures[key.replace(name, f"{name}/{qualifier}") if qualifier else key] = float(value)
    return figures


def _likelihoods(job: Job, folder: Path) -> dict[str, list[list[float]]]:
    """The rows behind each perplexity, by its name."""
    model, own = job.language_model(tuned=True).frozen(), job.config.side.leanings
    other = [side for side in Side.BOTH.leanings if side not in own]
    tuned = held_out_likelihoods(job, folder, model)
    base = read_json(job.plan.base_perplexity.folder / "likelihoods.json")
    cases = {"test": (tuned, own), "base": (base, own), "other": (tuned, other), "base_other": (base, other)}
    if job.config.model.fielded:
        cases["no_metadata"] = (held_out_likelihoods(job, folder, model, own, metadata=False), own)
    named = {name: [row for side in sides for row in rows[side]] for name, (rows, sides) in cases.items()}
    prepared = job.corpus
    dates = [date for side in own for date in prepared.column("date", held_out_articles(job, side).index)]
    for name in ("test", "base"):
        dated = [(row, date) for row, date in zip(named[name], dates, strict=True) if date]
        for era, is_later in (("to_2017", False), ("from_2018", True)):
            own_era = [row for row, date in dated if (date > _PRETRAINING_ENDS) == is_later]
            if len(own_era) > 1:  # One article would give an interval of no width.
                named[f"{name}_{era}"] = own_era
    return {name: rows for name, rows in named.items() if rows}


def _biases(samples: list[Row]) -> list[list[float]]:
    return [[sample[key] for sample in samples] for key in ("human_bias", "untuned_bias", "bias")]


def _bias_shift(job: Job, samples: list[Row], options: dict[str, Any]) -> dict[str, float]:
    sides = [Side(sample["prompt_side"]).direction for sample in samples]
    seed_scores = [sample["prompt_article_bias"] for sample in samples]
    metric = BiasShift(job.config.side.direction, job.config.label.neutral_band, **options)
    return _computed(metric, [sides, seed_scores, *_biases(samples)])


def _text_pairs(job: Job, samples: list[Row]) -> dict[str, tuple[str, str]]:
    """Human and machine text by seed.

    A small model can write nothing but line breaks. Such a pair is cut to two empty texts, and as a tie it
    would make every detector look worse, so it is left out.
    """
    human = {seed.cue.id: seed.human for seed in read_seeds(job)}
    pairs = {sample["id"]: matched_pair(human[sample["id"]], sample["scored_text"]) for sample in samples}
    return {seed: pair for seed, pair in pairs.items() if all(pair)}


def _detector_scores(job: Job, pairs: dict[str, tuple[str, str]], folder: Path) -> dict[str, Floats]:
    """[human or machine, seed], by detector."""
    panel = Panel(job.ready_detectors())
    outputs = panel_outputs(panel, list(pairs.values()), Shards(job.world, folder))
    is_machine, scores = np.tile([False, True], len(pairs)), {}
    for name, lineup in panel.lineups().items():
        values = joined(outputs, lineup)
        if values.ndim == 2:
            if job.world.leads:
                save_detector(job.config, name, lineup, Head.fit(values, is_machine), {}, folder)
            values = held_out_scores(values, is_machine, [seed for seed in pairs for _ in range(2)])
        scores[name] = values.reshape(-1, 2).T
    return scores


def _collect(job: Job, folder: Path) -> None:
    """Make the run whole by itself, so that it outlives the cache."""
    plan = job.plan
    write_text(folder / "config.yaml", yaml.safe_dump(job.config.plain(), sort_keys=False))
    for path in plan.generate.folder.glob("samples_*.jsonl"):
        shutil.copy(path, folder)
    shutil.copy(plan.control.folder / "samples.jsonl", folder / "samples_untuned.jsonl")
    shutil.copy(plan.finetune.folder / "history.jsonl", folder)
    write_jsonl(folder / "human.jsonl", ({"id": seed.cue.id, "text": seed.human} for seed in read_seeds(job)))
    shutil.copy(plan.analysis.folder / "analysis.json", folder)
    shutil.copy(plan.scorer.folder / "tested.jsonl", folder / "scorer_tested.jsonl")
    write_text(folder / "command.txt", job.invocation + "\n")
    copy_sharing_weights(job.tuned_folder, folder / "model")
