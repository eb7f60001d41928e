"""The experiment commands: Hydra composes the jobs, and the launcher runs them."""

import os
import shlex
import sys
import traceback
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException
from hydra.experimental.callback import Callback
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
lazy from submitit.helpers import TorchDistributedEnvironment

from biasnews.cli.launcher import Launch, launch_all
from biasnews.cli.outcomes import Outcome, announce, objective
from biasnews.cli.plugins import allow_local_plugins
from biasnews.config import Config, validated
from biasnews.errors import UserError, first_line
from biasnews.files import digest, read_json, write_json, write_text
from biasnews.progress import note
from biasnews.report.terminal import print_plan
from biasnews.runtime.hardware import resolve_hardware
from biasnews.stages.bench.plan import BENCH_COMMAND, BenchPlan
from biasnews.stages.plan import Plan

_LEAVE_RESULTS_ALONE = ("hardware", "tracking", "hydra", "output_dir")


def run_experiment(command: str, arguments: list[str]) -> None:
    overrides = [a for a in arguments if a.startswith("~") or ("=" in a and not a.startswith("-"))]
    flags = [argument for argument in arguments if argument not in (*overrides, "--dry-run")]
    task = _Task(command, shlex.join(arguments), _sweep_group(overrides), dry_run="--dry-run" in arguments)
    if task.dry_run:  # Nothing is submitted to a cluster.
        overrides = [
            a for a in overrides if not a.lstrip("+").startswith(("hydra/launcher", "hydra.launcher"))
        ]

    sys.argv = [f"biasnews {command}", *overrides, *flags]  # Hydra refuses a flag between two overrides.
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then raises, instead of printing in its own way.
    try:
        hydra.main("pkg://biasnews.conf", "config", version_base="1.3")(lambda composed: task(composed))()
    except (HydraException, OmegaConfBaseException) as error:
        raise UserError(_config_message(error)) from error
    task.finish()


def _sweep_group(overrides: list[str]) -> str:
    """The same for every attempt at one sweep, so that jobs made up later join the others."""
    deciding = sorted(a for a in overrides if not a.lstrip("+~").startswith(_LEAVE_RESULTS_ALONE))
    pairs = [override.partition("=")[::2] for override in deciding]
    named = [value for key, value in pairs if key == "sweep"]
    swept = [key for key, value in pairs if "," in value and not value.startswith("[")]
    return "-".join([*(named + swept or ["sweep"]), digest(deciding)[:6]])


def _config_message(error: Exception) -> str:
    text = str(error).partition("Config search path")[0]
    if text.startswith("Could not override '") and "To append to your config" in text:
        key = text.split("'")[1]
        return f"{key}: unknown config key; `--cfg job` lists the keys"
    if "Available options" in text:
        return f"{first_line(error)}; choose from {', '.join(text.rpartition(':')[2].split())}"
    return " ".join(text.split())


class SweepFolder(Callback):
    """Tells the submitting process where jobs on other machines will leave their outcomes."""

    path: ClassVar[Path | None] = None

    def on_multirun_start(self, config: DictConfig, **unused: Any) -> None:
        SweepFolder.path = Path(config.hydra.sweep.dir)


@dataclass
class _Task:
    """What Hydra calls for each job.

    Plain jobs are only collected, so that all are checked before any starts. Under a cluster launcher or a
    search, Hydra needs the job done by the time the call returns.
    """

    command: str
    arguments: str
    group: str
    dry_run: bool
    launches: list[Launch] = field(default_factory=list)
    refused: list[Outcome] = field(default_factory=list)

    def __call__(self, composed: DictConfig) -> float | None:
        allow_local_plugins()
        context = HydraConfig.get()
        sweeping, choices = context.mode == RunMode.MULTIRUN, context.runtime.choices
        searching = sweeping and choices["hydra/sweeper"] != "basic"
        remote = sweeping and choices["hydra/launcher"] != "basic"
        if searching and (self.dry_run or self.command not in ("finetune", "run")):
            raise SystemExit("error: a search needs `biasnews finetune` or `biasnews run`, without --dry-run")
        if remote and self.command == BENCH_COMMAND:
            raise SystemExit(
                f"error: send `biasnews finetune` to the cluster, then run {BENCH_COMMAND} on one node"
            )
        if remote:
            _join_slurm_tasks()

        planned = self._plan(
            composed, shlex.join(a for a in context.overrides.task if not a.startswith("sweep=")), sweeping
        )
        if not (searching or remote):
            self.launches += [planned] if isinstance(planned, Launch) else []
            self.refused += [planned] if isinstance(planned, Outcome) else []
            return None
        outcome = launch_all([planned])[0] if isinstance(planned, Launch) else planned
        if os.environ.get("RANK", "0") == "0":
            write_json(Path(context.sweep.dir) / f"outcome-{context.job.num:05}.json", asdict(outcome))
        return objective(outcome) if searching else None

    def _plan(self, composed: DictConfig, overrides: str, sweeping: bool) -> Launch | Outcome:
        try:
            values: Any = OmegaConf.to_container(composed, resolve=True, throw_on_missing=True)
            if sweeping and values["tracking"]["group"] is None:
                values["tracking"]["group"] = self.group
            config = validated(Config, values)
            plan = Plan(config.model_copy(update={"hardware": resolve_hardware(config.hardware)}))
            return Launch.of(plan, "finetune" if self.command == BENCH_COMMAND else self.command, overrides)
        except (UserError, OmegaConfBaseException) as error:
            if sweeping:
                path = Path(composed.output_dir).expanduser() / "logs" / f"refused-{digest(overrides)[:8]}"
                write_text(path.with_suffix(".traceback.txt"), f"{overrides}\n{traceback.format_exc()}")
            return Outcome(overrides, overrides, failure=_config_message(error))

    def finish(self) -> None:
        launches = list({launch.target.folder: launch for launch in self.launches}.values())
        if launches and self.refused:
            note(f"skipping {len(self.refused)} of the jobs: {self.refused[0].failure}")
        bench = []
        if self.command == BENCH_COMMAND and launches:
            bench = [
                Launch.of(
                    BenchPlan([job.plan.config for job in self.launches]), BENCH_COMMAND, self.arguments
                )
            ]
        if self.dry_run and launches:
            print_plan([(job.name, job.target, job.plan.pending(job.target)) for job in launches + bench])
            announce(self.refused)
        elif launches or self.refused:
            outcomes = ([] if bench and bench[0].target.done else launch_all(launches)) + self.refused
            if bench and not any(outcome.failure for outcome in outcomes):
                outcomes = launch_all(bench)
            announce(outcomes)
        elif SweepFolder.path is not None:
            announce([Outcome(**read_json(path)) for path in sorted(SweepFolder.path.glob("outcome-*.json"))])


def _join_slurm_tasks() -> None:
    """Several tasks of one Slurm job become the ranks of one biasnews job."""
    if "SUBMITIT_EXECUTOR" in os.environ and int(os.environ.get("SLURM_NTASKS", 1)) > 1:
        TorchDistributedEnvironment().export(set_cuda_visible_devices=False, overwrite=True)
        os.environ["GROUP_RANK"] = os.environ["SLURM_NODEID"]
