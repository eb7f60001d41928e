"""Choose the next token, with each row's randomness its own."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from biasnews.config import Decoding
from biasnews.files import digest


def sample_random(seed: int, article_id: str) -> np.random.Generator:
    """A sample's randomness comes from the run's seed and the article, never from its batch."""
    return np.random.default_rng(int(digest([seed, article_id]), 16))


def next_tokens(logits: Tensor, decoding: Decoding, randoms: Sequence[np.random.Generator]) -> Tensor:
    """[rows, vocabulary] -> [rows]. Temperature applies first, then top-k, then top-p."""
    if decoding.temperature == 0:
        return logits.argmax(dim=-1)
    if decoding.temperature != 1:
        logits = logits / decoding.temperature
    if decoding.top_k is None or decoding.top_k >= logits.shape[-1]:
        return _nucleus(logits.softmax(dim=-1), decoding.top_p, randoms)
    top, tokens = logits.topk(decoding.top_k)
    return tokens.gather(-1, _nucleus(top.softmax(dim=-1), decoding.top_p, randoms)[:, None])[:, 0]


def _nucleus(probs: Tensor, top_p: float, randoms: Sequence[np.random.Generator]) -> Tensor:
    """Exact nucleus sampling by rejection, with no sort.

    A token is in the nucleus if the tokens ranked above it hold less than `top_p`. A draw outside it rules
    out every token ranked at or below that one, so the few rows that draw again soon succeed.
    """
    tokens = _draw(probs, randoms)
    chosen = probs.gather(-1, tokens[:, None])  # [rows, 1]
    # One cheap pass settles most rows: counting all of a token's ties against it is an upper bound.
    bound = torch.where(probs >= chosen, probs, 0).sum(dim=-1) - chosen[:, 0]
    rows = ((bound >= top_p) | (chosen[:, 0] == 0)).nonzero()[:, 0]
    probs = probs[rows]
    columns = torch.arange(probs.shape[-1], device=probs.device)
    while len(rows):
        drawn = tokens[rows, None]
        chosen = probs.gather(-1, drawn)
        above = probs * ((probs > chosen) | ((probs == chosen) & (columns < drawn)))
        outside = (above.sum(dim=-1) >= top_p) | (chosen[:, 0] == 0)
        rows, probs = rows[outside], above[outside]
        tokens[rows] = _draw(probs, [randoms[row] for row in rows.tolist()])
    return tokens


def _draw(weights: Tensor, randoms: Sequence[np.random.Generator]) -> Tensor:
    cumulative = weights.cumsum(dim=-1)
    shares = weights.new_tensor([1 - random.random() for random in randoms])  # In (0, 1].
    return torch.searchsorted(cumulative, shares[:, None] * cumulative[:, -1:])[:, 0]
