"""The bias regressor: an encoder, the mean of its token states, and one linear output."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from biasnews import config
from biasnews.articles import CLASS_RATING
from biasnews.models.compute import Compute
from biasnews.models.encoding import padded
from biasnews.models.loading import load_encoder
from biasnews.models.stepwise import Schedule, StepwiseModule

# The head works in units near one deviation of the ratings. Stored scorers depend on this value.
_UNIT = CLASS_RATING["right"]


@dataclass(frozen=True)
class RatedText:
    tokens: list[int]
    rating: float

    def __len__(self) -> int:
        return len(self.tokens)


class BiasNetwork(nn.Module):
    def __init__(self, name: str, compute: Compute) -> None:
        super().__init__()
        self.network = load_encoder(name)
        self.compute = compute
        self.head = nn.Linear(self.network.config.hidden_size, 1)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)

    def predict(self, sequences: Sequence[Sequence[int]]) -> Tensor:
        tokens, mask = padded(sequences, self.network.config, self.compute.device)
        with self.compute.autocast():
            states = self.network(tokens, attention_mask=mask).last_hidden_state  # [texts, tokens, width]
        pooled = (states.float() * mask[..., None]).sum(dim=1) / mask.sum(dim=1, keepdim=True)
        return self.head(pooled)[:, 0] * _UNIT

    def forward(self, texts: Sequence[RatedText]) -> Tensor:
        """The summed loss: squared error while training, and absolute error, in points of bias, otherwise."""
        predicted = self.predict([text.tokens for text in texts])
        errors = predicted - predicted.new_tensor([text.rating for text in texts])
        return (errors / _UNIT).square().sum() if self.training else torch.abs(errors).sum()


class BiasRegressor(StepwiseModule):
    pads_batches = True
    settings: config.Scorer

    def __init__(self, model: BiasNetwork, settings: config.Scorer, schedule: Schedule) -> None:
        # A few thousand articles cannot improve a 50,000-word table, and it is a third of the weights.
        model.network.get_input_embeddings().requires_grad_(False)
        super().__init__(model, settings, schedule)

    def weight(self, items: Sequence[RatedText]) -> int:
        return len(items)

    def validation_figures(self, mean_loss: float) -> dict[str, float]:
        return {"validation/mae": mean_loss}

    def peak_learning_rate(self, name: str) -> float:
        return self.settings.head_learning_rate if name.startswith("head.") else self.settings.learning_rate
