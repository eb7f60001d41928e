"""Made-up articles, tiny real networks, and ways to run the chain."""

import json
import os
import random
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers

from biasnews.cli.plugins import shipped_config
from biasnews.cli.worker import work
from biasnews.config import Layout
from biasnews.data.columns import read_tables
from biasnews.models.compute import Compute
from biasnews.runtime.hardware import resolve_hardware
from biasnews.stages.plan import Plan

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared" / "data"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the shared data is absent")
FP32 = Compute(torch.device("cpu"), torch.float32, batch_tokens=256, sample_batch=4)
BF16 = Compute(torch.device("cpu"), torch.bfloat16, batch_tokens=256, sample_batch=4)
BIN = Path(sys.executable).parent

_COMMON = "the council said that a plan for roads and schools would pass after long talks in town this week"
_WORDS = {"left": "union climate equality workers", "right": "border liberty taxes faith"}


def made_up_body(seed, side="left", sentences=8):
    rng, words = random.Random(seed), _COMMON.split() + _WORDS[side].split() * 5
    lines = [" ".join(rng.choices(words, k=rng.randint(5, 11))).capitalize() + "." for _ in range(sentences)]
    return " ".join(lines[:3]) + "\n\n" + " ".join(lines[3:])


def made_up_rows(count, start=0):
    rows = []
    for number in range(start, start + count):
        side = ("left", "right")[number % 2]
        rating = (-1, 1)[number % 2] * (8.5 + number % 13)
        body = made_up_body(number, side, 6 + number % 7)
        rows.append({"id": f"a{number}", "title": f"Story {number}", "text": body, "bias": rating})
    return rows


def with_outlets(rows):
    """Two outlets, each of one side."""
    return [{**row, "url": "l.org" if row["bias"] < 0 else "r.org", "title": "Plan"} for row in rows]


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def read_rows(path):
    return [row for table in read_tables([str(path)], Layout()) for row in table.rows]


def tiny_tokenizer(encoder=False, **tokens):
    specials = ["<s>", "<pad>", "</s>"] if encoder else ["<|endoftext|>"]
    core = Tokenizer(models.BPE())
    core.pre_tokenizer, core.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(vocab_size=400, special_tokens=specials, initial_alphabet=alphabet)
    core.train_from_iterator([row["text"] for row in made_up_rows(40)], trainer)
    if encoder:
        core.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
        named = {"bos_token": "<s>", "pad_token": "<pad>", "eos_token": "</s>"}
    else:
        named = {"bos_token": "<|endoftext|>", "eos_token": "<|endoftext|>"}
    return transformers.PreTrainedTokenizerFast(tokenizer_object=core, model_max_length=64, **named | tokens)


def save_tiny(folder, family, kind=transformers.AutoModelForCausalLM, tokenizer=None, **settings):
    tokenizer = tokenizer or tiny_tokenizer(encoder=family == "roberta")
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 64}
    ends = {"bos_token_id": tokenizer.bos_token_id, "eos_token_id": tokenizer.eos_token_id}
    limits = {"vocab_size": len(tokenizer), "max_position_embeddings": 66 if family == "roberta" else 64}
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(family, **sizes | ends | limits | settings)
    network = kind.from_config(config)
    if family == "roberta":  # The scorer keeps this table frozen, so words must stand out in it already.
        network.get_input_embeddings().weight.data *= 10
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def plain_model(folder):
    """The reference: stock transformers, with the attention written out."""
    return transformers.AutoModelForCausalLM.from_pretrained(folder, attn_implementation="eager")


def make_plan(*overrides):
    config = shipped_config(*overrides)
    return Plan(config.model_copy(update={"hardware": resolve_hardware(config.hardware)}))


def run_here(command, *overrides):
    """The chain in this process, which spares a test the imports."""
    plan = make_plan(*overrides)
    work(plan.configs, command)
    return plan


def start_cli(*arguments, env=None, program=(BIN / "biasnews",), piped=False, **options):
    return subprocess.Popen(
        [*map(str, program), *map(str, arguments)],
        stdin=subprocess.PIPE if piped else subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env={**os.environ, **(env or {})},
        **options,
    )


def finished(process, fails=False):
    try:
        out, err = process.communicate(timeout=400)
    finally:
        process.kill()
    assert bool(process.returncode) == fails, err
    return subprocess.CompletedProcess(process.args, process.returncode, out, err)


def cli(*arguments, fails=False, **options):
    return finished(start_cli(*arguments, **options), fails)


def printed_folder(result):
    return Path(result.stdout.splitlines()[-1])


def results_of(run):
    """A run's metrics, speeds aside."""
    metrics = json.loads((run / "metrics.json").read_text())
    return {key: value for key, value in metrics.items() if not key.startswith("speed/")}


def run_record(log):
    """The record that opens an offline W&B run: its group, job type and config."""
    lines = cli("leet", "inspect", "--json", log, program=[BIN / "wandb"]).stdout.splitlines()
    return next(record["run"] for record in map(json.loads, lines) if record["type"] == "run")


def leet(command, output_dir, *arguments):
    """Read offline W&B runs back with W&B's own tool."""
    return json.loads(cli("leet", command, output_dir / "wandb", *arguments, program=[BIN / "wandb"]).stdout)
