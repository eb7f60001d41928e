"""Real signals to the installed command, at seeded moments in each stage."""

import os
import random
import resource
import shutil
import signal
import time

import psutil
import pytest
from support import (
    cli,
    finished,
    leet,
    made_up_rows,
    printed_folder,
    results_of,
    run_here,
    start_cli,
    write_lines,
)

from biasnews.files import read_json, read_jsonl

# Long enough for a signal to land inside each stage, with dropout so that random state matters.
LONGER = [
    "label.max_articles=null",
    "evaluate.perplexity_articles=48",
    "scorer.epochs=8",
    "scorer.dropout=0.1",
    "train.max_steps=24",
    "train.dropout=0.1",
    "generate.seeds=24",
    "generate.tokens=32",
    "hardware.checkpoint_seconds=0",
]
STAGES = [
    "corpus",
    "scorer",
    "label",
    "finetune",
    "control",
    "generate",
    "base_perplexity",
    "judge",
    "analysis",
    "run",
]


@pytest.fixture(scope="module")
def longer(tiny, tmp_path_factory):
    news = write_lines(tmp_path_factory.mktemp("longer") / "news.jsonl", made_up_rows(700))
    return [*tiny, *LONGER, f"data.path={news}"]


@pytest.fixture(scope="module")
def undisturbed(longer, tmp_path_factory):
    return run_here("run", *longer, f"output_dir={tmp_path_factory.mktemp('undisturbed')}")


def stop_when(arguments, ready, number, send=os.killpg):
    """Start the command, signal it as soon as `ready()`, and wait until none of its processes is left."""
    process = start_cli(*arguments, start_new_session=True)
    while not ready():
        assert process.poll() is None, process.communicate()
        time.sleep(0.001)
    send(process.pid, number)
    result = finished(process, fails=True)  # Returns once every descendant has closed its output.
    assert "Traceback" not in result.stderr
    return result


def to_another_thread(pid, number):
    """As can happen when a paused process is sent a signal."""
    os.kill(max(thread.id for thread in psutil.Process(pid).threads() if thread.id != pid), number)


def kill_inside(stage, arguments, root, rng):
    """Kill at a random moment of the stage. If that came too late, undo the stage and aim earlier."""
    unfinished, done = (
        root / "cache" / "unfinished" / stage.name,
        root / stage.folder.parent.name / stage.name,
    )
    # A run's folder is open from the start, but its own work begins after the other stages.
    begun = root / "cache" / stage.inputs[-1].name if stage.kind == "run" else unfinished
    delay = rng.uniform(0, min(0.8 * read_json(stage.folder / "stage.json")["seconds"], 1))
    for _ in range(5):
        started = []

        def ready(started=started, delay=delay):
            if not started and (begun.exists() or done.exists()):
                started.append(time.monotonic())
            return started and time.monotonic() - started[0] >= delay

        stop_when(arguments, ready, signal.SIGKILL)
        if not done.exists():
            return
        shutil.rmtree(done)
        delay /= 4
    pytest.fail(f"no kill landed inside {stage.name}")


def copy_up_to_labels(plan, root):
    for kind in ("prepare", "scorer", "label"):
        for folder in plan.store.cache.glob(f"{kind}-*"):
            shutil.copytree(folder, root / "cache" / folder.name)


def assert_nothing_lost(run, undisturbed):
    assert results_of(run) == results_of(undisturbed.run.folder)
    for name in ("samples.jsonl", "model/model.safetensors"):
        assert (run / name).read_bytes() == (undisturbed.run.folder / name).read_bytes()
    assert [row["step"] for row in read_jsonl(run / "history.jsonl")] == list(range(1, 25))


@pytest.mark.parametrize(
    ("stages", "seed"),
    [
        (["scorer", "label", "generate"], 0),
        *(pytest.param(STAGES, seed, marks=pytest.mark.slow) for seed in (1, 2, 3)),
    ],
)
def test_kills_lose_nothing(longer, undisturbed, tmp_path, stages, seed):
    arguments, rng = (
        ["run", *longer, "tracking=offline", f"output_dir={tmp_path}"],
        random.Random(seed),
    )
    for name in stages:
        kill_inside(getattr(undisturbed, name), arguments, tmp_path, rng)
    run = printed_folder(cli(*arguments))
    assert_nothing_lost(run, undisturbed)
    assert sorted(run["state"] for run in leet("runs", tmp_path)["runs"]) == ["finished"] * 2
    logged = leet("history", tmp_path, "--run", run.name, "--keys", "train/loss")
    assert [row["step"] for row in logged["rows"]] == list(range(1, 25))


def test_each_signal_resumes_training_from_a_checkpoint(longer, undisturbed, tmp_path):
    arguments = ["run", *longer, f"output_dir={tmp_path}"]
    copy_up_to_labels(undisturbed, tmp_path)
    checkpoint = tmp_path / "cache" / "unfinished" / undisturbed.finetune.name / "resume" / "last.ckpt"

    def advanced():
        before = checkpoint.exists() and checkpoint.stat().st_mtime_ns
        return lambda: checkpoint.exists() and checkpoint.stat().st_mtime_ns != before

    assert stop_when(arguments, advanced(), signal.SIGINT).returncode == 130
    assert stop_when(arguments, advanced(), signal.SIGTERM, to_another_thread).returncode == 143
    assert "resuming after step" in stop_when(arguments, advanced(), signal.SIGKILL).stderr
    assert_nothing_lost(run_here(*arguments).run.folder, undisturbed)


@pytest.mark.slow
def test_a_sharded_run_resumes_on_other_hardware_and_leaves_no_orphan(tiny, tmp_path):
    settings = [*tiny, "train.max_steps=100", "train.lora_rank=4", "hardware.checkpoint_seconds=0"]
    expected = run_here("finetune", *settings, f"output_dir={tmp_path / 'alone'}").finetune
    arguments = ["finetune", *settings, f"output_dir={tmp_path / 'moved'}"]
    checkpoint = tmp_path / "moved" / "cache" / "unfinished" / expected.name / "resume" / "last.ckpt"
    sharded = [*arguments, "hardware.devices=2", "hardware.strategy=fsdp"]
    stop_when(sharded, checkpoint.exists, signal.SIGKILL, os.kill)
    assert not [p for p in psutil.process_iter(["cmdline", "environ"]) if _is_our_worker(p.info)]
    saved = checkpoint.stat().st_mtime_ns
    assert (
        stop_when(sharded, lambda: checkpoint.stat().st_mtime_ns != saved, signal.SIGTERM, os.kill).returncode
        == 143
    )
    result = cli(*arguments)
    assert "resuming after step" in result.stderr
    assert results_of(printed_folder(result)) == pytest.approx(results_of(expected.folder), rel=1e-3)


def _is_our_worker(info):
    test = (info["environ"] or {}).get("PYTEST_CURRENT_TEST")
    return "biasnews.cli.worker" in (info["cmdline"] or []) and test == os.environ["PYTEST_CURRENT_TEST"]


def test_a_full_disk_never_becomes_a_result(tiny, reference, tmp_path):
    arguments = ["run", *tiny, f"output_dir={tmp_path}"]
    copy_up_to_labels(reference, tmp_path)

    def no_room_for_weights():
        resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000))

    result = cli(*arguments, preexec_fn=no_room_for_weights, fails=True)
    assert "the disk is full" in result.stderr.splitlines()[-1]
    assert not list(tmp_path.glob("cache/finetune-*"))
    assert results_of(run_here(*arguments).run.folder) == results_of(reference.run.folder)
