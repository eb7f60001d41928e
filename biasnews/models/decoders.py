"""Three ways to get the next logits for a batch of sequences, some of which end along the way."""

from collections.abc import Callable
from typing import Any, Protocol

import torch
from torch import Tensor

from biasnews.models.cache import KeyValueCache, PagedCache
from biasnews.models.language import LanguageModel


class Decoder(Protocol):
    def start(self, prompts: list[list[int]]) -> Tensor: ...

    def step(self, rows: list[int], tokens: Tensor) -> Tensor:
        """Only `rows` of the last logits go on, in that order, each with its token."""


def decoder_for(model: LanguageModel, capacity: int) -> Decoder:
    if not model.packs:
        return PlainDecoder(model)
    return (PagedDecoder if model.compute.device.type == "cpu" else GraphDecoder)(model, capacity)


class _CachedDecoder:
    cache_type = KeyValueCache

    def __init__(self, model: LanguageModel, capacity: int) -> None:
        self.model, self.capacity = model, capacity

    def start(self, prompts: list[list[int]]) -> Tensor:
        lengths = list(map(len, prompts))
        self.cache: Any = self.cache_type(lengths, self.capacity, self.model.compute.device)
        self.positions = self.model.tensor([lengths]) - 1
        features = self.model.features(prompts, self.cache.prefill)
        return self.model.head(features[(self.positions + 1).cumsum(dim=0) - 1]).float()

    def _logits(self, tokens: Tensor) -> Tensor:
        self.cache.aim(self.positions)
        hidden = self.model.hidden(tokens[:, None], self.positions[:, None], self.cache.decode)
        return self.model.head(hidden[:, 0]).float()


class PagedDecoder(_CachedDecoder):
    """On a CPU, where every row costs time, the batch shrinks as sequences end."""

    cache_type = PagedCache

    def step(self, rows: list[int], tokens: Tensor) -> Tensor:
        self.cache.keep(rows)
        self.positions = self.positions[rows] + 1
        return self._logits(tokens)


class GraphDecoder(_CachedDecoder):
    """On a GPU, where kernel launches cost the time, one step is recorded and replayed. Ended rows idle."""

    def start(self, prompts: list[list[int]]) -> Tensor:
        logits = super().start(prompts)
        self.slots, self.tokens = self.cache.rows, torch.zeros_like(self.positions)
        self.replay: Callable[[], Tensor] | None = None
        return logits

    def step(self, rows: list[int], tokens: Tensor) -> Tensor:
        self.slots = self.slots[rows]
        self.tokens[self.slots] = tokens
        self.positions[self.slots] += 1
        self.replay = self.replay or self._recorded(lambda: self._logits(self.tokens))
        return self.replay()[self.slots]

    def _recorded(self, step: Callable[[], Tensor]) -> Callable[[], Tensor]:
        """`step` reads its inputs from fixed tensors, and running it twice does no harm."""
        rope = getattr(self.model.network.config, "rope_parameters", None) or {}
        # These rotary embeddings look at the positions from the host, which no graph can hold.
        if not self.tokens.is_cuda or rope.get("rope_type") in ("dynamic", "longrope"):
            return step
        # Libraries set themselves up on first use, which must happen outside the recording.
        warm_up, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
        warm_up.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(warm_up):
            step()
        torch.cuda.current_stream().wait_stream(warm_up)
        # NCCL's watchdog thread may call CUDA meanwhile.
        with torch.cuda.graph(graph, stream=warm_up, capture_error_mode="thread_local"):
            logits = step()

        def replay() -> Tensor:
            graph.replay()
            return logits

        return replay


class PlainDecoder:
    """For other families: each sequence alone, with the cache that the model makes for itself."""

    def __init__(self, model: LanguageModel) -> None:
        self.model = model
        self.caches: list[Any] = []

    def start(self, prompts: list[list[int]]) -> Tensor:
        return self._run([self.model.tensor([prompt]) for prompt in prompts], [None] * len(prompts))

    def step(self, rows: list[int], tokens: Tensor) -> Tensor:
        return self._run(list(tokens[:, None]), [self.caches[row] for row in rows])

    def _run(self, inputs: list[Tensor], caches: list[Any]) -> Tensor:
        logits, self.caches = [], []
        for tokens, cache in zip(inputs, caches, strict=True):
            with self.model.compute.autocast():
                output = self.model.network(tokens[None], cache=cache, use_cache=True)
            logits.append(output.logits[0, -1].float())
            self.caches.append(output.cache)
        return torch.stack(logits)
