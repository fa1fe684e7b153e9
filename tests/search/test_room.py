"""`--max-size` caps the file."""

import random
import re
from dataclasses import replace

import numpy as np
import pytest
from samples import NAMES, run, tagged, topics, two_columns, write_csv

import tellwhich
from tellwhich.features.encoder import defaults
from tellwhich.model.archive import stored_bytes
from tellwhich.search import lineup
from tellwhich.search.blending import blend_candidates
from tellwhich.search.room import Room


def wordy(data):
    """Give each text so many rare words that the n-grams take most of a model."""
    chance = random.Random(0)
    texts = [
        " ".join([text, *("".join(chance.choices("cfghjnpqstvw", k=4)) for _ in range(30))]) for text in data.texts
    ]
    return tellwhich.Dataset(texts, data.labels)


def saved_megabytes(model, folder):
    model.save(folder / "m")
    return (folder / "m").stat().st_size / 1e6


@pytest.mark.parametrize("share", [0.6, 0.9])
@pytest.mark.parametrize(
    ("data", "options"),
    [
        (wordy(topics(1500)), {"fast": True}),
        (wordy(topics(1500)), {}),
        (wordy(tagged(1000)), {"family": ["svm", "naive-bayes"]}),
    ],
    ids=["fast", "default", "multi-label"],
)
def test_a_model_is_cut_down_to_fit_and_still_works(data, options, share, tmp_path):
    whole = tellwhich.train(data, **options)
    most = share * saved_megabytes(whole, tmp_path)
    model = tellwhich.train(data, max_size=most, **options)
    assert saved_megabytes(model, tmp_path) <= most
    assert model.estimate.value > whole.estimate.value - 0.05
    assert saved_megabytes(tellwhich.train(data, plan=model), tmp_path) <= most


def test_members_that_were_scored_on_different_rows_can_be_compared_under_a_cap():
    trained = tellwhich.train(wordy(topics(3000)), family=["naive-bayes", "svm", "nbsvm"]).run
    truth = np.eye(3)[trained.job.targets.labels]
    noise = np.random.default_rng(0).normal(size=(3, *truth.shape))
    # The first is useless, and scored on one fold. The others' errors are independent, so the best blend has both.
    on_one_fold = np.where((trained.folds.of_row == 0)[:, None], -truth + noise[0], np.nan)
    scores = [on_one_fold, truth + noise[1], 1.5 * truth + noise[2]]
    candidates = [
        replace(own, scores=new.astype(np.float32)) for own, new in zip(trained.candidates, scores, strict=True)
    ]
    room = Room(most_bytes=max(stored_bytes(own.predictor) for own in candidates))
    blended = blend_candidates(candidates, trained.job, trained.folds.of_row, "auto", room)
    assert blended.forgone.members == {1, 2}
    assert list(blended.recipe.members) == [2]


def test_extra_columns_count_towards_the_cap(tmp_path):
    texts, labels = wordy(topics(1200)).texts, [f"class {row % 40}" for row in range(1200)]
    data = tellwhich.Dataset(texts, labels, features={"shop": [f"shop {row % 150}" for row in range(1200)]})
    assert saved_megabytes(tellwhich.train(data, fast=True, max_size=0.4), tmp_path) <= 0.4


def test_the_size_that_a_refusal_asks_for_is_enough(tmp_path):
    with pytest.raises(tellwhich.InputError) as refusal:
        tellwhich.train(wordy(topics(600)), fast=True, max_size=0.001)
    enough = float(re.search(r"room for ([\d.]+) MB", str(refusal.value))[1])
    assert saved_megabytes(tellwhich.train(wordy(topics(600)), fast=True, max_size=enough), tmp_path) <= enough


def test_a_cap_that_does_not_bind_changes_nothing():
    data = topics(600)
    free, capped = (tellwhich.train(data, max_size=most).predict_proba(data.texts) for most in (None, 50))
    assert (free == capped).all()


def test_a_plan_with_a_higher_cap_says_that_it_cannot_use_it(here):
    write_csv("t.csv", topics(100))
    run("train", "t.csv", "--fast", "--no-report", "--max-size", "1")
    again = ["train", "t.csv", "--plan", "t.tellwhich", "--no-report", "-o", "again.tellwhich"]
    assert "only what fitted in 1 MB" in run(*again, "--max-size", "200").stderr
    assert "only what fitted" not in run(*again).stderr


def test_an_encoder_that_does_not_fit_is_left_out(checkpoint, tmp_path):
    options = {"family": ["svm", "encoder"], "encoder": checkpoint, "settings": {"top_k": 5, "select": "frequency"}}
    assert saved_megabytes(tellwhich.train(topics(200), **options), tmp_path) > 0.1
    model = tellwhich.train(topics(200), max_size=0.1, **options)
    assert saved_megabytes(model, tmp_path) <= 0.1
    assert "no room for it" in model.summary()
    enough = float(re.search(r"With --max-size ([\d.]+),", model.summary())[1])
    assert 0.1 < saved_megabytes(tellwhich.train(topics(200), max_size=enough, **options), tmp_path) <= enough


def test_a_default_encoder_that_cannot_fit_is_not_even_fetched(monkeypatch):
    monkeypatch.setattr(lineup, "default_encoder", lambda texts: defaults.ENGLISH)
    summary = tellwhich.train(topics(200), max_size=20).summary()
    assert "its 34.6 MB would take the model past --max-size" in summary
    assert "--max-size leaves no room for a larger model" in summary
    assert "downloaded" not in summary  # The tests are offline, so any attempt would be noted.


def test_several_label_columns_share_the_cap(checkpoint, tmp_path):
    data = tellwhich.read(two_columns(300), label=["Team", "Topic"])
    whole = saved_megabytes(tellwhich.train(data, encoder=checkpoint), tmp_path)
    assert saved_megabytes(tellwhich.train(data, encoder=checkpoint, max_size=0.8 * whole), tmp_path) <= 0.8 * whole


def test_a_distilled_model_is_capped_and_its_teacher_is_not(checkpoint, tmp_path):
    options = {"family": "encoder", "encoder": checkpoint, "unlabelled": wordy(topics(400, seed=1)).texts}
    model = tellwhich.train(topics(200), distil=True, max_size=0.13, **options)
    assert saved_megabytes(model, tmp_path) <= 0.13


def test_names_alone_need_room_for_an_encoder():
    with pytest.raises(tellwhich.InputError, match="past --max-size"):
        tellwhich.train(tellwhich.Dataset(topics(200).texts, [None] * 200), classes=NAMES, max_size=5)


@pytest.mark.parametrize(("size", "words"), [("0.001", "needs room for"), ("0", "above zero"), ("nan", "above zero")])
def test_a_cap_that_nothing_fits_is_refused(size, words, here):
    write_csv("t.csv", topics(100))
    assert words in run("train", "t.csv", "--fast", "--max-size", size, status=2).stderr
    assert not (here / "t.tellwhich").exists()
