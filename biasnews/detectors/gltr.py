"""GLTR (Gehrmann et al. 2019): sampled text keeps to the words that a language model ranks highest."""

from collections.abc import Sequence

import numpy as np

from biasnews.metrics.intervals import Floats
from biasnews.models.compute import Compute
from biasnews.models.language import LanguageModel

RANK_EDGES = (10, 100, 1000)


class Gltr:
    """Features: the shares of tokens ranked below 10, below 100, below 1,000, and beyond."""

    def __init__(self, model: str, context: int = 1024, *, compute: Compute) -> None:
        self.model = LanguageModel(model, context, compute).frozen()

    def __call__(self, texts: Sequence[str]) -> Floats:
        # An excerpt does not end where its article does, so the end token is left out.
        documents = [tokens[:-1] for tokens in self.model.format.documents(texts)]
        counts = np.zeros((len(texts), len(RANK_EDGES) + 1))
        for number, logits, targets in self.model.predictions(documents):
            ranks = (logits > logits.gather(-1, targets[:, None])).count_nonzero(dim=-1).cpu().numpy()
            counts[number] += np.bincount(np.digitize(ranks, RANK_EDGES), minlength=counts.shape[1])
        return counts / counts.sum(axis=1, keepdims=True).clip(min=1)
