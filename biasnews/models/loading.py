"""Load pretrained networks and tokenizers. No code from a model's repository is ever run."""

from collections.abc import Sequence
from typing import Any

import torch
import transformers
from torch import nn
from transformers.activations import NewGELUActivation
from transformers.models.auto.modeling_auto import MODEL_FOR_MASKED_LM_MAPPING_NAMES

from biasnews.errors import UserError, first_line
from biasnews.models.hub import hub_revision

END_MARKER = "<|endoftext|>"


def _load(kind: Any, name: str, **options: Any) -> Any:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        return kind.from_pretrained(name, revision=hub_revision(name), trust_remote_code=False, **options)
    except (OSError, ValueError) as error:
        raise UserError(f"cannot load the model {name!r}: {first_line(error)}") from error


def load_tokenizer(name: str) -> Any:
    # Without this option, `<|endoftext|>` or `</s>` typed in an article would become a control token.
    return _load(transformers.AutoTokenizer, name, split_special_tokens=True)


def load_causal_model(name: str) -> tuple[Any, Any]:
    """A causal language model in fp32, and its tokenizer, which is sure to have an end token."""
    network = _load(transformers.AutoModelForCausalLM, name, dtype=torch.float32)
    config, tokenizer = network.config, load_tokenizer(name)
    if config.model_type in MODEL_FOR_MASKED_LM_MAPPING_NAMES and not getattr(config, "is_decoder", False):
        raise UserError(f"{name!r} reads text in both directions, so it cannot serve as a generator")
    if tokenizer.eos_token_id is None:
        add_markers(network, tokenizer, [END_MARKER])
        tokenizer.eos_token = END_MARKER
    for module in network.modules():
        for child_name, child in module.named_children():
            if isinstance(child, NewGELUActivation):  # The same formula in one kernel instead of eight.
                setattr(module, child_name, nn.GELU(approximate="tanh"))
    return network, tokenizer


def load_encoder(name: str) -> Any:
    encoder = _load(transformers.AutoModel, name, dtype=torch.float32)
    if hasattr(encoder, "pooler"):
        encoder.pooler = None  # Unused, and DDP refuses weights that get no gradient.
    return encoder


def load_classifier(name: str) -> Any:
    return _load(transformers.AutoModelForSequenceClassification, name, dtype=torch.float32)


def add_markers(network: Any, tokenizer: Any, markers: Sequence[str]) -> None:
    """Add control tokens that text cannot spell, without disturbing what the model predicts.

    A new row starts as the mean of the others. Its logit is then the mean logit, which takes almost no
    probability; a zero or random row would outscore GPT-2's logits, which all lie near -100.
    """
    known = len(tokenizer)
    tokenizer.add_tokens(list(markers), special_tokens=True)
    if len(tokenizer) > network.get_input_embeddings().num_embeddings:
        network.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    with torch.no_grad():
        for layer in (network.get_input_embeddings(), network.get_output_embeddings()):
            layer.weight[known : len(tokenizer)] = layer.weight[:known].mean(dim=0)


def set_dropout(network: nn.Module, rate: float) -> None:
    for module in network.modules():
        if isinstance(module, nn.Dropout):
            module.p = rate
        elif isinstance(getattr(module, "attention_dropout", None), float):
            module.attention_dropout = rate  # type: ignore[assignment]


def count_parameters(name: str) -> int:
    config = _load(transformers.AutoConfig, name)
    with torch.device("meta"):
        return int(transformers.AutoModelForCausalLM.from_config(config).num_parameters())
