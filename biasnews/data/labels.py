"""Ratings and class labels. A class index is never taken for a rating."""

import re
from collections.abc import Callable, Iterable
from itertools import chain
from typing import Any

from biasnews.articles import BIAS_LIMIT, Leaning
from biasnews.data.columns import Table, number_in
from biasnews.data.sources import note_once
from biasnews.errors import UserError

Labels = list[tuple[float | None, Leaning | None]]

_NAMES: dict[str, Leaning] = {
    **{
        pattern.format(side): side
        for side in ("left", "right")
        for pattern in (
            "{}",
            "lean {}",
            "leans {}",
            "{} leaning",
            "{} center",
            "center {}",
            "far {}",
            "{} wing",
        )
    },
    **dict.fromkeys(["liberal", "progressive"], "left"),
    **dict.fromkeys(["center", "centrist", "moderate", "neutral", "least", "least biased"], "center"),
    "conservative": "right",
}
_MISSING = ("na", "n/a", "nan", "null", "none", "#n/a")
_SEMEVAL_COLUMNS = {"text", "title", "url", "published_at", "bias"}
_SEMEVAL_CLASSES: list[Leaning] = ["right", "right", "center", "left", "left"]
_ROWS_TO_JUDGE_BY = 20_000
_NAME_IT = "declare the column to hold ratings with data.columns.bias=NAME or --column bias=NAME"


class LabelReader:
    """Numbers are judged over all the tables that share a layout, since one small file cannot show whether 2
    is a class or a rating. `everything` reads them again for that.
    """

    def __init__(
        self, class_indices: list[Leaning] | None, everything: Callable[[], Iterable[Table]]
    ) -> None:
        self.class_indices, self.everything = class_indices, everything
        self.has_ratings: dict[tuple[str, ...], bool] = {}

    def __call__(self, table: Table) -> Labels:
        """Each row's (rating, leaning)."""
        values, labels = _given(table.values("bias")), Labels()
        numbers = list(map(number_in, values))
        has_numbers, classes = any(number is not None for number in numbers), self.class_indices
        are_ratings = has_numbers and not classes and self._are_ratings(table)
        if (
            has_numbers
            and not (classes or are_ratings)
            and set(table.names) - {"hyperpartisan"} == _SEMEVAL_COLUMNS
        ):
            note_once(
                "these are the columns of SemEval's hyperpartisan news, whose bias runs from 0 "
                "(right) to 4 (left)"
            )
            classes = _SEMEVAL_CLASSES
        for index, (value, number, name) in enumerate(
            zip(values, numbers, _given(_class_column(table)), strict=True)
        ):
            place = table.place(index)
            leaning = None if name is None else _leaning(name, classes, place)
            if number is not None and are_ratings:
                if not abs(number) <= BIAS_LIMIT:
                    raise UserError(f"{place}: the rating {value} is outside the scale, ±{BIAS_LIMIT:g}")
                labels.append((number, leaning))
            elif number is not None and not classes and _beyond_classes({number}):
                raise UserError(
                    f"{place}: {value} looks like a rating, but earlier rows looked like classes; {_NAME_IT}"
                )
            elif leaning is None and value is not None:
                labels.append((None, _leaning(value, classes, place)))
            else:
                labels.append((None, leaning))
        return labels

    def _are_ratings(self, table: Table) -> bool:
        if table.names not in self.has_ratings:
            self.has_ratings[table.names] = "bias" in table.chosen or self._judge(table)
        return self.has_ratings[table.names]

    def _judge(self, first: Table) -> bool:
        numbers, rows = set[float](), 0
        for table in chain([first], self.everything()):
            if table.names == first.names:
                numbers.update(
                    n for value in _given(table.values("bias")) if (n := number_in(value)) is not None
                )
                if _beyond_classes(numbers) or (rows := rows + len(table.rows)) > _ROWS_TO_JUDGE_BY:
                    break
        return _beyond_classes(numbers)


def _beyond_classes(numbers: set[float]) -> bool:
    return not (numbers <= set(range(8)) or numbers <= set(range(-2, 3)))


def _given(values: list[Any]) -> list[Any]:
    """As R and spreadsheets write a missing label."""
    return [
        None if isinstance(value, str) and value.strip().lower() in _MISSING else value for value in values
    ]


def _class_column(table: Table) -> list[Any]:
    if "leaning" in table.chosen or table.columns("leaning"):
        return table.values("leaning")
    # `label` often means something else, such as human or machine.
    values = table.values("possible_leaning")
    return values if any(_name(value) in _NAMES for value in values) else table.cells(None)


def _leaning(value: Any, class_indices: list[Leaning] | None, place: str) -> Leaning:
    number = number_in(value)
    if number is None:
        if _name(value) not in _NAMES:
            raise UserError(f"{place}: unknown label {value!r}; use a rating, or left, center or right")
        return _NAMES[_name(value)]
    if not class_indices:
        raise UserError(
            f"{place}: the label {value} looks like a class index. Say what 0, 1, 2... mean with "
            f"data.class_indices=[left,center,right] or --class-indices, or {_NAME_IT}"
        )
    if number not in range(len(class_indices)):
        raise UserError(f"{place}: class {value} is not among the {len(class_indices)} class indices given")
    return class_indices[int(number)]


def _name(value: Any) -> str:
    return re.sub(r"[\s_-]+", " ", str(value).strip().lower()).replace("centre", "center")
