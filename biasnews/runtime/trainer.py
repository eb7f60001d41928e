"""Set up Lightning's Trainer for the job's hardware, and run it."""

import logging
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytorch_lightning as lightning
from pytorch_lightning.plugins.environments import LightningEnvironment, TorchElasticEnvironment
from pytorch_lightning.strategies import DDPStrategy, ModelParallelStrategy
from pytorch_lightning.utilities.warnings import PossibleUserWarning
from torch import Tensor
from torch.distributed.tensor import DTensor

from biasnews.config import Hardware
from biasnews.models.compute import Compute
from biasnews.models.stepwise import StepwiseModule
from biasnews.progress import note, progress_bar
from biasnews.runtime.checkpoint import Resumption, gathered, trained_parameters
from biasnews.runtime.hardware import release_freed_memory, training_batch_tokens
from biasnews.runtime.store import RESUME
from biasnews.runtime.world import World

Log = Callable[[dict[str, float]], None]

_RELEASE_EVERY = 25  # Steps. The step after it faults its memory in again, at half speed.


@dataclass(frozen=True)
class Training:
    hardware: Hardware
    compute: Compute
    world: World

    def fit(self, label: str, module: StepwiseModule, stage_folder: Path, log: Log) -> dict[str, Tensor]:
        """Train, or carry on training. The leader gets the weights; `module.history` has the curves."""
        model: Any = module.model
        module.micro_batch_tokens = training_batch_tokens(self.hardware, self.compute, model)
        if self.hardware.activation_checkpointing:
            model.network.activation_checkpointing_enable()
        checkpoint = stage_folder / RESUME / "last.ckpt"
        resumption = Resumption(checkpoint, self.hardware.checkpoint_seconds, self.world, module)
        for row in module.history:
            log(row)
        if resumption.saved is not None and not module.rounds_left:
            return dict(resumption.saved["weights"])
        reporter = _Reporter(label, log, self.world)

        for name in ("pytorch_lightning", "lightning_fabric"):
            logging.getLogger(name).setLevel(logging.ERROR)
        with warnings.catch_warnings(), resumption.restoring_signals():
            warnings.simplefilter("ignore", PossibleUserWarning)
            warnings.filterwarnings("ignore", module="pytorch_lightning.utilities._pytree")
            self._trainer(module, [resumption, reporter]).fit(module)
        return reporter.weights

    def _trainer(self, module: StepwiseModule, callbacks: list[lightning.Callback]) -> lightning.Trainer:
        world = self.world
        strategy: Any = "auto"
        if world.size > 1 and self.hardware.strategy == "fsdp":
            strategy = ModelParallelStrategy(data_parallel_size=world.size, tensor_parallel_size=1)
        elif world.size > 1:
            strategy = DDPStrategy(gradient_as_bucket_view=True)
        return lightning.Trainer(
            accelerator=self.compute.device.type,
            devices=world.local_size,
            num_nodes=world.size // world.local_size,
            strategy=strategy,
            # Named, so that Lightning never starts processes itself or takes Slurm's word for the ranks.
            plugins=[TorchElasticEnvironment() if world.size > 1 else LightningEnvironment()],
            max_epochs=module.rounds_left,
            reload_dataloaders_every_n_epochs=1,
            limit_val_batches=None if module.schedule.validation else 0,
            num_sanity_val_steps=0,
            inference_mode=False,  # FSDP reuses buffers from validation in training.
            use_distributed_sampler=False,
            callbacks=callbacks,
            logger=False,
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
        )


class _Reporter(lightning.Callback):
    """Shows progress, logs each step once its validation is known, and collects the final weights."""

    def __init__(self, label: str, log: Log, world: World) -> None:
        self.label, self.log_row, self.world = label, log, world
        self.weights: dict[str, Tensor] = {}

    def on_train_start(self, trainer: lightning.Trainer, module: Any) -> None:
        if self.world.size > 1:
            weights = list(module.model.parameters())
            held = sum((w.to_local() if isinstance(w, DTensor) else w).numel() for w in weights)
            share = held / sum(weight.numel() for weight in weights)
            note(f"{self.label}: {self.world.size} processes, each with {share:.0%} of the weights")
        self.logged = module.step
        self.bar = progress_bar(self.label, len(module.schedule.steps), "step", done=module.step)

    def on_train_batch_start(self, trainer: lightning.Trainer, module: Any, *batch: Any) -> None:
        self._catch_up(module)
        if module.step % _RELEASE_EVERY == 0:
            release_freed_memory()

    def on_train_end(self, trainer: lightning.Trainer, module: Any) -> None:
        self._catch_up(module)
        self.bar.close()
        self.weights = gathered(trained_parameters(module), self.world)

    def _catch_up(self, module: StepwiseModule) -> None:
        for row in module.history[self.logged :]:
            self.log_row(row)
            self.bar.set_postfix(loss=f"{row['train/loss']:.3f}", refresh=False)
        self.logged = len(module.history)
        self.bar.update(module.step - self.bar.n)


def training_speed(history: list[dict[str, float]]) -> float:
    """Real tokens per second over the optimiser steps, without loading, validation or checkpoints."""
    seconds = sum(row["train/step_tokens"] / row["train/tokens_per_s"] for row in history)
    return sum(row["train/step_tokens"] for row in history) / seconds
