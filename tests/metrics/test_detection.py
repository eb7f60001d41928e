import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq
from sklearn.metrics import roc_auc_score, roc_curve

from biasnews.metrics.accumulators import EqualErrorRate
from biasnews.metrics.detection import detection_figures

scores = st.lists(st.integers(-20, 20), min_size=1, max_size=30)


def figures(human, machine):
    return {name: e.value for name, e in detection_figures(human, machine, resamples=1).items()}


@given(scores, scores)
def test_matches_scikit_learn_with_ties(human, machine):
    truth, both = [0] * len(human) + [1] * len(machine), human + machine
    false_alarms, detected, _ = roc_curve(truth, both, drop_intermediate=False)
    along = np.arange(len(detected))
    crossing = brentq(
        lambda t: np.interp(t, along, false_alarms) + np.interp(t, along, detected) - 1, 0, along[-1]
    )
    found = figures(human, machine)
    assert found["eer"] == pytest.approx(np.interp(crossing, along, false_alarms), abs=1e-9)
    assert found["auroc"] == pytest.approx(roc_auc_score(truth, both))
    assert found["detected_at_5"] == detected[false_alarms <= 0.05].max()


@given(scores, scores)
def test_any_increasing_transform_changes_nothing(human, machine):
    for transform in (lambda x: x + 100, np.exp, lambda x: x**3 / 1000):
        assert figures(transform(np.array(human)), transform(np.array(machine))) == figures(human, machine)


def test_scores_either_side_of_one_are_not_squashed_by_batch():
    metric = EqualErrorRate()
    metric.update([0.8], [1.1])
    metric.update([0.9], [1.2])
    assert metric.compute()["eer"] == 0


def test_batching_and_order_change_neither_figure_nor_interval():
    human, machine = np.random.default_rng(0).normal([[0], [1]], size=(2, 40))
    whole, pieces = EqualErrorRate(200), EqualErrorRate(200)
    whole.update(human, machine)
    for part in np.array_split(np.arange(40)[::-1], 7):
        pieces.update(human[part], machine[part])
    assert whole.compute() == pieces.compute()


def test_a_flawless_small_sample_keeps_some_doubt():
    assert detection_figures(range(10), range(10, 20))["eer"] == pytest.approx((0, 0, 0.1684), abs=1e-4)


def test_intervals_cover_the_true_rate():
    random, true_eer = np.random.default_rng(1), 0.1587  # Unit normals two apart cross at one deviation.
    trials = [detection_figures(*random.normal([[0], [2]], size=(2, 80)), resamples=200) for _ in range(100)]
    assert 88 <= sum(trial["eer"].low <= true_eer <= trial["eer"].high for trial in trials) <= 100
    assert np.mean([trial["eer"].high - trial["eer"].low for trial in trials]) < 0.14
