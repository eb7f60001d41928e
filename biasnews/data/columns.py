"""Which column of a file holds which field."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from biasnews.data.tables import Row, column_names, read_rows
from biasnews.data.text import article_text
from biasnews.errors import UserError

# In order of preference: AllSides, for one, has a tokenised `content` beside `content_original`.
KNOWN_NAMES = {
    "id": ["id", "article_id"],
    "headline": ["headline", "title"],
    "body": ["body", "content_original", "content", "text", "article"],
    "domain": ["domain", "source_url", "url", "publication", "source", "outlet"],
    "publication": ["publication", "source", "outlet"],
    "date": ["date", "publish_date", "published_at", "published"],
    "month": ["month"],
    "authors": ["authors", "author", "byline"],
    "bias": ["bias", "rating", "bias_score"],
    "leaning": ["leaning", "bias_text"],
    "possible_leaning": ["side", "label"],
    "group": [],
}


@dataclass(frozen=True)
class Table:
    """A file's rows, with its columns reachable by what they mean."""

    path: Path
    rows: list[Row]
    chosen: Mapping[Any, str | None]
    names: Sequence[str]

    @classmethod
    def read(cls, path: Path, chosen: Mapping[Any, str | None]) -> "Table":
        rows = read_rows(path)
        return cls(path, rows, chosen, column_names(rows))

    def columns(self, role: str) -> list[str]:
        if role not in self.chosen:
            return self._named(KNOWN_NAMES.get(role, [role]))
        if (name := self.chosen[role]) is None:
            return []
        found = self._named([name])
        if self.rows and not found:
            raise UserError(f"{self.path}: no column {name!r}; it has {self._listing()}")
        return found

    def values(self, role: str) -> list[Any]:
        """The preferred column's values, None where a cell is empty or there is no such column."""
        return self.cells(next(iter(self.columns(role)), None))

    def cells(self, name: str | None) -> list[Any]:
        return [None if name is None else _filled(row.get(name)) for row in self.rows]

    def required(self, role: str, fix: str = "") -> list[Any]:
        if self.rows and not self.columns(role):
            known = " or ".join(KNOWN_NAMES.get(role, [role]))
            raise UserError(f"{self.path}: no column named {known}; it has {self._listing()}{fix}")
        return self.values(role)

    def bodies(self) -> list[str]:
        fix = ". Name the text's column with data.columns.body=NAME or --column body=NAME"
        bodies = self.required("body", fix)
        for index, body in enumerate(bodies):
            if isinstance(body, list | dict | bytes):
                raise UserError(f"{self.place(index)}: the body is a {type(body).__name__}, not text")
        return ["" if body is None else str(body) for body in bodies]

    def texts(self) -> list[str]:
        """Each row's headline and body."""
        return list(map(article_text, self.values("headline"), self.bodies()))

    def place(self, index: int) -> str:
        return f"{self.path}, row {index + 1}"

    def _named(self, wanted: Sequence[str]) -> list[str]:
        return [name for want in wanted for name in self.names if _folded(name) == _folded(want)]

    def _listing(self) -> str:
        return ", ".join(map(repr, self.names))


def _folded(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.strip().lower())


def _filled(value: Any) -> Any:
    is_nan = isinstance(value, float) and value != value
    return None if is_nan or (isinstance(value, str) and not value.strip()) else value
