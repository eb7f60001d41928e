"""The paper's analyses of a corpus, as plain values, for the `analysis` stage and `biasnews analyse`."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from biasnews.data.outlets import outlet_of
from biasnews.data.tables import Row
from biasnews.data.text import article_text, opening, sentences
from biasnews.metrics.intervals import mean_estimate
from biasnews.metrics.wording import discriminativeness

PARTS: dict[str, Callable[[Mapping[str, Any]], str]] = {
    "headline": lambda article: article["headline"],
    "3 sentences": lambda article: opening(article["body"], 3),
    "10 sentences": lambda article: opening(article["body"], 10),
    "full text": lambda article: article_text(article["headline"], article["body"]),
}


def corpus_statistics(articles: Iterable[Mapping[str, Any]], sides: Sequence[str]) -> Row:
    """Table 1. `sides` may cover only some of the articles."""
    count = sentence_count = word_count = 0
    outlets, dates = set(), set()
    for article in articles:
        count += 1
        sentence_count += len(sentences(article["body"]))
        word_count += len(article["body"].split())
        outlets.add(outlet_of(article["domain"] or ""))
        dates.add(article["date"])
    dated = sorted(filter(None, dates))
    return {
        "articles": count,
        "outlets": len(outlets - {""}),
        "mean_sentences": sentence_count / count,
        "mean_words": word_count / count,
        "dates": dated[:1] + dated[-1:],
        **{side: sum(own == side for own in sides) for side in ("left", "center", "right")},
    }


def telling_words(
    texts: Mapping[str, Sequence[str]], top: int = 10, min_count: int = 20, min_texts: int = 5
) -> Row:
    """Table 2, for two classes: the highest ratios of first to second, three near 1, and the lowest."""
    table: Row = {"classes": list(texts), "min_count": min_count, "min_texts": min_texts}
    first, second = texts.values()
    for name, length in (("words", 1), ("phrases", 2)):
        rows = discriminativeness(first, second, length, min_count, min_texts)
        middle = sorted(range(len(rows)), key=lambda index: abs(math.log(rows[index]["ratio"])))[:3]
        table[name] = [
            row for index, row in enumerate(rows) if index in middle or not top <= index < len(rows) - top
        ]
    return table


def granularity(
    articles: Mapping[str, Sequence[Mapping[str, Any]]], score: Callable[[str, list[str]], Any]
) -> list[Row]:
    """Figure 4: the mean score of ever longer parts of the same articles, equally many from each side."""
    count, rows = min(map(len, articles.values())), []
    for part, cut in PARTS.items():
        texts = {side: [cut(article) for article in own[:count]] for side, own in articles.items()}
        if count and all(all(own) for own in texts.values()):
            for side, own in texts.items():
                estimate = mean_estimate(score(f"score {side}, {part}", own))
                rows.append({"part": part, "side": side, "articles": count, **estimate.named("bias")})
    return rows


def with_headlines_first(articles: Sequence[Mapping[str, Any]]) -> list[Any]:
    return sorted(articles, key=lambda article: not article["headline"])
