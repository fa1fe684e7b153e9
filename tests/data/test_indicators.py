import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from in_process import call
from samples import tagged, topics, write_csv
from scipy import sparse
from sklearn.metrics import f1_score

import tellwhich
from tellwhich import Dataset, InputError

TEXTS = topics(4).texts
Y = np.array([[0, 1, 1, 0], [1, 0, 0, 0], [0, 0, 0, 0], [1, 1, 0, 0]])
TAGS = [("1", "2"), ("0",), (), ("0", "1")]
FORMS = {
    "array": np.array,
    "booleans": lambda rows: rows.astype(bool),
    "float lists": lambda rows: rows.astype(float).tolist(),
    "tuples": lambda rows: list(map(tuple, rows)),
    "arrays in a list": list,
    "strings in lists": lambda rows: rows.astype(str).tolist(),
    "sparse matrix": sparse.csr_matrix,
    "sparse array": sparse.coo_array,
    "pandas frame": pd.DataFrame,
    "pandas column": lambda rows: pd.Series(list(rows)),
    "Polars column": lambda rows: pl.Series(rows.tolist()),
    "Arrow column": lambda rows: pa.array(rows.tolist()),
    "printed": lambda rows: list(map(str, rows)),
}


def csv_of(tmp_path, cells, texts=TEXTS):
    return write_csv(tmp_path / "t.csv", zip(texts, cells, strict=False))


@pytest.mark.parametrize("form", FORMS)
def test_rows_of_0_and_1_say_which_labels_apply(form):
    data = Dataset(TEXTS, FORMS[form](Y))
    assert (data.labels, data.classes) == (TAGS, ["0", "1", "2", "3"])


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("width", [2, 5])
def test_scores_of_vectors_match_scikit_learn(form, width):
    truth, said = np.random.default_rng(0).integers(2, size=(2, 30, width))
    for predicted in (said, 1 - truth):
        found = tellwhich.score(FORMS[form](truth), FORMS[form](predicted)).to_dict()
        assert found["micro_f1"] == pytest.approx(f1_score(truth, predicted, average="micro"))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_frame_s_columns_name_the_labels(frame):
    data = Dataset(TEXTS, frame({"rude": [1, 0, 1, None], "late": [True, False, False, None]}))
    assert (data.labels, data.classes) == ([("rude", "late"), (), ("rude",)], ["rude", "late"])
    assert data.notices == ["Set aside 1 row with no label."]


@pytest.mark.parametrize(
    "written",
    [
        str,
        lambda row: str(row.tolist()),
        lambda row: str(row.astype(float)),
        lambda row: str(row.astype(bool)),
        lambda row: str(list(row)),
        lambda row: str(tuple(row.tolist())),
        lambda row: json.dumps(row.astype(bool).tolist()),
        lambda row: ",".join(map(str, row)),
        lambda row: " ".join(map(str, row)),
    ],
)
def test_vectors_are_read_from_cells(tmp_path, written):
    data = tellwhich.read(csv_of(tmp_path, map(written, Y)))
    assert data.labels == TAGS
    assert "a 0 or a 1 for each of 4 labels" in data.summary()


def test_vectors_are_read_from_json_and_parquet(tmp_path):
    table = pa.table({"text": TEXTS, "labels": Y.tolist()})
    pq.write_table(table, tmp_path / "t.parquet")
    (tmp_path / "t.json").write_text(json.dumps(table.to_pylist()))
    assert [tellwhich.read(tmp_path / name).labels for name in ("t.parquet", "t.json")] == [TAGS, TAGS]


def test_one_hot_rows_are_classes_in_the_order_of_their_places():
    data = topics(90, clarity=1)
    one_hot = np.eye(12, dtype=int)[data.targets().labels * 5]
    model = tellwhich.train(Dataset(data.texts, one_hot), fast=True)
    assert model.predict_proba(data.texts).argmax(axis=1).tolist() == one_hot.argmax(axis=1).tolist()
    assert Dataset(TEXTS[:2], [[0, 1], [1, 0]]).labels == ["1", "0"]


def test_a_model_trained_on_vectors_is_scored_on_vectors(tmp_path):
    train, test = tagged(300), tagged(100, seed=1)
    model = tellwhich.train(Dataset(train.texts, train.targets().labels.astype(int).tolist()), fast=True)
    said = np.array([[label in tags for label in "012"] for tags in model.predict(test.texts)])
    for truth in (test.targets().labels.astype(int), 1 - test.targets().labels):
        found = tellwhich.evaluate(model, csv_of(tmp_path, truth.tolist(), test.texts)).to_dict()
        assert found["micro_f1"] == pytest.approx(f1_score(truth, said, average="micro"))
    with pytest.raises(InputError, match="4 values in a row, and the model has 3"):
        tellwhich.evaluate(model, csv_of(tmp_path, Y.tolist()))


@pytest.mark.parametrize(
    "ids",
    [
        [[0], [1], [0, 1], [2, 5]],
        [[0], [1], [0, 1], [1, 0]],
        [[0], [1], [1], [0]],
        [[0, 1], [], [0, 1], []],
        [[0, 1], [2, 5], [1, 2], [0, 5]],
    ],
)
def test_lists_of_class_ids_stay_tags(tmp_path, ids):
    expected = [tuple(map(str, row)) for row in ids]
    assert Dataset(TEXTS, ids).labels == expected
    assert tellwhich.read(csv_of(tmp_path, ids)).labels == expected
    assert tellwhich.read(csv_of(tmp_path, map(np.array, ids))).labels == expected


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([[0, 1]] * 4, "could be two class ids"),
        ([[0, 1, 0], [1, 0], [1, 1, 0], [0, 0, 1]], "neither class ids nor even rows"),
        ([[0, 1, 0], "unsure", [1, 1, 0], [0, 0, 1]], "'unsure'"),
        ([[0, 1, 0], [1, None, 0], [1, 1, 0], [0, 0, 1]], "value missing"),
        ([[-1, 1], [1, -1]] * 2, "hold '-1'"),
        ([[0.2, 0.8], [0.9, 0.1]] * 2, "hold '0.1'"),
        ([[0, 2, 0], [1, 0, 0]] * 2, "hold '2'"),
    ],
)
def test_numbers_that_are_neither_vectors_nor_ids_are_refused(tmp_path, rows, cause):
    with pytest.raises(InputError, match=cause):
        Dataset(TEXTS, rows)
    with pytest.raises(InputError, match=cause):
        tellwhich.read(csv_of(tmp_path, rows))


def test_rows_that_all_have_the_same_tags_are_not_trained_on():
    with pytest.raises(InputError, match="same label, 'a', 'b'"):
        tellwhich.train(Dataset(TEXTS, [["a", "b"], ["b", "a"]] * 2))


@pytest.mark.parametrize(
    ("truth", "predicted", "hits", "misses"),
    [
        (pd.DataFrame({"a": [1, 0], "b": [1, 1]}), np.array([[1, 0], [0, 0]]), 1, 2),
        ([[1, 1], [0, 0]], [[0, 1], [0, 1]], 1, 2),
        ([[0], [0, 1]], [[0, 1], [1, 0]], 3, 1),
        ([[1, 0]], [[0, 1]], 0, 2),
        ([0, 1], [[0, 1], [1, 0]], 0, 4),
        ([[1, 1], [0, 0]], [("0", "1"), ("0", "1")], 2, 2),
    ],
)
def test_true_labels_show_how_to_read_predictions(truth, predicted, hits, misses):
    assert tellwhich.score(truth, predicted).to_dict()["micro_f1"] == pytest.approx(2 * hits / (2 * hits + misses))


@pytest.mark.parametrize(("predicted", "cause"), [(Y[:, :3], "4 values in a row"), ([["a"]] * 4, "are called '0'")])
def test_predictions_that_cannot_be_matched_with_vectors_are_refused(predicted, cause):
    with pytest.raises(InputError, match=cause):
        tellwhich.score(Y, predicted)


@pytest.mark.parametrize("separator", [None, ",", ";"], ids=["vectors", "commas", "semicolons"])
def test_a_column_of_predictions_is_scored_against_vectors(tmp_path, separator):
    truth, said = np.random.default_rng(0).integers(2, size=(2, 30, 4))
    cells = [separator.join(map(str, np.flatnonzero(row))) if separator else row.tolist() for row in said]
    path = write_csv(tmp_path / "t.csv", zip(truth.tolist(), cells, strict=True), ["label", "said"])
    found = json.loads(call("evaluate", path, "--predicted", "said", "--json").stdout)
    assert found["micro_f1"] == pytest.approx(f1_score(truth, said, average="micro"))
