"""The scorer's network: an encoder, its pooled token states, and two outputs: lean and intensity."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import smooth_l1_loss, softplus

from biasnews.models.compute import Compute
from biasnews.models.encoding import choose_attention, padded
from biasnews.models.loading import load_encoder, load_tokenizer
from biasnews.models.scorer_card import UNIT


@dataclass(frozen=True)
class RatedText:
    tokens: list[int]
    rating: float
    is_class: bool
    """Then the rating's sign is known, but not its size."""

    def __len__(self) -> int:
        return len(self.tokens)


class BiasNetwork(nn.Module):
    def __init__(self, name: str, compute: Compute) -> None:
        super().__init__()
        self.network = load_encoder(name)
        self.compute, self.tokenizer = compute, load_tokenizer(name)
        choose_attention(self.network, compute)
        self.head = nn.Linear(self.network.config.hidden_size, 2)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)

    def predict(self, sequences: Sequence[Sequence[int]]) -> Tensor:
        """[texts, 2]: the rating, and its distance from zero, in `UNIT`s."""
        tokens, mask = padded(sequences, self.network.config, self.compute.device)
        with self.compute.autocast():
            states = self.network(tokens, attention_mask=mask).last_hidden_state  # [texts, tokens, width]
        # The mean of the states, plus that of the cloze's blank, where pretraining already gathers the slant.
        shares = mask / mask.sum(dim=1, keepdim=True)
        if self.tokenizer.mask_token_id is not None:
            shares = shares + (tokens == self.tokenizer.mask_token_id)
        return self.head((states.float() * shares[..., None]).sum(dim=1))

    def forward(self, texts: Sequence[RatedText]) -> Tensor:
        """The summed loss while training, and otherwise the summed absolute error in points of bias."""
        lean, intensity = self.predict([text.tokens for text in texts]).T
        targets = lean.new_tensor([text.rating / UNIT for text in texts])
        if not self.training:
            return (lean - targets).abs().sum() * UNIT
        is_class = lean.new_tensor([text.is_class for text in texts], dtype=torch.bool)
        wrong_side = softplus(-2 * lean * targets.sign()) / 2
        losses = torch.where(
            is_class & (targets != 0), wrong_side, smooth_l1_loss(lean, targets, reduction="none")
        )
        return (losses + ~is_class * smooth_l1_loss(intensity, targets.abs(), reduction="none") / 2).sum()
