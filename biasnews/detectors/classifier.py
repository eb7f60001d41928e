"""A pretrained text classifier as a detector, such as OpenAI's RoBERTa detector of GPT-2 output."""

from collections.abc import Sequence

import torch
from torch import Tensor

from biasnews.errors import UserError
from biasnews.metrics.intervals import Floats
from biasnews.models.compute import Compute
from biasnews.models.encoding import opening_tokens, padded, score_in_batches
from biasnews.models.frozen import freeze_layers
from biasnews.models.loading import load_classifier, load_tokenizer


class Classifier:
    """Scores are log-odds, since probabilities round to 1 and tie. The class's index varies by model."""

    def __init__(self, model: str, machine_label: str, max_tokens: int = 512, *, compute: Compute) -> None:
        self.network, self.tokenizer = load_classifier(model), load_tokenizer(model)
        self.compute, self.max_tokens = compute, max_tokens
        labels = [label for _, label in sorted(self.network.config.id2label.items())]
        if machine_label not in labels:
            raise UserError(f"{model!r} has no class {machine_label!r}; set machine_label to one of {labels}")
        self.is_machine = torch.tensor([label == machine_label for label in labels], device=compute.device)
        freeze_layers(self.network.base_model, compute)
        self.network.to(compute.device)
        # The head stays in fp32, where bf16 would round confident scores into ties.
        self.network.base_model.forward = compute.autocast()(self.network.base_model.forward)

    def __call__(self, texts: Sequence[str]) -> Floats:
        sequences = opening_tokens(self.tokenizer, texts, self.max_tokens)
        return score_in_batches(self._log_odds, sequences, self.compute)

    def _log_odds(self, sequences: list[list[int]]) -> Tensor:
        tokens, mask = padded(sequences, self.network.config, self.compute.device)
        logits = self.network(tokens, attention_mask=mask).logits.float()
        return logits[:, self.is_machine][:, 0] - logits[:, ~self.is_machine].logsumexp(dim=-1)
