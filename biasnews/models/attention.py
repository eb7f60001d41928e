"""Attention for sequences laid end to end in one row, and for decoding from a preallocated cache.

transformers builds no mask for an attention function that it does not know, and hands it any extra keyword
of the model's forward call. So the caller decides what each token sees by passing `attend=`.
"""

from collections.abc import Sequence
from typing import Any

import torch
import transformers
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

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
    """Each sequence attends to itself alone, in the fused causal kernel: no mask and no padding."""

    def __init__(self, lengths: Sequence[int]) -> None:
        self.lengths = list(lengths)

    def __call__(self, layer: int, query: Tensor, key: Tensor, value: Tensor, options: Any) -> Tensor:
        parts = zip(*(tensor.split(self.lengths, dim=2) for tensor in (query, key, value)), strict=True)
        outputs = [scaled_dot_product_attention(q, k, v, is_causal=True, **options) for q, k, v in parts]
        return torch.cat([output.transpose(1, 2) for output in outputs], dim=1)


class KeyValueCache:
    """One row per sequence, filled from the left, so positions are the same as for a sequence alone."""

    def __init__(self, lengths: Sequence[int], capacity: int, device: torch.device) -> None:
        self.prompts = Segments(lengths)
        self.capacity = capacity
        self.lengths = torch.tensor(lengths, device=device)
        self.layers: dict[int, Tensor] = {}  # [key or value, rows, heads, capacity, head size]

    def prefill(self, layer: int, query: Tensor, key: Tensor, value: Tensor, options: Any) -> Tensor:
        # For a single query, the CPU kernel is more than twice as fast in fp32 as in bf16.
        dtype = torch.float32 if value.is_cpu else value.dtype
        shape = (2, len(self.lengths), key.shape[1], self.capacity, key.shape[3])
        store = self.layers[layer] = key.new_zeros(shape, dtype=dtype)
        for kind, tensor in enumerate((key, value)):
            for row, part in enumerate(tensor[0].split(self.prompts.lengths, dim=1)):
                store[kind, row, :, : part.shape[1]] = part
        return self.prompts(layer, query, key, value, options)

    def advance(self) -> Tensor:
        """Make room for one more token in each row, and return its position."""
        self.positions, self.lengths = self.lengths, self.lengths + 1
        self.rows = torch.arange(len(self.lengths), device=self.lengths.device)
        columns = torch.arange(int(self.lengths.max()), device=self.lengths.device)
        self.mask = (columns < self.lengths[:, None])[:, None, None]
        return self.positions

    def decode(self, layer: int, query: Tensor, key: Tensor, value: Tensor, options: Any) -> Tensor:
        keys, values = self.layers[layer][:, : len(self.rows), :, : self.mask.shape[-1]]
        keys[self.rows, :, self.positions] = key[:, :, 0].to(keys.dtype)
        values[self.rows, :, self.positions] = value[:, :, 0].to(keys.dtype)
        with torch.autocast(query.device.type, enabled=False):
            output = scaled_dot_product_attention(query.to(keys.dtype), keys, values, self.mask, **options)
        return output.transpose(1, 2)

    def keep(self, rows: Sequence[int]) -> None:
        """Row i becomes the former `rows[i]`. A row that moves must come from beyond the kept ones."""
        for target, source in enumerate(rows):
            if target != source:
                for store in self.layers.values():
                    store[:, target] = store[:, source]
        self.lengths = self.lengths[list(rows)]
