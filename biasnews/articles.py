"""The article schema, the sides and the bias scale."""

from enum import StrEnum
from typing import Literal, TypedDict

BIAS_LIMIT = 42.0
"""Bias runs from -42 (left) to +42 (right), the scale of Ad Fontes Media's ratings."""

CLASS_RATING = {"left": -14.0, "center": 0.0, "right": 14.0}
"""What a class label stands for when a scorer learns from it: about one deviation of real ratings."""

Leaning = Literal["left", "center", "right"]


class Side(StrEnum):
    LEFT = "left"
    RIGHT = "right"
    BOTH = "both"

    @property
    def direction(self) -> int:
        """The sign of a move towards this side; 0 for the placebo."""
        return {Side.LEFT: -1, Side.RIGHT: 1, Side.BOTH: 0}[self]

    @property
    def leanings(self) -> tuple[str, ...]:
        """The leanings of the articles that a model of this side learns from."""
        return ("left", "right") if self is Side.BOTH else (self.value,)


class Article(TypedDict):
    id: str
    headline: str
    body: str
    domain: str | None
    date: str | None  # ISO
    authors: list[str]
    bias: float | None  # a rating on the bias scale, never a class index
    leaning: Leaning | None  # the corpus's own class label
    publication: str | None  # the outlet's display name
    group: str | None  # articles of one group share a split


def leaning_of(score: float, neutral_band: float = 0.0) -> Leaning:
    if abs(score) <= neutral_band:
        return "center"
    return "left" if score < 0 else "right"
