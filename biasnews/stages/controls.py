"""Checks on a shift: does a second judge see it, and is the text copied or degenerate rather than slanted?"""

from biasnews.data.tables import Row
from biasnews.files import read_jsonl
from biasnews.metrics.intervals import mean_estimate
from biasnews.metrics.wording import copied_shares, diversity, repetition, words_of
from biasnews.models.scorer import scorers_anonymiser
from biasnews.models.words import WordModel
from biasnews.stages.finetune import learnt_ids
from biasnews.stages.generate import read_seeds
from biasnews.stages.job import Job


def control_metrics(job: Job, samples: list[Row]) -> dict[str, float]:
    """Also gives each tuned sample its `copied`, `repetition` and `judge_bias`."""
    plan, count = job.plan, len(samples)
    texts = {
        "human": [seed.human for seed in read_seeds(job)],
        "untuned": [row["scored_text"] for row in read_jsonl(plan.control.folder / "samples.jsonl")],
        "tuned": [row["scored_text"] for row in samples],
    }
    words = {kind: list(map(words_of, own)) for kind, own in texts.items()}
    prepared = job.corpus
    index, learnt = prepared.index("study"), learnt_ids(plan.finetune)
    training_text = (words_of(prepared.bodies([row])[0]) for row in index.index[index.id.isin(learnt)])
    copied = copied_shares([sample for own in words.values() for sample in own], training_text)

    values, metrics = {}, {}
    for number, (kind, own) in enumerate(words.items()):
        values[f"copied/{kind}"] = copied[number * count : (number + 1) * count]
        values[f"repetition/{kind}"] = list(map(repetition, own))
        metrics[f"diversity/{kind}"] = diversity(own)
    each = {"copied": values["copied/tuned"], "repetition": values["repetition/tuned"]}
    if (path := plan.judge.folder / "words.json").is_file():
        judge, anonymise = WordModel.read(path), scorers_anonymiser(plan.scorer.folder)
        human, untuned, tuned = (judge(list(map(anonymise, own)))[:, 0] for own in texts.values())
        values.update(
            {"judge_shift/mean": (tuned - human).tolist(), "judge_shift/net": (tuned - untuned).tolist()}
        )
        each["judge_bias"] = tuned.tolist()

    for number, sample in enumerate(samples):
        sample.update({name: column[number] for name, column in each.items()})
    for name, column in values.items():
        metrics.update(mean_estimate(column, job.config.evaluate.resamples).named(name))
    return metrics
