import gc
import os
import shutil
import sys
from dataclasses import replace

import pytest
import torch
import transformers
from hypothesis import settings
from support import BF16, FP32, made_up_rows, run_here, save_tiny, with_outlets, write_lines

from biasnews.cli.launcher import _Launcher
from biasnews.cli.main import main
from biasnews.cli.worker import work
from biasnews.stages.bench.plan import BENCH_COMMAND, BenchPlan

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")


def pytest_unconfigure():
    gc.unfreeze()  # Jobs that ran in this process froze objects, which Triton would report as leaks.


def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("gpu") and not torch.cuda.is_available():
            item.add_marker(pytest.mark.skip(reason="there is no GPU"))


@pytest.fixture(params=["cpu", pytest.param("cuda:0", marks=pytest.mark.gpu)])
def fp32(request):
    return replace(FP32, device=torch.device(request.param))


@pytest.fixture
def bf16(fp32):
    return replace(BF16, device=fp32.device)


@pytest.fixture(scope="session", autouse=True)
def _logged_out_of_wandb(tmp_path_factory):
    """A developer's login must never receive test runs."""
    home = tmp_path_factory.mktemp("wandb-home")
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("WANDB_")]:
            patch.delenv(name)
        for name in ("NETRC", "WANDB_CONFIG_DIR", "WANDB_CACHE_DIR", "WANDB_DATA_DIR"):
            patch.setenv(name, str(home / name))
        yield


@pytest.fixture(scope="session")
def tiny_gpt2(tmp_path_factory):
    return save_tiny(tmp_path_factory.mktemp("models") / "tiny", "gpt2", initializer_range=0.1)


@pytest.fixture(scope="session")
def tiny_roberta(tmp_path_factory):
    kind, labels = transformers.AutoModelForSequenceClassification, {0: "Fake", 1: "Real"}
    return save_tiny(
        tmp_path_factory.mktemp("roberta"), "roberta", kind, id2label=labels, initializer_range=0.1
    )


@pytest.fixture(scope="session")
def tiny(tmp_path_factory, tiny_gpt2, tiny_roberta):
    """Overrides for the whole chain on made-up articles and tiny networks."""
    folder = tmp_path_factory.mktemp("articles")
    return [
        "experiment=smoke",
        f"data.path={write_lines(folder / 'news.jsonl', made_up_rows(90))}",
        f"scorer.data.path={write_lines(folder / 'rated.jsonl', made_up_rows(60, start=1000))}",
        f"scorer.model={tiny_roberta}",
        "scorer.epochs=8",
        "scorer.frozen_share=0",
        "scorer.learning_rate=1e-3",
        "scorer.head_learning_rate=3e-2",
        f"model.name={tiny_gpt2}",
        f"evaluate.language_model={tiny_gpt2}",
        f"detectors.openai.model={tiny_roberta}",
        "data.test_share=0.35",
        "label.sides=score",
        "train.max_steps=6",
        "train.learning_rate=1e-2",
        "evaluate.perplexity_articles=7",
        "hardware=cpu",
        "hardware.precision=fp32",
        "hardware.sample_batch=3",
        "tracking=none",
    ]


@pytest.fixture(scope="session")
def reference(tiny, tmp_path_factory):
    """The plan of one finished, undisturbed run on one process."""
    return run_here("run", *tiny, f"output_dir={tmp_path_factory.mktemp('reference')}")


@pytest.fixture
def variant(tiny, reference, tmp_path):
    """Run with other settings, on a copy of the reference's cache."""
    shutil.copytree(reference.store.cache, tmp_path / "cache")
    return lambda command, *overrides: run_here(command, *tiny, f"output_dir={tmp_path}", *overrides)


@pytest.fixture(scope="session")
def bench_settings(tiny, tiny_gpt2, tiny_roberta, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bench")
    return [
        *tiny,
        f"data.path={write_lines(folder / 'news.jsonl', with_outlets(made_up_rows(260)))}",
        f"output_dir={folder}",
        "data.validation_share=0.2",
        "detectors=all",
        f"detectors.binoculars.observer={tiny_gpt2}",
        f"detectors.roberta.model={tiny_roberta}",
        "detectors.roberta.training.learning_rate=1e-2",
        "detectors.grover.training.learning_rate=1e-2",
        "bench.pairs={train:60,validation:30,test:40}",
        "bench.lengths=[12,20]",
        f"bench.unseen=[{tiny_gpt2}]",
        "bench.full_pairs=6",
    ]


@pytest.fixture(scope="session")
def bench(bench_settings):
    """The plan of a finished bench over both sides and both formats."""
    jobs = [
        (f"side={side}", f"model.format={kind}") for side in ("left", "right") for kind in ("plain", "fields")
    ]
    plan = BenchPlan([run_here("finetune", *bench_settings, *job).config for job in jobs])
    work(plan.configs, BENCH_COMMAND)
    return plan


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    """A command in this process and an empty folder. Returns what it printed."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["biasnews", *map(str, arguments)])
        main()
        return capsys.readouterr().out

    monkeypatch.chdir(tmp_path)
    return run


@pytest.fixture
def experiment(command, monkeypatch):
    """Like `command`, with its jobs in this process too, which spares each of them the imports."""

    def in_this_process(launcher, launches):
        return {job.name: work(job.plan.configs, job.command) for job in launches}

    monkeypatch.setattr(_Launcher, "run", in_this_process)
    monkeypatch.setenv("HYDRA_FULL_ERROR", "1")
    return command


@pytest.fixture
def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-background-networking"])
