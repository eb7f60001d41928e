"""Networks that tell machine text from human text, and the Lightning module that trains them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from biasnews.config import DetectorTraining
from biasnews.data.packing import epoch_batches
from biasnews.errors import UserError
from biasnews.models.compute import Compute
from biasnews.models.encoding import choose_attention, padded
from biasnews.models.language import LanguageModel
from biasnews.models.loading import load_classifier
from biasnews.models.stepwise import Schedule, StepwiseModule


@dataclass(frozen=True)
class LabelledText:
    tokens: list[int]
    is_machine: bool

    def __len__(self) -> int:
        return len(self.tokens)


def _summed_loss(log_odds: Tensor, texts: Sequence[LabelledText]) -> Tensor:
    labels = log_odds.new_tensor([text.is_machine for text in texts])
    return binary_cross_entropy_with_logits(log_odds, labels, reduction="sum")


class EncoderDiscriminator(nn.Module):
    """Any text classifier. It gives log-odds, since probabilities round to 1 and tie."""

    def __init__(self, name: str, machine_label: str, compute: Compute) -> None:
        super().__init__()
        self.network, self.compute = load_classifier(name), compute
        choose_attention(self.network, compute)
        labels = [label for _, label in sorted(self.network.config.id2label.items())]
        if machine_label not in labels:
            raise UserError(f"{name!r} has no class {machine_label!r}; set machine_label to one of {labels}")
        self.machine = labels.index(machine_label)
        self.network.get_input_embeddings().requires_grad_(False)
        # The head stays in fp32, where bf16 would round confident scores into ties.
        self.network.base_model.forward = compute.autocast()(self.network.base_model.forward)

    def log_odds(self, sequences: Sequence[list[int]]) -> Tensor:
        tokens, mask = padded(sequences, self.network.config, self.compute.device)
        logits = self.network(tokens, attention_mask=mask).logits.float()
        others = [index for index in range(logits.shape[1]) if index != self.machine]
        return logits[:, self.machine] - (logits[:, others].logsumexp(dim=-1) if others else 0)

    def forward(self, texts: Sequence[LabelledText]) -> Tensor:
        return _summed_loss(self.log_odds([text.tokens for text in texts]), texts)


class DecoderDiscriminator(LanguageModel):
    """GROVER's: a generator with a head on the marker that closes the text."""

    def __init__(self, name: str, context: int, compute: Compute, language_weight: float = 0.0) -> None:
        super().__init__(name, context, compute, fielded=True)
        if not self.packs:
            raise UserError(f"{name!r} is of a family that cannot serve as the grover detector")
        self.language_weight = language_weight
        """Per token, beside a weight of 1 per text for the verdict."""
        self.verdict = nn.Linear(self.network.config.hidden_size, 1)
        nn.init.zeros_(self.verdict.weight)
        nn.init.zeros_(self.verdict.bias)

    def sequences(self, texts: Sequence[str]) -> list[list[int]]:
        whole = [document.tokens.tolist() for document in self.documents(texts)]
        return [[*tokens[:-1][: self.context - 1], self.format.end] for tokens in whole]

    def log_odds(self, sequences: Sequence[list[int]], features: Tensor | None = None) -> Tensor:
        features = self.features(sequences) if features is None else features
        last = self.tensor([np.cumsum([len(tokens) for tokens in sequences]) - 1])
        # A few of GPT-2's features are a hundred times the others, and would drown them.
        return self.verdict(features[last].float().tanh())[:, 0]

    def forward(self, texts: Sequence[LabelledText]) -> Tensor:  # type: ignore[override]
        sequences = [text.tokens for text in texts]
        features = self.features(sequences)
        # An excerpt does not end where its article does, so the closing marker is not a target.
        predicts = self.tensor([np.arange(len(tokens)) < len(tokens) - 2 for tokens in sequences]).bool()
        language = self.loss(features[predicts], self.tensor([tokens[1:-1] for tokens in sequences]))
        return _summed_loss(self.log_odds(sequences, features), texts) + self.language_weight * language


class Discriminator(StepwiseModule):
    settings: DetectorTraining

    def __init__(self, model: nn.Module, settings: DetectorTraining, sequences: Sequence[list[int]]) -> None:
        """`sequences` alternate human and machine. The two of a pair share a step."""
        texts = [LabelledText(tokens, bool(number % 2)) for number, tokens in enumerate(sequences)]
        batches = epoch_batches(len(texts) // 2, settings.batch_pairs, settings.epochs, settings.seed)
        steps = [[texts[2 * pair + half] for pair in batch for half in (0, 1)] for batch in batches]
        super().__init__(model, settings, Schedule(steps, [], len(steps), settings.seed))
        self.pads_batches = isinstance(model, EncoderDiscriminator)

    def weight(self, items: Sequence[LabelledText]) -> int:
        return len(items)

    def peak_learning_rate(self, name: str) -> float:
        is_new = name.startswith("verdict.")
        return self.settings.head_learning_rate if is_new else self.settings.learning_rate
