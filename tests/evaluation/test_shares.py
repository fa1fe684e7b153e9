from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.stats import binomtest, chi2_contingency

from tellwhich.evaluation.shares.answers import Answers, MarkedAnswers, marks
from tellwhich.evaluation.shares.chance import holm, share_p_values
from tellwhich.evaluation.shares.changes import real_differences
from tellwhich.evaluation.shares.correction import correction_for
from tellwhich.evaluation.shares.estimating import Basis, estimate_shares
from tellwhich.evaluation.shares.evidence import Evidence
from tellwhich.evaluation.shares.rows import Cells, CountedRows, Standing, reviewed_rows
from tellwhich.evaluation.shares.sample import FairSample


def simulated(chance, shares, size, clarity=2.0):
    """Return true classes, and the exact probabilities of a model that was trained on equal shares."""
    truth = chance.choice(len(shares), size, p=shares)
    powers = np.exp(clarity * (chance.normal(size=(size, len(shares))) + clarity * np.eye(len(shares))[truth]))
    return truth, powers / powers.sum(axis=1, keepdims=True)


def answers_of(probabilities):
    return Answers(marks(probabilities.argmax(axis=1), probabilities.shape[1]), probabilities.max(axis=1))


def record_of(chance, classes, size=1500):
    truth, probabilities = simulated(chance, np.full(classes, 1 / classes), size)
    return MarkedAnswers(answers_of(probabilities), marks(truth, classes), np.ones(size), 1.0, False)


def rows_of(truth, probabilities, standings, weights=None, groups=None):
    size = len(truth)
    labels = csr_array(np.eye(probabilities.shape[1])[truth] * (standings != Standing.OPEN)[:, None])
    weights = np.ones(size) if weights is None else weights
    none, each = np.zeros(size, bool), np.arange(size)
    reviewed = reviewed_rows(probabilities.max(axis=1), standings, none)
    known = labels, standings, none, weights, groups, each, none, each, reviewed
    return CountedRows(answers_of(probabilities), csr_array(probabilities), *known)


def first(count, size, standing=Standing.DRAWN):
    return np.where(np.arange(size) < count, standing, Standing.OPEN)


def counted(rows, record, cells=None):
    return estimate_shares(Evidence(rows, cells or Cells.whole(len(rows)), record, False, False))


def holds(estimates, truth):
    low, high = estimates.bounds()
    return (low <= truth) & (truth <= high)


@given(st.integers(1, 40), st.integers(1, 40), st.integers(1, 400), st.integers(1, 400))
def test_two_shares_are_compared_as_scipy_does(a, not_a, b, not_b):
    expected = chi2_contingency([[a, not_a], [b, not_b]], lambda_="log-likelihood").pvalue
    found = share_p_values(a / (a + not_a), a + not_a, b / (b + not_b), b + not_b)
    assert found == pytest.approx(expected, rel=1e-5, abs=1e-6)


def test_holm_multiplies_each_p_value_by_the_number_left():
    assert holm(np.array([[0.04, 0.01], [0.03, 0.5]])) == pytest.approx(np.array([[0.09, 0.04], [0.09, 0.5]]))


@pytest.mark.parametrize("multi_label", [False, True])
def test_the_correction_is_rogan_and_gladen_s(multi_label):
    # The model finds 80% of the label, and gives it to 10% of the rest. So 31% given means (31 - 10) / 70 = 30%.
    truth = np.repeat([1, 1, 0, 0], [8000, 2000, 1000, 9000])
    said, in_file = np.repeat([1, 0, 1, 0], [8000, 2000, 1000, 9000]), np.repeat([1, 0], [310, 690])

    def marked(labels):
        return marks(labels[:, None] == 1, 1) if multi_label else marks(labels, 2)

    record = MarkedAnswers(Answers(marked(said), np.ones(20_000)), marked(truth), np.ones(20_000), 1.0, multi_label)
    shares = correction_for(record).shares_in(Answers(marked(in_file), np.ones(1000)), np.ones(1000))
    assert shares[-1] == pytest.approx(0.3, abs=1e-3)


def test_a_sample_adds_its_mean_error_to_the_mean_score():
    truth, scores = np.tile([1.0, 1, 0, 0], 500)[:, None], np.tile([0.9, 0.3, 0.2, 0.2], 500)[:, None]
    sample = FairSample(csr_array(truth), csr_array(scores), np.ones(2000), np.arange(2000))
    shares, variance = sample.estimate(1.0, np.array([0.25]), np.array([0.1]))
    # The errors are 0.1, 0.7, -0.2 and -0.2, with a mean of 0.1 and a variance of 0.135.
    assert (shares[0], variance[0]) == pytest.approx((0.35, 0.135 / 2000), rel=2e-3)


def test_labelled_rows_get_wilson_s_interval_however_they_were_chosen():
    truth, probabilities = simulated(np.random.default_rng(0), [0.2, 0.8], 40)
    found = counted(rows_of(truth, probabilities, first(40, 40, Standing.PICKED)), None)
    expected = binomtest(int(truth.sum()), 40).proportion_ci(method="wilson")
    assert found.overall_basis == Basis.LABELS
    assert [bound[0, 1] for bound in found.overall.bounds()] == pytest.approx([expected.low, expected.high])


@pytest.mark.parametrize("checked", [0, 200])
def test_intervals_hold_where_the_bare_count_is_far_off(checked):
    chance, shares, held = np.random.default_rng(0), np.array([0.7, 0.25, 0.05]), []
    for _ in range(100):
        truth, probabilities = simulated(chance, shares, 2000)
        found = counted(rows_of(truth, probabilities, first(checked, 2000)), record_of(chance, 3))
        held.append(holds(found.overall, shares))
    assert np.mean(probabilities.argmax(axis=1) == 0) < 0.66
    assert 0.92 <= np.mean(held) <= 0.985


def test_picked_mistakes_do_not_sway_the_count():
    chance, shares = np.random.default_rng(1), np.array([0.8, 0.2])
    truth, probabilities = simulated(chance, shares, 20_000)
    standings = first(2000, 20_000)
    fair = counted(rows_of(truth, probabilities, standings), None).overall.shares()
    standings[(standings == Standing.OPEN) & (probabilities.argmax(axis=1) != truth)] = Standing.PICKED
    assert counted(rows_of(truth, probabilities, standings), None).overall.shares() == pytest.approx(fair, abs=0.008)


def test_a_review_of_all_the_unsure_rows_narrows_the_interval_and_keeps_it_true():
    chance, shares, held, widths = np.random.default_rng(2), np.array([0.8, 0.2]), [], []
    for _ in range(40):
        (truth, probabilities), record = simulated(chance, shares, 5000), record_of(chance, 2, 400)
        reviewed = np.where(probabilities.max(axis=1) < 0.95, Standing.PICKED, Standing.OPEN)
        both = [counted(rows_of(truth, probabilities, own), record).overall for own in (reviewed, first(0, 5000))]
        held.append(holds(both[0], shares))
        widths.append([np.subtract(*own.bounds()[::-1]).mean() for own in both])
    assert np.mean(held) >= 0.9
    assert np.divide(*np.mean(widths, axis=0)) < 0.7


def test_groups_of_copies_count_as_single_rows():
    truth, probabilities = simulated(np.random.default_rng(3), [0.5, 0.5], 100)
    copies = np.repeat(np.arange(100), 30)
    rows = rows_of(truth[copies], probabilities[copies], first(3000, 3000), groups=copies)
    assert counted(rows, None).overall.rows[0] == pytest.approx(100, rel=0.05)
    assert counted(replace(rows, groups=None), None).overall.rows[0] == pytest.approx(3000)


def test_a_group_that_was_checked_more_does_not_speak_for_the_others():
    chance = np.random.default_rng(4)
    truth, probabilities = simulated(chance, [0.5, 0.5], 10_000)
    cell = (np.arange(10_000) >= 2000).astype(int)
    truth[:2000] = 1  # In the first cell the model knows nothing, and every row has the second class.
    standings = first(1000, 10_000)
    standings[-200:] = Standing.DRAWN
    found = counted(rows_of(truth, probabilities, standings), None, Cells(cell, 2))
    assert found.overall.shares()[0, 1] == pytest.approx(0.2 * 1 + 0.8 * 0.5, abs=0.03)


def test_differences_by_chance_are_seldom_findings_and_a_real_one_is():
    chance, shares, false_findings = np.random.default_rng(5), [0.6, 0.38, 0.02], 0
    cells = Cells(np.repeat(np.arange(8), [5, 5, 10, 30, 100, 350, 750, 750]), 8)
    later, earlier = csr_array(np.eye(8)[1:]), csr_array(np.eye(8)[:-1])

    def findings(truth, probabilities):
        found = counted(rows_of(truth, probabilities, first(0, 2000)), record_of(chance, 3, 300), cells)
        return real_differences(found.by_cell, later, earlier)[0]

    for _ in range(60):
        false_findings += bool(findings(*simulated(chance, shares, 2000)))
    assert false_findings <= 5
    changed = zip(simulated(chance, shares, 1250), simulated(chance, [0.35, 0.63, 0.02], 750), strict=True)
    assert {(own.comparison, own.label) for own in findings(*map(np.concatenate, changed))} == {(6, 0), (6, 1)}


@given(st.integers(0, 10**6), st.integers(1, 120), st.integers(2, 5), st.floats(0, 1), st.booleans(), st.booleans())
def test_shares_lie_within_their_intervals_and_sum_to_one(seed, size, classes, labelled, has_record, has_groups):
    chance = np.random.default_rng(seed)
    truth, probabilities = simulated(chance, chance.dirichlet(np.full(classes, 0.5)), size)
    standings = chance.choice([Standing.PICKED, Standing.DRAWN], size, p=[0.2, 0.8]) * (chance.random(size) < labelled)
    groups = chance.integers(8, size=size) if has_groups else None
    rows = rows_of(truth, probabilities, standings, chance.uniform(0.1, 3, size), groups)
    present, cells = np.unique(chance.integers(3, size=size), return_inverse=True)
    found = counted(rows, record_of(chance, classes, 30) if has_record else None, Cells(cells, len(present)))
    for estimates in (found.overall, found.by_cell):
        (low, high), shares = estimates.bounds(), estimates.shares()
        assert ((low >= 0) & (low <= shares) & (shares <= high) & (high <= 1) & (low < high)).all()
        assert shares.sum(axis=1) == pytest.approx(1)
        assert (shares >= estimates.floor - 1e-6).all()
