"""Real processes, on gloo or a GPU: hardware changes only the speed."""

import socket
import sys

import pytest
from support import cli, finished, leet, printed_folder, results_of, start_cli

from biasnews.files import read_jsonl


def assert_same_experiment(run, reference):
    assert run.name == reference.run.name
    scorers = [run.parents[1] / "cache" / reference.scorer.name, reference.scorer.folder]
    for folders in (scorers, [run, reference.run.folder]):
        ours, theirs = (read_jsonl(folder / "history.jsonl") for folder in folders)
        for row, expected in zip(ours, theirs, strict=True):
            del row["train/tokens_per_s"], expected["train/tokens_per_s"]
            assert row == pytest.approx(expected, rel=1e-3)
    ours, theirs = results_of(run), results_of(reference.run.folder)
    for key in ("perplexity/test", "perplexity/other", "perplexity/base", "scorer/mae", "samples"):
        assert ours[key] == pytest.approx(theirs[key], rel=1e-4)
    ours, theirs = (read_jsonl(folder / "samples_untuned.jsonl") for folder in (run, reference.run.folder))
    assert [(s["id"], s["text"]) for s in ours] == [(s["id"], s["text"]) for s in theirs]
    assert [s["id"] for s in read_jsonl(run / "samples.jsonl")] == [s["id"] for s in theirs]


def test_two_jobs_on_two_ddp_ranks_give_two_runs_like_those_of_one_process(tiny, reference, tmp_path):
    hardware = ["hardware.devices=2", "hardware.micro_batch_tokens=70", "tracking=offline"]
    result = cli("run", "-m", *tiny, "side=right,left", *hardware, f"output_dir={tmp_path}")
    assert_same_experiment(printed_folder(result), reference)
    names = sorted(path.name for path in (tmp_path / "runs").iterdir())
    assert len(names) == 2
    assert sorted(run["name"] for run in leet("runs", tmp_path)["runs"]) == [reference.scorer.name, *names]


@pytest.mark.parametrize(
    ("strategy", "ranks", "held"),
    [("fsdp", 2, "50%"), pytest.param("ddp", 3, "100%", marks=pytest.mark.slow)],
)
def test_sharding_and_three_ranks_change_nothing(tiny, reference, tmp_path, strategy, ranks, held):
    hardware = [
        f"hardware.strategy={strategy}",
        f"hardware.devices={ranks}",
        "hardware.micro_batch_tokens=70",
    ]
    result = cli("run", *tiny, *hardware, f"output_dir={tmp_path}")
    assert result.stderr.count(f"{ranks} processes, each with {held} of the weights") == 2
    assert_same_experiment(printed_folder(result), reference)


@pytest.mark.gpu
@pytest.mark.parametrize("hardware", ["auto", "multi_gpu", "fsdp", "job_per_gpu"])
def test_gpus_change_nothing(tiny, reference, tmp_path, hardware):
    settings = [setting for setting in tiny if setting != "hardware=cpu"]
    result = cli("run", "-m", *settings, f"hardware={hardware}", "side=right,left", f"output_dir={tmp_path}")
    assert "accelerator: gpu" in (printed_folder(result) / "config.yaml").read_text()
    assert_same_experiment(printed_folder(result), reference)


def test_two_torchrun_nodes_change_nothing(tiny, reference, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nnodes=2", "--master-addr=127.0.0.1"]
    job = ["-m", "biasnews", "run", *tiny, f"output_dir={tmp_path}"]
    nodes = [
        start_cli(
            f"--master-port={port}",
            f"--node-rank={rank}",
            *job,
            program=torchrun,
            env={"OMP_NUM_THREADS": "1"},
        )
        for rank in range(2)
    ]
    first, second = map(finished, nodes)
    assert_same_experiment(printed_folder(first), reference)
    assert "2 processes" in first.stderr
    assert second.stdout == ""


def test_a_failure_on_one_rank_is_one_message(tiny, tmp_path):
    result = cli(
        "run", *tiny, "hardware.devices=2", "data.columns.body=story", f"output_dir={tmp_path}", fails=True
    )
    assert "no column 'story'" in result.stderr.splitlines()[-1]
    assert "Traceback" not in result.stderr


@pytest.mark.slow
def test_twenty_two_process_jobs_in_a_row_exit_cleanly(tiny, tmp_path):
    swept = ["seed=range(10)", "hardware.devices=2", "train.max_steps=2", f"output_dir={tmp_path}"]
    for side, strategy in (("left", "ddp"), ("right", "fsdp")):
        cli("finetune", "-m", *tiny, *swept, f"side={side}", f"hardware.strategy={strategy}")
    assert len(list(tmp_path.glob("cache/finetune-*/model/model.safetensors"))) == 20
