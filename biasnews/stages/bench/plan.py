"""The bench's stages and their keys."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from biasnews.config import Config
from biasnews.errors import UserError
from biasnews.files import digest
from biasnews.models.hub import model_identity
from biasnews.runtime.store import Stage
from biasnews.stages.plan import Plan

BENCH_COMMAND = "bench-detectors"


class BenchPlan(Plan):
    """The first job's config gives every setting but those that tell the generators apart."""

    def __init__(self, configs: Sequence[Config]) -> None:
        plans = {
            digest([plan.finetune.key, plan.config.decoding.plain()]): plan for plan in map(Plan, configs)
        }
        self.generators = [plans[key] for key in sorted(plans)]
        super().__init__(self.generators[0].config)
        for plan in self.generators:
            if plan.label.folder != self.label.folder or _shared(plan.config) != _shared(self.config):
                raise UserError(
                    "the jobs of one bench must share their data, scorer, label, detectors and bench "
                    "settings; sweep over side, model, seed, train or decoding"
                )

    @property
    def configs(self) -> list[Config]:
        return [plan.config for plan in self.generators]

    def target(self, command: str) -> Stage:
        return self.bench

    @cached_property
    def field_models(self) -> list[Stage]:
        """The GROVER-style generators that share a base model with the first of them by name."""
        fielded = [plan for plan in self.generators if plan.config.model.fielded]
        base = min((plan.config.model.name for plan in fielded), default=None)
        return list({p.finetune.key: p.finetune for p in fielded if p.config.model.name == base}.values())

    @cached_property
    def texts(self) -> Stage:
        bench, generate = self.config.bench, self.config.generate
        return self._stage(
            "bench_texts",
            self.corpus,
            self.label,
            *(plan.finetune for plan in self.generators),
            decodings=[plan.config.decoding.plain() for plan in self.generators],
            unseen=[model_identity(name) for name in bench.unseen],
            generate=generate.plain(
                "seeds", "tokens", "max_tokens", "mode", "steering_seeds", "steering_domains"
            ),
            **bench.plain("unseen", "false_alarms"),
        )

    @cached_property
    def learners(self) -> dict[str, Stage]:
        """Each is a stage, so a bench with one more detector trains none of the others again."""
        return {
            name: self._stage("detector", self.texts, name=name, detector=spec)
            for name, spec in self.detectors.items()
            if spec.get("learns") and (spec["learns"] != "after_grover" or self.field_models)
        }

    @cached_property
    def bench(self) -> Stage:
        config = self.config
        settings = {"false_alarms": config.bench.false_alarms, "resamples": config.evaluate.resamples}
        stage = self._stage(
            "bench", self.texts, *self.learners.values(), detectors=self.detectors, **settings
        )
        return replace(stage, folder=self.store.benches / stage.name)


def _shared(config: Config) -> object:
    return config.bench, config.detectors, config.hardware.precision
