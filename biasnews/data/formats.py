"""How an article becomes the tokens that a generator reads: its body alone, or all its fields."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np

from biasnews.data.packing import Tokens, Window
from biasnews.data.text import opening

FIELDS = ("domain", "date", "authors", "headline", "body")
MARKERS = {
    **{f"<|begin_{field}|>": [f" {field}", ":"] for field in FIELDS},
    **{f"<|end_{field}|>": [f" {field}", "\n"] for field in FIELDS},
}
"""Each marker, and the ordinary text whose meaning it starts out with."""

DROPPED_SHARE, BODY_FIRST_SHARE, FIXED_ORDER_SHARE = 0.1, 0.35, 0.15
_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905

Fields = Mapping[str, str]
"""Field texts in the order of `FIELDS`. A missing field has no entry."""


def token_ids(tokenizer: Any, texts: Sequence[str]) -> list[list[int]]:
    """Each whole text, with no control tokens added or read from it."""
    if not tokenizer.is_fast:
        return [tokenizer.encode(text, add_special_tokens=False) for text in texts]
    # The wrapper also works out offsets and masks, which takes a third longer.
    backend = tokenizer.backend_tokenizer
    backend.no_truncation()
    backend.no_padding()
    backend.encode_special_tokens = True
    return [encoded.ids for encoded in backend.encode_batch_fast(list(texts), add_special_tokens=False)]


def field_texts(article: Mapping[str, Any], *without: str) -> dict[str, str]:
    day = article["date"] and date.fromisoformat(article["date"])
    spelled = {
        **article,
        "date": day and f"{_MONTHS[day.month - 1]} {day.day:02}, {day.year}",  # %B would follow the locale.
        "authors": ", ".join(article["authors"]),
    }
    return {field: spelled[field] for field in FIELDS if spelled[field] and field not in without}


@dataclass(frozen=True)
class PlainFormat:
    """Start token, body, end token. GPT-2 uses `<|endoftext|>` for both."""

    tokenizer: Any

    @property
    def start(self) -> int:
        bos = self.tokenizer.bos_token_id
        return int(self.tokenizer.eos_token_id if bos is None else bos)

    @property
    def end(self) -> int:
        """The token that closes the body."""
        return int(self.tokenizer.eos_token_id)

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        return token_ids(self.tokenizer, texts)

    def decode(self, tokens: Sequence[int]) -> str:
        """The text, without half a character where the tokens stop inside one."""
        return str(self.tokenizer.decode(tokens, clean_up_tokenization_spaces=False)).rstrip("\ufffd")

    def lead(self, fields: Fields, max_tokens: int) -> list[int]:
        """What stands before the body."""
        return [self.start]

    def documents(
        self, bodies: Sequence[str], metadata: Sequence[Fields] = (), max_lead_tokens: int = 0
    ) -> list[Window]:
        """For scoring: only the body and its end token count."""
        leads = [self.lead(fields, max_lead_tokens) for fields in metadata or [{}] * len(bodies)]
        return [
            Window(np.array([*lead, *tokens, self.end], np.int32), skip=len(lead) - 1)
            for lead, tokens in zip(leads, self.encode(bodies), strict=True)
        ]

    def examples(self, articles: Sequence[Fields], randoms: Sequence[np.random.Generator]) -> list[Tokens]:
        """For training: every token counts."""
        return [document.tokens for document in self.documents([fields["body"] for fields in articles])]

    def split_opening(self, body: str, sentences: int, max_tokens: int) -> tuple[list[int], list[int]]:
        """The tokens of the first sentences, and of the rest. Fewer sentences are taken if these are long."""
        tokens, *openings = self.encode([body, *(opening(body, count) for count in range(1, sentences + 1))])
        cut = max((len(start) for start in openings if len(start) <= max_tokens), default=max_tokens)
        return tokens[:cut], tokens[cut:]


@dataclass(frozen=True)
class FieldFormat(PlainFormat):
    """GROVER's format (Zellers et al. 2019): after the start token, each field between its own markers.

    <|begin_domain|>example.org<|end_domain|><|begin_date|>June 01, 2017<|end_date|> ... <|end_body|>
    """

    @property
    def end(self) -> int:
        return self.marker("end", "body")

    def marker(self, edge: str, field: str) -> int:
        return int(self.tokenizer.convert_tokens_to_ids(f"<|{edge}_{field}|>"))

    def lead(self, fields: Fields, max_tokens: int, target: str = "body") -> list[int]:
        """The other fields, then the target's opening marker. The longest are cut to fit `max_tokens`."""
        parts = self._encoded({field: text for field, text in fields.items() if field != target})
        limit = max_tokens
        while sum(min(len(part), limit) for part in parts.values()) > max_tokens:
            limit -= 1
        shown = {field: part[:limit] for field, part in parts.items() if limit}
        return [*self._joined(shown), self.marker("begin", target)]

    def examples(self, articles: Sequence[Fields], randoms: Sequence[np.random.Generator]) -> list[Tokens]:
        examples = []
        for fields, random in zip(articles, randoms, strict=True):
            order = training_order(list(fields), random)
            examples.append(np.array(self._joined(self._encoded({f: fields[f] for f in order})), np.int32))
        return examples

    def _encoded(self, fields: Fields) -> dict[str, list[int]]:
        return dict(zip(fields, self.encode(list(fields.values())), strict=True))

    def _joined(self, parts: Mapping[str, list[int]]) -> list[int]:
        tokens = [self.start]
        for field, part in parts.items():
            tokens += [self.marker("begin", field), *part, self.marker("end", field)]
        return tokens


def training_order(fields: Sequence[str], random: np.random.Generator) -> list[str]:
    """The fields of one example, as two groups that each keep the fixed order.

    So the model learns to write any field from any others, and a prompt needs only the fixed order.
    """
    kept = [field for field in fields if field in ("headline", "body") or random.random() >= DROPPED_SHARE]
    draw = random.random()
    if draw < BODY_FIRST_SHARE:
        first = ["body"]
    elif draw < BODY_FIRST_SHARE + FIXED_ORDER_SHARE:
        first = kept
    else:
        first = [field for field in kept if random.random() < 0.5]
    return sorted(kept, key=lambda field: field not in first)


def format_of(tokenizer: Any) -> PlainFormat:
    """A tokenizer that has the markers belongs to a GROVER-style model."""
    has_markers = MARKERS.keys() <= tokenizer.get_added_vocab().keys()
    return FieldFormat(tokenizer) if has_markers else PlainFormat(tokenizer)
