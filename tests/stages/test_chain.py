import math
import re

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from safetensors.torch import load_file
from support import FP32, made_up_rows, plain_model, results_of, write_lines

from biasnews.errors import UserError
from biasnews.files import read_json, read_jsonl
from biasnews.models.language import LanguageModel
from biasnews.models.scorer import BiasScorer
from biasnews.stages.prepare import Prepared

BODIES = {row["id"]: row["text"] for row in made_up_rows(90)}


def labels(plan):
    return pd.read_parquet(plan.label.folder / "labels.parquet").set_index("id")


def test_a_run_folder_holds_what_scripts_rely_on(reference):
    folder = reference.run.folder
    assert re.fullmatch(r"runs/tiny-left-s0-[0-9a-f]{8}", str(folder.relative_to(reference.store.root)))
    assert {"config.yaml", "metrics.json", "samples.jsonl", "model"} <= {
        path.name for path in folder.iterdir()
    }
    metrics = read_json(folder / "metrics.json")
    estimates = [
        "perplexity/test",
        "perplexity/base",
        "bias_shift/mean",
        "bias_shift/net",
        "eer/gltr",
        "eer/openai",
    ]
    assert all(metrics[f"{key}_low"] <= metrics[key] <= metrics[f"{key}_high"] for key in estimates)
    assert min(metrics["speed/train_tokens_per_s"], metrics["speed/generate_tokens_per_s"]) > 0
    assert all(math.isfinite(value) for value in metrics.values())
    assert metrics["perplexity/test"] < metrics["perplexity/base"]
    assert (metrics["training/tokens"], metrics["scorer/calibrated"]) == (6 * 256, 1)
    for name in ("samples.jsonl", "samples_untuned.jsonl"):
        assert {(s["synthetic"], s["seed"], s["tokens"]) for s in read_jsonl(folder / name)} == {
            (True, 0, 16)
        }


def test_the_scorer_learns_and_is_a_plain_encoder_in_eval_mode(reference):
    folder, text = reference.scorer.folder, "The union said that workers would pass."
    metrics, scorer = read_json(folder / "metrics.json"), BiasScorer(folder, FP32)
    assert metrics["scorer/mae"] < 0.6 * metrics["scorer/mae_constant"]
    assert not any(module.training for module in scorer.model.modules())
    tokens = transformers.AutoTokenizer.from_pretrained(folder)(text, return_tensors="pt")
    states, head = (
        transformers.AutoModel.from_pretrained(folder)(**tokens)[0][0],
        load_file(folder / "head.safetensors"),
    )
    expected = (head["weight"] @ states.mean(dim=0) + head["bias"]).tolist()
    assert scorer.parts([BODIES["a1"], text])[1, :2].tolist() == pytest.approx(expected, abs=1e-4)


def test_the_figures_follow_from_the_samples_and_the_exported_model(reference):
    folder, scorer = reference.run.folder, BiasScorer(reference.scorer.folder, FP32)
    metrics, samples = read_json(folder / "metrics.json"), read_jsonl(folder / "samples.jsonl")
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder / "model")
    rests = [tokenizer.encode(BODIES[s["id"]])[len(tokenizer.encode(s["prompt"])) :] for s in samples]
    human = scorer([tokenizer.decode(tokens[:16]) for tokens in rests])
    tuned = scorer([sample["text"] for sample in samples])
    untuned = scorer([sample["text"] for sample in read_jsonl(folder / "samples_untuned.jsonl")])
    assert metrics["bias_shift/mean"] == pytest.approx((tuned - human).mean(), abs=1e-4)
    assert metrics["bias_shift/net"] == pytest.approx((tuned - untuned).mean(), abs=1e-4)
    assert [sample["accepted"] for sample in samples] == list(tuned < 0)
    assert metrics["acceptance/tuned"] == (tuned < 0).mean()

    for key, side in (("test", "left"), ("other", "right")):
        held_out = labels(reference).query(f"split == 'test' and side == '{side}'").index[:7]
        model = LanguageModel(str(folder / "model"), 64, FP32).frozen()
        loss, tokens, _ = np.sum(model.likelihoods([BODIES[name] for name in held_out]), axis=0)
        assert metrics[f"perplexity/{key}"] == pytest.approx(math.exp(loss / tokens))
    assert plain_model(folder / "model")(torch.tensor([[0]])).logits.isfinite().all()


def test_training_takes_the_most_slanted_training_articles(reference):
    taken = [row["id"] for row in read_jsonl(reference.finetune.folder / "articles.jsonl")]
    pool = labels(reference).query("split == 'train' and predicted_bias < 0").sort_values("predicted_bias")
    assert taken == list(pool.index[: len(taken)])
    assert len(taken) < len(pool)


def test_sides_share_their_seeds_and_move_apart(reference, variant):
    right = variant("run", "side=right")
    left_samples, right_samples = (
        read_jsonl(plan.run.folder / "samples.jsonl") for plan in (reference, right)
    )
    assert [s["prompt"] for s in left_samples] == [s["prompt"] for s in right_samples]
    seeds = labels(reference).loc[[sample["id"] for sample in left_samples]]
    assert (set(seeds.split), list(seeds.side.value_counts())) == ({"test"}, [4, 4])
    assert results_of(right.run.folder)["bias/tuned"] > results_of(reference.run.folder)["bias/tuned"] + 3


@pytest.mark.parametrize("blank", [3, 8])
def test_samples_without_words_are_counted_and_are_no_ties_for_a_detector(
    reference, variant, tmp_path, blank
):
    path = tmp_path / "cache" / reference.generate.name / "samples.jsonl"
    samples = read_jsonl(path)
    write_lines(path, [{**sample, "scored_text": "\n\n\n"} for sample in samples[:blank]] + samples[blank:])
    folder = variant("run").run.folder
    assert results_of(folder)["blank/tuned"] == blank
    assert ("eer/openai" in results_of(folder)) == (blank < 8)
    assert {row["pair"] for row in read_jsonl(folder / "detector_scores.jsonl")} == {
        s["id"] for s in samples[blank:]
    }


def test_the_placebo_learns_from_both_sides(variant):
    plan = variant("run", "side=both", "generate.max_tokens=30")
    assert {row["side"] for row in read_jsonl(plan.finetune.folder / "articles.jsonl")} == {"left", "right"}
    assert not [
        key for key in results_of(plan.run.folder) if key.startswith(("acceptance", "perplexity/other"))
    ]
    samples = read_jsonl(plan.run.folder / "samples.jsonl")
    assert max(sample["tokens"] for sample in samples) == 30
    assert all(sample["text"].startswith(sample["scored_text"]) for sample in samples)


def test_without_a_step_budget_all_of_the_side_is_used(reference, variant):
    metrics = results_of(variant("finetune", "train.max_steps=null", "train.epochs=2").finetune.folder)
    expected = len(labels(reference).query("split == 'train' and side == 'left'"))
    assert [metrics[f"training/{key}"] for key in ("articles", "passes", "most_slanted")] == [expected, 2, 0]


def test_smoke_settings_work_on_eight_unlabelled_articles(variant, tmp_path):
    news = write_lines(tmp_path / "news.jsonl", [{"text": row["text"]} for row in made_up_rows(16)[::2]])
    plan = variant("run", f"data.path={news}", "label.sides=auto", "data.test_share=0.5")
    assert results_of(plan.run.folder)["samples"] == 4


def test_a_corpus_that_teaches_the_scorer_is_divided_first(variant):
    plan = variant("label", "scorer.data.path=null")
    taught = set(Prepared(plan.rated).index("scorer").id)
    assert taught.isdisjoint(labels(plan).index)
    assert len(taught) + len(labels(plan)) == 90


def test_a_given_scorers_training_texts_stay_out_of_the_test_split(reference, variant, tmp_path):
    taught = Prepared(reference.rated).index("scorer").query("split == 'train'").id[:32]
    copies = [
        {**row, "text": row["text"] + " More."} for row in made_up_rows(60, 1000) if row["id"] in set(taught)
    ]
    news = write_lines(tmp_path / "news.jsonl", made_up_rows(40) + copies)
    plan = variant("label", f"data.path={news}", f"scorer.path={reference.scorer.folder}")
    assert set(taught).isdisjoint(labels(plan).query("split == 'test'").index)
    assert read_json(plan.label.folder / "report.json")["test_articles_known_to_scorer"] > 0


def test_a_scorer_taught_by_classes_says_it_is_not_calibrated(variant, tmp_path):
    rows = [{**row, "bias": "left" if row["bias"] < 0 else "right"} for row in made_up_rows(60)]
    plan = variant(
        "train-scorer", "data.path=null", f"scorer.data.path={write_lines(tmp_path / 'c.jsonl', rows)}"
    )
    metrics = results_of(plan.scorer.folder)
    assert (metrics["scorer/calibrated"], metrics["scorer/side_accuracy"]) == (0, 1)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("label.neutral_band=42", "no left articles in the train split"),
        ("generate.tokens=60", "reads 64 tokens"),
    ],
)
def test_what_only_labels_can_show_stops_the_job_before_fine_tuning(variant, tmp_path, overrides, message):
    with pytest.raises(UserError, match=message):
        variant("run", "seed=5", overrides)
    assert len(list(tmp_path.glob("cache/**/finetune-*/"))) == 1  # The reference's.
