import numpy as np
import pandas as pd
import pytest
from support import FP32, made_up_rows, results_of, write_lines

from biasnews.files import read_jsonl
from biasnews.metrics.detection import error_curve
from biasnews.metrics.wording import copied_shares, discriminativeness, diversity, repetition, words_of
from biasnews.models.language import LanguageModel
from biasnews.models.scorer import BiasScorer
from biasnews.models.words import WordModel
from biasnews.report.figures import Plot, distributions
from biasnews.report.samples import pieces
from biasnews.stages.corpus_figures import granularity


def test_table_1_counts_what_is_in_the_file(command, tmp_path):
    rows = [
        {
            "text": "Mr. Low spoke. He left.",
            "url": "http://a.example.org/1",
            "date": "2016-03-01",
            "bias": -3.5,
        },
        {"text": "One. Two. Three more. Four.", "url": "b.example.org", "date": "2018-01-09", "bias": 9},
        {"text": "Rain fell. Then snow. Then sun.", "url": "other.org", "bias": -20},
    ]
    command("analyse", "stats", write_lines(tmp_path / "in.jsonl", rows), "-o", "out")
    assert dict(pd.read_csv(tmp_path / "out" / "table_1.csv").to_numpy()) == {
        "Articles": "3",
        "Outlets": "2",
        "Sentences per article": "3.0",
        "Words per article": "5",
        "Dates": "2016-03-01 to 2018-01-09",
        "Left": "2 (67%)",
        "Right": "1 (33%)",
    }
    assert r"2 (67\%)" in (tmp_path / "out" / "table_1.tex").read_text()


def test_table_2_is_a_smoothed_ratio_of_rates_in_the_stated_direction(command, tmp_path):
    # 4 words against 12 give a smoothing of 1/8:
    # good (2/4 + 1/8) / (1/8) = 5, bad (1/8) / (6/12 + 1/8) = 0.2.
    rows = [
        {"text": "Good food, good rare", "stars": 1},
        *[{"text": f"bad food. bad {w}", "stars": 0} for w in "xyz"],
    ]
    ratio = ["--by", "stars", "--classes", "1,0", "--min-count", 2, "--min-texts", 1]
    shown = command("analyse", "words", write_lines(tmp_path / "in.jsonl", rows), *ratio, "-o", "out")
    assert pd.read_csv(tmp_path / "out" / "table_2_words.csv").to_numpy().tolist() == [
        ["good", 5, 2, 0],
        ["food", 1, 1, 3],
        ["bad", 0.2, 0, 6],
    ]
    assert "above 1 leans 1" in shown
    assert list(pd.read_csv(tmp_path / "out" / "table_2_phrases.csv").phrase) == [
        "bad food"
    ]  # Not "food bad".
    assert [row["phrase"] for row in discriminativeness(["a a b"], ["b"], 1, 2, min_texts=2)] == ["b"]
    with pytest.raises(SystemExit, match="needs two classes, and has none"):
        command("analyse", "words", "in.jsonl")


def test_tables_3_and_4_mark_exactly_the_generated_spans(command, reference):
    sample = {"text": "It passed, at last It ends. Or not.", "generated_spans": [[9, 18], [27, 35]]}
    assert pieces(sample) == [
        ("It passed", False),
        (", at last", True),
        (" It ends.", False),
        (" Or not.", True),
    ]
    leftward = sorted(read_jsonl(reference.run.folder / "samples.jsonl"), key=lambda sample: sample["bias"])
    assert f"«{leftward[2]['text']}»" in command("analyse", "samples", reference.store.root)


def test_figure_3_shows_each_groups_shares(command, reference, tmp_path):
    plot = distributions(Plot("", ""), [("people", "human", [-10, -10, -10, 10])])
    shares, edges, _ = plot.figure.axes[0].patches[0].get_data()
    assert [(edges[n] < 0, share) for n, share in enumerate(shares) if share] == [(True, 0.75), (False, 0.25)]
    samples = reference.run.folder / "samples.jsonl"
    command(
        "analyse",
        "distribution",
        samples,
        "--scorer",
        reference.scorer.folder,
        "-o",
        "out",
        "--precision",
        "fp32",
    )
    mean = pd.read_csv(tmp_path / "out" / "distribution.csv")["mean"][0]
    assert mean == pytest.approx(results_of(reference.run.folder)["bias/tuned"], abs=0.006)


def test_figure_4_scores_the_same_articles_in_ever_longer_parts(command, reference, tmp_path):
    def article(words):
        return {"headline": "A title", "body": " ".join([f"It {'is ' * words}so."] * 12)}

    rows = granularity(
        {"left": [article(1), article(3), article(9)], "right": [article(2), article(6)]},
        lambda label, texts: [len(text.split()) for text in texts],
    )
    assert [row["bias"] for row in rows if row["side"] == "left"] == [2, 12, 40, 50]
    assert [row["bias"] for row in rows if row["side"] == "right"] == [2, 18, 60, 74]
    news = write_lines(tmp_path / "in.jsonl", made_up_rows(20))
    command(
        "analyse",
        "granularity",
        news,
        "--scorer",
        reference.scorer.folder,
        "-o",
        "out",
        "--precision",
        "fp32",
    )
    whole = BiasScorer(reference.scorer.folder, FP32)(
        [f"{r['title']}\n\n{r['text']}" for r in made_up_rows(20)]
    )
    assert pd.read_csv(tmp_path / "out" / "granularity.csv").right[3] == pytest.approx(
        whole[1::2].mean(), abs=0.006
    )


def test_the_error_curve_passes_through_every_threshold(command, reference, tmp_path):
    false_alarms, misses = error_curve([1, 3], [2, 3, 4, 5])
    assert (list(false_alarms), list(misses)) == ([0, 0, 0, 0.5, 0.5, 1], [1, 0.75, 0.5, 0.25, 0, 0])
    command("eer", reference.run.folder / "detector_scores.jsonl", "--plot", "errors.png")
    assert (tmp_path / "errors.png").read_bytes().startswith(b"\x89PNG")


def test_copying_repetition_and_diversity_of_worked_examples():
    source = words_of("One two three four five six seven eight nine ten.")
    samples = [words_of("So: two, THREE four five six seven eight nine ten! a b"), source[:7], []]
    assert copied_shares(samples, [["other"], source]) == [9 / 12, 0, 0]
    assert repetition(list("abcdabcda")) == pytest.approx(2 / 6)
    assert diversity([list("abab"), list("abc")]) == 3 / 5


def test_a_runs_controls_follow_from_its_texts(variant, tmp_path):
    rows = [
        {**row, "date": f"{2017 + number // 2 % 2}-12-31"} for number, row in enumerate(made_up_rows(160))
    ]
    plan = variant(
        "run",
        f"data.path={write_lines(tmp_path / 'dated.jsonl', rows)}",
        "label.max_articles=null",
        "evaluate.perplexity_articles=20",
    )
    folder, by_id = plan.run.folder, {row["id"]: row for row in rows}
    metrics, judge = results_of(folder), WordModel.read(plan.judge.folder / "words.json")
    tuned, untuned = (
        judge([" ".join(sample["scored_text"].split()) for sample in read_jsonl(folder / name)])[:, 0]
        for name in ("samples.jsonl", "samples_untuned.jsonl")
    )
    assert metrics["judge_shift/net"] == pytest.approx((tuned - untuned).mean(), abs=0.05)
    assert metrics["judge/auroc"] > 0.9
    labels = pd.read_parquet(plan.label.folder / "labels.parquet")
    assert metrics["judge/articles"] == (labels.split == "validation").sum() + metrics["scorer/test_articles"]

    held_out = [by_id[name] for name in labels.query("split == 'test' and side == 'left'").id[:20]]
    model = LanguageModel(str(folder / "model"), 64, FP32).frozen()
    for era, year in (("to_2017", "2017"), ("from_2018", "2018")):
        loss, tokens, _ = np.sum(
            model.likelihoods([r["text"] for r in held_out if r["date"][:4] == year]), axis=0
        )
        assert metrics[f"perplexity/test_{era}"] == pytest.approx(np.exp(loss / tokens))


def test_a_model_that_learnt_its_articles_by_heart_is_seen_to_copy(variant):
    by_heart = ["train.max_steps=120", "train.epochs=200", "train.validate_every=120", "decoding=greedy"]
    metrics = results_of(variant("run", *by_heart, "generate.tokens=40").run.folder)
    assert metrics["copied/tuned"] > 0.5
    assert metrics["copied/human"] == 0


def test_skipping_the_most_slanted_gives_milder_training_articles(variant, reference):
    milder = results_of(variant("finetune", "train.skip_share=0.5").finetune.folder)
    assert results_of(reference.run.folder)["training/mean_bias"] < milder["training/mean_bias"] < 0
