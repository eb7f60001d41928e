"""Causal attention over one sequence.

On a CPU, torch's fused kernel reaches an eighth of the bf16 matrix rate. Plain products over blocks of
queries are twice as fast, and skip the masked half just as well.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

_BLOCK = 128


def causal_attention(
    query: Tensor, key: Tensor, value: Tensor, scale: float | None, dropout_p: float, enable_gqa: bool
) -> Tensor:
    """All are [1, heads, tokens, head size]."""
    if dropout_p or not (value.is_cpu and value.dtype == torch.bfloat16):
        return scaled_dot_product_attention(
            query, key, value, dropout_p=dropout_p, is_causal=True, scale=scale, enable_gqa=enable_gqa
        )
    query = query * (scale or query.shape[-1] ** -0.5)
    # Moving every key alike changes no weight, and keeps the scores small enough for bf16.
    key = key - key.detach().mean(dim=2, keepdim=True)
    if enable_gqa:
        key, value = (part.repeat_interleave(query.shape[1] // part.shape[1], dim=1) for part in (key, value))
    return _InBlocks.apply(*(part[0].to(value.dtype).contiguous() for part in (query, key, value)))[None]


class _InBlocks(torch.autograd.Function):
    """Autograd's own gradient of each slice would fill and add a tensor of full length."""

    @staticmethod
    def forward(ctx: Any, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        future = query.new_full((_BLOCK, _BLOCK), -torch.inf).triu_(1)
        outputs, kept, end = [], [], 0
        for queries in query.split(_BLOCK, dim=1):
            size = queries.shape[1]
            end += size
            scores = queries @ key[:, :end].mT  # [heads, size, end]
            scores[:, :, -size:] += future[:size, :size]
            weights = scores.softmax(dim=-1)
            outputs.append(weights @ value[:, :end])
            if any(ctx.needs_input_grad):
                kept.append(weights)
        ctx.save_for_backward(query, key, value, *kept)
        return torch.cat(outputs, dim=1)

    @staticmethod
    def backward(ctx: Any, *upstream: Tensor) -> tuple[Tensor, ...]:
        query, key, value, *kept = ctx.saved_tensors
        query_grads, key_grad, value_grad = [], torch.zeros_like(key), torch.zeros_like(value)
        blocks = zip(query.split(_BLOCK, dim=1), upstream[0].split(_BLOCK, dim=1), kept, strict=True)
        for queries, grads, weights in blocks:
            end, grads = weights.shape[-1], grads.contiguous()
            value_grad[:, :end] += weights.mT @ grads
            score_grads = torch._softmax_backward_data(grads @ value[:, :end].mT, weights, -1, weights.dtype)
            query_grads.append(score_grads @ key[:, :end])
            key_grad[:, :end] += score_grads.mT @ queries
        return torch.cat(query_grads, dim=1), key_grad, value_grad
