"""The processes that share one job."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

lazy from torch import distributed


def started_as_rank() -> bool:
    """Whether torchrun or Slurm started this process as one of several."""
    return "LOCAL_WORLD_SIZE" in os.environ


@dataclass(frozen=True)
class World:
    rank: int = 0
    size: int = 1
    local_rank: int = 0
    local_size: int = 1
    group: Any = None

    @classmethod
    def join(cls, on_gpu: bool) -> World:
        if not started_as_rank() or os.environ["WORLD_SIZE"] == "1":
            return cls()
        distributed.init_process_group("cpu:gloo,cuda:nccl" if on_gpu else "gloo")
        # Ranks may wait for hours while the leader waits for another job's stage.
        patient = distributed.new_group(backend="gloo", timeout=timedelta(days=7))
        local_rank, local_size = int(os.environ["LOCAL_RANK"]), int(os.environ["LOCAL_WORLD_SIZE"])
        return cls(distributed.get_rank(), distributed.get_world_size(), local_rank, local_size, patient)

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def gather[T](self, value: T) -> list[T]:
        """Every rank's value, on every rank. Also a barrier."""
        values = [value] * self.size
        if self.size > 1:
            distributed.all_gather_object(values, value, group=self.group)
        return values

    def barrier(self) -> None:
        self.gather(None)

    def on_leader[T](self, work: Callable[[], T]) -> T:
        """Do work once, and give its result to every rank."""
        result: Any = work() if self.leads else None
        return self.gather(result)[0]
