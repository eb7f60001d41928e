"""evaluate: perplexity, bias shift and detection, and the run's folder."""

import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from torchmetrics import Metric

from biasnews.articles import Side
from biasnews.data.tables import Row
from biasnews.detectors.base import matched_pair
from biasnews.detectors.fitting import held_out_scores
from biasnews.errors import UserError
from biasnews.files import read_json, read_jsonl, write_json, write_jsonl, write_text
from biasnews.metrics.accumulators import BiasShift, EqualErrorRate, Perplexity
from biasnews.metrics.intervals import Floats
from biasnews.metrics.shift import TEXTS
from biasnews.runtime.shards import Shards
from biasnews.stages.generate import read_seeds
from biasnews.stages.job import Job
from biasnews.stages.perplexity import Likelihoods, held_out_likelihoods

_DETECTION_SHARD = 64


def evaluate(job: Job, folder: Path) -> None:
    plan = job.plan
    samples = read_jsonl(plan.generate.folder / "samples.jsonl")
    likelihoods = held_out_likelihoods(job, folder, tuned=True)
    pairs = _text_pairs(job, samples)
    scores = {name: _detector_scores(job, name, pairs, folder) for name in job.detectors if len(pairs) > 1}
    if not job.world.leads:
        return

    options = {"resamples": job.config.evaluate.resamples, "sync_on_compute": False}
    metrics = {**_perplexities(job, likelihoods, options), **_bias_shift(job, samples, options)}
    for name, (human, machine) in scores.items():
        metrics.update(_computed(EqualErrorRate(**options), [human, machine], name))
    for text, stage in (("tuned", plan.generate), ("untuned", plan.control)):
        rows = read_jsonl(stage.folder / "samples.jsonl")
        metrics[f"blank/{text}"] = sum(not row["scored_text"].strip() for row in rows)
    scorer_metrics = read_json(plan.scorer.folder / "metrics.json")
    metrics.update({key: value for key, value in scorer_metrics.items() if key.startswith("scorer/")})
    for stage in (plan.finetune, plan.generate):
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
    _collect(job, folder)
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


def _perplexities(job: Job, tuned: Likelihoods, options: dict[str, Any]) -> dict[str, float]:
    base = read_json(job.plan.base_perplexity.folder / "likelihoods.json")
    own = job.config.side.leanings
    other = [side for side in Side.BOTH.leanings if side not in own]
    metrics = {}
    cases = (("test", tuned, own), ("base", base, own), ("other", tuned, other), ("base_other", base, other))
    for name, likelihoods, sides in cases:
        if rows := [row for side in sides for row in likelihoods[side]]:
            metrics.update(_computed(Perplexity(**options), np.array(rows).T, name))
    return metrics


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
    human = {seed.id: seed.human for seed in read_seeds(job)}
    pairs = {sample["id"]: matched_pair(human[sample["id"]], sample["scored_text"]) for sample in samples}
    return {seed: pair for seed, pair in pairs.items() if all(pair)}


def _detector_scores(job: Job, name: str, pairs: dict[str, tuple[str, str]], folder: Path) -> Floats:
    """[human or machine, seed]"""
    texts = {
        str(number): text for number, text in enumerate(text for pair in pairs.values() for text in pair)
    }
    detector = job.detectors[name](compute=job.compute)
    shards = Shards(job.world, folder)
    outputs = np.array(
        shards.map(f"detect {name}", texts, lambda t: np.asarray(detector(t)).tolist(), _DETECTION_SHARD)
    )
    if not np.isfinite(outputs).all():
        raise UserError(f"detectors.{name}: gave a score that is not a finite number")
    if outputs.ndim == 2:
        is_machine = np.tile([False, True], len(pairs))
        outputs = held_out_scores(outputs, is_machine, [seed for seed in pairs for _ in range(2)])
    return outputs.reshape(-1, 2).T


def _collect(job: Job, folder: Path) -> None:
    """Make the run whole by itself, so that it outlives the cache."""
    plan = job.plan
    write_text(folder / "config.yaml", yaml.safe_dump(job.config.plain(), sort_keys=False))
    shutil.copy(plan.generate.folder / "samples.jsonl", folder)
    shutil.copy(plan.control.folder / "samples.jsonl", folder / "samples_untuned.jsonl")
    shutil.copy(plan.finetune.folder / "history.jsonl", folder)
    shutil.copytree(job.tuned_folder, folder / "model", copy_function=_share_weights)


def _share_weights(source: str, target: str) -> None:
    """Link the large files, which nobody edits in place, and copy the others."""
    if source.endswith(".safetensors"):
        with suppress(OSError):  # Some file systems have no hard links.
            return os.link(source, target)
    shutil.copy(source, target)
