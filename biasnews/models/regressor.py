"""Training the scorer's network. It stands apart so that scoring need not import Lightning."""

import re
from collections.abc import Sequence

from biasnews import config
from biasnews.models.bias_network import BiasNetwork, RatedText
from biasnews.models.frozen import freeze_layers
from biasnews.models.stepwise import Schedule, StepwiseModule, blocks_of

_LAYER = re.compile(r"\.layers?\.(\d+)\.")


class BiasRegressor(StepwiseModule):
    pads_batches = True
    settings: config.Scorer

    def __init__(self, model: BiasNetwork, settings: config.Scorer, schedule: Schedule) -> None:
        super().__init__(model, settings, schedule)
        self.layers: int = model.network.config.num_hidden_layers
        # Frozen layers need no backward pass, and a few thousand articles could not improve the word table.
        frozen = int(settings.frozen_share * self.layers)
        for name, weight in model.named_parameters():
            weight.requires_grad_(self._depth(name) >= frozen)
        if len(blocks := blocks_of(model)) == self.layers:  # Not where layers share their weights.
            for block in blocks[:frozen]:
                freeze_layers(block, model.compute).train()

    def _depth(self, name: str) -> int:
        if match := _LAYER.search(name):
            return int(match[1])
        return -1 if "embed" in name else self.layers - 1

    def weight(self, items: Sequence[RatedText]) -> int:
        return len(items)

    def validation_figures(self, mean_loss: float) -> dict[str, float]:
        return {"validation/mae": mean_loss}

    def peak_learning_rate(self, name: str) -> float:
        if name.startswith("head."):
            return self.settings.head_learning_rate
        return self.settings.learning_rate * self.settings.layer_decay ** (
            self.layers - 1 - self._depth(name)
        )
