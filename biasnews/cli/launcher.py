"""Start each job's worker, one after another or side by side, and learn how it ended."""

import os
import queue
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from biasnews.cli.failures import OUT_OF_MEMORY
from biasnews.cli.outcomes import Outcome
from biasnews.errors import Interrupted, UserError
from biasnews.files import read_json, write_json, write_text
from biasnews.progress import note
from biasnews.runtime.signals import on_stop, restoring_stop_handlers
from biasnews.runtime.store import Stage, read_manifest
from biasnews.runtime.world import started_as_rank
from biasnews.stages.plan import Plan


@dataclass(frozen=True)
class Launch:
    plan: Plan
    command: str
    target: Stage
    name: str
    overrides: str

    @classmethod
    def of(cls, plan: Plan, command: str, overrides: str) -> Launch:
        """Hashes the job's files and finds its models, so this is where a missing one shows."""
        target = plan.target(command)
        name = plan.run.name if command in ("finetune", "generate") else target.name
        return cls(plan, command, target, name, overrides)

    def log_file(self, ending: str) -> Path:
        rank = os.environ.get("RANK", "0")
        return self.plan.store.root / "logs" / f"{self.name}{'' if rank == '0' else f'.rank{rank}'}{ending}"


def launch_all(launches: Sequence[Launch]) -> list[Outcome]:
    """Run every job that has work left. One failure does not stop the others."""
    if started_as_rank() and len(launches) > 1:
        raise UserError("under torchrun, give one job at a time; a sweep over several nodes needs Slurm")
    # Ranks that torchrun started must all join in, whatever each one sees in the cache.
    waiting = [job for job in launches if started_as_rank() or job.plan.pending(job.target)]
    slots = min((int(job.plan.config.hardware.parallel_jobs) for job in waiting), default=1)
    failures = _Launcher(max(min(slots, len(waiting)), 1)).run(waiting)
    return [
        Outcome(job.name, job.overrides, failure=cause)
        if (cause := failures.get(job.name))
        else Outcome(job.name, job.overrides, folder=str(job.target.folder))
        for job in launches
    ]


def _as_they_end[Result](futures: set[Future[Result]]) -> Iterator[Future[Result]]:
    """Wakes often, since a signal that lands on another thread is handled only when this one runs."""
    while futures:
        ended, futures = wait(futures, timeout=0.05)
        yield from ended


class _Launcher:
    def __init__(self, parallel_jobs: int) -> None:
        self.parallel_jobs = parallel_jobs
        self.slots: queue.SimpleQueue[int] = queue.SimpleQueue()
        for slot in range(parallel_jobs):
            self.slots.put(slot)
        self.workers: list[subprocess.Popen[bytes]] = []
        self.stop_signal = 0

    def run(self, launches: Sequence[Launch]) -> dict[str, str | None]:
        """Why each job failed, or None, by its name."""
        failures, started = {}, time.monotonic()
        needs = [launch.plan.pending(launch.target) for launch in launches]
        with self._forwarding_signals(), ThreadPoolExecutor(self.parallel_jobs) as pool:
            names = {pool.submit(self._run_in_slot, launch): launch.name for launch in launches}
            for done, future in enumerate(_as_they_end(set(names)), 1):
                failures[names[future]] = future.result()
                if done < len(launches) and not self.stop_signal:
                    left = time_left(needs, done, time.monotonic() - started)
                    state = "failed" if future.result() else "finished"
                    note(f"== {names[future]} {state}: {done} of {len(launches)} jobs, about {left} left")
        if self.stop_signal:
            raise Interrupted(self.stop_signal)
        return failures

    @contextmanager
    def _forwarding_signals(self) -> Iterator[None]:
        def stop(number: int, frame: object) -> None:
            for worker in self.workers:
                worker.send_signal(signal.SIGKILL if self.stop_signal else signal.SIGTERM)
            self.stop_signal = number

        with restoring_stop_handlers():
            on_stop(stop)
            yield

    def _run_in_slot(self, launch: Launch) -> str | None:
        if self.stop_signal:
            return None
        slot = self.slots.get()
        try:
            with tempfile.TemporaryDirectory(prefix="biasnews-") as scratch:
                code = self._run_worker(launch, slot, Path(scratch) / "job.json")
                return _explain(launch, code, Path(scratch)) if code and not self.stop_signal else None
        finally:
            self.slots.put(slot)

    def _run_worker(self, launch: Launch, slot: int, job_file: Path) -> int:
        configs = [config.plain() for config in launch.plan.configs]
        write_json(
            job_file,
            {
                "configs": configs,
                "command": launch.command,
                "invocation": f"biasnews {launch.command} {launch.overrides}",
                "launcher": os.getpid(),
            },
        )
        launch.log_file(".traceback.txt").unlink(missing_ok=True)
        with ExitStack() as stack:
            output = sys.stderr
            if self.parallel_jobs > 1:  # Interleaved progress bars are unreadable.
                launch.log_file(".log").parent.mkdir(parents=True, exist_ok=True)
                output = stack.enter_context(launch.log_file(".log").open("w", encoding="utf-8"))
            note(f"== {launch.name}" + ("" if output is sys.stderr else f", logging to {output.name}"))
            worker = subprocess.Popen(
                [sys.executable, "-m", "biasnews.cli.worker", job_file],
                # A safe path keeps files in the user's folder from shadowing a library.
                env={**os.environ, "PYTHONSAFEPATH": "1", **self._share_of_machine(launch, slot)},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
            self.workers.append(worker)
            if self.stop_signal:
                worker.terminate()
            return worker.wait()

    def _share_of_machine(self, launch: Launch, slot: int) -> dict[str, str]:
        hardware = launch.plan.config.hardware
        devices, share = int(hardware.devices), {}
        processes = int(os.environ.get("LOCAL_WORLD_SIZE", devices * self.parallel_jobs))
        if processes > 1 and "OMP_NUM_THREADS" not in os.environ:
            share["OMP_NUM_THREADS"] = str(max((os.process_cpu_count() or 1) // processes, 1))
        if hardware.accelerator == "gpu" and self.parallel_jobs > 1:
            share["CUDA_VISIBLE_DEVICES"] = slot_gpus(os.environ.get("CUDA_VISIBLE_DEVICES"), slot, devices)
        return share


def time_left(needs: Sequence[Sequence[Stage]], done: int, elapsed: float) -> timedelta:
    """`needs` holds the stages that each job lacked. Those that all share, such as the scorer, come once."""
    shared = [stage for stage in needs[0] if stage.done and all(stage in own for own in needs)]
    once = sum(read_manifest(stage.folder)["seconds"] for stage in shared)
    return timedelta(seconds=round(max(elapsed - once, 0) / done * (len(needs) - done)))


def slot_gpus(visible: str | None, slot: int, devices: int) -> str:
    """The GPUs of one slot, from among those that the user or the scheduler made visible."""
    numbers = range(slot * devices, (slot + 1) * devices)
    return ",".join(visible.split(",")[number] if visible else str(number) for number in numbers)


def _explain(launch: Launch, code: int, scratch: Path) -> str:
    reports = [
        read_json(path) for path in sorted(scratch.glob("failure-*"), key=lambda p: p.stat().st_mtime_ns)
    ]
    if code in (-signal.SIGKILL, 128 + signal.SIGKILL):
        return f"the system killed the job, most likely because it ran {OUT_OF_MEMORY}"
    if code in (128 + signal.SIGINT, 128 + signal.SIGTERM):
        return "the job was told to stop; the same command carries on"
    if not reports:
        return f"the job's process ended with status {code}"
    # The other ranks only report that the first one went away.
    first = next((report for report in reports if report["expected"]), reports[0])
    path = launch.log_file(".traceback.txt")
    try:
        write_text(path, first["traceback"])
    except OSError:
        return f"{first['cause']}\n{first['traceback']}"
    return str(first["cause"]) if first["expected"] else f"{first['cause']} (traceback: {path})"
