"""The experiment commands: Hydra composes the jobs, and the launcher runs them."""

import os
import sys
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from biasnews.config import Config, validated
from biasnews.errors import UserError, first_line
from biasnews.files import digest, read_json

if TYPE_CHECKING:
    from biasnews.cli.launcher import Launch

_LEAVE_RESULTS_ALONE = ("hardware", "tracking", "hydra", "output_dir")


def run_experiment(command: str, arguments: list[str]) -> None:
    dry_run = "--dry-run" in arguments
    arguments = [argument for argument in arguments if argument != "--dry-run"]
    if any(argument.startswith("sweep=") for argument in arguments) and "--cfg" not in arguments:
        arguments = ["-m", *arguments]
    if dry_run:  # Nothing is submitted to a cluster.
        arguments = [argument for argument in arguments if not argument.startswith(("hydra/l", "hydra.l"))]
    task = _Task(command, _sweep_group(arguments), dry_run)

    sys.argv = [f"biasnews {command}", *arguments]
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then raises, instead of printing in its own way.
    try:
        hydra.main("pkg://biasnews.conf", "config", version_base="1.3")(lambda composed: task(composed))()
    except (HydraException, OmegaConfBaseException) as error:
        raise UserError(_config_message(error)) from error
    if task.launches:
        _finish(task.launches, dry_run)


def _sweep_group(arguments: list[str]) -> str:
    """The same for every attempt at one sweep, so that jobs made up later join the others."""
    overrides = [a for a in arguments if "=" in a and not a.lstrip("+~").startswith(_LEAVE_RESULTS_ALONE)]
    swept = [
        key for key, _, value in (a.partition("=") for a in overrides) if "," in value and value[0] != "["
    ]
    swept += [a.removeprefix("sweep=") for a in overrides if a.startswith("sweep=")]
    return "-".join([*(swept or ["sweep"]), digest(sorted(overrides))[:6]])


def _config_message(error: Exception) -> str:
    text = str(error)
    if text.startswith("Could not override '") and "To append to your config" in text:
        return f"{text.split(chr(39))[1]}: unknown config key; `--cfg job` lists the keys"
    if "Available options" in text:
        options = (
            text.partition("Available options")[2].partition("Config search path")[0].split(":")[-1].split()
        )
        return f"{first_line(error)}; choose from {', '.join(options)}"
    return " ".join(text.partition("Config search path")[0].split())


@dataclass
class _Task:
    """What Hydra calls for each job.

    Plain jobs are only collected, so that all are checked before any starts. Under a cluster launcher or a
    search, Hydra needs the job done by the time the call returns.
    """

    command: str
    group: str
    dry_run: bool
    launches: list["Launch"] = field(default_factory=list)

    def __call__(self, composed: DictConfig) -> float | None:
        hydra_config = HydraConfig.get()
        sweeping = hydra_config.mode == RunMode.MULTIRUN
        choices = hydra_config.runtime.choices
        delegated = sweeping and (choices["hydra/launcher"], choices["hydra/sweeper"]) != ("basic", "basic")
        if delegated and choices["hydra/launcher"] == "submitit_slurm":
            _join_slurm_tasks()
        values: Any = OmegaConf.to_container(composed, resolve=True, throw_on_missing=True)
        if sweeping and values["tracking"]["group"] is None:
            values["tracking"]["group"] = self.group
        try:
            launch = _planned(validated(Config, values), self.command)
        except UserError as error:
            if delegated:
                raise
            raise SystemExit(f"error: {error}") from error  # Hydra would go on through the sweep.
        if not delegated:
            self.launches.append(launch)
            return None
        _finish([launch], self.dry_run)
        return None if choices["hydra/sweeper"] == "basic" else _objective(launch)


def _join_slurm_tasks() -> None:
    """Several tasks of one Slurm job become the ranks of one biasnews job."""
    if int(os.environ.get("SLURM_NTASKS", 1)) > 1:
        from submitit.helpers import TorchDistributedEnvironment

        TorchDistributedEnvironment().export(set_cuda_visible_devices=False, overwrite=True)
        os.environ["GROUP_RANK"] = os.environ["SLURM_NODEID"]


def _planned(config: Config, command: str) -> "Launch":
    from biasnews.cli.launcher import Launch
    from biasnews.runtime.hardware import resolve_hardware
    from biasnews.stages.plan import Plan

    plan = Plan(config.model_copy(update={"hardware": resolve_hardware(config.hardware)}))
    launch = Launch(plan, command)
    launch.name  # noqa: B018  Naming a job hashes its files and finds its models, which may fail.
    return launch


def _objective(launch: "Launch") -> float:
    """A search sees validation perplexity only, so it can never tune on the test split."""
    path = launch.target.folder / "metrics.json"
    metrics = read_json(path) if path.is_file() else {}
    if "perplexity/validation" not in metrics:
        raise UserError("a search needs `biasnews finetune` or `run`, validation articles, and no --dry-run")
    return float(metrics["perplexity/validation"])


def _finish(launches: list["Launch"], dry_run: bool) -> None:
    from biasnews.cli.launcher import Launcher
    from biasnews.report.terminal import print_plan, print_results

    launches = list({launch.target.folder: launch for launch in launches}.values())
    if dry_run:
        print_plan([(job.name, job.target, job.plan.pending(job.target)) for job in launches])
        return
    if "RANK" in os.environ and len(launches) > 1:
        raise UserError("under torchrun, give one job at a time; a sweep over several nodes needs Slurm")
    Launcher(min(len(launches), *(int(job.plan.config.hardware.parallel_jobs) for job in launches))).run(
        launches
    )

    if os.environ.get("RANK", "0") == "0":
        print_results([launch.target for launch in launches if not launch.failure])
    failed = [launch for launch in launches if launch.failure]
    if len(launches) == 1 and failed:
        raise UserError(failed[0].failure)
    if failed:
        causes = "".join(f"\n  {launch.name}: {launch.failure}" for launch in failed)
        logs = failed[0].log_file("").parent
        raise UserError(f"{len(failed)} of {len(launches)} jobs failed; tracebacks are in {logs}{causes}")
