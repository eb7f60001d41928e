"""What the generator and the regressor share: training in which hardware changes only the speed."""

import math
import time
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import pytorch_lightning as lightning
import torch
from torch import Tensor, nn
from torch.distributed.fsdp import fully_shard
from torch.utils.data import DataLoader
from torchmetrics import MeanMetric

from biasnews.config import Optimiser
from biasnews.data.packing import deal
from biasnews.files import digest
from biasnews.models.loading import set_dropout


@dataclass(frozen=True)
class Schedule:
    """Every optimiser step's global batch, fixed before training starts."""

    steps: Sequence[Sequence[Any]]
    validation: Sequence[Any]
    validate_every: int
    seed: int


def blocks_of(model: nn.Module) -> list[nn.Module]:
    """A transformer's layers."""
    return max((list(module) for module in model.modules() if isinstance(module, nn.ModuleList)), key=len)


def _numbers(numbers: Any) -> DataLoader[Any]:
    """A batch is just its number: the items are in memory, and each rank picks its own."""
    return DataLoader(numbers, batch_size=None)


class StepwiseModule(lightning.LightningModule):
    """One Lightning batch is one optimiser step, and one Lightning epoch runs up to the next validation.

    Data, learning rate and dropout all follow from the step number. So a resumed run needs no loader or
    random state, and validation falls on the same steps however a batch is split.
    """

    pads_batches: bool

    def __init__(self, model: nn.Module, settings: Optimiser, schedule: Schedule) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.model = model.train()  # Pretrained models arrive in eval mode, and Lightning leaves them so.
        set_dropout(model, settings.dropout)
        self.settings, self.schedule = settings, schedule
        self.micro_batch_tokens = 1024
        self.step = 0
        self.history: list[dict[str, float]] = []
        self.validation_error = MeanMetric()

    def weight(self, items: Sequence[Any]) -> int:
        """How many terms `model(items)` sums."""
        raise NotImplementedError

    def validation_figures(self, mean_loss: float) -> dict[str, float]:
        return {"validation/loss": mean_loss}

    def peak_learning_rate(self, name: str) -> float:
        return self.settings.learning_rate

    @property
    def rounds_left(self) -> int:
        every = self.schedule.validate_every
        done = self.step == len(self.schedule.steps)
        return 0 if done else math.ceil(len(self.schedule.steps) / every) - self.step // every

    def train_dataloader(self) -> DataLoader[Any]:
        every = self.schedule.validate_every
        end = min((self.step // every + 1) * every, len(self.schedule.steps))
        return _numbers(range(self.step, end))

    def val_dataloader(self) -> DataLoader[Any]:
        return _numbers(range(1))

    def configure_model(self) -> None:
        if self.device_mesh is not None:
            mesh = self.device_mesh["data_parallel"]
            for block in blocks_of(self.model):
                fully_shard(block, mesh=mesh)
            fully_shard(self.model, mesh=mesh)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        groups: dict[tuple[float, float], list[nn.Parameter]] = {}
        for name, parameter in self.model.named_parameters():
            if parameter.requires_grad:
                decay = self.settings.weight_decay if parameter.ndim > 1 else 0.0
                groups.setdefault((self.peak_learning_rate(name), decay), []).append(parameter)
        return torch.optim.AdamW(
            [
                {"params": parameters, "lr": rate, "peak_lr": rate, "weight_decay": decay}
                for (rate, decay), parameters in groups.items()
            ],
            betas=(self.settings.momentum, 0.999),
            fused=True,
        )

    def training_step(self, batch: int) -> None:
        started = time.perf_counter()
        items = self.schedule.steps[batch]
        rank, ranks = self.global_rank, self.trainer.world_size
        torch.manual_seed(int(digest([self.schedule.seed, self.step, rank])[:15], 16))

        total = torch.zeros((), device=self.device)
        hold_back_sync = getattr(self.trainer.strategy, "block_backward_sync", nullcontext)
        micro_batches = self._micro_batches(items)
        for number, micro_batch in enumerate(micro_batches, 1):
            with hold_back_sync() if number < len(micro_batches) else nullcontext():
                loss = self._loss(micro_batch, items) / self.weight(items)
                self.manual_backward(loss * ranks)  # The ranks' gradients are averaged, but must be summed.
            total += loss.detach()
        loss_value = float(self.trainer.strategy.reduce(total, reduce_op="sum"))
        if not math.isfinite(loss_value):
            raise FloatingPointError(f"the loss became {loss_value} at step {self.step + 1}")

        rate_share = self._update_weights()
        self.step += 1
        tokens, seconds = sum(map(len, items)), time.perf_counter() - started
        self.history.append(
            {
                "step": self.step,
                "train/loss": loss_value,
                "train/learning_rate": self.settings.learning_rate * rate_share,
                "train/step_tokens": tokens,
                "train/tokens_per_s": tokens / seconds,
            }
        )

    def _update_weights(self) -> float:
        """Take an optimiser step, and return its share of the peak rate: a linear warm-up, then decay."""
        steps = len(self.schedule.steps)
        warmup = round(self.settings.warmup_share * steps)
        share = min((self.step + 1) / (warmup + 1), (steps - self.step) / max(steps - warmup, 1))
        optimizer = self.trainer.optimizers[0]
        for group in optimizer.param_groups:
            group["lr"] = group["peak_lr"] * share
        nn.utils.clip_grad_norm_(self.model.parameters(), self.settings.max_grad_norm, foreach=True)
        optimizer.step()
        optimizer.zero_grad()
        return share

    def validation_step(self, batch: int) -> None:
        for micro_batch in self._micro_batches(self.schedule.validation):
            weight = self.weight(micro_batch)
            loss = self._loss(micro_batch, self.schedule.validation)
            self.validation_error.update(loss / max(weight, 1), weight)

    def on_validation_epoch_end(self) -> None:
        self.history[-1].update(self.validation_figures(float(self.validation_error.compute())))
        self.validation_error.reset()

    def _micro_batches(self, items: Sequence[Any]) -> list[list[Any]]:
        hands = deal(items, self.trainer.world_size, self.micro_batch_tokens, self.pads_batches)
        return hands[self.global_rank]

    def _loss(self, micro_batch: Sequence[Any], items: Sequence[Any]) -> Tensor:
        """A rank with nothing to do still makes a pass, of weight zero, since the others wait for it."""
        return self.model(micro_batch) if micro_batch else self.model([min(items, key=len)]) * 0
