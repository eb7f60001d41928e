import os
import signal
from functools import partial

import numpy as np
import pytest
import torch
from support import FP32, made_up_body, make_plan, plain_model
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.optim.optimizer import register_optimizer_step_pre_hook

from biasnews.config import Model
from biasnews.data.packing import Window, scoring_windows, token_steps, training_windows
from biasnews.errors import Interrupted
from biasnews.models.generator import Generator, export_generator
from biasnews.models.language import LanguageModel
from biasnews.models.stepwise import Schedule
from biasnews.runtime.trainer import Training
from biasnews.runtime.world import World

STEPS = 5


@pytest.fixture
def train(tiny, tiny_gpt2, tmp_path):
    """Train the tiny generator; `watch(module, row)` sees each logged step."""

    def fit(*overrides, folder="a", watch=lambda module, row: None, validation=None, compute=FP32):
        config = make_plan(*tiny, *overrides).config
        model = LanguageModel(tiny_gpt2, 64, compute)
        documents = model.format.documents([made_up_body(n, sentences=4 + n % 5) for n in range(30)])
        steps = token_steps(
            [w for whole in documents for w in training_windows(whole.tokens, 64)], 200, STEPS
        )
        schedule = Schedule(steps, validation or scoring_windows(documents[-1], 64), 2, seed=0)
        module = Generator(model, config.train, schedule)
        training = Training(config.hardware, compute, World())
        return module, training.fit("test", module, tmp_path / folder, lambda row: watch(module, row))

    return fit


def curve(module, key):
    return {row["step"]: row[key] for row in module.history if key in row}


def test_training_matches_a_plain_loop(train, tiny_gpt2, fp32):
    module, _ = train("train.warmup_share=0.2", "train.weight_decay=0", compute=fp32)
    plain = plain_model(tiny_gpt2)
    optimiser, losses = torch.optim.AdamW(plain.parameters(), betas=(0.5, 0.999), weight_decay=0), []
    for windows, share in zip(module.schedule.steps, [0.5, 1, 0.75, 0.5, 0.25], strict=True):
        rows = [torch.tensor(window.tokens).long() for window in windows]
        logits = torch.cat([plain(row[None, :-1]).logits[0] for row in rows])
        loss = torch.nn.functional.cross_entropy(logits, torch.cat([row[1:] for row in rows]))
        loss.backward()
        torch.nn.utils.clip_grad_norm_(plain.parameters(), 1.0)
        optimiser.param_groups[0]["lr"] = 1e-2 * share
        optimiser.step()
        optimiser.zero_grad()
        losses.append(loss.item())
    assert list(curve(module, "train/loss").values()) == pytest.approx(losses, rel=1e-4)


def test_a_global_batch_gives_the_same_gradient_and_validation_however_it_is_split(train, fp32):
    def first_gradient_and_module(*overrides):
        gradients = []

        def keep(optimiser, *_):
            gradients.append(
                torch.cat([p.grad.flatten() for g in optimiser.param_groups for p in g["params"]])
            )

        with register_optimizer_step_pre_hook(keep):
            module, _ = train("train.max_grad_norm=1e9", *overrides, compute=fp32)
        return gradients[0], module

    whole, one_pass = first_gradient_and_module("hardware.micro_batch_tokens=9999")
    for other in ("hardware.micro_batch_tokens=1", "hardware.activation_checkpointing=true"):
        gradient, module = first_gradient_and_module(other)
        torch.testing.assert_close(gradient, whole)
        assert list(curve(module, "validation/loss")) == [2, 4, 5]
        assert curve(module, "validation/loss") == pytest.approx(curve(one_pass, "validation/loss"), rel=1e-4)


def test_the_model_trains_in_train_mode(train):
    modes = []
    train(watch=lambda module, row: modes.append({part.training for part in module.model.modules()}))
    assert modes == [{True}] * STEPS


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_default_recipe_keeps_attention_on_its_fused_kernel(train):
    with sdpa_kernel(SDPBackend.FLASH_ATTENTION):
        assert train()[0].step == STEPS
        with pytest.raises(RuntimeError, match="No available kernel"):
            train("train.dropout=0.1")


@pytest.mark.parametrize("lora", ["null", "4"])
def test_a_run_stopped_at_any_step_ends_with_the_same_weights(train, fp32, lora):
    train = partial(train, compute=fp32)
    settings = ("train.dropout=0.2", f"train.lora_rank={lora}")
    undisturbed, expected = train(*settings)
    for last in range(1, STEPS):

        def stop(module, row, last=last):
            if row["step"] == last:
                os.kill(os.getpid(), signal.SIGTERM)

        with pytest.raises(Interrupted):
            train(*settings, folder=str(last), watch=stop)
        logged = []
        module, weights = train(*settings, folder=str(last), watch=lambda _, row, to=logged: to.append(row))
        torch.testing.assert_close(weights, expected, rtol=0, atol=0)
        assert [row["step"] for row in logged] == [1, 2, 3, 4, 5]
        assert curve(module, "validation/loss") == curve(undisturbed, "validation/loss")


def test_the_word_table_can_be_left_alone_while_everything_else_learns(train, tiny_gpt2):
    module, weights = train("train.embeddings=false")
    plain = dict(plain_model(tiny_gpt2).named_parameters())
    assert {name.removeprefix("network.") for name in weights} == plain.keys() - {"transformer.wte.weight"}
    assert torch.equal(module.model.network.lm_head.weight, plain["transformer.wte.weight"])
    assert curve(module, "train/loss")[1] == curve(train(folder="whole")[0], "train/loss")[1]


def test_the_checkpoint_advances_while_validation_worsens_and_holds_only_plain_data(train, tmp_path):
    saved = []

    def look(module, row):
        checkpoint = torch.load(tmp_path / "a" / "resume" / "last.ckpt", weights_only=True)
        saved.append(len(checkpoint["history"]))

    unlike_training = [Window(np.arange(1, 30))]
    module, _ = train("hardware.checkpoint_seconds=0", watch=look, validation=unlike_training)
    losses = list(curve(module, "validation/loss").values())
    assert losses == sorted(losses)
    assert saved == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("lora", [None, 4])
def test_the_export_is_a_plain_model_with_the_trained_logits(train, tiny_gpt2, tmp_path, lora):
    module, weights = train(f"train.lora_rank={lora or 'null'}", "hardware.activation_checkpointing=true")
    assert all("lora" in name for name in weights) == bool(lora)
    export_generator(Model(name=tiny_gpt2, context=64, format="plain"), weights, lora, tmp_path / "model")
    tokens, model = np.arange(1, 20), module.model.eval()
    trained = model.network.lm_head(model.features([tokens]))
    torch.testing.assert_close(plain_model(tmp_path / "model")(torch.tensor(tokens)[None]).logits[0], trained)
    assert not torch.allclose(
        plain_model(tiny_gpt2)(torch.tensor(tokens)[None]).logits[0], trained, atol=0.01
    )
