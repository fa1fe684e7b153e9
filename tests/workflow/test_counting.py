import json
import random
from collections import Counter

import pandas as pd
import pytest
from in_process import call
from samples import NAMES, ROOT, read_csv, run, tagged, topics, write_csv

import tellwhich


@pytest.fixture(scope="module")
def weak():
    return tellwhich.train(topics(3000, clarity=0.55), fast=True)


@pytest.fixture(scope="module")
def skewed():
    return topics(4000, seed=1, clarity=0.55, weights=[16, 3, 1])


def frame(data, checked=0, **columns):
    labels = [label if row < checked else None for row, label in enumerate(data.labels)]
    return pd.DataFrame({"text": data.texts, **({"label": labels} if checked else {}), **columns})


def by_label(counts):
    return {own["label"]: own for own in counts.to_dict()["overall"]}


def holds(counts, data):
    sizes = data.class_counts()
    return all(own["low"] <= sizes[label] / len(data) <= own["high"] for label, own in by_label(counts).items())


@pytest.mark.parametrize(("checked", "basis"), [(0, "known errors"), (300, "checked rows"), (4000, "labels")])
def test_the_count_is_right_where_the_predictions_are_not(weak, skewed, checked, basis):
    counts = tellwhich.count(weak, frame(skewed, checked))
    assert weak.predict(skewed.texts).count("billing") / 4000 < by_label(counts)["billing"]["low"]
    assert holds(counts, skewed) and counts.to_dict()["basis"] == basis
    assert sum(own["rows"] for own in counts.shares) == 4000


def test_guesses_are_not_checked_rows(weak, skewed):
    guessed = frame(skewed, label=["login"] * 4000, label_origin=["guessed"] * 4000)
    assert tellwhich.count(weak, guessed).shares == tellwhich.count(weak, skewed.texts).shares


def test_rows_that_the_model_learned_show_their_held_out_errors(skewed):
    model = tellwhich.train(skewed.take(slice(300)), fast=True)
    counts = tellwhich.count(model, frame(skewed, 300))
    billing = by_label(counts)["billing"]
    assert holds(counts, skewed) and "from before it had seen them" in counts.summary()
    # The 300 labels alone give 2 * 1.96 * sqrt(0.8 * 0.2 / 300) = 9 points, and the 4,000 rows' own chance 2.5.
    assert 0.05 < billing["high"] - billing["low"] < 0.1


def test_labelled_old_rows_are_no_sample_of_new_ones(weak, skewed):
    old = topics(1500, seed=2, clarity=0.55)
    both = tellwhich.Dataset(old.texts + skewed.texts, old.labels + skewed.labels)
    counts = tellwhich.count(weak, frame(both, 1500))
    assert holds(counts, both) and "unlike the others" in counts.summary()


def test_weights_and_groups_match_hand_arithmetic(model_file, here):
    texts = topics(6).texts
    rows = zip(texts, ["billing", "login", "login", "billing", "login", "login"], strict=True)
    cells = [["North", "1,5"], ["north ", "0,5"], ["North", "2"], ["", "1"], ["", "3"], ["", "0"]]
    rows = [[*row, *more] for row, more in zip(rows, cells, strict=True)]
    write_csv("a.csv", [*rows, ["", "", "North", ""]], ["text", "label", "rows", "w"])
    printed = call("count", model_file, "a.csv", "--by", "rows", "--weight", "w", "-o", "shares.csv").stdout
    shares = read_csv("shares.csv")
    assert list(shares[0]) == ["rows_2", "label", "share", "low", "high", "rows"]
    billing = {row["rows_2"]: float(row["share"]) for row in shares if row["label"] == "billing"}
    assert billing == {"North": 1.5 / 4, "": 1 / 4}
    assert "Another 1 have an empty text" in printed and "1 row with a weight of 0" in printed


@pytest.mark.parametrize(
    ("per", "cells", "periods"),
    [
        ("quarter", ["2026-03-31T23:30:00-05:00", "2026-04-01 00:10", ""], ["2026-Q1", "2026-Q2", ""]),
        ("week", ["31/12/2026", "3/1/2027 2:15 PM", "4/1/2027"], ["2026-W53", "2027-W01"]),
        ("month", ["Tue Mar 03 14:22:01 +0000 2026", "March 2026", "1 April 2026"], ["2026-03", "2026-04"]),
        ("day", ["1767225600", "1767311999", "1767312000000"], ["2026-01-01", "2026-01-02"]),
        ("year", [2019, 2020, 2019], ["2019", "2020"]),
    ],
)
def test_periods_follow_the_date_as_it_is_written(model, per, cells, periods):
    counts = tellwhich.count(model, frame(topics(3), when=cells), time="when", per=per)
    assert list(dict.fromkeys(own["when"] for own in counts.shares)) == periods


def test_a_real_rise_is_named_and_a_small_group_gets_a_wide_interval(model):
    parts = [topics(600, 3, weights=[1, 4, 5]), topics(600, 4, weights=[3, 2, 5]), topics(4, 5)]
    months = [
        month for month, part in zip(["2026-01-05", "2026-02-05", "2026-03-05"], parts, strict=True) for _ in part.texts
    ]
    counts = tellwhich.count(model, pd.concat(map(frame, parts)).assign(day=months), per="month")
    changes = {(own["label"], own["group"]["day"]) for own in counts.to_dict()["changes"]}
    assert changes == {("billing", "2026-02"), ("delivery", "2026-02")}
    assert "'billing' rose from" in counts.summary()
    assert min(own["high"] - own["low"] for own in counts.shares if own["day"] == "2026-03") > 0.5


def test_so_many_more_checked_rows_do_halve_the_interval(weak):
    data = topics(30_000, seed=6, clarity=0.55)
    before = tellwhich.count(weak, frame(data, 200))
    after = tellwhich.count(weak, frame(data, 200 + before.to_dict()["more_rows_to_halve"]))
    widths = [sum(own["high"] - own["low"] for own in counts.shares) for counts in (before, after)]
    assert widths[1] / widths[0] == pytest.approx(0.5, abs=0.06)


def test_a_filled_sheet_labels_the_file_s_rows_and_adds_none(weak, skewed, here):
    weak.save("m.tellwhich")
    write_csv("a.csv", [[text] for text in skewed.texts], ["text"])
    call("predict", "m.tellwhich", "a.csv", "--to-label", 300, "--random", "-o", "sheet.xlsx")
    sheet = pd.read_excel("sheet.xlsx", engine="openpyxl")
    sheet["label"] = sheet["text"].map(dict(zip(skewed.texts, skewed.labels, strict=True)))
    sheet.to_excel("sheet.xlsx", index=False)
    counts = tellwhich.count(weak, ["a.csv", "sheet.xlsx"])
    assert (counts.rows, counts.to_dict()["checked_rows"], counts.to_dict()["basis"]) == (4000, 300, "checked rows")
    assert holds(counts, skewed)


def test_tags_are_counted_and_an_empty_cell_is_not_taken_for_unchecked_without_a_word(here):
    model, data = tellwhich.train(tagged(1500), fast=True), tagged(2000, seed=1)
    cells = [",".join(tags) for tags in data.labels]
    whole = tellwhich.count(model, frame(data, label=cells))
    assert {label: own["rows"] for label, own in by_label(whole).items()} == data.class_counts()
    dashed = tellwhich.count(model, frame(data, label=[cell or "-" for cell in cells[:300]] + [""] * 1700))
    assert holds(dashed, data) and dashed.to_dict()["basis"] == "checked rows"
    ambiguous = tellwhich.count(model, frame(data, label=cells[:300] + [""] * 1700))
    assert holds(ambiguous, data) and "Write - in their cells" in ambiguous.summary()


def test_a_class_that_only_people_give_is_counted(model):
    data, chance = topics(3000, seed=7), random.Random(0)
    labels = ["praise" if chance.random() < 0.2 else label for label in data.labels]
    data = tellwhich.Dataset(data.texts, labels)
    assert holds(tellwhich.count(model, frame(data, 300)), data)


def test_a_model_with_no_record_of_its_errors_claims_nothing():
    model = tellwhich.load(ROOT / "tests/saved/untested-2.tellwhich")
    texts = topics(90).texts
    counts = tellwhich.count(model, texts)
    assert {label: own["rows"] for label, own in by_label(counts).items()} == Counter(model.predict(texts))
    assert {(own["low"], own["high"]) for own in counts.shares} == {(0, 1)}


def test_a_dataset_is_counted_as_its_table_is(weak, skewed):
    table = frame(skewed, 300, group=["a", "b"] * 2000)
    data = tellwhich.Dataset(table["text"], table["label"], features={"team": table["group"]})
    expected = tellwhich.count(weak, table.rename(columns={"group": "team"}), by="team").shares
    assert tellwhich.count(weak, data, by="team").shares == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--by", "nothing"], "no column named 'nothing'"),
        (["--time", "id"], "Add --per"),
        (["--per", "month"], "--time"),
        (["--per", "month", "--time", "id"], "is a number, and not a date"),
        (["--weight", "w"], "'w' of row 3 of a.csv is '-1'"),
        (["-o", "a.csv"], "a.csv"),
    ],
)
def test_mistakes_get_a_remedy(model_file, here, options, message):
    write_csv("a.csv", zip(topics(2).texts, [1, 2], [1, -1], strict=True), ["text", "id", "w"])
    with pytest.raises(tellwhich.InputError, match=message):
        call("count", model_file, "a.csv", *options)


def test_the_page_shows_the_command_s_figures_and_keeps_text_as_text(model_file, here, tab):
    data, hostile = topics(600, seed=8), "<img src=x onerror=alert(1)>"
    frame(data, team=[hostile, "=1+1"] * 300, day=["2026-01-01"] * 300 + ["2026-05-01"] * 300).to_csv("a.csv")
    options = ["--by", "team", "--per", "quarter", "--report", "page.html", "-o", "shares.csv", "--json"]
    found = json.loads(run("count", model_file, "a.csv", *options).stdout)
    tab.goto((here / "page.html").as_uri())
    shown = tab.locator("body").text_content()
    assert all(f"{own['share']:.1%}" in shown for own in found["overall"] + found["shares"])
    assert hostile in shown and tab.locator("svg").count() == len(NAMES) and not tab.problems
    assert {row["team"] for row in read_csv("shares.csv")} == {hostile, "'=1+1"}


@pytest.mark.parametrize("name", ["week 1.dat", "-"])
def test_a_file_s_name_is_never_counted_as_a_text(model_file, here, name):
    contents = write_csv(here / "week 1.dat", topics(30)).read_text()
    assert "Counted 30 rows" in run("count", model_file, name, input=contents).stdout


def test_a_stock_answer_widens_the_intervals_until_one_copy_is_labelled(weak, skewed):
    stock = skewed.texts[weak.predict(skewed.texts).index("billing")] + " bababa"
    data = tellwhich.Dataset([*skewed.texts, *[stock] * 800], [*skewed.labels, *["login"] * 800])
    table = frame(data, 300)
    open_counts = tellwhich.count(weak, table)
    table.loc[4000, "label"] = "login"
    settled = tellwhich.count(weak, table)
    assert "800 rows hold just 1 text" in open_counts.summary() and "row 4,001" in open_counts.summary()
    assert [own.to_dict()["basis"] for own in (open_counts, settled)] == ["checked rows"] * 2
    assert holds(settled, data) and by_label(open_counts)["login"]["high"] > 0.14


def sheet_of(texts, labels, origin="random"):
    answers = {"prediction": "billing", "confidence": 0.5, "label": labels, "label_origin": origin}
    pd.DataFrame({"text": texts, **answers}).to_csv("sheet.csv", index=False)


def test_each_copy_in_a_review_sheet_keeps_its_own_label(model, here):
    write_csv("a.csv", [["bababa"]] * 100, ["text"])
    sheet_of(["bababa"] * 100, ["login"] * 99 + ["billing"], "picked")
    assert [own["rows"] for own in tellwhich.count(model, ["a.csv", "sheet.csv"]).shares] == [1, 0, 99]


def test_the_copies_of_one_answer_are_one_draw_whatever_their_groups(weak, skewed, here):
    pd.DataFrame({"text": skewed.texts[:600] * 8, "id": range(4800)}).to_csv("a.csv", index=False)
    sheet_of(skewed.texts[:60], skewed.labels[:60])
    plain, grouped = (tellwhich.count(weak, ["a.csv", "sheet.csv"], group=own) for own in (None, "id"))
    assert "on 60 rows" in grouped.summary()
    assert by_label(grouped)["billing"] == pytest.approx(by_label(plain)["billing"], abs=0.005)


def test_an_extract_with_labels_adds_no_rows_and_one_without_texts_is_refused(weak, skewed, here):
    frame(skewed, team=["a", "b"] * 2000).to_csv("a.csv", index_label="id")
    extract = frame(skewed.take(slice(200)), 200)
    extract.to_csv("checked.csv", index_label="id")
    counts = tellwhich.count(weak, ["a.csv", "checked.csv"], by="team")
    assert (counts.rows, counts.to_dict()["checked_rows"]) == (4000, 200)
    extract.drop(columns="text").to_csv("ids.csv", index_label="id")
    for step in (lambda files: tellwhich.count(weak, files), tellwhich.train):
        with pytest.raises(tellwhich.InputError, match="no other column of texts"):
            step(["checked.csv", "ids.csv"])


@pytest.mark.parametrize(
    ("slip", "message"), [("biling", "much like the class 'billing'"), ("login, billing", "several")]
)
def test_a_slip_in_a_checked_row_is_named(model, slip, message):
    table = frame(topics(100), 50)
    table.loc[6, "label"] = slip
    with pytest.raises(tellwhich.InputError, match=f"row 7 .*{message}"):
        tellwhich.count(model, table)


def test_weights_that_could_be_thousands_are_refused(model):
    with pytest.raises(tellwhich.InputError, match="'2,400' is for thousands"):
        tellwhich.count(model, frame(topics(2), w=["800", "2,400"]), weight="w")


def test_a_further_sheet_passes_over_the_rows_of_an_earlier_one_which_is_not_written_over(model_file, skewed, here):
    write_csv("a.csv", [[text] for text in skewed.texts], ["text"])
    call("predict", model_file, "a.csv", "--to-label", 60, "--random", "-o", "all.csv")
    texts = [row["text"] for row in read_csv("all.csv")]
    sheet_of(texts[:30], ["login"] * 20 + [""] * 10)
    call("predict", model_file, "a.csv", "sheet.csv", "--to-label", 40, "--random", "-o", "next.csv")
    assert [row["text"] for row in read_csv("next.csv")] == texts[20:]
    with pytest.raises(tellwhich.InputError, match="would be lost"):
        call("count", model_file, "a.csv", "-o", "sheet.csv")


@pytest.mark.parametrize(("teams", "checked_one_in", "uneven"), [(8, 24, False), (20, 24, True)])
def test_small_samples_of_a_class_that_the_model_lacks_give_intervals_that_hold(model, teams, checked_one_in, uneven):
    data, held, findings = topics(4800, seed=9), [], 0
    for seed in range(12):
        chance, team = random.Random(seed), [row * teams // 4800 for row in range(4800)]
        rates = [0.4 * (own < 5) if uneven else 0.06 for own in range(teams)]
        labels = [
            "praise" if chance.random() < rates[own] else label for own, label in zip(team, data.labels, strict=True)
        ]
        cells = [label if chance.randrange(checked_one_in) == 0 else None for label in labels]
        counts = tellwhich.count(model, frame(data, label=cells, team=team), by="team")
        held += [
            own["low"] <= rates[int(own["team"])] <= own["high"] for own in counts.shares if own["label"] == "praise"
        ]
        findings += bool(counts.to_dict()["changes"])
    assert sum(held) / len(held) >= 0.88 and (uneven or findings <= 1)
