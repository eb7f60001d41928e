"""Any causal language model, behind one interface that never pads and never lets two articles meet."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from biasnews.data.formats import Fields, format_of
from biasnews.data.packing import Window, length_batches, scoring_windows
from biasnews.models.attention import PACKABLE, Segments, use_delegated_attention
from biasnews.models.compute import Compute
from biasnews.models.frozen import FrozenLinear, freeze_layers
from biasnews.models.loading import load_causal_model
from biasnews.models.loss import centred, in_blocks, summed_cross_entropy

_TOKEN_MULTIPLE = 32
"""A filler sequence rounds a pass up to this. Matrix kernels are slow on odd sizes, and reused by size."""


class LanguageModel(nn.Module):
    """Known families run packed. Any other runs one sequence at a time through its own forward."""

    def __init__(self, name: str, context: int, compute: Compute, fielded: bool = False) -> None:
        super().__init__()
        self.network, tokenizer = load_causal_model(name, fielded)
        self.format = format_of(tokenizer)
        self.compute = compute
        self.context: int = min(context, getattr(self.network.config, "max_position_embeddings", context))
        self.packs = self.network.config.model_type in PACKABLE
        self.head: nn.Module = nn.Identity()
        if self.packs:
            use_delegated_attention(self.network)

    def frozen(self) -> LanguageModel:
        """This model, changed in place for scoring and sampling."""
        if self.packs:
            weight = self.network.get_output_embeddings().weight
            self.head = FrozenLinear(centred(weight, self.compute.dtype)[: len(weight)], None, self.compute)
            freeze_layers(self.network.base_model, self.compute)
        return self.requires_grad_(False).to(self.compute.device).eval()

    def tensor(self, parts: Sequence[Any]) -> Tensor:
        return torch.from_numpy(np.concatenate(parts)).to(self.compute.device, torch.long)

    def hidden(self, tokens: Tensor, positions: Tensor, attend: Any) -> Tensor:
        with self.compute.autocast():
            output = self.network.base_model(tokens, position_ids=positions, attend=attend, use_cache=False)
        return output.last_hidden_state

    def features(self, sequences: Sequence[Any], attend: Any = None) -> Tensor:
        """What `head` turns into logits, for the sequences laid end to end: [tokens, width]."""
        if not self.packs:
            with self.compute.autocast():
                outputs = [self.network(self.tensor([tokens])[None], use_cache=False) for tokens in sequences]
            return torch.cat([output.logits[0] for output in outputs])
        real = sum(map(len, sequences))
        if attend is None and real % _TOKEN_MULTIPLE:
            sequences = [*sequences, np.zeros(-real % _TOKEN_MULTIPLE, np.int32)[: self.context]]
        lengths = [len(tokens) for tokens in sequences]
        positions = self.tensor([np.arange(length) for length in lengths])
        hidden = self.hidden(self.tensor(sequences)[None], positions[None], attend or Segments(lengths))
        return hidden[0, :real]

    def _counted(self, windows: Sequence[Window]) -> tuple[Tensor, Tensor]:
        """The features and targets of the predictions that count."""
        features = self.features([window.tokens[:-1] for window in windows])
        if any(window.skip for window in windows):
            features = features[self.tensor([np.arange(len(w)) >= w.skip for w in windows]).bool()]
        return features, self.tensor([window.tokens[1 + window.skip :] for window in windows])

    def forward(self, windows: Sequence[Window]) -> Tensor:
        """The summed negative log-likelihood."""
        return self.loss(*self._counted(windows))

    def loss(self, features: Tensor, targets: Tensor) -> Tensor:
        if not self.packs:
            return nn.functional.cross_entropy(features.float(), targets, reduction="sum")
        weight = self.network.get_output_embeddings().weight
        return summed_cross_entropy(features, weight, targets, self.compute.dtype)

    def documents(self, bodies: Sequence[str], metadata: Sequence[Fields] = ()) -> list[Window]:
        return self.format.documents(bodies, metadata, max_lead_tokens=self.context // 4)

    @torch.inference_mode()
    def predictions(self, documents: Sequence[Window]) -> Iterator[tuple[int, Tensor, Tensor]]:
        """From a frozen model: (document number, logits, targets), covering each counted token once."""
        pieces = [
            (number, window)
            for number, document in enumerate(documents)
            for window in scoring_windows(document, self.context)
        ]
        for batch in length_batches([len(w) for _, w in pieces], self.compute.batch_tokens, padded=False):
            numbers, windows = zip(*(pieces[index] for index in batch), strict=True)
            sizes = [window.counted for window in windows]
            features, targets = (tensor.split(sizes) for tensor in self._counted(windows))
            for number, own_features, own_targets in zip(numbers, features, targets, strict=True):
                yield number, self.head(own_features), own_targets

    def likelihoods(
        self, bodies: Sequence[str], metadata: Sequence[Fields] = ()
    ) -> list[tuple[float, int, int]]:
        """Each body's negative log-likelihood, tokens scored and bytes: the rows that `Perplexity` takes."""
        documents = self.documents(bodies, metadata)
        losses = [0.0] * len(bodies)
        for number, logits, targets in self.predictions(documents):
            for block, wanted in in_blocks(logits, targets):
                losses[number] += nn.functional.cross_entropy(block.float(), wanted, reduction="sum").item()
        return [
            (loss, document.counted, len(body.encode()))
            for loss, document, body in zip(losses, documents, bodies, strict=True)
        ]
