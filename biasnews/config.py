"""Typed settings. Defaults and the meaning of each key are in `conf/`."""

from typing import Annotated, Any, Literal, Self, TypeVar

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


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    def plain(self, *without: str) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude=set(without))


class Layout(Settings):
    """How to read a file whose columns or dates do not speak for themselves."""

    columns: dict[ColumnRole, str | None] = Field(default_factory=dict)
    class_indices: list[Leaning] | None = None
    date_order: Literal["month-first", "day-first"] | None = None

    @field_validator("columns")
    @classmethod
    def _only_chosen(cls, columns: dict[ColumnRole, str | None]) -> dict[ColumnRole, str | None]:
        return {role: name for role, name in columns.items() if name != "auto"}


class Source(Layout):
    path: Paths | None
    min_words: Size
    split_by: Literal["cluster", "outlet", "date"]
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
    warmup_share: Share
    weight_decay: AtLeastZero
    max_grad_norm: AboveZero
    dropout: Share


class Scorer(Optimiser):
    path: str | None
    data: Source
    model: str
    seed: Count
    max_tokens: Annotated[int, Field(ge=8)]
    max_articles: Size | None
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


class Train(Optimiser):
    max_steps: Size | None
    epochs: Size
    batch_tokens: Annotated[int, Field(ge=8)]
    selection: Literal["most_slanted", "all"]
    lora_rank: Size | None
    validate_every: Size
    validation_articles: Count


class Decoding(Settings):
    top_p: Annotated[float, Field(gt=0, le=1)]
    top_k: Size | None
    temperature: AtLeastZero


class Generate(Settings):
    seeds: Annotated[int, Field(ge=4, multiple_of=2)]
    prompt_sentences: Size
    max_prompt_tokens: Size
    tokens: Size
    max_tokens: Size | None

    @model_validator(mode="after")
    def _reaches_scored_length(self) -> Self:
        if self.max_tokens is not None and self.max_tokens < self.tokens:
            raise ValueError("max_tokens is below tokens, the length that is scored")
        return self


class Evaluate(Settings):
    perplexity_articles: Size
    resamples: Annotated[int, Field(ge=100)]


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
    hardware: Hardware
    tracking: Tracking

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.generate.max_prompt_tokens + self.generate.tokens > self.model.context:
            raise ValueError("generate.max_prompt_tokens plus generate.tokens exceeds model.context")
        return self


S = TypeVar("S", bound=Settings)


def validated(kind: type[S], values: Any) -> S:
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
        raise UserError("; ".join(faults.values())) from error
