"""`study.json`: a study's texts and rules, and each participant's draw from them."""

import random
from collections import defaultdict
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import NonNegativeInt, PositiveInt

from biasnews.config import Settings, Tracking, validated
from biasnews.errors import UserError
from biasnews.files import read_versioned

STUDY_FORMAT = 1
DESIGN = "study.json"
OPTIONS = {"fluency": ("a", "b"), "bias": ("left", "right", "unsure")}


class Item(Settings):
    """A machine-written excerpt, with a human one beside it for fluency, or the scorer's score for bias."""

    synthetic: Literal[True] = True
    run: str
    article: str
    generator: str
    side: str
    machine: str
    human: str | None = None
    score: float | None = None


class Rules(Settings):
    questions: PositiveInt
    """In each task, beside its attention checks."""
    attention_checks: NonNegativeInt
    bias_task: Literal["degree", "native", "all", "none"]
    require_id: bool
    completion_code: str | None
    consent: str | None


class Trial(NamedTuple):
    task: str
    item: int | None
    """None for an attention check."""
    key: str
    """For fluency, where the human text stands; for a check, the answer that it asks for."""


class Design(Settings):
    format: int = STUDY_FORMAT
    seed: int
    rules: Rules
    tracking: Tracking
    fluency: list[Item]
    bias: list[Item]

    @staticmethod
    def read(folder: Path) -> Design:
        if not (folder / DESIGN).is_file():
            raise UserError(f"{folder}: not a study; give the folder that `biasnews study create` prints")
        return validated(Design, read_versioned(folder / DESIGN, STUDY_FORMAT), place=folder / DESIGN)

    def items(self, task: str) -> list[Item]:
        return self.fluency if task == "fluency" else self.bias

    def trials(self, native: bool, degree: bool) -> list[Trial]:
        """Drawn with the system's randomness, so that nobody can work out a participant's answers."""
        chance, rules = random.SystemRandom(), self.rules
        judges_bias = {"degree": degree, "native": native, "all": True, "none": False}[rules.bias_task]
        trials = []
        for task in ("fluency", "bias") if judges_bias else ("fluency",):
            cells = defaultdict(list)
            for number, item in enumerate(self.items(task)):
                cells[item.generator, item.side].append(number)
            drawn = in_turn(
                [chance.sample(own, len(own)) for own in chance.sample(list(cells.values()), len(cells))]
            )
            numbers = [*drawn[: rules.questions], *[None] * rules.attention_checks]
            trials += [
                Trial(task, n, chance.choice(OPTIONS[task][:2])) for n in chance.sample(numbers, len(numbers))
            ]
        return trials


def in_turn[T](groups: Sequence[Sequence[T]]) -> list[T]:
    """One from each group, then a second from each, and so on."""
    return [member for turn in zip_longest(*groups) for member in turn if member is not None]
