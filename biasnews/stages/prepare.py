"""prepare: files in; clean, de-duplicated, split articles out.

Writes `articles.arrow`, `index.parquet`, `fingerprints.npy`, `boilerplate.json`, `report.json` and
`dropped.jsonl`.
"""

from collections.abc import Collection, Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from biasnews.articles import CLASS_RATING
from biasnews.config import Source
from biasnews.data.cleaning import passage_identity
from biasnews.data.corpus import ARTICLES, Corpus, describe
from biasnews.data.reader import input_digests, read_articles
from biasnews.data.splits import Division, split_corpus
from biasnews.data.spool import Spooled
from biasnews.data.tables import Row
from biasnews.data.text import article_text
from biasnews.errors import UserError
from biasnews.files import read_json, write_json, write_jsonl
from biasnews.models.scorer_card import FINGERPRINTS
from biasnews.progress import note
from biasnews.runtime.store import Stage


def prepare(source: Source, stage: Stage, folder: Path) -> None:
    paths, settings = source.path or [], stage.settings
    corpus = Corpus(read_articles(paths, source), source.min_words, folder)
    shared = {name for name, content in input_digests(paths).items() if content in settings["shared_files"]}
    split_corpus(corpus, source, Division(shared, settings["scorer_share"], settings["division_seed"]))
    report = corpus.report()
    if corpus.index.empty:
        raise UserError(f"{source.place}: no usable articles: {describe(report)}")
    note(f"{source.place}: {describe(report)}")

    corpus.index.reset_index(names="stored").to_parquet(folder / "index.parquet")
    np.save(folder / FINGERPRINTS, corpus.fingerprints())
    write_json(folder / "boilerplate.json", sorted(set(map(passage_identity, corpus.boilerplate.removed))))
    write_json(folder / "report.json", report)
    write_jsonl(folder / "dropped.jsonl", corpus.dropped())
    for path in folder.glob("*.scratch"):
        path.unlink()


class Prepared:
    """A prepared corpus, whose rows are numbered as in its index. The text stays on disk until asked for."""

    def __init__(self, stage: Stage) -> None:
        self.folder = stage.folder
        self._articles, self._index = (
            Spooled(stage.folder / ARTICLES),
            pd.read_parquet(stage.folder / "index.parquet"),
        )
        self._stored = self._index.pop("stored").to_numpy()
        self.fingerprints: NDArray[np.uint32] = np.load(stage.folder / FINGERPRINTS, mmap_mode="r")

    @cached_property
    def boilerplate(self) -> list[int]:
        return read_json(self.folder / "boilerplate.json")

    def index(self, reserved_for: str) -> pd.DataFrame:
        """The articles that the "scorer" or the "study" may use, in an order that is as good as random."""
        return self._index[self._index.reserved.isin(["", reserved_for])].drop(columns="reserved")

    def column(self, name: str, rows: Iterable[int]) -> list[Any]:
        return list(self._articles.column(name, self._stored[list(rows)]))

    def bodies(self, rows: Iterable[int]) -> list[str]:
        return self.column("body", rows)

    def texts(self, rows: Collection[int]) -> list[str]:
        """Headline and body."""
        return list(map(article_text, self.column("headline", rows), self.bodies(rows), strict=True))

    def rows(self, rows: Collection[int]) -> list[Row]:
        articles = self._articles.rows(self._stored[list(rows)])
        return [
            article | {"id": self._index.id.iat[row]} for article, row in zip(articles, rows, strict=True)
        ]


def own_ratings(index: pd.DataFrame) -> pd.Series:
    """Each article's place on the bias scale by the corpus: its rating, or failing that its class."""
    return index.bias.fillna(index.leaning.map(CLASS_RATING).astype(float))
