"""Time fine-tuning and sampling against stock transformers, on the same weights and articles.

    python experiments/speed/bench.py [ARTICLES]

Each contender runs in a process of its own, one after another. The first step or batch is a warm-up.
"""

import multiprocessing
import resource
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

from hydra import compose, initialize_config_module
from omegaconf import OmegaConf

from biasnews.config import Config, Layout, validated
from biasnews.data.reader import read_articles
from biasnews.data.speeches import SPEECHES
from biasnews.report.terminal import print_table
from biasnews.runtime.hardware import make_compute, resolve_hardware

PROMPTS, NEW_TOKENS, SAMPLING_ROUNDS = 32, 128, 3
OUR_STEPS, TRAINER_STEPS = 13, 5
Rates = list[float]


def our_model(config: Config) -> tuple[Any, Any]:
    hardware = resolve_hardware(config.hardware)
    from biasnews.models.language import LanguageModel

    return LanguageModel(config.model.name, config.model.context, make_compute(hardware)), hardware


def stock_model(config: Config, dtype: str = "float32") -> tuple[Any, Any]:
    import torch
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    network = transformers.AutoModelForCausalLM.from_pretrained(config.model.name, dtype=dtype)
    tokenizer = transformers.AutoTokenizer.from_pretrained(config.model.name)
    return network.to("cuda" if torch.cuda.is_available() else "cpu"), tokenizer


def train_ours(config: Config, bodies: list[str]) -> Rates:
    model, hardware = our_model(config)
    from biasnews.data.packing import token_steps, training_windows
    from biasnews.models.generator import Generator
    from biasnews.models.stepwise import Schedule
    from biasnews.runtime.trainer import Training
    from biasnews.runtime.world import World

    windows = [w for whole in model.documents(bodies) for w in training_windows(whole.tokens, model.context)]
    steps = token_steps(windows, config.train.batch_tokens, OUR_STEPS)
    module, ends = Generator(model, config.train, Schedule(steps, [], OUR_STEPS, seed=0)), []
    with tempfile.TemporaryDirectory() as folder:
        training = Training(hardware, model.compute, World())
        training.fit("biasnews", module, Path(folder), lambda row: ends.append(time.perf_counter()))
    return [sum(map(len, step)) / (b - a) for step, (a, b) in zip(steps[1:], pairwise(ends), strict=True)]


def train_stock(config: Config, bodies: list[str]) -> Rates:
    """Trainer's defaults but for the batch, which matches ours. The text is joined, so nothing is padding."""
    import transformers

    network, tokenizer = stock_model(config)
    size, ends = config.model.context, []
    tokens = [token for body in bodies for token in [*tokenizer.encode(body), tokenizer.eos_token_id]]
    blocks = [tokens[start : start + size] for start in range(0, len(tokens) - size, size)]

    class Clock(transformers.TrainerCallback):
        def on_step_end(self, *arguments: Any, **options: Any) -> None:
            ends.append(time.perf_counter())

    with tempfile.TemporaryDirectory() as folder:
        batch = config.train.batch_tokens // size
        arguments = transformers.TrainingArguments(
            folder, per_device_train_batch_size=batch, max_steps=TRAINER_STEPS, save_strategy="no"
        )
        data = [{"input_ids": block, "labels": block} for block in blocks]
        transformers.Trainer(network, arguments, train_dataset=data, callbacks=[Clock()]).train()
    return [batch * size / (b - a) for a, b in pairwise(ends)]


def ragged_prompts(tokenizer: Any, bodies: list[str]) -> list[list[int]]:
    return [tokenizer.encode(body)[: 32 + 2 * number] for number, body in enumerate(bodies[:PROMPTS])]


def sampling_rates(sample: Callable[[int], int]) -> Rates:
    sample(4)
    rates = []
    for _ in range(SAMPLING_ROUNDS):
        started = time.perf_counter()
        rates.append(sample(NEW_TOKENS) / (time.perf_counter() - started))
    return rates


def sample_ours(config: Config, bodies: list[str]) -> Rates:
    model = our_model(config)[0].frozen()
    from biasnews.models.decoding import Prompt, continue_prompts
    from biasnews.models.sampling import sample_random

    openings = ragged_prompts(model.format.tokenizer, bodies)
    prompts = [Prompt(tokens, sample_random(0, str(tokens))) for tokens in openings]
    return sampling_rates(
        lambda count: sum(map(len, continue_prompts(model, prompts, config.decoding, count, count)))
    )


def sample_stock(config: Config, bodies: list[str], dtype: str) -> Rates:
    network, tokenizer = stock_model(config, dtype)
    tokenizer.pad_token, tokenizer.padding_side = tokenizer.eos_token, "left"
    batch = tokenizer.pad({"input_ids": ragged_prompts(tokenizer, bodies)}, return_tensors="pt").to(
        network.device
    )
    options = {"do_sample": True, "top_p": config.decoding.top_p, "top_k": 0}

    def sample(count: int) -> int:
        tokens = network.generate(**batch, **options, min_new_tokens=count, max_new_tokens=count).cpu()
        return tokens.numel() - batch.input_ids.numel()

    return sampling_rates(sample)


CONTENDERS = {
    "fine-tuning": {"biasnews": train_ours, "Trainer, defaults": train_stock},
    "sampling": {
        "biasnews": sample_ours,
        "generate, fp32": partial(sample_stock, dtype="float32"),
        "generate, bf16": partial(sample_stock, dtype="bfloat16"),
    },
}


def measure(contender: Callable[..., Rates], config: Config, bodies: list[str]) -> tuple[Rates, float]:
    return contender(config, bodies), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def main() -> None:
    with initialize_config_module("biasnews.conf", version_base="1.3"):
        config = validated(Config, OmegaConf.to_container(compose("config"), resolve=True))
    bodies = [
        entry.article["body"] for entry in list(read_articles(sys.argv[1:] or [SPEECHES], Layout()))[:200]
    ]
    rows = []
    for work, contenders in CONTENDERS.items():
        medians = {}
        for name, contender in contenders.items():
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                rates, peak = process.submit(measure, contender, config, bodies).result()
            medians[name] = statistics.median(rates)
            spread, ratio = f"{min(rates):.0f} to {max(rates):.0f}", medians["biasnews"] / medians[name]
            rows.append([work, name, f"{medians[name]:.0f}", spread, f"{ratio:.1f}", f"{peak:.1f}"])
    print_table("", ["work", "contender", "median tokens/s", "range", "biasnews ÷ this", "peak GB"], rows)


if __name__ == "__main__":
    main()
