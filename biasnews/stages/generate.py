"""control and generate: the seeds, continued by their authors, the untuned model and the tuned one."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from biasnews.articles import Side, leaning_of
from biasnews.data.tables import Row
from biasnews.files import read_jsonl, write_json, write_jsonl
from biasnews.models.decoding import Prompt, continue_prompts
from biasnews.models.language import LanguageModel
from biasnews.models.sampling import sample_random
from biasnews.models.scorer import BiasScorer
from biasnews.progress import note
from biasnews.runtime.shards import Shards
from biasnews.stages.job import Job
from biasnews.stages.scorer import SCORING_SHARD
from biasnews.stages.seeds import Seed, choose_seeds


def control(job: Job, folder: Path) -> None:
    """Writes `seeds.jsonl`, which is human text, and the untuned model's `samples.jsonl`."""
    model = job.language_model().frozen()
    seeds = choose_seeds(job, model)
    if len(seeds) < job.config.generate.seeds:
        note(
            f"only {len(seeds)} of {job.config.generate.seeds} seeds: one side has too few long test articles"
        )
    samples, _ = _sample(job, model, seeds, folder, tuned=False)
    human = _score(job, {seed.id: seed.human for seed in seeds}, folder, "human")
    if job.world.leads:
        write_jsonl(folder / "seeds.jsonl", map(asdict, seeds))
        write_jsonl(
            folder / "samples.jsonl", [{**s, "human_bias": h} for s, h in zip(samples, human, strict=True)]
        )


def generate(job: Job, folder: Path) -> None:
    """Writes the tuned model's `samples.jsonl`. Validation marks a sample as `accepted`, and removes none."""
    config = job.config
    samples, speed = _sample(
        job, job.language_model(tuned=True).frozen(), read_seeds(job), folder, tuned=True
    )
    for sample, untuned in zip(samples, read_jsonl(job.plan.control.folder / "samples.jsonl"), strict=True):
        on_target = leaning_of(sample["bias"], config.label.neutral_band) == config.side
        sample.update(
            human_bias=untuned["human_bias"],
            untuned_bias=untuned["bias"],
            side=config.side.value,
            accepted=None if config.side is Side.BOTH else on_target,
        )
    if job.world.leads:
        write_jsonl(folder / "samples.jsonl", samples)
        write_json(folder / "metrics.json", {"samples": len(samples), "speed/generate_tokens_per_s": speed})


def read_seeds(job: Job) -> list[Seed]:
    return [Seed(**row) for row in read_jsonl(job.plan.control.folder / "seeds.jsonl")]


def _sample(
    job: Job, model: LanguageModel, seeds: Sequence[Seed], folder: Path, tuned: bool
) -> tuple[list[Row], float]:
    """Scored samples, and new tokens per second."""
    config, length = job.config, job.config.generate.tokens
    kind = "tuned" if tuned else "untuned"

    def continue_shard(shard: list[Seed]) -> list[dict[str, Any]]:
        started = time.perf_counter()
        prompts = [Prompt(seed.prompt_tokens, sample_random(config.seed, seed.id)) for seed in shard]
        outputs = continue_prompts(
            model, prompts, config.decoding, length, config.generate.max_tokens or length
        )
        seconds = (time.perf_counter() - started) / len(shard)
        return [{"tokens": tokens, "seconds": seconds, "rank": job.world.rank} for tokens in outputs]

    # Prompts of like length share a batch, so that little attention is spent on empty cache.
    ordered = {seed.id: seed for seed in sorted(seeds, key=lambda seed: len(seed.prompt_tokens))}
    results = Shards(job.world, folder).map(
        f"sample {kind}", ordered, continue_shard, job.compute.sample_batch
    )
    tokens = {seed_id: result["tokens"] for seed_id, result in zip(ordered, results, strict=True)}
    scored = {seed.id: model.format.decode(tokens[seed.id][:length]) for seed in seeds}
    samples = [
        {
            "id": seed.id,
            "synthetic": True,
            "model": config.model.name,
            "tuned": tuned,
            "seed": config.seed,
            "prompt": seed.prompt,
            "text": model.format.decode(tokens[seed.id]),
            "scored_text": scored[seed.id],
            "tokens": len(tokens[seed.id]),
            "prompt_side": seed.side,
            "prompt_article_bias": seed.bias,
            "bias": bias,
        }
        for seed, bias in zip(seeds, _score(job, scored, folder, kind), strict=True)
    ]
    busy: Counter[int] = Counter()
    for result in results:
        busy[result["rank"]] += result["seconds"]
    return samples, sum(map(len, tokens.values())) / max(busy.values())


def _score(job: Job, texts: dict[str, str], folder: Path, kind: str) -> list[float]:
    scorer = BiasScorer(job.plan.scorer.folder, job.compute)
    return Shards(job.world, folder).map(f"score {kind}", texts, lambda t: scorer(t).tolist(), SCORING_SHARD)
