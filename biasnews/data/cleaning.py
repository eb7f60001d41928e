"""Remove what an outlet adds to every article, since a model could learn the outlet instead of the slant."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

import xxhash

from biasnews.articles import Article
from biasnews.data.text import PARAGRAPH_BREAK, sentences

MIN_STORIES = 5
"""Text is boilerplate once it stands in this many unrelated stories."""

_DIGITS = re.compile(r"\d+")
_SUFFIX = re.compile(r"(.+) [-|–—] ([^|–—]{2,40})")
_QUOTATION = tuple("\"“‘'")


def strip_boilerplate(bodies: Sequence[str], stories: Sequence[int]) -> tuple[list[str], Counter[str]]:
    """The bodies without their repeated paragraphs, and how often each was removed.

    `stories` numbers the near-duplicate clusters, so that the copies of one wire story count once.
    """
    seen: dict[int, set[int]] = defaultdict(set)
    for body, story in zip(bodies, stories, strict=True):
        seen[story].update(
            passage_identity(part) for part in passages(body) if not part.startswith(_QUOTATION)
        )
    counts = Counter(identity for identities in seen.values() for identity in identities)

    cleaned, removed = [], Counter[str]()
    for body in bodies:
        kept, repeated = list[str](), list[str]()
        for part in passages(body):
            (repeated if counts[passage_identity(part)] >= MIN_STORIES else kept).append(part)
        # When most of a text repeats, as in a templated report, the repetition is the text.
        if 2 * sum(map(len, repeated)) > len(body):
            cleaned.append(body)
        else:
            cleaned.append("".join(kept).strip())
            removed.update(part.strip() for part in repeated)
    return cleaned, removed


def passages(body: str) -> list[str]:
    """Paragraphs, or sentences where a corpus has lost its line breaks."""
    if PARAGRAPH_BREAK not in body:
        return sentences(body)
    return [paragraph + PARAGRAPH_BREAK for paragraph in body.split(PARAGRAPH_BREAK)]


def passage_identity(part: str) -> int:
    """Stored with each scorer. Digits are left out, since copyright lines differ by their year."""
    return xxhash.xxh3_64_intdigest(_DIGITS.sub("0", part.strip()).encode())


def strip_outlet_suffixes(articles: Sequence[Article]) -> list[str]:
    """The headlines without an ending such as " - Breitbart" that names the outlet or keeps recurring."""
    matches = {article["headline"]: _SUFFIX.fullmatch(article["headline"]) for article in articles}
    counts = Counter(match[2] for match in matches.values() if match and match[2][0].isupper())

    def stripped(article: Article) -> str:
        headline = article["headline"]
        while match := _SUFFIX.fullmatch(headline):
            if counts[match[2]] < MIN_STORIES and not _names_outlet(match[2], article):
                break
            headline = match[1]
        return headline

    return [stripped(article) for article in articles]


def _names_outlet(suffix: str, article: Article) -> bool:
    domain = article["domain"] or ""
    names = [article["publication"] or "", domain, *domain.split(".")[:-1]]
    return _letters(suffix) in {_letters(name) for name in names} - {""}


def _letters(name: str) -> str:
    return re.sub(r"\W", "", name.lower()).removeprefix("the")
