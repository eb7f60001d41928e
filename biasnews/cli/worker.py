"""One job, in processes of its own: `python -m biasnews.cli.worker JOB_FILE`.

A fresh process per job returns its memory, keeps W&B runs apart, and keeps ranks from replaying a sweep.
"""

import gc
import logging
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil
lazy from torch.distributed import run as torchrun
lazy from torch.distributed.elastic.multiprocessing.api import SignalException
lazy from torch.distributed.elastic.multiprocessing.errors import ChildFailedError

from biasnews.cli.failures import known_cause
from biasnews.cli.process import collect_garbage_rarely, exit_without_teardown
from biasnews.config import Config, validated
from biasnews.errors import Interrupted, first_line
from biasnews.files import read_json, write_json
from biasnews.runtime.signals import on_stop
from biasnews.runtime.world import World, started_as_rank


def main(job_file: Path) -> int:
    collect_garbage_rarely()
    job = read_json(job_file)
    threading.Thread(target=_die_with, args=(job["launcher"],), daemon=True).start()
    configs = [validated(Config, values) for values in job["configs"]]
    if configs[0].hardware.devices != 1 and not started_as_rank():
        return _start_ranks(job_file, configs[0].hardware.devices)

    try:
        with _interruptible():
            work(configs, job["command"], job["invocation"])
    except Interrupted as stop:
        return stop.exit_code
    except Exception as error:
        cause = known_cause(error)
        report = {
            "cause": cause or f"{type(error).__name__}: {first_line(error)}",
            "expected": cause is not None,
            "traceback": traceback.format_exc(),
        }
        write_json(job_file.with_name(f"failure-{os.getpid()}.json"), report)
        return 1
    return 0


def work(configs: list[Config], command: str, invocation: str = "") -> None:
    # Not lazy imports, since all of them must have run before the freeze.
    from biasnews.cli.plugins import allow_local_plugins, detector_factories
    from biasnews.runtime.hardware import make_compute
    from biasnews.runtime.tracking import Tracked, tracking_mode
    from biasnews.stages.bench.plan import BENCH_COMMAND, BenchPlan
    from biasnews.stages.chain import run_chain
    from biasnews.stages.job import Job
    from biasnews.stages.plan import Plan

    gc.freeze()  # The collection after each stage then skips what the imports made.
    allow_local_plugins()
    plan = BenchPlan(configs) if command == BENCH_COMMAND else Plan(configs[0])
    config = plan.config
    compute = make_compute(config.hardware, int(os.environ.get("LOCAL_RANK", 0)))
    world = World.join(on_gpu=config.hardware.accelerator == "gpu")
    tracked = Tracked(
        config.tracking, tracking_mode(config.tracking) if world.leads else "none", plan.store.root
    )
    run_chain(Job(plan, world, compute, tracked, detector_factories(config.detectors), invocation), command)
    world.barrier()


def _start_ranks(job_file: Path, ranks: Any) -> int:
    logging.disable(logging.CRITICAL)  # The ranks report their own failures.
    address = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    arguments = [*address, f"--nproc-per-node={ranks}", "-m", "biasnews.cli.worker", str(job_file)]
    try:
        torchrun.run(torchrun.parse_args(arguments))
    except SignalException as stop:
        return 128 + stop.sigval
    except ChildFailedError as failure:
        code = int(failure.get_first_failure()[1].exitcode)
        return code if code > 0 else 128 - code
    return 0


@contextmanager
def _interruptible() -> Iterator[None]:
    """Afterwards there is only a report to write and tidying up to do, which a signal must not cut short."""
    on_stop(_interrupt)
    try:
        yield
    finally:
        on_stop(signal.SIG_IGN)


def _interrupt(number: int, frame: object) -> None:
    on_stop(signal.SIG_IGN)  # Ctrl-C arrives twice: directly, and from the launcher.
    raise Interrupted(number)


def _die_with(launcher: int) -> None:
    """A killed launcher cannot stop its workers, and an orphan would keep its locks and its GPU."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(launcher)
        while process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.1)
    os._exit(128 + signal.SIGKILL)


if __name__ == "__main__":
    exit_without_teardown(main(Path(sys.argv[1])))
