"""Remove what an outlet adds to every article, since a model could learn the outlet instead of the slant."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import xxhash
from numpy.typing import NDArray

from biasnews.data.text import PARAGRAPH_BREAK, sentences

MIN_STORIES = 5
"""Text is boilerplate once it stands in this many unrelated stories."""

_DIGITS = re.compile(r"\d+")
_SUFFIX = re.compile(r"(.+) [-|–—] ([^|–—]{2,40})")
_QUOTATION = tuple("\"“‘'")


class Boilerplate:
    def __init__(self, identities: Collection[int]) -> None:
        self.identities = frozenset(identities)
        self.removed: Counter[str] = Counter()

    @classmethod
    def among(cls, identities: NDArray[np.uint64]) -> Boilerplate:
        """From each story's `passage_identities`, end to end. They are sorted in place."""
        identities.sort()
        reach = MIN_STORIES - 1
        return cls(np.unique(identities[reach:][identities[reach:] == identities[:-reach]]).tolist())

    def strip(self, body: str) -> str:
        kept, repeated = list[str](), list[str]()
        for part in passages(body):
            (repeated if passage_identity(part) in self.identities else kept).append(part)
        # When most of a text repeats, as in a templated report, the repetition is the text.
        if 2 * sum(map(len, repeated)) > len(body):
            return body
        self.removed.update(part.strip() for part in repeated)
        return "".join(kept).strip()


def passage_identities(body: str) -> set[int]:
    return {passage_identity(part) for part in passages(body) if not part.startswith(_QUOTATION)}


def passages(body: str) -> list[str]:
    """Paragraphs, or sentences where a corpus has lost its line breaks."""
    if PARAGRAPH_BREAK not in body:
        return sentences(body)
    return [paragraph + PARAGRAPH_BREAK for paragraph in body.split(PARAGRAPH_BREAK)]


def passage_identity(part: str) -> int:
    """Stored with each scorer. Digits are left out, since copyright lines differ by their year."""
    return xxhash.xxh3_64_intdigest(_DIGITS.sub("0", part.strip()).encode())


class OutletSuffixes:
    """Endings of headlines, such as " - Breitbart", that name the outlet or keep recurring."""

    def __init__(self) -> None:
        self.headlines: dict[str, set[int]] = defaultdict(set)

    def count(self, headline: str) -> None:
        match = _SUFFIX.fullmatch(headline)
        if match and match[2][0].isupper() and len(self.headlines[match[2]]) < MIN_STORIES:
            self.headlines[match[2]].add(hash(headline))

    def strip(self, article: Mapping[str, Any]) -> str:
        headline = article["headline"]
        while match := _SUFFIX.fullmatch(headline):
            if len(self.headlines.get(match[2], ())) < MIN_STORIES and not _names_outlet(match[2], article):
                break
            headline = match[1]
        return headline


def _names_outlet(suffix: str, article: Mapping[str, Any]) -> bool:
    domain = article["domain"] or ""
    names = [article["publication"] or "", domain, *domain.split(".")[:-1]]
    return _letters(suffix) in {_letters(name) for name in names} - {""}


def _letters(name: str) -> str:
    return re.sub(r"\W", "", name.lower()).removeprefix("the")
