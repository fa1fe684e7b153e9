"""Each solver against another implementation of the same objective."""

from dataclasses import replace

import numpy as np
import pytest
from samples import topics
from scipy.sparse import vstack
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.svm import LinearSVC

from tellwhich.evaluation.probabilities import probabilities_of
from tellwhich.families import family_named
from tellwhich.families.linear.rows import BIAS
from tellwhich.families.protocol import Job
from tellwhich.features.similarity.relations import Relations
from tellwhich.features.store import FeatureStore

TRAIN, TEST = np.arange(200), np.arange(200, 260)


def scores(name, data, targets=None, **settings):
    job = Job(FeatureStore(data.inputs), targets or data.targets(), Relations.none(len(data)))
    fit = family_named(name, settings).learner(job).fit(TRAIN, TEST)
    assert fit.predictor.scores(FeatureStore(data.inputs.take(TEST))) == pytest.approx(fit.scores, abs=0.02)
    return fit.scores


def features(data, vectoriser=None):
    """Take every word of the training rows, and the pairs of words that two of them have."""
    words = CountVectorizer().fit(data.texts[:200]).get_feature_names_out()
    pairs = CountVectorizer(ngram_range=(2, 2), min_df=2).fit(data.texts[:200]).get_feature_names_out()
    vectoriser = vectoriser or TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    matrix = vectoriser.set_params(vocabulary=[*words, *pairs]).fit(data.texts[:200]).transform(data.texts)
    return matrix[TRAIN], data.targets().labels[TRAIN], matrix[TEST]


def with_classes(count):
    data = topics(260)
    return type(data)(data.texts, [(row * row + row // 3) % count for row in range(260)])


@pytest.mark.parametrize("classes", [2, 3, 11])
@pytest.mark.parametrize(
    ("name", "theirs"),
    [
        ("svm", LinearSVC(C=0.5, intercept_scaling=BIAS, tol=1e-6)),
        (
            "logistic",
            OneVsRestClassifier(LogisticRegression(C=20, solver="liblinear", intercept_scaling=BIAS, tol=1e-8)),
        ),
    ],
)
def test_dual_solvers_match_liblinear(name, theirs, classes):
    data = with_classes(classes)
    train, labels, test = features(data)
    expected = theirs.fit(train, labels).decision_function(test).reshape(len(TEST), -1)
    assert scores(name, data, epochs=200) == pytest.approx(expected, abs=5e-3)


@pytest.mark.parametrize("classes", [2, 3])
def test_naive_bayes_matches_scikit_learn(classes):
    data = topics(260, classes=classes, weights=[3, 1, 2][:classes])
    train, labels, test = features(data, CountVectorizer(ngram_range=(1, 2)))
    expected = MultinomialNB(alpha=0.3).fit(train, labels).predict_proba(test)
    assert probabilities_of(scores("naive-bayes", data).astype(float), False) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "theirs"),
    [
        ("svm", LinearSVC(C=0.5, intercept_scaling=BIAS, tol=1e-6)),
        ("logistic", LogisticRegression(C=20, solver="liblinear", intercept_scaling=BIAS, tol=1e-8)),
    ],
)
def test_dual_solvers_weigh_rows_as_liblinear_does(name, theirs):
    data, weights = with_classes(2), np.random.default_rng(0).choice([0, 0.3, 1, 3], 260).astype(np.float32)
    train, labels, test = features(data)
    expected = theirs.fit(train, labels, weights[TRAIN]).decision_function(test)
    found = scores(name, data, replace(data.targets(), weights=weights), epochs=300)
    assert found[:, 0] == pytest.approx(expected, abs=5e-3)


def test_a_shared_label_counts_as_a_row_on_either_side():
    data, shares = with_classes(2), np.random.default_rng(0).uniform(0.02, 0.98, 260).astype(np.float32)
    targets = replace(data.targets(), values=shares[:, None])
    train, _, test = features(data)
    both_sides = vstack([train, train]), np.repeat([1, 0], 200), np.r_[shares[TRAIN], 1 - shares[TRAIN]]
    logistic = LogisticRegression(C=20, solver="liblinear", intercept_scaling=BIAS, tol=1e-8).fit(*both_sides)
    assert scores("logistic", data, targets, epochs=300)[:, 0] == pytest.approx(
        logistic.decision_function(test), abs=5e-3
    )
    svm = LinearSVC(C=0.5, intercept_scaling=BIAS, tol=1e-6).fit(*both_sides)
    assert scores("svm", data, targets, epochs=300)[:, 0] == pytest.approx(svm.decision_function(test), abs=5e-3)
    train, _, test = features(data, CountVectorizer(ngram_range=(1, 2)))
    bayes = MultinomialNB(alpha=0.3).fit(vstack([train, train]), *both_sides[1:])
    found = probabilities_of(scores("naive-bayes", data, targets).astype(float), False)
    assert found == pytest.approx(bayes.predict_proba(test), abs=1e-4)


def test_the_perceptron_matches_scikit_learn_on_the_same_order():
    data = topics(260, classes=2)
    train, labels, test = features(data, CountVectorizer(ngram_range=(1, 2)))
    train, test = (np.column_stack([part.toarray(), np.full(part.shape[0], BIAS)]) for part in (train, test))
    random = np.random.default_rng(0)
    order = np.concatenate([random.permutation(TRAIN) for _ in range(3)])
    theirs = SGDClassifier(
        "perceptron", penalty=None, learning_rate="constant", eta0=1, average=True, shuffle=False, fit_intercept=False
    )
    expected = theirs.partial_fit(train[order], labels[order], [0, 1]).decision_function(test)
    assert scores("perceptron", data, epochs=3, values="count", normalise="none")[:, 0] == pytest.approx(
        expected, abs=1e-3
    )


def test_nbsvm_follows_wang_and_manning():
    data = topics(260, classes=2)
    train, labels, test = features(data, CountVectorizer(ngram_range=(1, 2), binary=True))
    p, q = (1 + train[labels == side].toarray().sum(axis=0) for side in (1, 0))
    ratios = np.log(p / p.sum() / (q / q.sum()))
    svm = LinearSVC(C=0.5, intercept_scaling=BIAS, tol=1e-6, max_iter=10**5).fit(train.toarray() * ratios, labels)
    weights = 0.75 * np.abs(svm.coef_).mean() + 0.25 * svm.coef_[0]
    found = scores("nbsvm", data, epochs=300, normalise="none", smoothing=1, naive_share=0.75)
    assert found[:, 0] == pytest.approx(test.toarray() * ratios @ weights + 0.25 * svm.intercept_, abs=5e-3)


def test_trees_score_as_xgboost_does(monkeypatch):
    import xgboost

    from tellwhich.families import gbdt

    seen, read, join = {}, gbdt._arrays, gbdt.with_side
    monkeypatch.setattr(gbdt, "_arrays", lambda booster: read(seen.setdefault("booster", booster)))
    monkeypatch.setattr(gbdt, "with_side", lambda *parts: seen.setdefault("matrix", join(*parts)))
    found = scores("gbdt", topics(260), rounds=20)
    expected = seen["booster"].predict(xgboost.DMatrix(seen["matrix"][TEST]))
    assert probabilities_of(found, False) == pytest.approx(expected, abs=1e-5)
