"""Rows in and out of files. Values stay as the file has them: no type is guessed."""

import csv
import glob
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from biasnews.errors import UserError, first_line
from biasnews.files import replacing, write_json, write_jsonl

Row = dict[str, Any]

_FORMULA = re.compile(r"[=+\-@\t\r]")
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_NUMBER = re.compile(r"[+-]?\d*\.?\d+([eE][+-]?\d+)?")


def find_files(patterns: Iterable[str]) -> list[Path]:
    """The files that some names, folders and globs stand for, each once."""
    found: dict[Path, Path] = {}
    for pattern in patterns:
        path = Path(pattern).expanduser()
        matches = [path] if path.exists() else sorted(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
        if not matches:
            raise UserError(f"{pattern}: no such file or folder")
        files = [file for match in matches for file in _files_at(match)]
        if not files:
            raise UserError(f"{pattern}: holds no {', '.join(_READERS)} file")
        found.update({file.resolve(): file for file in files})
    return list(found.values())


def _files_at(path: Path) -> list[Path]:
    if path.is_dir():
        return sorted(file for file in path.rglob("[!.]*") if file.suffix.lower() in _READERS)
    if path.suffix.lower() not in _READERS:
        raise UserError(f"{path}: cannot read this kind of file; use {', '.join(_READERS)}")
    return [path]


def read_rows(path: Path) -> list[Row]:
    try:
        return list(_READERS[path.suffix.lower()](path))
    except UnicodeDecodeError as error:
        raise UserError(f"{path}: is not UTF-8 text ({error.reason}); save it as UTF-8") from error
    except (ValueError, OSError) as error:
        raise UserError(f"{path}: cannot be read: {first_line(error)}") from error


def _stream(kind: str, path: Path, **options: Any) -> Iterator[Row]:
    import datasets

    datasets.logging.set_verbosity(datasets.logging.CRITICAL)
    reader = getattr(datasets.Dataset, f"from_{kind}")
    return iter(reader(glob.escape(str(path.absolute())), streaming=True, **options))


def _csv_rows(path: Path) -> Iterator[Row]:
    import pandas as pd

    # Read as data, the header fixes the row length: pandas then refuses a longer row instead of shifting it.
    options: dict[str, Any] = {"header": None, "na_filter": False, "encoding": "utf-8-sig"}
    header = list(pd.read_csv(path, nrows=1, dtype=str, **options).iloc[0])
    if repeated := sorted({name for name in header if name and header.count(name) > 1}):
        raise UserError(f"{path}: the header has {repeated[0]!r} twice; rename one")
    header = [name or f"column_{number}" for number, name in enumerate(header, 1)]
    rows = _stream("csv", path, converters=dict.fromkeys(range(len(header)), str), **options)
    next(rows)
    return (dict(zip(header, row.values(), strict=True)) for row in rows)


def _jsonl_rows(path: Path) -> Iterator[Row]:
    # Arrow's JSON reader would turn date-like text into timestamps, so lines are parsed one by one.
    for number, line in enumerate(_stream("text", path, encoding="utf-8-sig"), 1):
        if line["text"].strip():
            try:
                yield _as_row(_parse_json(line["text"]), f"{path}, line {number}")
            except json.JSONDecodeError as error:
                raise UserError(f"{path}, line {number}: not valid JSON: {error.msg}") from error


def _json_rows(path: Path) -> Iterator[Row]:
    content = _parse_json(path.read_text(encoding="utf-8-sig"))
    items = content if isinstance(content, list) else [content]
    return (_as_row(item, f"{path}, item {number}") for number, item in enumerate(items, 1))


def _parse_json(text: str) -> Any:
    """JSON can escape half an emoji, which no tokenizer or UTF-8 file accepts. It becomes a question mark."""
    value = json.loads(text)
    if _SURROGATE_ESCAPE.search(text):
        return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    return value


def _as_row(value: Any, place: str) -> Row:
    if not isinstance(value, dict):
        raise UserError(f"{place}: expected a JSON object, found {type(value).__name__}")
    return value


_READERS: dict[str, Callable[[Path], Iterator[Row]]] = {
    ".csv": _csv_rows,
    ".jsonl": _jsonl_rows,
    ".json": _json_rows,
    ".parquet": lambda path: _stream("parquet", path),
}


def column_names(rows: Iterable[Row]) -> list[str]:
    return list({name: None for row in rows for name in row})


def check_output(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse a bad output name before any work is done."""
    if path.suffix.lower() not in _WRITERS:
        raise UserError(f"{path}: the output's name must end in one of {', '.join(_WRITERS)}")
    if path.exists() and any(path.samefile(file) for file in inputs):
        raise UserError(f"{path}: is also an input; choose another output")


def write_rows(path: Path, rows: Sequence[Row]) -> None:
    _WRITERS[path.suffix.lower()](path, rows)


def _write_csv(path: Path, rows: Sequence[Row]) -> None:
    names = column_names(rows)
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


def _write_parquet(path: Path, rows: Sequence[Row]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    columns = {}
    for name in column_names(rows):
        values = [row.get(name) for row in rows]
        try:
            columns[name] = pa.array(values)
        except (pa.ArrowException, OverflowError):  # Parquet has one type per column; JSON and CSV do not.
            columns[name] = pa.array(map(_as_text, values), pa.string())
    with replacing(path) as scratch:
        pq.write_table(pa.table(columns), scratch)


_WRITERS: dict[str, Callable[[Path, Sequence[Row]], None]] = {
    ".jsonl": write_jsonl,
    ".json": write_json,
    ".csv": _write_csv,
    ".parquet": _write_parquet,
}
