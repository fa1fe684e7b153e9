"""The heads on an encoder's vectors: what they learn, and what they give away."""

import random
from dataclasses import replace

import numpy as np
import pytest
from samples import FILLER, paraphrases, topics
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics.pairwise import rbf_kernel

import tellwhich
from tellwhich.data.targets import Targets
from tellwhich.evaluation.probabilities import probabilities_of
from tellwhich.families.encoder import heads
from tellwhich.predictors.dense import KernelHead, Rounded, unit_length

TRAIN, TEST = np.arange(200), np.arange(200, 260)


@pytest.fixture(params=["alike", "weighted"])
def vectors_and_targets(request):
    chance = np.random.default_rng(0)
    vectors = unit_length(chance.normal(size=(260, 8))).astype(np.float32)
    targets = Targets.of(["a", "b", "c"], vectors[:, :3].argmax(axis=1))
    if request.param == "weighted":
        targets = replace(targets, weights=chance.choice([0, 0.2, 1, 4], 260).astype(np.float32))
    return vectors, targets


def test_the_logistic_head_matches_scikit_learn(vectors_and_targets):
    vectors, targets = vectors_and_targets
    weights, bias = heads.fit_logistic(vectors, targets, 5.0)
    expected = LogisticRegression(C=5, tol=1e-8).fit(vectors, targets.labels, targets.weights).predict_proba(vectors)
    assert probabilities_of(vectors @ weights + bias, False) == pytest.approx(expected, abs=0.01)


def test_the_kernel_head_is_ridge_regression_on_nystroem_features(vectors_and_targets):
    vectors, targets = vectors_and_targets
    landmarks = Rounded.of(0.75 * vectors[:20])
    head, marks = heads.KernelRidge(vectors, landmarks, targets), landmarks.values().astype(float)
    whitening = np.linalg.inv(np.linalg.cholesky(heads.KERNEL_PENALTY * rbf_kernel(marks, gamma=heads.GAMMA))).T
    features = np.hstack([rbf_kernel(vectors, marks, heads.GAMMA) @ whitening, vectors / heads.LINEAR_PENALTY**0.5])
    ridge = Ridge(alpha=0.3).fit(features[TRAIN], targets.values[TRAIN], targets.weights[TRAIN])
    assert head.scores(vectors[TEST], *head.fit(TRAIN, 0.3)) == pytest.approx(ridge.predict(features[TEST]), abs=5e-3)


def kernel_model(data, checkpoint, **settings):
    return tellwhich.train(data, family="encoder", encoder=checkpoint, settings={"head": "kernel", **settings})


def saved_landmarks(data, checkpoint, path, **settings):
    kernel_model(data, checkpoint, **settings).save(path)
    (head,) = tellwhich.load(path).blend.members
    assert isinstance(head, KernelHead)
    return head.landmarks.values()


def with_planted(data, words, copies):
    """Return the data with these words in its first rows. Copies differ in their last word."""
    planted = [" ".join([*words, FILLER[-1 - copy]]) for copy in range(copies)]
    pairs = data.inputs.pairs and planted + data.inputs.pairs[copies:]
    return tellwhich.Dataset(planted + data.texts[copies:], data.labels, pairs=pairs)


@pytest.mark.parametrize(
    ("rows", "words", "copies"),
    [(topics, 20, 1), (topics, 20, 12), (topics, 150, 1), (paraphrases, 20, 1)],
    ids=["one text", "near-duplicates", "a text that is cut short", "a pair"],
)
def test_another_order_of_a_texts_words_gives_the_same_landmarks(rows, words, copies, checkpoint, tmp_path):
    first, second = (
        saved_landmarks(with_planted(rows(150), order, copies), checkpoint, tmp_path / "m")
        for order in (FILLER[:words], random.Random(0).sample(FILLER[:words], words))
    )
    assert np.array_equal(first, second)


def test_words_that_only_near_duplicates_have_are_in_no_landmark(checkpoint, tmp_path):
    def landmarks_with(rare_words):
        data = topics(150)
        others = [" ".join(word for word in text.split() if word not in FILLER[:40]) for text in data.texts]
        planted = with_planted(tellwhich.Dataset(others, data.labels), rare_words, copies=5)
        return saved_landmarks(planted, checkpoint, tmp_path / "m")

    assert np.array_equal(landmarks_with(FILLER[:20]), landmarks_with(FILLER[20:40]))


def test_repeating_a_row_does_not_make_a_head_lean_further_towards_it(checkpoint):
    data, planted = topics(600), " ".join(FILLER[:10])

    def confidence(copies):
        texts = [*data.texts, *(f"{planted} {10 + copy}" for copy in range(copies))]
        model = kernel_model(tellwhich.Dataset(texts, [*data.labels, *["login"] * copies]), checkpoint)
        return model.predict_proba(planted)[model.labels.index("login")]

    assert confidence(20) == pytest.approx(confidence(1), abs=0.1)


def test_the_kernel_head_learns_how_two_columns_act_together(checkpoint):
    def exclusive_or(rows, seed):
        first, second = np.random.default_rng(seed).choice(["yes", "no"], (2, rows))
        labels = np.where(first == second, "same", "different")
        return tellwhich.Dataset(topics(rows, seed, clarity=0).texts, labels, features={"a": first, "b": second})

    model = kernel_model(exclusive_or(900, 0), checkpoint)
    assert tellwhich.evaluate(model, exclusive_or(200, 1)).to_dict()["accuracy"] > 0.85  # A line gets at most 0.75.


def test_the_smooth_head_is_the_kernel_head_with_twenty_times_the_ridge(checkpoint):
    data = topics(300)
    smooth = tellwhich.train(data, family="encoder", encoder=checkpoint, settings={"head": "smooth", "ridge": 0.25})
    assert np.array_equal(
        smooth.blend.members[0].weights, kernel_model(data, checkpoint, ridge=5).blend.members[0].weights
    )


def test_texts_that_share_no_word_still_get_a_kernel_head(checkpoint):
    model = kernel_model(tellwhich.Dataset(FILLER[:60], ["a", "b"] * 30), checkpoint)
    assert model.predict_proba(FILLER[:2]).sum(axis=1) == pytest.approx(1)


def test_a_plan_keeps_a_limit_on_the_encoders_rows_only_if_it_was_one(checkpoint):
    whole, limited = (kernel_model(topics(150), checkpoint, rows=rows) for rows in (0, 100))
    assert [tellwhich.train(topics(240), plan=plan).record.scored_rows for plan in (whole, limited)] == [240, 100]
