"""Each walk-through runs as it is written, with the test doing what it asks of the reader."""

import json
import re
import shlex
import shutil
from pathlib import Path

import openpyxl
import pytest
from labelling_page import finish, give, labelling, search, shown_text
from playwright.sync_api import expect
from samples import ROOT, read_csv, run

# A reader in a hurry goes by words like these.
THEMES = {
    "price": "cost|fee|price|pay|discount|charg",
    "cleanliness": "clean|smell|dirt|filth|toilet|shower",
    "hours": "open|clos|hours|night",
}
TEAMS = {"billing": "charge|invoice|pay|card", "login": "sign|log|reset|account", "returns": "return|back|swap"}


@pytest.fixture
def examples(here):
    shutil.copytree(ROOT / "examples", "examples")


def commands_of(name):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / f"walk-{name}.md").read_text(), re.S)
    return [shlex.split(line)[1:] for block in blocks for line in block.splitlines()]


def label_of(text, patterns, otherwise):
    return next((name for name, pattern in patterns.items() if re.search(pattern, text, re.I)), otherwise)


def test_coding_survey_answers(examples, tab):
    (_, *arguments), counting = commands_of("survey")
    with labelling(*arguments) as running:
        tab.goto(running.address)
        expect(tab.locator("#group-list li")).to_have_count(12)
        for name in ("price", "cleanliness", "Price"):
            tab.keyboard.type(name)
            tab.keyboard.press("Enter")
        tab.keyboard.press("Alt+Enter")
        expect(tab.locator("#answer .options bdi")).to_have_text(["price", "cleanliness"])

        classes, answers = {"price", "cleanliness"}, {}
        for _ in range(70):
            label = label_of(shown_text(tab), THEMES, "other")
            answers[give(tab, "Enter" if label in classes else "Shift+Enter", typed=label)] = label
            classes.add(label)
        tab.keyboard.press("Alt+s")
        answers |= dict.fromkeys(search(tab, "search", "open"), "hours")
        for key in ("Alt+a", "Alt+Enter", "h", "o", "Enter"):
            tab.keyboard.press(key)
        expect(tab.locator("#last-action")).to_contain_text("texts “hours”")
        finish(tab)

    rows = read_csv("survey-labelled.csv")
    assert [row["answer"] for row in rows] == [row["answer"] for row in read_csv("examples/survey.csv")]
    assert all(bool(row["label"]) == bool(row["answer"]) for row in rows)
    assert answers.items() <= {row["answer"]: row["label"] for row in rows if row["label_origin"] != "guessed"}.items()
    copies = {(row["label"], row["label_origin"]) for row in rows if row["answer"] in ("Nothing", "nothing.")}
    assert copies in ({("other", "random")}, {("other", "picked")})
    printed = run(*counting).stdout
    assert "Riverside" in printed and "Old Town" in printed and Path("shares.html").exists()


def fill_in(path):
    book = openpyxl.load_workbook(path)
    header, *rows = book.active.iter_rows()
    text, label = ([cell.value for cell in header].index(name) for name in ("text", "label"))
    for row in rows:
        row[label].value = label_of(row[text].value, TEAMS, "delivery")
    book.save(path)
    return len(rows)


def test_routing_tickets(examples):
    training, routing, reviewing, retraining, comparing, counting = commands_of("tickets")
    for arguments in (training, routing, reviewing):
        run(*arguments)
    routed, reviewed = read_csv("routed.csv"), fill_in("review.xlsx")
    assert list(routed[0]) == ["id", "text", "prediction", "confidence", "review", "unfamiliar"]
    assert [row["review"] for row in routed].count("true") == reviewed > 0
    run(*retraining)
    assert json.loads(run("info", "second.tellwhich", "--json").stdout)["rows"] == 280 + reviewed
    assert "Against the other model" in run(*comparing).stdout
    assert "Counted 30 rows" in run(*counting).stdout


def test_replacing_a_language_model(examples):
    training, predicting, training_fast = commands_of("llm")
    checked = [row for row in read_csv("examples/llm-labelled.csv") if row["checked_label"]]
    right = sum(row["llm_label"] == row["checked_label"] for row in checked) / len(checked)
    graded = re.search(r"(\d+) checked rows with a guess, the guesses have accuracy ([\d.]+)%", run(*training).stdout)
    near_duplicates = len(checked) - int(graded[1])  # A set of them counts as one row.
    assert near_duplicates < 5
    assert float(graded[2]) / 100 == pytest.approx(right, abs=near_duplicates / len(checked))
    run(*predicting)
    assert {"prediction", "review"} <= read_csv("labelled.csv")[0].keys()
    run(*training_fast)
    assert Path("tiny.tellwhich").stat().st_size < 1e6
