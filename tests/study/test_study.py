import itertools
import json
import re
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from support import FP32, leet, made_up_body, write_lines

from biasnews.files import read_json, read_jsonl
from biasnews.models.scorer import BiasScorer
from biasnews.study.answers import Answers
from biasnews.study.design import Design, Trial
from biasnews.study.results import clustered_share


def body(*arguments):
    """Without sentences that end in what looks like an abbreviation."""
    return made_up_body(*arguments).replace(".", " today.")


@pytest.fixture
def runs(reference, tmp_path):
    """Four runs, whose samples are replaced by texts of whole sentences."""
    shutil.copytree(reference.scorer.folder, tmp_path / "outputs" / "cache" / reference.scorer.name)
    for number, (kind, side) in enumerate(itertools.product(("plain", "fields"), ("left", "right"))):
        folder = shutil.copytree(reference.run.folder, tmp_path / "outputs" / "runs" / f"{kind}-{side}")
        config, sample = (
            yaml.safe_load((folder / "config.yaml").read_text()),
            read_jsonl(folder / "samples.jsonl")[0],
        )
        (folder / "config.yaml").write_text(
            yaml.safe_dump({**config, "side": side, "model": {**config["model"], "format": kind}})
        )
        machine = [f"It told Fox News so. {body(1000 * number + n, side)} And then it" for n in range(90)]
        write_lines(
            folder / "samples.jsonl",
            [{**sample, "id": str(n), "scored_text": text} for n, text in enumerate(machine)],
        )
        human = [f"(CNN) They said “no”\u00a0again. {body(9000 + n)} But" for n in range(90)]
        write_lines(folder / "human.jsonl", [{"id": str(n), "text": text} for n, text in enumerate(human)])
    return tmp_path / "outputs"


def script(study, name, native, trials_and_answers):
    answers = Answers(study)
    answers.enrol(name, name, native, True, [trial for trial, _ in trials_and_answers])
    for position, (_, answer) in enumerate(trials_and_answers, 1):
        answers.show(number := answers.participant(name)["number"], position)
        if answer:
            answers.answer(number, position, answer)


def test_a_study_is_balanced_matched_anonymous_and_follows_from_its_seed(command, runs, reference):
    folder = Path(command("study", "create", "--pool", 20, "--precision", "fp32").strip())
    design = Design.read(folder)
    for items in (design.fluency, design.bias):
        assert sorted(Counter((item.generator, item.side) for item in items).values()) == [5] * 4
        assert len({item.article for item in items}) == 20
    assert {item.machine for item in design.fluency}.isdisjoint(item.machine for item in design.bias)
    for item in design.fluency:
        assert item.human.startswith('They said "no" again. ')
        assert item.machine.startswith("It told [news outlet] so. ")
        assert all(re.fullmatch(r"([A-Z][^.\n]+\. ?){3,4}", text) for text in (item.human, item.machine))
        assert 0.8 <= len(item.human.split()) / len(item.machine.split()) <= 1.25
    expected = BiasScorer(reference.scorer.folder, FP32)([item.machine for item in design.bias])
    assert [item.score for item in design.bias] == pytest.approx(expected, abs=1e-4)  # Other batches.

    script(folder, "scripted", True, [(Trial("fluency", 0, "a"), "b")])
    assert command("study", "create", "--pool", 20, "--precision", "fp32").strip() == str(folder)
    assert len(Answers(folder).everything()) == 1
    assert (
        Design.read(Path(command("study", "create", "--pool", 20, "--seed", 1).strip())).fluency
        != design.fluency
    )
    with pytest.raises(SystemExit, match="already exists"):
        command("study", "create", "-o", folder)
    with pytest.raises(SystemExit, match="each task needs 99"):
        command("study", "create", "--questions", 99)

    command("study", "results", folder, "--tracking", "offline")
    assert "Table 5: the share of pairs" in (runs / "report.html").read_text()
    beside = (runs / "report_files" / "beside_the_paper.csv").read_text()
    assert '1.00,0.00,1.00,"80 people there, 1 here."' in beside
    assert '"study/fooled/all/native": 1' in json.dumps(leet("summary", runs))


def test_the_figures_match_a_worked_example(command, make_study):
    # Items 0 and 1 are gpt2's and 2 and 3 grover's. The scorer puts even items left and odd ones right.
    def answers(pairs, excerpts, check="a"):
        fluency = [(Trial("fluency", item, "a"), answer) for item, answer in enumerate(pairs)]
        return [
            *fluency,
            (Trial("fluency", None, "a"), check),
            *((Trial("bias", n, "left"), a) for n, a in enumerate(excerpts)),
        ]

    study = make_study()
    script(study, "one", True, answers("abaa", ["left", "right", "unsure", "left"]))
    script(study, "two", True, answers("bbab", ["unsure", "unsure", "left", "right"]))
    script(study, "three", False, answers("aabb", []))
    script(study, "careless", False, answers("bbbb", ["right"] * 4, check="b"))
    script(study, "gone", True, answers("bbbb", ["left", None]))
    shown = command("study", "results", study)
    metrics = read_json(study / "results" / "metrics.json")
    expected = {
        "fooled/gpt2/native": 3 / 4,
        "fooled/gpt2/non-native": 0,
        "fooled/gpt2/all": 3 / 6,
        "fooled/grover/native": 1 / 4,
        "fooled/grover/non-native": 1,
        "fooled/all/all": 6 / 12,
        "saw_bias/all": 5 / 8,
        "agreed/all": 4 / 8,
        "agreed_when_sure/all": 4 / 5,
        # Two people resample to one twice, both, or the other twice.
        "fooled/all/native_low": 1 / 4,
        "fooled/all/native_high": 3 / 4,
        "agreed_when_sure/all_low": 2 / 3,
    }
    assert {key: metrics[f"study/{key}"] for key in expected} == pytest.approx(expected)
    assert "5 participants began, 4 finished, and 3 count" in shown
    exported = pd.read_csv(study / "results" / "answers.csv")
    assert (len(exported), "platform_id" in exported) == (9 + 9 + 5 + 9 + 6, False)
    assert list(pd.read_csv(study / "results" / "participants.csv").counted) == [
        True,
        True,
        True,
        False,
        False,
    ]
    command("study", "results", study, "--keep-inattentive")
    assert read_json(study / "results" / "metrics.json")["study/fooled/all/all"] == 10 / 16


def test_intervals_are_as_wide_as_the_people_differ():
    random = np.random.default_rng(0)
    flags = random.random((80, 10)) < random.beta(1, 1, (80, 1))
    estimate = clustered_share(pd.Series(flags.ravel()), pd.Series(np.repeat(np.arange(80), 10)))
    assert estimate.high - estimate.low == pytest.approx(
        2 * 1.96 * flags.mean(axis=1).std() / np.sqrt(80), rel=0.08
    )
