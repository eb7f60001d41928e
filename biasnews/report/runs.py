"""Finished runs, read back from their folders, and the figures that span several."""

import statistics
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from biasnews.config import Model, validated
from biasnews.errors import UserError
from biasnews.files import digest, read_json, read_jsonl
from biasnews.metrics.intervals import mean_estimate
from biasnews.runtime.store import MANIFEST, read_manifest

_NOT_THE_EXPERIMENT = ("hardware", "tracking", "output_dir", "bench.")
_MINOR_DETECTORS = (
    "likelihood",
    "logrank",
    "lrr",
    "entropy",
    "binoculars",
    "length",
    "formatting",
    "gltr+openai",
)


@dataclass(frozen=True)
class Run:
    folder: Path
    settings: dict[str, Any]
    """What decides the result, by override key."""
    metrics: dict[str, float]

    @classmethod
    def read(cls, folder: Path) -> Run:
        manifest = read_manifest(folder)
        config = yaml.safe_load((folder / "config.yaml").read_bytes())
        settings = {key: value for key, value in _flat(config) if not key.startswith(_NOT_THE_EXPERIMENT)}
        settings = {"model": validated(Model, config["model"]).label, **settings}
        settings["hardware.precision"] = config["hardware"]["precision"]
        # Paths say nothing of content: the same name can hold other articles tomorrow.
        settings["labels"] = next(name for name in manifest["rests_on"] if name.startswith("label-"))
        return cls(folder, settings, read_json(folder / "metrics.json"))

    def samples(self, kind: str = "") -> list[dict[str, Any]]:
        return read_jsonl(self.folder / f"samples{kind}.jsonl")

    def identity(self, *apart_from: str) -> str:
        ignored = (*apart_from, "data.", "scorer.", "label.")  # `labels` stands for these.
        return digest({key: value for key, value in self.settings.items() if not key.startswith(ignored)})


def _flat(config: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in config.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def find_runs(folder: Path, required: bool = True) -> list[Run]:
    manifests = [folder / MANIFEST, *folder.glob(f"*/{MANIFEST}"), *folder.glob(f"**/runs/*/{MANIFEST}")]
    folders = {
        path.parent for path in manifests if path.is_file() and path.parent.parent.name != "unfinished"
    }
    runs = [Run.read(path) for path in sorted(folders) if read_manifest(path)["kind"] == "run"]
    if required and not runs:
        raise UserError(f"{folder}: no finished runs here")
    return runs


def find_benches(folder: Path) -> list[Path]:
    return sorted(
        {
            path.parent
            for pattern in ("", "*/", "**/benches/*/")
            for path in folder.glob(f"{pattern}bench.yaml")
            if (path.parent / MANIFEST).is_file()
        }
    )


def run_labels(runs: Sequence[Run]) -> list[str]:
    """Short names that tell the runs apart, such as `gpt2 left seed=1`."""
    keys = [
        key for key in differing_settings(runs) if key not in ("model", "model.name", "model.format", "side")
    ]
    return [
        " ".join(
            [run.settings["model"], run.settings["side"], *(f"{key}={run.settings.get(key)}" for key in keys)]
        )
        for run in runs
    ]


def differing_settings(runs: Sequence[Run]) -> list[str]:
    keys = dict.fromkeys(key for run in runs for key in run.settings)
    differing = [key for key in keys if len({digest(run.settings.get(key)) for run in runs}) > 1]
    if any(key.startswith(("data.", "scorer.", "label.", "hardware.")) for key in differing):
        return [key for key in differing if key != "labels"]
    return differing


def headline_metrics(runs: Sequence[Run]) -> list[str]:
    detectors = {k: None for r in runs for k in r.metrics if k.startswith("eer/") and f"{k}_low" in r.metrics}
    optional = [
        key
        for key in ("judge_shift/net", "bias_shift/domain", "perplexity/no_metadata")
        if any(key in r.metrics for r in runs)
    ]
    leading = [key for key in detectors if key.removeprefix("eer/") not in _MINOR_DETECTORS]
    return [
        "perplexity/test",
        "perplexity/base",
        "bias_shift/mean",
        "bias_shift/net",
        *optional,
        *(leading or detectors),
    ]


def run_rows(runs: Sequence[Run]) -> list[dict[str, Any]]:
    keys = dict.fromkeys(["model", "model.name", "side", "seed", *differing_settings(runs)])
    return [
        {"run": run.folder.name, **{key: run.settings.get(key) for key in keys}, **run.metrics}
        for run in runs
    ]


def _grouped(runs: Sequence[Run], apart_from: str) -> list[list[Run]]:
    groups = defaultdict(list)
    for run in runs:
        groups[run.identity(apart_from)].append(run)
    return list(groups.values())


def seed_means(runs: Sequence[Run]) -> list[dict[str, Any]]:
    """Mean and standard deviation over seeds: the variation between trainings, which intervals leave out."""
    keys = [key for key in differing_settings(runs) if key != "seed"]
    rows = []
    for group in _grouped(runs, "seed"):
        by_seed = {run.settings["seed"]: run for run in group}
        if len(by_seed) > 1:
            row = {**{key: group[0].settings.get(key) for key in keys}, "seeds": len(by_seed)}
            for metric in headline_metrics(group):
                values = [run.metrics[metric] for run in by_seed.values() if metric in run.metrics]
                if len(values) == len(by_seed):
                    row.update({metric: statistics.mean(values), f"{metric}_sd": statistics.stdev(values)})
            rows.append(row)
    return rows


def separations(runs: Sequence[Run]) -> list[dict[str, Any]]:
    """Right-tuned minus left-tuned, for runs that differ only in side and trained on equally many tokens."""
    keys = [key for key in differing_settings(runs) if key != "side"]
    rows = []
    for group in _grouped(runs, "side"):
        by_side = {run.settings["side"]: run for run in group}
        left, right = by_side.get("left"), by_side.get("right")
        if left and right and left.metrics["training/tokens"] == right.metrics["training/tokens"]:
            on_left, on_right = ({sample["id"]: sample for sample in run.samples()} for run in (left, right))
            row = {key: left.settings.get(key) for key in ["model", *keys]}
            for name, score in (("separation", "bias"), ("judge_separation", "judge_bias")):
                if gaps := [
                    on_right[seed][score] - own[score] for seed, own in on_left.items() if score in own
                ]:
                    row.update(mean_estimate(gaps, left.settings["evaluate.resamples"]).named(name))
            rows.append(row)
    return rows
