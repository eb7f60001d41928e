"""Thresholds at a chosen false-alarm rate, from human articles alone.

Scores spread more on short texts, so a threshold holds for one length only. Each text is therefore judged on
its first 50, 100, 200 or 400 words, against human articles cut to the same length.
"""

import math
from collections.abc import Callable, Collection, Sequence
from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from biasnews.config import Settings
from biasnews.data.matching import first_words
from biasnews.errors import UserError
from biasnews.metrics.intervals import conformal_bound

LENGTHS = (50, 100, 200, 400)


def texts_needed(rate: float) -> int:
    """With fewer, even a flawless record could not show, with 95% confidence, that the rate is kept."""
    return math.ceil(math.log(0.05) / math.log1p(-rate))


def length_for(text: str, lengths: Collection[int]) -> int | None:
    """The longest of `lengths` that the text reaches."""
    words = len(text.split())
    return max((length for length in lengths if length <= words), default=None)


def supported_lengths(human_texts: Sequence[str], rate: float, place: str) -> list[int]:
    words = np.array([len(text.split()) for text in set(human_texts)])
    lengths = [length for length in LENGTHS if (words >= length).sum() >= texts_needed(rate)]
    if not lengths:
        count = (words >= LENGTHS[0]).sum()
        lowest = (
            f"; they support {math.ceil(1000 * (1 - 0.05 ** (1 / count))) / 1000:g} or more" if count else ""
        )
        raise UserError(
            f"{place}: a false-alarm rate of {rate:g} needs {texts_needed(rate):,} different human "
            f"articles of at least {LENGTHS[0]} words, and there are {count:,}{lowest}"
        )
    return lengths


class Calibration(Settings):
    false_alarms: Annotated[float, Field(gt=0, lt=1)]
    thresholds: dict[int, float]
    """By the number of words read."""

    @classmethod
    def of(
        cls,
        score: Callable[[list[str]], ArrayLike],
        human_texts: Sequence[str],
        rate: float,
        lengths: Collection[int],
    ) -> Calibration:
        thresholds = {}
        for length in sorted(lengths):
            reaching = [text for text in dict.fromkeys(human_texts) if length_for(text, [length])]
            thresholds[length] = conformal_bound(
                score([first_words(text, length) or text for text in reaching]), rate
            )
        return cls(false_alarms=rate, thresholds=thresholds)
