"""A finished detector bench, as tables."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from biasnews.data.tables import Row
from biasnews.files import read_jsonl
from biasnews.report.tables import Table, with_interval
from biasnews.runtime.store import read_manifest

_BREAKDOWN_TITLES = {"side": "the generator's side", "decoding": "decoding", "parameters": "model size"}


@dataclass(frozen=True)
class Bench:
    folder: Path
    rates: list[Row]
    false_alarms: list[Row]

    @classmethod
    def read(cls, folder: Path) -> Bench:
        read_manifest(folder)
        return cls(folder, read_jsonl(folder / "table.jsonl"), read_jsonl(folder / "false_alarms.jsonl"))

    @property
    def chosen(self) -> str:
        return next(row["detector"] for row in self.rates if row["chosen"])

    @property
    def main_views(self) -> list[str]:
        """Excerpts, and the longest fixed length."""
        return list(dict.fromkeys(row["view"] for row in self.rates if row["breakdown"] == "validation"))

    def where(self, *breakdowns: str, view: str | None = None) -> list[Row]:
        rows = [row for name in breakdowns for row in self.rates if row["breakdown"] == name]
        return [row for row in rows if view in (None, row["view"])]

    def table_6(self) -> list[Table]:
        views = [view for view in (*self.main_views, "full") if self.where("overall", view=view)]
        note = f"* {self.chosen} did best on validation pairs. length and formatting should be near 0.5."
        return [
            self._table(f"table_6_{view}", f"Table 6: equal error rate, {view}", rows, "{value}", note)
            for view in views
            if (rows := self.where("generator", "overall", view=view))
        ]

    def breakdowns(self) -> Iterator[Table]:
        by_length = sorted(self.where("overall"), key=lambda row: row["words"])
        yield self._table(
            "eer_by_length", "Equal error rate by length", by_length, "{view}, {words:.0f} words"
        )
        for breakdown, title in _BREAKDOWN_TITLES.items():
            if rows := [row for view in self.main_views for row in self.where(breakdown, view=view)]:
                yield self._table(
                    f"eer_by_{breakdown}", f"Equal error rate by {title}", rows, "{value}, {view}"
                )
        if rows := self.where("unseen"):
            yield self._table(
                "eer_unseen", "Generators that no detector learnt from", rows, "{value}, {view}"
            )
        if rows := self.where("reworked"):
            yield self._table("eer_reworked", "Reworked text, which is part human", rows, "{value}")
        for view in self.main_views:
            if rows := [row for row in self.false_alarms if row["view"] == view]:
                yield _false_alarm_table(view, rows)

    def _table(self, name: str, title: str, rows: Sequence[Row], heading: str, note: str = "") -> Table:
        cells: dict[str, dict[str, str]] = {}
        for row in rows:
            column = f"{heading.format(**row)} ({row['pairs']:,} pairs)"
            cells.setdefault(row["detector"] + " *" * row["chosen"], {})[column] = with_interval(
                row, "eer", ".3f"
            )
        header = list(next(iter(cells.values())))
        body = [[detector, *(own[column] for column in header)] for detector, own in cells.items()]
        return Table(name.replace(" ", "_"), title, ["detector", *header], body, note)


def _false_alarm_table(view: str, rows: Sequence[Row]) -> Table:
    first = rows[0]
    header = [
        "detector",
        *(f"{s} ({first[f'{s}_texts']:,} texts)" for s in ("left", "right")),
        "right − left",
    ]
    body = [
        [
            row["detector"],
            *(with_interval(row, key, ".1%") for key in ("left", "right")),
            with_interval(row, "gap", "+.1%"),
        ]
        for row in rows
    ]
    note = f"Thresholds are set for {first['rate']:.0%} on validation articles. "
    note += "A gap whose interval excludes 0 is unfair to one side."
    return Table(
        f"false_alarms_{view}".replace(" ", "_"),
        f"False alarms on human articles, {view}",
        header,
        body,
        note,
    )
