"""What a stage is given, beside its own folder."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from biasnews.config import Config
from biasnews.detectors.base import Detector, DetectorFactory, Learner
from biasnews.errors import UserError
from biasnews.models.compute import Compute
from biasnews.models.language import LanguageModel
from biasnews.runtime.tracking import Tracked, Tracker
from biasnews.runtime.trainer import Training
from biasnews.runtime.world import World
from biasnews.stages.plan import Plan
from biasnews.stages.prepare import Prepared


@dataclass(frozen=True)
class Job:
    plan: Plan
    world: World
    compute: Compute
    tracked: Tracked
    detectors: Mapping[str, DetectorFactory]
    invocation: str = ""
    """The command that makes this job's result."""
    tracker: Tracker = field(default_factory=Tracker)
    """The run's own W&B run; silent in the stages that runs share."""

    @property
    def config(self) -> Config:
        return self.plan.config

    @cached_property
    def corpus(self) -> Prepared:
        return Prepared(self.plan.corpus)

    @cached_property
    def rated(self) -> Prepared:
        return Prepared(self.plan.rated)

    @property
    def training(self) -> Training:
        return Training(self.config.hardware, self.compute, self.world)

    @property
    def tuned_folder(self) -> Path:
        return self.plan.finetune.folder / "model"

    def ready_detectors(self) -> dict[str, Detector]:
        """Those that need no training texts."""
        ready = {}
        for name, spec in self.config.detectors.items():
            if not spec.get("learns"):
                if isinstance(detector := self.detectors[name](compute=self.compute), Learner):
                    raise UserError(f"detectors.{name}: it is a Learner, so its settings need `learns: true`")
                ready[name] = detector
        return ready

    def language_model(self, tuned: bool = False) -> LanguageModel:
        name = str(self.tuned_folder) if tuned else self.config.model.name
        return LanguageModel(name, self.config.model.context, self.compute)
