"""Picked and guessed rows teach a model, and never score it."""

import pytest
from samples import NAMES, accuracy, topics, write_csv

import tellwhich
from tellwhich import Dataset, InputError
from tellwhich.data import reading


def wrong(label):
    return NAMES[NAMES.index(label) - 1]


@pytest.mark.parametrize("origin", ["picked", "guessed"])
def test_only_random_rows_score(origin):
    data = topics(700, clarity=1)
    labels = data.labels[:600] + list(map(wrong, data.labels[600:]))
    model = tellwhich.train(Dataset(data.texts, labels, origins=["random"] * 600 + [origin] * 100), fast=True)
    assert model.record.scored_rows == 600
    assert model.estimate.low > 6 / 7  # No model could score so much on all the rows.
    assert model.estimate.low < accuracy(model, topics(1000, seed=1, clarity=1))


@pytest.mark.parametrize("origin", ["picked", "guessed"])
def test_without_random_rows_there_is_no_score(origin):
    data = topics(300)
    model = tellwhich.train(Dataset(data.texts, data.labels, origins=[origin] * 300), fast=True)
    assert model.estimate is None
    assert all(candidate.score is None for candidate in model.record.candidates)
    assert accuracy(model, topics(300, seed=1)) > 0.7


def test_evaluate_leaves_out_picked_and_guessed_rows(model):
    data = topics(300, seed=1)
    labels = data.labels[:100] + list(map(wrong, data.labels[100:]))
    mixed = Dataset(data.texts, labels, origins=["random"] * 100 + ["picked", "guessed"] * 100)
    assert tellwhich.evaluate(model, mixed).estimate.value == pytest.approx(accuracy(model, data.take(range(100))))


@pytest.mark.parametrize("layout", ["two columns", "origins", "two files"])
def test_the_guesser_is_graded_on_the_checked_rows(here, layout):
    data = topics(600)
    guesses = [wrong(label) if row % 4 == 0 else label for row, label in enumerate(data.labels)]
    rows = [(*row, place < 100) for place, row in enumerate(zip(data.texts, data.labels, guesses, strict=True))]
    files, options = ["a.csv"], {}
    if layout == "two columns":
        write_csv("a.csv", [(text, label * seen, guess) for text, label, guess, seen in rows], ("text", "label", "llm"))
        options = {"guesses": "llm"}
    elif layout == "origins":
        cells = [(text, *((label, "random") if seen else (llm, "guessed")), llm) for text, label, llm, seen in rows]
        write_csv("a.csv", cells, ("text", "label", "label_origin", "llm"))
    else:
        write_csv("a.csv", [(text, llm, "guessed") for text, _, llm, _ in rows], ("text", "label", "label_origin"))
        files.append(write_csv("b.csv", data.take(range(100))))
    model = tellwhich.train(files, fast=True, **options)
    graded = model.record.guesser
    assert (model.record.scored_rows, model.record.guessed_rows, graded.rows) == (100, 500, 100)
    # Wilson's interval for 75 of 100.
    assert (graded.guesser.value, graded.guesser.low, graded.guesser.high) == pytest.approx(
        (0.75, 0.657, 0.825), abs=1e-3
    )
    assert graded.model.value == pytest.approx(model.estimate.value)


def test_a_guess_that_is_no_class_is_dropped_and_counts_as_wrong(here):
    data = topics(300)
    guesses = ["unsure" if row % 10 == 0 else label for row, label in enumerate(data.labels)]
    checked = data.labels[:100] + [""] * 200
    write_csv("a.csv", zip(data.texts, checked, guesses, strict=True), ("text", "label", "llm"))
    model = tellwhich.train("a.csv", guesses="llm", classes=NAMES, fast=True)
    assert model.labels == NAMES
    assert model.record.guesser.guesser.value == pytest.approx(0.9)
    unnamed = tellwhich.train("a.csv", guesses="llm", fast=True)
    assert any("Only guesses have the label 'unsure'" in notice for notice in unnamed.data.notices)


def test_an_unknown_origin_names_its_row(here):
    write_csv("a.csv", [("a text", "x", "Random "), ("another", "y", "gpt")], ("text", "label", "label_origin"))
    with pytest.raises(InputError, match="row 3 is 'gpt'"):
        tellwhich.read("a.csv")


def test_a_plan_and_evaluate_remember_which_column_holds_guesses(here):
    write_csv("a.csv", topics(300), ("text", "llm"))
    model = tellwhich.train("a.csv", guesses="llm", fast=True)
    assert tellwhich.train("a.csv", plan=model).estimate is None
    with pytest.raises(InputError, match="--label"):
        tellwhich.evaluate(model, "a.csv")


def test_a_few_guesses_with_several_labels_do_not_change_the_task(here):
    data = topics(300)
    guesses = data.labels[:290] + ["billing, login"] * 10
    write_csv("a.csv", zip(data.texts, data.labels[:40] + [""] * 260, guesses, strict=True), ("text", "label", "llm"))
    model = tellwhich.train("a.csv", guesses="llm", fast=True)
    assert (model.multi_label, model.labels, model.record.rows) == (False, NAMES, 290)


def test_validation_needs_random_rows():
    data = topics(100)
    with pytest.raises(InputError, match="drawn at random"):
        tellwhich.validate(Dataset(data.texts, data.labels, origins=["guessed"] * 99 + ["random"]))


@pytest.mark.parametrize("checked_rows", [0, 100])
def test_every_checked_row_of_a_file_too_large_for_memory_is_kept(here, monkeypatch, checked_rows):
    monkeypatch.setattr(reading, "MEMORY_ROWS", 2000)
    monkeypatch.setattr(reading, "SAMPLE_ROWS", 1000)
    data = topics(3000)
    if checked_rows:
        checked = [label * (row % 30 == 0) for row, label in enumerate(data.labels)]
        write_csv("a.csv", zip(data.texts, data.labels, checked, strict=True), ("text", "llm", "label"))
    else:
        write_csv("a.csv", data, ("text", "llm"))
    model = tellwhich.train("a.csv", guesses="llm", fast=True)
    assert model.record.scored_rows == checked_rows
    assert 900 < model.record.guessed_rows <= 1000


def test_guesses_count_for_less_in_shards_too(here, monkeypatch):
    monkeypatch.setattr(reading, "MEMORY_ROWS", 2000)
    monkeypatch.setattr(reading, "SAMPLE_ROWS", 1000)
    data = topics(6000, clarity=1)
    rows = [
        (text, label, "random") if row % 5 < 2 else (text, wrong(label), "guessed")
        for row, (text, label) in enumerate(zip(data.texts, data.labels, strict=True))
    ]
    model = tellwhich.train(write_csv("a.csv", rows, ("text", "label", "label_origin")), fast=True)
    assert accuracy(model, topics(300, seed=1, clarity=1)) > 0.5  # By weight, 2 right labels meet 0.9 wrong ones.
