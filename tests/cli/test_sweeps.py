"""Real sweeps through the installed command, with real offline W&B runs."""

import json
import shutil

import numpy as np
import pytest
import yaml
from support import cli, leet, plain_model, printed_folder, read_rows, run_record

from biasnews.cli.experiment import _sweep_group
from biasnews.cli.launcher import time_left
from biasnews.files import read_json, read_jsonl, write_json
from biasnews.runtime.store import Stage


@pytest.fixture(scope="module")
def sweep(tiny, tmp_path_factory):
    """Four jobs, two at a time, with no W&B login and no terminal."""
    root = tmp_path_factory.mktemp("sweep")
    arguments = ["run", "-m", *tiny, "side=left,right", "seed=0,1", "tracking=auto", f"output_dir={root}"]
    planned = cli(*arguments, "--dry-run")
    assert not (root / "cache").exists()
    return root, arguments, planned, cli(*arguments, "hardware.parallel_jobs=2")


def wandb_runs(root):
    names = [run["name"] for run in leet("runs", root)["runs"]]
    assert len(set(names)) == len(names)
    return {name: leet("summary", root, "--run", name, "--keys", "*") for name in names}


def test_the_time_left_counts_what_all_jobs_share_only_once(tmp_path):
    scorer, judge, *models = (Stage(name, name, tmp_path / name, {}) for name in "sjabcd")
    for stage, seconds in ((scorer, 5000), (models[0], 600)):
        write_json(stage.folder / "stage.json", {"format": 1, "seconds": seconds})
    needs = [[scorer, model, judge] for model in models]
    assert time_left(needs, done=1, elapsed=5600).total_seconds() == 3 * 600
    assert time_left(needs, done=2, elapsed=6400).total_seconds() == 2 * 700


def test_each_job_has_a_folder_and_shared_stages_run_once(sweep):
    root, _, planned, result = sweep
    names = sorted(path.name for path in (root / "runs").iterdir())
    assert [name[:-9] for name in names] == ["tiny-left-s0", "tiny-left-s1", "tiny-right-s0", "tiny-right-s1"]
    assert printed_folder(result) == root / "runs" / names[-1]
    assert all(name in planned.stdout for name in names)
    assert "jobs: 4, done: 0, stages to make: 21" in planned.stdout
    logs = "".join(path.read_text() for path in (root / "logs").glob("*.log"))
    assert logs.count(": done in") == 21
    assert "waiting for another job" in logs
    assert "logged offline; upload it with `wandb sync " in logs


def test_a_second_sweep_does_only_what_is_missing(sweep):
    root, arguments, _, first = sweep
    again = cli(*arguments)
    assert (again.stdout, again.stderr) == (first.stdout, "")
    assert "jobs: 4, done: 4, stages to make: 0" in cli(*arguments, "--dry-run").stdout
    shutil.rmtree(printed_folder(first))
    assert cli(*arguments).stderr.count(": done in") == 1
    assert len(list((root / "wandb").glob("offline-run-*"))) == 5


def test_wandb_has_one_run_per_job_in_one_group_with_the_values_of_metrics_json(sweep):
    root = sweep[0]
    runs = wandb_runs(root)
    assert len({run["run_id"] for run in runs.values()}) == len(runs) == 5
    group = _sweep_group([argument for argument in sweep[1] if "=" in argument])
    assert group.startswith("seed-side-")
    for name, run in runs.items():
        record = run_record(run["file"])
        assert (record["run_group"], record["job_type"]) == (
            group,
            "scorer" if name.startswith("scorer") else "run",
        )
    for folder in (root / "runs").iterdir():
        run = runs[folder.name]
        assert run["state"] == "finished"
        assert {k: v for k, v in run["summary"].items() if k[0] != "_"} == read_json(folder / "metrics.json")
        config = run["config"]
        assert folder.name.startswith(f"{config['model_name']}-{config['side']}-s{config['seed']}-")
        assert config["parameters"] == plain_model(folder / "model").num_parameters()
        assert "${" not in json.dumps(config)


def test_wandb_has_the_curves_histograms_and_lineage_but_no_text(sweep):
    root = sweep[0]
    folder = next((root / "runs").iterdir())
    series = leet("history", root, "--run", folder.name, "--keys", "train/loss")
    history = read_jsonl(folder / "history.jsonl")
    assert [(r["step"], r["train/loss"]) for r in series["rows"]] == [
        (r["step"], r["train/loss"]) for r in history
    ]
    (log,) = root.glob(f"wandb/*-{(root / 'wandb' / 'ids' / folder.name).read_text()}/*.wandb")
    stored = log.read_bytes()
    assert all(name.encode() in stored for name in read_json(folder / "stage.json")["rests_on"])
    assert b"bias_histogram/tuned" in stored
    everything = b"".join(path.read_bytes() for path in (root / "wandb").rglob("*") if path.is_file())
    assert not [s for s in read_jsonl(folder / "samples.jsonl") if s["prompt"].encode() in everything]


def test_compare_gives_means_over_seeds_and_the_paired_separation(sweep, tmp_path):
    root = sweep[0]
    found = json.loads(cli("compare", root, "--json", "-o", tmp_path / "runs.csv").stdout)
    runs = {path.name[5:-9]: path for path in (root / "runs").iterdir()}
    shifts = [read_json(runs[f"left-s{seed}"] / "metrics.json")["bias_shift/net"] for seed in (0, 1)]
    left = next(row for row in found["means"] if row["side"] == "left")
    assert (left["bias_shift/net"], left["bias_shift/net_sd"]) == pytest.approx(
        (np.mean(shifts), np.std(shifts, ddof=1))
    )
    means = {
        name: np.mean([s["bias"] for s in read_jsonl(path / "samples.jsonl")]) for name, path in runs.items()
    }
    assert {row["seed"]: row["separation"] for row in found["separations"]} == pytest.approx(
        {seed: means[f"right-s{seed}"] - means[f"left-s{seed}"] for seed in (0, 1)}
    )
    assert [float(row["eer/gltr"]) for row in read_rows(tmp_path / "runs.csv")] == [
        r["eer/gltr"] for r in found["runs"]
    ]
    header = next(line for line in cli("compare", root).stdout.splitlines() if "perplexity/test" in line)
    assert header.split()[:4] == ["side", "seed", "hash", "perplexity/test"]


def test_a_failed_job_keeps_its_traceback_and_the_others_go_on(tiny, reference, tmp_path):
    shutil.copytree(reference.store.cache, tmp_path / "cache")
    swept = ["train.learning_rate=1e30,-1,1e-2", "tracking=offline", "tracking.upload_samples=true"]
    result = cli("run", "-m", *tiny, *swept, f"output_dir={tmp_path}", fails=True)
    assert printed_folder(result).name == reference.run.name
    assert "2 of 3 jobs failed" in result.stderr
    tracebacks = "".join(path.read_text() for path in (tmp_path / "logs").glob("*.traceback.txt"))
    assert all(text in tracebacks for text in ("FloatingPointError", "in training_step", "greater than 0"))
    runs = wandb_runs(tmp_path)
    assert sorted(run["state"] for run in runs.values()) == ["failed", "finished"]
    (table,) = (tmp_path / "wandb").glob("offline-run-*/files/media/table/*.json")
    assert len(read_json(table)["data"]) == 8


def test_pruning_spares_runs_and_scorers_and_needs_consent(tiny, reference, tmp_path):
    root = shutil.copytree(reference.store.root, tmp_path / "outputs")
    (root / "cache" / "unfinished" / "finetune-abandoned").mkdir()

    def kinds():
        return {line.split()[1] for line in cli("cache", "list", root).stdout.splitlines()[2:-2]}

    everything = kinds()
    assert "nothing removed" in cli("cache", "prune", root, "--all").stdout
    cli("cache", "prune", root, "--yes")
    assert everything - kinds() == {"unfinished"}
    cli("cache", "prune", root, "--all", "--yes")
    assert kinds() == {"scorer"}
    assert cli("run", *tiny, f"output_dir={root}").stderr == ""
    assert (root / "runs" / reference.run.name / "model" / "model.safetensors").is_file()


def test_a_detector_in_the_users_folder_joins_in_and_an_edit_is_noticed(tiny, reference, tmp_path):
    shutil.copytree(reference.store.cache, tmp_path / "outputs" / "cache")
    source = "def build(compute):\n    return lambda texts: [{} for text in texts]\n"
    arguments = ["run", *tiny, "+detectors.mine._target_=mine.build"]
    (tmp_path / "mine.py").write_text(source.format("len(text.split())"))
    run = printed_folder(cli(*arguments, cwd=tmp_path))
    assert read_json(run / "metrics.json")["eer/mine"] == 0.5  # Length gives nothing away.
    (tmp_path / "mine.py").write_text(source.format("len(text)"))
    assert "jobs: 1, done: 0" in cli(*arguments, "--dry-run", cwd=tmp_path).stdout


def test_a_search_minimises_validation_perplexity(experiment, tiny, reference, tmp_path):
    shutil.copytree(reference.store.cache, tmp_path / "cache")
    fixed = [override for override in tiny if not override.startswith("train.learning_rate")]
    search = ["sweep=search", "hydra.sweeper.n_trials=2", f"output_dir={tmp_path}"]
    folders = experiment("finetune", *fixed, *search).splitlines()[-2:]
    best = yaml.safe_load(next(tmp_path.glob("sweeps/*/optimization_results.yaml")).read_text())
    tried = {read_json(tmp_path / folder / "metrics.json")["perplexity/validation"] for folder in folders}
    assert (len(tried), best["best_value"]) == (2, min(tried))
