"""Detectors that cannot read. If one beats chance, something other than the writing gives the texts away."""

import re
from collections.abc import Sequence

import numpy as np

from biasnews.metrics.intervals import Floats
from biasnews.models.compute import Compute

_FORMATTING = [
    re.compile(pattern)
    for pattern in (r"\n", r"[^\S\n]{2}|[^\S\n ]", r"\A\s", r"\s\Z", r"[^\w\s]\Z", r"[“”‘’–—]", r" [,.;:!?] ")
]


class Null:
    def __init__(self, *, compute: Compute) -> None:
        pass


class Length(Null):
    def __call__(self, texts: Sequence[str]) -> Floats:
        return np.log1p([[len(text.split())] for text in texts])


class Formatting(Null):
    """Line breaks, odd spaces, spaces or punctuation at the ends, curly quotes and dashes."""

    def __call__(self, texts: Sequence[str]) -> Floats:
        return np.log1p([[len(pattern.findall(text)) for pattern in _FORMATTING] for text in texts])
