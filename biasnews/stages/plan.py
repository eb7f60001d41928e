"""Every stage's key and folder for a config, worked out without loading a model."""

import inspect
import pkgutil
from functools import cached_property
from pathlib import Path
from typing import Any

from biasnews.config import Config, Source
from biasnews.data.reader import input_digests
from biasnews.errors import UserError
from biasnews.files import digest, file_digest, folder_digest
from biasnews.models.hub import MODEL_KEYS, model_identity
from biasnews.models.scorer_card import ScorerCard
from biasnews.runtime.store import Stage, Store

VERSIONS = {
    "prepare": 5,
    "scorer": 2,
    "label": 3,
    "finetune": 1,
    "control": 1,
    "base_perplexity": 1,
    "generate": 1,
    "judge": 2,
    "analysis": 2,
    "run": 1,
    "bench_texts": 1,
    "detector": 1,
    "bench": 1,
}
"""Raise a stage's version when a code change alters its result."""

COMMANDS = {
    "prepare": "corpus",
    "train-scorer": "scorer",
    "label": "label",
    "finetune": "finetune",
    "generate": "generate",
    "run": "run",
}


class Plan:
    """The config's hardware must be resolved, since precision is part of a key."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.store = Store(Path(config.output_dir).expanduser().absolute())

    @property
    def configs(self) -> list[Config]:
        """What a worker needs to work out this plan again."""
        return [self.config]

    def target(self, command: str) -> Stage:
        stage: Stage = getattr(self, COMMANDS[command])
        return stage

    def pending(self, stage: Stage) -> list[Stage]:
        """What must be made to get `stage`, in order. A finished stage needs none of its inputs."""
        if stage.done or stage.kind == "given_scorer":
            return []
        earlier = {part.folder: part for source in stage.inputs for part in self.pending(source)}
        return [*earlier.values(), stage]

    def _stage(self, kind: str, *inputs: Stage, **settings: Any) -> Stage:
        if kind != "prepare":
            settings["precision"] = self.config.hardware.precision
        key = digest([kind, VERSIONS[kind], settings, [stage.key for stage in inputs]])
        folder = self.store.cache / f"{kind}-{key[:12]}"
        if kind == "run":
            folder = (
                self.store.runs
                / f"{self.config.model.label}-{self.config.side}-s{self.config.seed}-{key[:8]}"
            )
        return Stage(kind, key, folder, settings, inputs)

    @cached_property
    def corpus_files(self) -> set[str]:
        return set(input_digests(self.config.data.path or []).values())

    @cached_property
    def rated_files(self) -> set[str]:
        """With neither a scorer nor rated articles given, the corpus teaches the scorer."""
        scorer = self.config.scorer
        if scorer.path:
            return set()
        return set(input_digests(scorer.data.path).values()) if scorer.data.path else self.corpus_files

    def _prepared(self, source: Source, files: set[str]) -> Stage:
        shared = sorted(self.corpus_files & self.rated_files)
        return self._stage(
            "prepare",
            source=source.plain("path", "scorer_share"),
            files=sorted(files),
            shared_files=shared,
            scorer_share=self.config.data.scorer_share if shared else 0.0,
            division_seed=self.config.data.split_seed if shared else 0,
        )

    @cached_property
    def corpus(self) -> Stage:
        if not self.corpus_files:
            raise UserError("data.path is not set; give your articles as data.path=FILE")
        return self._prepared(self.config.data, self.corpus_files)

    @cached_property
    def rated(self) -> Stage:
        if self.rated_files == self.corpus_files:
            return self.corpus
        return self._prepared(self.config.scorer.data, self.rated_files)

    @cached_property
    def scorer(self) -> Stage:
        scorer = self.config.scorer
        if scorer.path:
            folder = Path(scorer.path).expanduser().absolute()
            ScorerCard.read(folder)
            return Stage("given_scorer", folder_digest(folder), folder, {})
        settings = {**scorer.plain("path", "data"), "model": model_identity(scorer.model)}
        return self._stage("scorer", self.rated, **settings)

    @cached_property
    def label(self) -> Stage:
        return self._stage("label", self.corpus, self.scorer, **self.config.label.plain())

    @cached_property
    def _model(self) -> dict[str, Any]:
        return {"model": model_identity(self.config.model.name), "context": self.config.model.context}

    @cached_property
    def finetune(self) -> Stage:
        config = self.config
        settings = {"side": config.side.value, "seed": config.seed, **self._model, **config.train.plain()}
        return self._stage("finetune", self.corpus, self.label, format=config.model.format, **settings)

    @cached_property
    def control(self) -> Stage:
        """The seeds with their human and untuned continuations. Every side shares it."""
        config = self.config
        settings = {"seed": config.seed, **self._model, **config.generate.plain(), **config.decoding.plain()}
        return self._stage(
            "control", self.corpus, self.scorer, self.label, format=config.model.format, **settings
        )

    @cached_property
    def base_perplexity(self) -> Stage:
        articles = self.config.evaluate.perplexity_articles
        return self._stage("base_perplexity", self.corpus, self.label, articles=articles, **self._model)

    @cached_property
    def generate(self) -> Stage:
        return self._stage("generate", self.scorer, self.finetune, self.control)

    @cached_property
    def judge(self) -> Stage:
        rated = [] if self.config.scorer.path else [self.rated]
        return self._stage("judge", self.corpus, self.scorer, *rated)

    @cached_property
    def analysis(self) -> Stage:
        articles = self.config.evaluate.granularity_articles
        return self._stage("analysis", self.corpus, self.scorer, self.label, articles=articles)

    @cached_property
    def detectors(self) -> dict[str, dict[str, Any]]:
        return {name: _pinned(name, spec) for name, spec in self.config.detectors.items()}

    @cached_property
    def run(self) -> Stage:
        detectors = {name: spec for name, spec in self.detectors.items() if not spec.get("learns")}
        inputs = (self.corpus, self.scorer, self.label, self.finetune, self.control, self.generate)
        resamples = self.config.evaluate.resamples
        return self._stage(
            "run",
            *inputs,
            self.base_perplexity,
            self.judge,
            self.analysis,
            detectors=detectors,
            resamples=resamples,
        )


def _pinned(name: str, spec: dict[str, Any]) -> dict[str, Any]:
    """A detector's settings, with its model's revision and, for a user's own, the content of its file."""
    pinned = {key: model_identity(value) if key in MODEL_KEYS else value for key, value in spec.items()}
    target = str(spec.get("_target_"))
    if not target.startswith("biasnews."):
        try:
            pinned["source"] = file_digest(Path(inspect.getfile(pkgutil.resolve_name(target))))
        except (ImportError, AttributeError, ValueError, TypeError) as error:
            raise UserError(f"detectors.{name}: cannot import its _target_, {target}: {error}") from error
    return pinned
