import json

import pandas as pd
import pytest
from in_process import call
from samples import read_csv, tagged, topics, write_csv

import tellwhich
from tellwhich.data import reading


@pytest.fixture
def old(here):
    data = topics(300)
    table = pd.DataFrame({"id": range(300), "customer": [n // 3 for n in range(300)], "text": data.texts})
    table.assign(label=data.labels).to_csv("old.csv", index=False)
    return data


def trained_on(*files, **options):
    return tellwhich.train(files, fast=True, **options).data


def test_a_correction_takes_the_older_label_s_place_and_keeps_its_group(old):
    texts = [f"  {old.texts[0]}\n", old.texts[1], topics(1, seed=5).texts[0]]
    fixes = pd.DataFrame({"note": "", "label": ["Login", old.labels[1], "billing"], "text": texts})
    fixes.to_excel("fixes.xlsx", index=False)
    data = trained_on("old.csv", "fixes.xlsx", group="customer")
    assert data.labels == ["login", *old.labels[1:], "billing"] and data.rows.groups[:4] == ["0", "0", "0", "1"]
    assert "fixes.xlsx corrects 1 earlier label, and confirms 1." in data.notices


def test_a_class_whose_rows_were_all_corrected_is_gone(old):
    write_csv("typo.csv", [*zip(old.texts, old.labels, strict=True), ("one odd row", "misc")])
    write_csv("fixes.csv", [(1, "one odd row", "login")], ["id", "text", "label"])
    assert trained_on("typo.csv", "fixes.csv").classes == old.classes


def test_a_correction_reaches_the_rows_of_a_file_too_large_for_memory(old, monkeypatch):
    write_csv("fixes.csv", [(text, "login") for text in old.texts[:40]])
    for name, rows in (("BATCH_ROWS", 50), ("MEMORY_ROWS", 100), ("SAMPLE_ROWS", 100)):
        monkeypatch.setattr(reading, name, rows)
    counts = tellwhich.train(["old.csv", "fixes.csv"], fast=True).record.class_counts
    assert counts == {label: old.labels[40:].count(label) + 40 * (label == "login") for label in old.classes}


def test_an_edited_file_of_suspects_changes_only_the_rows_that_it_names(here):
    data = topics(600, clarity=1)
    texts, labels = data.texts + data.texts[:1] * 2, [*data.labels, "billing", "login"]
    labels[4] = "login"
    write_csv("a.csv", zip(texts, labels, range(602), strict=True), ["Message", "Team", "n"])
    options = {"text": "Message", "label": "Team", "feature": "n"}
    call("train", "a.csv", "--fast", "--text", "Message", "--label", "Team", "--suspects", "s.csv")
    suspects = pd.read_csv("s.csv")
    assert set(suspects["row"]) >= {6, 603}
    suspects.loc[suspects["row"] == 6, "label"] = "delivery"
    suspects.to_csv("s.csv", index=False)
    assert trained_on("a.csv", "s.csv", **options).labels == [*data.labels, "billing", "login"]


def test_predictions_are_never_taken_for_labels(old, model_file):
    write_csv("new.csv", [[text] for text in topics(200, seed=1).texts], ["text"])
    call("predict", model_file, "new.csv", "--precision", 0.9, "--top-k", 2, "--explain", "-o", "out.csv")
    for files in (["out.csv"], ["old.csv", "out.csv"]):
        with pytest.raises(tellwhich.InputError, match="corrected the wrong ones in place"):
            trained_on(*files)
    out = pd.read_csv("out.csv")
    out.assign(Team=["login"] * 20 + ["billing"] * 180).to_csv("out.csv", index=False)
    assert trained_on("out.csv").account.columns.names() == ("text", "Team")
    out.assign(label=["login"] * 20 + [""] * 180).to_csv("out.csv", index=False)
    model = tellwhich.train(["old.csv", "out.csv"], fast=True)
    assert (model.record.rows, model.record.picked_rows) == (320, 20)


def test_a_later_file_with_no_labels_is_not_passed_over(old):
    write_csv("texts.csv", [[text] for text in topics(50, seed=1).texts], ["text"])
    with pytest.raises(tellwhich.InputError, match="--unlabelled"):
        trained_on("old.csv", "texts.csv")


def test_renames_are_kept_by_a_plan_and_applied_to_older_files_and_models(old):
    call("train", "old.csv", "--fast", "-o", "before.tellwhich")
    call("train", "old.csv", "--fast", "--rename", "Billing=orders", "--rename", "delivery=orders", "-o", "a.tellwhich")
    call("train", "old.csv", "--plan", "a.tellwhich", "--rename", "orders=shop", "-o", "b.tellwhich")
    model, test = tellwhich.load("b.tellwhich"), topics(300, seed=1)
    assert model.record.class_counts == {"login": 100, "shop": 200}

    def right(own):
        pairs = zip(own.predict(test.texts), test.labels, strict=True)
        return sum((said == "login") == (label == "login") for said, label in pairs) / 300

    write_csv("test.csv", test)
    found = json.loads(call("evaluate", "b.tellwhich", "test.csv", "--against", "before.tellwhich", "--json").stdout)
    assert (found["unseen_labels"], found["against"]["one_sided_labels"]) == ([], [])
    assert found["against"]["value"] == pytest.approx(right(model) - right(tellwhich.load("before.tellwhich")))
    assert tellwhich.evaluate(model, test).estimate.value == pytest.approx(right(model))
    assert [own["rows"] for own in tellwhich.count(model, "test.csv").shares] == [100, 200]


def test_tags_and_columns_of_flags_are_merged(here):
    data = tagged(300)
    expected = {"login": data.class_counts()["login"], "orders": sum(bool(set(own) - {"login"}) for own in data.labels)}
    flags = {name: [int(name in tags) for tags in data.labels] for name in data.classes}
    for source in (data, pd.DataFrame({"text": data.texts, **flags})):
        model = tellwhich.train(source, fast=True, rename={"billing": "orders", "delivery": "orders"})
        assert model.record.class_counts == expected


@pytest.mark.parametrize(
    ("renames", "message"),
    [
        (["biling=orders"], "No row has the label 'biling'.*'billing'"),
        (["billing"], "OLD=NEW"),
        (["billing="], "lacks a name"),
        (["billing=a", "billing=b"], "both"),
        (["billing=login", "login=billing"], "itself renamed"),
    ],
)
def test_a_rename_that_cannot_be_meant_is_refused(old, renames, message):
    with pytest.raises(tellwhich.InputError, match=message):
        call("train", "old.csv", "--fast", *(word for own in renames for word in ("--rename", own)))


def test_a_review_sheet_in_csv_comes_back_with_its_formulas_unguarded(here, model_file):
    write_csv("old.csv", [*zip(topics(90).texts, topics(90).labels, strict=True), ("=what is this", "login")])
    call("predict", model_file, "old.csv", "--precision", 0.9, "--only-review", "-o", "review.csv")
    rows = [row | {"label": "billing"} for row in read_csv("review.csv") if "what" in row["text"]]
    write_csv("review.csv", [row.values() for row in rows], rows[0])
    data = trained_on("old.csv", "review.csv")
    assert (len(data), data.texts[-1], data.labels[-1]) == (91, "=what is this", "billing")


def test_a_later_plain_file_corrects_an_earlier_one_that_has_origins(old):
    pd.read_csv("old.csv").assign(label_origin="random").to_csv("old.csv", index=False)
    write_csv("fixes.csv", [(text, "login") for text in old.texts[:30]])
    assert trained_on("old.csv", "fixes.csv").labels == ["login"] * 30 + old.labels[30:]


def test_two_models_are_compared_fairly_whichever_has_more_renames(old):
    split = [f"billing {row % 2}" if label == "billing" else label for row, label in enumerate(old.labels)]
    merged = {"billing 0": "billing", "billing 1": "billing"}
    older = tellwhich.train(tellwhich.Dataset(old.texts, split), fast=True, rename=merged)
    newer, test = tellwhich.train(old, fast=True, rename={"billing": "money"}), topics(300, seed=1)
    assert tellwhich.evaluate(newer, test, against=older).estimate == tellwhich.evaluate(newer, test).estimate
    assert tellwhich.evaluate(older, test, against=newer).against.one_sided_labels == ()


def test_a_new_class_may_be_much_like_an_old_one(here):
    data = topics(90)
    write_csv("old.csv", zip(data.texts, [f"close an {label} account" for label in data.labels], strict=True))
    for label, options in (
        ("close your login account", {}),
        ("close an logn account", {"rename": {"close an logn account": "close an logn account"}}),
    ):
        write_csv("new.csv", [("please close your doors", label, "picked")], ["text", "label", "label_origin"])
        assert label in trained_on("old.csv", "new.csv", **options).classes
    with pytest.raises(tellwhich.InputError, match="much like the class"):
        trained_on("old.csv", "new.csv")


def test_labels_added_to_predictions_are_not_written_over(old, model_file):
    write_csv("new.csv", [[text] for text in old.texts], ["text"])
    for data in ("old.csv", "new.csv"):  # Labels that only passed through are still in their own file.
        call("predict", model_file, data, "-o", "out.csv")
    labelled = pd.read_csv("out.csv").assign(label="login")
    for columns in (["prediction", "confidence", "label"], ["prediction", "label", "confidence"]):
        labelled[["text", *columns]].to_csv("out.csv", index=False)
        with pytest.raises(tellwhich.InputError, match="would be lost"):
            call("predict", model_file, "new.csv", "-o", "out.csv")
