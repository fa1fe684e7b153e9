from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from tellwhich import Dataset, InputError

TEXTS, LABELS = ["d", "c", "b", "a"], ["w", "x", "y", "z"]


def test_later_changes_to_the_caller_s_lists_do_not_reach_a_dataset():
    texts, labels, pairs, extra, groups, times = (list(TEXTS) for _ in range(6))
    data = Dataset(texts, labels, pairs=pairs, features={"x": extra}, groups=groups, times=times)
    for given in (texts, labels, pairs, extra, groups, times):
        given.sort()
    kept = [data.texts, data.labels, data.inputs.pairs, data.inputs.features["x"], data.rows.groups, data.rows.times]
    assert kept == [TEXTS] * 6


@pytest.mark.parametrize("column", [list, np.array, pd.Series, pl.Series, iter])
@pytest.mark.parametrize("rows", [[False, False, True, True], [2, 3], [-2, -1]])
def test_rows_are_taken_by_mask_or_by_number(column, rows):
    part = Dataset(TEXTS, LABELS, groups=TEXTS).take(column(rows))
    assert (part.texts, part.labels, part.rows.groups, part.account.rows_read) == (
        ["b", "a"],
        ["y", "z"],
        ["b", "a"],
        2,
    )


def test_rows_are_taken_by_slice():
    data = Dataset(TEXTS, LABELS)
    assert (data.take(slice(1, None, 2)).labels, data.take([]).labels) == (["x", "z"], [])


@pytest.mark.parametrize("rows", [[True, False], [0.5, 1.5], [4], ["1"], [True, None, True, True], [[0, 1]], 2])
def test_rows_that_cannot_be_taken_are_refused(rows):
    with pytest.raises(InputError):
        Dataset(TEXTS, LABELS).take(rows)


@pytest.mark.parametrize(
    "texts",
    [
        [{"text": text} for text in TEXTS],
        [(text, "second") for text in TEXTS],
        [text.split() for text in TEXTS],
        list(map(Path, TEXTS)),
        np.eye(4),
        sparse.csr_matrix(np.eye(4)),
        set(TEXTS),
        np.array("text"),
    ],
    ids=["records", "pairs", "tokens", "paths", "array", "sparse", "set", "scalar array"],
)
def test_what_is_not_a_text_is_not_read_in_its_printed_form(model, texts):
    for use in (model.predict, model.predict_proba, model.classify, lambda own: Dataset(own, LABELS)):
        with pytest.raises(InputError, match="texts"):
            use(texts)


@pytest.mark.parametrize("missing", [pd.NA, pd.NaT, np.float32("nan")], ids=str)
def test_any_library_s_missing_value_in_a_plain_list_is_missing(missing):
    data = Dataset(["a", missing, "c", 404], ["x", "y", missing, "z"])
    assert (data.texts, data.labels) == (["a", "404"], ["x", "z"])


@pytest.mark.parametrize("features", [[1, 2, 3, 4], np.eye(4), pd.Series(TEXTS), {"x": np.eye(4)}])
def test_features_are_named_columns(features):
    with pytest.raises(InputError, match="features are a|matrix of 4 columns"):
        Dataset(TEXTS, LABELS, features=features)


def test_rows_keep_their_ids_and_unlabelled_ones_their_texts():
    data = Dataset(["a", "b", "", "d", "e", " "], ["x", None, "y", "", "y", None])
    assert (data.texts, data.rows.ids.tolist(), data.unlabelled) == (["a", "e"], [1, 5], ["b", "d"])
    assert data.take([-1]).rows.ids.tolist() == [5]


@pytest.mark.parametrize("name", ["texts", "labels", "classes", "inputs", "notices"])
def test_a_dataset_cannot_be_changed(name):
    with pytest.raises(AttributeError):
        setattr(Dataset(["a", "b"], ["x", "y"]), name, [])
