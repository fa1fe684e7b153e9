"""The heads on an encoder's vectors: what they learn, and what they give away."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics.pairwise import rbf_kernel

from tellwhich.evaluation.calibration import probabilities_of
from tellwhich.families import heads
from tellwhich.predictors.dense import unit_length

TRAIN, TEST = np.arange(200), np.arange(200, 260)


def vectors_and_members():
    vectors = unit_length(np.random.default_rng(0).normal(size=(260, 8))).astype(np.float32)
    return vectors, vectors[:, :3].argmax(axis=1)[:, None] == np.arange(3)


def test_the_logistic_head_matches_scikit_learn():
    vectors, members = vectors_and_members()
    weights, bias = heads.fit_logistic(vectors, members, True, 5.0)
    expected = LogisticRegression(C=5, tol=1e-8).fit(vectors, members.argmax(axis=1)).predict_proba(vectors)
    assert probabilities_of(vectors @ weights + bias, False) == pytest.approx(expected, abs=0.01)


def test_the_kernel_head_is_ridge_regression_on_nystroem_features():
    vectors, members = vectors_and_members()
    landmarks = heads.landmarks_of(vectors[:60])
    head, marks = heads.KernelRidge(vectors, landmarks), landmarks.values().astype(float)
    whitening = np.linalg.inv(np.linalg.cholesky(rbf_kernel(marks, gamma=heads.GAMMA))).T
    features = np.hstack([rbf_kernel(vectors, marks, heads.GAMMA) @ whitening, vectors / heads.LINEAR_PENALTY**0.5])
    expected = Ridge(alpha=0.3).fit(features[TRAIN], members[TRAIN]).predict(features[TEST])
    assert head.scores(TEST, *head.fit(TRAIN, members, 0.3)) == pytest.approx(expected, abs=5e-3)


def test_each_landmark_averages_three_texts_of_its_own():
    shares = heads.landmarks_of(np.eye(20, dtype=np.float32)).values()
    assert (shares > 0).sum(axis=1).tolist() == [3] * 6
    assert (shares > 0).sum(axis=0).max() == 1
