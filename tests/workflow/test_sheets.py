"""From `predict --to-label`, through a spreadsheet, and back to `train`."""

import random
import string

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from in_process import call
from samples import FILLER, NAMES, accuracy, read_csv, tagged, topics, write_csv

import tellwhich
from tellwhich.data.inputs import Inputs
from tellwhich.features.similarity.lots import lots_of
from tellwhich.features.store import FeatureStore


def partly_labelled(data, rows):
    labels = [label * (row < rows) for row, label in enumerate(data.labels)]
    return write_csv("texts.csv", zip(range(len(data)), data.texts, labels, strict=True), ("id", "text", "label"))


def train(*files):
    call("train", *files, "--fast", "--no-report", "-o", "m.tellwhich")
    return tellwhich.load("m.tellwhich")


def ask(sheet, rows, *options, source="texts.csv"):
    call("predict", "m.tellwhich", source, "--to-label", rows, "-o", sheet, *options)


def fill_in(sheet, labels, rows=None):
    asked = read_csv(sheet)
    for row in asked[:rows]:
        row["label"] = labels[int(row["id"])]
    write_csv(sheet, [row.values() for row in asked], list(asked[0]))
    return asked[:rows]


def test_rounds_of_picks_leave_the_estimate_fair_and_ask_nothing_twice(here):
    data = topics(3000, clarity=0.7)
    files, asked = [partly_labelled(data, 60)], []
    for number in range(4):
        train(*files)
        files.append(f"sheet{number}.csv")
        ask(files[-1], 200)
        asked += fill_in(files[-1], data.labels)
    model = train(*files)
    assert len({row["id"] for row in asked} - set(map(str, range(60)))) == 800
    assert sum(row["label_origin"] == "random" for row in asked) == 200
    assert (model.record.rows, model.record.scored_rows) == (860, 260)
    assert model.estimate.low < accuracy(model, topics(3000, seed=1, clarity=0.7)) < model.estimate.high

    def share_right(origin):
        return np.mean([row["label"] == row["prediction"] for row in asked if row["label_origin"] == origin])

    assert share_right("picked") < share_right("random") - 0.1


def test_a_draw_that_passes_an_earlier_pick_counts_it(here):
    data = topics(300)
    train(partly_labelled(data, 30))
    ask("picks.csv", 100)
    fill_in("picks.csv", data.labels)
    assert train("texts.csv", "picks.csv").record.picked_rows == 75
    ask("draw.csv", 120, "--random")
    assert {row["label_origin"] for row in fill_in("draw.csv", data.labels)} == {"random"}

    lots = lots_of(FeatureStore(Inputs(data.texts)))
    last_drawn = max(lots[int(row["id"])] for row in read_csv("draw.csv"))
    assert train("texts.csv", "picks.csv", "draw.csv").record.scored_rows == 30 + (lots[30:] <= last_drawn).sum()


def test_a_half_finished_workbook_comes_back_beside_a_file_without_labels(here, model_file):
    data = topics(200, seed=3)
    write_csv("raw.csv", zip(range(200), data.texts, strict=True), ("id", "answer"))
    call("predict", model_file, "raw.csv", "--to-label", 80, "--random", "-o", "sheet.xlsx")
    book = openpyxl.load_workbook("sheet.xlsx")
    header, *rows = book.active.rows
    label = [cell.value for cell in header].index("label")
    for row in rows[:40]:
        row[label].value = f"{data.labels[int(row[0].value)].upper()} "
    book.save("sheet.xlsx")
    model = tellwhich.train(["raw.csv", "sheet.xlsx"], classes=NAMES, fast=True)
    assert (model.labels, model.record.scored_rows, len(set(model.data.unlabelled))) == (NAMES, 40, 160)


def test_texts_like_formulas_match_their_rows_again(here):
    data = topics(120)
    data = tellwhich.Dataset([f"@{text}" for text in data.texts], data.labels)
    train(partly_labelled(data, 30))
    ask("sheet.csv", 40)
    assert all(row["text"].startswith("'@") for row in fill_in("sheet.csv", data.labels))
    found = tellwhich.train(["texts.csv", "sheet.csv"], fast=True).data
    assert sorted(found.texts + found.unlabelled) == sorted(data.texts)


def test_in_a_sheet_of_tags_a_dash_is_none_and_an_empty_cell_is_unanswered(here):
    data = tagged(400)
    write_csv("old.csv", [(text, ",".join(tags)) for text, tags in zip(data.texts[:200], data.labels, strict=False)])
    write_csv("texts.csv", list(enumerate(data.texts))[200:], ("id", "text"))
    train("old.csv")
    ask("sheet.csv", 60)
    answered = fill_in("sheet.csv", [",".join(tags) or "-" for tags in data.labels], rows=30)
    assert "-" in [row["label"] for row in answered]
    found = tellwhich.train(["old.csv", "sheet.csv"], fast=True).data
    assert (found.classes, len(found), len(found.unlabelled)) == (NAMES, 230, 30)
    assert found.labels[200:] == [data.labels[int(row["id"])] for row in answered]


def test_a_sheet_has_no_gibberish_or_copies(here, model_file):
    chance = random.Random(0)
    texts = topics(300, seed=2).texts
    gibberish = [" ".join("".join(chance.choices(string.ascii_lowercase, k=7)) for _ in range(6)) for _ in range(20)]
    write_csv("texts.csv", [(text,) for text in [*texts, *gibberish, *map(str.upper, texts)]], ("text",))
    call("predict", model_file, "texts.csv", "--to-label", 100, "-o", "sheet.csv")
    asked = {row["text"].lower() for row in read_csv("sheet.csv")}
    assert len(asked) == 100
    assert asked <= set(texts)


def test_random_needs_a_number_of_rows(model_file):
    with pytest.raises(tellwhich.InputError, match="--to-label"):
        call("predict", model_file, "--say", "a text", "--random")


@given(st.lists(st.lists(st.sampled_from(FILLER), min_size=1).map(" ".join), min_size=2, max_size=20))
def test_a_text_has_the_same_turn_in_any_file(texts):
    together = lots_of(FeatureStore(Inputs(texts)))
    assert together.tolist() == [lots_of(FeatureStore(Inputs([f" {text.upper()}\n"])))[0] for text in texts]


@pytest.fixture
def sheet(here):
    """Return the data and the rows of a filled sheet, beside a file with 30 labels and its model."""
    data = topics(300)
    train(partly_labelled(data, 30))
    ask("sheet.csv", 100, "--random")
    return data, fill_in("sheet.csv", data.labels)


def rewrite(rows, path="sheet.csv"):
    write_csv(path, [row.values() for row in rows], list(rows[0]))


def test_a_filled_sheet_is_never_written_over(sheet):
    with pytest.raises(tellwhich.InputError, match="would be lost"):
        ask("sheet.csv", 20)
    assert read_csv("sheet.csv") == sheet[1]


@pytest.mark.parametrize(
    ("cell", "words"),
    [("billing; login", "Row 5 of sheet.csv has the labels"), ("Biling", "Row 5 of sheet.csv.*the class 'billing'")],
)
def test_a_slip_is_named_rather_than_changing_the_task(sheet, cell, words):
    _, rows = sheet
    rows[3]["label"] = cell
    rewrite(rows)
    with pytest.raises(tellwhich.InputError, match=words):
        train("texts.csv", "sheet.csv")


def test_a_question_mark_or_a_dash_is_no_class_but_a_new_name_is(sheet):
    _, rows = sheet
    rows[0]["label"], rows[1]["label"], rows[2]["label"] = "?", "–", "praise"
    rewrite(rows)
    model = train("texts.csv", "sheet.csv")
    assert (model.labels, model.record.rows) == ([*NAMES, "praise"], 128)


@pytest.mark.parametrize(("order", "scored_rows"), [("id", 80), ("confidence", 30), ("prediction", 30)])
def test_half_of_a_sheet_sorted_by_the_model_s_answers_does_not_score(sheet, order, scored_rows):
    rows = sorted(sheet[1], key=lambda row: row[order])
    rewrite(rows[:50] + [row | {"label": ""} for row in rows[50:]])
    record = train("texts.csv", "sheet.csv").record
    assert (record.rows, record.scored_rows) == (80, scored_rows)


def test_a_later_sheet_s_label_replaces_the_earlier_one(sheet):
    _, rows = sheet
    rewrite([rows[0] | {"label": "praise", "label_origin": "picked"}], "again.csv")
    data = tellwhich.train(["texts.csv", "sheet.csv", "again.csv"], fast=True).data
    place = data.texts.index(rows[0]["text"])
    assert (len(data), data.labels[place]) == (130, "praise")
    assert not data.origins.any()  # The row was drawn fairly all the same.


def test_a_sheet_without_its_origins_or_its_labels_is_pointed_out(sheet):
    _, rows = sheet
    rewrite([row | {"label": ""} for row in rows])
    notices = tellwhich.train(["texts.csv", "sheet.csv"], fast=True).data.notices
    assert "sheet.csv has no labels: nothing is written in 'label'." in notices
    rewrite([{name: cell for name, cell in row.items() if name != "label_origin"} for row in rows])
    model = tellwhich.train(["texts.csv", "sheet.csv"], fast=True)
    assert "no label_origin" in " ".join(model.data.notices) and model.record.picked_rows == len(rows)


def test_checking_picked_rows_leaves_them_picked(here, model_file):
    data = topics(60, seed=4)
    write_csv("a.csv", zip(data.texts, data.labels, ["picked"] * 60, strict=True), ("text", "label", "label_origin"))
    for _ in range(2):  # The same sheet again loses nothing.
        call("predict", model_file, "a.csv", "--to-label", 20, "--random", "-o", "sheet.csv")
    assert {row["label_origin"] for row in read_csv("sheet.csv")} == {"picked"}


@pytest.mark.parametrize("column", ["label", "llm"])
def test_guesses_never_come_back_from_a_sheet_as_a_person_s_labels(here, column):
    data = topics(300)
    write_csv(
        "texts.csv", zip(range(300), data.texts, ["login"] * 30 + data.labels[30:], strict=True), ("id", "text", column)
    )
    answers = train("texts.csv", "--guesses", column).columns.label[0]
    ask("sheet.csv", 100, "--random")
    assert train("texts.csv", "sheet.csv", "--guesses", column).estimate is None

    rows = [row | {answers: data.labels[int(row["id"])]} for row in read_csv("sheet.csv")]
    rewrite([{name: cell for name, cell in row.items() if name != column} for row in rows])
    graded = train("texts.csv", "sheet.csv", "--guesses", column).record.guesser
    assert graded.guesser.value == pytest.approx(np.mean([row[column] == row[answers] for row in rows]))
    with pytest.raises(tellwhich.InputError, match="--guesses"):
        train("texts.csv", "sheet.csv")
