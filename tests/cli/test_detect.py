import html
import json
import re

import numpy as np
import pytest
from scipy.stats import binomtest
from support import made_up_body, read_rows, write_lines

from biasnews.detectors.calibration import texts_needed
from biasnews.files import read_json, read_jsonl, write_json
from biasnews.metrics.intervals import conformal_bound, share_difference, share_estimate


def articles(path, numbers, sentences=9):
    return write_lines(path, [{"text": made_up_body(number, sentences=sentences)} for number in numbers])


@pytest.fixture
def tfidf(bench):
    return bench.bench.folder / "detectors" / "tfidf"


def test_a_threshold_keeps_its_rate_on_average_even_with_ties():
    random = np.random.default_rng(0)
    rates = [1 - conformal_bound(random.random(299), 0.01) for _ in range(4000)]
    assert np.mean(rates) == pytest.approx(0.01, abs=0.0003)
    assert conformal_bound([1.0] * 300, 0.01) == 1  # Only a higher score is flagged.
    assert (texts_needed(0.01), texts_needed(0.05)) == (299, 59)


def test_shares_have_the_textbook_intervals():
    for count in (0, 3, 40):
        expected = binomtest(count, 40).proportion_ci(method="wilson")
        assert share_estimate(np.arange(40) < count)[1:] == pytest.approx(tuple(expected), abs=1e-6)
    # The first worked example of Newcombe (1998): 56 of 70 against 48 of 80.
    assert share_difference(np.arange(70) < 56, np.arange(80) < 48) == pytest.approx(
        (0.2, 0.0524, 0.3339), abs=1e-4
    )


def test_verdicts_keep_the_rate_at_every_length_and_survive_saving(command, tfidf, tmp_path):
    articles(tmp_path / "human.jsonl", range(3000), sentences=18)
    fresh = [{"text": made_up_body(n, sentences=(10, 18)[n % 2])} for n in range(5000, 9000)]
    write_lines(tmp_path / "new.jsonl", [*fresh, {"text": "Too brief to tell."}, {"text": ""}])
    calibrate = ["--calibrate", "human.jsonl", "--false-alarms", 0.1]
    command("detect", "new.jsonl", "--detector", tfidf, *calibrate, "--save", "mine", "-o", "first.jsonl")
    *judged, brief, empty = rows = read_jsonl(tmp_path / "first.jsonl")
    assert (brief["verdict"], empty["verdict"], empty["score"]) == ("too short", "too short", None)
    for words in (50, 100):
        verdicts = [row["verdict"] for row in judged if row["words_read"] == words]
        assert verdicts.count("machine") / len(verdicts) == pytest.approx(0.1, abs=0.025)

    disguised = [{"text": row["text"].replace("a", "а\u200b").replace(" ", " \u00a0")} for row in rows]
    write_lines(tmp_path / "disguised.jsonl", disguised)
    command("detect", "disguised.jsonl", "--detector", "mine", "-o", "again.parquet")
    assert [(r["score"], r["verdict"]) for r in read_rows(tmp_path / "again.parquet")] == [
        (r["score"], r["verdict"]) for r in rows
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            "--calibrate few.jsonl",
            "needs 299 different human articles .* there are 30; they support 0.096 or more",
        ),
        ("--false-alarms 0.01", "needs --calibrate"),
        ("--save few.jsonl", "already exists"),
        ("--page few.jsonl", "must end in .html"),
        ("--detector roberta", "must be trained first"),
        ("--detector sniffer", "unknown detector 'sniffer'; choose from gltr, openai"),
        ("--detector length", "must be fitted"),
        ("--detector .", "not a saved detector"),
    ],
)
def test_detect_refuses_what_it_cannot_do(command, tfidf, tmp_path, arguments, message):
    articles(tmp_path / "few.jsonl", [*range(30)] * 12, sentences=12)
    with pytest.raises(SystemExit, match=message):
        command("detect", "few.jsonl", "--detector", tfidf, "-o", "out.csv", *arguments.split())
    assert not (tmp_path / "out.csv").exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"members": {"x": {"_target_": "pathlib.Path.touch", "self": "ran"}}}, "not one of biasnews's own"),
        ({"format": 99}, "newer biasnews"),
        ({"head": {"weights": "many"}}, "detector.json: head.weights"),
    ],
)
def test_a_saved_detector_cannot_name_code_to_run(command, tfidf, tmp_path, change, message):
    write_json(tmp_path / "edited" / "detector.json", read_json(tfidf / "detector.json") | change)
    with pytest.raises(SystemExit, match=message):
        command("detect", articles(tmp_path / "in.jsonl", [1]), "--detector", "edited", "-o", "out.csv")


def test_a_runs_fitted_detector_and_any_classifier_can_be_used(command, reference, tiny_roberta, tmp_path):
    articles(tmp_path / "in.jsonl", range(3))
    found = {}
    for name, detector in {
        "fitted": [reference.run.folder / "detectors" / "gltr+openai"],
        "Fake": [tiny_roberta, "--machine-label", "Fake"],
        "Real": [tiny_roberta, "--machine-label", "Real"],
    }.items():
        command("detect", "in.jsonl", "-o", "out.json", "--detector", *detector)
        found[name] = np.array([row["score"] for row in json.loads((tmp_path / "out.json").read_text())])
    assert len(set(found["fitted"])) == 3
    np.testing.assert_allclose(found["Fake"], -found["Real"])


def test_the_rank_page_shows_every_character_as_text(command, tmp_path):
    text = "Four score and seven years ago <script>alert(1)</script> zebra 🙂 café."
    write_lines(tmp_path / "in.jsonl", [{"text": text}])
    command("detect", "in.jsonl", "--detector", "gltr", "-o", "out.csv", "--page", "page.html")
    page = (tmp_path / "page.html").read_text()
    tokens = re.findall(r'<span class="band(\d)" title="rank (\d+)">([^<]*)</span>', page)
    assert "<script" not in page
    assert html.unescape("".join(token for _, _, token in tokens)) == text
    assert ("0", "1", " ago") in tokens
    assert all(int(band) == sum(int(rank) > edge for edge in (10, 100, 1000)) for band, rank, _ in tokens)
