"""Turn features, or several detectors' outputs, into one score with a logistic regression."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from biasnews.config import Settings
from biasnews.files import digest
from biasnews.metrics.intervals import Floats

FOLDS = 5


class Head(Settings):
    """From features to the log-odds of machine."""

    weights: list[float]
    intercept: float

    @classmethod
    def fit(cls, features: Floats, is_machine: ArrayLike) -> Head:
        scaler = StandardScaler()
        fitted = LogisticRegression(max_iter=1000).fit(scaler.fit_transform(features), is_machine)
        weights = fitted.coef_[0] / scaler.scale_
        return cls(weights=weights.tolist(), intercept=fitted.intercept_[0] - weights @ scaler.mean_)

    def __call__(self, features: Floats) -> Floats:
        return features.reshape(len(features), -1) @ np.array(self.weights) + self.intercept


def held_out_scores(features: Floats, is_machine: NDArray[np.bool_], seeds: Sequence[str]) -> Floats:
    """Score each text with a head that saw neither it nor any other text from its seed article.

    Folds follow from the seeds' names alone, so runs that share seeds share folds.
    """
    fold_of = {seed: rank % FOLDS for rank, seed in enumerate(sorted(set(seeds), key=digest))}
    folds = np.array([fold_of[seed] for seed in seeds])
    scores = np.empty(len(features))
    for fold in set(fold_of.values()):
        held = folds == fold
        scores[held] = Head.fit(features[~held], is_machine[~held])(features[held])
    return scores
