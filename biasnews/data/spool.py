"""Rows and numbers kept in files and mapped back, so that a corpus can be larger than memory."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike, NDArray

from biasnews.data.tables import BATCH, Row, batches


def spool_rows(path: Path, rows: Iterable[Row], schema: pa.Schema) -> Spooled:
    with pa.ipc.new_file(path, schema) as writer:
        for batch in batches(rows):
            writer.write_batch(pa.RecordBatch.from_pylist(batch, schema))
    return Spooled(path)


class Spooled:
    def __init__(self, path: Path) -> None:
        self.table = pa.ipc.open_file(pa.memory_map(str(path))).read_all()
        self.batches = self.table.to_batches()

    def __len__(self) -> int:
        return self.table.num_rows

    def __iter__(self) -> Iterator[Row]:
        return (row for batch in self.batches for row in batch.to_pylist())

    def column(self, name: str, rows: Iterable[int]) -> Iterator[Any]:
        # Arrow's own `take` would first join the column into one array in memory.
        return (self.batches[row // BATCH].column(name)[row % BATCH].as_py() for row in map(int, rows))

    def rows(self, rows: Iterable[int]) -> Iterator[Row]:
        return (self.batches[row // BATCH].slice(row % BATCH, 1).to_pylist()[0] for row in map(int, rows))


def spool_numbers(path: Path, parts: Iterable[Any], dtype: DTypeLike) -> NDArray[Any]:
    """The parts end to end, as one flat array. Changes to it go to the file."""
    with path.open("wb") as file:
        for part in parts:
            file.write(np.ascontiguousarray(part, dtype).data)
    return np.asarray(np.memmap(path, dtype)) if path.stat().st_size else np.empty(0, dtype)
