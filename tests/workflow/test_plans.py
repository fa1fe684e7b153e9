import pytest
from samples import topics, write_csv

import tellwhich
from tellwhich import InputError
from tellwhich.data import reading

HEADER = ("text", "label", "team", "amount", "customer")


def tickets(path, rows, header=HEADER):
    data = topics(rows)
    teams = [f"team {label}" for label in data.labels]
    cells = zip(data.texts, ["low", "high"] * rows, teams, range(rows), [n // 5 for n in range(rows)], strict=False)
    return write_csv(path, [row[: len(header)] for row in cells], header)


def test_a_plan_reads_the_same_columns_and_cleans_alike(tmp_path):
    options = {"label": "team", "feature": "amount", "group": "customer", "clean": "email"}
    first = tellwhich.train(tickets(tmp_path / "a.csv", 300), fast=True, **options)
    first.save(tmp_path / "m")
    again = tellwhich.train(tmp_path / "a.csv", plan=tmp_path / "m")
    assert (again.labels, again.columns, again.clean, again.estimate) == (
        first.labels,
        first.columns,
        "email",
        first.estimate,
    )
    with pytest.raises(InputError, match="'customer'"):
        tellwhich.train(tickets(tmp_path / "b.csv", 300, HEADER[:4]), plan=first)
    with pytest.raises(InputError, match="'amount'"):
        tellwhich.train(topics(300), plan=first)


def test_a_plan_gives_the_encoder_all_of_a_larger_file(checkpoint):
    first = tellwhich.train(topics(300), family="encoder", encoder=checkpoint)
    assert tellwhich.train(topics(500), plan=first).record.scored_rows == 500


def test_a_plan_streams_every_member_that_was_streamed(tmp_path, monkeypatch):
    for name, value in (("MEMORY_ROWS", 500), ("SAMPLE_ROWS", 400), ("BATCH_ROWS", 200)):
        monkeypatch.setattr(reading, name, value)
    path, texts = write_csv(tmp_path / "t.csv", topics(2000, clarity=0.6)), topics(50, seed=1).texts
    first = tellwhich.train(path, family=["naive-bayes", "svm"])
    assert tellwhich.train(path, plan=first).predict_proba(texts) == pytest.approx(first.predict_proba(texts))
