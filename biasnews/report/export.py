"""Tables as CSV and LaTeX, and figures as PDF and PNG."""

import re
from collections.abc import Iterable
from itertools import zip_longest
from pathlib import Path

import matplotlib as mpl
import pandas as pd

from biasnews.data.tables import Row, write_rows
from biasnews.files import replacing, write_text
from biasnews.report.figures import STYLE, Plot
from biasnews.report.tables import Table

_INTERVAL = re.compile(r"(\S+) \[(\S+), (\S+)\]")
_FOR_LATEX = str.maketrans({"−": "-", "→": "to", "±": "+/-"})


def export(items: Iterable[object], folder: Path) -> None:
    for item in items:
        if isinstance(item, Table):
            write_rows(folder / f"{item.name}.csv", _spread(item))
            write_text(folder / f"{item.name}.tex", _latex(item))
        elif isinstance(item, Plot):
            for ending in ("png", "pdf"):
                save_figure(item, folder / f"{item.name}.{ending}")


def save_figure(plot: Plot, path: Path) -> None:
    with replacing(path) as scratch, mpl.rc_context(STYLE):
        plot.figure.savefig(scratch, format=path.suffix[1:].lower(), dpi=160)


def _spread(table: Table) -> list[Row]:
    """An interval's ends get columns of their own, so that a spreadsheet sees numbers."""
    rows: list[Row] = [{} for _ in table.rows]
    for name, *cells in zip(table.header, *table.rows, strict=True):
        matches = list(map(_INTERVAL.fullmatch, cells))
        names = (name, f"{name} low", f"{name} high") if any(matches) else (name,)
        for row, cell, match in zip(rows, cells, matches, strict=True):
            row.update(zip_longest(names, match.groups() if match else [cell]))
    return rows


def _latex(table: Table) -> str:
    style = pd.DataFrame(table.rows, columns=list(table.header)).style.hide()
    return (
        style.format(escape="latex")
        .format_index(escape="latex", axis=1)
        .to_latex(hrules=True)
        .translate(_FOR_LATEX)
    )
