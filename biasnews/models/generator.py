"""Fine-tuning a causal language model, in full or through LoRA adapters."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from transformers import GenerationConfig
from transformers.pytorch_utils import Conv1D
lazy import peft

from biasnews.config import Model, Train
from biasnews.data.formats import FieldFormat, format_of
from biasnews.data.packing import Window
from biasnews.models.language import LanguageModel
from biasnews.models.loading import assign_weights, load_causal_model
from biasnews.models.stepwise import Schedule, StepwiseModule


class Generator(StepwiseModule):
    pads_batches = False

    def __init__(self, model: LanguageModel, settings: Train, schedule: Schedule) -> None:
        if settings.lora_rank:
            torch.manual_seed(schedule.seed)
            _with_adapters(model.network, settings.lora_rank)
        # A GROVER-style model must learn its new markers, whatever else is frozen.
        learns_words = isinstance(model.format, FieldFormat) or (
            settings.embeddings and not settings.lora_rank
        )
        model.network.get_input_embeddings().requires_grad_(learns_words)
        model.network.get_output_embeddings().requires_grad_(learns_words)
        super().__init__(model, settings, schedule)

    def weight(self, items: Sequence[Window]) -> int:
        return sum(window.counted for window in items)

    def validation_figures(self, mean_loss: float) -> dict[str, float]:
        return {**super().validation_figures(mean_loss), "validation/perplexity": math.exp(mean_loss)}


def _with_adapters(network: Any, rank: int) -> Any:
    """Add adapters to the network in place, freeze the rest, and return peft's handle on it."""
    transposed = any(isinstance(module, Conv1D) for module in network.modules())
    config = peft.LoraConfig(
        r=rank, lora_alpha=2 * rank, target_modules="all-linear", fan_in_fan_out=transposed
    )
    return peft.get_peft_model(network, config)


def export_generator(base: Model, weights: Mapping[str, Tensor], lora_rank: int | None, folder: Path) -> None:
    """Save a `Generator`'s trained weights as a plain Hugging Face model, adapters merged in."""
    network, tokenizer = load_causal_model(base.name, base.fielded)
    adapted = _with_adapters(network, lora_rank) if lora_rank else None
    assign_weights(network, {key.removeprefix("network."): weight for key, weight in weights.items()})
    if adapted is not None:
        network = adapted.merge_and_unload()
    text_format = format_of(tokenizer)
    network.generation_config = GenerationConfig(bos_token_id=text_format.start, eos_token_id=text_format.end)
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
