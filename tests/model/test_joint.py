import json
import pickle
import random

import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient
from in_process import call
from samples import SHARED, needs_shared, read_csv, run, two_columns

import tellwhich
from tellwhich.deploy.server import create_app
from tellwhich.features.encoder.frozen import Encoder

BOTH = ["Team", "Topic"]


@pytest.fixture(scope="module")
def joint():
    return tellwhich.train(two_columns(1200), label=BOTH, fast=True)


@pytest.fixture(scope="module")
def new():
    return two_columns(2000, seed=1)


def accuracy(said, truth):
    return np.mean(np.array(said) == np.array(truth))


def test_nested_answers_always_agree_and_lose_nothing(joint, new):
    alone = {name: tellwhich.train(two_columns(1200), label=name, fast=True).predict(new["text"]) for name in BOTH}
    together = pd.DataFrame(joint.predict(new["text"]))
    assert not all(topic.startswith(team) for team, topic in zip(*alone.values(), strict=True))
    assert all(topic.startswith(team) for team, topic in together.values)
    for name in BOTH:
        real = accuracy(together[name], new[name])
        assert real > accuracy(alone[name], new[name]) - 0.005
        assert joint.estimate[name].low < real < joint.estimate[name].high
        assert joint[name].predict(new["text"]) == together[name].tolist()
        assert tellwhich.evaluate(joint, new)[name].estimate.value == pytest.approx(real, abs=0.002)


def test_unrelated_columns_answer_as_their_own_models_do(new):
    table = two_columns(600).assign(Mood=random.Random(0).choices(["calm", "cross"], k=600))
    model = tellwhich.train(table, label=["Team", "Mood"], fast=True)
    alone = tellwhich.train(table, label="Team", fast=True)
    assert model.to_dict()["nested"] == {} and model.estimate["Team"] == alone.estimate
    assert np.array_equal(model.predict_proba(new["text"])["Team"], alone.predict_proba(new["text"]))


def test_rows_may_lack_a_label_and_each_text_is_embedded_once(checkpoint, monkeypatch):
    table, texts, embed = two_columns(500), [], Encoder.run
    table.loc[:99, "Team"], table.loc[100:149, "Topic"] = None, None
    monkeypatch.setattr(Encoder, "run", lambda self, tokens: texts.extend(tokens) or embed(self, tokens))
    options = {
        "family": "encoder",
        "encoder": checkpoint,
        "cache": False,
        "settings": {"head": "logistic", "shuffles": 1},
    }
    model = tellwhich.train(table, label=BOTH, **options)
    assert model.to_dict()["rows"] == {"Team": 400, "Topic": 450}
    assert 500 < len(texts) <= 1000  # Each as it was written, and shuffled.
    alone = tellwhich.train(table, label="Team", **options)
    assert model.estimate["Team"].value == pytest.approx(alone.estimate.value, abs=0.1)
    texts.clear()
    model.predict(table["text"][:50])
    assert len(texts) == 50


def test_a_class_that_is_never_divided_gets_no_inner_answer(new, here):
    table = two_columns(1200)
    table.loc[table["Team"] == "login", "Topic"] = None
    tellwhich.train(table, label=BOTH, fast=True).save("m.tellwhich")
    new[["text"]].to_csv("a.csv", index=False)
    call("predict", "m.tellwhich", "a.csv", "--top-k", 1, "--precision", 0.8, "-o", "b.csv")
    rows = read_csv("b.csv")
    assert all((row["prediction_Team"] == "login") == (row["prediction_Topic"] == "") for row in rows)
    assert 0.2 < np.mean([row["prediction_Topic"] == "" for row in rows]) < 0.45


def test_saving_pickling_planning_and_reading_first_change_nothing(joint, new, here):
    joint.save("m.tellwhich")
    again = tellwhich.train(two_columns(1200), plan="m.tellwhich")
    from_read = tellwhich.train(tellwhich.read(two_columns(1200), label=BOTH), fast=True)
    for other in (tellwhich.load("m.tellwhich"), pickle.loads(pickle.dumps(joint)), again, from_read):
        assert (other.predict(new["text"]), other.estimate) == (joint.predict(new["text"]), joint.estimate)


def test_the_commands_take_it(new, here, tab):
    contents = two_columns(900).to_csv(index=False)
    options = ["--label", "Team", "--label", "Topic", "--fast", "-o", "m.tellwhich", "--suspects", "s.csv"]
    assert run("train", "-", *options, input=contents).stdout.count("Expect accuracy") == 2
    assert {row["column"] for row in read_csv("s.csv")} == set(BOTH)
    tab.goto((here / "m.html").as_uri())
    assert {"Team: scores", "Topic: scores"} <= set(tab.locator("h2").all_text_contents())
    ids = tab.eval_on_selector_all("[id]", "found => found.map(own => own.id)")
    assert len(ids) == len(set(ids)) and not tab.problems

    new.drop(columns="Topic").to_csv("a.csv", index=False)
    call("predict", "m.tellwhich", "a.csv", "--precision", 0.8, "-o", "b.csv")
    added = ["prediction_Team", "confidence_Team", "prediction_Topic", "confidence_Topic", "review", "unfamiliar"]
    assert list(read_csv("b.csv")[0]) == ["text", "Team", *added]
    scores = json.loads(call("evaluate", "m.tellwhich", "a.csv", "--json", "--report", "e.html").stdout)
    assert list(scores["columns"]) == ["Team"] and "'Topic' has no score" in scores["notices"][0]
    call("count", "m.tellwhich", "a.csv", "-o", "c.csv", "--report", "c.html")
    counted = {(row["column"], row["label"]): int(row["rows"]) for row in read_csv("c.csv")}
    assert len(counted) == 9 and counted["Team", "login"] == (new["Team"] == "login").sum()
    assert "'Topic' divides 'Team'" in call("info", "m.tellwhich").stdout


def test_a_sheet_asks_for_every_column(joint, new, here):
    joint.save("m.tellwhich")
    two_columns(1200).to_csv("old.csv", index=False)
    new[["text"]].to_csv("a.csv", index=False)
    call("predict", "m.tellwhich", "a.csv", "--to-label", 60, "-o", "sheet.csv")
    sheet = pd.read_csv("sheet.csv")
    assert list(sheet)[-3:] == [*BOTH, "label_origin"]
    sheet["Team"] = sheet["text"].map(dict(zip(new["text"], new["Team"], strict=True)))
    sheet.to_csv("sheet.csv", index=False)
    assert tellwhich.train(["old.csv", "sheet.csv"], plan=joint).to_dict()["rows"] == {"Team": 1260, "Topic": 1200}


def test_one_column_can_be_routed_and_corrected_by_itself(joint, new, here):
    joint.save("m.tellwhich")
    two_columns(1200).to_csv("old.csv", index=False)
    new[["text"]].to_csv("a.csv", index=False)
    call("predict", "m.tellwhich", "a.csv", "--label", "Team", "--precision", 0.97, "--only-review", "-o", "sheet.csv")
    sheet = pd.read_csv("sheet.csv")
    sheet["Team"] = sheet["text"].map(dict(zip(new["text"], new["Team"], strict=True)))
    sheet.to_csv("sheet.csv", index=False)
    rows = tellwhich.train(["old.csv", "sheet.csv"], plan=joint).to_dict()["rows"]
    assert 0 < len(sheet) < 1000 and rows == {"Team": 1200 + len(sheet), "Topic": 1200}
    counts = tellwhich.count(joint, ["a.csv", "sheet.csv"])
    assert [counts[name].to_dict()["checked_rows"] for name in BOTH] == [len(sheet), 0]
    tellwhich.write_report(joint["Topic"], "topic.html")


def test_people_s_outer_labels_say_where_an_inner_one_applies(new):
    def without_login_topics(table):
        return table.assign(Topic=table["Topic"].where(table["Team"] != "login"))

    model = tellwhich.train(without_login_topics(two_columns(1200)), label=BOTH, fast=True)
    counted = tellwhich.count(model, without_login_topics(new))["Topic"].shares
    assert {own["label"]: own["rows"] for own in counted} == dict(without_login_topics(new)["Topic"].value_counts())
    only_login = without_login_topics(new[new["Team"] == "login"])
    assert "'Topic' has no shares" in tellwhich.count(model, only_login).summary()


def test_the_server_answers_for_each_column(joint, new):
    text = new["text"][0]
    with TestClient(create_app(joint), base_url="http://127.0.0.1") as client:
        (scores,) = client.post("/predict", json={"inputs": text, "parameters": {"top_k": 1}}).json()
        info = client.get("/info").json()
    assert {score["column"]: score["label"] for score in scores} == joint.predict(text)
    assert info["labels"] == joint.labels and "about as common" in info["review"]


@needs_shared
def test_the_whole_routine_on_complaints_takes_only_commands_and_a_spreadsheet(here):
    every = pd.read_csv(SHARED / "data/jobs/complaints.csv", dtype=str, keep_default_na=False)
    dates = pd.to_datetime(every["Date received"])
    early, later, newest = (
        every[dates < "2019-04"],
        every[dates.between("2019-04", "2019-09")],
        every[dates > "2019-09"],
    )
    early.to_csv("early.csv", index=False)
    later.drop(columns=["Product", "Issue"]).to_csv("later.csv", index=False)
    newest.to_csv("newest.csv", index=False)
    merged = {"Credit card": "Credit card or prepaid card", "Bank account or service": "Checking or savings account"}
    renames = [word for old, name in merged.items() for word in ("--rename", f"{old}={name}")]

    run("train", "early.csv", "--label", "Product", "--label", "Issue", *renames, "--fast", "-o", "first.tellwhich")
    run("predict", "first.tellwhich", "later.csv", "--precision", 0.9, "--only-review", "-o", "review.xlsx")
    sheet = pd.read_excel("review.xlsx", dtype=str, engine="openpyxl")
    for name in ("Product", "Issue"):
        sheet[name] = sheet["Complaint ID"].map(every.set_index("Complaint ID")[name])
    sheet.to_excel("review.xlsx", index=False)
    run("train", "early.csv", "review.xlsx", "--plan", "first.tellwhich", "-o", "second.tellwhich")
    compared = json.loads(
        run("evaluate", "second.tellwhich", "newest.csv", "--against", "first.tellwhich", "--json").stdout
    )
    files = ["early.csv", "later.csv", "newest.csv", "review.xlsx"]
    run(
        "count",
        "second.tellwhich",
        *files,
        "--time",
        "Date received",
        "--per",
        "year",
        "-o",
        "shares.csv",
        "--report",
        "s.html",
    )

    assert set(merged).isdisjoint(tellwhich.load("second.tellwhich").labels["Product"])
    assert [own["against"]["rows"] > 100 for own in compared["columns"].values()] == [True, True]
    with_text = every["Consumer complaint narrative"] != ""
    truth = pd.crosstab(dates.dt.year[with_text].astype(str), every["Product"].replace(merged), normalize="index")
    shares = [row for row in read_csv("shares.csv") if row["column"] == "Product"]
    assert {row["Date received"] for row in shares} == set(truth.index)
    assert all(
        float(row["low"]) <= truth.loc[row["Date received"], row["label"]] <= float(row["high"]) for row in shares
    )
    assert "<svg" in (here / "s.html").read_text()
