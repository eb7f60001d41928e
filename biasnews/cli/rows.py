"""What the file commands share: rows in, a result for each text, rows out."""

import json
import tempfile
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from biasnews.config import Hardware, Layout, validated
from biasnews.data import columns
from biasnews.data.columns import Table
from biasnews.data.reader import Entry, read_articles
from biasnews.data.sources import find_inputs
from biasnews.data.speeches import SPEECHES
from biasnews.data.tables import Row, check_output, column_names, write_rows
from biasnews.progress import note, progress_bar
from biasnews.runtime.hardware import (
    AUTO,
    keep_freed_memory,
    make_compute,
    release_freed_memory,
    resolve_hardware,
)
lazy from biasnews.data.corpus import Corpus, describe
lazy from biasnews.models.compute import Compute
lazy from biasnews.models.scorer import BiasScorer

_CHUNK = 64


def _layout(patterns: Sequence[str], options: Namespace, *outputs: Path | None) -> Layout:
    """Refuses an output that would overwrite an input."""
    inputs = find_inputs(pattern for pattern in patterns if pattern != SPEECHES)
    for path in filter(None, outputs):
        check_output(path, inputs)
    given = {name: value for name, value in vars(options).items() if name in Layout.model_fields}
    return validated(Layout, {**given, "columns": dict(options.column)})


def read_tables(patterns: Sequence[str], options: Namespace) -> list[Table]:
    return list(columns.read_tables(patterns, _layout(patterns, options, getattr(options, "out", None))))


def read_bodies(patterns: Sequence[str], options: Namespace) -> tuple[list[Row], list[str]]:
    tables = read_tables(patterns, options)
    for table in tables:
        table.say_columns("body")
    rows = [row for table in tables for row in table.rows]
    return rows, [body for table in tables for body in table.bodies()]


def read_entries(options: Namespace, *outputs: Path | None) -> Iterator[Entry]:
    return read_articles(options.files, _layout(options.files, options, *outputs))


@contextmanager
def cleaned_corpus(entries: Iterator[Entry], min_words: int) -> Iterator[Corpus]:
    with tempfile.TemporaryDirectory(prefix="biasnews-") as folder:
        corpus = Corpus(entries, min_words, Path(folder))
        note(describe(corpus.report()))
        yield corpus


def load_scorer(options: Namespace) -> BiasScorer:
    compute = chosen_compute(options)
    return BiasScorer(options.scorer, compute)


def compute_for(device: str, precision: str) -> Compute:
    """Call this before using a model's module, so that torch starts with the right memory settings."""
    wanted = validated(Hardware, {**AUTO.plain(), "accelerator": device, "precision": precision})
    return make_compute(resolve_hardware(wanted))


def chosen_compute(options: Namespace) -> Compute:
    keep_freed_memory()
    return compute_for(options.device, options.precision)


def model_name(name: str) -> str:
    """A Hub name or a folder; a run stands for its model."""
    exported = Path(name) / "model"
    return str(exported) if exported.is_dir() else name


def for_each_text(label: str, work: Callable[[Sequence[str]], Any], texts: Sequence[str]) -> list[Any]:
    """A result per text, and None for an empty one. Texts of like length are taken together."""
    order = sorted((index for index, text in enumerate(texts) if text), key=lambda index: len(texts[index]))
    chunks = [order[start : start + _CHUNK] for start in range(0, len(order), _CHUNK)]
    results: list[Any] = [None] * len(texts)
    with progress_bar(label, len(order), "text") as bar:
        # In a shuffled order, the time remaining can be told from the chunks so far.
        for number in np.random.default_rng(0).permutation(len(chunks)):
            outputs = np.asarray(work([texts[index] for index in chunks[number]])).tolist()
            for index, output in zip(chunks[number], outputs, strict=True):
                results[index] = output
            bar.update(len(outputs))
            release_freed_memory()
    return results


def with_columns(rows: list[Row], **added: list[Any]) -> list[Row]:
    """An input column with the name of an added one is kept, as `input_<name>`."""
    taken = set(column_names(rows))
    renamed = {}
    for name in added.keys() & taken:
        renamed[name] = f"input_{name}"
        while renamed[name] in taken:
            renamed[name] = f"input_{renamed[name]}"
        note(f"the input's column {name!r} is kept as {renamed[name]!r}")
    return [
        {renamed.get(name, name): value for name, value in row.items()}
        | {name: values[index] for name, values in added.items()}
        for index, row in enumerate(rows)
    ]


def reasons(scores: Sequence[Any]) -> list[str | None]:
    return ["no text" if score is None else None for score in scores]


def write_output(path: Path | None, rows: list[Row]) -> None:
    """Without a path, as JSON Lines on standard output."""
    if path is None:
        print(*(json.dumps(row, default=str) for row in rows), sep="\n")
    else:
        write_rows(path, rows)
        note(f"wrote {len(rows):,} rows to {path}")
