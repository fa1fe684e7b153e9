"""Answers stay with their texts, through undoing, restarts and changes to the file."""

import random
import shutil
import sqlite3
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import NAMES, ROOT, topics, write_csv

from tellwhich import InputError
from tellwhich.data.codebook import NamedClass
from tellwhich.labelling.desk import Overtaken
from tellwhich.labelling.work.actions import AddClasses, AllowSeveral, EditClass, MergeClass, RemoveClass
from tellwhich.labelling.work.journal import opened_journal
from tellwhich.labelling.work.texts import NO_TEXT, Texts

DATA = topics(200)
TRUTH = dict(zip(DATA.texts, DATA.labels, strict=True))


def unlabelled(texts=DATA.texts, name="texts.csv"):
    return write_csv(name, list(enumerate(texts)), ("id", "text"))


def test_copies_differ_only_in_case_spaces_and_a_closing_mark():
    texts = Texts.of(["No comment", " no  COMMENT.", "", ":)", ":(", "+1", "-1", "'-1", "...", "  ", "good?"], {})
    first, second, empty, smile, frown, plus, minus, guarded, dots, spaces, question = texts.of_row
    assert (first, minus) == (second, guarded)
    assert empty == spaces == NO_TEXT
    assert len({first, smile, frown, plus, minus, dots, question}) == len(texts) == 7


@settings(max_examples=15)
@given(
    steps=st.lists(
        st.tuples(st.sampled_from(["one", "many", "merge", "remove", "undo"]), st.integers(0, 99)), max_size=12
    )
)
def test_any_series_of_actions_matches_a_plain_dictionary_and_survives_a_restart(sit, steps):
    Path("work.sqlite").unlink(missing_ok=True)
    person = sit(unlabelled(DATA.texts[:30]), list("abcdef"))
    written = person.desk.source.texts.written
    states = [({}, list("abcdef"))]
    for kind, number in steps:
        labels, classes = states[-1]
        name, other = classes[number % len(classes)], classes[(number + 1) % len(classes)]
        if kind == "undo" and len(states) > 1:
            person.undo()
            states.pop()
        elif kind == "one" and (asked := person.answer(lambda _, name=name: name, 1)):
            states.append((labels | {written[asked[0]]: [name]}, classes))
        elif kind == "many":
            places = range(number % 25, number % 25 + 5)
            person.label_many(places, name)
            states.append((labels | {written[place]: [name] for place in places}, classes))
        elif kind in ("merge", "remove") and len(classes) > 2:
            ids = person.ids(name, other)
            person.desk.do("one", MergeClass(*ids) if kind == "merge" else RemoveClass(ids[0]))
            moved = {text: [other] for text, own in labels.items() if own == [name] and kind == "merge"}
            kept = {text: own for text, own in labels.items() if own != [name]}
            states.append((kept | moved, [own for own in classes if own != name]))
        assert person.labels() == states[-1][0]
    again = sit("texts.csv", list("abcdef"))
    assert (again.labels(), [own.name for own in again.desk.coding.classes.values()]) == states[-1]
    sizes = {
        again.desk.coding.classes[own].name: count for (own,), count in (+again.desk.coding.texts_by_classes).items()
    }
    assert sizes == {name: count for name in "abcdef" if (count := list(states[-1][0].values()).count([name]))}


def test_answers_follow_their_texts_when_the_file_changes(sit):
    person = sit(unlabelled(), NAMES)
    person.answer(TRUTH.get, 40)
    answered = person.labels()
    edited, deleted = list(answered)[:2]
    rows = [f"{text} and more" if text == edited else text for text in DATA.texts if text != deleted]
    random.Random(0).shuffle(rows)

    person = sit(unlabelled(["a new text", *rows]), NAMES)
    assert person.labels() == {text: own for text, own in answered.items() if text not in (edited, deleted)}
    assert "has changed" in person.desk.notices[0] and "38 of 40" in person.desk.notices[0]
    assert sit("texts.csv").desk.notices == []
    assert sit(unlabelled()).labels() == answered


def test_a_renamed_class_stays_so_although_the_command_still_names_it(sit):
    person = sit(unlabelled(), NAMES)
    person.desk.do("one", EditClass(*person.ids("login"), "account", ""))
    names = [own.name for own in sit("texts.csv", [*NAMES, "other"]).desk.coding.classes.values()]
    assert names == ["billing", "delivery", "account", "other"]


def test_answers_about_one_column_are_not_taken_for_another_s(sit):
    write_csv("two.csv", zip(DATA.texts, reversed(DATA.texts), strict=True), ("liked", "disliked"))
    sit("two.csv", NAMES, text="disliked").answer(TRUTH.get, 3)
    for other in ({"text": "liked"}, {"label": "mood"}):
        with pytest.raises(InputError, match="holds your 'label' answers about 'disliked'"):
            sit("two.csv", **other)
    assert sit("two.csv").desk.source.text_columns == ("disliked",)


def test_people_s_labels_in_the_file_are_kept_and_guesses_are_not(sit):
    rows = [("one", "a", ""), ("One", "b", ""), ("two", "a", "picked"), ("three", "b", "guessed"), ("four", "?", "")]
    person = sit(write_csv("part.csv", [*rows, ("five", "", "")], ("text", "label", "label_origin")))
    assert person.labels() == {"one": ["a"], "One": ["b"], "two": ["a"]}
    assert person.desk.last_to_undo("one") is None


def test_the_file_s_own_labels_are_as_it_has_them_today(sit):
    rows = [("fine", "good"), ("fine", "bad"), ("dear", "staff"), ("rude", "staff"), ("gone", "bad"), ("odd", "?")]
    person = sit(write_csv("part.csv", rows))
    person.desk.do("one", EditClass(*person.ids("staff"), "people", ""))
    person.desk.change("one", person.desk.source.texts.written.index("gone"), None, person.desk.ledger.newest)

    rows[2] = ("dear", "price")
    coding = sit(write_csv("part.csv", rows[::-1])).desk.coding
    assert [coding.names_at(place) for place in coding.texts.of_row] == [
        *(None, None, ["people"], ["price"], ["bad"], ["good"])
    ]


def test_a_name_that_is_new_to_the_file_means_the_class_that_has_it_now(sit):
    person = sit(unlabelled(["one", "two"]), ["other", "staff"])
    person.desk.do("one", EditClass(*person.ids("other"), "delivery", ""))
    person.desk.do("one", RemoveClass(*person.ids("staff")))
    person.desk.do("one", AddClasses.of([NamedClass("other")]))
    person = sit(write_csv("texts.csv", [("one", "other"), ("two", "staff")]))
    assert person.labels() == {"one": ["other"], "two": ["staff"]}
    assert person.desk.last_to_undo("one") is None


def test_skipping_a_text_that_is_asked_about_afresh_keeps_its_label(sit):
    person = sit(unlabelled(), NAMES)
    person.label_many([0], "login")
    person.desk.answer("one", person.question(), None, person.desk.ledger.newest)
    assert (person.desk.coding.names_at(0), person.question()) == (["login"], 1)


def test_another_file_of_the_same_name_does_not_take_over_the_work(sit):
    for year, texts in (("2025", DATA.texts[:100]), ("2026", DATA.texts[100:])):
        Path(year).mkdir()
        unlabelled(texts, f"{year}/texts.csv")
    sit("2025/texts.csv", NAMES).answer(TRUTH.get, 5)
    with pytest.raises(InputError, match="these are other texts"):
        sit("2026/texts.csv", NAMES)
    assert len(sit(Path("2025/texts.csv").rename("moved.csv")).labels()) == 5


def test_the_label_column_can_change_until_there_are_answers(sit):
    sit(unlabelled(), NAMES)
    sit("texts.csv", label="theme").answer(TRUTH.get, 2)
    assert len(sit("texts.csv", label="theme").labels()) == 2


@pytest.mark.parametrize(("label", "cause"), [("Confidence", "cannot be called"), ("mood", "can have only one")])
def test_a_label_column_that_would_garble_the_coded_file_is_refused(sit, label, cause):
    write_csv("coded.csv", [("too dear", "price", "guessed")], ("text", "label", "label_origin"))
    with pytest.raises(InputError, match=cause):
        sit("coded.csv", label=label)


def test_a_column_that_merely_repeats_is_not_taken_for_labels(sit):
    rows = [(text, ["North", "South"][place % 2]) for place, text in enumerate(DATA.texts)]
    person = sit(write_csv("survey.csv", rows, ("answer", "category")))
    assert (person.labels(), person.desk.coding.classes) == ({}, {})


def test_tabs_get_different_texts_and_undo_only_their_own(sit):
    person = sit(unlabelled(), NAMES)
    assert person.question("one") != person.question("two")
    (first,), (second,) = person.answer(TRUTH.get, 1, "one"), person.answer(TRUTH.get, 1, "two")
    person.undo("one")
    assert list(person.labels()) == [person.desk.source.texts.written[second]]
    assert person.question("one") == first


def test_a_stale_tab_replaces_no_answer_unasked(sit):
    person = sit(unlabelled(), NAMES)
    place, seen = person.question("one"), person.desk.ledger.newest
    person.label_many([place], "login", tab="two")
    with pytest.raises(Overtaken, match="'login'"):
        person.desk.answer("one", place, person.ids("billing"), seen)
    assert person.desk.label_many("one", [place, place + 1], person.ids("billing"), seen) == 1
    assert list(person.labels().values()) == [["login"], ["billing"]]


def test_a_class_that_another_tab_has_used_is_not_undone(sit):
    person = sit(unlabelled(), NAMES)
    person.desk.do("one", AllowSeveral(True))
    person.answer(lambda _: ["billing", "login"], 1, "two")
    assert person.desk.last_to_undo("one") is None
    with pytest.raises(InputError, match="1 text has several labels"):
        person.desk.do("one", AllowSeveral(False))


@pytest.mark.parametrize(("name", "cause"), [("LOGIN", "already a class"), ("", "needs a name"), ("?", "no label")])
def test_a_name_that_a_file_could_not_keep_apart_is_refused(sit, name, cause):
    person = sit(unlabelled(), NAMES)
    with pytest.raises(InputError, match=cause):
        person.desk.do("one", EditClass(*person.ids("billing"), name, ""))


def test_a_journal_is_for_one_process_and_no_other_file_is_taken_for_one(here):
    with opened_journal(Path("work.sqlite")), pytest.raises(InputError, match="Another tellwhich label"):
        opened_journal(Path("work.sqlite")).__enter__()
    sqlite3.connect("theirs.sqlite").execute("CREATE TABLE t (x)").connection.close()
    Path("notes.sqlite").write_text("my notes " * 50)
    for name, cause in (("theirs.sqlite", "not a file of tellwhich's"), ("notes.sqlite", "could not be read")):
        before = Path(name).read_bytes()
        with pytest.raises(InputError, match=cause), opened_journal(Path(name)):
            pass
        assert Path(name).read_bytes() == before


def test_saved_answers_of_the_first_format_still_open(sit):
    shutil.copy(ROOT / "tests/saved/answers-1.sqlite", "work.sqlite")
    person = sit(unlabelled(["Too DEAR.", "Late again", "Rude and late", "Pass", "Cleared"]))
    assert person.labels() == {"Too DEAR.": ["price"], "Late again": ["late"], "Rude and late": ["late", "staff"]}
