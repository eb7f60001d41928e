"""`biasnews eer`: grade anyone's detector scores."""

import json
import math
from argparse import Namespace
from collections import defaultdict
from typing import Any

from biasnews.cli.rows import read_tables
from biasnews.data.columns import Table, number_in
from biasnews.errors import UserError
from biasnews.metrics.detection import detection_figures
from biasnews.report.terminal import print_figures
lazy from biasnews.report.export import save_figure
lazy from biasnews.report.figures import Plot, error_curves

Scores = list[tuple[Any, float]]
"""(pair, score) for each text of one class."""


def machine_labels(table: Table) -> list[bool]:
    labels = [str(label).strip().lower() for label in table.required("label")]
    for index, label in enumerate(labels):
        if label not in ("human", "machine"):
            raise UserError(f"{table.place(index)}: the label is {label!r}, not human or machine")
    return [label == "machine" for label in labels]


def eer(options: Namespace) -> None:
    if options.plot and options.plot.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise UserError(f"{options.plot}: the figure's name must end in .png, .pdf or .svg")
    detectors: dict[str, tuple[Scores, Scores]] = defaultdict(lambda: ([], []))
    for table in read_tables(options.files, options):
        table.say_columns("label", "score", "detector", "pair")
        columns = (
            machine_labels(table),
            table.required("score"),
            table.values("detector"),
            table.values("pair"),
        )
        for index, (is_machine, score, name, pair) in enumerate(zip(*columns, strict=True)):
            detectors[str(name or "score")][is_machine].append((pair, _score(score, table.place(index))))
    for name, classes in detectors.items():
        for label, scores in zip(("human", "machine"), classes, strict=True):
            if not scores:
                raise UserError(f"{', '.join(options.files)}: {name} has no rows labelled {label}")

    # Different detectors' scores are on different scales, so they are never pooled.
    results = {name: _graded(*classes) for name, classes in detectors.items()}
    if options.plot:
        curves = {
            name: ([s for _, s in human], [s for _, s in machine])
            for name, (human, machine) in detectors.items()
        }
        save_figure(error_curves(Plot("errors", ""), curves), options.plot)
    if options.json:
        print(json.dumps(results if len(results) > 1 else results.popitem()[1], indent=2))
    else:
        print_figures(results)


def _score(value: Any, place: str) -> float:
    if (score := number_in(value)) is None or math.isnan(score):
        raise UserError(f"{place}: the score is {'empty' if value is None else repr(value)}, not a number")
    return score


def _graded(human: Scores, machine: Scores) -> dict[str, float]:
    partners = dict(machine)
    paired = len(human) == len(machine) == len(partners) and partners.keys() == dict(human).keys()
    machine_scores = [partners[pair] for pair, _ in human] if paired else [score for _, score in machine]
    result: dict[str, float] = {}
    for name, estimate in detection_figures([score for _, score in human], machine_scores, paired).items():
        result.update(estimate.named(name))
    return {**result, "human_texts": len(human), "machine_texts": len(machine)}
