"""A page's figures are the command's."""

import json
import re
from collections import Counter

import pytest
from in_process import call
from reading_pages import card, section, table_in, words_of
from samples import NAMES, read_csv, tagged, topics, write_csv
from sklearn.metrics import f1_score

import tellwhich
from tellwhich.data import reading
from tellwhich.workflow import exploring, probes

AUTOMATION = "How much can be automated"


def percentages(text):
    return re.findall(r"[\d.]+%", text)


def line_with(output, words):
    return next(line for line in output.splitlines() if words in line)


def test_train_s_page_gives_the_figures_that_train_and_predict_print(opened):
    write_csv("t.csv", topics(900, clarity=0.8))
    printed = call("train", "t.csv", "--fast").stdout
    tab = opened("t.html")
    value, _, low, high = percentages(line_with(printed, "Expect accuracy"))
    (baseline,) = percentages(line_with(printed, "Always guessing"))
    assert percentages(tab.inner_text(".lead")) == [value, low, high, baseline]
    assert line_with(printed, "would probably gain") in words_of(card(tab, "What would help most"))

    promised = call("predict", "t.tellwhich", "--say", "a text", "--precision", 0.95).stderr
    share, right = percentages(line_with(promised, "of those were right"))
    threshold = re.search(r"confidence under ([\d.]+)", promised)[1]
    panel = card(tab, AUTOMATION)
    assert 30 < float(share[:-1]) < 99 and panel.locator(".answer").inner_text().startswith(f"{share} of texts")
    assert f"under {threshold}" in words_of(panel) and f"{right} of the automatic answers" in words_of(panel)
    assert tab.locator(".marked text").text_content() == f"at 95%: {share} automated"


def test_a_target_that_predict_cannot_reach_is_out_of_reach_on_the_page(opened):
    write_csv("t.csv", topics(200, clarity=0.55))
    call("train", "t.csv", "--fast")
    assert "out of reach" in call("predict", "t.tellwhich", "--say", "a text", "--precision", 0.95).stderr
    tab = opened("t.html")
    panel = card(tab, AUTOMATION)
    assert panel.locator(".answer").inner_text().startswith("None")
    assert tab.locator(".marked text").text_content() == "at 95%: out of reach"
    target, share = re.search(r"If (\d+)% will do, ([\d.]+%)", words_of(panel)).groups()
    promised = call("predict", "t.tellwhich", "--say", "a text", "--precision", int(target) / 100).stderr
    assert percentages(line_with(promised, "of those were right"))[0] == share


def test_evaluate_s_page_gives_evaluate_s_figures_and_names_both_models(model_file, opened):
    data = topics(600, seed=5)
    write_csv("test.csv", data)
    tellwhich.train(topics(15, clarity=0.5), fast=True).save("small.tellwhich")
    arguments = ["evaluate", model_file, "test.csv", "--against", "small.tellwhich"]
    found = json.loads(call(*arguments, "--json", "--report", "e.html").stdout)
    tab = opened("e.html")
    figures = [found["accuracy"], *found["intervals"]["accuracy"], found["baseline"]]
    assert percentages(tab.inner_text(".lead")) == [f"{figure:.1%}" for figure in figures]
    printed = " ".join(call(*arguments).stdout.split())
    assert all(" ".join(row.values()).strip() in printed for row in table_in(section(tab, "Scores")))
    for row in table_in(section(tab, "Each label"))[: len(NAMES)]:
        own = found["per_class"][row["label"]]
        assert [row["F1"], row["recall"], row["rows"]] == [
            f"{own['f1']:.1%}",
            f"{own['recall']:.1%}",
            f"{own['support']}",
        ]

    assert "This model is topics.tellwhich" in tab.inner_text("header")
    comparison = words_of(card(tab, "Against the other model"))
    assert "This model is better." in comparison and "The other model is small.tellwhich" in comparison
    assert found["against"]["verdict"] in comparison

    call("predict", model_file, "test.csv", "--precision", 0.95, "-o", "answers.csv")
    answers = read_csv("answers.csv")
    assert found["rows"] == len(answers)
    automated = [row["label"] == row["prediction"] for row in answers if row["review"].lower() == "false"]
    expected = f"automates {len(automated) / 600:.1%}, and {sum(automated) / len(automated):.1%} of those are right"
    assert expected in words_of(card(tab, AUTOMATION))
    mistakes = [row for row in answers if row["label"] != row["prediction"]]
    pairs = Counter(" ↔ ".join(sorted([row["label"], row["prediction"]])) for row in mistakes)
    listed = table_in(section(tab, "What is taken for what"), 0)
    assert {row["labels"]: int(row["rows"]) for row in listed} == pairs
    assert [int(row["rows"]) for row in listed] == sorted(pairs.values(), reverse=True)


def test_count_s_page_gives_count_s_figures(model_file, opened):
    write_csv("new.csv", zip(topics(500, seed=3, weights=[6, 2, 1]).texts), ["text"])
    found = json.loads(call("count", model_file, "new.csv", "--json", "--report", "c.html").stdout)
    tab = opened("c.html")
    expected = {
        own["label"]: [f"{own['share']:.1%}", f"{100 * own['low']:.1f} to {own['high']:.1%}", str(own["rows"])]
        for own in found["overall"]
    }
    assert {row.pop("label"): list(row.values()) for row in table_in(section(tab, "All rows"))} == expected
    assert tab.inner_text("h1").startswith("“billing” is the commonest")


def test_a_tie_for_the_commonest_label_is_not_called(model, opened):
    tellwhich.write_report(tellwhich.count(model, topics(300, seed=3).texts), "c.html")
    assert "may be the commonest" in opened("c.html").inner_text("h1")


def test_train_and_explore_describe_the_data_alike_however_little_wording_is_measured(opened, monkeypatch):
    for name in ("PROFILED_CHARACTERS", "HURRIED_PROFILED_CHARACTERS"):
        monkeypatch.setattr(probes, name, 1_000)
    data = topics(600)
    write_csv("t.csv", [*zip(data.texts, data.labels, strict=True), ("word " * 485, "login")])
    call("train", "t.csv", "--fast")
    printed = call("explore", "t.csv", "--report", "x.html").stdout
    sentences = [line_with(printed, words) for words in ("the longest has 485", "The largest class", "repeat")]
    for page, is_sampled in (("x.html", False), ("t.html", True)):
        part = section(opened(page), "The data")
        assert all(sentence in words_of(part) for sentence in sentences)
        assert {row["label"]: row["rows"] for row in table_in(part)} == {
            "login": "201",
            "billing": "200",
            "delivery": "200",
        }
        lengths, commonest = part.locator("figure").all()
        assert sum(map(int, lengths.locator(".track + span").all_inner_texts())) == 601
        assert ("among a random" in words_of(commonest)) == is_sampled

    tellwhich.write_report(tellwhich.train("t.csv", fast=True), "hurried.html", seconds=0)
    assert "no time for a wider search" in words_of(section(opened("hurried.html"), "The data"))


@pytest.mark.parametrize("examples", [True, False])
def test_a_sample_s_figures_are_called_a_sample_s(examples, opened, monkeypatch):
    monkeypatch.setattr(exploring, "MEASURED_CHARACTERS", 5_000)
    monkeypatch.setattr(reading, "MEMORY_ROWS", 300)
    monkeypatch.setattr(reading, "SAMPLE_ROWS", 200)
    tellwhich.write_report(tellwhich.explore(write_csv("t.csv", topics(900))), "x.html", examples=examples)
    tab = opened("x.html")
    part = section(tab, "The data")
    measured = sum(map(int, part.locator("figure").first.locator(".track + span").all_inner_texts()))
    assert tab.inner_text("h1") == "900 rows, with 3 labels in a random 200 of them"
    assert "a random 200 of its 900 rows" in words_of(part)
    assert measured < 200 and f"In a random {measured} of the rows" in words_of(part)
    assert "the longest of those" in words_of(part)


@pytest.mark.parametrize(("make", "metric"), [(topics, "macro-F1"), (tagged, "micro-F1")])
def test_plain_accuracy_stands_beside_any_other_metric(make, metric, opened):
    model, data = tellwhich.train(make(100), fast=True, metric=metric), make(300, seed=2)
    tellwhich.write_report(tellwhich.evaluate(model, data), "e.html")
    truth, said = (
        [[name in row for name in NAMES] for row in rows] for rows in (data.labels, model.predict(data.texts))
    )
    accuracy = sum(map(list.__eq__, truth, said)) / 300
    score = f1_score(truth, said, average=metric.removesuffix("-F1"))
    assert (
        opened("e.html").inner_text("h1").endswith(f"about {accuracy:.0%} of the time, with a {metric} of {score:.1%}")
    )


def test_train_prints_the_plain_accuracy_of_its_page(opened):
    write_csv("t.csv", topics(300, clarity=0.6, weights=[6, 2, 1]))
    printed = call("train", "t.csv", "--fast", "--metric", "macro-f1").stdout
    assert percentages(line_with(printed, "plain accuracy")) == percentages(opened("t.html").inner_text(".lead"))[:1]


def test_an_epoch_chart_says_that_it_is_of_training_rows(model, opened):
    tellwhich.write_report(model, "r.html")
    chart = opened("r.html").locator("figure", has_text="Training accuracy per epoch")
    assert f"On unseen rows, its accuracy is {model.estimate.value:.1%}" in words_of(chart)
