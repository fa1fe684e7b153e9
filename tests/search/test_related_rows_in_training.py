"""The estimate of a training run, where rows are copies, near-copies or in groups."""

import random

import numpy as np
import pytest
from samples import NAMES, WORDS, accuracy, topics, write_csv

import tellwhich
from tellwhich import Dataset
from tellwhich.data import reading

MANY_WORDS = [first + second for first in WORDS[:60] for second in WORDS[:60]]


def coin_tosses(texts, copies, edit, seed=0):
    """Return rows whose labels say nothing of their texts. Half have each, so that any guess is right half the time."""
    chance = random.Random(seed)
    originals = [(" ".join(chance.sample(MANY_WORDS, 10)), "ab"[text % 2]) for text in range(texts)]
    rows = [(edit(text, chance), label) for text, label in originals for _ in range(copies)]
    chance.shuffle(rows)
    return rows


def another_number(text, chance):
    return f"{text} ref {chance.randrange(10**6)}"


def another_name(text, chance):
    return f"{text} from {''.join(chance.choices('qwxyvtsp', k=8))}"


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(
    ("texts", "copies", "edit"),
    [(400, 10, another_number), (400, 10, another_name), (80, 80, another_number), (80, 60, another_name)],
)
def test_near_copies_with_coin_toss_labels_stay_at_chance(texts, copies, edit, streamed, tmp_path, monkeypatch):
    if streamed:
        for name, value in (("MEMORY_ROWS", 2000), ("SAMPLE_ROWS", 1500), ("BATCH_ROWS", 500)):
            monkeypatch.setattr(reading, name, value)
    paths = [write_csv(tmp_path / f"{seed}.csv", coin_tosses(texts, copies, edit, seed)) for seed in range(8)]
    found = [tellwhich.train(path, fast=True).estimate for path in paths]
    assert np.mean([own.value for own in found]) == pytest.approx(0.5, abs=3 * np.sqrt(0.25 / (8 * texts / 5)))
    assert min(own.high - own.low for own in found) > 2 * 1.96 * np.sqrt(0.25 / texts)  # As for one toss per text.


@pytest.mark.parametrize("edit", [lambda text, chance: text, another_number, another_name])
def test_the_interval_covers_the_truth_with_copies_and_near_copies(edit):
    datasets = (Dataset(*zip(*coin_tosses(80, 4, edit, seed), strict=True)) for seed in range(100))
    found = [tellwhich.train(data, fast=True).estimate for data in datasets]
    assert np.mean([own.low < 0.5 < own.high for own in found]) >= 0.92


def test_a_held_out_group_is_kept_out_of_the_shards(tmp_path, monkeypatch):
    for name, value in (("MEMORY_ROWS", 2000), ("SAMPLE_ROWS", 1500), ("BATCH_ROWS", 500)):
        monkeypatch.setattr(reading, name, value)
    texts = topics(4000, clarity=0).texts
    rows = [(f"{text} {MANY_WORDS[row % 200]}", "ab"[row % 2], row % 200) for row, text in enumerate(texts)]
    path = write_csv(tmp_path / "t.csv", rows, ("text", "label", "customer"))
    assert tellwhich.train(path, fast=True, label="label").estimate.value > 0.95
    assert tellwhich.train(path, fast=True, label="label", group="customer").estimate.value < 0.65


def test_tripling_the_rows_promises_no_more():
    data = topics(20, classes=2, clarity=1)
    for times in (1, 3, 10):
        model = tellwhich.train(Dataset(data.texts * times, data.labels * times), family="naive-bayes")
        assert model.automation(0.9).threshold is None  # Twenty right rows show only 20 / (20 + 1.645 ** 2) = 88%.


@pytest.mark.parametrize("label", NAMES)
def test_one_text_with_many_copies_does_not_sway_the_estimate(label):
    data = topics(1500)
    plain = tellwhich.train(data, fast=True)
    copied = tellwhich.train(Dataset([*data.texts, *["thanks a lot"] * 500], [*data.labels, *[label] * 500]), fast=True)
    assert copied.estimate.low <= accuracy(plain, topics(3000, seed=1)) <= copied.estimate.high
    assert copied.estimate.high - copied.estimate.low < 0.08


@pytest.mark.parametrize("customers", [50, 300])
def test_texts_that_everybody_writes_do_not_join_the_groups(customers):
    data, chance = topics(2000), random.Random(0)
    common = data.take(chance.choices(range(30), k=1000))
    groups = [chance.randrange(customers) for _ in range(3000)]
    model = tellwhich.train(Dataset(data.texts + common.texts, data.labels + common.labels, groups=groups), fast=True)
    assert model.estimate.low <= accuracy(model, topics(3000, seed=1)) <= model.estimate.high
    assert model.estimate.high - model.estimate.low < 0.07


def test_a_text_that_several_groups_share_is_never_scored_by_a_model_that_saw_it():
    texts, labels = zip(*coin_tosses(600, 2, lambda text, chance: text), strict=True)
    data = Dataset(texts, labels, groups=np.arange(1200) % 40)
    for found in (tellwhich.train(data, fast=True).estimate, tellwhich.validate(data).estimate):
        assert found.low < 0.5 < found.high


def test_texts_that_each_overlap_the_next_can_be_trained_on():
    texts = [" ".join(MANY_WORDS[row : row + 12]) for row in range(3000)]
    labels = np.repeat(np.random.default_rng(0).choice(["a", "b"], 150), 20)
    found = tellwhich.train(Dataset(texts, labels), fast=True).estimate
    assert found.low < 0.5 < found.high


def test_few_groups_are_all_scored_and_named_as_the_cause_of_a_wide_interval():
    data = topics(3000)
    model = tellwhich.train(Dataset(data.texts, data.labels, groups=np.arange(3000) // 1000), fast=True)
    assert model.record.scored_rows == 3000
    assert "3 groups" in model.summary()


def test_the_newest_fifth_leaves_out_copies_of_older_rows():
    old, new = coin_tosses(900, 1, another_number)[:800], coin_tosses(900, 1, another_number)[800:]
    texts, labels = zip(*old, *old[:100], *new, strict=True)
    model = tellwhich.train(Dataset(texts, labels, times=range(1000)), fast=True)
    assert model.record.newest.low < 0.5 < model.record.newest.high
    texts, labels = zip(*old, *old[:200], strict=True)
    model = tellwhich.train(Dataset(texts, labels, times=range(1000)), fast=True)
    assert model.record.newest is None
    assert "too few to score" in model.summary()
