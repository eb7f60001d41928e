"""Clean, de-duplicate and split articles. No result depends on the order of files or rows."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from biasnews.config import Source
from biasnews.data.cleaning import strip_boilerplate, strip_outlet_suffixes
from biasnews.data.duplicates import clusters, fingerprints
from biasnews.data.reader import Entry
from biasnews.data.splits import dated_places, hashed_places, split_at
from biasnews.data.tables import Row
from biasnews.files import digest


@dataclass
class CleanCorpus:
    """Kept articles in the order of their content hash, and an account of what was removed.

    A row is an article plus `file`, `row` and `cluster`; `split_corpus` adds `split` and `reserved`.
    """

    rows: list[Row]
    dropped: list[Row] = field(default_factory=list)
    boilerplate: Counter[str] = field(default_factory=Counter)
    suffixes_removed: int = 0

    def drop(self, reason: str, unwanted: Callable[[Row], bool]) -> None:
        kept = []
        for row in self.rows:
            if unwanted(row):
                self.dropped.append(
                    {"file": row["file"], "row": row["row"], "id": row["id"], "reason": reason}
                )
            else:
                kept.append(row)
        self.rows = kept

    def fingerprints(self) -> NDArray[np.uint32]:
        return np.stack([row["fingerprint"] for row in self.rows])

    def report(self) -> dict[str, Any]:
        sizes = Counter(row["cluster"] for row in self.rows)
        return {
            "read": len(self.rows) + len(self.dropped),
            "kept": len(self.rows),
            "dropped": dict(Counter(row["reason"] for row in self.dropped)),
            "near_duplicates": sum(size for size in sizes.values() if size > 1),
            "headline_suffixes_removed": self.suffixes_removed,
            "boilerplate_removed": self.boilerplate.total(),
            "commonest_boilerplate": dict(self.boilerplate.most_common(50)),
        }


def describe(report: dict[str, Any]) -> str:
    dropped = ", ".join(f"{count:,} {reason}" for reason, count in report["dropped"].items()) or "none"
    return (
        f"kept {report['kept']:,} of {report['read']:,} articles (dropped: {dropped}); "
        f"{report['near_duplicates']:,} have a near-duplicate; removed {report['boilerplate_removed']:,} "
        f"boilerplate passages and {report['headline_suffixes_removed']:,} headline suffixes"
    )


def clean_corpus(entries: Sequence[Entry], min_words: int) -> CleanCorpus:
    headlines = strip_outlet_suffixes([entry.article for entry in entries])
    rows = [
        {**entry.article, "headline": headline, "file": entry.file, "row": entry.row}
        for entry, headline in zip(entries, headlines, strict=True)
    ]
    corpus = CleanCorpus(sorted(rows, key=_canonical_order))
    corpus.suffixes_removed = sum(e.article["headline"] != h for e, h in zip(entries, headlines, strict=True))
    corpus.drop("without text", lambda row: not row["body"])
    _remove_boilerplate(corpus)
    corpus.drop(
        f"under {min_words} words", lambda row: len(row["body"].split(maxsplit=min_words)) < min_words
    )

    first_with_body = {row["body"]: row for row in reversed(corpus.rows)}
    corpus.drop("exact duplicates", lambda row: first_with_body[row["body"]] is not row)
    _name_clusters(corpus)
    _make_ids_unique(corpus.rows)
    return corpus


def _canonical_order(row: Row) -> tuple[str, bool, str]:
    """Among copies of a text, a labelled one comes first and is kept."""
    fields = {name: value for name, value in row.items() if name not in ("file", "row", "body")}
    return digest(row["body"]), row["bias"] is None and row["leaning"] is None, digest(fields)


def _remove_boilerplate(corpus: CleanCorpus) -> None:
    bodies = [row["body"] for row in corpus.rows]
    prints = fingerprints(bodies)
    cleaned, corpus.boilerplate = strip_boilerplate(bodies, clusters(prints).tolist())
    changed = [index for index, body in enumerate(bodies) if body != cleaned[index]]
    prints[changed] = fingerprints([cleaned[index] for index in changed])
    for row, body, fingerprint in zip(corpus.rows, cleaned, prints, strict=True):
        row.update(body=body, fingerprint=fingerprint)


def _name_clusters(corpus: CleanCorpus) -> None:
    if corpus.rows:
        names: dict[int, str] = {}
        for row, number in zip(corpus.rows, clusters(corpus.fingerprints()).tolist(), strict=True):
            row["cluster"] = names.setdefault(number, digest(row["body"])[:16])


def _make_ids_unique(rows: list[Row]) -> None:
    """Files that each count from 1 share ids, but an id seeds a sample and keys its results."""
    counts = Counter(row["id"] for row in rows)
    for row in rows:
        if counts[row["id"]] > 1:
            row["id"] += "-" + digest(row["body"])[:8]


@dataclass(frozen=True)
class Division:
    """Files that both teach the scorer and are studied. Each of their articles does one job only."""

    files: Collection[str] = ()
    scorer_share: float = 0.0
    seed: int = 0


def split_corpus(corpus: CleanCorpus, source: Source, division: Division) -> None:
    """Set each row's `split`, and its `reserved`: "scorer", "study", or None for a file with one job."""
    if source.split_by != "cluster":
        needed = "domain" if source.split_by == "outlet" else "date"
        corpus.drop(f"without the {needed} to split by", lambda row: row[needed] is None)

    shared = [row for row in corpus.rows if row["file"] in division.files]
    for row in corpus.rows:
        row["reserved"] = None
    for row, place in zip(shared, _places(shared, "cluster", [division.seed, "jobs"]), strict=True):
        row["reserved"] = "scorer" if place < division.scorer_share else "study"

    for job in (None, "scorer", "study"):
        rows = [row for row in corpus.rows if row["reserved"] == job]
        for row, place in zip(rows, _places(rows, source.split_by, source.split_seed), strict=True):
            row["split"] = split_at(place, source.validation_share, source.test_share)

    # A wire story can span outlets, dates or groups. Its first copy decides where it belongs.
    homes = {row["cluster"]: (row["split"], row["reserved"]) for row in reversed(corpus.rows)}
    corpus.drop(
        "near-duplicates of an article in another split",
        lambda row: homes[row["cluster"]] != (row["split"], row["reserved"]),
    )


def _places(rows: Sequence[Row], split_by: str, salt: object) -> list[float]:
    if split_by == "date":
        return dated_places([row["date"] for row in rows])
    units = [row["domain"] if split_by == "outlet" else row["group"] or row["cluster"] for row in rows]
    return hashed_places(units, [row["leaning"] or "" for row in rows], salt)
