"""The calibrator's hand-written gradients, and the probabilities that it finds."""

import numpy as np
import pytest
from scipy import optimize
from scipy.special import expit, softmax

from tellwhich.evaluation.probabilities import probabilities_of
from tellwhich.search.calibration import Calibrator

SHAPES = {"binary": (1, False), "few classes": (4, True), "many classes": (12, True), "multi-label": (3, False)}


def two_members(outputs, exclusive, rows):
    """Return two members' scores, the true probabilities, which follow from both, and labels drawn by those."""
    random = np.random.default_rng(0)
    scores = dict(enumerate(random.normal(size=(2, rows, outputs))))
    logits = 1.5 * scores[0] + 0.5 * scores[1] + np.linspace(-0.5, 0.3, outputs)
    if exclusive:
        odds = softmax(logits, axis=1)
        return scores, odds, random.multinomial(1, odds) > 0
    return scores, expit(logits), random.random(logits.shape) < expit(logits)


@pytest.mark.parametrize(("outputs", "exclusive"), SHAPES.values(), ids=SHAPES)
def test_the_gradient_agrees_with_central_differences(outputs, exclusive, monkeypatch):
    calls, minimize = [], optimize.minimize

    def watched(objective, start, **options):
        calls.append((objective, start))
        return minimize(objective, start, **options)

    monkeypatch.setattr(optimize, "minimize", watched)
    scores, _, labels = two_members(outputs, exclusive, 600)
    Calibrator(scores, labels, [1, 1], exclusive).fit([0, 1])
    ((objective, start),) = calls
    point, step = start + np.random.default_rng(1).normal(size=len(start)), 0.05
    ahead, behind = ([objective(point + sign * move)[0] for move in step * np.eye(len(point))] for sign in (1, -1))
    assert objective(point)[1] == pytest.approx((np.array(ahead) - behind) / (2 * step), abs=0.01)


@pytest.mark.parametrize(("outputs", "exclusive"), SHAPES.values(), ids=SHAPES)
def test_the_true_probabilities_are_recovered(outputs, exclusive):
    scores, odds, labels = two_members(outputs, exclusive, 20_000)
    combination = Calibrator(scores, labels, [1, 1], exclusive).fit([0, 1]).combination
    found = probabilities_of(combination.logits(scores.__getitem__), multi_label=not exclusive)
    assert np.abs(found - odds).mean() < 0.01
