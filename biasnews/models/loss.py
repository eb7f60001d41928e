"""Cross-entropy over a large vocabulary, without ever holding all the logits."""

from typing import Any

import torch
from torch import Tensor

CHUNK_TOKENS = 1024


def centred(head_weight: Tensor) -> Tensor:
    """The output layer minus its mean row: the same probabilities, from logits near zero.

    GPT-2's logits lie near -100, where bf16 has steps of 0.5. That alone would raise perplexity and tie ranks.
    """
    return head_weight - head_weight.mean(dim=0)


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
        head = centred(weight).to(dtype)
        loss = hidden.new_zeros((), dtype=torch.float32)
        hidden_grads = []
        weight_grad = weight.new_zeros(weight.T.shape) if training and ctx.needs_input_grad[1] else None
        for inputs, wanted in zip(
            hidden.to(dtype).split(CHUNK_TOKENS), targets.split(CHUNK_TOKENS), strict=True
        ):
            log_probs = (inputs @ head.T).log_softmax(dim=-1, dtype=torch.float32)
            at_targets = (torch.arange(len(wanted), device=wanted.device), wanted)
            loss -= log_probs[at_targets].sum()
            if training:
                logit_grad = log_probs.exp_()
                logit_grad[at_targets] -= 1
                logit_grad = logit_grad.to(dtype)
                hidden_grads.append((logit_grad @ head).to(hidden.dtype))
                if weight_grad is not None:
                    weight_grad += inputs.T.contiguous() @ logit_grad
        if training:
            ctx.save_for_backward(torch.cat(hidden_grads), weight_grad)
        return loss

    @staticmethod
    def backward(ctx: Any, *upstream: Tensor) -> tuple[Tensor | None, ...]:
        hidden_grad, weight_grad = ctx.saved_tensors
        if weight_grad is not None:
            weight_grad = weight_grad.T.contiguous().mul_(upstream[0])
        return hidden_grad * upstream[0], weight_grad, None, None, None
