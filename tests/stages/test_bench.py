import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import roc_auc_score
from support import BF16, FP32, cli, make_plan, plain_model, printed_folder

from biasnews.detectors.grover import Grover
from biasnews.detectors.saved import DetectorCard, fused
from biasnews.errors import UserError
from biasnews.files import read_json, read_jsonl
from biasnews.models.discriminator import DecoderDiscriminator, LabelledText
from biasnews.stages.bench.grading import error_rates
from biasnews.stages.bench.plan import BenchPlan


@pytest.fixture(scope="module")
def pairs(bench):
    return pd.DataFrame(read_jsonl(bench.texts.folder / "pairs.jsonl"))


@pytest.fixture(scope="module")
def scores(bench):
    return pd.read_parquet(bench.bench.folder / "scores.parquet")


@pytest.fixture(scope="module")
def table(bench):
    return pd.DataFrame(read_jsonl(bench.bench.folder / "table.jsonl"))


def test_no_article_serves_two_splits_and_no_test_article_trained_a_generator(bench, pairs):
    assert pairs.groupby("id").split.nunique().max() == 1
    learnt = {row["id"] for p in bench.generators for row in read_jsonl(p.finetune.folder / "articles.jsonl")}
    assert learnt.isdisjoint(pairs[pairs.split != "train"].id)
    assert set(pairs[pairs.group != "tuned"].split) == {"test"}
    dealt = pairs.query("split == 'test' and group == 'tuned'").groupby(["generator", "side"]).id.nunique()
    assert list(dealt) == [10] * 4


def test_the_table_has_the_papers_combinations_and_follows_from_the_scores(table, scores):
    paper = {"gltr", "openai", "grover", "gltr+openai", "gltr+grover", "openai+grover", "gltr+openai+grover"}
    assert len(set(table.detector) - paper) == 11
    assert set(table.breakdown) == {"validation", "overall", "generator", "side", "unseen", "reworked"}
    assert set(table.query("breakdown == 'overall'").view) == {"excerpt", "12 tokens", "20 tokens", "full"}
    for row in table.query("breakdown == 'side' and view == 'excerpt'").itertuples():
        own = scores.query("split == 'test' and group == 'tuned' and view == 'excerpt'")
        own = own[(own.detector == row.detector) & (own.side == row.value)]
        assert row.auroc == pytest.approx(
            roc_auc_score([0] * len(own) + [1] * len(own), [*own.human, *own.machine])
        )


def test_decoding_and_model_size_are_broken_down_when_they_vary(scores):
    own = scores.query("detector == 'lrr' and view == 'excerpt'")
    greedy, large = own.side == "left", own.generator == "tiny"
    labels = [
        make_plan(f"decoding={name}").config.decoding.label for name in ("greedy", "top_k", "nucleus", "pure")
    ]
    assert labels == ["greedy", "top-k 40", "top-p 0.95", "pure"]
    varied = own.assign(
        decoding=np.where(greedy, *labels[:2]), parameters=np.where(large, 354_823_168, 81_912_576)
    )
    rates = {(row["breakdown"], row["value"]): row["eer"] for row in error_rates(varied, 100)}
    assert (rates["decoding", "greedy"], rates["decoding", "top-k 40"]) == (
        rates["side", "left"],
        rates["side", "right"],
    )
    assert (rates["parameters", "355M"], rates["parameters", "82M"]) == (
        rates["generator", "tiny"],
        rates["generator", "grover-tiny"],
    )


def test_the_best_detector_is_chosen_on_validation_pairs_and_the_learners_learn(bench, table):
    validation = table.query("breakdown == 'validation'").groupby("detector").eer.mean()
    (chosen,) = set(table[table.chosen].detector)
    assert validation[chosen] == validation.min()
    metrics = read_json(bench.bench.folder / "metrics.json")
    assert metrics["eer/excerpt/chosen"] == metrics[f"eer/excerpt/{chosen}"]
    assert max(metrics[f"eer/20_tokens/{name}"] for name in ("roberta", "grover", "tfidf", "fusion")) < 0.2
    assert metrics["eer/20_tokens/length"] == pytest.approx(0.5, abs=0.05)


def test_false_alarms_are_counted_for_each_side_at_the_validation_threshold(bench, scores):
    rows = read_jsonl(bench.bench.folder / "false_alarms.jsonl")
    (row,) = [row for row in rows if (row["detector"], row["view"]) == ("likelihood", "20 tokens")]
    own = scores.query("detector == 'likelihood' and view == '20 tokens' and group == 'tuned'")
    validation = sorted(own[own.split == "validation"].human)
    threshold = validation[-((len(validation) + 1) // 5)]
    test = own[own.split == "test"]
    shares = (test.human > threshold).groupby(test.id.str[1:].astype(int) % 2).mean()
    assert [row["left"], row["right"], row["gap"]] == pytest.approx([*shares, shares[1] - shares[0]])


@pytest.mark.parametrize("name", ["fusion", "gltr", "grover", "roberta", "tfidf"])
def test_a_saved_detector_gives_the_benchs_scores_and_holds_no_pickle(bench, pairs, scores, name):
    folder = bench.bench.folder / "detectors" / name
    assert {path.suffix for path in folder.rglob("*") if path.is_file()} <= {".json", ".safetensors"}
    card, wanted = DetectorCard.read(folder), "split == 'test' and view == 'excerpt'"
    found = fused(card.load(folder, FP32), card.head)(list(pairs.query(wanted).machine))
    np.testing.assert_allclose(found, scores.query(f"{wanted} and detector == '{name}'").machine, atol=2e-3)


def test_the_discriminator_starts_between_the_sides_and_adds_a_language_loss(bench):
    folders = [stage.folder / "model" for stage in bench.field_models]
    settings = bench.config.detectors["grover"]["training"]
    start = Grover(0.5, settings, compute=FP32)._mean_of(folders)
    left, right = (plain_model(folder).lm_head.weight for folder in folders)
    torch.testing.assert_close(start.network.lm_head.weight, (left + right) / 2)

    model, plain = DecoderDiscriminator(str(folders[0]), 64, FP32, 0.5).eval(), plain_model(folders[0])
    torch.nn.init.normal_(model.verdict.weight)
    sequences, expected = model.sequences(["The council said that.", "A plan"]), 0
    for tokens, sign in zip(
        torch.nested.nested_tensor(sequences, layout=torch.jagged).unbind(), (1, -1), strict=True
    ):
        output = plain(tokens[None], output_hidden_states=True)
        verdict = model.verdict(output.hidden_states[-1][0, -1].tanh())[0]
        language = torch.nn.functional.cross_entropy(output.logits[0, :-2], tokens[1:-1], reduction="sum")
        expected += torch.nn.functional.softplus(sign * verdict) + 0.5 * language
    torch.testing.assert_close(
        model(list(map(LabelledText, sequences, (False, True), strict=True))), expected
    )


def test_jobs_on_other_data_cannot_share_a_bench(bench_settings):
    with pytest.raises(UserError, match="must share their data"):
        BenchPlan([make_plan(*bench_settings, f"data.split_seed={seed}").config for seed in (0, 1)])


def test_a_users_detector_joins_the_bench_on_two_processes_and_nothing_is_trained_again(
    bench, bench_settings, tmp_path
):
    (tmp_path / "mine.py").write_text(
        "class Vowels:\n"
        "    def __init__(self, *, compute): pass\n"
        "    def __call__(self, texts): return [text.count('e') / len(text) for text in texts]\n"
    )
    sweep = ["-m", "side=right,left", "model.format=plain,fields", "+detectors.mine._target_=mine.Vowels"]
    result = cli("bench-detectors", *bench_settings, *sweep, "hardware.devices=2", cwd=tmp_path)
    folder = printed_folder(result)
    assert result.stderr.count("done in") == 1
    assert "Table 6" in result.stdout
    ours, before = (json.loads((f / "metrics.json").read_text()) for f in (folder, bench.bench.folder))
    assert ours["eer/excerpt/roberta"] == before["eer/excerpt/roberta"]
    assert "eer/excerpt/mine" in ours
    assert not (folder / "detectors" / "fusion").exists()  # It would need the user's code.


@pytest.mark.gpu
@pytest.mark.parametrize(("precision", "agreement"), [("fp32", 0.999), ("bf16", 0.9)])
def test_a_saved_detector_scores_alike_on_a_gpu(bench, pairs, scores, precision, agreement):
    compute = replace({"fp32": FP32, "bf16": BF16}[precision], device=torch.device("cuda:0"))
    wanted = "split == 'test' and view == 'excerpt'"
    for name in ("fusion", "gltr", "grover", "roberta"):
        folder = bench.bench.folder / "detectors" / name
        card = DetectorCard.read(folder)
        found = fused(card.load(folder, compute), card.head)(list(pairs.query(wanted).machine))
        expected = scores.query(f"{wanted} and detector == '{name}'").machine
        assert np.corrcoef(found, expected)[0, 1] > agreement


@pytest.mark.gpu
def test_the_learners_learn_on_a_gpu_in_bf16(bench_settings, tmp_path):
    sweep = ["-m", "side=left,right", "model.format=plain,fields", f"output_dir={tmp_path}"]
    result = cli(
        "bench-detectors", *bench_settings, *sweep, "hardware.accelerator=gpu", "hardware.precision=bf16"
    )
    metrics = read_json(printed_folder(result) / "metrics.json")
    assert max(metrics[f"eer/20_tokens/{name}"] for name in ("roberta", "grover", "tfidf", "fusion")) < 0.2
