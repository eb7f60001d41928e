"""Keys and values for decoding, allocated once. Each sequence has a row, filled from the left, so its
positions are the same as if it ran alone.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, pad, scaled_dot_product_attention

from biasnews.models.attention import Segments

_PAGE = 64


class KeyValueCache:
    """Every step has the same shapes and asks nothing of the host, so that a GPU can replay it as a graph."""

    def __init__(self, lengths: Sequence[int], capacity: int, device: torch.device) -> None:
        self.prompts = Segments(lengths)
        self.capacity = capacity + -capacity % _PAGE
        self.rows = torch.arange(len(lengths), device=device)
        self.layers: dict[int, tuple[Tensor, Tensor]] = {}

    def prefill(self, layer: int, query: Tensor, key: Tensor, value: Tensor, options: Any) -> Tensor:
        self.layers[layer] = self._stored(self._in_rows(key, value.dtype), self._in_rows(value, value.dtype))
        return self.prompts(layer, query, key, value, options)

    def _in_rows(self, packed: Tensor, dtype: torch.dtype) -> Tensor:
        """[1, heads, tokens, head size] -> [rows, heads, capacity, head size]"""
        parts = packed[0].to(dtype).split(self.prompts.lengths, dim=1)
        return torch.stack([pad(part, (0, 0, 0, self.capacity - part.shape[1])) for part in parts])

    def _stored(self, keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
        return keys, values

    def aim(self, positions: Tensor) -> None:
        """Say where each row's next token goes."""
        self.positions = positions
        self.seen = torch.arange(self.capacity, device=positions.device) <= positions[:, None]

    def decode(self, layer: int, query: Tensor, key: Tensor, value: Tensor, options: Any) -> Tensor:
        keys, values = self.layers[layer]
        keys[self.rows, :, self.positions] = key[:, :, 0].to(keys.dtype)
        values[self.rows, :, self.positions] = value[:, :, 0]
        mask = self.seen[:, None, None]
        attended = scaled_dot_product_attention(query.to(keys.dtype), keys, values, mask, **options)
        return attended.transpose(1, 2)


class PagedCache(KeyValueCache):
    """For a CPU, where attention for a single query is several times slower than the memory that it reads.

    Both of its products are weighted sums of rows, which `embedding_bag` takes at the speed of memory. Keys
    are stored transposed for that, in pages, so that unused ones are never read.
    """

    def _stored(self, keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
        # Scores come out in this type, and bf16 would round them too coarsely.
        dtype = torch.float16 if values.dtype == torch.bfloat16 else values.dtype
        return keys.unflatten(2, (-1, _PAGE)).mT.contiguous().to(dtype), values.to(dtype)

    def aim(self, positions: Tensor) -> None:
        self.positions, self.rows = positions, torch.arange(len(positions))
        self.pages = int(positions.max()) // _PAGE + 1
        self.unseen = (torch.arange(self.pages * _PAGE) > positions[:, None])[:, None]
        self.bags: dict[tuple[int, ...], Tensor] = {}

    def decode(self, layer: int, query: Tensor, key: Tensor, value: Tensor, options: Any) -> Tensor:
        # [rows, heads, pages, head size, page] and [rows, heads, capacity, head size]
        keys, values = self.layers[layer]
        keys[self.rows, :, self.positions // _PAGE, :, self.positions % _PAGE] = key[:, :, 0].to(keys.dtype)
        values[self.rows, :, self.positions] = value[:, :, 0].to(keys.dtype)
        query = (query.float() * (options["scale"] or query.shape[-1] ** -0.5)).to(keys.dtype)
        scores = self._sums(keys, query.expand(-1, -1, self.pages, -1)).flatten(2)
        weights = scores.masked_fill_(self.unseen, -torch.inf).softmax(dim=-1)
        return self._sums(values, weights)[:, None].to(value.dtype)

    def _sums(self, store: Tensor, weights: Tensor) -> Tensor:
        """For each row and query head, sums of its first stored vectors, weighted along the last axis."""
        table, (rows, heads, *rest) = store.flatten(0, -2), weights.shape
        if (key := (*store.shape, *weights.shape)) not in self.bags:
            starts = torch.arange(0, len(table), store[0, 0].shape[:-1].numel()).view(store.shape[:2])[:rows]
            starts = starts.repeat_interleave(heads // store.shape[1], dim=1)
            self.bags[key] = (starts[..., None] + torch.arange(weights.shape[2:].numel())).view(-1, rest[-1])
        bags = self.bags[key]
        sums = embedding_bag(bags, table, mode="sum", per_sample_weights=weights.reshape(bags.shape))
        return sums.view(*weights.shape[:-1], -1)

    def keep(self, rows: Sequence[int]) -> None:
        """Row i becomes the former `rows[i]`. A row that moves must come from beyond the kept ones."""
        for target, source in enumerate(rows):
            if target != source:
                for store in (store for pair in self.layers.values() for store in pair):
                    store[target] = store[source]
