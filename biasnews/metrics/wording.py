"""Statistics of words: copying, repetition and diversity, and the words that set two classes apart."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import regex

COPIED_WORDS = 8
_WORD = regex.compile(r"\w+(?:['’-]\w+)*")
_CLAUSE_BREAK = regex.compile(r"[^\w\s'’-]|\n| - ")

Words = Sequence[str]


def words_of(text: str) -> list[str]:
    return _WORD.findall(text.lower().replace("’", "'"))


def phrases(words: Words, length: int) -> list[tuple[str, ...]]:
    return list(zip(*(words[start:] for start in range(length)), strict=False))


def copied_shares(samples: Sequence[Words], sources: Iterable[Words]) -> list[float]:
    """For each sample, the share of its words that lie in a run of eight that a source also has."""
    runs = [phrases(words, COPIED_WORDS) for words in samples]
    unmatched = {run for own in runs for run in own}
    for source in sources:  # One at a time, so the training text can be of any size.
        unmatched.difference_update(phrases(source, COPIED_WORDS))
    return [
        len(
            {
                start + step
                for start, run in enumerate(own)
                if run not in unmatched
                for step in range(COPIED_WORDS)
            }
        )
        / max(len(words), 1)
        for words, own in zip(samples, runs, strict=True)
    ]


def repetition(words: Words) -> float:
    """The share of a text's four-word phrases that have already stood in it."""
    every = phrases(words, 4)
    return 1 - len(set(every)) / len(every) if every else 0.0


def diversity(samples: Iterable[Words]) -> float:
    """Different word pairs over all word pairs, across the samples. It falls with their number and length."""
    pairs = [pair for words in samples for pair in phrases(words, 2)]
    return len(set(pairs)) / max(len(pairs), 1)


def discriminativeness(
    first: Collection[str], second: Collection[str], length: int, min_count: int, min_texts: int = 1
) -> list[dict[str, Any]]:
    """Each phrase's rate in `first` over its rate in `second`, highest first (Chen et al. 2018).

    A rate is the count over all phrases of that length in the class, so a larger class gains nothing. Each
    rate is smoothed by as much as one more occurrence in a class of the mean size, so equal rates give
    exactly 1.
    """
    counts, texts = (Counter[tuple[str, ...]](), Counter[tuple[str, ...]]()), Counter[tuple[str, ...]]()
    for own, members in zip(counts, (first, second), strict=True):
        for text in members:
            found = [
                phrase for clause in _CLAUSE_BREAK.split(text) for phrase in phrases(words_of(clause), length)
            ]
            own.update(found)
            texts.update(set(found))
    totals = [max(own.total(), 1) for own in counts]
    smoothing = 2 / sum(totals)
    rows = [
        {
            "phrase": " ".join(phrase),
            "ratio": (counts[0][phrase] / totals[0] + smoothing)
            / (counts[1][phrase] / totals[1] + smoothing),
            "counts": [own[phrase] for own in counts],
        }
        for phrase, spread in texts.items()
        if spread >= min_texts and counts[0][phrase] + counts[1][phrase] >= min_count
    ]
    return sorted(rows, key=lambda row: (-row["ratio"], row["phrase"]))
