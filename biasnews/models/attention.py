"""Attention for sequences laid end to end in one row.

transformers builds no mask for an attention function that it does not know, and hands it any extra keyword
of the model's forward call. So the caller decides what each token sees by passing `attend=`.
"""

from collections.abc import Sequence
from typing import Any

import torch
import transformers
from torch import Tensor

from biasnews.models.causal import causal_attention

DELEGATED = "biasnews"
PACKABLE = frozenset({"gpt2", "gpt_neox", "llama"})
"""Families whose tokens meet only in plain causal attention. Each has a parity test."""


def use_delegated_attention(network: Any) -> None:
    transformers.AttentionInterface.register(DELEGATED, _delegate)
    network.set_attn_implementation(DELEGATED)


def _delegate(
    module: Any, query: Tensor, key: Tensor, value: Tensor, mask: None, *, attend: Any, **options: Any
) -> tuple[Tensor, None]:
    # query, key, value: [batch, heads, tokens, head size] -> [batch, tokens, heads, head size]
    kernel_options = {
        "scale": options.get("scaling"),
        "dropout_p": options.get("dropout", 0.0),
        "enable_gqa": query.shape[1] != key.shape[1],
    }
    return attend(module.layer_idx, query, key, value, kernel_options), None


class Segments:
    """Each sequence attends to itself alone, so nothing is padded."""

    def __init__(self, lengths: Sequence[int]) -> None:
        self.lengths = list(lengths)

    def __call__(self, layer: int, query: Tensor, key: Tensor, value: Tensor, options: Any) -> Tensor:
        parts = zip(*(tensor.split(self.lengths, dim=2) for tensor in (query, key, value)), strict=True)
        return torch.cat([causal_attention(*part, **options).transpose(1, 2) for part in parts], dim=1)
