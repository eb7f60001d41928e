"""What the file commands share: rows in, a result for each text, rows out."""

from argparse import Namespace
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from biasnews.config import Layout, validated
from biasnews.data.columns import Table
from biasnews.data.tables import Row, check_output, column_names, find_files, write_rows
from biasnews.progress import note, progress_bar
from biasnews.runtime.hardware import AUTO, make_compute, release_freed_memory, resolve_hardware

if TYPE_CHECKING:
    from biasnews.data.reader import Entry
    from biasnews.models.compute import Compute
    from biasnews.models.scorer import BiasScorer

_CHUNK = 64


def read_tables(patterns: Sequence[str], options: Namespace) -> list[Table]:
    """Refuses an output that would overwrite one of them."""
    files, layout = find_files(patterns), validated(Layout, {"columns": dict(options.column)})
    if getattr(options, "out", None):
        check_output(options.out, files)
    return [Table.read(path, layout.columns) for path in files]


def read_bodies(patterns: Sequence[str], options: Namespace) -> tuple[list[Row], list[str]]:
    tables = read_tables(patterns, options)
    return [row for table in tables for row in table.rows], [
        body for table in tables for body in table.bodies()
    ]


def read_entries(options: Namespace, *outputs: Path | None) -> list["Entry"]:
    """Every row as an article. Refuses an output that would overwrite an input."""
    from biasnews.data.reader import input_digests, read_articles

    inputs = [Path(name) for name in input_digests(options.files) if Path(name).exists()]
    for path in filter(None, outputs):
        check_output(path, inputs)
    layout = {
        "columns": dict(options.column),
        "class_indices": options.class_indices,
        "date_order": options.date_order,
    }
    return read_articles(options.files, validated(Layout, layout))


def load_scorer(options: Namespace) -> "BiasScorer":
    compute = chosen_compute(options)
    from biasnews.models.scorer import BiasScorer

    return BiasScorer(options.scorer, compute)


def chosen_compute(options: Namespace) -> "Compute":
    """Call this before importing a model, so that torch starts with the right memory settings."""
    wanted = AUTO.model_copy(update={"accelerator": options.device, "precision": options.precision})
    return make_compute(resolve_hardware(wanted))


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


def write_output(path: Path, rows: list[Row]) -> None:
    write_rows(path, rows)
    note(f"wrote {len(rows):,} rows to {path}")
