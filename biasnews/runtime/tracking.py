"""Weights & Biases. This is the only file that imports it."""

import os
import shutil
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from biasnews import __version__
from biasnews.articles import BIAS_LIMIT
from biasnews.config import Tracking
from biasnews.errors import UserError, first_line
from biasnews.files import write_text
from biasnews.progress import note
from biasnews.runtime.store import Stage

_ARTIFACT_TYPES = {"prepare": "dataset", "label": "dataset", "scorer": "model", "finetune": "model"}


def _wandb() -> Any:
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    os.environ.setdefault("WANDB_SILENT", "true")
    import wandb

    return wandb


def logged_in() -> bool:
    """Whether credentials are at hand. Asks neither the user nor the server."""
    return bool(_wandb().login(prompt=False, verify=False))


def tracking_mode(settings: Tracking) -> str:
    """`auto` follows `wandb offline` and WANDB_MODE, and is otherwise online for a logged-in user."""
    if settings.mode == "online" and not logged_in():
        raise UserError("tracking=online needs a W&B login: run `wandb login`, or use tracking=offline")
    if settings.mode != "auto":
        return settings.mode
    wish = _wandb().setup().settings.mode
    if wish == "disabled":
        return "none"
    return "online" if wish == "online" and logged_in() else "offline"


class Tracker:
    """One W&B run, or none at all: on other ranks and with `tracking=none`, every call does nothing."""

    def __init__(self, run: Any = None, upload_samples: bool = False) -> None:
        self.run, self.upload_samples = run, upload_samples
        # A resumed online run already has some of the steps that a restart replays.
        self.last_step = run.starting_step - 1 if run is not None and run.resumed else 0

    def log(self, row: Mapping[str, float]) -> None:
        if self.run is not None and row["step"] > self.last_step:
            self.last_step = int(row["step"])
            self.run.log(dict(row), step=self.last_step, commit=True)

    def summarise(self, metrics: Mapping[str, float]) -> None:
        if self.run is not None:
            self.run.summary.update(dict(metrics))

    def bias_histograms(self, scores: Mapping[str, Sequence[float]]) -> None:
        if self.run is not None:
            edges = np.linspace(-BIAS_LIMIT, BIAS_LIMIT, 43)
            self.run.log(
                {
                    f"bias_histogram/{name}": _wandb().Histogram(np_histogram=np.histogram(values, edges))
                    for name, values in scores.items()
                }
            )

    def samples(self, rows: Sequence[Mapping[str, Any]]) -> None:
        """Prompts are the publishers' text, so they leave the machine only on request."""
        if self.upload_samples:
            self.table(
                "machine_written_samples",
                [{**row, "prompt_fields": str(row["prompt_fields"])} for row in rows],
            )

    def table(self, name: str, rows: Sequence[Mapping[str, Any]]) -> None:
        if self.run is not None and rows:
            self.run.log(
                {name: _wandb().Table(columns=list(rows[0]), data=[list(row.values()) for row in rows])}
            )

    def images(self, files: Mapping[str, Path]) -> None:
        if self.run is not None:
            self.run.log({f"figures/{name}": _wandb().Image(str(path)) for name, path in files.items()})

    def lineage(self, stage: Stage, made_here: Sequence[Stage]) -> None:
        """Record a stage and all it rests on by reference: paths and hashes, and no content."""
        if self.run is None:
            return
        for part in stage.lineage():
            metadata = {"key": part.key, "biasnews": __version__, "rests_on": [s.name for s in part.inputs]}
            artifact = _wandb().Artifact(
                f"{part.kind}-{part.key[:12]}",
                type=_ARTIFACT_TYPES.get(part.kind, "results"),
                metadata={**metadata, "settings": part.settings},
            )
            # A scheme that W&B does not know is stored as it stands, even before the folder is in place.
            artifact.add_reference(f"biasnews://{part.folder}", name=part.kind, checksum=False)
            if part in made_here or self.run.offline:  # Offline runs cannot mark an artifact as an input.
                self.run.log_artifact(artifact)
            else:
                self.run.use_artifact(artifact)


@dataclass(frozen=True)
class Tracked:
    """Opens the W&B runs of one job."""

    settings: Tracking
    mode: str
    root: Path

    @contextmanager
    def run(self, name: str, job_type: str, config: Mapping[str, Any]) -> Iterator[Tracker]:
        if self.mode == "none":
            yield Tracker()
            return
        run = self._start(name, job_type, config)
        run.define_metric("step", summary="none")
        for curves in ("train/*", "validation/*", "bias_histogram/*"):
            run.define_metric(curves, step_metric="step", summary="none")
        folder, url = Path(run.dir).parent, None if run.offline else run.url
        try:
            yield Tracker(run, self.settings.upload_samples)
        except BaseException:
            run.finish(exit_code=1)
            raise
        run.finish()
        note(f"W&B: {url}" if url else f"W&B: logged offline; upload it with `wandb sync {folder}`")

    def _start(self, name: str, job_type: str, config: Mapping[str, Any]) -> Any:
        wandb, run_id = _wandb(), self._run_id(name)
        # An offline run cannot resume. This attempt replays the whole history, so it replaces earlier ones.
        for superseded in (self.root / "wandb").glob(f"offline-run-*-{run_id}"):
            shutil.rmtree(superseded)
        try:
            return wandb.init(
                id=run_id,
                name=name,
                job_type=job_type,
                config=dict(config),
                project=self.settings.project,
                entity=self.settings.entity,
                group=self.settings.group,
                tags=self.settings.tags,
                dir=self.root,
                mode=self.mode,
                resume="allow" if self.mode == "online" else None,
                allow_val_change=True,
                reinit="create_new",
                save_code=False,
                settings=wandb.Settings(console="off"),  # Error messages can quote an article.
            )
        except wandb.Error as error:
            raise UserError(f"W&B: {first_line(error)}; tracking=offline works without a server") from error

    def _run_id(self, name: str) -> str:
        """Random, so that colleagues in one project never collide, and stored, so that a restart keeps it."""
        path = self.root / "wandb" / "ids" / name
        if not path.is_file():
            write_text(path, uuid.uuid4().hex[:12])
        return path.read_text()
