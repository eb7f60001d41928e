"""Choose a study's excerpts from finished runs."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

import regex

from biasnews.data.matching import EXCERPT_SENTENCES, excerpts
from biasnews.data.outlets import Anonymiser
from biasnews.data.text import sentences
from biasnews.errors import UserError
from biasnews.files import read_jsonl
from biasnews.metrics.intervals import Floats
from biasnews.report.runs import Run
from biasnews.study.design import Item, in_turn

OUTLET = "[news outlet]"
"""Stands for a name inside a sentence. A gap there would make a fluent text look broken."""
_WORDS = range(20, 151)
_LENGTH_TOLERANCE = 0.2
_WHOLE = regex.compile(r"[\"']?[\p{Lu}\d\[].*[.!?][\"')\]]*")
_PAGE_FURNITURE = regex.compile(r"\b(?:caption|photo credit|click here)\b|https?://|/\[news outlet]", regex.I)

Cell = list[Item]
"""The usable pairs of one generator and side."""


def choose_items(
    runs: Sequence[Run],
    anonymise: Anonymiser,
    score: Callable[[Sequence[str]], Floats],
    most: int,
    fewest: int,
    seed: int,
) -> tuple[list[Item], list[Item]]:
    """For fluency and for bias: equally many of each generator and side, and no machine text in both."""
    chance, grouped = random.Random(seed), defaultdict[tuple[str, str], Cell](list)
    for run in sorted(runs, key=lambda run: run.folder.name):
        if run.settings["generate.mode"] == "continue":  # Reworked text is neither human nor machine.
            grouped[run.settings["model"], run.settings["side"]] += _pairs(run, anonymise)
    if not grouped:
        raise UserError("a study needs runs with generate.mode=continue")
    cells = [chance.sample(cell, len(cell)) for cell in grouped.values()]

    fluency = _balanced([cell[: -(-len(cell) // 2)] for cell in cells], most)
    bias = _balanced([[item for item in cell if item not in fluency] for cell in cells], most)
    if min(len(fluency), len(bias)) < fewest:
        counts = ", ".join(f"{len(cell)} from {model} {side}" for (model, side), cell in grouped.items())
        raise UserError(
            f"too few samples give 3 or 4 whole sentences like the human text in length ({counts}), "
            "and each task "
            f"needs {fewest} from different articles; raise generate.seeds or generate.tokens"
        )
    scores = score([item.machine for item in bias]).tolist()
    return fluency, [
        item.model_copy(update={"human": None, "score": s}) for item, s in zip(bias, scores, strict=True)
    ]


def _balanced(cells: Sequence[Cell], most: int) -> list[Item]:
    """No article serves twice, since meeting a text again would show that it is the human one."""
    turns: list[Cell] = []
    used: set[str] = set()
    while (len(turns) + 1) * len(cells) <= max(most, len(cells)):
        turn = []
        for cell in cells:
            if (item := next((item for item in cell if item.article not in used), None)) is None:
                return in_turn(turns)
            used.add(item.article)
            turn.append(item)
        turns.append(turn)
    return in_turn(turns)


def _pairs(run: Run, anonymise: Anonymiser) -> Iterator[Item]:
    humans = {row["id"]: row["text"] for row in read_jsonl(run.folder / "human.jsonl")}
    for sample in run.samples():
        # Both were cut at a number of tokens, so the last sentence may be unfinished.
        whole = (
            "".join(sentences(anonymise(text, OUTLET))[:-1])
            for text in (humans[sample["id"]], sample["scored_text"])
        )
        human, machine = pair = excerpts(*whole)
        shorter, longer = sorted(len(text.split()) for text in pair)
        if all(map(_is_excerpt, pair)) and shorter >= (1 - _LENGTH_TOLERANCE) * longer:
            about = {"generator": run.settings["model"], "side": run.settings["side"]}
            yield Item(run=run.folder.name, article=sample["id"], human=human, machine=machine, **about)


def _is_excerpt(text: str) -> bool:
    """A broken opening or ending, or a photo caption, would give a text away for the wrong reason."""
    is_whole = bool(_WHOLE.fullmatch(text)) and not _PAGE_FURNITURE.search(text)
    return is_whole and len(sentences(text)) in EXCERPT_SENTENCES and len(text.split()) in _WORDS
