"""The bias scorer against a transformers pipeline, and the zero-shot detectors against a plain pass each."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from harness import (
    DTYPES,
    OURS,
    Result,
    Setting,
    Values,
    alone,
    our_compute,
    race,
    rates,
    stock_transformers,
)

from biasnews.cli.plugins import detector_factories, shipped_config
from biasnews.data.matching import first_words, normalise
from biasnews.files import write_json, write_jsonl

ARTICLES, DETECTED, DETECTED_WORDS = 16, 32, 150
PIPELINE_BATCH = 8


def untrained_scorer(setting: Setting, recipe: str) -> Path:
    """A scorer's speed does not depend on what its network has learnt."""
    compute, settings = our_compute(), shipped_config(recipe).scorer
    folder = setting.scratch / recipe.replace("=", "-")
    import numpy as np
    from sklearn.linear_model import Ridge

    from biasnews.data.duplicates import fingerprints
    from biasnews.data.outlets import Anonymiser, outlet_names
    from biasnews.models.scorer import export_scorer
    from biasnews.models.scorer_card import FINGERPRINTS, Blend, ScorerCard
    from biasnews.models.words import WordModel

    texts = setting.bodies[:500]
    words = WordModel.fit(texts, *[(Ridge(), np.arange(len(texts)) % 2, None)] * 2)
    windows = {name: getattr(settings, name) for name in ("window_tokens", "max_windows", "cloze")}
    card = ScorerCard(
        base_model=settings.model, calibrated=True, constant=0, blend=Blend(word_share=0.5), **windows
    )
    export_scorer(card, {}, words, Anonymiser(outlet_names([], [])), compute, folder)
    np.save(folder / FINGERPRINTS, fingerprints(["None of the articles."]))
    write_json(folder / "metrics.json", {"scorer/calibrated": 1.0})
    write_jsonl(folder / "tested.jsonl", [])
    return folder


def window_texts(folder: Path, texts: list[str]) -> list[str]:
    """The windows that the scorer reads, as text for a peer."""
    from biasnews.models.encoding import Windowing
    from biasnews.models.loading import load_tokenizer
    from biasnews.models.scorer import scorers_anonymiser
    from biasnews.models.scorer_card import ScorerCard

    card, tokenizer, anonymise = (
        ScorerCard.read(folder),
        load_tokenizer(str(folder)),
        scorers_anonymiser(folder),
    )
    windowing = Windowing(tokenizer, card.window_tokens, card.cloze)
    tokens = windowing.encode(list(map(anonymise, texts)))
    windows = [window[1:-1] for own in tokens for window in windowing.cover(own, card.max_windows)]
    return [tokenizer.decode(window) for window in sorted(windows, key=len)]


def scored(setting: Setting) -> list[str]:
    return setting.bodies[: ARTICLES * setting.scale]


def score_ours(setting: Setting, folder: Path) -> Values:
    compute = our_compute()
    from biasnews.models.scorer import BiasScorer

    scorer = BiasScorer(folder, compute)
    scorer(setting.bodies[-4:])
    return rates(lambda: len(scorer(scored(setting))), setting.rounds)


def stock_pipeline(folder: Path, precision: str) -> Any:
    import torch

    pipeline, size = stock_transformers().pipeline, PIPELINE_BATCH * (8 if torch.cuda.is_available() else 1)
    return pipeline(
        "text-classification", str(folder), dtype=DTYPES[precision], batch_size=size, truncation=True
    )


def score_stock(setting: Setting, folder: Path, windows: list[str], precision: str) -> Values:
    classify = stock_pipeline(folder, precision)
    classify(windows[-PIPELINE_BATCH:])
    return rates(lambda: classify(windows) and len(scored(setting)), setting.rounds)


def zero_shot_specs() -> dict[str, dict[str, Any]]:
    return {
        name: spec for name, spec in shipped_config().detectors.items() if ".zero_shot." in spec["_target_"]
    }


def excerpts(setting: Setting) -> list[str]:
    return [
        first_words(normalise(body), DETECTED_WORDS)
        for body in setting.bodies[: DETECTED * (4 if setting.on_gpu else 1)]
    ]


def detect_ours(setting: Setting) -> Values:
    compute, texts = our_compute(), excerpts(setting)
    from biasnews.detectors.panel import Panel

    panel = Panel(
        {name: build(compute=compute) for name, build in detector_factories(zero_shot_specs()).items()}
    )
    panel(texts[:2])
    # A new order each round, since the same texts again would be answered from memory.
    return rates(lambda: texts.reverse() or len(panel(texts)), setting.rounds)


def detect_stock(setting: Setting) -> Values:
    """Only the passes and their log-probabilities. Each detector's own arithmetic is free."""
    import torch

    transformers, texts = stock_transformers(), excerpts(setting)
    passes = [
        spec[key] for spec in zero_shot_specs().values() for key in ("model", "observer") if key in spec
    ]
    load = partial(transformers.AutoModelForCausalLM.from_pretrained, dtype=DTYPES[setting.precision])
    networks = {name: load(name).to(setting.device) for name in set(passes)}
    tokenizer = transformers.AutoTokenizer.from_pretrained(passes[0])

    @torch.inference_mode()
    def detect(part: list[str]) -> int:
        for name in passes:
            for text in part:
                tokens = tokenizer(tokenizer.bos_token + text, return_tensors="pt").to(setting.device)
                networks[name](**tokens, use_cache=False).logits.float().log_softmax(dim=-1)[0, 0, 0].item()
        return len(part)

    detect(texts[:1])
    return rates(lambda: detect(texts), setting.rounds)


def results(setting: Setting) -> Iterator[Result]:
    folder = alone(untrained_scorer, setting, "scorer=short")[0]
    windows = alone(window_texts, folder, scored(setting))[0]
    contenders = {OURS: partial(score_ours, setting, folder)}
    for precision in ("fp32", setting.precision):
        contenders[f"pipeline, {precision}"] = partial(score_stock, setting, folder, windows, precision)
    yield from race("Scoring with roberta-base", "articles/s", contenders)
    contenders = {
        OURS: partial(detect_ours, setting),
        f"a pass for each, {setting.precision}": partial(detect_stock, setting),
    }
    yield from race("All zero-shot detectors", "texts/s", contenders)
