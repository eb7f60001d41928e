"""prepare: files in; clean, de-duplicated, split articles out.

Writes `articles/` (Arrow), `fingerprints.npy`, `boilerplate.json`, `report.json` and `dropped.jsonl`.
"""

from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

import datasets
import numpy as np
import pandas as pd

from biasnews.articles import CLASS_RATING
from biasnews.config import Source
from biasnews.data.cleaning import passage_identity
from biasnews.data.corpus import Division, clean_corpus, describe, split_corpus
from biasnews.data.formats import FIELDS
from biasnews.data.reader import input_digests, read_articles
from biasnews.data.tables import Row
from biasnews.data.text import article_text
from biasnews.errors import UserError
from biasnews.files import read_json, write_json, write_jsonl
from biasnews.models.scorer_card import FINGERPRINTS
from biasnews.progress import note
from biasnews.runtime.store import Stage

_TEXT = datasets.Value("string")
FEATURES = datasets.Features(
    {
        **dict.fromkeys(["id", "headline", "body", "domain", "date"], _TEXT),
        "authors": datasets.List(_TEXT),
        "bias": datasets.Value("float64"),
        **dict.fromkeys(["leaning", "cluster", "split", "reserved"], _TEXT),
    }
)


def prepare(source: Source, stage: Stage, folder: Path) -> None:
    paths, settings = source.path or [], stage.settings
    corpus = clean_corpus(read_articles(paths, source), source.min_words)
    shared = {name for name, content in input_digests(paths).items() if content in settings["shared_files"]}
    split_corpus(corpus, source, Division(shared, settings["scorer_share"], settings["division_seed"]))
    report = corpus.report()
    if not corpus.rows:
        raise UserError(f"{source.place}: no usable articles: {describe(report)}")
    note(f"{source.place}: {describe(report)}")

    columns = {name: [row[name] for row in corpus.rows] for name in FEATURES}
    datasets.disable_progress_bars()
    datasets.Dataset.from_dict(columns, FEATURES).save_to_disk(folder / "articles")
    np.save(folder / FINGERPRINTS, corpus.fingerprints())
    write_json(folder / "boilerplate.json", sorted(set(map(passage_identity, corpus.boilerplate))))
    write_json(folder / "report.json", report)
    write_jsonl(folder / "dropped.jsonl", corpus.dropped)


class Prepared:
    """A prepared corpus. The text stays on disk until it is asked for."""

    def __init__(self, stage: Stage) -> None:
        self.articles = datasets.Dataset.load_from_disk(stage.folder / "articles")
        self.fingerprints = np.load(stage.folder / FINGERPRINTS, mmap_mode="r")
        self.boilerplate: list[int] = read_json(stage.folder / "boilerplate.json")

    def index(self, reserved_for: str) -> pd.DataFrame:
        """The articles that the "scorer" or the "study" may use, in an order that is as good as random."""
        frame = self.articles.select_columns(
            ["id", "bias", "leaning", "cluster", "split", "reserved"]
        ).to_pandas()
        return frame[frame.reserved.isna() | (frame.reserved == reserved_for)].drop(columns="reserved")

    def column(self, name: str, rows: Iterable[int]) -> list[Any]:
        column = self.articles.data.column(name)
        return [column[int(row)].as_py() for row in rows]

    def bodies(self, rows: Iterable[int]) -> list[str]:
        return self.column("body", rows)

    def texts(self, rows: Collection[int]) -> list[str]:
        """Headline and body."""
        return list(map(article_text, self.column("headline", rows), self.bodies(rows)))

    def rows(self, rows: Collection[int]) -> list[Row]:
        """Each article's id and fields."""
        columns = {name: self.column(name, rows) for name in ("id", *FIELDS)}
        return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]


def own_ratings(index: pd.DataFrame) -> pd.Series:
    """Each article's place on the bias scale by the corpus: its rating, or failing that its class."""
    return index.bias.fillna(index.leaning.map(CLASS_RATING).astype(float))
