"""The installed commands, start-up included, on sizes that nothing was tuned on.

Each peer is a function below, run as a script: `python commands.py PRECISION FUNCTION ARGUMENT...`.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from harness import OURS, Result, Setting, alone, stock_transformers
from sampling import PROMPTS, generate
from scoring import stock_pipeline, untrained_scorer, window_texts
from training import packed_blocks

from biasnews.cli.plugins import shipped_config
from biasnews.files import read_json, write_json, write_jsonl
from biasnews.progress import note

BIASNEWS = Path(sys.executable).with_name("biasnews")
STEPS = {"distilgpt2": 6, "gpt2-medium": 2}
NEW_TOKENS = 64


def peer_score(precision: str, folder: str, windows: str) -> None:
    stock_pipeline(Path(folder), precision)(read_json(Path(windows)))


def peer_finetune(precision: str, model: str, bodies: str, folder: str) -> None:
    """Not compiled, which so short a run would not repay."""
    transformers, name = stock_transformers(), shipped_config(f"model={model}").model.name
    import torch

    data = packed_blocks(
        transformers.AutoTokenizer.from_pretrained(name), read_json(Path(bodies)), 2 * STEPS[model]
    )
    arguments = transformers.TrainingArguments(
        folder,
        per_device_train_batch_size=1,
        gradient_accumulation_steps=2,
        max_steps=STEPS[model],
        bf16=precision == "bf16",
        use_cpu=not torch.cuda.is_available(),
        save_strategy="no",
    )
    trainer = transformers.Trainer(
        transformers.AutoModelForCausalLM.from_pretrained(name), arguments, train_dataset=data
    )
    trainer.train()
    trainer.save_model()


def peer_generate(precision: str, model: str, bodies: str, scorer: str) -> None:
    """Samples, and scores as many texts of that length."""
    import torch

    setting = Setting("", read_json(Path(bodies)), Path(), 1, torch.cuda.is_available(), precision)
    generate(setting, shipped_config(f"model={model}", "decoding=top_k"))(NEW_TOKENS)
    stock_pipeline(Path(scorer), precision)([body[: 4 * NEW_TOKENS] for body in setting.bodies[:PROMPTS]])


def run(*command: object) -> tuple[float, float, str]:
    """Seconds, the peak GB of its largest process, and its last line."""
    with tempfile.TemporaryFile("w+") as log, tempfile.TemporaryFile("w+") as output:
        started = time.perf_counter()
        _, status, usage = os.wait4(
            subprocess.Popen(list(map(str, command)), stdout=output, stderr=log).pid, 0
        )
        seconds = time.perf_counter() - started
        log.seek(0)
        output.seek(0)
        if status:
            sys.exit(f"{command} failed:\n{log.read()[-3000:]}")
        return seconds, usage.ru_maxrss * 1024 / 1e9, output.read().rstrip().rpartition("\n")[2]


def timed(work: str, name: str, command: list[object], rounds: int = 1) -> Result:
    note(f"{work}: {name}")
    seconds, peaks, _ = zip(*(run(*command) for _ in range(rounds)), strict=True)
    return Result(work, name, list(seconds), "s", max(peaks))


def results(setting: Setting) -> Iterator[Result]:
    scratch, precision = setting.scratch, setting.precision
    peer = [sys.executable, __file__, precision]
    scorer = alone(untrained_scorer, setting, "experiment=demo")[0]
    write_json(bodies := scratch / "bodies.json", setting.bodies[:100])
    study = [
        f"data.path={setting.data}",
        f"scorer.path={scorer}",
        f"output_dir={scratch / 'outputs'}",
        *("tracking=none", "label.max_articles=160", "label.sides=auto", "data.test_share=0.5"),
        *(
            "train.validation_articles=0",
            "decoding=top_k",
            f"generate.seeds={PROMPTS}",
            f"generate.tokens={NEW_TOKENS}",
        ),
    ]
    run(BIASNEWS, "label", *study)
    for model, steps in STEPS.items():
        job, work = [*study, f"model={model}", f"train.max_steps={steps}"], f"finetune {model}, {steps} steps"
        yield timed(work, OURS, [BIASNEWS, "finetune", *job])
        yield timed(work, f"Trainer, {precision}", [*peer, "peer_finetune", model, bodies, scratch / "tuned"])
        # The first time also makes the untuned control, which a sweep shares and the peer does not make.
        shutil.rmtree(run(BIASNEWS, "generate", *job)[2])
        work = f"generate {model}, top-k"
        yield timed(work, OURS, [BIASNEWS, "generate", *job])
        yield timed(
            work, f"generate and pipeline, {precision}", [*peer, "peer_generate", model, bodies, scorer]
        )
    small = ["evaluate.perplexity_articles=1", "evaluate.granularity_articles=2", "detectors=paper"]
    run(BIASNEWS, "run", *study, *small, "model=distilgpt2", f"train.max_steps={STEPS['distilgpt2']}")
    yield from start_up(setting)

    for texts in (setting.bodies[:8], setting.bodies[:2000]):
        write_jsonl(articles := scratch / "articles.jsonl", [{"text": text} for text in texts])
        write_json(windows := scratch / "windows.json", alone(window_texts, scorer, texts)[0])
        work = f"score {len(texts):,} articles, the demo's scorer"
        yield timed(
            work, OURS, [BIASNEWS, "score", articles, "--scorer", scorer, "-o", scratch / "scored.csv"]
        )
        yield timed(work, f"pipeline, {precision}", [*peer, "peer_score", scorer, windows])


def start_up(setting: Setting) -> Iterator[Result]:
    scores = [{"label": ("human", "machine")[n % 2], "score": n % 7 + n % 2} for n in range(1000)]
    write_jsonl(graded := setting.scratch / "scores.jsonl", scores)
    importing = timed(
        "", "", [sys.executable, "-c", "import transformers, pytorch_lightning"], setting.rounds
    )
    for work, arguments in {
        "--help": ["--help"],
        "run --cfg job": ["run", "--cfg", "job"],
        "eer": ["eer", graded],
        "compare": ["compare", setting.scratch / "outputs"],
    }.items():
        # No peaks: a child's starts at this process's size, which is more than these commands need.
        yield replace(timed(work, OURS, [BIASNEWS, *arguments], setting.rounds), peak_gb=None)
        yield Result(work, "importing transformers and Lightning", importing.values, "s")


if __name__ == "__main__":
    globals()[sys.argv[2]](sys.argv[1], *sys.argv[3:])
