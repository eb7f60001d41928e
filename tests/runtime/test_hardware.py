"""Choices for hardware that a test machine may lack are checked by describing that hardware to the code."""

from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch
import transformers
from support import BF16

from biasnews.cli.failures import known_cause
from biasnews.cli.launcher import slot_gpus
from biasnews.errors import UserError
from biasnews.runtime.hardware import AUTO, resolve_hardware, training_batch_tokens


@pytest.mark.parametrize(
    ("gpus", "capability", "cpu_flags", "wanted", "expected"),
    [
        (0, None, {"avx512_bf16": True}, {}, ("cpu", 1, 1, "bf16")),
        (0, None, {"avx512_f": True}, {}, ("cpu", 1, 1, "fp32")),
        (1, (7, 5), {"avx512_bf16": True}, {}, ("gpu", 1, 1, "fp32")),
        (4, (8, 0), {}, {"devices": "auto"}, ("gpu", 4, 1, "bf16")),
        (4, (9, 0), {}, {"devices": 2, "parallel_jobs": "auto"}, ("gpu", 2, 2, "bf16")),
        (4, (9, 0), {}, {"accelerator": "cpu"}, ("cpu", 1, 1, "fp32")),
    ],
)
def test_auto_picks_what_the_machine_runs_natively(
    monkeypatch, gpus, capability, cpu_flags, wanted, expected
):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: gpus)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: capability)
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: cpu_flags)
    found = resolve_hardware(AUTO.model_copy(update=wanted))
    assert (found.accelerator, found.devices, found.parallel_jobs, found.precision) == expected


def test_asking_for_absent_gpus_is_an_error():
    with pytest.raises(UserError, match="GPU"):
        resolve_hardware(AUTO.model_copy(update={"accelerator": "gpu", "devices": 999}))


def test_jobs_side_by_side_get_their_own_visible_gpus():
    assert [slot_gpus(None, slot, 1) for slot in range(2)] == ["0", "1"]
    assert [slot_gpus("4,5,7,2", slot, 2) for slot in range(2)] == ["4,5", "7,2"]


def test_the_micro_batch_grows_with_the_card_and_with_checkpointing(monkeypatch):
    with torch.device("meta"):
        network = transformers.GPT2LMHeadModel(transformers.GPT2Config(n_embd=1600, n_layer=48, n_head=25))
    model = torch.nn.ModuleDict({"network": network.requires_grad_(False)})
    for block in network.transformer.h:  # As little is trained as with LoRA.
        block.ln_1.requires_grad_(True)

    def tokens(gigabytes, checkpointing):
        card = SimpleNamespace(total_memory=gigabytes * 2**30)
        monkeypatch.setattr(torch.cuda, "get_device_properties", lambda device: card)
        hardware = AUTO.model_copy(update={"activation_checkpointing": checkpointing})
        return training_batch_tokens(hardware, replace(BF16, device=torch.device("cuda")), model)

    assert 512 <= tokens(16, False) < tokens(16, True) < tokens(80, True)
    with_every_layer = tokens(40, False)
    network.transformer.h[:24].requires_grad_(False)
    assert tokens(40, False) == pytest.approx(2 * with_every_layer, abs=512)


def test_running_out_of_memory_names_the_setting_to_change():
    with pytest.raises(RuntimeError) as failure:
        torch.empty(2**58, dtype=torch.uint8)
    for error in (failure.value, torch.OutOfMemoryError("CUDA out of memory."), MemoryError()):
        assert "hardware.micro_batch_tokens" in known_cause(error)
    assert known_cause(KeyError("a bug")) is None
