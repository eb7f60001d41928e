"""A trained scorer: saved as a folder, and applied to texts."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from safetensors.torch import load_file, save_file
from torch import Tensor

from biasnews.articles import BIAS_LIMIT
from biasnews.data.text import one_line
from biasnews.metrics.intervals import Floats
from biasnews.models.compute import Compute
from biasnews.models.encoding import opening_tokens, score_in_batches
from biasnews.models.frozen import freeze_layers
from biasnews.models.loading import assign_weights, load_tokenizer
from biasnews.models.regressor import BiasNetwork
from biasnews.models.scorer_card import ScorerCard

_HEAD = "head.safetensors"


def scorer_tokens(tokenizer: object, texts: Sequence[str], max_tokens: int) -> list[list[int]]:
    """Line breaks are an outlet's habit, not a slant, so the scorer never sees them."""
    return opening_tokens(tokenizer, [one_line(text) for text in texts], max_tokens)


def export_scorer(card: ScorerCard, weights: Mapping[str, Tensor], compute: Compute, folder: Path) -> None:
    model = BiasNetwork(card.base_model, compute)
    assign_weights(model, weights)
    model.network.save_pretrained(folder)
    load_tokenizer(card.base_model).save_pretrained(folder)
    save_file(model.head.state_dict(), folder / _HEAD)
    card.write(folder)


class BiasScorer:
    """Texts in, scores from -42 to +42 out."""

    def __init__(self, folder: Path, compute: Compute) -> None:
        self.card = ScorerCard.read(folder)
        self.compute = compute
        self.tokenizer = load_tokenizer(str(folder))
        self.model = BiasNetwork(str(folder), compute)
        self.model.head.load_state_dict(load_file(folder / _HEAD))
        freeze_layers(self.model.network, compute)
        self.model.to(compute.device).eval()

    def __call__(self, texts: Sequence[str]) -> Floats:
        sequences = scorer_tokens(self.tokenizer, texts, self.card.max_tokens)
        return np.clip(score_in_batches(self.model.predict, sequences, self.compute), -BIAS_LIMIT, BIAS_LIMIT)
