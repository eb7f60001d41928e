"""biasnews in a notebook. Each function gives a data frame, and bad input raises `UserError`."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from biasnews.articles import Article
from biasnews.cli.rows import compute_for, for_each_text
from biasnews.config import Layout, Precision, validated
from biasnews.data.matching import normalise
from biasnews.data.reader import read_articles
from biasnews.data.text import article_text
from biasnews.errors import UserError
from biasnews.models.scorer_card import ScorerCard
from biasnews.report.runs import find_runs, run_rows
lazy from biasnews.cli.detect import ChosenDetector
lazy from biasnews.models.scorer import BiasScorer

__all__ = ["UserError", "detect", "load_articles", "load_runs", "score"]

Place = str | PathLike[str]
type Texts = str | Iterable[str | None] | pd.DataFrame
"""A text, several, or a frame with a `body` column. The result has the index of a frame or series."""
Device = Literal["auto", "cpu", "gpu"]


def load_articles(*sources: Place, **layout: Any) -> pd.DataFrame:
    """Every row as an `Article`. `layout` takes the fields of `Layout`, such as `columns`."""
    entries = read_articles(list(map(str, sources)), validated(Layout, layout))
    return pd.DataFrame([entry.article for entry in entries], columns=list(Article.__annotations__))


def score(
    texts: Texts, scorer: Place, device: Device = "auto", precision: Precision | Literal["auto"] = "auto"
) -> pd.DataFrame:
    """The columns that `biasnews score` adds. A frame's `headline` is read too."""
    frame, card, compute = _frame(texts), ScorerCard.read(Path(scorer)), compute_for(device, precision)
    whole = list(map(article_text, frame.headline, frame.body, strict=True))
    scores = for_each_text("score", BiasScorer(Path(scorer), compute), whole)
    return pd.DataFrame(card.columns(scores), frame.index)


def detect(
    texts: Texts, detector: Place, device: Device = "auto", precision: Precision | Literal["auto"] = "auto"
) -> pd.DataFrame:
    """The columns that `biasnews detect` adds. `detector` is a name, or a saved detector's folder."""
    frame, compute = _frame(texts), compute_for(device, precision)
    chosen = ChosenDetector(str(detector))
    scorer, bodies = chosen.scorer(chosen.members(compute)), list(map(normalise, frame.body))
    return pd.DataFrame(chosen.columns(scorer, bodies), frame.index)


def load_runs(folder: Place = "outputs") -> pd.DataFrame:
    """A row per run, by its name, with every metric and the settings that differ."""
    return pd.DataFrame(run_rows(find_runs(Path(folder)))).set_index("run")


def _frame(texts: Texts) -> pd.DataFrame:
    if isinstance(texts, str):
        texts = [texts]
    if not isinstance(texts, pd.DataFrame):
        texts = pd.DataFrame({"body": texts if isinstance(texts, pd.Series) else list(texts)})
    if "body" not in texts:
        raise UserError(f"the frame has no column named body; it has {', '.join(map(repr, texts.columns))}")
    frame = texts.reindex(columns=["headline", "body"]).astype(object).fillna("").astype(str)
    return frame.assign(body=frame.body.mask(frame.body.str.isspace(), ""))
