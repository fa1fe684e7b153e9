"""Every row that was written is used as it was written, or set aside and counted."""

import csv
import gzip
import io
import json
import re
import tempfile
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tellwhich

BLANK, HEADER = ("", "", ""), ("text", "label", "channel")
# Several of these are conventional names of columns too.
LABELS, CHANNELS = ["complaint", "question", "feedback", "NA", "007"], ["email", "sms", "web"]
PIECES = ["a", "word", " ", "é", "好", ",", ", ", ";", "|", '"', "'", "\\", "+AB12CD34", "{", "email"]


def tables(pieces, extras=()):
    texts = st.lists(st.sampled_from(pieces), min_size=1, max_size=8).map(lambda parts: "".join(parts).strip())
    sound = st.tuples(texts.filter(bool), st.sampled_from(LABELS), st.sampled_from(CHANNELS))
    without_label = sound.map(lambda row: (row[0], "", row[2]))
    without_text = sound.map(lambda row: ("", *row[1:]))
    rows = st.one_of(sound, sound, without_label, without_text, *map(st.just, extras))
    return st.tuples(st.lists(sound, min_size=1, max_size=3), st.lists(rows, max_size=12)).map(lambda p: p[0] + p[1])


def delimited(separator):
    def write(folder, rows):
        file = io.StringIO()
        csv.writer(file, delimiter=separator).writerows([HEADER, *rows])
        return saved(folder / "t", file.getvalue())

    return write


def unquoted_tabs(folder, rows):
    return saved(folder / "t.tsv", "".join("\t".join(row) + "\n" for row in [HEADER, *rows]))


def json_lines(folder, rows):
    return saved(folder / "t.jsonl", "".join(json.dumps(record) + "\n" for record in records(rows)))


def wrapped_json(folder, rows):
    return saved(folder / "t.json", json.dumps({"description": "Our tickets", "data": records(rows)}, indent=1))


def fasttext(folder, rows):
    return saved(folder / "t.txt", "".join(f"{label and '__label__' + label} {text}\n" for text, label, _ in rows))


def workbook(folder, rows):
    book = openpyxl.Workbook()
    for row in [HEADER, *rows]:
        book.active.append(row)
    book.save(folder / "t.xlsx")
    return folder / "t.xlsx"


def parquet(folder, rows):
    pq.write_table(pa.Table.from_pylist(records(rows)), folder / "t.parquet")
    return folder / "t.parquet"


def class_folders(folder, rows):
    for number, (text, label, _) in enumerate(rows):
        (folder / label).mkdir(exist_ok=True)
        saved(folder / label / f"{number}.txt", text)
    return folder


def two_files(folder, rows):
    packed = folder / "t.gz"
    packed.write_bytes(gzip.compress(delimited(",")(folder, rows[1:]).read_bytes()))
    return [json_lines(folder, rows[:1]), packed]


def records(rows):
    return [dict(zip(HEADER, row, strict=True)) for row in rows]


def saved(path, text):
    path.write_bytes(text.encode())
    return path


def read_back(write, rows):
    """Return the texts and labels that were used, and the number of rows that the summary says were not."""
    with tempfile.TemporaryDirectory() as folder:
        data = tellwhich.read(write(Path(folder), rows))
    not_used = sum(map(int, re.findall(r"(?:Set aside|Skipped) (\d+)", data.summary())))
    return list(zip(data.texts, data.labels, strict=True)), not_used


def usable(rows):
    return [(text, label) for text, label, _ in rows if text and label and text != HEADER[0]]


@pytest.mark.parametrize("separator", ",;\t|")
@settings(max_examples=100)
@given(rows=tables([*PIECES, "\t", "\n", "\r\n"], [BLANK, HEADER]))
def test_delimited_rows_are_used_or_counted(separator, rows):
    assert read_back(delimited(separator), rows) == (usable(rows), len(rows) - len(usable(rows)))


@pytest.mark.parametrize("write", [json_lines, wrapped_json, workbook, parquet, two_files])
@settings(max_examples=30)
@given(rows=tables([*PIECES, "\t", "\n"]))
def test_records_are_used_or_counted(write, rows):
    assert read_back(write, rows) == (usable(rows), len(rows) - len(usable(rows)))


@given(tables([*PIECES, "\t", "\n"]))
def test_a_folder_s_files_are_used_or_counted(rows):
    used, not_used = read_back(class_folders, rows)
    assert (sorted(used), not_used) == (sorted(usable(rows)), len(rows) - len(usable(rows)))


@given(tables(PIECES))
def test_fasttext_lines_are_used_or_counted(rows):
    assert read_back(fasttext, rows) == (usable(rows), len(rows) - len(usable(rows)))


@settings(max_examples=200)
@given(tables(["some words", " ", '"', ","], [BLANK]))
def test_stray_quotes_between_tabs_never_cost_a_row(rows):
    # A text that is wholly in quotes reads the same as a quoted cell, so only the words are compared.
    def words(pairs):
        return [(text.replace('"', ""), label) for text, label in pairs]

    rows = [row for row in rows if row[0].strip('" ') or not row[0]]
    if usable(rows):
        used, not_used = read_back(unquoted_tabs, rows)
        assert (words(used), not_used) == (words(usable(rows)), len(rows) - len(usable(rows)))
