"""How a page names labels, quotes texts and explains its terms."""

import os
import re
import stat
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from in_process import call
from reading_pages import commands_in, paste, section, table_in, words_of
from samples import NAMES, paraphrases, read_csv, tagged, topics, write_csv

import tellwhich
from tellwhich.base.display import short_names
from tellwhich.base.errors import listing

PREFIX = "Customer Support > Account and Payments > Questions from customers who pay monthly > Second line > Open > "
STRAY = "Please ring Mrs Zyzzyva on Quokka Street"
# Each is explained where it is first used, whether or not the page knows to.
JARGON = ["macro-F1", "micro-F1", "F1", "recall", "specificity", "AUC", "log loss", "Hamming loss", "balanced accuracy"]
JARGON += ["calibration error", "95% interval", "confidence", "candidate", "blend", "epoch", "median", "telling terms"]


@given(st.lists(st.lists(st.sampled_from(["a" * 9, "b ", "c", " > ", "…", " (1)"]), max_size=12).map("".join)))
def test_short_names_fit_and_differ(names):
    short = short_names(names, 16)
    assert len(set(short.values())) == len(set(names))
    assert all(len(form) <= 16 and (form == name or len(name) > 16) for name, form in short.items())


def test_a_message_tells_long_names_apart():
    assert re.fullmatch(r"'….* > Refunds', '….* > Fees'", listing([f"{PREFIX}Refunds", f"{PREFIX}Fees"]))


def test_labels_and_groups_with_a_long_prefix_keep_their_own_names_on_every_page(opened):
    def table(data):
        labels = [PREFIX + label for label in data.labels]
        return pd.DataFrame({"text": data.texts, "label": labels, "place": [PREFIX + "north", PREFIX + "south"] * 200})

    model = tellwhich.train(table(topics(400, clarity=0.7)), fast=True, label="label")
    new = table(topics(400, seed=1, weights=[8, 1, 1]))
    results = {
        "train": model,
        "evaluate": tellwhich.evaluate(model, new),
        "explore": tellwhich.explore(new, label="label"),
        "count": tellwhich.count(model, new.drop(columns="label"), by="place"),
    }
    for name, result in results.items():
        tellwhich.write_report(result, f"{name}.html")
        tab = opened(f"{name}.html")
        in_full = section(tab, "The labels in full")
        names = {row["in full"].removeprefix(PREFIX): row["on this page"] for row in table_in(in_full)}
        assert sorted(names) == NAMES and all(short.endswith(own) for own, short in names.items())
        in_full.evaluate("part => part.remove()")
        tab.locator(".command").evaluate_all("found => found.forEach(own => own.remove())")
        assert "Customer Support" not in tab.locator("body").text_content()
        if name == "train":
            roc = tab.locator("figure", has_text="ROC")
            assert roc.locator("polyline").count() == 3
            assert roc.locator(".legend span").all_inner_texts() == [names[own] for own in NAMES]
    groups = {row["place"] for row in table_in(section(tab, "By place"))}
    assert sorted(group[-5:] for group in groups) == ["north", "south"]


def test_a_cell_says_how_many_texts_it_shows_and_leads_to_the_rest(model_file, opened):
    data = topics(900, seed=6, clarity=0.3)
    write_csv("test.csv", data)
    call("evaluate", model_file, "test.csv", "--report", "e.html")
    said = tellwhich.load(model_file).predict(data.texts)
    rows = {row + 2 for row in range(900) if (data.labels[row], said[row]) == ("billing", "login")}
    tab = opened("e.html")
    tab.get_by_title("Labelled “billing”, predicted “login”").click()
    popover = tab.locator(":popover-open")
    assert f"the surest {popover.locator('blockquote').count()} of {len(rows)}." in words_of(popover)
    numbers = " ".join(popover.locator(".quiet, .others").all_inner_texts())
    assert set(map(int, re.findall(r"\d+", numbers))) == rows
    paste(commands_in(popover)[0])
    assert rows <= {int(row["row"]) for row in read_csv("suspects.csv")}


def test_a_pair_s_texts_are_quoted_apart(opened):
    data = paraphrases(200)
    labels = [data.labels[row + 1] if row % 20 == 0 else label for row, label in enumerate(data.labels)]
    pairs = data.inputs.pairs
    tellwhich.write_report(tellwhich.train(tellwhich.Dataset(data.texts, labels, pairs=pairs), fast=True), "r.html")
    tab = opened("r.html")
    for quoting in (tab.locator(".mistake").first, tab.locator("[popover]").first):
        row = int(re.search(r"Row (\d+)", quoting.text_content())[1]) - 1
        assert quoting.locator("blockquote").all_text_contents()[:2] == [data.texts[row], pairs[row]]


def test_a_contraction_is_one_word():
    texts = [f"You're right, I don’t like l'eau {word}" for word in ("here", "there")]
    found = tellwhich.explore(tellwhich.Dataset(texts, ["a", "b"])).commonest
    assert {term for term in found if " " not in term} == {"you're", "right", "i", "don't", "like", "l'eau"}
    assert found["you're right"] == 2


@pytest.mark.parametrize("make", [topics, tagged])
def test_each_term_is_explained_once_where_it_is_first_used(make, opened):
    model = tellwhich.train(make(300), family=["svm", "nbsvm"])
    results = [
        model,
        tellwhich.evaluate(model, make(90, 1)),
        tellwhich.explore(make(90)),
        tellwhich.count(model, make(90, 2).texts),
    ]
    for result in results:
        tellwhich.write_report(result, "r.html")
        tab = opened("r.html")
        tab.locator("nav").evaluate_all("found => found.forEach(own => own.remove())")
        parts = tab.locator("header, section").evaluate_all(
            "parts => parts.map(part => [part.innerText, [...part.querySelectorAll('dfn')].map(own => own.innerText)])"
        )
        explained = []
        for text, terms in parts:
            explained += terms
            assert [term for term in JARGON if term in text and term not in explained] == []
        assert explained and len(explained) == len(set(explained))


def test_a_page_to_pass_around_hides_a_sentence_in_a_label_cell_and_the_files_folders(here):
    data = topics(300)
    endings = {"billing": " sent by the accounts team of the shop"}
    texts = [text + endings.get(label, "") for text, label in zip(data.texts, data.labels, strict=True)]
    write_csv("t.csv", zip(texts, [STRAY, *data.labels[1:]], strict=True))
    new = topics(90, seed=1)
    write_csv(
        "new.csv", zip(new.texts, ["Quokka Lane and ask for Zyzzyva who wants a refund", *new.labels[1:]], strict=True)
    )
    write_csv("p.csv", [(STRAY, "login"), *zip(new.labels, new.labels, strict=True)], ["label", "guess"])
    pages = {
        "t.html": ["train", here / "t.csv", "--fast", "-o", here / "t.tellwhich"],
        "x.html": ["explore", here / "t.csv", "--report", "x.html"],
        "e.html": ["evaluate", here / "t.tellwhich", here / "new.csv", "--report", "e.html"],
        "c.html": ["count", here / "t.tellwhich", here / "new.csv", "--report", "c.html"],
        "p.html": ["evaluate", here / "p.csv", "--label", "label", "--predicted", "guess", "--report", "p.html"],
    }
    for name, arguments in pages.items():
        call(*arguments, "--no-examples")
        page = Path(name).read_text()
        assert "(rare label 1)" in page and "billing" in page
        assert not any(secret in page for secret in ("Zyzzyva", "Quokka", "accounts team", here.name))
    call(*pages["x.html"])
    assert "Zyzzyva" in Path("x.html").read_text()


def test_a_table_of_giveaways_has_no_empty_column(opened):
    data = topics(90)
    texts = [f"{text} {label}" for text, label in zip(data.texts, data.labels, strict=True)]
    tellwhich.write_report(tellwhich.explore(tellwhich.Dataset(texts, data.labels)), "x.html", examples=False)
    rows = table_in(section(opened("x.html"), "The data"), 0)
    assert [row["giveaway"] for row in rows] == ["its own name"] * 3 and all(all(row.values()) for row in rows)


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such permissions")
def test_only_a_page_that_quotes_is_made_private(here):
    def mode_after(result, examples):
        tellwhich.write_report(result, "r.html", examples=examples)
        return stat.S_IMODE(Path("r.html").stat().st_mode)

    Path("new").touch()
    usual = stat.S_IMODE(Path("new").stat().st_mode)
    profile, scores = tellwhich.explore(topics(30)), tellwhich.score(["a", "b"], ["a", "a"])
    assert [mode_after(profile, True), mode_after(profile, False), mode_after(profile, True)] == [0o600, usual, 0o600]
    assert mode_after(scores, True) == usual and "quotes none of the texts" in Path("r.html").read_text()
    Path("r.html").chmod(0o600)
    assert mode_after(profile, False) == 0o600
