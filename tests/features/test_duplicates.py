import random

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from samples import WORDS, topics

from tellwhich.data.folds import assign_folds, regrouped
from tellwhich.data.inputs import Inputs
from tellwhich.features.duplicates import near_duplicates


def test_a_small_edit_keeps_a_text_with_its_original():
    texts = topics(400).texts
    groups = near_duplicates(Inputs(texts + [f"{text} ticket{n}" for n, text in enumerate(texts)]))
    assert np.mean(groups[:400] == groups[400:]) > 0.97
    assert len(set(groups[:400])) == 400


def test_a_shared_signature_makes_no_duplicates():
    signature = " ".join(random.Random(0).choices(WORDS, k=80))
    assert len(set(near_duplicates(Inputs([f"{text} {signature}" for text in topics(300).texts])))) == 300


def test_a_swapped_pair_is_a_duplicate():
    assert near_duplicates(Inputs(["one", "two", "one"], ["two", "one", "three"])).tolist() == [0, 0, 2]


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 30)), min_size=1, max_size=80), st.integers(2, 6))
def test_folds_keep_groups_whole_and_classes_even(rows, count):
    targets, names = np.array(rows).T
    folds = assign_folds(targets, regrouped(names), count, 0)
    assert all(len(set(folds[names == name])) == 1 for name in names)
    folds = assign_folds(targets, np.arange(len(rows)), count, 0)
    assert all(np.ptp(np.bincount(folds[targets == target], minlength=count)) <= 1 for target in targets)
