"""Cross-entropy over a large vocabulary, without ever holding all the logits."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

CHUNK_TOKENS = 1024
_ALIGNMENT = 32
_CACHED_NUMBERS = 820_000


def centred(head_weight: Tensor, dtype: torch.dtype) -> Tensor:
    """The output layer minus its mean row: the same probabilities, from logits near zero.

    GPT-2's logits lie near -100, where bf16 has steps of 0.5. That would raise perplexity and tie ranks.
    Rows of zeros round its size up, since an odd vocabulary halves the speed of matrix kernels.
    """
    weight = head_weight.detach()
    mean, rows = weight.mean(dim=0), len(weight)
    head = weight.new_empty((rows + -rows % _ALIGNMENT, weight.shape[1]), dtype=dtype)
    head[rows:] = 0
    for part, out in in_blocks(weight, head[:rows]):
        torch.sub(part, mean, out=out)
    return head


def in_blocks(first: Tensor, *others: Tensor) -> Iterator[tuple[Tensor, ...]]:
    """The tensors in matching blocks of rows, few enough for a CPU's cache to hold the fp32 temporaries."""
    rows = max(_CACHED_NUMBERS // first.shape[1] if first.is_cpu else len(first), 1)
    return zip(*(tensor.split(rows) for tensor in (first, *others)), strict=True)


def summed_cross_entropy(hidden: Tensor, head_weight: Tensor, targets: Tensor, dtype: torch.dtype) -> Tensor:
    """hidden: [tokens, width]; head_weight: [vocabulary, width]; targets: [tokens].

    torch's `linear_cross_entropy` does the same, but takes four times as long in bf16 on a CPU.
    """
    with torch.autocast(hidden.device.type, enabled=False):
        return _ChunkedCrossEntropy.apply(hidden, head_weight, targets, dtype, torch.is_grad_enabled())


class _ChunkedCrossEntropy(torch.autograd.Function):
    """Takes each chunk's gradients in the forward pass, while its logits exist."""

    @staticmethod
    def forward(
        ctx: Any, hidden: Tensor, weight: Tensor, targets: Tensor, dtype: torch.dtype, training: bool
    ) -> Tensor:
        # Centring needs no gradient of its own, since each token's logit gradients sum to zero.
        head = centred(weight, dtype)
        loss = hidden.new_zeros((), dtype=torch.float32)
        hidden_grads = []
        weight_grad = torch.zeros_like(weight) if training and ctx.needs_input_grad[1] else None
        # Rows of zeros give logits of zero, which then serve as gradients of zero.
        rows = pad(hidden.to(dtype), (0, 0, 0, -len(hidden) % _ALIGNMENT))
        size = CHUNK_TOKENS if hidden.is_cpu else 8 * CHUNK_TOKENS
        for inputs, wanted in zip(rows.split(size), targets.split(size), strict=True):
            logits = inputs @ head.T
            loss += _loss_leaving_gradient(logits[: len(wanted), : len(weight)], wanted)
            if training:
                hidden_grads.append((logits @ head).to(hidden.dtype))
            if weight_grad is not None:
                product = (logits.T @ inputs)[: len(weight)]
                for total, part in in_blocks(weight_grad, product):
                    total += part
        if training:
            ctx.save_for_backward(torch.cat(hidden_grads)[: len(hidden)], weight_grad)
        return loss

    @staticmethod
    def backward(ctx: Any, *upstream: Tensor) -> tuple[Tensor | None, ...]:
        hidden_grad, weight_grad = ctx.saved_tensors
        if weight_grad is not None:
            weight_grad.mul_(upstream[0])
        return hidden_grad * upstream[0], weight_grad, None, None, None


def _loss_leaving_gradient(logits: Tensor, targets: Tensor) -> Tensor:
    """The summed loss. `logits` is overwritten with its gradient."""
    losses = []
    for block, wanted in in_blocks(logits, targets[:, None]):
        log_probs = block.log_softmax(dim=-1, dtype=torch.float32)
        chosen = log_probs.gather(-1, wanted)
        losses.append(-chosen.sum())
        block.copy_(log_probs.exp_().scatter_(-1, wanted, chosen.expm1()))
    return torch.stack(losses).sum()
