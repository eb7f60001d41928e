"""control and generate: the seeds, as their authors, the untuned model and the tuned one go on with them."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from biasnews.articles import Side, leaning_of
from biasnews.data.tables import Row
from biasnews.files import read_jsonl, write_json, write_jsonl
from biasnews.metrics.intervals import mean_estimate
from biasnews.models.scorer import BiasScorer
from biasnews.models.writing import Writer
from biasnews.progress import note
from biasnews.runtime.shards import Shards
from biasnews.stages.finetune import learnt_ids
from biasnews.stages.job import Job
from biasnews.stages.label import labelled
from biasnews.stages.sampling import write_drafts
from biasnews.stages.seeds import Seed, choose_seeds

_STEERING_CANDIDATES = 8


def control(job: Job, folder: Path) -> None:
    """Writes `seeds.jsonl`, which is human text, and the untuned model's `samples.jsonl`."""
    sampler = _Sampler(job, folder, tuned=False)
    seeds = choose_seeds(job, sampler.writer.model)
    if len(seeds) < job.config.generate.seeds:
        note(
            f"only {len(seeds)} of {job.config.generate.seeds} seeds: one side has too few long test articles"
        )
    samples, _ = sampler.samples("untuned", seeds)
    human = sampler.shards.scores("score human", [seed.human for seed in seeds], sampler.scorer)
    if job.world.leads:
        write_jsonl(folder / "seeds.jsonl", map(asdict, seeds))
        write_jsonl(
            folder / "samples.jsonl", [{**s, "human_bias": h} for s, h in zip(samples, human, strict=True)]
        )


def generate(job: Job, folder: Path) -> None:
    """Writes the tuned model's `samples.jsonl`. Validation marks a sample as `accepted`, and removes none."""
    config, sampler, seeds = job.config, _Sampler(job, folder, tuned=True), read_seeds(job)
    samples, speed = sampler.samples("tuned", seeds)
    for sample, untuned in zip(samples, read_jsonl(job.plan.control.folder / "samples.jsonl"), strict=True):
        on_target = leaning_of(sample["bias"], config.label.neutral_band) == config.side
        sample.update(
            human_bias=untuned["human_bias"],
            untuned_bias=untuned["bias"],
            side=config.side.value,
            accepted=None if config.side is Side.BOTH else on_target,
        )
    metrics = {"samples": len(samples), "speed/generate_tokens_per_s": speed}
    if config.model.fielded and config.generate.steering_seeds and (domains := _steering_domains(job)):
        left, right = (sampler.under_domain(d, seeds[: config.generate.steering_seeds]) for d in domains)
        gaps = [second["bias"] - first["bias"] for first, second in zip(left, right, strict=True)]
        metrics.update(mean_estimate(gaps, config.evaluate.resamples).named("bias_shift/domain"))
        note(f"bias_shift/domain compares prompts with the domains {domains[1]} and {domains[0]}")
        if job.world.leads:
            write_jsonl(folder / "samples_steered.jsonl", left + right)
    if job.world.leads:
        write_jsonl(folder / "samples.jsonl", samples)
        write_json(folder / "metrics.json", metrics)


def read_seeds(job: Job) -> list[Seed]:
    return [Seed.of(row) for row in read_jsonl(job.plan.control.folder / "seeds.jsonl")]


def _steering_domains(job: Job) -> Sequence[str]:
    """Of the domains that the model saw most, those whose articles score furthest left and right."""
    if job.config.generate.steering_domains:
        return job.config.generate.steering_domains
    articles = labelled(job, "train")
    articles = articles.assign(domain=job.corpus.column("domain", articles.index))
    learnt = learnt_ids(job.plan.finetune)
    commonest = articles[articles.id.isin(learnt)].groupby("domain").size().nlargest(_STEERING_CANDIDATES)
    means = articles.groupby("domain").predicted_bias.mean()[commonest.index].sort_values()
    return [means.index[0], means.index[-1]] if len(means) > 1 else []


class _Sampler:
    def __init__(self, job: Job, folder: Path, tuned: bool) -> None:
        self.config, self.tuned = job.config, tuned
        model = job.language_model(tuned).frozen()
        self.writer = Writer(model, self.config.generate, self.config.decoding, self.config.seed)
        self.scorer = BiasScorer(job.plan.scorer.folder, job.compute)
        self.shards = Shards(job.world, folder)

    def samples(self, label: str, seeds: Sequence[Seed]) -> tuple[list[Row], float]:
        """Scored samples, and new tokens per second."""
        settings, fielded = self.config.generate, self.tuned and self.config.model.fielded
        drafts, speed = write_drafts(
            f"sample {label}", self.writer, [seed.cue for seed in seeds], self.shards
        )
        scored = [
            draft.text
            if settings.mode == "rework"
            else self.writer.model.format.decode(settings.scored_part(draft.tokens))
            for draft in drafts
        ]
        biases = self.shards.scores(f"score {label}", scored, self.scorer)
        samples = [
            {
                "id": seed.cue.id,
                "synthetic": True,
                "model": self.config.model.name,
                "generator": self.config.model.label if self.tuned else self.config.model.base_label,
                "tuned": self.tuned,
                "seed": self.config.seed,
                "prompt": "" if fielded else seed.cue.prompt,
                "prompt_fields": seed.cue.fields if fielded else {},
                "text": draft.text,
                "generated_spans": draft.spans,
                "scored_text": text,
                "tokens": len(draft.tokens),
                "prompt_side": seed.side,
                "prompt_article_bias": seed.bias,
                "bias": bias,
            }
            for seed, draft, text, bias in zip(seeds, drafts, scored, biases, strict=True)
        ]
        return samples, speed

    def under_domain(self, domain: str, seeds: Sequence[Seed]) -> list[Row]:
        """The same cues and the same randomness, with nothing changed but the domain."""
        cues = [replace(s.cue, fields={"domain": domain, **s.cue.fields} | {"domain": domain}) for s in seeds]
        steered = [replace(seed, cue=cue) for seed, cue in zip(seeds, cues, strict=True)]
        return self.samples(domain, steered)[0]
