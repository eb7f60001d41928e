"""Commands that work on the articles in files: ingest, score, detect and perplexity."""

import json
from argparse import Namespace
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from biasnews.articles import leaning_of
from biasnews.config import Layout, Model, validated
from biasnews.data.columns import Table
from biasnews.data.tables import Row, check_output, column_names, find_files, write_rows
from biasnews.errors import UserError
from biasnews.models.scorer_card import ScorerCard
from biasnews.progress import note, progress_bar
from biasnews.runtime.hardware import AUTO, make_compute, release_freed_memory, resolve_hardware

if TYPE_CHECKING:
    from biasnews.detectors.base import Detector
    from biasnews.models.compute import Compute

_INGESTED = ("id", "headline", "body", "domain", "date", "authors", "bias", "leaning")
_CHUNK = 64


def ingest(options: Namespace) -> None:
    from biasnews.data.corpus import clean_corpus, describe
    from biasnews.data.reader import input_digests, read_articles

    inputs = [Path(name) for name in input_digests(options.files) if Path(name).exists()]
    for path in filter(None, (options.out, options.dropped)):
        check_output(path, inputs)
    layout = {
        "columns": dict(options.column),
        "class_indices": options.class_indices,
        "date_order": options.date_order,
    }
    entries = read_articles(options.files, validated(Layout, layout))
    rows: Sequence[Any] = [entry.article for entry in entries]
    if not options.raw:
        corpus = clean_corpus(entries, options.min_words)
        note(describe(corpus.report()))
        places = {(entry.file, entry.row): place for place, entry in enumerate(entries)}
        rows = sorted(corpus.rows, key=lambda row: places[row["file"], row["row"]])
        if options.dropped:
            write_rows(options.dropped, corpus.dropped)
    _write(options.out, [{name: row[name] for name in _INGESTED} for row in rows])


def score(options: Namespace) -> None:
    rows, bodies = _read(options)
    if not ScorerCard.read(options.scorer).calibrated:
        note("this scorer learnt from classes only, so the scale of its scores is not calibrated")
    compute = _compute(options)
    from biasnews.models.scorer import BiasScorer

    scores = _for_each_text("score", BiasScorer(options.scorer, compute), bodies)
    sides = [None if value is None else leaning_of(value) for value in scores]
    _write(options.out, _with_columns(rows, predicted_bias=scores, side=sides))


def detect(options: Namespace) -> None:
    (rows, bodies), compute = _read(options), _compute(options)
    from biasnews.cli.plugins import shipped_detector
    from biasnews.detectors.base import normalise

    detector = shipped_detector(options.detector)(compute=compute)
    if detector(["Scores or features?"]).ndim == 2:
        detector = _with_classifier(detector, options)
    scores = _for_each_text("detect", detector, list(map(normalise, bodies)))
    _write(options.out, _with_columns(rows, score=scores))


def _with_classifier(features: "Detector", options: Namespace) -> "Detector":
    from biasnews.cli.grading import machine_labels
    from biasnews.detectors.base import normalise
    from biasnews.detectors.fitting import fit_classifier

    if not options.fit:
        raise UserError(f"{options.detector} must be fitted: give --fit FILE, of other texts with a `label`")
    tables = [Table.read(path, dict(options.column)) for path in find_files([options.fit])]
    texts = [normalise(body) for table in tables for body in table.bodies()]
    labels = [label for table in tables for label in machine_labels(table)]
    labels = [label for label, text in zip(labels, texts, strict=True) if text]
    if len(set(labels)) < 2:
        raise UserError(f"{options.fit}: needs both human and machine texts to fit on")
    classifier = fit_classifier(_for_each_text("fit", features, [text for text in texts if text]), labels)
    return lambda part: classifier(features(part))


def perplexity(options: Namespace) -> None:
    bodies = [body for body in _read(options)[1] if body]
    if not bodies:
        raise UserError(f"{', '.join(options.files)}: no text to measure")
    compute = _compute(options)
    from biasnews.metrics.accumulators import Perplexity
    from biasnews.models.language import LanguageModel
    from biasnews.report.terminal import print_figures

    exported = Path(options.model) / "model"
    settings = validated(
        Model, {"name": str(exported) if exported.is_dir() else options.model, "context": options.context}
    )
    model = LanguageModel(settings.name, settings.context, compute).frozen()
    losses, tokens, sizes = zip(*_for_each_text("perplexity", model.likelihoods, bodies), strict=True)
    metric = Perplexity()
    metric.update(losses, tokens, sizes)
    result = {key: float(value) for key, value in metric.compute().items()}
    result.update(tokens=round(sum(tokens)), articles=len(bodies))
    if options.json:
        print(json.dumps(result, indent=2))
    else:
        print_figures({options.model: result})


def _read(options: Namespace) -> tuple[list[Row], list[str]]:
    files, layout = find_files(options.files), validated(Layout, {"columns": dict(options.column)})
    if "out" in options:
        check_output(options.out, files)
    tables = [Table.read(path, layout.columns) for path in files]
    rows = [row for table in tables for row in table.rows]
    return rows, [body for table in tables for body in table.bodies()]


def _compute(options: Namespace) -> "Compute":
    """Call this before importing a model, so that torch starts with the right memory settings."""
    wanted = AUTO.model_copy(update={"accelerator": options.device, "precision": options.precision})
    return make_compute(resolve_hardware(wanted))


def _for_each_text(label: str, work: Callable[[Sequence[str]], Any], texts: Sequence[str]) -> list[Any]:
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


def _with_columns(rows: list[Row], **added: list[Any]) -> list[Row]:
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


def _write(path: Path, rows: list[Row]) -> None:
    write_rows(path, rows)
    note(f"wrote {len(rows):,} rows to {path}")
