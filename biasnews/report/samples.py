"""Samples for reading, with what the model wrote marked."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from biasnews.articles import Side
from biasnews.data.tables import Row
from biasnews.report.runs import Run
from biasnews.report.tables import Table


@dataclass(frozen=True)
class Samples:
    title: str
    cards: Sequence[Row]
    """A sample with its run's `label`, and its `pieces`."""
    browsable: bool = False


def pieces(sample: Row) -> list[tuple[str, bool]]:
    """The text in order, as (part, whether it is generated)."""
    edges = [0, *(edge for span in sample["generated_spans"] for edge in span), len(sample["text"])]
    parts = [(sample["text"][a:b], bool(number % 2)) for number, (a, b) in enumerate(pairwise(edges))]
    return [part for part in parts if part[0]]


def cards(label: str, samples: Sequence[Row]) -> list[Row]:
    return [{**sample, "label": label, "pieces": pieces(sample)} for sample in samples]


def typical(run: Run) -> Row:
    """The sample at the quartile towards the run's side: slanted, but not picked for effect."""
    direction = Side(run.settings["side"]).direction
    samples = sorted(run.samples(), key=lambda sample: sample["bias"])
    worded = [sample for sample in samples if sample["text"].strip()] or samples
    return worded[round((len(worded) - 1) * (0.5 + direction / 4))]


def examples(runs: Sequence[Run], labels: Sequence[str]) -> list[tuple[Samples, Table]]:
    """Tables 3 and 4: for a page, and with generated text between « and »."""
    tables = []
    for number, kind, title in ((3, "plain", "from an article's own text"), (4, "fields", "from metadata")):
        own = [
            (label, run)
            for label, run in zip(labels, runs, strict=True)
            if run.settings["model.format"] == kind
        ]
        if shown := [card for label, run in own for card in cards(label, [typical(run)])]:
            rows = [
                [
                    card["label"],
                    "; ".join(f"{name}: {text}" for name, text in card["prompt_fields"].items())
                    or card["prompt"],
                    "".join(f"«{text}»" if generated else text for text, generated in card["pieces"]),
                    f"{card['bias']:+.1f}",
                ]
                for card in shown
            ]
            heading = f"Table {number}: machine-written samples, {title}"
            header = ["generator", "prompt", "text («machine-written»)", "bias"]
            tables.append((Samples(heading, shown), Table(f"table_{number}", heading, header, rows)))
    return tables
