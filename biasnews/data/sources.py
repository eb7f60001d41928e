"""From what a user names to tables: files, folders, globs, archives, standard input and Hub data sets."""

import atexit
import glob
import gzip
import re
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePath
from typing import IO, Any

lazy import datasets

from biasnews.config import Layout
from biasnews.data.parsers import Parser, Rows
from biasnews.errors import UserError, first_line
from biasnews.files import digest, file_digest
from biasnews.progress import note

PIPED = "-"
HUB = "hf:"
KINDS = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".json": "json",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".parquet": "parquet",
    ".xlsx": "xlsx",
    ".txt": "txt",
}
_SUPPORTED = f"{', '.join(KINDS)}, each also as .gz or in a .zip"
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w-]*(\.\d[\w-]*)*")
_HUB_SPLITS = {
    "train": "train",
    "valid": "validation",
    "val": "validation",
    "dev": "validation",
    "validation": "validation",
    "test": "test",
}


@dataclass(frozen=True)
class Part:
    """One table: a file, a member of an archive, a sheet, or a split of a data set."""

    name: str
    rows: Rows
    split: str | None = None


def find_inputs(patterns: Iterable[str]) -> list[str]:
    """The files and data sets that some names stand for, each once."""
    found: dict[object, str] = {}
    for pattern in patterns:
        path = Path(pattern).expanduser()
        if pattern == PIPED or pattern.startswith(HUB):
            found[pattern] = pattern
            continue
        matches = [path] if path.exists() else sorted(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
        if not matches and _HUB_NAME.fullmatch(pattern) and not path.parent.exists():
            found[HUB + pattern] = HUB + pattern
        elif not matches:
            raise UserError(f"{pattern}: no such file or folder")
        found.update({file.resolve(): str(file) for match in matches for file in _files_at(match)})
    return list(found.values())


def _kind(path: PurePath) -> str | None:
    inner = path.with_suffix("") if path.suffix.lower() == ".gz" else path
    return "zip" if path.suffix.lower() == ".zip" else KINDS.get(inner.suffix.lower())


def _files_at(path: Path) -> list[Path]:
    if path.is_dir():
        files = sorted(file.relative_to(path) for file in path.rglob("*") if file.is_file())
        return [path / file for file in _readable(files, str(path))]
    if not _kind(path):
        raise UserError(f"{path}: cannot read this kind of file; use {_SUPPORTED}")
    return [path]


def _readable[Named: PurePath](files: Sequence[Named], place: str) -> list[Named]:
    """Text files are articles only where there are no tables; beside one, they are a README or a licence."""
    shown = [
        file for file in files if not any(part.startswith((".", "__MACOSX", "~$")) for part in file.parts)
    ]
    known = [file for file in shown if _kind(file)]
    if not (kept := [file for file in known if _kind(file) != "txt"] or known):
        raise UserError(f"{place}: holds no file that can be read; use {_SUPPORTED}")
    if passed := sorted(set(shown) - set(kept)):
        note_once(f"{place}: passed over {len(passed):,} other files, such as {passed[0]}")
    return kept


note_once = cache(note)


def input_digest(name: str) -> str:
    if name == PIPED:
        raise UserError("a run cannot read standard input; save it to a file")
    if name.startswith(HUB):
        return digest({split: data._fingerprint for split, data in _data_set(name).items()})
    return file_digest(Path(name))


def parts(name: str, layout: Layout, is_column: Callable[[str], bool]) -> Iterator[Part]:
    """Read each part's rows before asking for the next."""

    def parsed(label: str, kind: str, file: IO[bytes]) -> Iterator[Part]:
        parser = Parser(label, is_column, layout.encoding, layout.quotes)
        with _explained(label):
            if label.lower().endswith(".gz"):
                file = gzip.GzipFile(fileobj=file)  # type: ignore[assignment]
            if kind == "xlsx":
                yield from (
                    Part(f"{label}, sheet {s}", _guarded(label, rows)) for s, rows in parser.xlsx(file)
                )
            else:
                yield Part(label, _guarded(label, getattr(parser, kind)(file)))

    if name.startswith(HUB):
        yield from _hub_parts(name)
    elif name == PIPED:
        with _piped().open("rb") as file:
            yield from parsed("standard input", layout.piped, file)
    elif (kind := _kind(Path(name))) != "zip":
        with _explained(name), Path(name).open("rb") as file:
            yield from parsed(name, str(kind), file)
    else:
        with _explained(name), zipfile.ZipFile(name) as archive:
            members = {PurePath(m.filename): m for m in archive.infolist() if not m.is_dir()}
            for member in _readable(sorted(members), name):
                if (kind := _kind(member)) == "zip":
                    raise UserError(f"{name}: holds another archive, {member}; unpack it first")
                with archive.open(members[member]) as inner:
                    yield from parsed(f"{name}/{member}", str(kind), inner)


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise UserError(
            f"{name}: is not {getattr(error, 'encoding', 'Unicode').upper()} text, and its encoding "
            "cannot be known. "
            "Name it with data.encoding or --encoding, such as cp1252"
        ) from error
    except (
        ValueError,
        OSError,
        EOFError,
        KeyError,
        SyntaxError,
        RuntimeError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise UserError(f"{name}: cannot be read: {first_line(error)}") from error


def _guarded(name: str, rows: Rows) -> Rows:
    with _explained(name):
        yield from rows


@cache
def _piped() -> Path:
    """A copy of standard input, which can be read twice."""
    with tempfile.NamedTemporaryFile(prefix="biasnews-", delete=False) as copy:
        atexit.register(Path(copy.name).unlink)
        shutil.copyfileobj(sys.stdin.buffer, copy)
    return Path(copy.name)


@cache
def _data_set(name: str) -> Any:
    """`hf:owner/name`, or `hf:owner/name:subset`. The library runs no script from a data set."""
    try:
        return datasets.load_dataset(*name.removeprefix(HUB).split(":", 1))
    except Exception as error:  # It raises unrelated types for names, access and the network.
        raise UserError(
            f"{name.removeprefix(HUB)}: no such file or folder, and no Hub data set was served "
            f"({first_line(error)})"
        ) from error


def _hub_parts(name: str) -> Iterator[Part]:
    splits = _data_set(name)
    for split, data in splits.items():
        classes = {key: kind.names for key, kind in data.features.items() if hasattr(kind, "int2str")}
        rows = (
            {**row, **{key: dict(enumerate(names)).get(row[key]) for key, names in classes.items()}}
            for batch in data.with_format("arrow").iter(256)
            for row in batch.to_pylist()
        )
        yield Part(
            f"{name}, {split}",
            enumerate(rows, 1),
            _HUB_SPLITS.get(split, "train") if "test" in splits else None,
        )
