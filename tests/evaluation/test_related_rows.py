"""Intervals, tests and promises where rows are copies or come in groups, against a truth that is known."""

import numpy as np
import pytest
from scipy import stats

from tellwhich.evaluation.curves import auc_estimate
from tellwhich.evaluation.intervals import estimate, paired_difference
from tellwhich.evaluation.metrics import Outcome
from tellwhich.evaluation.review import TrackRecord


def outcome_of(right, groups):
    truth = np.arange(len(right)) % 2
    return Outcome(truth, np.where(right, truth, 1 - truth), 2, groupings=(groups,))


def in_groups(random, count, uneven):
    sizes = 2 * (5 + random.geometric(0.04, count)) if uneven else np.full(count, 60)
    return np.repeat(np.arange(count), sizes)


@pytest.mark.parametrize("count", [2, 3, 5, 10])
@pytest.mark.parametrize("uneven", [False, True])
@pytest.mark.parametrize(("metric", "trials"), [("accuracy", 1000), ("balanced-accuracy", 400)])
def test_intervals_cover_the_truth_with_few_groups(count, uneven, metric, trials):
    random, covered = np.random.default_rng(count), []
    for _ in range(trials):
        groups = in_groups(random, count, uneven)
        # Each group's accuracy is drawn from a beta distribution whose mean is 8 / (8 + 2).
        found = estimate(metric, outcome_of(random.random(len(groups)) < random.beta(8, 2, count)[groups], groups))
        covered.append(found.low <= 0.8 <= found.high)
    assert np.mean(covered) >= 0.92


def test_ten_groups_give_student_s_interval_on_their_means():
    shares = np.array([48, 52, 47, 55, 50, 44, 53, 49, 56, 46]) / 100
    right = np.concatenate([np.arange(10_000) < 10_000 * share for share in shares])
    found = estimate("accuracy", outcome_of(right, np.repeat(np.arange(10), 10_000)))
    assert (found.low, found.high) == pytest.approx(stats.ttest_1samp(shares, 0).confidence_interval(), abs=2e-4)


def test_one_group_gives_no_interval():
    found = estimate("accuracy", outcome_of(np.arange(500) < 450, np.zeros(500, int)))
    assert (found.value, found.low, found.high) == (0.9, 0, 1)


def test_copies_narrow_no_interval():
    random = np.random.default_rng(0)
    odds = random.dirichlet([1, 1], 300)
    once = Outcome((random.random(300) > odds[:, 0]).astype(int), odds.argmax(axis=1), 2, odds)
    rows = np.repeat(np.arange(300), 5)
    copied = Outcome(once.truth[rows], once.predicted[rows], 2, odds[rows], (rows,))
    for measure in (auc_estimate, lambda own: estimate("macro-f1", own), lambda own: estimate("log-loss", own)):
        assert (measure(copied).low, measure(copied).high) == pytest.approx(
            (measure(once).low, measure(once).high), abs=0.003
        )


def test_the_paired_test_of_copies_is_mcnemar_s_on_the_originals():
    rows = np.repeat(np.arange(100), 4)
    first, second = (outcome_of(~np.isin(rows, wrong), rows) for wrong in (range(13), range(3, 22)))
    assert paired_difference("accuracy", first, second).p_value == pytest.approx(stats.binomtest(3, 12).pvalue)


@pytest.mark.parametrize("count", [2, 5, 10, 40])
@pytest.mark.parametrize(("metric", "trials"), [("accuracy", 1000), ("macro-f1", 400)])
def test_equally_good_models_are_seldom_called_different(count, metric, trials):
    random, called = np.random.default_rng(count), []
    for _ in range(trials):
        groups = in_groups(random, count, uneven=True)
        first, second = (
            outcome_of(random.random(len(groups)) < random.beta(8, 2, count)[groups], groups) for _ in "ab"
        )
        called.append(paired_difference(metric, first, second).p_value < 0.05)
    assert np.mean(called) <= 0.06


def test_a_real_difference_shows_in_ten_groups():
    groups = np.repeat(np.arange(10), 50)
    first, second = (outcome_of(np.random.default_rng(0).random(500) < share, groups) for share in (0.9, 0.7))
    assert all(paired_difference(metric, first, second).p_value < 0.01 for metric in ("accuracy", "macro-f1"))


def test_three_groups_promise_less_than_three_hundred():
    right, confidence = np.arange(3000) % 100 > 0, np.linspace(1, 0.9, 3000)
    uneven = right & ((np.arange(3000) < 2000) | (np.arange(3000) % 25 > 0))
    shares = [
        TrackRecord.of(outcome_of(uneven, np.arange(3000) // size), confidence).automation(0.95, ["a", "b"]).share
        for size in (10, 1000)
    ]
    assert shares == [1, 0]
