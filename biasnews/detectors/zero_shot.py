"""Detectors that ask a language model how expected each token is. Sampled text keeps to the expected."""

from collections.abc import Sequence

import numpy as np

from biasnews.metrics.intervals import Floats
from biasnews.models.compute import Compute
from biasnews.models.token_statistics import TokenStatistics, shared_reader

RANK_EDGES = (10, 100, 1000)
_TINY = 1e-6


class ZeroShot:
    def __init__(self, model: str, context: int = 1024, *, compute: Compute) -> None:
        self.reader = shared_reader(model, context, compute)

    def __call__(self, texts: Sequence[str]) -> Floats:
        return np.array([self.score(tokens) for tokens in self.reader(texts)])

    def score(self, tokens: TokenStatistics) -> float | Floats:
        raise NotImplementedError


class Gltr(ZeroShot):
    """Features: the shares of tokens in the top 10, 100 and 1,000, and beyond (Gehrmann et al. 2019)."""

    def score(self, tokens: TokenStatistics) -> Floats:
        return np.bincount(np.digitize(tokens.rank, RANK_EDGES), minlength=4) / len(tokens.rank)


class Likelihood(ZeroShot):
    def score(self, tokens: TokenStatistics) -> float:
        return tokens.log_prob.mean()


class LogRank(ZeroShot):
    def score(self, tokens: TokenStatistics) -> float:
        return -np.log1p(tokens.rank).mean()


class Lrr(ZeroShot):
    """The ratio of log-likelihood to log-rank (Su et al. 2023)."""

    def score(self, tokens: TokenStatistics) -> float:
        return -tokens.log_prob.sum() / max(np.log1p(tokens.rank).sum(), _TINY)


class Entropy(ZeroShot):
    """High entropy counts as machine, as in the baselines of DetectGPT (Mitchell et al. 2023)."""

    def score(self, tokens: TokenStatistics) -> float:
        return tokens.entropy.mean()


class FastDetectGpt(ZeroShot):
    """By how many deviations the text is likelier than the model's own draws (Bao et al. 2024)."""

    def score(self, tokens: TokenStatistics) -> float:
        return (tokens.log_prob + tokens.entropy).sum() / np.sqrt(max(tokens.variance.sum(), _TINY))


class Binoculars(ZeroShot):
    """Log-perplexity over cross-perplexity (Hans et al. 2024), negated, since there low means machine."""

    def __init__(self, model: str, observer: str, context: int = 1024, *, compute: Compute) -> None:
        super().__init__(model, context, compute=compute)
        self.observer = observer
        self.reader.add_observer(observer)

    def score(self, tokens: TokenStatistics) -> float:
        return tokens.log_prob.sum() / tokens.cross_entropy[self.observer].sum()
