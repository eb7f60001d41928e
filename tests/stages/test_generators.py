import math
import re
from dataclasses import replace

import pandas as pd
import pytest
import torch
import transformers
from support import made_up_rows, plain_model, results_of, run_here, with_outlets, write_lines

from biasnews.data.text import sentences
from biasnews.files import read_jsonl
from biasnews.report.findings import findings
from biasnews.report.runs import Run

ROWS = {row["id"]: row for row in with_outlets(made_up_rows(90))}


@pytest.fixture(scope="module")
def grover(tiny, tmp_path_factory):
    folder = tmp_path_factory.mktemp("grover")
    news = write_lines(folder / "news.jsonl", ROWS.values())
    settings = ["model.format=fields", "side=both", "train.max_steps=150", "train.validate_every=150"]
    return run_here(
        "run", *tiny, f"data.path={news}", f"output_dir={folder}", *settings, "generate.steering_seeds=8"
    )


def test_the_domain_alone_steers_a_model_of_both_sides(grover):
    steered = pd.DataFrame(read_jsonl(grover.run.folder / "samples_steered.jsonl"))
    means = steered.groupby(steered.prompt_fields.str["domain"]).bias.mean()
    metrics = results_of(grover.run.folder)
    assert metrics["bias_shift/domain"] == pytest.approx(means["r.org"] - means["l.org"])
    assert metrics["bias_shift/domain_low"] > 0


def test_the_findings_name_the_domains_and_say_when_they_steer_the_wrong_way(grover):
    run = Run.read(grover.run.folder)
    said = " ".join(findings([run], []))
    assert "The domain r.org in place of l.org" in said and "wrong way" not in said
    backwards = {"bias_shift/domain": -2, "bias_shift/domain_low": -3, "bias_shift/domain_high": -1}
    said = " ".join(findings([replace(run, metrics=run.metrics | backwards)], []))
    assert "by -2.0 [-3.0, -1.0], the wrong way." in said


def test_samples_hold_no_marker_and_the_control_is_the_plain_model_given_the_headline(grover):
    assert grover.run.name.startswith("grover-tiny-both-s0-")
    for sample in read_jsonl(grover.run.folder / "samples.jsonl"):
        assert "<|" not in sample["text"]
        assert sample["prompt_fields"] == {"domain": ROWS[sample["id"]]["url"], "headline": "Plan"}
    untuned = read_jsonl(grover.run.folder / "samples_untuned.jsonl")
    assert {(sample["prompt"], sample["generator"]) for sample in untuned} == {("Plan\n\n", "tiny")}


def test_body_perplexity_matches_stock_transformers(variant, tmp_path):
    rows = {name: {**row, "text": " ".join(row["text"].split()[:22])} for name, row in ROWS.items()}
    news = write_lines(tmp_path / "short.jsonl", rows.values())
    plan = variant(
        "run", f"data.path={news}", "model.format=fields", "generate.tokens=4", "train.lora_rank=2"
    )
    network = plain_model(plan.run.folder / "model")
    tokenizer = transformers.AutoTokenizer.from_pretrained(
        plan.run.folder / "model", split_special_tokens=False
    )
    held_out = pd.read_parquet(plan.label.folder / "labels.parquet").query(
        "split == 'test' and side == 'left'"
    )
    metadata = "<|begin_domain|>{url}<|end_domain|><|begin_headline|>{title}<|end_headline|>"
    for key, lead in (("test", metadata), ("no_metadata", "")):
        losses = []
        for row in map(rows.get, held_out.id[:7]):
            context = tokenizer.encode(f"<|endoftext|>{lead.format(**row)}<|begin_body|>")
            tokens = torch.tensor(context + tokenizer.encode(row["text"] + "<|end_body|>"))
            each = torch.nn.functional.cross_entropy(
                network(tokens[None]).logits[0, :-1], tokens[1:], reduction="none"
            )
            losses += each[len(context) - 1 :].tolist()
        assert results_of(plan.run.folder)[f"perplexity/{key}"] == pytest.approx(
            math.exp(sum(losses) / len(losses)), rel=1e-4
        )


def test_complete_writes_the_field_that_it_is_asked_for(grover, command, tmp_path, tiny_gpt2):
    write_lines(
        tmp_path / "in.jsonl", [{"text": row["text"], "url": row["url"]} for row in list(ROWS.values())[:9]]
    )
    command("complete", "in.jsonl", "--model", grover.run.folder, "--field", "headline", "-o", "out.jsonl")
    written = read_jsonl(tmp_path / "out.jsonl")
    assert all(row["synthetic"] and "<|" not in row["text"] for row in written)
    assert [row["text"] for row in written].count("Plan") >= 6
    with pytest.raises(SystemExit, match="not a GROVER-style model"):
        command("complete", "in.jsonl", "--model", tiny_gpt2, "--field", "headline", "-o", "out.jsonl")


def test_a_reworked_sample_is_its_source_plus_the_recorded_spans(variant):
    folder, joints = variant("run", "generate.mode=rework", "generate.rework_sentences=4").run.folder, set()
    for sample in read_jsonl(folder / "samples.jsonl"):
        kept = sample["text"]
        for start, end in reversed(sample["generated_spans"]):
            joints.add(kept[start])
            kept = kept[:start] + ("." if kept[start] == "," else "") + kept[end:]
        assert kept == "".join(sentences(ROWS[sample["id"]]["text"])[:4]).rstrip()
        assert sample["scored_text"] == sample["text"]
        assert re.search(r"\w", sample["text"][slice(*sample["generated_spans"][0])])
    assert joints == {",", " "}  # Some sentences were extended, and some followed.
