import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from samples import topics, write_csv

import tellwhich
from tellwhich import Dataset, InputError
from tellwhich.data.times import moments

DATA = topics(30)


def read(tmp_path, options=None, **columns):
    return tellwhich.read(write_csv(tmp_path / "t.csv", zip(*columns.values(), strict=True), columns), **options or {})


def test_ids_dates_and_row_numbers_are_neither_text_nor_label(tmp_path):
    data = read(
        tmp_path,
        n=range(30),
        ref=[f"TK-{n:040}" for n in range(30)],
        day=["2026-03-01", "2026-03-02"] * 15,
        said=DATA.texts,
        team=DATA.labels,
    )
    assert (data.texts, data.labels) == (DATA.texts, DATA.labels)


def test_a_title_joins_its_body(tmp_path):
    data = read(tmp_path, body=DATA.texts, subject=[f"about {n}" for n in range(30)], label=DATA.labels)
    assert data.texts[1] == f"about 1 {DATA.texts[1]}"


def test_two_possible_labels_need_a_name_or_an_option(tmp_path):
    offices = ["north", "south"] * 15
    assert read(tmp_path, text=DATA.texts, office=offices, Category=DATA.labels).labels == DATA.labels
    with pytest.raises(InputError, match="'office', 'queue'.*--label"):
        read(tmp_path, text=DATA.texts, office=offices, queue=DATA.labels)
    with pytest.raises(InputError, match="no column named 'lable'.*'queue'"):
        read(tmp_path, {"label": "lable"}, text=DATA.texts, queue=DATA.labels)
    with pytest.raises(InputError, match="give the answer away"):
        read(tmp_path, {"label": "queue", "feature": "queue"}, text=DATA.texts, queue=DATA.labels)


def test_spellings_join_and_unusable_rows_are_counted():
    data = Dataset(["a", "b", "c", "d", " ", "f", "g"], ["Spam", "spam ", "spam", "", "ham", "7", "007"])
    assert (data.labels, data.row_numbers.tolist()) == (["spam", "spam", "spam", "7", "007"], [1, 2, 3, 6, 7])
    assert all(words in data.summary() for words in ("'Spam'", "1 row with no label", "1 row with an empty text"))


@pytest.mark.parametrize(
    "column", [list, np.array, pd.Series, pl.Series, pa.array, lambda cells: pd.Series(cells).convert_dtypes()]
)
def test_any_library_can_give_the_columns(column):
    data = Dataset(column(["one", None, "three"]), column(["x", "y", None]))
    assert (data.texts, data.labels) == (["one"], ["x"])


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["a", "b", "a; b", ""], [("a",), ("b",), ("a", "b"), ()]),
        (["['a']", "['a', 'b']", "[]", "['b' 'a']"], [("a",), ("a", "b"), (), ("b", "a")]),
        (["Arts, Crafts", "Food, Drink", "Arts", "Toys"], ["Arts, Crafts", "Food, Drink", "Arts", "Toys"]),
        (["1", "1,5", "5", "2"], ["1", "1,5", "5", "2"]),
    ],
)
def test_a_cell_is_split_only_when_its_parts_occur_alone(tmp_path, cells, expected):
    assert read(tmp_path, text=DATA.texts[:4], label=cells).labels == expected


def test_flag_columns_are_labels(tmp_path):
    data = read(tmp_path, text=DATA.texts[:4], rude=[1, 0, 1, 0], late=[1, 0, 0, 1], lost=[0] * 4)
    assert (data.labels, data.classes) == ([("rude", "late"), (), ("rude",), ("late",)], ["rude", "late", "lost"])
    assert "'lost'" in data.notices[0]
    assert read(tmp_path, text=DATA.texts[:4], rude=[1, 0, 1, 0], late=[0, 1, 0, 1]).labels == ["rude", "late"] * 2


def test_look_alike_labels_stay_apart_with_a_notice():
    data = Dataset(DATA.texts[:4], ["log in", "login.", "A+", "A-"])
    assert data.notices == ["'log in', 'login.' look alike, but are kept as different labels."]


def test_an_id_given_as_the_label_is_refused():
    with pytest.raises(InputError, match="look like ids"):
        tellwhich.train(Dataset(DATA.texts, range(30)))


def test_a_model_remembers_its_group_column_but_does_not_need_it(tmp_path):
    customers = [f"c{row % 10}" for row in range(30)]
    data = read(tmp_path, {"group": "Customer"}, text=DATA.texts, label=DATA.labels, customer=customers)
    model = tellwhich.train(data, fast=True)
    assert (model.columns.group, model.columns.names()) == ("customer", ("text", "label"))
    assert tellwhich.evaluate(model, tmp_path / "t.csv").data.columns.group == "customer"
    read(tmp_path, text=DATA.texts, label=DATA.labels)
    assert tellwhich.evaluate(model, tmp_path / "t.csv").data.columns.group is None


def test_dates_are_ordered_or_refused():
    for cells in (
        ["02/01/2026", "13/01/2026", "01/02/2026"],
        ["1/2/26 9:00 AM", "1/2/26 1:00 PM", "1/13/26"],
        ["9", "10", "11"],
    ):
        assert (np.diff(moments(cells)) > 0).all()
    with pytest.raises(InputError, match="day or the month"):
        moments(["01/02/2026", "02/01/2026"])
