"""The baseline among learned detectors: a logistic regression on word counts."""

from pathlib import Path

from sklearn.linear_model import LogisticRegression

from biasnews.detectors.base import Detector, Learner, Lesson
from biasnews.models.compute import Compute
from biasnews.models.words import WordModel


class Tfidf(Learner):
    def __init__(self, regularisation: float, *, compute: Compute) -> None:
        self.estimator = LogisticRegression(alpha=regularisation, max_iter=1000)

    def learn(self, lesson: Lesson, folder: Path) -> None:
        if lesson.leads:
            texts = [text for pair in lesson.pairs for text in pair]
            WordModel.fit(texts, (self.estimator, [0, 1] * len(lesson.pairs), None)).write(
                folder / "words.json"
            )

    def load(self, folder: Path) -> Detector:
        words = WordModel.read(folder / "words.json")
        return lambda texts: words(texts)[:, 0]
