"""Figures, in colours from Okabe and Ito that colour-blind readers can tell apart."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import cycle
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from biasnews.articles import BIAS_LIMIT
from biasnews.data.tables import Row
from biasnews.metrics.detection import error_curve
from biasnews.metrics.intervals import Floats

SIDE_COLOURS = {"left": "#0072B2", "right": "#D55E00", "both": "#009E73"}
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_SIDE_MARKERS = {"left": "<", "right": ">", "both": "o"}
_DASHES = ("-", "--", ":", "-.")
_BIAS_AXIS = "bias score (− left, + right)"
STYLE: Any = {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False, "font.size": 10}


@dataclass(frozen=True)
class Plot:
    name: str
    """For its files."""
    caption: str
    figure: Figure = field(default_factory=lambda: Figure((5, 3.5), layout="constrained"))

    @contextmanager
    def axes(self, x_label: str, y_label: str) -> Iterator[Any]:
        with mpl.rc_context(STYLE):
            axes = self.figure.subplots()
            axes.set(xlabel=x_label, ylabel=y_label)
            yield axes
            if entries := len(axes.get_legend_handles_labels()[0]):
                self.figure.legend(loc="outside lower center", ncols=2, frameon=False, fontsize=9)
                self.figure.set_figheight(3.3 + 0.22 * -(-entries // 2))


def _styles(sides: Sequence[str]) -> Iterator[dict[str, str]]:
    """The colour of each side, and another dash each time that it recurs."""
    dashes = {side: cycle(_DASHES) for side in sides}
    return ({"color": SIDE_COLOURS.get(side, "#555555"), "linestyle": next(dashes[side])} for side in sides)


def curves(plot: Plot, y_label: str, lines: Sequence[tuple[str, str, Mapping[int, float]]]) -> Plot:
    """Each line is (label, side, value by step)."""
    with plot.axes("optimiser step", y_label) as axes:
        for (label, _, points), style in zip(lines, _styles([side for _, side, _ in lines]), strict=True):
            marker = "o" if len(points) < 12 else None
            axes.plot(list(points), list(points.values()), label=label, marker=marker, linewidth=1.2, **style)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return plot


def estimates(
    plot: Plot, labels: tuple[str, str], rows: Sequence[Row], x_key: str, key: str, zero: bool = True
) -> Plot:
    """A point with its interval for each row, by its `side`. Text for x makes a row of categories."""
    places = list(dict.fromkeys(row[x_key] for row in rows))
    categories, sides = isinstance(places[0], str), list(dict.fromkeys(row["side"] for row in rows))
    with plot.axes(*labels) as axes:
        for number, side in enumerate(sides):
            own, nudge = [row for row in rows if row["side"] == side], 0.12 * (number - (len(sides) - 1) / 2)
            x = [places.index(row[x_key]) + nudge if categories else row[x_key] for row in own]
            value, low, high = (np.array([row[key + end] for row in own]) for end in ("", "_low", "_high"))
            style = {"color": SIDE_COLOURS[side], "fmt": _SIDE_MARKERS[side], "capsize": 3}
            axes.errorbar(x, value, [value - low, high - value], label=side, **style)
        if categories:
            axes.set_xticks(range(len(places)), places, rotation=20 * (len(places) > 4))
            axes.set_xlim(-0.5, len(places) - 0.5)
        if zero:
            axes.axhline(0, color="#888888", linewidth=0.8, zorder=0)
    return plot


def distributions(plot: Plot, groups: Sequence[tuple[str, str, Floats | Sequence[float]]]) -> Plot:
    """Each group is (label, side, scores)."""
    reach = min(max(np.abs(scores).max() for _, _, scores in groups) * 1.05 + 1e-3, BIAS_LIMIT)
    with plot.axes(_BIAS_AXIS, "share of texts") as axes:
        for (label, side, scores), style in zip(
            groups, _styles([side for _, side, _ in groups]), strict=True
        ):
            counts, edges = np.histogram(scores, np.linspace(-reach, reach, 21))
            look = {"fill": True, "color": "#CCCCCC"} if side == "human" else {"linewidth": 1.6, **style}
            axes.stairs(counts / counts.sum(), edges, label=f"{label} ({np.size(scores):,})", **look)
        axes.axvline(0, color="#888888", linewidth=0.8)
    return plot


def calibration(plot: Plot, predicted: ArrayLike, rated: ArrayLike, margin: float | None) -> Plot:
    points = np.column_stack([predicted, rated])
    fifths = np.array(
        [p.mean(axis=0) for p in np.array_split(points[points[:, 0].argsort()], min(5, len(points)))]
    )
    ends = np.array([-BIAS_LIMIT, BIAS_LIMIT])
    with plot.axes("the scorer's score", "the rating") as axes:
        if margin is not None:
            axes.fill_between(ends, ends - margin, ends + margin, color="#EEEEEE", label="90% interval")
        axes.plot(ends, ends, color="#888888", linewidth=0.8, label="exact")
        axes.scatter(*points.T, s=10, color=_COLOURS[0], alpha=0.5, linewidths=0, label="article")
        axes.plot(*fifths.T, "s-", color=_COLOURS[1], markersize=4, label="mean of each fifth")
        axes.set(xlim=ends, ylim=ends)
    return plot


def error_curves(plot: Plot, scores: Mapping[str, tuple[ArrayLike, ArrayLike]]) -> Plot:
    """Detection-error trade-off, on normal-deviate axes. `scores` are (human, machine) by detector."""
    ticks = np.array([0.002, 0.01, 0.05, 0.2, 0.5, 0.8])
    with plot.axes("false alarms", "misses") as axes:
        for (name, both), colour, dash in zip(scores.items(), cycle(_COLOURS), cycle(_DASHES)):
            axes.plot(*np.clip(error_curve(*both), 1e-4, 1 - 1e-4), label=name, color=colour, linestyle=dash)
        axes.plot(ticks, ticks, color="#BBBBBB", linewidth=0.8, zorder=0)
        for set_scale, axis in ((axes.set_xscale, axes.xaxis), (axes.set_yscale, axes.yaxis)):
            set_scale("function", functions=(lambda rate: ndtri(np.clip(rate, 1e-6, 1 - 1e-6)), ndtr))
            axis.set_ticks(ticks, [f"{100 * tick:g}%" for tick in ticks])
            axis.set_minor_locator(NullLocator())
        axes.set(xlim=ticks[[0, -1]], ylim=ticks[[0, -1]])
    return plot
