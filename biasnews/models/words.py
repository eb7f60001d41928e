"""A linear model over TF-IDF weights of words, punctuation and their pairs, stored as plain JSON."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.feature_extraction.text import TfidfVectorizer

from biasnews.files import read_json, write_json
from biasnews.metrics.intervals import Floats

_MAX_TERMS = 200_000


def _vectoriser(**options: Any) -> TfidfVectorizer:
    """Stored models depend on this recipe."""
    return TfidfVectorizer(
        lowercase=False, token_pattern=r"\w+|[^\w\s]", ngram_range=(1, 2), sublinear_tf=True, **options
    )


class WordModel:
    def __init__(self, terms: Sequence[str], idf: ArrayLike, weights: ArrayLike, intercept: float) -> None:
        self.vectoriser = _vectoriser(vocabulary=terms)
        self.vectoriser.idf_ = np.asarray(idf)
        self.weights, self.intercept = np.asarray(weights), intercept

    @classmethod
    def fit(cls, estimator: Any, texts: Sequence[str], targets: ArrayLike, **options: Any) -> "WordModel":
        """`estimator` is one of scikit-learn's linear models."""
        vectoriser = _vectoriser(min_df=min(2, len(texts)), max_features=_MAX_TERMS)
        estimator.fit(vectoriser.fit_transform(texts), targets, **options)
        terms = vectoriser.get_feature_names_out().tolist()
        return cls(terms, vectoriser.idf_, estimator.coef_.ravel(), np.ravel(estimator.intercept_).item())

    def __call__(self, texts: Sequence[str]) -> Floats:
        return self.vectoriser.transform(texts) @ self.weights + self.intercept

    def write(self, path: Path) -> None:
        numbers = {"idf": self.vectoriser.idf_.tolist(), "weights": self.weights.tolist()}
        write_json(path, {"terms": self.vectoriser.vocabulary, **numbers, "intercept": self.intercept})

    @classmethod
    def read(cls, path: Path) -> "WordModel":
        return cls(**read_json(path))
