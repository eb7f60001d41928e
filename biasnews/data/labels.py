"""Ratings and class labels. A class index is never taken for a rating."""

import re
from typing import Any

from biasnews.articles import BIAS_LIMIT, Leaning
from biasnews.data.columns import Table
from biasnews.errors import UserError

Labels = list[tuple[float | None, Leaning | None]]

_NAMES: dict[str, Leaning] = {
    **dict.fromkeys(["left", "lean left", "left center", "liberal"], "left"),
    **dict.fromkeys(["center", "centre", "neutral", "least"], "center"),
    **dict.fromkeys(["right", "lean right", "right center", "conservative"], "right"),
}


def read_labels(tables: list[Table], class_indices: list[Leaning] | None) -> list[Labels]:
    """Each table's (rating, leaning) per row.

    Numbers are judged over all the tables that share a layout, since one small file cannot show whether 2 is
    a class or a rating.
    """
    has_ratings = {tuple(table.names) for table in tables if _holds_ratings(table)}
    return [_table_labels(table, class_indices, tuple(table.names) in has_ratings) for table in tables]


def _holds_ratings(table: Table) -> bool:
    if "bias" in table.chosen:
        return True
    numbers = {number for value in table.values("bias") if (number := _number(value)) is not None}
    return not (numbers <= set(range(8)) or numbers <= set(range(-2, 3)))


def _table_labels(table: Table, class_indices: list[Leaning] | None, has_ratings: bool) -> Labels:
    labels: Labels = []
    for index, (value, name) in enumerate(zip(table.values("bias"), _class_column(table), strict=True)):
        place, number = table.place(index), _number(value)
        leaning = None if name is None else _leaning(name, class_indices, place)
        if number is not None and has_ratings and not class_indices:
            if not abs(number) <= BIAS_LIMIT:
                raise UserError(f"{place}: the rating {value} is outside the scale, ±{BIAS_LIMIT:g}")
            labels.append((number, leaning))
        elif leaning is None and value is not None:
            labels.append((None, _leaning(value, class_indices, place)))
        else:
            labels.append((None, leaning))
    return labels


def _class_column(table: Table) -> list[Any]:
    if "leaning" in table.chosen or table.columns("leaning"):
        return table.values("leaning")
    # `label` often means something else, such as human or machine.
    values = table.values("possible_leaning")
    return values if any(_name(value) in _NAMES for value in values) else table.cells(None)


def _leaning(value: Any, class_indices: list[Leaning] | None, place: str) -> Leaning:
    number = _number(value)
    if number is None:
        if _name(value) not in _NAMES:
            raise UserError(f"{place}: unknown label {value!r}; use a rating, or left, center or right")
        return _NAMES[_name(value)]
    if not class_indices:
        raise UserError(
            f"{place}: the label {value} looks like a class index. Say what 0, 1, 2... mean with "
            "data.class_indices=[left,center,right] or --class-indices, or declare the column to hold "
            "ratings with data.columns.bias=NAME or --column bias=NAME"
        )
    if number not in range(len(class_indices)):
        raise UserError(f"{place}: class {value} is not among the {len(class_indices)} class indices given")
    return class_indices[int(number)]


def _name(value: Any) -> str:
    return re.sub(r"[\s_-]+", " ", str(value).strip().lower())


def _number(value: Any) -> float | None:
    try:
        return float(str(value).replace("−", "-"))
    except ValueError:
        return None
