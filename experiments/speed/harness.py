"""What the parts of the benchmark share: the setting, fresh processes, clocks and result rows."""

import multiprocessing
import resource
import statistics
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from biasnews.progress import note
from biasnews.runtime.hardware import AUTO, keep_freed_memory, make_compute, resolve_hardware

OURS = "biasnews"
DTYPES = {"bf16": "bfloat16", "fp32": "float32"}
Values = list[float]


@dataclass(frozen=True)
class Setting:
    data: str
    bodies: list[str]
    scratch: Path
    rounds: int
    on_gpu: bool
    precision: str
    """The machine's native one, which peers get too. Emulated bf16 would flatter biasnews."""

    @property
    def device(self) -> str:
        return "cuda" if self.on_gpu else "cpu"

    @property
    def scale(self) -> int:
        """A GPU needs more work at once to be kept busy."""
        return 16 if self.on_gpu else 1


@dataclass(frozen=True)
class Result:
    work: str
    contender: str
    values: Values
    unit: str
    peak_gb: float | None = None
    remark: str = ""

    @property
    def median(self) -> float:
        return statistics.median(self.values)


def our_compute() -> Any:
    """Call it first, and only in a process of ours: peers must not inherit its memory settings."""
    keep_freed_memory()
    return make_compute(resolve_hardware(AUTO))


def stock_transformers() -> Any:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


def alone(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    """The function's result from a process of its own, and that process's peak memory in GB."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_with_peak, function, *arguments).result()


def _with_peak(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    result = function(*arguments)
    import torch

    on_card = torch.cuda.max_memory_reserved() if torch.cuda.is_initialized() else 0
    return result, (on_card or resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024) / 1e9


def race(work: str, unit: str, contenders: dict[str, Callable[[], Values]]) -> list[Result]:
    results = []
    for name, contender in contenders.items():
        note(f"{work}: {name}")
        values, peak = alone(contender)
        results.append(Result(work, name, values, unit, peak))
    return results


def rates(work: Callable[[], float], rounds: int) -> Values:
    """`work` returns how much it did."""
    found = []
    for _ in range(rounds):
        started = time.perf_counter()
        found.append(work() / (time.perf_counter() - started))
    return found


def table_rows(results: Sequence[Result]) -> list[list[str]]:
    """Each peer is set against the first result of its work, so that above 1 favours biasnews."""
    rows, first = [], {}
    for result in results:
        ours = first.setdefault(result.work, result)
        ratio = result.median / ours.median if result.unit == "s" else ours.median / result.median
        spread = f"{min(result.values):.4g} to {max(result.values):.4g}" if len(result.values) > 1 else "once"
        rows.append(
            [
                result.work if result is ours else "",
                result.contender,
                f"{result.median:.4g} {result.unit}",
                spread,
                "" if result is ours else f"{ratio:.2f}",
                "" if result.peak_gb is None else f"{result.peak_gb:.1f}",
                result.remark,
            ]
        )
    return rows
