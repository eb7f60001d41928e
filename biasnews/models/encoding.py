"""Texts into padded batches of like length, for encoders such as RoBERTa."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from biasnews.data.packing import length_batches
from biasnews.metrics.intervals import Floats
from biasnews.models.compute import Compute


def opening_tokens(tokenizer: Any, texts: Sequence[str], max_tokens: int) -> list[list[int]]:
    limit = min(max_tokens, tokenizer.model_max_length)
    return tokenizer(list(texts), truncation=True, max_length=limit)["input_ids"] if texts else []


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
    """One score per sequence, in the order given."""
    scores = np.empty(len(sequences))
    for batch in length_batches(list(map(len, sequences)), compute.batch_tokens, padded=True):
        scores[batch] = score([sequences[index] for index in batch]).float().cpu().numpy()
    return scores
