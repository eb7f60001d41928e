"""Typed settings. Defaults and the meaning of each key are in `conf/`."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic import NonNegativeFloat as AtLeastZero
from pydantic import NonNegativeInt as Count
from pydantic import PositiveFloat as AboveZero
from pydantic import PositiveInt as Size

from biasnews.articles import Leaning, Side
from biasnews.errors import UserError

Share = Annotated[float, Field(ge=0, lt=1)]
Paths = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
ColumnRole = Literal["id", "headline", "body", "domain", "date", "authors", "bias", "leaning", "group"]
Precision = Literal["bf16", "fp32"]

_GROVER_SIZES = {"distilgpt2": "distil", "gpt2": "base", "gpt2-medium": "large", "gpt2-xl": "mega"}


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    def plain(self, *without: str) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude=set(without))


class Layout(Settings):
    """How to read a file whose columns or dates do not speak for themselves."""

    columns: dict[ColumnRole, str | None] = Field(default_factory=dict)
    class_indices: list[Leaning] | None = None
    date_order: Literal["month-first", "day-first"] | None = None
    encoding: str | None = None
    quotes: bool = True
    piped: Literal["txt", "csv", "tsv", "json", "jsonl"] = Field("txt", exclude=True)

    @field_validator("encoding")
    @classmethod
    def _is_known(cls, encoding: str | None) -> str | None:
        try:
            "".encode(encoding or "utf-8")
        except LookupError:
            raise ValueError("should be an encoding such as cp1252") from None
        return encoding

    @field_validator("columns")
    @classmethod
    def _only_chosen(cls, columns: dict[ColumnRole, str | None]) -> dict[ColumnRole, str | None]:
        return {role: name for role, name in columns.items() if name != "auto"}


class Source(Layout):
    path: Paths | None
    min_words: Size
    split_by: Literal["auto", "cluster", "outlet", "date"]
    split_seed: Count
    validation_share: Share
    test_share: Annotated[Share, Field(gt=0)]

    @property
    def place(self) -> str:
        """The files, for messages."""
        return ", ".join(self.path or [])

    @model_validator(mode="after")
    def _leaves_training_data(self) -> Self:
        if self.validation_share + self.test_share >= 1:
            raise ValueError("validation_share and test_share leave nothing to train on")
        return self


class Corpus(Source):
    scorer_share: Annotated[Share, Field(gt=0)]


class Optimiser(Settings):
    learning_rate: AboveZero
    momentum: Share = 0.9
    warmup_share: Share
    weight_decay: AtLeastZero
    max_grad_norm: AboveZero
    dropout: Share


class Scorer(Optimiser):
    path: str | None
    data: Source
    model: str
    seed: Count
    window_tokens: Annotated[int, Field(ge=8)]
    cloze: Annotated[str, Field(pattern="_")] | None
    max_windows: Size | None
    max_articles: Size | None
    max_test_articles: Size
    unseen_share: Share
    rated_share: Annotated[Share, Field(gt=0)]
    frozen_share: Share
    layer_decay: Annotated[float, Field(gt=0, le=1)]
    max_steps: Size
    epochs: Size
    batch_articles: Size
    head_learning_rate: AboveZero


class Label(Settings):
    max_articles: Size | None
    sides: Literal["score", "corpus", "auto"]
    neutral_band: AtLeastZero


class Model(Settings):
    name: str
    context: Annotated[int, Field(ge=8)]
    format: Literal["plain", "fields"]

    @property
    def fielded(self) -> bool:
        return self.format == "fields"

    @property
    def base_label(self) -> str:
        return model_label(self.name)

    @property
    def label(self) -> str:
        size = _GROVER_SIZES.get(self.base_label, self.base_label)
        return f"grover-{size}" if self.fielded else self.base_label


def model_label(name: str) -> str:
    """The last part of a Hub name or a folder, fit for a file's name."""
    return re.sub(r"[^\w.-]", "_", Path(name).absolute().name)


class Train(Optimiser):
    max_steps: Size | None
    epochs: Size
    batch_tokens: Annotated[int, Field(ge=8)]
    selection: Literal["most_slanted", "all"]
    skip_share: Share
    embeddings: bool
    lora_rank: Size | None
    validate_every: Size
    validation_articles: Count


class Decoding(Settings):
    top_p: Annotated[float, Field(gt=0, le=1)]
    top_k: Size | None
    temperature: AtLeastZero

    @property
    def label(self) -> str:
        if self.temperature == 0:
            return "greedy"
        used = {"top-k": self.top_k, "top-p": self.top_p, "temperature": self.temperature}
        parts = [
            f"{name} {value:g}" for name, value in used.items() if value and (value != 1 or name == "top-k")
        ]
        return ", ".join(parts) or "pure"


class Generate(Settings):
    seeds: Annotated[int, Field(ge=4, multiple_of=2)]
    prompt_sentences: Size
    max_prompt_tokens: Size
    tokens: Size
    max_tokens: Size | None
    mode: Literal["continue", "rework"]
    rework_sentences: Size
    rework_tokens: Size
    steering_seeds: Count
    steering_domains: tuple[str, str] | None

    def scored_part(self, tokens: Sequence[int]) -> Sequence[int]:
        return tokens if self.mode == "rework" else tokens[: self.tokens]

    @model_validator(mode="after")
    def _reaches_scored_length(self) -> Self:
        if self.max_tokens is not None and self.max_tokens < self.tokens:
            raise ValueError("max_tokens is below tokens, the length that is scored")
        return self


class Evaluate(Settings):
    perplexity_articles: Size
    resamples: Annotated[int, Field(ge=100)]
    language_model: str
    granularity_articles: Size


class DetectorTraining(Optimiser):
    epochs: Size
    batch_pairs: Size
    head_learning_rate: AboveZero
    seed: Count


class BenchPairs(Settings):
    train: Size
    validation: Size
    test: Size


class Bench(Settings):
    pairs: BenchPairs
    lengths: Annotated[list[Size], Field(min_length=1)]
    full_pairs: Count
    full_tokens: Size
    unseen: list[str]
    unseen_pairs: Count
    reworked_pairs: Count
    false_alarms: Annotated[Share, Field(gt=0)]
    seed: Count

    @model_validator(mode="after")
    def _full_is_longest(self) -> Self:
        if self.full_tokens < max(self.lengths):
            raise ValueError("full_tokens is below the longest of lengths")
        return self


class Hardware(Settings):
    accelerator: Literal["auto", "cpu", "gpu"]
    devices: Size | Literal["auto"]
    strategy: Literal["ddp", "fsdp"]
    precision: Precision | Literal["auto"]
    micro_batch_tokens: Size | Literal["auto"]
    sample_batch: Size | Literal["auto"]
    activation_checkpointing: bool
    parallel_jobs: Size | Literal["auto"]
    checkpoint_seconds: AtLeastZero


class Tracking(Settings):
    mode: Literal["auto", "online", "offline", "none"]
    project: str
    entity: str | None
    group: str | None
    tags: list[str]
    upload_samples: bool


class Config(Settings):
    side: Side
    seed: Count
    output_dir: str
    data: Corpus
    scorer: Scorer
    label: Label
    model: Model
    train: Train
    decoding: Decoding
    generate: Generate
    evaluate: Evaluate
    detectors: dict[str, dict[str, Any]]
    bench: Bench
    hardware: Hardware
    tracking: Tracking

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.generate.max_prompt_tokens + self.generate.tokens > self.model.context:
            raise ValueError("generate.max_prompt_tokens plus generate.tokens exceeds model.context")
        return self


def validated[S: Settings](kind: type[S], values: Any, place: Path | None = None) -> S:
    """Build settings, with each fault named by its override key."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        faults: dict[str, str] = {}
        for fault in error.errors():
            # A union reports once per member, with the member's type as the last part of the place.
            key = ".".join(str(part) for part in fault["loc"] if str(part).isidentifier())
            cause = fault["msg"].removeprefix("Value error, ")
            if fault["type"] == "extra_forbidden":
                cause = "unknown config key"
            elif not isinstance(fault["input"], dict):
                cause += f", not {fault['input']!r}"
            faults.setdefault(key, f"{key}: {cause}" if key else cause)
        raise UserError((f"{place}: " if place else "") + "; ".join(faults.values())) from error
