"""Choose the held-out articles that every model writes from."""

from dataclasses import dataclass
from typing import Any

from biasnews.articles import Side
from biasnews.config import Generate
from biasnews.data.formats import MARKERS
from biasnews.data.prompts import Cue, cue_from
from biasnews.errors import UserError
from biasnews.models.language import LanguageModel
from biasnews.stages.job import Job
from biasnews.stages.label import labelled


@dataclass(frozen=True)
class Seed:
    cue: Cue
    side: str
    bias: float
    human: str
    """The author's text, as long as a sample's scored part."""

    @classmethod
    def of(cls, row: dict[str, Any]) -> Seed:
        return cls(**{**row, "cue": Cue(**row["cue"])})


def check_room(name: str, model: LanguageModel, settings: Generate, fielded: bool) -> None:
    markers = len(MARKERS) if fielded else 0
    if settings.max_prompt_tokens + markers + settings.tokens > model.context:
        raise UserError(
            f"{name} reads {model.context} tokens, fewer than generate.max_prompt_tokens, {markers} "
            f"markers and a sample of {settings.tokens}"
        )


def choose_seeds(job: Job, model: LanguageModel) -> list[Seed]:
    """Equally many from each side, one per story. Neither the run's side nor its seed has a say."""
    settings = job.config.generate
    check_room(job.config.model.name, model, settings, job.config.model.fielded)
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
    settings, prepared = job.config.generate, job.corpus
    seeds: list[Seed] = []
    for article in labelled(job, "test", side).itertuples():
        cue = cue_from(prepared.rows([article.Index])[0], model.format, settings, job.config.model.fielded)
        if cue and article.cluster not in stories:
            stories.add(article.cluster)
            human = model.format.decode(settings.scored_part(cue.human))
            seeds.append(Seed(cue, side, article.predicted_bias, human))
        if len(seeds) == settings.seeds // 2:
            break
    return seeds
