"""What a language model makes of each token of a text. Detectors that name one model share one pass."""

from collections.abc import Sequence
from dataclasses import dataclass
from weakref import WeakValueDictionary

import numpy as np
import torch
from torch import Tensor

from biasnews.data.packing import Window
from biasnews.errors import UserError
from biasnews.metrics.intervals import Floats
from biasnews.models.compute import Compute
from biasnews.models.language import LanguageModel
from biasnews.models.loss import in_blocks


@dataclass(frozen=True)
class TokenStatistics:
    """One number per token of a text."""

    log_prob: Floats
    rank: Floats
    """How many tokens the model found likelier."""
    entropy: Floats
    variance: Floats
    """Of the log-probability of a token drawn from the model."""
    cross_entropy: dict[str, Floats]
    """By observer: the loss that this model would have on a token drawn from that one."""


class TokenReader:
    def __init__(self, name: str, context: int, compute: Compute) -> None:
        self.name, self.model = name, LanguageModel(name, context, compute).frozen()
        self.observers: dict[str, LanguageModel] = {}
        self.last: tuple[list[str], list[TokenStatistics]] = ([], [])

    def add_observer(self, name: str) -> None:
        if name not in self.observers:
            observer = LanguageModel(name, self.model.context, self.model.compute).frozen()
            same_words = observer.format.tokenizer.get_vocab() == self.model.format.tokenizer.get_vocab()
            if not same_words or observer.context != self.model.context:
                raise UserError(f"{name!r} and {self.name!r} must share a tokenizer and a context length")
            self.observers[name], self.last = observer, ([], [])

    def __call__(self, texts: Sequence[str]) -> list[TokenStatistics]:
        if self.last[0] != list(texts):
            self.last = (list(texts), self._read(texts))
        return self.last[1]

    @torch.inference_mode()
    def _read(self, texts: Sequence[str]) -> list[TokenStatistics]:
        # An excerpt does not end where its article does, so the end token is left out.
        documents = [Window(whole.tokens[:-1], whole.skip) for whole in self.model.documents(texts)]
        parts = [[np.empty((4 + len(self.observers), 0))] for _ in texts]
        passes = [model.predictions(documents) for model in (self.model, *self.observers.values())]
        for (number, logits, targets), *others in zip(*passes, strict=True):
            blocks = in_blocks(logits, targets[:, None], *(other for _, other, _ in others))
            parts[number].append(torch.cat([_statistics(*block) for block in blocks], dim=1).cpu().numpy())
        tables = [np.concatenate(own, axis=1) for own in parts]
        return [
            TokenStatistics(t[0], t[1], t[2], t[3], dict(zip(self.observers, t[4:], strict=True)))
            for t in tables
        ]


def _statistics(logits: Tensor, targets: Tensor, *observed: Tensor) -> Tensor:
    """[tokens, vocabulary] -> [statistic, tokens]"""
    log_probs = logits.log_softmax(dim=-1, dtype=torch.float32)
    chosen = log_probs.gather(-1, targets)
    scratch = torch.sub(log_probs, chosen)
    rank = scratch.sign_().relu_().sum(dim=-1)  # Float arithmetic is much faster than summing booleans.
    mean = torch.exp(log_probs, out=scratch).mul_(log_probs).sum(dim=-1)
    variance = scratch.mul_(log_probs).sum(dim=-1) - mean.square()
    crossed = [-other.softmax(dim=-1, dtype=torch.float32).mul_(log_probs).sum(dim=-1) for other in observed]
    return torch.stack([chosen[:, 0], rank, -mean, variance, *crossed])


_in_use: WeakValueDictionary[tuple[str, int, Compute], TokenReader] = WeakValueDictionary()


def shared_reader(name: str, context: int, compute: Compute) -> TokenReader:
    reader = _in_use.get((name, context, compute)) or TokenReader(name, context, compute)
    _in_use[name, context, compute] = reader
    return reader
