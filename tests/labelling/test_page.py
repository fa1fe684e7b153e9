"""The real command and the real page, in Chromium."""

import json
import resource
import sys
from pathlib import Path

import pytest
from labelling_page import finish, give, label_by, labelling, listed, saved_kinds, search, shown_text, wait_for_learning
from playwright.sync_api import expect
from reading_pages import table_in
from samples import CUES, NAMES, read_csv, run, topics, write_csv

DATA = topics(400)
TRUTH = dict(zip(DATA.texts, DATA.labels, strict=True))
CLASSES = ("--classes", ",".join(NAMES))
MARKUP = "<img src=x onerror=alert(1)></div><script>alert(2)<!--"
SCREENS = ("label", "search", "history", "classes", "groups", "finish")


@pytest.fixture
def texts(here):
    rows = [(place, ["North", "South"][place % 2], text) for place, text in enumerate(DATA.texts)]
    return write_csv(here / "texts.csv", rows, ("id", "region", "text"))


def history(tab):
    """Return each answered text's labels, as the page lists them."""
    tab.keyboard.press("Alt+h")
    found = listed(tab, "history")
    tags = [item.locator(".tag").all_text_contents() for item in tab.locator("#history .texts li").all()]
    return {text: ", ".join(own) for text, own in zip(found, tags, strict=True)}


def test_the_whole_job_by_keyboard_gives_the_commands_figures(tab, texts):
    before = texts.read_bytes()
    with labelling("texts.csv", *CLASSES) as running:
        tab.goto(running.address)
        answers, with_suggestion = label_by(tab, TRUTH.get, 25), set()
        wait_for_learning(tab)
        for _ in range(45):
            if tab.locator("#suggestion button").count():
                with_suggestion.add(shown_text(tab))
            answers |= label_by(tab, TRUTH.get, 1)
        skipped = give(tab, "ArrowRight")
        expect(tab.locator("#progress")).to_have_text("70 of 400 rows labelled")
        expect(tab.locator("#score-range")).to_contain_text("likely")
        expect(tab.locator("#shares .ranges bdi")).to_have_count(3)

        tab.keyboard.press("Alt+s")
        found = search(tab, "search", CUES["login"][0])
        assert set(found) == {text for text in DATA.texts if CUES["login"][0] in text.split() and text not in answers}
        for key in ("Alt+a", "Alt+Enter", "3"):
            tab.keyboard.press(key)
        expect(tab.locator("#last-action")).to_have_text(f"Labelled {len(found)} texts “login”")
        finish(tab)
        score, counted = tab.text_content("#finish-state .lead"), table_in(tab.locator("#counts"))
        with tab.context.expect_page() as report:
            tab.keyboard.press("Alt+o")
        expect(report.value.locator("h1")).to_contain_text("Right about")
        running.stop()

    rows = read_csv("texts-labelled.csv")
    assert texts.read_bytes() == before
    assert [{name: row[name] for name in ("id", "region", "text")} for row in rows] == read_csv(texts)
    by_origin = {origin: {} for origin in ("random", "picked", "guessed")}
    for row in rows:
        by_origin[row["label_origin"]][row["text"]] = row["label"]
        assert row["label"] in NAMES and 0 < float(row["confidence"]) <= 1
    assert by_origin["random"] | by_origin["picked"] == answers | dict.fromkeys(found, "login")
    assert len(with_suggestion) >= 25 and by_origin["picked"].keys() >= with_suggestion | set(found)
    assert len(by_origin["random"]) == 20 + 50 // 3
    assert skipped in by_origin["guessed"] or skipped in found

    trained = json.loads(run("train", "texts-labelled.csv", "-o", "again.tellwhich", "--no-report", "--json").stdout)
    assert score == f"{trained['estimate']['value']:.1%} right"
    shares = json.loads(run("count", "texts-labelled.tellwhich", "texts-labelled.csv", "--json").stdout)["shares"]
    assert {row["label"]: (row["share"], row["95% interval"]) for row in counted} == {
        own["label"]: (f"{own['share']:.1%}", f"{100 * own['low']:.1f} to {own['high']:.1%}") for own in shares
    }
    assert tab.problems == [] and all(url.startswith(running.address) for url in tab.requests_made)


def test_every_acknowledged_answer_outlives_sigkill(tab, texts):
    with labelling("texts.csv", *CLASSES) as running:
        tab.goto(running.address)
        answers = label_by(tab, TRUTH.get, 30)
        running.process.kill()
        running.process.wait()
        unanswered = shown_text(tab)
        tab.keyboard.press("1")
        expect(tab.locator("#problem")).to_contain_text("tellwhich has stopped")
        assert shown_text(tab) == unanswered
    assert saved_kinds("texts-labelled.sqlite") == ["add classes", *["label"] * 30]

    header, *lines = texts.read_text().splitlines()
    texts.write_text("\n".join([header, *reversed(lines)]))
    with labelling("texts.csv") as running:
        tab.goto(running.address)
        expect(tab.locator("#notices")).to_contain_text("30 of 30 have found theirs")
        assert history(tab) == answers
        texts.write_text(header)
        expect(tab.locator("#notices")).to_contain_text("has changed since it was opened")


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process's files")
def test_on_a_full_disk_the_text_stays_until_its_answer_is_saved(tab, texts):
    with labelling("texts.csv", *CLASSES) as running:
        tab.goto(running.address)
        answers = label_by(tab, TRUTH.get, 2)
        text = shown_text(tab)
        _, ceiling = usual = resource.prlimit(running.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(running.process.pid, resource.RLIMIT_FSIZE, (1000, ceiling))
        tab.keyboard.press("1")
        expect(tab.locator("#problem")).to_contain_text("That was not saved")
        assert (shown_text(tab), tab.text_content("#progress")) == (text, "2 of 400 rows labelled")
        resource.prlimit(running.process.pid, resource.RLIMIT_FSIZE, usual)
        give(tab, "2")
        expect(tab.locator("#problem")).to_be_hidden()
        assert history(tab) == answers | {text: "delivery"}
    assert saved_kinds("texts-labelled.sqlite").count("label") == 3


def test_two_tabs_lose_nothing(tab, browser, texts):
    with labelling("texts.csv", *CLASSES) as running, browser.new_page() as other:
        answers = {}
        for own in (tab, other):
            own.goto(running.address)
        for own in (tab, other) * 5:
            answers |= label_by(own, TRUTH.get, 1)
        assert len(answers) == 10

        contested = shown_text(tab)
        other.keyboard.press("Alt+s")
        assert search(other, "search", f'"{contested}"') == [contested]
        for key in ("ArrowDown", "Enter", "1"):
            other.keyboard.press(key)
        expect(tab.locator("#progress")).to_contain_text("11 of")
        assert shown_text(tab) == contested
        tab.keyboard.press("2")
        expect(tab.locator("#problem")).to_contain_text("Another tab has labelled this text 'billing'")
        give(tab, "2")
        assert history(other) == answers | {contested: "delivery"}


def test_undo_history_and_classes(tab, texts):
    with labelling("texts.csv", *CLASSES) as running:
        tab.goto(running.address)
        first, second, third = give(tab, "1"), give(tab, "2"), give(tab, "3")
        tab.keyboard.press("Control+z")
        expect(tab.locator("#text")).to_have_text(third)
        give(tab, "Shift+Enter", typed="Refunds")
        assert list(history(tab).items()) == [(third, "Refunds"), (second, "delivery"), (first, "billing")]

        for key in ("ArrowDown", "ArrowDown", "Enter", "3"):
            tab.keyboard.press(key)
        expect(tab.locator("#history .tag")).to_have_text(["login", "Refunds", "billing"])
        tab.select_option("#history .among", label="Labelled login")
        assert listed(tab, "history") == [second]
        tab.select_option("#history .among", label="All answers")

        tab.keyboard.press("Alt+c")
        names = tab.get_by_label("Name", exact=True)
        names.nth(0).fill("money")
        tab.keyboard.press("Enter")
        expect(tab.locator("#last-action")).to_have_text("Renamed “billing”")
        names.nth(3).press("Alt+m")
        tab.keyboard.press("1")
        expect(names).to_have_count(3)
        names.nth(2).press("Alt+r")
        expect(names).to_have_count(2)
        assert history(tab) == {third: "money", first: "money"}
        tab.keyboard.press("Control+z")
        expect(tab.locator("#history .tag")).to_have_text(["login", "money", "money"])

        tab.keyboard.press("Alt+s")
        tab.keyboard.type("-nothing")
        listed(tab, "search")
        for key in ("Alt+a", "Alt+Enter", "2"):
            tab.keyboard.press(key)
        expect(tab.locator("#progress")).to_contain_text("400 of")
        tab.keyboard.press("Control+z")
        expect(tab.locator("#progress")).to_contain_text("3 of 400")
    assert tab.problems == []


def test_several_labels_among_a_hundred_classes(tab, texts):
    names = [f"{100 + number} Thème {word}" for number, word in enumerate(DATA.texts[:100])]
    names[57:59] = ["157 Lost_card", "158 Café"]
    with labelling("texts.csv", "--classes", ",".join(names), "--multi-label") as running:
        tab.goto(running.address)
        shown_text(tab)
        for typed in ("card lo", "cafe", "103"):
            tab.keyboard.type(typed)
            tab.keyboard.press("Enter")
        tagged, untagged = give(tab, "Enter"), give(tab, "-")
        assert history(tab) == {untagged: "no label applies", tagged: f"157 Lost_card, 158 Café, {names[3]}"}


def test_a_class_that_is_a_digit_has_that_key_and_ctrl_z_in_a_field_is_the_field_s(tab, texts):
    with labelling("texts.csv", "--classes", "0,1,2") as running:
        tab.goto(running.address)
        text = give(tab, "1")
        for key in ("Alt+c", "x", "Backspace", "Control+z"):
            tab.keyboard.press(key)
        expect(tab.get_by_label("Name of a new class")).to_have_value("x")
        assert history(tab) == {text: "1"}


def test_texts_stay_text_and_every_screen_fits_a_dark_phone(tab, here):
    endings = ["مرحبا بالعالم " * 3, "x" * 3000, "long words " * 20_000]
    rows = [
        (f"مرحبا {MARKUP} {text} {endings[place % 3 if place < 9 else 0]}", MARKUP)
        for place, text in enumerate(DATA.texts[:60])
    ]
    write_csv("<i>.csv", rows, ("text", f"{MARKUP}note"))
    Path("classes.json").write_text(json.dumps({f"{MARKUP}{name}": MARKUP for name in NAMES}))
    tab.set_viewport_size({"width": 360, "height": 700})
    tab.emulate_media(color_scheme="dark")
    with labelling("<i>.csv", "--classes", "classes.json") as running:
        tab.goto(running.address)
        assert MARKUP in shown_text(tab) and tab.text_content("#cells") == f"{MARKUP}note{MARKUP}"
        assert tab.eval_on_selector("#text", "own => getComputedStyle(own).direction") == "rtl"
        for place in range(60):
            assert tab.evaluate("document.documentElement.scrollWidth") <= 360
            give(tab, "123"[place % 3])
        expect(tab.locator("#all-done")).to_be_visible()
        finish(tab)
        for screen in SCREENS:
            tab.click(f"[data-screen={screen}]")
            if screen == "groups":
                expect(tab.locator("#group-list li").first).to_be_visible()
            if screen in ("search", "history"):
                listed(tab, screen)
            assert tab.evaluate("document.documentElement.scrollWidth") <= 360, screen
            assert tab.locator("button:visible:not(:has(kbd))").all_text_contents() == []
        assert MARKUP in tab.text_content("#shares") and MARKUP in tab.text_content("#counts")
        assert (tab.locator("img, body script, i:not(.track i)").count(), tab.problems) == (0, [])
        assert tab.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(20, 23, 28)"
