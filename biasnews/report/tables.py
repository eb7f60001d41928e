"""A table of figures, whatever it is later shown in."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Table:
    name: str
    """For its files."""
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""


def span(values: Iterable[float], style: str) -> str:
    """Such as `3 to 5`, or `3` if both ends read the same."""
    ordered = sorted(values)
    return " to ".join(dict.fromkeys(format(value, style) for value in (ordered[0], ordered[-1])))


def with_interval(figures: Mapping[str, Any], key: str, style: str) -> str:
    """Such as `0.12 [0.09, 0.15]`, or nothing if there is no such figure."""
    if key not in figures:
        return ""
    value, low, high = (format(figures.get(key + end, figures[key]), style) for end in ("", "_low", "_high"))
    return f"{value} [{low}, {high}]" if f"{key}_low" in figures else value
