import numpy as np
import pytest
from samples import CUES, NAMES, tagged, topics, write_csv
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import LeaveOneOut, cross_val_score
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

import tellwhich
from tellwhich import Dataset
from tellwhich.workflow.predicting.picking import varied


def test_a_test_file_s_floats_match_whole_numbers_and_stars_have_an_error(tmp_path):
    data = topics(300, clarity=1)
    model = tellwhich.train(Dataset(data.texts, data.targets().labels + 1), fast=True)
    rows = [(text, "1.0") for text in topics(300, seed=1, clarity=1).texts]
    found = tellwhich.evaluate(model, write_csv(tmp_path / "t.csv", rows)).to_dict()
    assert (found["accuracy"], found["mean_absolute_error"]) == pytest.approx((1 / 3, 1))


def test_leave_one_out_matches_scikit_learn():
    data = topics(60, clarity=0.7)
    theirs = make_pipeline(CountVectorizer(), MultinomialNB(alpha=0.3))
    expected = cross_val_score(theirs, data.texts, data.labels, cv=LeaveOneOut())
    found, jackknifed = (
        tellwhich.validate(data, method, family="naive-bayes", settings={"words": 1})
        for method in ("leave-one-out", "jackknife")
    )
    assert (found.fits, found.estimate.value, jackknifed.estimate.value) == pytest.approx(
        (60, expected.mean(), expected.mean())
    )
    assert jackknifed.details["standard_error"] == pytest.approx(expected.std(ddof=1) / 60**0.5)


@pytest.mark.parametrize(("options", "sizes"), [({}, (210, 90)), ({"validation_part": True}, (180, 120))])
def test_holdout_splits_in_its_stated_shares(options, sizes, monkeypatch):
    from tellwhich.families.ngram import NgramLearner

    seen, fit = [], NgramLearner.fit
    monkeypatch.setattr(
        NgramLearner, "fit", lambda self, *rows: (seen.append(tuple(map(len, rows))), fit(self, *rows))[1]
    )
    assert ("validation_part" in tellwhich.validate(topics(300), "holdout", **options).details) == bool(options)
    assert seen == [sizes]


def test_the_bootstrap_of_noise_shows_efron_s_weights():
    data = Dataset(topics(200).texts, np.random.default_rng(0).permutation(["a", "b"] * 100))
    details = tellwhich.validate(data, "bootstrap", rounds=20).details
    assert (details["apparent"], details["out_of_bag"], details[".632"]) == pytest.approx(
        (1, 0.5, 0.368 + 0.632 / 2), abs=0.07
    )


@pytest.mark.parametrize("family", ["gbdt", "mlp", "encoder"])
@pytest.mark.parametrize("method", ["kfold", "bootstrap"])
def test_any_family_can_be_validated(family, method, checkpoint):
    settings = {"encoder": checkpoint} if family == "encoder" else {}
    twice = {"folds" if method == "kfold" else "rounds": 2}
    found = tellwhich.validate(tagged(400), method, family=family, settings=settings, **twice)
    assert found.estimate.value > found.baseline + 0.15


def test_explore_finds_duplicates_conflicts_and_giveaways():
    data = topics(300, clarity=1)
    endings = {"billing": " sent by the accounts team of the shop", "delivery": " delivery", "login": ""}
    texts = [text + endings[label] for text, label in zip(data.texts, data.labels, strict=True)]
    found = tellwhich.explore(
        Dataset([*texts, texts[2].upper(), texts[5] + " again"], [*data.labels, "login", "billing"])
    )
    assert (found.rows, found.duplicates, found.near_duplicates) == (302, 1, 1)
    assert [(conflict.rows, conflict.labels) for conflict in found.conflicts] == [([6, 302], ["login", "billing"])]
    assert {(own.label, own.kind) for own in found.giveaways} == {
        ("billing", "signature or template"),
        ("delivery", "its own name"),
    }
    assert set(found.telling["login"]) <= set(CUES["login"])
    assert found.ratio == 302 / found.median_words
    assert not tellwhich.explore(data).giveaways


@pytest.mark.parametrize("fast", [False, True])
def test_changed_labels_head_the_suspects(fast):
    data = topics(3000, clarity=0.97)
    labels = [NAMES[(row + 1) % 3] if row % 20 == 0 else label for row, label in enumerate(data.labels)]
    found = tellwhich.find_suspects(tellwhich.train(Dataset(data.texts, labels), fast=fast))
    assert np.mean([(own["row"] - 1) % 20 == 0 for own in found[:120]]) > 0.9


def test_rows_to_label_are_uncertain_and_varied():
    assert varied(["red apple", "red apple pie", "blue sky", "green sea"], np.array([0.9, 0.89, 0.8, 0.1]), 2) == [0, 2]
