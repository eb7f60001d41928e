"""Which column of a file holds which field."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from biasnews.config import Layout
from biasnews.data.parsers import MAX_CHARACTERS
from biasnews.data.sources import find_inputs, note_once, parts
from biasnews.data.tables import Row, batches, column_names
from biasnews.data.text import article_text
from biasnews.errors import UserError

_GRADED = ("score", "detector", "pair")

# In order of preference.
KNOWN_NAMES = {
    "id": ["id", "article_id"],
    "headline": ["headline", "title"],
    "body": [
        "body",
        "content_original",
        "content",
        "text",
        "article",
        "article_text",
        "full_text",
        "maintext",
    ],
    "domain": ["domain", "source_url", "url", "publication", "source", "outlet"],
    "publication": ["publication", "source", "outlet"],
    "date": ["date", "publish_date", "published_at", "published", "published_date", "date_publish"],
    "month": ["month"],
    "authors": ["authors", "author", "byline"],
    "bias": ["bias", "rating", "bias_score"],
    "leaning": ["leaning", "bias_text"],
    "possible_leaning": ["side", "label"],
    "group": [],
}


def read_tables(patterns: Sequence[str], layout: Layout) -> Iterator[Table]:
    """Every command reads through this. A long table comes as several, which share its name."""
    names = [
        *(name for role in KNOWN_NAMES.values() for name in role),
        *_GRADED,
        *filter(None, layout.columns.values()),
    ]
    known, is_empty = set(map(_folded, names)), True
    for name in find_inputs(patterns):
        for part in parts(name, layout, lambda cell: _folded(cell) in known):
            for batch in batches(part.rows):
                is_empty = False
                numbers, rows = zip(*batch, strict=True)
                yield Table(
                    part.name, name, part.split, rows, numbers, layout.columns, tuple(column_names(rows))
                )
    if patterns and is_empty:
        raise UserError(f"{', '.join(patterns)}: no rows to read")


@dataclass(frozen=True)
class Table:
    """Some rows, with their columns reachable by what they mean."""

    name: str
    input: str
    split: str | None
    rows: Sequence[Row]
    numbers: Sequence[int]
    chosen: Mapping[Any, str | None]
    names: tuple[str, ...]

    def say_columns(self, *roles: str) -> None:
        taken = [f"{role}={found[0].strip()}" for role in roles if (found := self.columns(role))]
        note_once(f"columns: {', '.join(taken)}")

    def columns(self, role: str) -> list[str]:
        if role not in self.chosen:
            return self._named(KNOWN_NAMES.get(role, [role]))
        if (name := self.chosen[role]) is None:
            return []
        found = self._named([name])
        if not found:
            raise UserError(f"{self.name}: no column {name!r}; it has {self._listing()}")
        return found

    def values(self, role: str) -> list[Any]:
        """The preferred column's values, None where a cell is empty or there is no such column."""
        return self.cells(next(iter(self.columns(role)), None))

    def cells(self, name: str | None) -> list[Any]:
        return [None if name is None else _filled(row.get(name)) for row in self.rows]

    def required(self, role: str, fix: str = "") -> list[Any]:
        if not self.columns(role):
            known = " or ".join(KNOWN_NAMES.get(role, [role]))
            raise UserError(f"{self.name}: no column named {known}; it has {self._listing()}{fix}")
        return self.values(role)

    def bodies(self) -> list[str]:
        fix = ". Name the text's column with data.columns.body=NAME or --column body=NAME"
        bodies = self.required("body", fix)
        candidates = self.columns("body")
        # AllSides has a tokenised `content` beside the real text.
        if len(candidates) > 1 and list(map(_folded, candidates)) != ["content_original", "content"]:
            raise UserError(
                f"{self.name}: {candidates[0]!r} and {candidates[1]!r} could each be the text{fix}"
            )
        for index, body in enumerate(bodies):
            if isinstance(body, str) and len(body) > MAX_CHARACTERS:
                raise UserError(
                    f"{self.place(index)}: longer than the limit of {MAX_CHARACTERS:,} characters"
                )
            if isinstance(body, list | dict | bytes):
                raise UserError(f"{self.place(index)}: the body is a {type(body).__name__}, not text")
        return ["" if body is None else str(body) for body in bodies]

    def texts(self) -> list[str]:
        """Each row's headline and body."""
        return list(map(article_text, self.values("headline"), self.bodies(), strict=True))

    def place(self, index: int) -> str:
        return f"{self.name}, row {self.numbers[index]}"

    def _named(self, wanted: Sequence[str]) -> list[str]:
        return [name for want in wanted for name in self.names if _folded(name) == _folded(want)]

    def _listing(self) -> str:
        return ", ".join(map(repr, self.names))


def number_in(value: Any) -> float | None:
    """With a decimal point or a decimal comma."""
    try:
        return float(str(value).replace("−", "-").replace(",", "."))
    except ValueError:
        return None


@lru_cache(maxsize=4096)
def _folded(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.strip().lstrip("\ufeff").lower())


def _filled(value: Any) -> Any:
    is_nan = isinstance(value, float) and value != value
    return None if is_nan or (isinstance(value, str) and (not value or value.isspace())) else value
