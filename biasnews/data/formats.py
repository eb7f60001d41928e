"""How an article becomes the tokens that a generator reads."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from biasnews.data.packing import Tokens
from biasnews.data.text import opening


@dataclass(frozen=True)
class PlainFormat:
    """Start token, body, end token. GPT-2 uses `<|endoftext|>` for both."""

    tokenizer: Any

    @property
    def start(self) -> int:
        return self.end if self.tokenizer.bos_token_id is None else int(self.tokenizer.bos_token_id)

    @property
    def end(self) -> int:
        return int(self.tokenizer.eos_token_id)

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        return self.tokenizer(list(texts), add_special_tokens=False)["input_ids"] if texts else []

    def decode(self, tokens: Sequence[int]) -> str:
        """The text, without half a character where the tokens stop inside one."""
        return str(self.tokenizer.decode(tokens, clean_up_tokenization_spaces=False)).rstrip("\ufffd")

    def documents(self, bodies: Sequence[str]) -> list[Tokens]:
        return [np.array([self.start, *tokens, self.end], np.int32) for tokens in self.encode(bodies)]

    def split_opening(self, body: str, sentences: int, max_tokens: int) -> tuple[list[int], list[int]]:
        """The tokens of the first sentences, and of the rest. Fewer sentences are taken if these are long."""
        tokens, *openings = self.encode([body, *(opening(body, count) for count in range(1, sentences + 1))])
        cut = max((len(start) for start in openings if len(start) <= max_tokens), default=max_tokens)
        return tokens[:cut], tokens[cut:]
