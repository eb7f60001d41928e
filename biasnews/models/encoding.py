"""Texts into padded batches of like length, for encoders such as RoBERTa."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from biasnews.data.formats import token_ids
from biasnews.data.packing import length_batches
from biasnews.data.text import PARAGRAPH_BREAK
from biasnews.errors import UserError
from biasnews.metrics.intervals import Floats
from biasnews.models.compute import Compute


def opening_tokens(tokenizer: Any, texts: Sequence[str], max_tokens: int) -> list[list[int]]:
    limit = min(max_tokens, tokenizer.model_max_length)
    return tokenizer(list(texts), truncation=True, max_length=limit)["input_ids"] if texts else []


class Windowing:
    """Cuts a long text into windows, each between the tokenizer's own opening and closing tokens.

    A `cloze` is a sentence whose `_` stands for the mask token. It ends each window, if the model has one.
    """

    def __init__(self, tokenizer: Any, window_tokens: int, cloze: str | None = None) -> None:
        self.tokenizer = tokenizer
        frame = tokenizer("")["input_ids"]
        self.opening, self.closing = frame[: len(frame) // 2], frame[len(frame) // 2 :]
        if cloze and tokenizer.mask_token_id is not None:
            before, _, after = cloze.partition("_")
            lead, rest = self.encode([PARAGRAPH_BREAK + before.rstrip(), after])
            self.closing = [*lead, tokenizer.mask_token_id, *rest, *self.closing]
        self.size = min(window_tokens, tokenizer.model_max_length) - len(self.opening) - len(self.closing)
        if self.size < 1:
            raise UserError(f"scorer.cloze leaves no room for text in a window of {window_tokens} tokens")

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        return token_ids(self.tokenizer, texts)

    def at(self, tokens: list[int], place: float) -> list[int]:
        """A full window: the first at place 0, the last at place 1."""
        start = round(place * max(len(tokens) - self.size, 0))
        return [*self.opening, *tokens[start : start + self.size], *self.closing]

    def cover(self, tokens: list[int], max_windows: int | None) -> list[list[int]]:
        """The fewest equal windows that hold every token, or `max_windows` of them, spread evenly."""
        count = max(-(-len(tokens) // self.size), 1)
        edges = np.linspace(0, len(tokens), count + 1).round().astype(int)
        kept = np.linspace(0, count, min(count, max_windows or count), endpoint=False).astype(int)
        return [self.at(tokens[edges[number] : edges[number + 1]], 0) for number in kept]


def choose_attention(network: Any, compute: Compute) -> None:
    """On a CPU, plain bf16 products are quicker than the fused kernel."""
    if compute.device.type == "cpu" and compute.dtype == torch.bfloat16:
        network.set_attn_implementation("eager")


def padded(sequences: Sequence[Sequence[int]], config: Any, device: torch.device) -> tuple[Tensor, Tensor]:
    """Token ids, and the mask of real tokens: both [sequences, longest]."""
    rows = [torch.tensor(tokens) for tokens in sequences]
    tokens = pad_sequence(rows, batch_first=True, padding_value=config.pad_token_id or 0)
    mask = pad_sequence([torch.ones_like(row) for row in rows], batch_first=True)
    return tokens.to(device), mask.to(device)


@torch.inference_mode()
def score_in_batches(
    score: Callable[[list[list[int]]], Tensor], sequences: Sequence[list[int]], compute: Compute
) -> Floats:
    """The score, or the row of scores, of each sequence, in the order given."""
    batches = list(length_batches(list(map(len, sequences)), compute.batch_tokens, padded=True))
    scores = torch.cat([score([sequences[index] for index in batch]) for batch in batches])
    return scores.double().cpu().numpy()[np.argsort(np.concatenate(batches))]
