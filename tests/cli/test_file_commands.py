import json

import pytest
from support import FP32, SHARED, made_up_rows, needs_shared, read_rows, write_lines

from biasnews.data.tables import write_rows
from biasnews.files import read_json, read_jsonl
from biasnews.models.scorer import BiasScorer


@pytest.mark.parametrize("ending", ["jsonl", "csv", "parquet"])
def test_ingest_keeps_order_lists_what_it_drops_and_reads_its_own_output(command, tmp_path, ending):
    rows = [{**row, "author": "A. One, B. Two", "date": "7/23/17"} for row in made_up_rows(4)]
    write_lines(tmp_path / "in.jsonl", [*rows, {**rows[0], "text": ""}])
    command("ingest", "in.jsonl", "-o", f"out.{ending}", "--dropped", "dropped.jsonl")
    command("ingest", f"out.{ending}", "-o", "again.jsonl")
    same = {"domain": None, "date": "2017-07-23", "authors": ["A. One", "B. Two"], "leaning": None}
    assert read_jsonl(tmp_path / "again.jsonl") == [
        {"id": row["id"], "headline": row["title"], "body": row["text"], "bias": row["bias"], **same}
        for row in rows
    ]
    assert [(row["row"], row["reason"]) for row in read_jsonl(tmp_path / "dropped.jsonl")] == [
        (5, "without text")
    ]


def test_score_keeps_every_row_and_column_in_order(command, reference, tmp_path):
    rows = [{**row, "side": "mine"} for row in made_up_rows(70)]
    rows[3]["text"] = ""
    write_lines(tmp_path / "in.jsonl", rows)
    command(
        "score", "in.jsonl", "--scorer", reference.scorer.folder, "-o", "out.parquet", "--precision", "fp32"
    )
    scored = read_rows(tmp_path / "out.parquet")
    assert [(row["id"], row["text"], row["input_side"]) for row in scored] == [
        (r["id"], r["text"], "mine") for r in rows
    ]
    assert (scored[3]["predicted_bias"], scored.pop(3)["side"]) == (None, None)
    expected = BiasScorer(reference.scorer.folder, FP32)(
        [f"{row['title']}\n\n{row['text']}" for row in scored]
    )
    assert [row["predicted_bias"] for row in scored] == pytest.approx(expected, abs=1e-4)
    assert [row["side"] for row in scored] == ["left" if score < 0 else "right" for score in expected]


def test_an_input_is_never_overwritten(command, tmp_path):
    before = write_lines(tmp_path / "in.jsonl", made_up_rows(2)).read_text()
    for arguments in (["ingest"], ["score", "--scorer", "."], ["detect", "--detector", "openai"]):
        with pytest.raises(SystemExit, match="is also an input"):
            command(*arguments, tmp_path, "-o", "in.jsonl")
    assert (tmp_path / "in.jsonl").read_text() == before


def test_eer_of_a_runs_scores_is_the_runs_own(command, reference):
    graded = json.loads(command("eer", reference.run.folder / "detector_scores.jsonl", "--json"))
    metrics = read_json(reference.run.folder / "metrics.json")
    assert {name: graded[name]["eer"] for name in graded} == {
        n: metrics[f"eer/{n}"] for n in ("gltr", "openai", "gltr+openai", "fusion")
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("label,score\nhuman,1\nrobot,2\n", "row 2: the label is 'robot'"),
        ("label,score\nhuman,1\nmachine,\n", "row 2: the score is empty"),
        ("label,score\nhuman,1\n", "no rows labelled machine"),
        ("label,value\nhuman,1\n", "no column named score"),
    ],
)
def test_eer_refuses_what_it_cannot_grade(command, tmp_path, text, message):
    (tmp_path / "scores.csv").write_text(text)
    with pytest.raises(SystemExit, match=message):
        command("eer", "scores.csv")


@needs_shared
def test_published_scores_give_the_published_rates(command):
    graded = json.loads(command("eer", SHARED / "xsum_gpt2xl_scores.csv", "--json"))
    assert {name: (round(g["eer"], 3), round(g["auroc"], 4)) for name, g in graded.items()} == {
        "likelihood": (0.212, 0.8638),
        "logrank": (0.180, 0.8918),
        "lrr": (0.152, 0.9179),
        "sampling_discrepancy": (0.032, 0.9930),
    }


@needs_shared
def test_gpt2_has_its_known_perplexity(command, tmp_path):
    human = [row for row in read_jsonl(SHARED / "xsum_gpt2xl.jsonl") if row["label"] == "human"]
    write_lines(tmp_path / "human.jsonl", human[:50])
    found = json.loads(command("perplexity", "human.jsonl", "--model", "openai-community/gpt2", "--json"))
    assert (found["perplexity"], found["tokens"]) == (pytest.approx(27.68, rel=0.01), 9256)


@needs_shared
@pytest.mark.parametrize(("pairs", "tolerance"), [(40, 0.1), pytest.param(500, 0.02, marks=pytest.mark.slow)])
def test_the_openai_detector_has_its_known_rate(command, tmp_path, record_property, pairs, tolerance):
    write_rows(tmp_path / "texts.csv", read_jsonl(SHARED / "xsum_gpt2xl.jsonl")[: 2 * pairs])
    command("detect", "texts.csv", "--detector", "openai", "-o", "scores.csv")
    rate = json.loads(command("eer", "scores.csv", "--json"))["eer"]
    record_property("eer", rate)
    assert rate == pytest.approx(0.106, abs=tolerance)


@needs_shared
def test_gltr_is_fitted_on_the_texts_it_is_given(command, tmp_path):
    rows = [{**row, "text": row["text"][:400]} for row in read_jsonl(SHARED / "xsum_gpt2xl.jsonl")]
    write_lines(tmp_path / "fit.jsonl", rows[:40])
    write_lines(tmp_path / "texts.jsonl", rows[40:80])
    command("detect", "texts.jsonl", "--detector", "gltr", "--fit", "fit.jsonl", "-o", "scores.jsonl")
    assert json.loads(command("eer", "scores.jsonl", "--json"))["auroc"] > 0.55
