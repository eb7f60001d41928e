"""Sampling from ragged prompts, against `generate` and CTranslate2."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from typing import Any

from harness import (
    DTYPES,
    OURS,
    Result,
    Setting,
    Values,
    our_compute,
    race,
    rates,
    stock_transformers,
)

from biasnews.cli.plugins import shipped_config
from biasnews.config import Config

PROMPTS = 32
Sampler = Callable[[int], int]
"""Continues every prompt by so many tokens, and counts what came out."""


def ragged_prompts(tokenizer: Any, bodies: list[str]) -> list[list[int]]:
    return [tokenizer.encode(body)[: 32 + 2 * number] for number, body in enumerate(bodies[:PROMPTS])]


def ours(setting: Setting, config: Config) -> Sampler:
    compute = our_compute()
    from biasnews.models.decoding import Prompt, continue_prompts
    from biasnews.models.language import LanguageModel
    from biasnews.models.sampling import sample_random

    model = LanguageModel(config.model.name, config.model.context, compute).frozen()
    openings = ragged_prompts(model.format.tokenizer, setting.bodies)
    prompts = [Prompt(tokens, sample_random(0, str(tokens))) for tokens in openings]
    return lambda count: sum(map(len, continue_prompts(model, prompts, config.decoding, count, count)))


def generate(setting: Setting, config: Config, **extra: Any) -> Sampler:
    transformers, name = stock_transformers(), config.model.name
    network = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=DTYPES[setting.precision])
    network.to(setting.device)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, padding_side="left")
    tokenizer.pad_token = tokenizer.eos_token
    prompts = {"input_ids": ragged_prompts(tokenizer, setting.bodies)}
    batch = tokenizer.pad(prompts, return_tensors="pt").to(setting.device)
    options = {
        "do_sample": True,
        "top_p": config.decoding.top_p,
        "top_k": config.decoding.top_k or 0,
        **extra,
    }

    def sample(count: int) -> int:
        tokens = network.generate(**batch, **options, min_new_tokens=count, max_new_tokens=count).cpu()
        return tokens.numel() - batch.input_ids.numel()

    return sample


def translate2(setting: Setting, config: Config) -> Sampler:
    import ctranslate2

    folder, name = setting.scratch / f"ctranslate2-{config.model.label}", config.model.name
    tokenizer = stock_transformers().AutoTokenizer.from_pretrained(name)
    if not folder.exists():
        ctranslate2.converters.TransformersConverter(name).convert(str(folder), quantization="int8")
    generator = ctranslate2.Generator(
        str(folder), setting.device, compute_type="int8", intra_threads=os.process_cpu_count()
    )
    prompts = list(map(tokenizer.convert_ids_to_tokens, ragged_prompts(tokenizer, setting.bodies)))
    options = {"sampling_topp": config.decoding.top_p, "sampling_topk": config.decoding.top_k or 0}

    def sample(count: int) -> int:
        outputs = generator.generate_batch(
            prompts, min_length=count, max_length=count, include_prompt_in_result=False, **options
        )
        return sum(len(output.sequences_ids[0]) for output in outputs)

    return sample


def timed(build: Callable[..., Sampler], setting: Setting, config: Config, count: int, rounds: int) -> Values:
    sample = build(setting, config)
    sample(count if setting.on_gpu else 2)  # A compiled peer is compiled for one length.
    return rates(lambda: sample(count), rounds)


def results(setting: Setting) -> Iterator[Result]:
    builders = {OURS: ours, f"generate, {setting.precision}": generate}
    if setting.on_gpu:
        builders[f"generate, {setting.precision}, compiled"] = partial(
            generate, cache_implementation="static"
        )
    if find_spec("ctranslate2"):
        builders["CTranslate2, int8"] = translate2
    for decoding, count, rounds in (
        ("nucleus", 128, setting.rounds),
        ("nucleus", 512, max(setting.rounds // 2, 1)),
        ("top_k", 128, setting.rounds),
    ):
        config = shipped_config(f"decoding={decoding}")
        contenders = {name: partial(timed, b, setting, config, count, rounds) for name, b in builders.items()}
        yield from race(f"Sampling {count} tokens, {config.decoding.label}", "tokens/s", contenders)
