"""Dates as ISO text. A bad date is lost, never the article, and day or month first is never guessed."""

import re
from datetime import datetime
from functools import lru_cache

from dateutil import parser

from biasnews.data.columns import Table
from biasnews.errors import UserError

_YEAR_LAST = re.compile(r"\s*(\d{1,2})[-/.](\d{1,2})[-/.]\d{2,4}\b")
_PLAUSIBLE_YEARS = range(1700, 2100)


def read_dates(table: Table, date_order: str | None) -> list[str | None]:
    texts = [None if value is None else str(value) for value in table.values("date")]
    day_first = (date_order or _evident_order(table, texts)) == "day-first"
    return [None if text is None else _iso_date(text, day_first) for text in texts]


def _evident_order(table: Table, texts: list[str | None]) -> str | None:
    """The order shown by a number above 12, or by a month column."""
    orders, doubtful = set(), []
    for index, (text, month) in enumerate(zip(texts, table.values("month"), strict=True)):
        if not (match := _YEAR_LAST.match(text or "")) or int(match[1]) == int(match[2]):
            continue
        first, second = int(match[1]), int(match[2])
        stated = str(month).removesuffix(".0").lstrip("0")
        if first <= 12 and (second > 12 or stated == str(first)):
            orders.add("month-first")
        elif second <= 12 and (first > 12 or stated == str(second)):
            orders.add("day-first")
        elif first <= 12:
            doubtful.append(index)
    if doubtful and len(orders) != 1:
        raise UserError(
            f"{table.place(doubtful[0])}: {texts[doubtful[0]]!r} could be day first or month first. "
            "Set data.date_order or --date-order to month-first or day-first"
        )
    return orders.pop() if len(orders) == 1 else None


@lru_cache(maxsize=2**16)
def _iso_date(text: str, day_first: bool) -> str | None:
    day_first = day_first and bool(_YEAR_LAST.match(text))  # dateutil would also swap 2019-03-04.
    try:
        # dateutil fills missing parts from the default, so two defaults reveal an incomplete date.
        dates = {
            parser.parse(text, default=default, dayfirst=day_first, ignoretz=True).date()
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
        }
    except (ValueError, OverflowError):
        return None
    date = dates.pop()
    return date.isoformat() if not dates and date.year in _PLAUSIBLE_YEARS else None
