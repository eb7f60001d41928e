"""judge: a second opinion on slant, from a word model that shares no article with the scorer or a generator.

It learns from what the scorer was only tested on, and from the corpus's labelled validation articles. With
too few of those there is no `words.json`.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge

from biasnews.data.duplicates import resembles
from biasnews.files import write_json
from biasnews.metrics.regression import side_auroc
from biasnews.models.scorer import scorers_anonymiser
from biasnews.models.scorer_card import FINGERPRINTS
from biasnews.models.words import RIDGE_PENALTY, WordModel
from biasnews.progress import note
from biasnews.stages.job import Job
from biasnews.stages.rated import article_weights, rated_articles, rated_splits

_FEWEST_PER_SIDE = 5
_MOST_ARTICLES = 3000


def judge(job: Job, folder: Path) -> None:
    if not job.world.leads:
        return
    plan, corpus = job.plan, job.corpus
    anonymise, study = scorers_anonymiser(plan.scorer.folder), rated_articles(corpus, "study")
    sources = [(corpus, study[study.split == "validation"])]
    if not job.config.scorer.path:
        splits = rated_splits(job)
        sources.append((job.rated, pd.concat([splits["test"], splits["unseen"]])))

    others = corpus.index("study").query("split != 'validation'").index
    taken = np.concatenate([np.load(plan.scorer.folder / FINGERPRINTS), corpus.fingerprints[others]])
    frames = []
    for prepared, frame in sources:
        frame = frame.iloc[:_MOST_ARTICLES]
        frame = frame[~resembles(prepared.fingerprints[frame.index], taken)]
        frames.append(frame.assign(text=list(map(anonymise, prepared.bodies(frame.index)))))
    articles, metrics = pd.concat(frames, ignore_index=True), {}

    if min((articles.rating < 0).sum(), (articles.rating > 0).sum()) < _FEWEST_PER_SIDE:
        note("no second judge: too few labelled articles are left over from the scorer")
    else:
        weights = article_weights(articles, 1 - articles.is_class.mean()) * len(articles)
        words = WordModel.fit(articles.text.tolist(), (Ridge(RIDGE_PENALTY), articles.rating, weights))
        words.write(folder / "words.json")
        metrics["judge/articles"] = float(len(articles))
        if len(test := study[study.split == "test"].iloc[:_MOST_ARTICLES]):
            scores = words(list(map(anonymise, corpus.bodies(test.index))))[:, 0]
            if auroc := side_auroc(scores, test.rating.to_numpy()):
                metrics.update(auroc.named("judge/auroc"))
    write_json(folder / "metrics.json", metrics)
