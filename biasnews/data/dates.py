"""Dates as ISO text. A bad date is lost, never the article, and day or month first is never guessed."""

import re
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache

from dateutil import parser

from biasnews.data.columns import Table
from biasnews.errors import UserError

_YEAR_LAST = re.compile(r"(?<![\d/.:-])(\d{1,2})([-/.]) ?(\d{1,2})\2 ?(?:\d{4}|\d\d)\b")
_ISO = re.compile(r"\s*(\d{4}-\d\d-\d\d)(?:[T ]\d|\s*$)")
_UNIX_TIME = re.compile(r"(\d{9,10})(?:\d{3})?(?:\.\d*)?")
_SPREADSHEET_DAY = re.compile(r"([2-5]\d{4})(?:[.,]\d*)?")
_PLAUSIBLE_YEARS = range(1700, 2100)
_DOUBTFUL = "doubtful"


class DateReader:
    """For the batches of one table. `whole` reads it again, in case only a later row shows the order."""

    def __init__(self, date_order: str | None, whole: Callable[[], Iterable[Table]]) -> None:
        self.stated, self.whole = date_order, whole
        self.orders: set[str] = set()
        self.doubt: str | None = None

    def __call__(self, table: Table) -> list[str | None]:
        texts = [None if value is None else str(value) for value in table.values("date")]
        if not self.stated:
            self._weigh(table)
        day_first = self.stated == "day-first" or self.orders == {"day-first"}
        return [None if text is None else _iso_date(text, day_first) for text in texts]

    def _weigh(self, table: Table) -> None:
        for index, sign in _signs(table):
            if sign != _DOUBTFUL:
                self.orders.add(sign)
            elif self.doubt is None:
                self.doubt = f"{table.place(index)}: {table.values('date')[index]!r}"
        if self.doubt and not self.orders:
            later = (sign for batch in self.whole() for _, sign in _signs(batch) if sign != _DOUBTFUL)
            self.orders.update(filter(None, [next(later, None)]))
        if self.doubt and len(self.orders) != 1:
            raise UserError(
                f"{self.doubt} could be day first or month first. Set data.date_order or --date-order to "
                "month-first or day-first"
            )


def _signs(table: Table) -> Iterator[tuple[int, str]]:
    """The order that a row shows by a number above 12 or by a month column, or that it is in doubt."""
    for index, (text, month) in enumerate(zip(table.values("date"), table.values("month"), strict=True)):
        if not (match := _YEAR_LAST.search(str(text))) or int(match[1]) == int(match[3]):
            continue
        first, second = int(match[1]), int(match[3])
        stated = str(month).removesuffix(".0").lstrip("0")
        if first <= 12 and (second > 12 or stated == str(first)):
            yield index, "month-first"
        elif second <= 12 and (first > 12 or stated == str(second)):
            yield index, "day-first"
        elif first <= 12:
            yield index, _DOUBTFUL


def _iso_date(text: str, day_first: bool) -> str | None:
    if match := _UNIX_TIME.fullmatch(text):  # As pandas writes dates to JSON.
        return datetime.fromtimestamp(int(match[1]), UTC).date().isoformat()
    if match := _SPREADSHEET_DAY.fullmatch(text):
        return (date(1899, 12, 30) + timedelta(int(match[1]))).isoformat()
    # Without its time, a date recurs, and is parsed once.
    return _parsed(match[1] if (match := _ISO.match(text)) else text[:100], day_first)


@lru_cache(maxsize=2**16)
def _parsed(text: str, day_first: bool) -> str | None:
    day_first = day_first and bool(_YEAR_LAST.search(text))  # dateutil would also swap 2019-03-04.
    try:
        # dateutil fills missing parts from the default, so two defaults reveal an incomplete date.
        dates = {
            parser.parse(text, default=default, dayfirst=day_first, ignoretz=True).date()
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
        }
    except ValueError, OverflowError:
        return None
    day = dates.pop()
    return day.isoformat() if not dates and day.year in _PLAUSIBLE_YEARS else None
