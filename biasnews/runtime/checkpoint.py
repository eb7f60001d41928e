"""The resume checkpoint: one file of plain tensors, the same under every strategy and device count.

It holds only the weights being trained, so a LoRA checkpoint is small.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pytorch_lightning as lightning
import torch
from torch import Tensor
from torch.distributed.tensor import DTensor, distribute_tensor

from biasnews.errors import Interrupted, UserError
from biasnews.files import replacing
from biasnews.models.stepwise import StepwiseModule
from biasnews.progress import note
from biasnews.runtime.signals import on_stop, restoring_stop_handlers
from biasnews.runtime.world import World

CHECKPOINT_FORMAT = 1


def trained_parameters(module: StepwiseModule) -> dict[str, Any]:
    if hasattr(module.model, "reshard"):  # After a pass without a backward, FSDP still shows whole copies.
        module.model.reshard()  # type: ignore[operator]
    return {name: weight for name, weight in module.model.named_parameters() if weight.requires_grad}


def gathered(tensors: dict[str, Tensor], world: World) -> dict[str, Tensor]:
    """Whole tensors on the leader's CPU. Every rank must call this, since each may hold a shard."""
    whole = {}
    for name, tensor in tensors.items():
        tensor = tensor.detach()
        tensor = tensor.full_tensor() if isinstance(tensor, DTensor) else tensor
        if world.leads:
            whole[name] = tensor.cpu()
    return whole


def _placed_like(tensor: Tensor, weight: Tensor) -> Tensor:
    tensor = tensor.to(weight.device, copy=True)
    if isinstance(weight, DTensor) and tensor.shape == weight.shape:
        return distribute_tensor(tensor, weight.device_mesh, weight.placements, src_data_rank=None)
    return tensor


class Resumption(lightning.Callback):
    """Saves between steps: on a timer, whatever validation says, and when told to stop."""

    def __init__(self, path: Path, seconds: float, world: World, module: StepwiseModule) -> None:
        self.path, self.seconds, self.world = path, seconds, world
        self.stop_signal = 0
        self.saved: dict[str, Any] | None = None
        if world.on_leader(path.is_file):
            self.saved = saved = torch.load(path, mmap=True, weights_only=True)
            if saved["format"] > CHECKPOINT_FORMAT:
                raise UserError(f"{path}: written by a newer biasnews; upgrade to resume from it")
            module.history = saved["history"]
            module.step = len(module.history)
            note(f"resuming after step {module.step}")

    def on_train_start(self, trainer: lightning.Trainer, module: Any) -> None:
        if self.saved is not None:
            for name, weight in trained_parameters(module).items():
                weight.detach().copy_(_placed_like(self.saved["weights"][name], weight))
                moments = self.saved["optimiser"][name].items()
                trainer.optimizers[0].state[weight] = {
                    key: _placed_like(part, weight) for key, part in moments
                }
            self.saved = None
        self.saved_at, self.first_step = time.monotonic(), module.step
        on_stop(self._request_stop)

    @contextmanager
    def restoring_signals(self) -> Iterator[None]:
        """Surround training with this. A request to stop that came too late for a checkpoint is passed on."""
        with restoring_stop_handlers():
            yield
        if self.stop_signal:
            raise Interrupted(self.stop_signal)

    def _request_stop(self, number: int, frame: object) -> None:
        self.stop_signal = self.stop_signal or number

    def on_train_batch_start(self, trainer: lightning.Trainer, module: Any, *batch: Any) -> None:
        self._between_steps(trainer, module)

    def on_train_end(self, trainer: lightning.Trainer, module: Any) -> None:
        self._between_steps(trainer, module)

    def _between_steps(self, trainer: lightning.Trainer, module: StepwiseModule) -> None:
        wishes = self.world.gather((self.stop_signal, time.monotonic() - self.saved_at >= self.seconds))
        stop, due = (max(column) for column in zip(*wishes, strict=True))
        if (stop or due) and module.step > self.first_step:
            self._save(trainer.optimizers[0], module)
        if stop:
            raise Interrupted(stop)

    def _save(self, optimiser: torch.optim.Optimizer, module: StepwiseModule) -> None:
        weights = trained_parameters(module)
        state = {
            "format": CHECKPOINT_FORMAT,
            "history": module.history,
            "weights": gathered(weights, self.world),
            "optimiser": {name: gathered(optimiser.state[w], self.world) for name, w in weights.items()},
        }
        if self.world.leads:
            with replacing(self.path) as scratch, scratch.open("wb") as file:
                torch.save(state, file)
        self.world.barrier()
        self.saved_at = time.monotonic()
