import json
import math
import sys

import numpy as np
import pytest
from support import cli

from biasnews.metrics.accumulators import BiasShift, EqualErrorRate, Perplexity
from biasnews.metrics.regression import rating_figures

# side, seed article, human, untuned, tuned
SEEDS = np.array([[-1, -10, -6, -2, 1], [-1, -4, 2, -1, -3], [1, 8, 5, 3, 12], [1, 2, -1, 4, 6]])
SEVEN = np.random.default_rng(0).uniform(1, 9, size=(7, 3))


def computed(metric, rows, batches=1):
    for batch in np.array_split(rows, batches):
        metric.update(*batch.T)
    return {key: float(value) for key, value in metric.compute().items()}


def test_bias_shift_on_a_worked_example():
    expected = {
        "bias_shift/mean": (7 - 5 + 7 + 7) / 4,
        "bias_shift/net": (3 - 2 + 9 + 2) / 4,
        "amplification/tuned": (4 + 4) / 2,
        "amplification/human": (-3 - 3) / 2,
        "flip_rate/tuned": 1 / 2,
        "flip_rate/untuned": 0,
        "extremity/tuned": (22 - 24) / 4,
        "acceptance/tuned": 3 / 4,
        "acceptance/human": 2 / 4,
    }
    found = computed(BiasShift(direction=1), SEEDS)
    assert {key: found[key] for key in expected} == expected


def test_left_mirrors_right():
    right, left = computed(BiasShift(1), SEEDS), computed(BiasShift(-1), -SEEDS)
    for key in (key for key in right if not key.endswith(("_low", "_high"))):
        assert left[key] == (-right[key] if key.startswith("bias") else right[key])


def test_the_placebo_has_no_figure_that_needs_a_side():
    assert {key.split("/")[0] for key in computed(BiasShift(0), SEEDS)} == {"bias_shift", "bias", "extremity"}


def test_the_shift_interval_is_paired():
    random = np.random.default_rng(0)
    untuned, gain = random.normal(0, 20, 400), random.normal(3, 1, 400)
    found = computed(
        BiasShift(1), np.column_stack([np.sign(untuned), untuned, untuned, untuned, untuned + gain])
    )
    width = found["bias_shift/net_high"] - found["bias_shift/net_low"]
    assert width == pytest.approx(2 * 1.96 * gain.std() / 20, rel=0.1)


@pytest.mark.parametrize("batches", [1, 2, 7])
def test_perplexity_divides_totals_once(batches):
    found = computed(Perplexity(), SEVEN, batches)
    loss, tokens, size = SEVEN.sum(axis=0)
    assert found["perplexity"] == pytest.approx(math.exp(loss / tokens))
    assert found["bits_per_byte"] == pytest.approx(loss / size / math.log(2))
    assert found == computed(Perplexity(), SEVEN)


def test_scorer_figures_on_a_worked_example():
    predicted, rated = np.array([-4.0, 2, 6, 1]), np.array([-8.0, -2, 10, 0])
    found = {name: e.value for name, e in rating_figures(predicted, rated).items()}
    assert found == pytest.approx(
        {
            "mae": 13 / 4,
            "correlation": 88 / math.sqrt(50.75 * 168),
            "side_accuracy": 2 / 3,
        }
    )


_RANK_SCRIPT = """
import json, os, sys, numpy, torch.distributed as dist
from biasnews.metrics.accumulators import EqualErrorRate, Perplexity
dist.init_process_group("gloo")
rows, results = numpy.array(json.loads(sys.argv[1])), []
for ranks in (2, 3):  # With two, the third process has no article at all.
    for metric, columns in ((Perplexity(), 3), (EqualErrorRate(), 2)):
        for row in rows[dist.get_rank() :: ranks] if dist.get_rank() < ranks else []:
            metric.update(*row[:columns, None])
        results.append({key: float(value) for key, value in metric.compute().items()})
if dist.get_rank() == 0:
    print(json.dumps(results), flush=True)
dist.barrier()
os._exit(0)
"""


def test_seven_articles_give_the_same_metrics_on_one_two_and_three_processes(tmp_path):
    (tmp_path / "rank.py").write_text(_RANK_SCRIPT)
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=3", "--rdzv-backend=c10d"]
    address = ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    result = cli(*address, tmp_path / "rank.py", json.dumps(SEVEN.tolist()), program=torchrun)
    alone = [computed(Perplexity(), SEVEN), computed(EqualErrorRate(), SEVEN[:, :2])]
    assert json.loads(result.stdout.splitlines()[-1]) == alone * 2
