"""detector and bench: train the detectors that learn, then score, fuse, save and grade them all."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from biasnews.detectors.base import Detector, Learner, Lesson
from biasnews.detectors.fitting import Head, held_out_scores
from biasnews.detectors.panel import Panel, joined
from biasnews.files import read_jsonl, write_json, write_jsonl, write_text
from biasnews.progress import note
from biasnews.runtime.shards import Shards
from biasnews.stages.bench.grading import bench_metrics, error_rates, false_alarms
from biasnews.stages.bench.plan import BenchPlan
from biasnews.stages.detection import panel_outputs, save_detector
from biasnews.stages.job import Job


def train_detector(job: Job, plan: BenchPlan, name: str, folder: Path) -> None:
    rows = read_jsonl(plan.texts.folder / "pairs.jsonl")
    lesson = Lesson(
        pairs=[(row["human"], row["machine"]) for row in rows if row["split"] == "train"],
        train=lambda module: job.training.fit(f"train {name}", module, folder, lambda row: None),
        leads=job.world.leads,
        field_models=[stage.folder / "model" for stage in plan.field_models],
    )
    _learner(job, name).learn(lesson, folder / "learnt")


def _learner(job: Job, name: str) -> Learner:
    learner: Any = job.detectors[name](compute=job.compute)
    return learner


def bench(job: Job, plan: BenchPlan, folder: Path) -> None:
    config = plan.config
    pairs = pd.DataFrame(
        row for row in read_jsonl(plan.texts.folder / "pairs.jsonl") if row["split"] != "train"
    )
    pairs["words"] = pairs.human.str.count(" ") + 1
    learnt = {name: stage.folder / "learnt" for name, stage in plan.learners.items()}
    members: dict[str, Detector] = {
        **job.ready_detectors(),
        **{name: _learner(job, name).load(path) for name, path in learnt.items()},
    }
    for name in config.detectors.keys() - members.keys():
        note(f"{name} is left out: it starts from a GROVER-style generator, and the sweep has none")
    panel = Panel({name: members[name] for name in config.detectors if name in members})
    outputs = panel_outputs(panel, pairs[["human", "machine"]].to_numpy().tolist(), Shards(job.world, folder))

    described = {
        **config.model_dump(mode="json", include={"bench", "detectors", "tracking"}),
        "generators": _generators(plan),
    }
    with job.tracked.run(plan.bench.name, "bench", described) as tracker:
        if not job.world.leads:
            return
        fitting, is_machine = (
            np.repeat(pairs.split.to_numpy() == "validation", 2),
            np.tile([False, True], len(pairs)),
        )
        frames = []
        for name, lineup in panel.lineups().items():
            scores, head = joined(outputs, lineup), None
            if scores.ndim == 2:
                features, seeds = scores, np.repeat(pairs.id, 2)[fitting].tolist()
                head = Head.fit(features[fitting], is_machine[fitting])
                scores = head(features)
                # A fusion would win any choice that was made on the very texts it was fitted to.
                scores[fitting] = held_out_scores(features[fitting], is_machine[fitting], seeds)
            save_detector(config, name, lineup, head, learnt, folder)
            frames.append(pairs.assign(detector=name, human=scores[0::2], machine=scores[1::2]))
        scored = pd.concat(frames, ignore_index=True)

        table = error_rates(scored, config.evaluate.resamples)
        metrics = bench_metrics(table)
        scored.to_parquet(folder / "scores.parquet")
        write_jsonl(folder / "table.jsonl", table)
        write_jsonl(folder / "false_alarms.jsonl", false_alarms(scored, config.bench.false_alarms))
        write_json(folder / "metrics.json", metrics)
        write_text(folder / "bench.yaml", yaml.safe_dump(described, sort_keys=False))
        write_text(folder / "command.txt", job.invocation + "\n")
        tracker.summarise(metrics)
        tracker.table("table_6", table)
        tracker.lineage(plan.bench, made_here=[plan.texts, *plan.learners.values(), plan.bench])


def _generators(plan: BenchPlan) -> list[dict[str, Any]]:
    own = {"side", "seed", "model", "train", "decoding"}
    return [config.model_dump(mode="json", include=own) for config in plan.configs]
