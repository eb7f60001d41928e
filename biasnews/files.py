"""Hashes, and writes that leave either the whole file or none."""

import hashlib
import json
import os
import shutil
import tempfile
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import xxhash

from biasnews.errors import UserError

UNFINISHED_SUFFIX = ".writing"


def digest(value: Any) -> str:
    """Hash of any JSON value, the same in every process."""
    return xxhash.xxh3_128_hexdigest(json.dumps(value, sort_keys=True).encode())


def file_digest(path: Path) -> str:
    status = path.stat()
    return _content_digest(path.resolve(), status.st_size, status.st_mtime_ns)


@cache
def _content_digest(path: Path, size: int, modified: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()


def folder_digest(folder: Path) -> str:
    """Hash of the names and content of the files directly in a folder."""
    return digest({path.name: file_digest(path) for path in folder.iterdir() if path.is_file()})


def flush_to_disk(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path, which becomes `path` only if the block finishes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}{UNFINISHED_SUFFIX}")
    try:
        yield scratch
        flush_to_disk(scratch)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def replacing_folder(path: Path) -> Iterator[Path]:
    """Yield a scratch folder, which becomes the new folder `path` only if the block finishes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(UNFINISHED_SUFFIX, f".{path.name}.", path.parent) as holder:
        (scratch := Path(holder) / "new").mkdir()
        yield scratch
        scratch.rename(path)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2, default=str) + "\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def read_versioned(path: Path, newest: int) -> dict[str, Any]:
    """A JSON object whose `format` this release can read."""
    try:
        content: dict[str, Any] = read_json(path)
        is_newer = content["format"] > newest
    except (ValueError, KeyError, TypeError) as error:
        raise UserError(f"{path}: damaged, since it is not a JSON object with a format number") from error
    if is_newer:
        raise UserError(
            f"{path}: written by a newer biasnews (format {content['format']}); upgrade to read it"
        )
    return content


def copy_sharing_weights(source: Path, target: Path) -> None:
    """Copy a folder. Its large files, which nobody edits in place, are linked."""

    def copy(old: str, new: str) -> None:
        if old.endswith(".safetensors"):
            with suppress(OSError):  # Some file systems have no hard links.
                return os.link(old, new)
        shutil.copy(old, new)

    shutil.copytree(source, target, copy_function=copy)


def write_jsonl(path: Path, rows: Iterable[Mapping[str, Any]]) -> None:
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(row, ensure_ascii=False, default=str) + "\n" for row in rows)


def read_jsonl(path: Path) -> list[dict[str, Any]]:
    with path.open("rb") as file:
        return [json.loads(line) for line in file]
