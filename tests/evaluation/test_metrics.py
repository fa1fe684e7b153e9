import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics
from sklearn.calibration import calibration_curve

import tellwhich
from tellwhich.evaluation import resampling
from tellwhich.evaluation.curves import Reliability
from tellwhich.evaluation.intervals import estimate, paired_difference
from tellwhich.evaluation.metrics import Outcome
from tellwhich.evaluation.review import TrackRecord
from tellwhich.evaluation.scorecard import Scorecard

pytestmark = pytest.mark.filterwarnings("ignore")


def test_the_worked_example():
    found = tellwhich.score(
        ["yes"] * 100 + ["no"] * 100, ["yes"] * 63 + ["no"] * 37 + ["yes"] * 28 + ["no"] * 72
    ).to_dict()
    yes = found["per_class"]["yes"]
    assert [round(yes[rate], 2) for rate in ("recall", "false_positive_rate", "precision", "f1", "specificity")] == [
        0.63,
        0.28,
        0.69,
        0.66,
        0.72,
    ]
    assert (found["accuracy"], found["confusion"]) == (0.675, [[72, 28], [37, 63]])


@st.composite
def outcomes(draw):
    """Few rows and coarse scores, so that empty classes and ties are common."""
    random, rows, classes = (
        np.random.default_rng(draw(st.integers(0, 10**6))),
        draw(st.integers(1, 25)),
        draw(st.integers(2, 5)),
    )
    odds = random.integers(1, 4, (rows, classes))
    if draw(st.booleans()):
        return Outcome(random.random(odds.shape) < 0.3, random.random(odds.shape) < 0.3, classes, odds / 4)
    return Outcome(
        random.integers(classes, size=rows),
        random.integers(classes, size=rows),
        classes,
        odds / odds.sum(axis=1, keepdims=True),
    )


@given(outcomes())
def test_every_figure_agrees_with_scikit_learn(outcome):
    truth, said, odds, labels = outcome.truth, outcome.predicted, outcome.probabilities, list(range(outcome.classes))
    found = Scorecard(outcome, labels, None if outcome.multi_label else labels, "accuracy").to_dict()
    assert found["accuracy"] == pytest.approx(metrics.accuracy_score(truth, said))
    assert found["macro_f1"] == pytest.approx(metrics.f1_score(truth, said, average="macro"))
    for average in ("macro", "weighted", "micro"):
        expected = metrics.precision_recall_fscore_support(truth, said, average=average)[:3]
        assert [found["averages"][average][rate] for rate in ("precision", "recall", "f1")] == pytest.approx(expected)
    for label, table in enumerate(metrics.multilabel_confusion_matrix(truth, said, labels=labels)):
        own, members = found["per_class"][label], outcome.has_label()[:, label]
        assert [own[cell] for cell in ("tn", "fp", "fn", "tp")] == table.ravel().tolist()
        if 0 < members.sum() < len(members):
            assert own["auc"] == pytest.approx(metrics.roc_auc_score(members, odds[:, label]))
            assert own["average_precision"] == pytest.approx(metrics.average_precision_score(members, odds[:, label]))
    if areas := [own["auc"] for own in found["per_class"].values() if own["auc"] is not None]:
        assert found["auc"] == pytest.approx(np.mean(areas))
    if outcome.multi_label:
        assert found["hamming_loss"] == pytest.approx(metrics.hamming_loss(truth, said))
        assert found["log_loss"] == pytest.approx(metrics.log_loss(truth.ravel(), odds.ravel(), labels=[False, True]))
        right, stated = calibration_curve(truth.ravel(), odds.ravel(), n_bins=10, pos_label=True)
        assert (found["calibration"]["right"], found["calibration"]["confidence"]) == (
            pytest.approx(right),
            pytest.approx(stated),
        )
    else:
        assert found["confusion"] == metrics.confusion_matrix(truth, said, labels=labels).tolist()
        assert found["balanced_accuracy"] == pytest.approx(metrics.balanced_accuracy_score(truth, said))
        assert found["log_loss"] == pytest.approx(metrics.log_loss(truth, odds, labels=labels))
        assert found["mean_absolute_error"] == pytest.approx(metrics.mean_absolute_error(truth, said))


def test_calibration_error_by_hand():
    odds = np.array([[0.95, 0.05]] * 3 + [[0.55, 0.45]])
    assert Reliability.of(Outcome(np.array([0, 0, 1, 0]), np.zeros(4, int), 2, odds)).error() == pytest.approx(
        0.75 * (0.95 - 2 / 3) + 0.25 * 0.45
    )


def simulated(random, rows):
    odds = random.dirichlet([0.5, 0.3, 0.2], rows)
    return Outcome((random.random((rows, 1)) > odds.cumsum(axis=1)).sum(axis=1), odds.argmax(axis=1), 3, odds)


@pytest.mark.parametrize("metric", ["accuracy", "macro-f1", "balanced-accuracy", "log-loss"])
def test_intervals_cover_the_truth_95_times_in_100(metric):
    random = np.random.default_rng(0)
    truth = simulated(random, 10**6).measure(metric)
    found = [estimate(metric, simulated(random, 200)) for _ in range(1000)]
    assert 0.93 <= np.mean([own.low <= truth <= own.high for own in found]) <= 0.97


def test_the_accuracy_interval_is_wilson_s():
    found = estimate("accuracy", Outcome(np.zeros(50, int), (np.arange(50) < 8).astype(int), 2))
    assert (found.low, found.high) == pytest.approx(stats.binomtest(42, 50).proportion_ci(method="wilson"))


def test_the_paired_test_is_mcnemar_s():
    first, second = (
        Outcome(np.zeros(100, int), np.isin(np.arange(100), wrong).astype(int), 2)
        for wrong in (range(13), range(3, 40))
    )
    found = paired_difference("accuracy", first, second)
    assert (found.value, found.p_value) == pytest.approx((0.24, stats.binomtest(3, 30).pvalue))


def test_the_review_threshold_keeps_its_promise():
    random, kept = np.random.default_rng(0), []
    future = simulated(random, 10**5)
    for _ in range(100):
        past = simulated(random, 2000)
        threshold = TrackRecord.of(past, past.confidence()).automation(0.9, list("abc")).threshold
        kept.append(future.right()[future.confidence() >= threshold].mean())
    assert np.mean(np.array(kept) >= 0.9) >= 0.9
    assert np.mean(kept) < 0.925
    assert (
        TrackRecord.of(past.take(np.arange(20)), past.confidence()[:20]).automation(0.99, list("abc")).threshold is None
    )


def test_a_few_very_sure_mistakes_do_not_put_the_target_out_of_reach():
    record = TrackRecord(np.linspace(1, 0.8, 1000), np.arange(1000) >= 3, np.zeros(1000, int))
    assert record.automation(0.95, ["a"]).share == 1


def test_a_good_average_does_not_let_doubtful_rows_through():
    record = TrackRecord(
        np.r_[np.full(9900, 0.999), np.full(100, 0.85)], np.arange(10_000) < 9985, np.zeros(10_000, int)
    )
    assert [record.automation(target, ["a"]).share for target in (0.95, 0.98)] == [1, 0.99]


def test_the_jackknife_of_a_mean_gives_its_standard_error():
    values = np.array([1.0, 4, 2, 8, 5])
    assert resampling.jackknife(4.0, (values.sum() - values) / 4) == pytest.approx((4, stats.sem(values)))


def test_the_bootstrap_leaves_out_one_row_in_e():
    train, held = next(resampling.bootstrap_splits(np.arange(20_000), 1, 0))
    assert (len(train), len(held) / 20_000) == (20_000, pytest.approx(1 / np.e, abs=0.01))
    assert not np.isin(held, train).any()


def test_a_rate_of_no_rows_is_shown_as_a_dash():
    lines = [line.split() for line in str(tellwhich.score(["a", "a", "b"], ["a", "c", "a"])).splitlines()]
    assert ["b", "1", "-", "0.0%", "100.0%", "0.0%", "0.0%"] in lines  # Never predicted, so it has no precision.
    assert ["c", "0", "0.0%", "-", "66.7%", "33.3%", "0.0%"] in lines  # Never true, so it has no recall.
