"""Choose the held-out articles whose openings every model continues."""

from dataclasses import dataclass

from biasnews.articles import Side
from biasnews.errors import UserError
from biasnews.models.language import LanguageModel
from biasnews.stages.job import Job
from biasnews.stages.label import labelled
from biasnews.stages.prepare import Prepared


@dataclass(frozen=True)
class Seed:
    id: str
    side: str
    bias: float
    prompt: str
    prompt_tokens: list[int]
    human: str
    """The article's own continuation, as many tokens long as a sample's scored part."""


def choose_seeds(job: Job, model: LanguageModel) -> list[Seed]:
    """Equally many from each side, one per story. Neither the run's side nor its seed has a say."""
    settings = job.config.generate
    if settings.max_prompt_tokens + settings.tokens > model.context:
        raise UserError(
            f"{job.config.model.name} reads {model.context} tokens, fewer than generate.max_prompt_tokens "
            "plus generate.tokens"
        )
    stories: set[str] = set()
    left, right = (_side_seeds(job, model, side, stories) for side in Side.BOTH.leanings)
    for side, seeds in (("left", left), ("right", right)):
        if len(seeds) < 2:
            raise UserError(
                f"{len(seeds)} {side} test articles are long enough for a prompt and {settings.tokens} more "
                "tokens, and 2 are needed. Lower generate.tokens, or raise data.test_share or "
                "label.max_articles"
            )
    return [seed for pair in zip(left, right, strict=False) for seed in pair]


def _side_seeds(job: Job, model: LanguageModel, side: str, stories: set[str]) -> list[Seed]:
    settings, prepared, text_format = job.config.generate, Prepared(job.plan.corpus), model.format
    seeds: list[Seed] = []
    for article in labelled(job, "test", side).itertuples():
        (body,) = prepared.bodies([article.Index])
        prompt, rest = text_format.split_opening(body, settings.prompt_sentences, settings.max_prompt_tokens)
        if len(rest) >= settings.tokens and article.cluster not in stories:
            stories.add(article.cluster)
            opening, human = text_format.decode(prompt), text_format.decode(rest[: settings.tokens])
            seeds.append(
                Seed(article.id, side, article.predicted_bias, opening, [text_format.start, *prompt], human)
            )
        if len(seeds) == settings.seeds // 2:
            break
    return seeds
