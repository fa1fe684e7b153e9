"""The coded file, and what the other commands make of it."""

from pathlib import Path

import pandas as pd
import pytest
from in_process import call
from samples import NAMES, read_csv, tagged, topics, write_csv

import tellwhich
from tellwhich.data.origins import Origin
from tellwhich.labelling.coded_file import Guess, write_coded_file
from tellwhich.labelling.finishing import Finishing


def finished(person, digests, name="coded.csv"):
    desk = person.desk
    return Finishing(desk.source, desk.coding, Path(name), None, False, digests, digests.append).run()


def test_the_model_s_own_guesses_do_not_flatter_a_later_score(sit):
    data = topics(1200, clarity=0.3)
    truth = dict(zip(data.texts, data.labels, strict=True))
    person = sit(write_csv("texts.csv", list(enumerate(data.texts)), ("id", "text")), NAMES)
    person.answer(truth.get, 400)
    results = finished(person, [])
    guessed = [row for row in read_csv("coded.csv") if row["label_origin"] == "guessed"]
    true_accuracy = sum(row["label"] == truth[row["text"]] for row in guessed) / len(guessed)
    again = tellwhich.train("coded.csv")
    assert (len(guessed), again.record.rows, again.estimate) == (800, 400, results.model.estimate)
    assert again.estimate.low < true_accuracy < again.estimate.high


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".jsonl", ".parquet"])
@pytest.mark.parametrize("multi_label", [False, True])
def test_awkward_names_come_back_from_every_format(sit, suffix, multi_label):
    names = ["=SUM(A1)", "late, or lost", "@team", "007"]
    texts = ["-5 stars", "@bob hello there", "a parcel was lost", "", "another text here", "left for the model"]
    truth = dict(zip([*texts[:3], texts[4]], names, strict=True))
    rows = [(text, ["North", "South"][place % 2], 0.5) for place, text in enumerate(texts)]
    write_csv("texts.csv", rows, ("answer", "category", "confidence"))
    person = sit("texts.csv", names, multi_label, text="answer", label="Q7 theme")
    written = person.desk.source.texts.written
    for text, name in truth.items():
        person.desk.change("one", written.index(text), person.ids(name), person.desk.ledger.newest)
    guess = Guess((names[0],) if multi_label else names[0], 0.25)
    write_coded_file(person.desk.source, person.desk.coding, {written.index(texts[5]): guess}, Path(f"coded{suffix}"))

    data = tellwhich.read(f"coded{suffix}")
    assert dict(zip(data.texts, data.labels, strict=True)) == {
        text: (name,) if multi_label else name for text, name in truth.items()
    }
    assert data.unlabelled == [texts[5]]
    assert sit(f"coded{suffix}", journal="again.sqlite").labels() == {text: [name] for text, name in truth.items()}


def test_the_input_s_columns_pass_through_with_their_types(sit):
    data = topics(60)
    frame = pd.DataFrame(
        {"label": None, "text": data.texts, "seats": range(60), "on": pd.date_range("2026", periods=60)}
    )
    frame.to_parquet("texts.parquet")
    person = sit("texts.parquet", NAMES)
    person.answer(dict(zip(data.texts, data.labels, strict=True)).get, 60)
    write_coded_file(person.desk.source, person.desk.coding, {}, Path("coded.parquet"))
    coded = pd.read_parquet("coded.parquet")
    assert list(coded) == ["text", "seats", "on", "label", "label_origin", "confidence", "tellwhich_guess_label"]
    assert coded[["text", "seats", "on"]].equals(frame.drop(columns="label"))
    assert coded["label"].tolist() == data.labels


def test_several_labels_are_trained_on_and_counted_as_they_are(sit):
    data = tagged(400)
    person = sit(write_csv("texts.csv", list(enumerate(data.texts)), ("id", "text")), NAMES, multi_label=True)
    person.answer(dict(zip(data.texts, data.labels, strict=True)).get, 200)
    results = finished(person, [])
    model = tellwhich.train("coded.csv", fast=True)
    assert model.multi_label and model.record.rows == 200
    for share in results.counts.shares:
        assert share["low"] < sum(share["label"] in own for own in data.labels) / 400 < share["high"]


def test_a_search_for_one_of_several_labels_does_not_deny_the_others(sit):
    data = tagged(900)
    truth = dict(zip(data.texts, data.labels, strict=True))
    person = sit(write_csv("texts.csv", list(enumerate(data.texts)), ("id", "text")), NAMES, multi_label=True)
    written = person.desk.source.texts.written
    person.label_many([place for place, text in enumerate(written) if "billing" in truth[text]], "billing")
    person.answer(truth.get, 300)
    results = finished(person, [])
    searched = [
        row for row in read_csv("coded.csv") if row["tellwhich_guess_label"] and row["label_origin"] != "guessed"
    ]
    assert all("billing" in row["label"] and row["label_origin"] == "picked" for row in searched)
    with_login = [row for row in searched if "login" in truth[row["text"]]]
    assert sum("login" in row["label"] for row in with_login) > 0.8 * len(with_login) > 50
    assert tellwhich.train("coded.csv", fast=True).record.rows == 300
    assert tellwhich.count(results.model, "coded.csv").shares == results.counts.shares
    billing = next(own for own in results.counts.shares if own["label"] == "billing")
    assert billing["share"] >= sum("billing" in own for own in data.labels) / 900 - 1e-6
    assert sit("coded.csv", journal="again.sqlite").labels() == {
        text: sorted(names) for text, names in person.labels().items()
    }

    call("predict", "coded.tellwhich", "coded.csv", "--to-label", 60, "--random", "-o", "sheet.csv")
    sheet = [row | {"label": ",".join(truth[row["text"]]) or "-"} for row in read_csv("sheet.csv")]
    write_csv("sheet.csv", [row.values() for row in sheet], sheet[0])
    assert tellwhich.train(["coded.csv", "sheet.csv"], fast=True).record.rows == 360


@pytest.mark.parametrize("multi_label", [False, True])
def test_a_guess_that_is_corrected_in_a_spreadsheet_counts_but_a_renamed_class_does_not(sit, multi_label):
    texts = topics(60).texts
    person = sit(write_csv("texts.csv", list(enumerate(texts)), ("id", "text")), NAMES, multi_label)
    guesses = {place: Guess(NAMES[place % 2], 0.5) for place in range(60)}
    write_coded_file(person.desk.source, person.desk.coding, guesses, Path("coded.csv"))
    rows = read_csv("coded.csv")
    corrected = next(row for row in rows if "billing" in row["label"])
    corrected["label"] = "login, billing"
    for row in rows:
        row["label"] = row["label"].replace("delivery", "shipping")
    columns = ["id", "text", "label", "notes", "label_origin", "confidence", "tellwhich_guess_label"]
    data = tellwhich.read(write_csv("coded.csv", [[row.get(name, "ok") for name in columns] for row in rows], columns))
    assert data.texts == [corrected["text"]] and data.count_of(Origin.PICKED) == 1
    assert data.labels == [("login", "billing") if multi_label else "login, billing"]


def test_counts_are_less_sure_where_the_guessed_rows_are_copies_of_few_texts(sit):
    data = topics(1100, clarity=0.5)
    truth = dict(zip(data.texts, data.labels, strict=True))
    person = sit(write_csv("texts.csv", list(enumerate(data.texts)), ("id", "text")), NAMES)
    person.desk.tabs.heard_from("one").only_random = True
    person.answer(truth.get, 300)
    model = finished(person, []).model
    rows = read_csv("coded.csv")
    labelled, guessed = ([row for row in rows if row["label_origin"] == own] for own in ("random", "guessed"))

    def width(others):
        path = write_csv("counted.csv", [row.values() for row in [*labelled, *others]], rows[0])
        return sum(share["high"] - share["low"] for share in tellwhich.count(model, path).shares)

    # The model's own errors vary as 1/300 + 1/800 with different texts, and as 1/300 + 1/80 with ten copies of each.
    assert width(guessed[:80] * 10) > 1.3 * width(guessed)


def test_a_name_that_looks_like_two_stays_one_and_a_row_with_no_text_keeps_its_label(sit):
    names, texts = ["price", "staff", "price, staff"], topics(30).texts
    person = sit(write_csv("texts.csv", [*((text, "") for text in texts), ("", "no answer")]), names)
    person.answer(lambda text: names[texts.index(text) % 3], 30)
    assert sorted(finished(person, []).model.labels) == sorted(names) == tellwhich.read("coded.csv").classes
    assert read_csv("coded.csv")[-1]["label"] == "no answer"


def test_labels_are_written_although_no_model_can_be_and_an_edited_file_is_left_alone(sit):
    person = sit(write_csv("texts.csv", list(enumerate(topics(20).texts)), ("id", "text")), NAMES)
    person.answer(lambda _: "login", 5)
    digests = []
    assert "A model needs two classes" in finished(person, digests).notices[-1]
    assert [row["label"] for row in read_csv("coded.csv")].count("login") == 5
    assert list(finished(person, digests).files) == [Path("coded.csv")]

    Path("coded.csv").write_text("my own corrections")
    assert list(finished(person, digests).files) == [Path("coded-2.csv")]
    assert Path("coded.csv").read_text() == "my own corrections"
