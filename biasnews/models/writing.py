"""The two ways of writing from a cue: continuing it, and reworking its source."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from biasnews.config import Decoding, Generate
from biasnews.data.prompts import Cue
from biasnews.data.text import one_line, sentences
from biasnews.models.decoding import Prompt, continue_prompts
from biasnews.models.language import LanguageModel
from biasnews.models.sampling import sample_random

_EXTENDABLE = re.compile(r"[\w)]\.$")


@dataclass
class Draft:
    text: str = ""
    spans: list[tuple[int, int]] = field(default_factory=list)
    """The generated parts of `text`, as character offsets."""
    tokens: list[int] = field(default_factory=list)
    """Every token that was sampled."""

    def add_generated(self, text: str) -> None:
        if text:
            self.spans.append((len(self.text), len(self.text) + len(text)))
            self.text += text


@dataclass(frozen=True)
class Writer:
    model: LanguageModel
    settings: Generate
    decoding: Decoding
    seed: int

    def __call__(self, cues: Sequence[Cue]) -> list[Draft]:
        prompts = [
            Prompt(
                cue.tokens(self.model.format, self.settings.max_prompt_tokens),
                sample_random(self.seed, cue.id),
            )
            for cue in cues
        ]
        if self.settings.mode == "rework":
            return self._reworked(prompts, [sentences(self.model.format.decode(cue.human)) for cue in cues])
        length = self.settings.tokens
        outputs = continue_prompts(
            self.model, prompts, self.decoding, length, self.settings.max_tokens or length
        )
        drafts = [Draft(tokens=tokens) for tokens in outputs]
        for draft in drafts:
            draft.add_generated(self.model.format.decode(draft.tokens))
        return drafts

    def _reworked(self, prompts: Sequence[Prompt], sources: Sequence[list[str]]) -> list[Draft]:
        """Each source sentence is kept, and by the toss of a coin extended after a comma, or followed."""
        drafts = [Draft() for _ in prompts]
        for turn in range(max(map(len, sources))):
            rows = [row for row, source in enumerate(sources) if turn < len(source)]
            joints = []
            for row in rows:
                kept = sources[row][turn].rstrip()
                extends = prompts[row].random.random() < 0.5 and _EXTENDABLE.search(kept)
                drafts[row].text += kept[:-1] if extends else kept
                joints.append("," if extends else "")
            texts = [drafts[row].text + joint for row, joint in zip(rows, joints, strict=True)]
            additions = self._one_sentence([prompts[row] for row in rows], texts)
            for row, joint, tokens in zip(rows, joints, additions, strict=True):
                addition = one_line(sentences(self.model.format.decode(tokens).lstrip())[0])
                drafts[row].add_generated(f"{joint} {addition}".rstrip())
                drafts[row].tokens += tokens
                drafts[row].text += sources[row][turn].removeprefix(sources[row][turn].rstrip())
        return drafts

    def _one_sentence(self, leads: Sequence[Prompt], texts: Sequence[str]) -> list[list[int]]:
        text_format, length = self.model.format, self.settings.rework_tokens
        prompts = [
            Prompt(
                lead.tokens + tokens[-max(self.model.context - length - len(lead.tokens), 1) :], lead.random
            )
            for lead, tokens in zip(leads, text_format.encode(texts), strict=True)
        ]

        def began_another(tokens: list[int]) -> bool:
            return len(sentences(text_format.decode(tokens).lstrip())) > 1

        return continue_prompts(self.model, prompts, self.decoding, length, length, finished=began_another)
