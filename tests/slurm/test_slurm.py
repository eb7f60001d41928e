"""Run by `make test-slurm`, which starts a one-node cluster."""

import os

import pytest
from support import cli, leet, printed_folder, results_of

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif("SLURM_CONF" not in os.environ, reason="needs the cluster of `make test-slurm`"),
]
SLURM = ["hydra/launcher=submitit_slurm", "hydra.launcher.cpus_per_task=1", "hydra.launcher.timeout_min=10"]


def test_a_sweep_runs_as_a_job_array_and_reports_its_failed_job(tiny, reference, tmp_path):
    swept = ["side=right,up,left", "tracking=offline", f"output_dir={tmp_path}"]
    result = cli("run", "-m", *tiny, *SLURM, *swept, fails=True)
    assert "1 of 3 jobs failed" in result.stderr
    assert results_of(printed_folder(result)) == pytest.approx(
        results_of(reference.run.folder), rel=1e-3, abs=1e-3
    )
    assert len(list(tmp_path.glob("sweeps/*/.submitit/*_?/*_result.pkl"))) == 3
    assert len(leet("runs", tmp_path)["runs"]) == 3  # Two jobs, and one scorer.


def test_the_tasks_of_a_job_are_its_ranks(tiny, reference, tmp_path):
    result = cli("run", "-m", *tiny, *SLURM, "hydra.launcher.tasks_per_node=2", f"output_dir={tmp_path}")
    found, expected = results_of(printed_folder(result)), results_of(reference.run.folder)
    assert found["perplexity/test"] == pytest.approx(expected["perplexity/test"], rel=1e-4)
    logs = [path.read_text() for path in tmp_path.glob("sweeps/*/.submitit/*/*_log.err")]
    assert (len(logs), any("waiting for another job" in log for log in logs)) == (2, False)
