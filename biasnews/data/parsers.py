"""From the bytes of one file to numbered rows. Values stay as the file has them: no type is guessed."""

import csv
import io
import json
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import PurePath
from typing import IO, Any

lazy import openpyxl
lazy import pyarrow.parquet as pq

from biasnews.data.tables import Row
from biasnews.errors import UserError

MAX_CHARACTERS = 5_000_000
"""In one article, cell or line. The longest news articles have about 200,000."""
MAX_NESTING = 50
MAX_WHOLE_FILE = 200_000_000
"""Characters of a .json file, or unpacked bytes of a workbook, since neither can be read row by row."""

_TITLE_ROWS = 20
_DELIMITERS = ",;\t|"
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_SPACE = re.compile(r"\s*")

Rows = Iterator[tuple[int, Row]]


@dataclass(frozen=True)
class Parser:
    name: str
    """For messages."""
    is_column: Callable[[str], bool]
    """Whether a cell names a column that biasnews knows, which tells a header from a title above it."""
    encoding: str | None = None
    quotes: bool = True

    def _text(self, file: IO[bytes]) -> IO[str]:
        # json's helper knows every byte-order mark, and UTF-16 without one.
        encoding = self.encoding or json.detect_encoding(file.read(4))
        file.seek(0)
        return io.TextIOWrapper(file, encoding, newline="")

    def _lines(self, file: IO[bytes]) -> Iterator[str]:
        text = self._text(file)
        for number, line in enumerate(iter(partial(text.readline, MAX_CHARACTERS + 1), ""), 1):
            if len(line) > MAX_CHARACTERS:
                raise UserError(
                    f"{self.name}, line {number}: longer than the limit of {MAX_CHARACTERS:,} characters"
                )
            yield line

    def _whole(self, file: IO[bytes], limit: int, fix: str) -> str:
        if len(text := self._text(file).read(limit + 1)) > limit:
            raise UserError(f"{self.name}: longer than the limit of {limit:,} characters; {fix}")
        return text

    def txt(self, file: IO[bytes]) -> Rows:
        body = self._whole(file, MAX_CHARACTERS, "a text file holds one article")
        yield 1, {"id": PurePath(self.name).name.partition(".txt")[0], "text": body}

    def tsv(self, file: IO[bytes]) -> Rows:
        return self.csv(file, "\t" + _DELIMITERS)

    def csv(self, file: IO[bytes], delimiters: str = _DELIMITERS) -> Rows:
        csv.field_size_limit(MAX_CHARACTERS)
        lines = self._lines(file)
        first = list(islice(lines, _TITLE_ROWS))
        readings = {
            mark: [next(csv.reader([line], delimiter=mark), []) for line in first] for mark in delimiters
        }
        delimiter = max(readings, key=lambda mark: max(map(self._known, readings[mark]), default=0))
        start = self._header_row(readings[delimiter])
        records = csv.reader(
            chain(first[start:], lines),
            delimiter=delimiter,
            quoting=csv.QUOTE_MINIMAL if self.quotes else csv.QUOTE_NONE,
            strict=True,
        )
        try:
            yield from self._under_header(records, lambda: f"line {start + records.line_num}")
        except csv.Error as error:
            fix = (
                "Look for an unclosed quote; if the file never quotes its cells, set data.quotes=false "
                "or --no-quotes"
            )
            raise UserError(f"{self.name}, line {start + records.line_num}: {error}. {fix}") from error

    def xlsx(self, file: IO[bytes]) -> Iterator[tuple[str, Rows]]:
        """The sheets that have a header, by name."""
        if sum(member.file_size for member in zipfile.ZipFile(file).infolist()) > MAX_WHOLE_FILE:
            raise UserError(
                f"{self.name}: unpacks to more than the limit of {MAX_WHOLE_FILE:,} bytes; save it as CSV"
            )
        sheets = []
        for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
            sheet.reset_dimensions()  # Some programs state a wrong size, which would cut the sheet short.
            records = (
                ["" if cell is None else cell for cell in row] for row in sheet.iter_rows(values_only=True)
            )
            first = list(islice(records, _TITLE_ROWS))
            rows = self._under_header(chain(first[self._header_row(first) :], records), None)
            sheets.append((sheet.title, any(map(self._known, first)), rows))
        return ((title, rows) for title, known, rows in [s for s in sheets if s[1]] or sheets[:1])

    def _known(self, cells: Sequence[Any]) -> int:
        return sum(isinstance(cell, str) and len(cell) < 100 and self.is_column(cell) for cell in cells)

    def _header_row(self, records: Sequence[Sequence[Any]]) -> int:
        """The first row with the most known names, or else the first that is not empty."""
        return max(
            range(len(records)), key=lambda n: (self._known(records[n]), _is_filled(records[n])), default=0
        )

    def _under_header(self, records: Iterator[list[Any]], line: Callable[[], str] | None) -> Rows:
        """A sheet has no `line`, and its rows may stop early. In text, a short row means a broken one."""
        if (names := next(records, None)) is None:
            return
        header = [
            str(name) if str(name).strip() else f"column_{number}" for number, name in enumerate(names, 1)
        ]
        if repeated := sorted({name for name in header if header.count(name) > 1}):
            raise UserError(f"{self.name}: the header has {repeated[0]!r} twice; rename one")
        for number, cells in enumerate(records, 1):
            if not _is_filled(cells) or cells == names:  # Joined files repeat their header.
                continue
            if len(cells) != len(header):
                if _is_filled(cells[len(header) :]) or (
                    line and len(cells) < len(header) and _is_filled(names[len(cells) :])
                ):
                    place = line() if line else f"row {number}"
                    raise UserError(
                        f"{self.name}, {place}: has {len(cells)} cells, and the header has {len(header)}"
                    )
                cells = (cells + [""] * len(header))[: len(header)]
            yield number, dict(zip(header, cells, strict=True))

    def jsonl(self, file: IO[bytes]) -> Rows:
        for number, line in enumerate(self._lines(file), 1):
            for value in self._values(line.rstrip(), number):
                yield number, _as_row(value, f"{self.name}, line {number}")

    def json(self, file: IO[bytes]) -> Rows:
        """An article, a list of them, an object around one such list, or one article after another."""
        items = []
        for value in self._values(self._whole(file, MAX_WHOLE_FILE, "save it as JSON Lines"), 1):
            if isinstance(value, dict):
                lists = [v for v in value.values() if isinstance(v, list) and v and isinstance(v[0], dict)]
                if len(lists) == 1 and self._known(list(lists[0][0])) > self._known(list(value)):
                    value = lists[0]
            items += value if isinstance(value, list) else [value]
        return ((n, _as_row(item, f"{self.name}, item {n}")) for n, item in enumerate(items, 1))

    def _values(self, text: str, first_line: int) -> Iterator[Any]:
        position = 0
        while (position := _SPACE.match(text, position).end()) < len(text):  # type: ignore[union-attr]
            try:
                value, end = _DECODER.raw_decode(text, position)
                if _SURROGATE_ESCAPE.search(text, position, end):
                    # JSON can escape half an emoji, which no tokenizer accepts. It becomes a question mark.
                    value = json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
            except json.JSONDecodeError as error:
                raise UserError(
                    f"{self.name}, line {first_line + error.lineno - 1}: not valid JSON: {error.msg}"
                ) from error
            except RecursionError:
                raise UserError(f"{self.name}, line {first_line}: {_TOO_DEEP}") from None
            yield value
            position = end

    def parquet(self, file: IO[bytes]) -> Rows:
        batches = pq.ParquetFile(file, buffer_size=2**20, pre_buffer=False).iter_batches(256)
        return enumerate((row for batch in batches for row in batch.to_pylist()), 1)


_DECODER = json.JSONDecoder()
_TOO_DEEP = f"nested deeper than the limit of {MAX_NESTING} levels"


def _is_filled(cells: Iterable[Any]) -> bool:
    return any(cell != "" and not str(cell).isspace() for cell in cells)


def _as_row(value: Any, place: str) -> Row:
    if not isinstance(value, dict):
        raise UserError(f"{place}: expected a JSON object, found {type(value).__name__}")
    level = [value]
    for _ in range(MAX_NESTING):
        inner = (
            member for outer in level for member in (outer.values() if isinstance(outer, dict) else outer)
        )
        if not (level := [member for member in inner if isinstance(member, dict | list)]):  # type: ignore[misc]
            return value
    raise UserError(f"{place}: {_TOO_DEEP}")
