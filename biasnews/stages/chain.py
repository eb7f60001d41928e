"""Make what a command needs, in order."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from biasnews import __version__
from biasnews.files import digest, read_json, read_jsonl
from biasnews.models.loading import count_parameters
from biasnews.runtime.hardware import keep_freed_memory, release_freed_memory
from biasnews.runtime.store import Stage, Store
from biasnews.stages.analysis import analysis
from biasnews.stages.bench.plan import BenchPlan
from biasnews.stages.bench.scoring import bench, train_detector
from biasnews.stages.bench.texts import bench_texts
from biasnews.stages.checks import check_inputs, check_labels
from biasnews.stages.evaluate import evaluate
from biasnews.stages.finetune import finetune
from biasnews.stages.generate import control, generate
from biasnews.stages.job import Job
from biasnews.stages.judge import judge
from biasnews.stages.label import label
from biasnews.stages.perplexity import base_perplexity
from biasnews.stages.prepare import prepare
from biasnews.stages.scorer import train_scorer

_STAGES: dict[str, Callable[[Job, Path], None]] = {
    "scorer": train_scorer,
    "label": label,
    "judge": judge,
    "analysis": analysis,
    "finetune": finetune,
    "control": control,
    "base_perplexity": base_perplexity,
    "generate": generate,
}


def run_chain(job: Job, command: str) -> None:
    plan, target = job.plan, job.plan.target(command)
    store = Store(plan.store.root, job.world)
    with store.in_use():
        pending = job.world.on_leader(lambda: plan.pending(target))
        kinds = {stage.kind for stage in pending}

        def make(job: Job, *wanted: str) -> None:
            for stage in pending:
                if stage.kind in wanted:
                    store.build(stage, lambda folder, stage=stage: _work(job, stage, folder))  # type: ignore[misc]
                    gc.collect()  # A Trainer is a reference cycle that holds the optimiser's state.
                    release_freed_memory()

        make(job, "prepare")
        keep_freed_memory()
        job.world.on_leader(lambda: check_inputs(job, kinds))
        shared = ("scorer", "label", "bench_texts", "detector", "bench")  # No one run owns these.
        make(job, *shared)
        if kinds <= {"prepare", *shared}:
            return
        job.world.on_leader(lambda: check_labels(job, kinds))

        def finish(folder: Path | None) -> None:
            with _tracked(job, target) as tracked:
                make(tracked, "finetune")
                for row in read_jsonl(plan.finetune.folder / "history.jsonl"):
                    tracked.tracker.log(row)  # A cached model's curves belong in this run too.
                make(tracked, "control", "generate", "base_perplexity", "judge", "analysis")
                if folder is None:
                    tracked.tracker.summarise(read_json(plan.finetune.folder / "metrics.json"))
                else:
                    evaluate(tracked, folder)

        # The run is renamed into place after W&B has it all, so a crash cannot leave W&B short.
        if command == "run":
            store.build(target, finish)
        else:
            with store.locked(plan.run):
                finish(None)


def _work(job: Job, stage: Stage, folder: Path) -> None:
    if stage.kind in _STAGES:
        _STAGES[stage.kind](job, folder)
    elif isinstance(job.plan, BenchPlan) and stage.kind == "detector":
        train_detector(job, job.plan, stage.settings["name"], folder)
    elif isinstance(job.plan, BenchPlan) and stage.kind != "prepare":
        (bench if stage.kind == "bench" else bench_texts)(job, job.plan, folder)
    elif job.world.leads:
        is_corpus = set(stage.settings["files"]) == job.plan.corpus_files
        prepare(job.config.data if is_corpus else job.config.scorer.data, stage, folder)


@contextmanager
def _tracked(job: Job, target: Stage) -> Iterator[Job]:
    plan = job.plan
    # Remaking a pruned stage must not replace the W&B record of a finished run with a partial one.
    tracked = replace(job.tracked, mode="none") if plan.run.done else job.tracked
    with tracked.run(plan.run.name, "run", _logged_config(job) if job.world.leads else {}) as tracker:
        yield replace(job, tracker=tracker)
        tracker.lineage(target, made_here=[plan.finetune, plan.generate, plan.run])


def _logged_config(job: Job) -> dict[str, Any]:
    """The resolved config, with plain top-level values to filter and group by."""
    return {
        **job.config.plain(),
        "model_name": job.config.model.label,
        "parameters": count_parameters(job.config.model.name),
        "data_hash": digest(sorted(job.plan.corpus_files)),
        "biasnews_version": __version__,
    }
