"""The detector interface, and the fair footing that human and machine texts are put on."""

import unicodedata
from collections.abc import Callable, Sequence
from typing import Protocol

import regex

from biasnews.metrics.intervals import Floats
from biasnews.models.compute import Compute

Detector = Callable[[Sequence[str]], Floats]
"""Texts in; out come scores [texts], higher for machine, or features [texts, n] to fit a classifier on."""


class DetectorFactory(Protocol):
    def __call__(self, *, compute: Compute) -> Detector: ...


_PLAIN_PUNCTUATION = str.maketrans("“”„‘’‚–—", "\"\"\"'''--")
_INVISIBLE = regex.compile(r"\p{Cf}")


def normalise(text: str) -> str:
    """Remove what tells of the typesetting, not the writer: line breaks, curly quotes, invisible marks."""
    visible = _INVISIBLE.sub("", unicodedata.normalize("NFKC", text))
    return " ".join(visible.translate(_PLAIN_PUNCTUATION).split())


def matched_pair(human: str, machine: str) -> tuple[str, str]:
    """Both texts normalised and cut to the same number of words, so that length gives nothing away."""
    human_words, machine_words = normalise(human).split(), normalise(machine).split()
    length = min(len(human_words), len(machine_words))
    return " ".join(human_words[:length]), " ".join(machine_words[:length])
