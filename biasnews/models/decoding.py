"""Continue a batch of prompts, token by token."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from biasnews.config import Decoding
from biasnews.models.decoders import decoder_for
from biasnews.models.language import LanguageModel
from biasnews.models.sampling import next_tokens


@dataclass(frozen=True)
class Prompt:
    tokens: list[int]
    random: np.random.Generator


@torch.inference_mode()
def continue_prompts(
    model: LanguageModel,
    prompts: Sequence[Prompt],
    decoding: Decoding,
    min_tokens: int,
    max_tokens: int,
    end: int | None = None,
    finished: Callable[[list[int]], bool] = lambda tokens: False,
) -> list[list[int]]:
    """New tokens from a frozen model, without the end token, which is held back until `min_tokens`.

    `end` is the body's unless given, and every other control token is banned. A sample also stops when it is
    `finished`, or where the model's context is full.
    """
    limits = [min(max_tokens, model.context - len(prompt.tokens) + 1) for prompt in prompts]
    capacity = max(len(prompt.tokens) + limit for prompt, limit in zip(prompts, limits, strict=True))
    decoder = decoder_for(model, capacity)
    end = model.format.end if end is None else end
    added = model.format.tokenizer.added_tokens_decoder
    banned = [number for number, token in added.items() if token.special and number != end]

    samples: list[list[int]] = [[] for _ in prompts]
    active = list(range(len(prompts)))
    logits = decoder.start([prompt.tokens for prompt in prompts])
    for step in range(max_tokens):
        logits[:, [*banned, end] if step < min_tokens else banned] = -torch.inf
        logits[:, len(model.format.tokenizer) :] = -torch.inf  # Rows that pad the output layer spell nothing.
        tokens = next_tokens(logits, decoding, [prompts[index].random for index in active])
        going = []
        for row, (index, token) in enumerate(zip(active, tokens.tolist(), strict=True)):
            if token != end:
                samples[index].append(token)
                if len(samples[index]) < limits[index] and not finished(samples[index]):
                    going.append(row)
        if not going:
            break
        rows = _fill_gaps(going)
        active = [active[row] for row in rows]
        logits = decoder.step(rows, tokens[rows])
    return samples


def _fill_gaps(rows: list[int]) -> list[int]:
    """Order rows so that few move: of 0..3, keeping 0, 2 and 3 gives [0, 3, 2]."""
    kept, beyond = set(rows), [row for row in rows if row >= len(rows)]
    return [place if place in kept else beyond.pop() for place in range(len(rows))]
