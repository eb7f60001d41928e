"""Clean and de-duplicate articles on disk. No result depends on the order of files or rows."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

from biasnews.data.cleaning import Boilerplate, OutletSuffixes, passage_identities
from biasnews.data.duplicates import HASHES, clusters, fingerprint
from biasnews.data.furniture import without_furniture
from biasnews.data.reader import Entry
from biasnews.data.spool import Spooled, spool_numbers, spool_rows
from biasnews.data.tables import Row, batches
from biasnews.files import digest
from biasnews.progress import counted

ARTICLES = "articles.arrow"
_TEXT = (
    "id",
    "headline",
    "body",
    "domain",
    "date",
    "leaning",
    "publication",
    "group",
    "given_split",
    "file",
    "input",
)
_NUMBERS = {
    "bias": pa.float64(),
    "row": pa.int64(),
    "words": pa.int32(),
    "content": pa.uint64(),
    "fields": pa.uint64(),
}
SCHEMA = pa.schema({**dict.fromkeys(_TEXT, pa.string()), "authors": pa.list_(pa.string()), **_NUMBERS})


def _hash(value: Any) -> int:
    return int(digest(value)[:16], 16)


class Corpus:
    """`articles` holds every row that was read. `index` lists the kept ones by their place there, in the
    order of their content hash, which is as good as random.
    """

    def __init__(self, entries: Iterable[Entry], min_words: int, folder: Path) -> None:
        """Leaves `ARTICLES` in the folder, and scratch files that end in `.scratch`."""
        self.folder, self.suffixes = folder, OutletSuffixes()
        self.suffixes_removed = self.with_furniture = 0
        self._dropped: list[tuple[str, NDArray[np.int64]]] = []
        raw = spool_rows(folder / "read.scratch", map(self._as_read, counted("read", entries)), SCHEMA)
        keys = raw.table.select(["content", "fields", "bias", "leaning"]).to_pandas()
        # Among copies of a text, a labelled one comes first and is kept.
        order = np.lexsort([keys.fields, keys.bias.isna() & keys.leaning.isna(), keys.content])
        del keys

        prints = map(fingerprint, counted("fingerprint", raw.column("body", order), len(raw)))
        self._prints = spool_numbers(folder / "prints.scratch", prints, np.uint32).reshape(-1, HASHES)
        self._places = np.argsort(order)
        self.boilerplate = self._find_boilerplate(raw, order)
        cleaned = (self._cleaned(row, number, min_words) for number, row in enumerate(raw))
        self.articles = spool_rows(folder / ARTICLES, counted("clean", cleaned, len(raw)), SCHEMA)
        (folder / "read.scratch").unlink()

        columns = ["id", "bias", "leaning", "words", "content"]
        self.index: pd.DataFrame = self.articles.table.select(columns).to_pandas().iloc[order]
        self.drop("without text", self.index.words == 0)
        self.drop(f"under {min_words} words", self.index.words < min_words)
        self.drop("exact duplicates", self.index.content.duplicated())
        self._name_clusters_and_articles()

    def _as_read(self, entry: Entry) -> Row:
        article = entry.article
        self.suffixes.count(article["headline"])
        keys = {
            "content": _hash(article["body"]),
            "fields": _hash({**article, "body": "", "split": entry.split}),
        }
        return {
            **article,
            **keys,
            "file": entry.file,
            "row": entry.row,
            "input": entry.input,
            "given_split": entry.split,
        }

    def _find_boilerplate(self, raw: Spooled, order: NDArray[np.intp]) -> Boilerplate:
        """The copies of one wire story count once."""
        stories = clusters(self._prints)
        by_story = np.argsort(stories, kind="stable")

        def each_story() -> Iterator[list[int]]:
            seen, current = set[int](), -1
            bodies = counted("find boilerplate", raw.column("body", order[by_story]), len(raw))
            for story, body in zip(stories[by_story], bodies, strict=True):
                seen, current = seen if story == current else set(), story
                seen |= (new := passage_identities(body) - seen)
                yield list(new)

        return Boilerplate.among(spool_numbers(self.folder / "passages.scratch", each_story(), np.uint64))

    def _cleaned(self, row: Row, number: int, min_words: int) -> Row:
        text = without_furniture(row["body"])
        body, headline = self.boilerplate.strip(text), self.suffixes.strip(row)
        self.with_furniture += text != row["body"]
        self.suffixes_removed += headline != row["headline"]
        if body != row["body"]:
            self._prints[self._places[number]], row["content"] = fingerprint(body), _hash(body)
        return {**row, "body": body, "headline": headline, "words": len(body.split(maxsplit=min_words))}

    def _name_clusters_and_articles(self) -> None:
        index = self.index.drop(columns="words")
        names = index.content.groupby(clusters(self.fingerprints())).transform("first")
        # Files that each count from 1 share ids, but an id seeds a sample and keys its results.
        shared = index.id.duplicated(keep=False)
        endings = index.content[shared].map(lambda content: f"-{content:016x}"[:9]).astype(str)
        index.loc[shared, "id"] += endings
        self.index = index.assign(cluster=names.map("{:016x}".format)).drop(columns="content")

    def fingerprints(self) -> NDArray[np.uint32]:
        """Of the kept articles, in the order of `index`."""
        parts = (self._prints[self._places[rows]] for rows in batches(self.index.index))
        (self.folder / "kept.scratch").unlink(missing_ok=True)
        return spool_numbers(self.folder / "kept.scratch", parts, np.uint32).reshape(-1, HASHES)

    def column(self, name: str) -> pd.Series:
        return self.articles.table.column(name).to_pandas()[self.index.index]

    def drop(self, reason: str, unwanted: ArrayLike) -> None:
        if (mask := np.asarray(unwanted, bool)).any():
            self._dropped.append((reason, self.index.index[mask].to_numpy()))
            self.index = self.index[~mask]

    def rows(self, as_read: bool = False) -> Iterator[Row]:
        """The kept articles, with the columns of `index`."""
        index = self.index.sort_index() if as_read else self.index
        added = index.drop(columns=["bias", "leaning"])
        for row, values in zip(self.articles.rows(index.index), added.itertuples(index=False), strict=True):
            yield row | values._asdict()

    def dropped(self) -> Iterator[Row]:
        for reason, rows in self._dropped:
            for row in self.articles.rows(np.sort(rows)):
                yield {"file": row["file"], "row": row["row"], "id": row["id"], "reason": reason}

    def report(self) -> dict[str, Any]:
        removed: Counter[str] = self.boilerplate.removed
        return {
            "read": len(self.articles),
            "kept": len(self.index),
            "dropped": {reason: len(rows) for reason, rows in self._dropped},
            "near_duplicates": int(self.index.cluster.duplicated(keep=False).sum()),
            "headline_suffixes_removed": self.suffixes_removed,
            "articles_with_furniture": self.with_furniture,
            "boilerplate_removed": removed.total(),
            "commonest_boilerplate": dict(sorted(removed.items(), key=lambda item: (-item[1], item[0]))[:50]),
        }


def describe(report: dict[str, Any]) -> str:
    dropped = ", ".join(f"{count:,} {reason}" for reason, count in report["dropped"].items()) or "none"
    return (
        f"kept {report['kept']:,} of {report['read']:,} articles (dropped: {dropped}); "
        f"{report['near_duplicates']:,} have a near-duplicate; removed {report['boilerplate_removed']:,} "
        f"boilerplate passages, {report['headline_suffixes_removed']:,} headline suffixes and the captions, "
        f"players and teasers of {report['articles_with_furniture']:,} articles"
    )
