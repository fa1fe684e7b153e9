"""In a file that is larger than memory, the rows outside the sample are held to what the sample decided."""

import itertools
import json
import os
import threading

import pytest
from samples import topics, write_csv

import tellwhich
from tellwhich import InputError
from tellwhich.base import limits
from tellwhich.data import reading
from tellwhich.families.linear import sharded

DATA = topics(1200)
ROWS = list(zip(DATA.texts, DATA.labels, strict=True))
ONE_HOT = [(text, str([int(label == own) for own in DATA.classes])) for text, label in ROWS]
FIRST, SECOND = DATA.classes[:2]
ODD_ROW = 1100  # The seeded sample leaves it out.


@pytest.fixture(autouse=True)
def small_memory(monkeypatch):
    for name, value in (("MEMORY_ROWS", 300), ("SAMPLE_ROWS", 100), ("BATCH_ROWS", 200)):
        monkeypatch.setattr(reading, name, value)


def tabbed(rows, header="text\tlabel"):
    return "\n".join([header, *("\t".join(row) for row in rows)]) + "\n"


def with_odd_row(rows, odd):
    return [*rows[: ODD_ROW - 2], odd, *rows[ODD_ROW - 2 :]]


def train(path, contents):
    path.write_text(contents)
    return tellwhich.train(path, fast=True)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="There are no named pipes here")
def test_a_named_pipe_too_long_for_memory_is_refused_rather_than_waited_for(tmp_path):
    pipe, outcome = tmp_path / "pipe", []
    os.mkfifo(pipe)

    def attempt():
        with pytest.raises(InputError, match="is a pipe.*Save them to a file") as refusal:
            tellwhich.train(pipe, fast=True)
        outcome.append(refusal)

    training = threading.Thread(target=attempt, daemon=True)
    training.start()
    pipe.write_text(tabbed(ROWS))
    training.join(60)
    assert outcome


@pytest.mark.parametrize(
    "contents",
    [
        tabbed(with_odd_row(ROWS, ("it is both", f"{FIRST},{SECOND}"))),
        tabbed(with_odd_row([(text, f"['{label}']") for text, label in ROWS], ("it is no list", FIRST))),
        tabbed(
            with_odd_row([(t, str(int(c == FIRST)), str(int(c != FIRST))) for t, c in ROWS], ("it is both", "1", "1")),
            "text\ta\tb",
        ),
        "\n" + "".join(f"__label__{c} {t}\n" for t, c in with_odd_row(ROWS, ("both", f"{FIRST} __label__{SECOND}"))),
        "\n" + "".join(json.dumps({"text": t, "label": c}) + "\n" for t, c in with_odd_row(ROWS, ("both", ["a", "b"]))),
        tabbed(with_odd_row(ROWS, ("a tab", "in the text", FIRST))),
        tabbed(with_odd_row(ONE_HOT, ("it is both", "[1, 1, 0]"))),
        tabbed(with_odd_row(ONE_HOT, ("it is too short", "[1, 0]"))),
    ],
    ids=["tags", "written lists", "one-hot", "fastText", "JSON", "pushed label", "two ones", "short vector"],
)
def test_a_row_that_breaks_the_sample_s_form_of_label_is_named(tmp_path, contents):
    with pytest.raises(InputError, match=f"Row {ODD_ROW:,} "):
        train(tmp_path / "t", contents)


@pytest.mark.parametrize("extra", [[], [0, 1]], ids=["one-hot", "multi-label"])
def test_vectors_are_read_alike_in_every_batch(tmp_path, extra):
    vectors = [[*(int(label == own) for own in DATA.classes), *extra] for label in DATA.labels]
    model = train(tmp_path / "t", tabbed(zip(DATA.texts, map(str, vectors), strict=True)))
    assert (model.record.rows, model.multi_label) == (1200, bool(extra))
    assert (model.predict_proba(DATA.texts)[:, :3].argmax(axis=1) == DATA.targets().labels).mean() > 0.8


def test_cells_of_an_extra_column_that_are_no_numbers_are_counted_in_the_whole_file(tmp_path):
    rows = [(*row, "#N/A" if n % 100 == 0 else f"{n}.5") for n, row in enumerate(ROWS)]
    (tmp_path / "t").write_text(tabbed(rows, "text\tlabel\tx"))
    notices = tellwhich.train(tmp_path / "t", feature="x", fast=True).run.data.notices
    assert notices == ["Read 'x' as numbers, and 12 cells that hold something else as missing."]


def test_the_limit_on_classes_holds_for_the_whole_file(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "CLASSES", len(DATA.classes))
    with pytest.raises(InputError, match=f"row {ODD_ROW:,}.*limit"):
        train(tmp_path / "t", tabbed(with_odd_row(ROWS, ("one more class", "late"))))


def test_the_notices_count_the_whole_file(tmp_path):
    rows = [(label, text, *["more"] * (n % 10 == 0)) for n, (text, label) in enumerate(ROWS)]
    rows = [*with_odd_row(rows, (FIRST.upper(), "in capitals")), *[("", "not labelled")] * 7, (FIRST, "")]
    model = train(tmp_path / "t", tabbed(rows, "label\ttext"))
    assert model.record.rows == 1201
    assert model.run.data.notices == [
        "120 rows, from row 2, spilled into unnamed columns; those cells were joined back to the text.",
        f"Read {FIRST.upper()!r} as other spellings of {FIRST!r}.",
        "Set aside 8 rows with no label or an empty text.",
    ]


def test_blank_flags_mean_the_same_in_every_batch(tmp_path):
    # The file is sorted, so its first batches hold no zero under `a` to show that blank rows were never labelled.
    rows = [(text, str(int(n < 600)), str(n % 2)) for n, (text, _) in enumerate(ROWS)]
    model = train(tmp_path / "t", tabbed([*[("not labelled", "", "")] * 30, *rows], "text\ta\tb"))
    assert model.record.rows == 1200
    assert model.run.data.notices == [
        "Set aside 30 rows with no label or an empty text.",
        "Kept 300 rows to which no label applies.",
    ]


@pytest.mark.parametrize("failing_fit", [0, 1])
def test_the_failure_of_either_sharded_fit_is_the_one_reported(failing_fit, tmp_path, monkeypatch):
    write_csv(tmp_path / "t.csv", topics(900))
    monkeypatch.setattr(reading, "MEMORY_ROWS", 300)
    monkeypatch.setattr(reading, "SAMPLE_ROWS", 300)
    calls, elect = itertools.count(), sharded.vocabulary_of

    def full_once(*arguments):
        if next(calls) == failing_fit:
            raise InputError("The disk is full.")
        return elect(*arguments)

    monkeypatch.setattr(sharded, "vocabulary_of", full_once)
    with pytest.raises(InputError, match="The disk is full"):
        tellwhich.train(tmp_path / "t.csv", fast=True, settings={"epochs": 300})
