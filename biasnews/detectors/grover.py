"""GROVER's discriminator (Zellers et al. 2019), fine-tuned from the sweep's GROVER-style generators."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file

from biasnews.config import DetectorTraining, validated
from biasnews.detectors.base import Detector, Learner, Lesson
from biasnews.models.compute import Compute
from biasnews.models.discriminator import DecoderDiscriminator, Discriminator
from biasnews.models.encoding import score_in_batches
from biasnews.models.loading import assign_weights, load_causal_model

_VERDICT = "verdict.safetensors"


class Grover(Learner):
    def __init__(
        self, language_weight: float, training: Any, context: int = 1024, *, compute: Compute
    ) -> None:
        self.language_weight, self.context, self.compute = language_weight, context, compute
        self.training = validated(DetectorTraining, training)

    def learn(self, lesson: Lesson, folder: Path) -> None:
        model = self._mean_of(lesson.field_models)
        sequences = model.sequences([text for pair in lesson.pairs for text in pair])
        # The mean loss per token is what gets the weight, whatever texts share a batch.
        model.language_weight = self.language_weight * len(sequences) / sum(len(s) - 2 for s in sequences)
        weights = lesson.train(Discriminator(model, self.training, sequences))
        if lesson.leads:
            model = DecoderDiscriminator(str(lesson.field_models[0]), self.context, self.compute)
            assign_weights(model, weights)
            model.network.save_pretrained(folder)
            model.format.tokenizer.save_pretrained(folder)
            save_file(model.verdict.state_dict(), folder / _VERDICT)

    @torch.no_grad()
    def _mean_of(self, folders: Sequence[Path]) -> DecoderDiscriminator:
        """Models tuned from one base can be averaged, and the start then favours neither side."""
        model = DecoderDiscriminator(str(folders[0]), self.context, self.compute)
        for count, folder in enumerate(folders[1:], 2):
            other, _ = load_causal_model(str(folder))
            for mean, weight in zip(model.network.parameters(), other.parameters(), strict=True):
                mean.lerp_(weight, 1 / count)
        return model

    def load(self, folder: Path) -> Detector:
        model = DecoderDiscriminator(str(folder), self.context, self.compute)
        model.verdict.load_state_dict(load_file(folder / _VERDICT))
        model.frozen()
        return lambda texts: score_in_batches(model.log_odds, model.sequences(texts), self.compute)
