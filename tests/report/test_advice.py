"""What a page advises, and the commands that it gives."""

import random
import re
from dataclasses import replace
from pathlib import Path

import pytest
from in_process import call
from reading_pages import card, commands_in, paste, section, table_in, words_of
from samples import NAMES, read_csv, sentence, topics, write_csv

import tellwhich

ADVICE = "What would help most"


def test_every_command_runs_as_it_is_pasted(opened):
    data = topics(500, clarity=0.7)
    labels = [f"it's {label}" for label in data.labels]
    rows = zip(data.texts, labels, ["ab"[row % 2] for row in range(500)], strict=True)
    write_csv("my $data.csv", rows, ["What was said", "The team", "label"])
    for name in ("new.csv", "texts.csv"):
        write_csv(name, zip(topics(150, seed=4).texts), ["What was said"])
    Path("suspects.csv").write_text("mine")
    options = ["--label", "The team", "--family", "svm", "--set", "epochs=4", "--no-cache", "-o", "it's mine.tellwhich"]
    printed = call("train", "my $data.csv", *options).stdout
    tab = opened("it's mine.html")
    (next_command,) = commands_in(card(tab, "What to run next"))
    assert f"Next: {next_command}\n" in printed

    commands = commands_in(tab.locator("header"))
    for command in sorted(commands, key=lambda own: "--rename" in own):
        paste(command)
    assert len(read_csv("answers.csv")) == 150 and Path("to-label-1.xlsx").exists()
    assert Path("suspects.csv").read_text() == "mine" and read_csv("suspects-2.csv")[0]["label"].startswith("it's")
    merged = tellwhich.load("it's mine.tellwhich")
    assert len(merged.labels) == 2 and merged.record.plan.steps[0].settings["epochs"] == 4


def test_explore_and_count_say_what_to_run_next(opened):
    write_csv("a b.csv", topics(90), ["said", "team"])
    call("explore", "a b.csv", "--label", "team", "--report", "x.html")
    assert commands_in(opened("x.html")) == ["tellwhich train 'a b.csv' --label team"]

    write_csv("new.csv", zip(topics(3000, seed=7).texts), ["text"])
    tellwhich.train(topics(90, clarity=0.6), fast=True).save("weak.tellwhich")
    asked = re.search(r"--to-label (\d+)", call("count", "weak.tellwhich", "new.csv", "--report", "c.html").stdout)[1]
    (command,) = commands_in(opened("c.html"))
    assert f"Wrote {int(asked):,} rows to to-label-1.xlsx" in paste(command).stderr


def test_from_python_the_page_says_how_to_get_the_model_s_file(model, opened):
    tellwhich.write_report(model, "r.html")
    tab = opened("r.html")
    panel = card(tab, "What to run next")
    exec(re.search(r"model\.save\(.*?\)", words_of(panel))[0], {"model": model})
    assert any(name in paste(commands_in(panel)[0]).stdout for name in NAMES)
    assert "tellwhich.find_suspects(model)" in words_of(card(tab, ADVICE))


@pytest.mark.parametrize("metric", ["accuracy", "macro-f1"])
def test_a_model_of_random_labels_is_told_to_check_them_and_not_to_merge(metric, opened):
    labels = random.Random(1).choices("abcd", k=800)
    write_csv("t.csv", zip(topics(800).texts, labels, strict=True))
    call("train", "t.csv", "--fast", "--metric", metric)
    tab = opened("t.html")
    assert "no better than guessing" in tab.inner_text("h1")
    first = card(tab, ADVICE).locator("li").first
    assert "labels follow from the texts" in words_of(first) and "merge" not in words_of(card(tab, ADVICE)).lower()
    assert "Read 800 rows" in paste(commands_in(first)[0]).stdout


def test_a_guesser_is_no_better_than_guessing_by_macro_f1_either(opened):
    # Its macro-F1 is about 25%, well above the 10% of always giving one label.
    chance = random.Random(0)
    result = tellwhich.score(chance.choices("abcd", k=2000), chance.choices("abcd", k=2000))
    card_by_f1 = replace(result.scorecard, metric="macro-f1")
    tellwhich.write_report(replace(result, scorecard=card_by_f1), "e.html")
    assert "no better than guessing" in opened("e.html").inner_text("h1")


def test_the_worst_of_many_labels_comes_first_and_stays_beside_its_figure_on_a_phone(opened):
    labels = [f"a_rather_long_name_of_a_label_{number:02}" for number in range(40)]
    truth = labels * 20
    # The 31st is never found, and the 8th half of the time. Their rows go to many others, which lose little.
    missed = [row for row in range(800) if row % 40 == 30 or row % 80 == 7]
    predicted = list(truth)
    for number, row in enumerate(missed):
        predicted[row] = labels[10 + number % 15]
    tellwhich.write_report(tellwhich.score(truth, predicted), "e.html")
    tab = opened("e.html")
    assert (
        words_of(card(tab, "Its weakest labels").locator("li").first)
        == f"“{labels[30]}” is never found, in 20 scored rows."
    )
    assert f"Look at “{labels[30]}”, which it never finds" in words_of(card(tab, ADVICE))
    in_view = table_in(section(tab, "Each label"), 0)
    assert [(row["label"], row["F1"]) for row in in_view[:2]] == [(labels[30], "0.0%"), (labels[7], "66.7%")]

    tab.set_viewport_size({"width": 390, "height": 800})
    name, f1 = (section(tab, "Each label").locator("td").nth(place).bounding_box() for place in (0, 1))
    assert name["x"] >= 0 and f1["x"] + f1["width"] <= 390
    scrolled = tab.locator(".matrix").evaluate(
        "table => (table.parentNode.scrollLeft = 9999, table.parentNode.scrollLeft)"
    )
    row_name = tab.locator(".matrix th[scope=row]").first.bounding_box()
    assert scrolled > 200 and 0 <= row_name["x"] < row_name["x"] + row_name["width"] < 390 / 2


def test_the_change_to_macro_f1_is_explained_at_the_top(opened):
    chance, data = random.Random(0), topics(900, clarity=0.7, classes=2)
    rare = [sentence(chance, "login", clarity=0.3) for _ in range(40)]
    model = tellwhich.train(tellwhich.Dataset(data.texts + rare, data.labels + ["login"] * 40), fast=True)
    assert model.estimate.metric == "macro-f1"
    tellwhich.write_report(model, "r.html")
    tab = opened("r.html")
    assert re.fullmatch(r"Right about \d+% of the time, with a macro-F1 of [\d.]+%", tab.inner_text("h1"))
    assert "ignored a rare class" in tab.inner_text("header")
    assert "macro-F1" in tab.locator("header dfn").all_inner_texts()


def test_a_page_says_what_it_had_no_time_for_and_keeps_its_advice(model, opened):
    tellwhich.write_report(model, "hurried.html", seconds=0)
    tellwhich.write_report(model, "whole.html", seconds=600)
    tab = opened("whole.html")
    advice = words_of(card(tab, ADVICE))
    assert tab.locator(".notice").count() == 0 and "Label more rows" in advice
    tab = opened("hurried.html")
    assert words_of(card(tab, ADVICE)) == advice
    mistakes = tab.locator(".mistake").count()
    assert mistakes and not tab.locator(".mistake mark").count()
    lacks = {
        "Its surest mistakes": f"the highlighted words in {mistakes} of the {mistakes}",
        "Where it weakens": "the test under typos",
        "Candidates": "the candidates' speeds",
        "How it learned": "the learning curve",
    }
    for title, lack in lacks.items():
        assert lack in tab.inner_text("header .notice") and lack in section(tab, title).locator(".notice").inner_text()
