import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import WORDS, topics

from tellwhich.data.folds import assign_folds, regrouped
from tellwhich.data.inputs import Inputs
from tellwhich.features.similarity.duplicates import find_duplicates
from tellwhich.features.similarity.relations import Relations
from tellwhich.features.store import FeatureStore


def near_duplicates(inputs):
    return find_duplicates(inputs).originals


def test_a_small_edit_keeps_a_text_with_its_original():
    texts = topics(400).texts
    groups = near_duplicates(FeatureStore.of_texts(texts + [f"{text} ticket{n}" for n, text in enumerate(texts)]))
    assert np.mean(groups[:400] == groups[400:]) > 0.97
    assert len(set(groups[:400])) == 400


def test_a_shared_signature_makes_no_duplicates():
    signature = " ".join(random.Random(0).choices(WORDS, k=80))
    assert (
        len(set(near_duplicates(FeatureStore.of_texts([f"{text} {signature}" for text in topics(300).texts])))) == 300
    )


def test_a_swapped_pair_is_a_duplicate():
    assert near_duplicates(FeatureStore(Inputs(["one", "two", "one"], ["two", "one", "three"]))).tolist() == [0, 0, 2]


def test_another_reference_number_makes_no_new_text_however_often_it_is_used():
    texts = [f"{text} ref {100_000 + 100 * n + copy}" for n, text in enumerate(topics(30).texts) for copy in range(100)]
    assert near_duplicates(FeatureStore.of_texts(texts)).tolist() == np.repeat(np.arange(30) * 100, 100).tolist()


def test_the_lines_of_a_log_are_not_copies_of_each_other():
    texts = [f"request failed with status {(404, 500)[row % 2]} on job {7000 + row}" for row in range(400)]
    found = find_duplicates(FeatureStore.of_texts(texts))
    assert len(set(found.originals)) == len(set(found.chains)) == 400


@pytest.mark.parametrize("shuffled", [False, True])
def test_a_long_chain_is_cut_and_no_link_of_it_crosses_a_split(shuffled):
    steps = np.random.default_rng(0).permutation(600) if shuffled else np.arange(600)
    words = [first + second for first in WORDS[:40] for second in WORDS[:50]]
    relations = Relations.of(FeatureStore.of_texts([" ".join(words[2 * step : 2 * step + 12]) for step in steps]), None)
    assert np.bincount(relations.originals).max() <= 40
    assert len(set(relations.chains)) < 6
    held = assign_folds(np.zeros(600, int), relations.groups, 5, 0) == 0
    train = relations.unrelated(np.flatnonzero(~held), to=np.flatnonzero(held))
    assert len(train) > 150
    assert np.abs(steps[train][:, None] - steps[held]).min() > 1


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(1, 9)), min_size=1, max_size=60), st.integers(2, 6))
def test_folds_keep_groups_whole_and_each_class_as_even_as_its_largest_group_allows(groups, count):
    classes, sizes = np.array(groups).T
    targets, names = np.repeat(classes, sizes), np.repeat(np.arange(len(sizes)), sizes)
    folds = assign_folds(targets, regrouped(names), count, 0)
    assert all(len(set(folds[names == name])) == 1 for name in set(names))
    for target in set(classes):
        assert np.ptp(np.bincount(folds[targets == target], minlength=count)) <= sizes[classes == target].max()


@given(st.integers(0, 2), st.integers(0, 100))
def test_the_first_fold_is_spared_a_very_large_group(target, seed):
    targets, names = np.r_[np.full(500, target), np.arange(1500) % 3], np.r_[np.zeros(500), np.arange(1, 1501)]
    assert assign_folds(targets, regrouped(names), 5, seed)[0] != 0
