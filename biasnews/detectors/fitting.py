"""Turn a detector's features into scores with a logistic regression."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from biasnews.files import digest
from biasnews.metrics.intervals import Floats

FOLDS = 5


def fitted_scores(known: Floats, is_machine: NDArray[np.bool_], features: Floats) -> Floats:
    classifier = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    return np.asarray(classifier.fit(known, is_machine).decision_function(features))


def held_out_scores(features: Floats, is_machine: NDArray[np.bool_], seeds: Sequence[str]) -> Floats:
    """Score each text with a classifier that saw neither it nor any other text from its seed article.

    Folds follow from the seeds' names alone, so runs that share seeds share folds.
    """
    fold_of = {seed: rank % FOLDS for rank, seed in enumerate(sorted(set(seeds), key=digest))}
    folds = np.array([fold_of[seed] for seed in seeds])
    scores = np.empty(len(features))
    for fold in set(fold_of.values()):
        held = folds == fold
        scores[held] = fitted_scores(features[~held], is_machine[~held], features[held])
    return scores
