"""Each option and setting reaches the families, or is refused."""

import math
import shutil

import pytest
from samples import topics

import tellwhich
from tellwhich.families.neural import loop

DATA = topics(60)
# Unasked, fine-tuning needs mistakes to mend, and on a CPU pairs or very many rows.
HARD = topics(600, clarity=0.5)
HARD_PAIRS = tellwhich.Dataset(HARD.texts, HARD.labels, pairs=topics(600, seed=1, clarity=0).texts)


@pytest.fixture
def fine_tuned(monkeypatch):
    """The settings of each fine-tuning that begins. It then fails, which is quicker."""
    begun = []

    def begin(self, family, *_):
        begun.append(family)
        raise tellwhich.InputError("That is enough.")

    monkeypatch.setattr(loop.Loop, "__init__", begin)
    return begun


def test_settings_reach_the_default_contest_s_fine_tuning(checkpoint, fine_tuned):
    tellwhich.train(HARD_PAIRS, encoder=checkpoint, budget=math.inf, settings={"device": "cpu", "max_tokens": 20})
    assert [(family.device, family.max_tokens) for family in fine_tuned] == [("cpu", 20)]


def test_a_gpu_that_may_not_be_used_does_not_bring_fine_tuning_in(checkpoint, fine_tuned, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda program: f"/usr/bin/{program}")
    tellwhich.train(HARD, encoder=checkpoint, budget=250, settings={"device": "cpu"})
    assert not fine_tuned
    tellwhich.train(HARD, encoder=checkpoint, budget=250)
    assert fine_tuned


def test_a_cpu_spends_no_time_on_fine_tuning_a_few_single_texts(checkpoint, fine_tuned):
    tellwhich.train(HARD, encoder=checkpoint, budget=math.inf, settings={"device": "cpu"})
    assert not fine_tuned


def test_a_setting_that_only_fine_tuning_has_brings_it_in(checkpoint, fine_tuned, tmp_path):
    model = tellwhich.train(DATA, encoder=checkpoint, settings={"learning_rate": 1e-4})
    assert [family.learning_rate for family in fine_tuned] == [1e-4]
    assert "Skipped finetune" in model.summary()
    with pytest.raises(tellwhich.InputError, match="That is enough"):
        tellwhich.train(DATA, encoder=checkpoint, settings={"export": tmp_path / "out"})


def test_the_default_contest_can_do_without_characters():
    model = tellwhich.train(DATA, settings={"characters": 0})
    assert [(step.family, step.settings["characters"]) for step in model.record.plan.steps] == [
        ("svm", (0, 0)),
        ("nbsvm", (0, 0)),
    ]


@pytest.mark.parametrize("family", ["cnn", "guide", ["svm", "nbsvm"]])
def test_fast_is_refused_with_anything_but_one_linear_family(family):
    with pytest.raises(tellwhich.InputError, match="--fast.*--family"):
        tellwhich.train(DATA, fast=True, family=family)


def test_fast_shortens_the_training_of_a_linear_family():
    (usual,), (fast,) = (tellwhich.train(DATA, fast=own, family="nbsvm").record.plan.steps for own in (False, True))
    assert fast.family == "nbsvm"
    assert fast.settings["epochs"] < usual.settings["epochs"]


@pytest.mark.parametrize("zero", [0, "0"])
def test_the_budget_may_be_left_to_decide_the_default_contest_s_tokens(zero, checkpoint, fine_tuned):
    tellwhich.train(HARD_PAIRS, encoder=checkpoint, budget=math.inf, settings={"max_tokens": zero})
    assert [family.max_tokens for family in fine_tuned] == [256]


@pytest.mark.parametrize(
    ("family", "settings"),
    [
        ("mlp", {"pooling": "max"}),
        ("mlp", {"stop_words": "english", "vectors": "skip-gram"}),
        ("mlp", {"width": 9, "depth": 0}),
        ("cnn", {"dimensions": 9, "vectors": "skip-gram"}),
        ("cnn", {"embeddings": "scratch", "vectors": "skip-gram"}),
        ("sepcnn", {"size": 4}),
        ("encoder", {"ridge": 1, "head": "logistic"}),
    ],
)
def test_a_setting_that_the_others_leave_idle_is_refused(family, settings):
    with pytest.raises(tellwhich.InputError, match=f"{family} cannot use {next(iter(settings))}="):
        tellwhich.train(DATA, family=family, settings=settings)


def test_a_setting_is_accepted_if_any_family_uses_it():
    settings = {"vectors": "skip-gram", "words": 1, "epochs": 1}
    model = tellwhich.train(DATA, family=["svm", "mlp"], settings=settings)
    assert model.record.plan.steps[0].settings["words"] == (1, 1)
