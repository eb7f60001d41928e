"""Cross-entropy over a large vocabulary, without ever holding all the logits."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

CHUNK_TOKENS = 1024


def centred(head_weight: Tensor, dtype: torch.dtype) -> Tensor:
    """The output layer minus its mean row: the same probabilities, from logits near zero.

    GPT-2's logits lie near -100, where bf16 has steps of 0.5. That would raise perplexity and tie ranks.
    """
    weight = head_weight.detach()
    return torch.sub(weight, weight.mean(dim=0), out=torch.empty_like(weight, dtype=dtype))


def in_blocks(logits: Tensor, *others: Tensor) -> Iterator[tuple[Tensor, ...]]:
    """The tensors in matching blocks of rows, few enough for a CPU's cache to hold their logits."""
    rows = 16 if logits.is_cpu else len(logits)
    return zip(*(tensor.split(rows) for tensor in (logits, *others)), strict=True)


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
        weight_grad = weight.new_zeros(weight.T.shape) if training and ctx.needs_input_grad[1] else None
        chunks = zip(hidden.to(dtype).split(CHUNK_TOKENS), targets.split(CHUNK_TOKENS), strict=True)
        for inputs, wanted in chunks:
            logits = inputs @ head.T
            loss += _loss_leaving_gradient(logits, wanted)
            if training:
                hidden_grads.append((logits @ head).to(hidden.dtype))
            if weight_grad is not None:
                weight_grad += inputs.T.contiguous() @ logits
        if training:
            ctx.save_for_backward(torch.cat(hidden_grads), weight_grad)
        return loss

    @staticmethod
    def backward(ctx: Any, *upstream: Tensor) -> tuple[Tensor | None, ...]:
        hidden_grad, weight_grad = ctx.saved_tensors
        if weight_grad is not None:
            weight_grad = weight_grad.T.contiguous().mul_(upstream[0])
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
