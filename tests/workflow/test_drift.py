import random

import numpy as np
import openpyxl
import pytest
from in_process import call
from samples import NAMES, read_csv, tagged, topics, write_csv

import tellwhich
from tellwhich.workflow.predicting import watching

UNLIKE = "unlike the training data"


@pytest.fixture(scope="module")
def rare_login(tmp_path_factory):
    path = tmp_path_factory.mktemp("rare") / "m.tellwhich"
    tellwhich.train(topics(8000, clarity=0.7, weights=[12, 12, 1]), fast=True, metric="accuracy").save(path)
    return path


@pytest.fixture(scope="module")
def much_login():
    return topics(4000, seed=1, clarity=0.7, weights=[1, 1, 2])


def precision_of(labels, predictions, marks):
    return np.mean(
        [label == said for label, said, marked in zip(labels, predictions, marks, strict=True) if not marked]
    )


def test_the_promise_holds_when_a_rare_class_becomes_common(rare_login, much_login, here):
    said = call("predict", rare_login, write_csv("a.csv", much_login), "--precision", 0.95, "-o", "b.csv").stderr
    rows, model = read_csv("b.csv"), tellwhich.load(rare_login)
    predictions, marks = [row["prediction"] for row in rows], [row["review"] == "true" for row in rows]
    usual = [float(row["confidence"]) < model.automation(0.95).threshold for row in rows]
    assert precision_of(much_login.labels, predictions, usual) < 0.88
    assert precision_of(much_login.labels, predictions, marks) >= 0.93 and np.mean(marks) < 0.8
    assert "'login' from 4% to about" in said and "in this file" in said
    assert np.mean(marks == np.array([own.review for own in model.classify(much_login.texts, precision=0.95)])) > 0.99


def test_rows_that_wait_on_disk_get_the_same_marks(rare_login, much_login, here, monkeypatch):
    held = call("predict", rare_login, write_csv("a.csv", much_login), "--precision", 0.95).stdout
    monkeypatch.setattr(watching, "HELD_BYTES", 0)
    assert call("predict", rare_login, "a.csv", "--precision", 0.95).stdout == held


def test_one_text_is_told_what_the_promise_assumes(rare_login):
    assert "about as common as it was" in call("predict", rare_login, "--say", "bababa", "--precision", 0.9).stderr


def test_files_like_the_training_data_raise_no_notice(model):
    files = [topics(size, seed, weights=[1, 1, 1]) for seed in range(1, 21) for size in (30, 300, 3000)]
    assert sum(tellwhich.count(model, data.texts).to_dict()["drift"] is not None for data in files) <= 3


def test_new_texts_are_pointed_out_with_examples_unless_quiet(model_file, here):
    chance, strange = random.Random(0), ["outage", "server", "down", "offline", "status", "page", "broken", "since"]
    texts = topics(800, seed=1).texts + [" ".join(chance.sample(strange, 5)) for _ in range(200)]
    write_csv("a.csv", [[text] for text in texts], ["text"])
    said = call("predict", model_file, "a.csv").stderr
    assert UNLIKE in said and "20% of them are unfamiliar" in said and "'outage'" in said
    numbers = [int(line.split()[4].strip(":").replace(",", "")) for line in said.splitlines() if "For example" in line]
    assert len(numbers) == 3 and min(numbers) > 801
    quiet = call("predict", model_file, "a.csv", "--quiet").stderr
    assert UNLIKE in quiet and not any(word in quiet for word in strange)


def test_harder_texts_lower_the_expected_accuracy(model):
    data = topics(3000, seed=1, clarity=0.5)
    expected = tellwhich.count(model, data.texts).to_dict()["drift"]["accuracy"]
    real = np.mean(np.array(model.predict(data.texts)) == data.labels)
    assert real < expected["now"] < expected["training"] - 0.03


def test_a_tag_that_has_grown_is_named(here):
    tellwhich.train(tagged(1500), fast=True).save("m.tellwhich")
    data = tagged(3000, seed=1)
    write_csv(
        "a.csv", [[text] for text, tags in zip(data.texts, data.labels, strict=True) if "login" in tags], ["text"]
    )
    assert "Shares have changed: 'login' from" in call("predict", "m.tellwhich", "a.csv", "--precision", 0.9).stderr


def test_the_review_sheet_has_just_the_marked_rows_ready_to_fill_in(rare_login, much_login, here):
    write_csv("a.csv", enumerate([*much_login.texts[:500], ""]), ["id", "text"])
    call("predict", rare_login, "a.csv", "--precision", 0.95, "-o", "all.csv")
    said = call("predict", rare_login, "a.csv", "--precision", 0.95, "--only-review", "-o", "review.xlsx").stderr
    book = openpyxl.load_workbook("review.xlsx")
    sheet = book.active
    header, *rows = sheet.values
    assert header == ("id", "text", "prediction", "confidence", "review", "unfamiliar", "label", "label_origin")
    assert [row[0] for row in rows] == [row["id"] for row in read_csv("all.csv")[:500] if row["review"] == "true"]
    assert {row[-2:] for row in rows} == {(None, "picked")} and "Left out 1 row with an empty text" in said
    assert (sheet.freeze_panes, sheet.auto_filter.ref) == ("A2", f"A1:H{len(rows) + 1}")
    (rule,) = sheet.data_validations.dataValidation
    assert sheet["B2"].alignment.wrap_text and str(rule.sqref) == f"G2:G{len(rows) + 1}"
    name, cells = rule.formula1.split("!")
    assert [cell.value for (cell,) in book[name][cells.replace("$", "")]] == NAMES

    sheet["G2"] = "login"
    book.save("review.xlsx")
    for options in (["--only-review"], []):
        with pytest.raises(tellwhich.InputError, match="would be lost"):
            call("predict", rare_login, "a.csv", "--precision", 0.95, *options, "-o", "review.xlsx")
    assert openpyxl.load_workbook("review.xlsx").active["G2"].value == "login"


def test_only_review_needs_a_precision(model_file):
    with pytest.raises(tellwhich.InputError, match="--precision"):
        call("predict", model_file, "--say", "a", "--only-review")
