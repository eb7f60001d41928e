"""A linear model over TF-IDF weights of words, punctuation and their pairs, stored as plain JSON."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.feature_extraction.text import TfidfVectorizer

from biasnews.files import read_json, write_json
from biasnews.metrics.intervals import Floats

RIDGE_PENALTY = 0.2
_MAX_TERMS = 200_000


def _vectoriser(**options: Any) -> TfidfVectorizer:
    """Stored models depend on this recipe."""
    return TfidfVectorizer(
        lowercase=False, token_pattern=r"\w+|[^\w\s]", ngram_range=(1, 2), sublinear_tf=True, **options
    )


class WordModel:
    def __init__(
        self, terms: Sequence[str], idf: ArrayLike, weights: ArrayLike, intercepts: ArrayLike
    ) -> None:
        self.vectoriser = _vectoriser(vocabulary=terms)
        self.vectoriser.idf_ = np.asarray(idf)
        self.weights, self.intercepts = np.asarray(weights), np.asarray(intercepts)

    @classmethod
    def fit(cls, texts: Sequence[str], *outputs: tuple[Any, ArrayLike, ArrayLike | None]) -> WordModel:
        """Each output is one of scikit-learn's linear models, its targets, and the texts' weights."""
        vectoriser = _vectoriser(min_df=min(2, len(texts)), max_features=_MAX_TERMS)
        features = vectoriser.fit_transform(texts)
        fitted = [model.fit(features, targets, sample_weight=weights) for model, targets, weights in outputs]
        weights, intercepts = np.vstack([m.coef_ for m in fitted]), np.hstack([m.intercept_ for m in fitted])
        return cls(vectoriser.get_feature_names_out().tolist(), vectoriser.idf_, weights, intercepts)

    def __call__(self, texts: Sequence[str]) -> Floats:
        """[texts, outputs]"""
        return self.vectoriser.transform(texts) @ self.weights.T + self.intercepts

    def write(self, path: Path) -> None:
        numbers = {"idf": self.vectoriser.idf_, "weights": self.weights, "intercepts": self.intercepts}
        write_json(path, {"terms": self.vectoriser.vocabulary, **{k: v.tolist() for k, v in numbers.items()}})

    @classmethod
    def read(cls, path: Path) -> WordModel:
        return cls(**read_json(path))
