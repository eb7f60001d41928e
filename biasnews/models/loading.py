"""Load pretrained networks and tokenizers. No code from a model's repository is ever run."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
import transformers
from torch import Tensor, nn
from transformers.activations import NewGELUActivation
from transformers.models.auto.modeling_auto import MODEL_FOR_MASKED_LM_MAPPING_NAMES

from biasnews.data.formats import MARKERS, FieldFormat, format_of
from biasnews.errors import UserError, first_line
from biasnews.models.hub import hub_revision, repository

END_MARKER = "<|endoftext|>"


def _load(kind: Any, name: str, **options: Any) -> Any:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        return kind.from_pretrained(
            repository(name), revision=hub_revision(name), trust_remote_code=False, **options
        )
    except (OSError, ValueError) as error:
        raise UserError(f"cannot load the model {name!r}: {first_line(error)}") from error


def _load_network(kind: Any, name: str) -> Any:
    # With kernels on, a network on a GPU downloads and runs compiled code, which no cache key records.
    return _load(kind, name, dtype=torch.float32, use_kernels=False)


def load_tokenizer(name: str) -> Any:
    # Without this option, `<|endoftext|>` or `</s>` typed in an article would become a control token.
    return _load(transformers.AutoTokenizer, name, split_special_tokens=True)


def load_causal_model(name: str, fielded: bool = False) -> tuple[Any, Any]:
    """A causal language model in fp32, and its tokenizer, which is sure to have an end token.

    `fielded` adds the markers of the GROVER-style format, unless the model has them.
    """
    network = _load_network(transformers.AutoModelForCausalLM, name)
    config, tokenizer = network.config, load_tokenizer(name)
    if config.model_type in MODEL_FOR_MASKED_LM_MAPPING_NAMES and not getattr(config, "is_decoder", False):
        raise UserError(f"{name!r} reads text in both directions, so it cannot serve as a generator")
    if tokenizer.eos_token_id is None:
        add_markers(network, tokenizer, {END_MARKER: []})
        tokenizer.eos_token = END_MARKER
    if fielded and not isinstance(format_of(tokenizer), FieldFormat):
        add_markers(network, tokenizer, MARKERS)
    for module in network.modules():
        for child_name, child in module.named_children():
            if isinstance(child, NewGELUActivation):  # The same formula in one kernel instead of eight.
                setattr(module, child_name, nn.GELU(approximate="tanh"))
    return network, tokenizer


def load_encoder(name: str) -> Any:
    encoder = _load_network(transformers.AutoModel, name)
    if hasattr(encoder, "pooler"):
        encoder.pooler = None  # Unused, and DDP refuses weights that get no gradient.
    return encoder


def load_classifier(name: str) -> Any:
    return _load_network(transformers.AutoModelForSequenceClassification, name)


def add_markers(network: Any, tokenizer: Any, markers: Mapping[str, Sequence[str]]) -> None:
    """Add control tokens that text cannot spell, without disturbing what the model predicts.

    A new row starts as the mean of the rows of its hint's words, or of all rows. Its logit is then their mean
    logit, which takes little probability; a zero or random row would outscore GPT-2's logits, which all lie
    near -100. Hints also tell markers apart from the start, which a short training could not do.
    """
    known = len(tokenizer)
    tokenizer.add_tokens(list(markers), special_tokens=True)
    if len(tokenizer) > network.get_input_embeddings().num_embeddings:
        network.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    with torch.no_grad():
        for layer in (network.get_input_embeddings(), network.get_output_embeddings()):
            layer.weight[known : len(tokenizer)] = layer.weight[:known].mean(dim=0)
            for marker, hint in markers.items():
                if rows := [row for word in hint for row in tokenizer.encode(word, add_special_tokens=False)]:
                    layer.weight[tokenizer.convert_tokens_to_ids(marker)] = layer.weight[rows].mean(dim=0)


def assign_weights(model: nn.Module, weights: Mapping[str, Tensor]) -> None:
    for name, weight in weights.items():
        model.get_parameter(name).data = weight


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
