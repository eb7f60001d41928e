"""Rows out to files."""

import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import batched
from pathlib import Path
from typing import Any

lazy import pyarrow as pa
lazy import pyarrow.parquet as pq

from biasnews.errors import UserError
from biasnews.files import replacing, write_json, write_jsonl

Row = dict[str, Any]
BATCH = 512

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
_NUMBER = re.compile(r"[+-]?\d*\.?\d+([eE][+-]?\d+)?")


def column_names(rows: Iterable[Row]) -> list[str]:
    return list({name: None for row in rows for name in row})


def check_output(path: Path, inputs: Iterable[Path | str] = ()) -> None:
    """Refuse a bad output name before any work is done."""
    if path.suffix.lower() not in _WRITERS:
        raise UserError(f"{path}: the output's name must end in one of {', '.join(_WRITERS)}")
    if path.exists() and any(Path(file).exists() and path.samefile(file) for file in inputs):
        raise UserError(f"{path}: is also an input; choose another output")


def write_rows(path: Path, rows: Iterable[Row], schema: pa.Schema | None = None) -> None:
    """With a schema, the rows are never all in memory, except for a .json file."""
    _WRITERS[path.suffix.lower()](path, rows if schema else list(rows), schema)


def batches[T](items: Iterable[T]) -> Iterator[list[T]]:
    return map(list, batched(items, BATCH, strict=False))


def _write_csv(path: Path, rows: Iterable[Row], schema: Any) -> None:
    names = schema.names if schema else column_names(rows)
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(_cell, names))
        writer.writerows([_cell(row.get(name)) for name in names] for row in rows)


def _cell(value: Any) -> Any:
    if isinstance(value, list | dict):
        return _as_text(value)
    if isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value):
        return "'" + value  # A spreadsheet would run it otherwise.
    return value


def _as_text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, default=str)


def _write_parquet(path: Path, rows: Iterable[Row], schema: Any) -> None:
    if schema:
        with replacing(path) as scratch, pq.ParquetWriter(scratch, schema) as writer:
            for batch in batches(rows):
                writer.write_table(pa.Table.from_pylist(batch, schema))
        return
    columns = {}
    for name in column_names(rows):
        values = [row.get(name) for row in rows]
        try:
            columns[name] = pa.array(values)
        except pa.ArrowException, OverflowError:  # Parquet has one type per column; JSON and CSV do not.
            columns[name] = pa.array(map(_as_text, values), pa.string())
    with replacing(path) as scratch:
        pq.write_table(pa.table(columns), scratch)


_WRITERS: dict[str, Callable[[Path, Iterable[Row], Any], None]] = {
    ".jsonl": lambda path, rows, schema: write_jsonl(path, rows),
    ".json": lambda path, rows, schema: write_json(path, list(rows)),
    ".csv": _write_csv,
    ".parquet": _write_parquet,
}
