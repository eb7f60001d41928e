"""Turn `auto` into what this machine does best."""

import ctypes
import os
import platform
from typing import Any

lazy import torch

from biasnews.config import Hardware
from biasnews.errors import UserError
lazy from biasnews.models.compute import Compute
lazy from biasnews.models.stepwise import blocks_of

AUTO = Hardware(
    accelerator="auto",
    devices=1,
    strategy="ddp",
    precision="auto",
    micro_batch_tokens="auto",
    sample_batch="auto",
    activation_checkpointing=False,
    parallel_jobs=1,
    checkpoint_seconds=0,
)
_CPU_BATCH_TOKENS = 2048
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


def resolve_hardware(hardware: Hardware) -> Hardware:
    """The same settings, with accelerator, devices, jobs and precision decided."""
    _tune_cpu_memory()
    gpus = torch.cuda.device_count()
    if hardware.accelerator == "gpu" and not gpus:
        raise UserError("hardware asks for a GPU, but torch sees none; use hardware=cpu or hardware=auto")
    on_gpu = gpus > 0 and hardware.accelerator != "cpu"
    devices = (gpus if on_gpu else 1) if hardware.devices == "auto" else hardware.devices
    jobs = hardware.parallel_jobs
    if jobs == "auto":
        jobs = max(gpus // devices, 1) if on_gpu else 1
    if on_gpu and devices * jobs > gpus:
        raise UserError(
            f"hardware.devices={devices} with hardware.parallel_jobs={jobs} needs {devices * jobs} GPUs, "
            f"but torch sees {gpus}"
        )
    if on_gpu:
        native_bf16 = torch.cuda.get_device_capability()[0] >= 8
    else:
        native_bf16 = any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16"))
    native = "bf16" if native_bf16 else "fp32"
    return hardware.model_copy(
        update={
            "accelerator": "gpu" if on_gpu else "cpu",
            "devices": devices,
            "parallel_jobs": jobs,
            "precision": native if hardware.precision == "auto" else hardware.precision,
        }
    )


def make_compute(hardware: Hardware, local_rank: int = 0) -> Compute:
    """Set this process up for resolved hardware."""
    on_gpu = hardware.accelerator == "gpu"
    device = torch.device("cuda", local_rank) if on_gpu else torch.device("cpu")
    if on_gpu:
        torch.cuda.set_device(device)
        # cuDNN plans its attention anew for every length, and unpadded texts rarely repeat one.
        torch.backends.cuda.enable_cudnn_sdp(False)
    tokens = 8192 if on_gpu else _CPU_BATCH_TOKENS
    return Compute(
        device=device,
        dtype=torch.bfloat16 if hardware.precision == "bf16" else torch.float32,
        batch_tokens=tokens if hardware.micro_batch_tokens == "auto" else hardware.micro_batch_tokens,
        sample_batch=64 if hardware.sample_batch == "auto" else hardware.sample_batch,
    )


def _tune_cpu_memory() -> None:
    """Set before torch first computes. Workers inherit these."""
    # With small pages, the faults on a large tensor can outweigh its arithmetic.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    # oneDNN keeps a kernel for each of 1,024 shapes. Unpadded batches rarely repeat one, and it costs 1.5 GB.
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "96")
    os.environ.setdefault("LRU_CACHE_CAPACITY", "96")


def keep_freed_memory() -> None:
    """For the rest of the process. Faulting in fresh pages for each large tensor costs a fifth of a step."""
    if _GLIBC:
        _GLIBC.mallopt(_M_MMAP_MAX, 0)
        _GLIBC.mallopt(_M_TRIM_THRESHOLD, -1)


def release_freed_memory() -> None:
    """Batches of ever-changing shapes riddle glibc's heap with holes, which would add up to gigabytes."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)


def training_batch_tokens(hardware: Hardware, compute: Compute, model: Any) -> int:
    """Tokens per training pass: as many as fit beside the weights and the optimiser's state."""
    if hardware.micro_batch_tokens != "auto":
        return hardware.micro_batch_tokens
    # Activations take about 20 numbers per token, layer and unit of width; checkpointing keeps 2 of them.
    # The frozen layers at the bottom keep none.
    layers = max(sum(any(w.requires_grad for w in block.parameters()) for block in blocks_of(model)), 1)
    kept = 2 * layers + 20 if hardware.activation_checkpointing else 20 * layers
    token_bytes = kept * model.network.config.hidden_size * compute.dtype.itemsize
    if compute.device.type == "cpu":
        room = 800 * 2**20
    else:
        shards = int(os.environ.get("WORLD_SIZE", 1)) if hardware.strategy == "fsdp" else 1
        held = sum(weight.numel() * (18 if weight.requires_grad else 6) for weight in model.parameters())
        # The card's size, not its free memory: every rank must reach the same answer.
        room = (torch.cuda.get_device_properties(compute.device).total_memory - held // shards - 2**31) // 2
    return max(512, min(room // token_bytes // 512 * 512, 32768))
