"""Turn a detector's features into scores with a logistic regression."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from biasnews.files import digest
from biasnews.metrics.intervals import Floats

FOLDS = 5


def fit_classifier(features: ArrayLike, is_machine: ArrayLike) -> Callable[[Floats], Floats]:
    """A function from features to the log-odds of machine."""
    classifier = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    return classifier.fit(features, is_machine).decision_function


def held_out_scores(features: Floats, is_machine: NDArray[np.bool_], seeds: Sequence[str]) -> Floats:
    """Score each text with a classifier that saw neither it nor any other text from its seed article.

    Folds follow from the seeds' names alone, so runs that share seeds share folds.
    """
    fold_of = {seed: rank % FOLDS for rank, seed in enumerate(sorted(set(seeds), key=digest))}
    folds = np.array([fold_of[seed] for seed in seeds])
    scores = np.empty(len(features))
    for fold in set(fold_of.values()):
        held = folds == fold
        scores[held] = fit_classifier(features[~held], is_machine[~held])(features[held])
    return scores
