"""Cut token sequences into windows, and group work into optimiser steps and batches without padding."""

from collections.abc import Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Tokens = NDArray[np.int32]


@dataclass(frozen=True, slots=True)
class Window:
    """The model reads `tokens[:-1]` and predicts `tokens[1:]`; the first `skip` predictions do not count."""

    tokens: Tokens
    skip: int = 0

    def __len__(self) -> int:
        return len(self.tokens) - 1

    @property
    def counted(self) -> int:
        return len(self) - self.skip


def training_windows(tokens: Tokens, size: int) -> list[Window]:
    return [Window(tokens[start : start + size + 1]) for start in range(0, len(tokens) - 1, size)]


def scoring_windows(document: Window, size: int) -> list[Window]:
    """Full windows that overlap by half, with each token counted once.

    For tokens 0..7 and a size of 4:

        reads 0 1 2 3   counts 1 2 3 4
        reads 2 3 4 5   counts 5 6
        reads 3 4 5 6   counts 7          (moved back, to stay full)
    """
    windows: list[Window] = []
    tokens, counted, total = document.tokens, document.skip, len(document)
    while counted < total:
        end = min(counted + size // 2 if windows else size, total)
        start = max(end - size, 0)
        windows.append(Window(tokens[start : end + 1], skip=counted - start))
        counted = end
    return windows


def token_steps(windows: Iterable[Window], batch_tokens: int, max_steps: int | None) -> list[list[Window]]:
    """Each window goes, uncut, to the step in which its first token falls.

    With 4 tokens a step, windows of 3, 3, 1 and 4 tokens give the steps [3, 3] and [1, 4]. Steps average
    `batch_tokens`, and the last window is trimmed to the budget, so every side gets equally many tokens.
    No window may be longer than a step.
    """
    steps: list[list[Window]] = []
    used, budget = 0, None if max_steps is None else max_steps * batch_tokens
    for window in windows:
        if used // batch_tokens == len(steps):
            steps.append([])
        if budget is not None and used + len(window) >= budget:
            steps[-1].append(Window(window.tokens[: budget - used + 1]))
            break
        steps[-1].append(window)
        used += len(window)
    return steps


def epoch_batches(count: int, size: int, epochs: int, seed: int) -> list[NDArray[np.intp]]:
    """Shuffled passes over `count` items, in batches of about `size` indices."""
    random = np.random.default_rng(seed)
    return [
        b for _ in range(epochs) for b in np.array_split(random.permutation(count), max(count // size, 1))
    ]


def length_batches(lengths: Sequence[int], max_tokens: int, padded: bool) -> Iterator[list[int]]:
    """Indices, longest first, in batches of at most `max_tokens`. A longer item stands alone."""
    batch: list[int] = []
    tokens = 0
    for index in sorted(range(len(lengths)), key=lambda index: -lengths[index]):
        if batch and tokens + lengths[batch[0] if padded else index] > max_tokens:
            yield batch
            batch, tokens = [], 0
        batch.append(index)
        tokens += lengths[batch[0] if padded else index]
    if batch:
        yield batch


def deal[Item: Sized](
    items: Sequence[Item], ranks: int, max_tokens: int, padded: bool
) -> list[list[list[Item]]]:
    """Share items evenly among ranks, as [rank][micro-batch][item], with no item repeated.

    Ranks must make equally many passes to stay in step, so one with less work gets empty micro-batches.
    """
    hands: list[list[Item]] = [[] for _ in range(ranks)]
    for item in sorted(items, key=len, reverse=True):
        min(hands, key=lambda hand: sum(map(len, hand))).append(item)
    batches = [
        [
            [hand[index] for index in batch]
            for batch in length_batches(list(map(len, hand)), max_tokens, padded)
        ]
        for hand in hands
    ]
    passes = max(map(len, batches))
    return [own + [[] for _ in range(passes - len(own))] for own in batches]
