"""What a generator is shown of an article, and the human text that its sample is set against."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from biasnews.config import Generate
from biasnews.data.formats import FieldFormat, PlainFormat, field_texts
from biasnews.data.text import sentences


@dataclass(frozen=True)
class Cue:
    id: str
    prompt: str
    prompt_tokens: list[int]
    """For a plain model, after its start token."""
    fields: dict[str, str]
    """For a GROVER-style model."""
    human: list[int]
    """The tokens that the article's author wrote instead; for reworking, those of the source."""

    def tokens(self, text_format: PlainFormat, max_prompt_tokens: int) -> list[int]:
        lead = text_format.lead(self.fields, max_prompt_tokens)
        return lead if isinstance(text_format, FieldFormat) else lead + self.prompt_tokens


def cue_from(article: Mapping[str, Any], plain: PlainFormat, settings: Generate, fielded: bool) -> Cue | None:
    """None if the article is too short. With `fielded`, a plain model gets the headline as its prompt."""
    body, fields = article["body"], field_texts(article, "body") if fielded else {}
    if fielded or settings.mode == "rework":
        prompt, rest = _headline_prompt(fields, plain, settings.max_prompt_tokens), plain.encode([body])[0]
    else:
        prompt, rest = plain.split_opening(body, settings.prompt_sentences, settings.max_prompt_tokens)
    if len(rest) < settings.tokens:
        return None
    if settings.mode == "rework":
        source = sentences(body)[: settings.rework_sentences]
        (rest,) = plain.encode(["".join(source).rstrip()])
    else:
        rest = rest[: settings.max_tokens or settings.tokens]
    return Cue(article["id"], plain.decode(prompt), prompt, fields, rest)


def _headline_prompt(fields: Mapping[str, str], plain: PlainFormat, max_tokens: int) -> list[int]:
    if "headline" not in fields:
        return []
    # At the end of a text, GPT-2's tokenizer makes a blank line one token, which never stands before a word.
    headline, line_break = plain.encode([fields["headline"], "\n"])
    return [*headline[: max(max_tokens - 2 * len(line_break), 1)], *line_break, *line_break]
