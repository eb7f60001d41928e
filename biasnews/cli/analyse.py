"""`biasnews analyse`: the paper's tables and figures for any corpus."""

from argparse import Namespace
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from biasnews.articles import CLASS_RATING, Article, leaning_of
from biasnews.cli.rows import cleaned_corpus, for_each_text, load_scorer, read_entries, read_tables
from biasnews.data.duplicates import fingerprints, resembles
from biasnews.data.outlets import Anonymiser, outlet_names, outlet_of
from biasnews.data.tables import Row
from biasnews.data.text import article_text
from biasnews.errors import UserError
from biasnews.models.scorer_card import FINGERPRINTS
from biasnews.progress import note
from biasnews.report import corpus
from biasnews.report.export import export
from biasnews.report.figures import Plot, distributions
from biasnews.report.runs import find_runs, run_labels
from biasnews.report.samples import examples
from biasnews.report.tables import Table
from biasnews.report.terminal import show
from biasnews.stages import corpus_figures
lazy from biasnews.models.scorer import BiasScorer
lazy from biasnews.models.scorer_quality import scorer_metrics, with_scores


def stats(options: Namespace) -> None:
    articles = _articles(options)
    sides = _sides(articles, load_scorer(options) if options.scorer else None)
    _deliver([corpus.statistics_table(corpus_figures.corpus_statistics(articles, sides))], options)


def words(options: Namespace) -> None:
    if options.by:
        tables = read_tables(
            options.files, Namespace(**vars(options) | {"column": [*options.column, ("group", options.by)]})
        )
        classes = [
            "" if value is None else str(value).strip() for table in tables for value in table.values("group")
        ]
        texts = [body for table in tables for body in table.bodies()]
    else:
        articles = _articles(options)
        classes = _sides(articles, load_scorer(options) if options.scorer else None)
        bodies = [article["body"] for article in articles]
        texts = list(
            map(Anonymiser(outlet_names([article["domain"] or "" for article in articles], bodies)), bodies)
        )
    found = sorted(set(classes) - {""})
    wanted = options.classes or (found if options.by else ["right", "left"])
    if len(set(wanted)) != 2 or not set(wanted) <= set(found):
        raise UserError(
            f"{', '.join(options.files)}: needs two classes, and has "
            f"{', '.join(found[:10]) or 'none'}. Name a "
            "column with --by and two of its values with --classes A,B, or give --scorer"
        )
    grouped = {
        name: [text for text, own in zip(texts, classes, strict=True) if own == name] for name in wanted
    }
    shown = corpus.word_tables(
        corpus_figures.telling_words(grouped, options.top, options.min_count, options.min_texts)
    )
    if not shown:
        raise UserError("no word is frequent enough; lower --min-count and --min-texts")
    _deliver(shown, options)


def distribution(options: Namespace) -> None:
    """A file's rows are scored as they stand, so that samples can be set beside articles."""
    scorer, groups = load_scorer(options), []
    for number, name in enumerate(options.files):
        texts = [text for table in read_tables([name], options) for text in table.texts() if text]
        if not texts:
            raise UserError(f"{name}: no text to score")
        groups.append(
            (
                str(Path(*Path(name).parts[-2:])),
                "" if number else "human",
                for_each_text("score", scorer, texts),
            )
        )
    rows = [
        [
            label,
            f"{len(s):,}",
            *(f"{v:+.2f}" for v in (np.mean(s), np.abs(s).mean())),
            f"{np.mean(np.less(s, 0)):.0%}",
        ]
        for label, _, s in groups
    ]
    table = Table(
        "distribution", "Scores by file", ["file", "texts", "mean", "mean distance from 0", "left"], rows
    )
    _deliver([table, distributions(Plot("figure_3", "Figure 3"), groups)], options)


def granularity(options: Namespace) -> None:
    articles, scorer, by_side = _articles(options), load_scorer(options), defaultdict(list)
    labelled = set(_sides(articles, None)) >= {"left", "right"}
    articles = articles if labelled else articles[: 4 * options.articles]
    for article, side in zip(articles, _sides(articles, None if labelled else scorer), strict=True):
        by_side[side].append(article)
    chosen = {
        side: corpus_figures.with_headlines_first(by_side[side])[: options.articles]
        for side in ("left", "right")
    }
    if not (
        rows := corpus_figures.granularity(chosen, lambda label, texts: for_each_text(label, scorer, texts))
    ):
        raise UserError(f"{', '.join(options.files)}: needs articles of both sides")
    _deliver(corpus.granularity_items(rows, "the corpus's labels" if labelled else "the scorer"), options)


def scorer(options: Namespace) -> None:
    """Rows are scored as `biasnews score` would, and those that the scorer learnt from are left out."""
    articles = [
        e.article for e in read_entries(options) if e.article["body"] and _rating(e.article) is not None
    ]
    if not articles:
        raise UserError(f"{', '.join(options.files)}: no articles with a rating or a class")
    model = load_scorer(options)
    known = resembles(fingerprints([a["body"] for a in articles]), np.load(options.scorer / FINGERPRINTS))
    note(f"testing on {(~known).sum():,} articles; left out {known.sum():,} that the scorer had learnt from")
    if not (articles := [article for article, seen in zip(articles, known, strict=True) if not seen]):
        raise UserError("none is left to test on")
    frame = pd.DataFrame(
        {
            "split": "test",
            "outlet": outlet_of(a["domain"] or ""),
            "is_class": a["bias"] is None,
            "rating": _rating(a),
        }
        for a in articles
    )
    parts = for_each_text("score", model.parts, [article_text(a["headline"], a["body"]) for a in articles])
    tested = with_scores(frame, np.array(parts), model.card)
    metrics = scorer_metrics(tested, model.card)
    _deliver(
        corpus.scorer_items(
            metrics, tested.to_dict("records"), model.card.margin, f"{len(articles):,} given"
        ),
        options,
    )


def samples(options: Namespace) -> None:
    runs = find_runs(options.folder)
    tables = [table for _, table in examples(runs, run_labels(runs))]
    for table in tables:
        print(f"\n{table.title}")
        for label, prompt, text, bias in table.rows:
            print(f"\n{label}, score {bias}\nPrompt: {prompt}\n{text}")
    if options.out_folder:
        export(tables, options.out_folder)


def _articles(options: Namespace) -> list[Row]:
    """Cleaned as in a run, and in an order that is as good as random."""
    with cleaned_corpus(read_entries(options), min_words=1) as cleaned:
        if not (rows := list(cleaned.rows())):
            raise UserError(f"{', '.join(options.files)}: no articles with text")
        return rows


def _rating(article: Article | Row) -> float | None:
    return CLASS_RATING.get(article["leaning"] or "") if article["bias"] is None else article["bias"]


def _sides(articles: Sequence[Row], scorer: BiasScorer | None) -> list[str]:
    """By the scorer if there is one, else by the corpus; empty where unknown."""
    texts = [article_text(article["headline"], article["body"]) for article in articles] if scorer else []
    ratings = for_each_text("score", scorer, texts) if scorer else map(_rating, articles)
    return ["" if rating is None else leaning_of(rating) for rating in ratings]


def _deliver(items: Sequence[Any], options: Namespace) -> None:
    for item in items:
        if isinstance(item, Table):
            show(item)
    if options.out_folder:
        export(items, options.out_folder)
        note(f"saved in {options.out_folder}")
    elif any(isinstance(item, Plot) for item in items):
        note("add -o DIR to save the figure")
