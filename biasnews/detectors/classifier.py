"""Text classifiers as detectors: as they are, such as OpenAI's detector of GPT-2 output, or fine-tuned."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from biasnews.config import DetectorTraining, validated
from biasnews.detectors.base import Detector, Learner, Lesson
from biasnews.metrics.intervals import Floats
from biasnews.models.compute import Compute
from biasnews.models.discriminator import Discriminator, EncoderDiscriminator
from biasnews.models.encoding import opening_tokens, score_in_batches
from biasnews.models.frozen import freeze_layers
from biasnews.models.loading import assign_weights, load_tokenizer


class Classifier:
    def __init__(self, model: str, machine_label: str, max_tokens: int = 512, *, compute: Compute) -> None:
        self.model, self.tokenizer = (
            EncoderDiscriminator(model, machine_label, compute),
            load_tokenizer(model),
        )
        self.compute, self.max_tokens = compute, max_tokens
        freeze_layers(self.model.network.base_model, compute)
        self.model.to(compute.device).eval()

    def __call__(self, texts: Sequence[str]) -> Floats:
        sequences = opening_tokens(self.tokenizer, texts, self.max_tokens)
        return score_in_batches(self.model.log_odds, sequences, self.compute)


class TunedClassifier(Learner):
    def __init__(
        self, model: str, machine_label: str, training: Any, max_tokens: int = 512, *, compute: Compute
    ) -> None:
        self.name, self.machine_label, self.max_tokens = model, machine_label, max_tokens
        self.training, self.compute = validated(DetectorTraining, training), compute

    def learn(self, lesson: Lesson, folder: Path) -> None:
        tokenizer = load_tokenizer(self.name)
        sequences = opening_tokens(
            tokenizer, [text for pair in lesson.pairs for text in pair], self.max_tokens
        )
        weights = lesson.train(Discriminator(self._network(), self.training, sequences))
        if lesson.leads:
            model = self._network()
            assign_weights(model, weights)
            model.network.save_pretrained(folder)
            tokenizer.save_pretrained(folder)

    def _network(self) -> EncoderDiscriminator:
        torch.manual_seed(self.training.seed)  # A plain encoder gets a random head.
        return EncoderDiscriminator(self.name, self.machine_label, self.compute)

    def load(self, folder: Path) -> Detector:
        return Classifier(str(folder), self.machine_label, self.max_tokens, compute=self.compute)
