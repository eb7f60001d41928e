"""Fine-tuning against the transformers Trainer: speed, memory, and the time to reach its perplexity.

Weights are saved along the way, off the clock, and one function takes the perplexity of them all afterwards.
"""

import math
import random
import statistics
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness import DTYPES, OURS, Result, Setting, alone, our_compute, stock_transformers

from biasnews.cli.plugins import shipped_config
from biasnews.progress import note

STEPS, BRIEF_STEPS, TUNING_STEPS = 16, 4, 6
SAVED_STEPS = (2, 3, 4, 6, 8, 12, 16)
LEARNING_RATES = (5e-5, 1e-4, 2e-4)
TEST, VALIDATION, TRAIN = slice(0, 24), slice(24, 36), slice(36, None)
TEST_TOKENS = 512
STOCK_DROPOUT = 0.1


@dataclass(frozen=True)
class Recipe:
    name: str
    dropout: float
    stop: int = STEPS
    """The schedule is always that of `STEPS`."""
    saved: tuple[int, ...] = ()
    options: dict[str, Any] = field(default_factory=dict)


class Clock:
    """Each step's seconds and tokens."""

    def __init__(self, setting: Setting, recipe: Recipe, network: Any) -> None:
        self.setting, self.recipe, self.network = setting, recipe, network
        self.steps: list[tuple[float, int]] = []
        self.started = time.perf_counter()

    def step_done(self, tokens: int) -> None:
        import torch

        if self.setting.on_gpu:
            torch.cuda.synchronize()
        self.steps.append((time.perf_counter() - self.started, tokens))
        if len(self.steps) in self.recipe.saved:
            torch.save(self.network.state_dict(), weights_file(self.setting, self.recipe, len(self.steps)))
        self.started = time.perf_counter()


def weights_file(setting: Setting, recipe: Recipe, step: int) -> Path:
    return setting.scratch / f"{recipe.name}-{step}.pt"


def batch_tokens(setting: Setting) -> int:
    return shipped_config().train.batch_tokens * setting.scale


def train_ours(setting: Setting, recipe: Recipe) -> list[tuple[float, int]]:
    compute, config = our_compute(), shipped_config(f"train.dropout={recipe.dropout}")
    from biasnews.data.packing import token_steps, training_windows
    from biasnews.models.generator import Generator
    from biasnews.models.language import LanguageModel
    from biasnews.models.stepwise import Schedule
    from biasnews.runtime.hardware import resolve_hardware
    from biasnews.runtime.trainer import Training
    from biasnews.runtime.world import World

    model = LanguageModel(config.model.name, config.model.context, compute)
    documents = model.documents(setting.bodies[TRAIN])
    windows = [window for whole in documents for window in training_windows(whole.tokens, model.context)]
    # The Trainer's articles, shuffled as it and `biasnews finetune` shuffle them.
    windows = [w for step in token_steps(windows, batch_tokens(setting), STEPS) for w in step]
    random.Random(0).shuffle(windows)
    steps = token_steps(windows, batch_tokens(setting), recipe.stop)
    module = Generator(model, config.train, Schedule(steps, [], STEPS, 0))
    clock = Clock(setting, recipe, model.network)
    hardware = resolve_hardware(config.hardware).model_copy(update={"checkpoint_seconds": math.inf})
    Training(hardware, compute, World()).fit(
        recipe.name, module, setting.scratch, lambda row: clock.step_done(int(row["train/step_tokens"]))
    )
    return clock.steps


def packed_blocks(tokenizer: Any, bodies: list[str], count: int, size: int = 1024) -> list[dict[str, Any]]:
    """Articles joined and cut, as in transformers' own example, so that nothing is padding."""
    tokens: list[int] = []
    for body in bodies:
        if len(tokens) < count * size:
            tokens += [tokenizer.eos_token_id, *tokenizer.encode(body)]
    blocks = (
        tokens[start : start + size] for start in range(0, min(len(tokens) - size + 1, count * size), size)
    )
    return [{"input_ids": block, "labels": block} for block in blocks]


def train_stock(setting: Setting, recipe: Recipe) -> list[tuple[float, int]]:
    transformers, name, tokens = stock_transformers(), shipped_config().model.name, batch_tokens(setting)
    dropouts = dict.fromkeys(("attn_pdrop", "embd_pdrop", "resid_pdrop"), recipe.dropout)
    network = transformers.AutoModelForCausalLM.from_pretrained(name, **dropouts)
    batch = tokens // 1024
    data = packed_blocks(
        transformers.AutoTokenizer.from_pretrained(name), setting.bodies[TRAIN], STEPS * batch
    )
    clock = Clock(setting, recipe, network)

    class Timing(transformers.TrainerCallback):
        def on_step_end(self, arguments: Any, state: Any, control: Any, **others: Any) -> None:
            clock.step_done(tokens)
            control.should_training_stop = state.global_step >= recipe.stop

    arguments = transformers.TrainingArguments(
        setting.scratch / "trainer",
        per_device_train_batch_size=batch,
        max_steps=STEPS,
        save_strategy="no",
        use_cpu=not setting.on_gpu,
        **recipe.options,
    )
    transformers.Trainer(network, arguments, train_dataset=data, callbacks=[Timing()]).train()
    return clock.steps


class Judge:
    def __init__(self, setting: Setting) -> None:
        compute = our_compute()
        from biasnews.models.language import LanguageModel

        self.setting = setting
        self.model = LanguageModel(shipped_config().model.name, 1024, compute).to(compute.device).eval()

    def __call__(self, recipe: Recipe | None, step: int, articles: slice = TEST) -> float:
        import torch

        from biasnews.data.packing import Window

        if recipe:
            self.model.network.load_state_dict(torch.load(weights_file(self.setting, recipe, step)))
        windows = [
            Window(d.tokens[: TEST_TOKENS + 1]) for d in self.model.documents(self.setting.bodies[articles])
        ]
        with torch.no_grad():
            loss = sum(self.model(windows[start : start + 4]).item() for start in range(0, len(windows), 4))
        return math.exp(loss / sum(map(len, windows)))


def best_trial(setting: Setting, trials: list[Recipe]) -> Recipe:
    judge = Judge(setting)
    return min(trials, key=lambda trial: judge(trial, TUNING_STEPS, VALIDATION))


def progress(setting: Setting, goal_recipe: Recipe, recipes: list[Recipe]) -> dict[str, tuple[float, float]]:
    """Each recipe's last perplexity, and the interpolated step at which it reached that of `goal_recipe`."""
    judge = Judge(setting)
    untuned, goal = judge(None, 0), judge(goal_recipe, STEPS)
    found = {goal_recipe.name: (goal, float(STEPS))}
    for recipe in recipes:
        last_step, last, reached = 0, untuned, math.inf
        for step in recipe.saved:
            if (now := judge(recipe, step)) <= goal:
                reached = last_step + (step - last_step) * (last - goal) / (last - now)
                break
            last_step, last = step, now
        found[recipe.name] = (judge(recipe, STEPS), reached)
    return found


def matrix_share(setting: Setting, tokens_per_s: float) -> float:
    """The share of the device's measured matrix rate that goes into the model's own products."""
    import torch

    from biasnews.models.loading import count_parameters

    size, seconds = 8192 if setting.on_gpu else 2048, []
    square = torch.randn(size, size, device=setting.device, dtype=getattr(torch, DTYPES[setting.precision]))
    for _ in range(8):
        started = time.perf_counter()
        (square @ square)[0, 0].item()
        seconds.append(time.perf_counter() - started)
    return 6 * count_parameters(shipped_config().model.name) * tokens_per_s / (2 * size**3 / min(seconds))


def results(setting: Setting) -> Iterator[Result]:
    stock, native = f"Trainer, {setting.precision}", {"bf16": setting.precision == "bf16"}
    compiled, dropout = {**native, "torch_compile": True}, shipped_config().train.dropout
    warm = {**native, "warmup_steps": shipped_config().train.warmup_share}
    trials = [
        Recipe(f"trial {rate}", dropout, TUNING_STEPS, (TUNING_STEPS,), {**warm, "learning_rate": rate})
        for rate in LEARNING_RATES
    ]
    for trial in trials:
        note(f"choosing the Trainer's learning rate: {trial.name}")
        alone(train_stock, setting, trial)
    best = alone(best_trial, setting, trials)[0].options

    ours = Recipe(OURS, dropout, saved=SAVED_STEPS)
    fast = Recipe(f"{stock}, compiled", STOCK_DROPOUT, saved=(STEPS,), options=compiled)
    tuned = Recipe(f"{stock}, compiled, no dropout, tuned", dropout, STEPS, SAVED_STEPS, best | compiled)
    recipes = [
        ours,
        Recipe("Trainer, defaults", STOCK_DROPOUT, BRIEF_STEPS),
        Recipe("Trainer, defaults, no dropout", dropout, BRIEF_STEPS),
        *[Recipe(stock, STOCK_DROPOUT, options=native)] * setting.on_gpu,
        fast,
        tuned,
    ]
    measured = {}
    for recipe in recipes:
        note(f"fine-tuning: {recipe.name}")
        measured[recipe.name] = alone(train_ours if recipe is ours else train_stock, setting, recipe)
    reached = alone(progress, setting, fast, [ours, tuned])[0]
    for path in setting.scratch.glob("*.pt"):
        path.unlink()

    # The first step, which compiles or warms up, is left out of every speed.
    speeds = {
        name: [count / seconds for seconds, count in steps[1:]] for name, (steps, _) in measured.items()
    }
    remarks = {name: f"perplexity {perplexity:.2f}" for name, (perplexity, _) in reached.items()}
    remarks[OURS] += (
        f"; {alone(matrix_share, setting, statistics.median(speeds[OURS]))[0]:.0%} of the matrix rate"
    )
    remarks[tuned.name] += f"; learning rate {best['learning_rate']:g}"
    for name, (_, peak) in measured.items():
        yield Result("Fine-tuning", name, speeds[name], "tokens/s", peak, remarks.get(name, ""))
    for work, with_start in (("Time to that perplexity", False), ("The same, with the first step", True)):
        for name in (OURS, tuned.name):
            (first, _), steps = measured[name][0][0], reached[name][1]
            each = batch_tokens(setting) / statistics.median(speeds[name])
            seconds = steps * each + with_start * (first - each)
            yield Result(work, name, [seconds], "s", remark=f"{steps:.1f} steps")
