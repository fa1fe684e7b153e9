"""What `predict` says about each row, and about the run."""

import json
import random
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from in_process import call
from samples import CUES, paraphrases, read_csv, run, tagged, topics, write_csv

import tellwhich
from tellwhich import InputError

LOGIN = " ".join(CUES["login"][:3])


def records(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def test_an_empty_text_gets_no_answer_and_is_counted(here, model, model_file):
    texts = [LOGIN, "", " \t\u3000", *topics(20, seed=3).texts]
    write_csv("in.csv", enumerate(texts), ["id", "text"])
    options = ["--precision", 0.9, "--top-k", 2, "--explain"]
    said = call("predict", model_file, "in.csv", "-o", "o.csv", *options).stderr
    rows = read_csv("o.csv")
    for row in rows[1:3]:
        assert {name: cell for name, cell in list(row.items())[2:] if cell} == {"review": "true"}
    assert [row["prediction"] for row in rows[3:]] == model.predict(texts[3:])
    assert "2 rows with an empty text" in said
    assert f"Marked {sum(row['review'] == 'true' for row in rows)} of 23 rows" in said
    assert model.predict("") in model.labels


def test_answers_keep_their_types_when_every_text_is_empty(here, model_file):
    write_csv("in.csv", [(1, ""), (2, " ")], ["id", "text"])
    call("predict", model_file, "in.csv", "-o", "o.parquet", "--precision", 0.9)
    table = pq.read_table("o.parquet").drop_columns(["id", "text"])
    assert table.schema.types == [pa.string(), pa.float64(), pa.bool_(), pa.bool_()]
    assert table.to_pylist() == [{"prediction": None, "confidence": None, "review": True, "unfamiliar": None}] * 2


def test_a_pair_is_empty_only_if_both_texts_are(here):
    tellwhich.train(paraphrases(100), fast=True).save("m")
    write_csv("in.csv", [(1, "", LOGIN), (2, "", " "), (3, LOGIN, "")], ["id", "text", "text_pair"])
    call("predict", "m", "in.csv", "-o", "o.jsonl")
    assert [row["prediction"] is None for row in records("o.jsonl")] == [False, True, False]


@pytest.fixture(scope="module")
def with_commas(tmp_path_factory):
    names = {"billing": "bills, refunds", "delivery": 'post; "parcels"', "login": "login"}
    data = tagged(300)
    data = tellwhich.Dataset(data.texts, [[names[tag] for tag in tags] for tags in data.labels])
    model, path = tellwhich.train(data, fast=True), tmp_path_factory.mktemp("tags") / "m"
    model.save(path)
    return data, model, path


@pytest.mark.parametrize("name", ["o.csv", "o.tsv", "o.xlsx", "o.jsonl", "o.parquet"])
def test_labels_that_hold_commas_read_back_as_the_same_labels(here, with_commas, name):
    data, model, path = with_commas
    truth = [json.dumps(tags) for tags in data.labels]
    write_csv("in.csv", zip(data.texts, truth, strict=True))
    call("predict", path, "in.csv", "-o", name)
    predicted = model.predict(data.texts)
    assert tellwhich.read(name, text="text", label="prediction").labels == predicted
    scored = json.loads(call("evaluate", name, "--label", "label", "--predicted", "prediction", "--json").stdout)
    right = [set(said) == set(true) for said, true in zip(predicted, data.labels, strict=True)]
    assert scored["accuracy"] == pytest.approx(sum(right) / len(right))


def test_suspects_with_commas_in_their_labels_are_written_as_lists(here, with_commas):
    data, _, path = with_commas
    shuffled = random.Random(0).sample(data.labels, len(data))
    write_csv("in.csv", zip(data.texts, map(json.dumps, shuffled), strict=True))
    call("evaluate", path, "in.csv", "--suspects", "s.csv")
    rows = read_csv("s.csv")
    assert len(rows) > 20
    assert all(set(json.loads(row["label"])) == set(shuffled[int(row["row"]) - 2]) for row in rows)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("in.csv --label label", "--label"),
        ("in.csv --feature id", "not trained with the extra column 'id'"),
        ("in.csv --pair id", "single texts"),
        ("in.csv --to-label 5 --parts csv --workers 1 -o out", "--to-label"),
        ("--say hello --text text", "--text"),
        ("--say hello --separator ;", "--separator"),
        ("--say hello --encoding cp1252", "--encoding"),
        ("--say hello --no-header", "--no-header"),
        ("--say hello --sheet One", "--sheet"),
    ],
)
def test_an_option_that_would_have_no_effect_is_refused(here, model_file, options, words):
    write_csv("in.csv", [(1, LOGIN, "login")], ["id", "text", "label"])
    with pytest.raises(InputError, match=words):
        call("predict", model_file, *options.split())


def test_cells_that_should_be_numbers_and_are_not_are_counted(here):
    data = topics(90)
    tellwhich.train(tellwhich.Dataset(data.texts, data.labels, features={"sum": range(90)}), fast=True).save("m")
    write_csv("t.csv", [("a b", "12"), ("a b", "about 12"), ("a b", "")], ("text", "sum"))
    assert "Read 1 cell of 'sum' as missing" in run("predict", "m", "t.csv").stderr
