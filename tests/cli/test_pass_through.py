"""Columns that `predict` passes through come out as they went in. Other libraries write and read the files."""

import csv
import json
import re
import uuid
import zipfile
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from base_install import run_in_base_install
from hypothesis import given, settings
from hypothesis import strategies as st
from in_process import call
from openpyxl.utils.escape import unescape
from samples import read_csv

import tellwhich
from tellwhich import InputError

FORMATS = ["csv", "tsv", "jsonl", "parquet", "xlsx"]
LATE = 20_001  # More rows than any guess is made from.

AWKWARD = ["", " a ", "007", "1e5", "NA", "null", "true", "=1+1", "@a", '"', 'a"b', "a\nb", "a,b", "a\tb", "<r>&</r>"]
TEXTS = st.sampled_from(AWKWARD) | st.text(st.characters(exclude_categories=["Cs", "Cc", "Cn"]), max_size=8)
# What a workbook can hold, so that openpyxl can write the input: 15 digits, and whole seconds since 1901.
SHEET_FLOATS = st.floats(-1e300, 1e300).map(lambda number: float(f"{number:.15g}"))
SHEET_TIMES = st.datetimes(datetime(1901, 1, 1), datetime(9000, 1, 1)).map(lambda when: when.replace(microsecond=0))
MIDNIGHTS = SHEET_TIMES.map(lambda when: datetime.combine(when, time()))
SHEET_VALUES = [TEXTS, st.booleans(), st.integers(-(10**14), 10**14), SHEET_FLOATS, SHEET_TIMES | MIDNIGHTS]
FLOATS = st.floats(allow_nan=False, allow_infinity=False)
INTEGERS = st.integers(-(2**63), 2**63 - 1)
RECORDS = st.fixed_dictionaries({"a": INTEGERS, "b": st.lists(TEXTS, max_size=2)})
COMMON_VALUES = [TEXTS, st.booleans(), INTEGERS, FLOATS, st.lists(FLOATS, max_size=3), RECORDS]
UNSIGNED = st.integers(2**63, 2**64 - 1)
DECIMALS = st.decimals(-(10**20), 10**20, places=2)
BYTES = st.binary(min_size=1, max_size=4)
TIMES = [st.dates(), st.datetimes(), st.datetimes(timezones=st.just(UTC)), st.times()]
COLUMN_VALUES = {
    "csv": [TEXTS],
    "tsv": [TEXTS],
    "jsonl": [*COMMON_VALUES, st.integers(-(10**30), 10**30), st.one_of(COMMON_VALUES)],
    "parquet": [*COMMON_VALUES, *TIMES, UNSIGNED, DECIMALS, BYTES],
    "xlsx": [*SHEET_VALUES, st.one_of(SHEET_VALUES)],
}


@st.composite
def tables(draw, form):
    height = draw(st.integers(1, 5))
    columns = {"text": [f"some words, number {number}" for number in range(height)]}
    for name in ("first", "Second one", "thïrd"):
        values = draw(st.sampled_from(COLUMN_VALUES[form]))
        cells = values if form in ("csv", "tsv") else st.none() | values
        columns[name] = draw(st.lists(cells, min_size=height, max_size=height))
    return columns


def arrow_column(place, cells):
    """Return the cells in Arrow. It has three forms of text, and the columns take them in turn."""
    unsigned = any(type(cell) is int and cell >= 2**63 for cell in cells)
    column = pa.array(cells, pa.uint64() if unsigned else None)
    if column.type != pa.string():
        return column
    return [column, column.cast(pa.large_string()), column.dictionary_encode()][place % 3]


def write_table(path, columns):
    lines = [list(columns), *zip(*columns.values(), strict=True)]
    if path.suffix == ".parquet":
        arrays = [arrow_column(place, cells) for place, cells in enumerate(columns.values())]
        pq.write_table(pa.table(arrays, list(columns)), path)
    elif path.suffix == ".jsonl":
        path.write_text("".join(json.dumps(dict(zip(columns, cells, strict=True))) + "\n" for cells in lines[1:]))
    elif path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for row, cells in enumerate(lines, 1):
            for column, value in enumerate(cells, 1):
                cell = book.active.cell(row, column, value)
                if isinstance(value, str):
                    cell.data_type = "s"
        book.save(path)
    else:
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, delimiter="," if path.suffix == ".csv" else "\t").writerows(lines)
    return path


def strict_json(text):
    return json.loads(text, parse_constant=lambda word: pytest.fail(f"{word} is not JSON"))


def read_table(path):
    if path.suffix == ".parquet":
        return pq.read_table(path).to_pydict()
    if path.suffix == ".jsonl":
        records = [strict_json(line) for line in path.read_bytes().splitlines()]
        return {name: [record.get(name) for record in records] for name in records[-1]}
    if path.suffix == ".xlsx":
        values = openpyxl.load_workbook(path).active.values
        lines = [[unescape(cell) if isinstance(cell, str) else cell for cell in cells] for cells in values]
    else:
        with path.open(newline="", encoding="utf-8-sig") as file:
            lines = list(csv.reader(file, delimiter="," if path.suffix == ".csv" else "\t"))
    return {name: cells for name, *cells in zip(*lines, strict=True)}


def parsed_like(original, text):
    """Return the value that a text stands for, by Python's own parser for the original's type."""
    if isinstance(original, datetime | date | time):
        return type(original).fromisoformat(text)
    if isinstance(original, bytes):
        return bytes.fromhex(text[2:]) if text.startswith("0x") else text.encode()
    return Decimal(text) if isinstance(original, Decimal) else strict_json(text)


def is_same(original, found, blank_is_missing):
    if original is None or original == "":
        return found in (None, "") if blank_is_missing else found == original
    if isinstance(found, str) and not isinstance(original, str):
        found = parsed_like(original, found)
    if isinstance(original, date) and type(found) is not type(original):  # A workbook's dates are midnights.
        return pd.Timestamp(original) == pd.Timestamp(found)
    return found == original and isinstance(found, bool) == isinstance(original, bool)


@pytest.fixture
def through(model_file, tmp_path):
    """Takes a table or a file through `predict`, and gives the file that comes out."""

    def predict(source, target, columns=None):
        path = source if columns is None else write_table(tmp_path / f"in.{source}", columns)
        call("predict", model_file, path, "-o", tmp_path / f"out.{target}", "--raw")
        return tmp_path / f"out.{target}"

    return predict


@pytest.mark.parametrize("target", FORMATS)
@pytest.mark.parametrize("source", FORMATS)
@settings(max_examples=30)
@given(data=st.data())
def test_every_value_passes_between_every_pair_of_formats(through, source, target, data):
    columns = data.draw(tables(source))
    found = read_table(through(source, target, columns))
    assert list(found) == [*columns, "prediction", "confidence"]
    blank_is_missing = not {source, target} <= {"jsonl", "parquet"}
    for name, cells in columns.items():
        pairs = zip(cells, found[name], strict=True)
        assert [pair for pair in pairs if not is_same(*pair, blank_is_missing)] == []
        if source == target == "jsonl":
            assert json.dumps(found[name]) == json.dumps(cells)


def nanoseconds(kind):
    return pa.array([1_000_000_001, None, 2_000_000_000], pa.int64()).cast(kind)


def every_arrow_type():
    stamps = nanoseconds(pa.timestamp("ns", "Europe/Paris"))
    sizes = pa.DictionaryArray.from_arrays(pa.array([2, 0, 3], pa.int8()), ["", "S", "M", "L"], ordered=True)
    columns = {
        "text": pa.array(["one text", "another", "a third"], pa.large_string()),
        "large": pa.array(["", None, "a"], pa.large_string()),
        "ordered": sizes,
        "unsigned": pa.array([2**64 - 1, 0, None], pa.uint64()),
        "small": pa.array([0.1, None, float("inf")], pa.float32()),
        "money": pa.array([Decimal("1.10"), None, Decimal("-0.01")], pa.decimal128(30, 2)),
        "id": pa.array([b"\xff\x00", b"\xfe\x00", b""]),
        "uuid": pa.array([uuid.UUID(int=1).bytes, None, uuid.UUID(int=2).bytes], pa.uuid()),
        "stamp": stamps,
        "clock": nanoseconds(pa.time64("ns")),
        "took": nanoseconds(pa.duration("ns")),
        "far": pa.array([10**7, 0, None], pa.date32()),
        "stamps": pa.ListArray.from_arrays([0, 2, 2, 3], stamps),
        "record": pa.StructArray.from_arrays([stamps, sizes], ["at", "size"], mask=pa.array([False, True, False])),
        "map": pa.MapArray.from_arrays([0, 1, 1, 3], ["a", "b", "c"], stamps),
        "nothing": pa.nulls(3),
    }
    return pa.table(columns)


@pytest.mark.parametrize("options", [[], ["--to-label", 3]])
def test_parquet_keeps_every_type_and_value(here, model_file, options):
    pq.write_table(every_arrow_type(), "in.parquet", row_group_size=2)
    call("predict", model_file, "in.parquet", "-o", "out.parquet", *options)
    original, found = pq.read_table("in.parquet"), pq.read_table("out.parquet")
    order = [found["text"].to_pylist().index(text) for text in original["text"].to_pylist()]
    assert found.select(original.column_names).take(order).equals(original.take([0, 1, 2]))
    assert found["ordered"].chunk(0).dictionary.to_pylist() == ["", "S", "M", "L"]


def test_a_data_frame_comes_back_with_its_index_and_types(through, tmp_path):
    frame = pd.DataFrame(
        {"text": ["a b", "c d"], "n": pd.array([2**60 + 1, None], "Int64")}, pd.Index([7, 3], name="k")
    )
    frame.to_parquet(tmp_path / "in.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(through(tmp_path / "in.parquet", "parquet"))[["text", "n"]], frame)


def test_parquet_columns_of_one_name_both_survive(through, tmp_path):
    pq.write_table(pa.table([["a text"], [1], [2], [3]], ["text", "n", "n", "N"]), tmp_path / "in.parquet")
    found = read_table(through(tmp_path / "in.parquet", "parquet"))
    assert [found[name] for name in ("n", "n_2", "N")] == [[1], [2], [3]]


def test_an_empty_parquet_file_keeps_its_types(through, tmp_path):
    pq.write_table(every_arrow_type().slice(0, 0), tmp_path / "in.parquet")
    schema = pq.read_schema(through(tmp_path / "in.parquet", "parquet"))
    assert schema.types == [*pq.read_schema(tmp_path / "in.parquet").types, pa.string(), pa.float64()]


THERE_AND_BACK = """
from tellwhich.cli import cli

model, *formats = sys.argv[1:]
for middle in formats:
    cli(["predict", model, "in.parquet", "-o", f"out.{middle}"], standalone_mode=False)
    cli(["predict", model, f"out.{middle}", "-o", f"from-{middle}.jsonl"], standalone_mode=False)
"""


def test_the_base_install_reads_and_writes_every_format(here, model_file):
    pq.write_table(every_arrow_type(), "in.parquet")
    run_in_base_install(THERE_AND_BACK, model_file, *FORMATS)
    original = pq.read_table("in.parquet")
    assert pq.read_table("out.parquet").select(original.column_names).equals(original)
    for middle in FORMATS:
        found = read_table(Path(f"from-{middle}.jsonl"))
        assert pd.Timestamp(found["stamp"][0]).value == 1_000_000_001
        assert (found["clock"][0], found["took"][0]) == ("00:00:01.000000001", "1000000001 ns")
        assert "01.000000001" in str(found["stamps"][0]) and "01.000000001" in str(found["map"][0])


@pytest.mark.parametrize("target", ["csv", "jsonl", "xlsx"])
def test_binary_ids_stay_apart(through, target):
    ids = [b"\xff\x01", b"\xfe\x01", b"0xff01", b"\x00", "café".encode()]
    found = read_table(through("parquet", target, {"text": ["a text"] * 5, "id": ids}))
    assert found["id"] == ["0xff01", "0xfe01", "0x307866663031", "0x00", "café"]


def test_a_workbook_gets_as_text_the_times_that_it_cannot_hold(through):
    columns = {
        "text": ["a text"],
        "zoned": [datetime(2026, 3, 1, 12, tzinfo=UTC)],
        "old": [date(1850, 6, 1)],
        "fine": [datetime(2026, 3, 1, 12, 0, 0, 123456)],
        "plain": [datetime(2026, 3, 1, 12)],
        "sum": [0.1 + 0.2],
    }
    found = read_table(through("parquet", "xlsx", columns))
    assert [found[name][0] for name in list(columns)[1:]] == [
        "2026-03-01 12:00:00+00:00",
        "1850-06-01",
        "2026-03-01 12:00:00.123456",
        datetime(2026, 3, 1, 12),
        0.1 + 0.2,
    ]


@pytest.mark.parametrize("target", ["parquet", "xlsx"])
def test_a_workbook_s_times_keep_their_types(through, target):
    columns = {
        "text": ["a text", "another", "a third"],
        "when": [datetime(2026, 3, 1), None, datetime(2026, 3, 1, 14, 30)],
        "clock": [time(9, 15), time(23, 59, 59), None],
        "took": [timedelta(hours=30), timedelta(minutes=5), None],
        "count": [1, None, 3],
    }
    found = read_table(through("xlsx", target, columns))
    assert {name: found[name] for name in columns} == columns


def test_a_workbook_s_errors_pass_through_but_are_neither_texts_nor_labels(through, tmp_path):
    book = openpyxl.Workbook()
    for cells in [("text", "label", "n"), ("one", "#N/A", "#DIV/0!"), ("#NAME?", "a", 2), ("x", "a", 3), ("y", "b", 4)]:
        book.active.append(cells)
    book.save(path := tmp_path / "in.xlsx")
    for target in FORMATS:
        found = read_table(through(path, target))
        assert (found["n"][0], found["label"][0], found["text"][1]) == ("#DIV/0!", "#N/A", "#NAME?")
        assert not found["prediction"][1]
    assert openpyxl.load_workbook(tmp_path / "out.xlsx").active["C2"].data_type == "e"
    data = tellwhich.read(path)
    assert data.labels == ["a", "b"]
    assert any("3 cells with an error" in notice for notice in data.notices)


@pytest.mark.parametrize("declared", [True, False])
def test_a_sheet_past_the_limit_is_refused_by_it(tmp_path, declared):
    book = openpyxl.Workbook()
    book.active.cell(10_001, 10_000, "far")  # The rectangle starts at A1, however little of it is filled.
    book.save(tmp_path / "whole.xlsx")
    with zipfile.ZipFile(tmp_path / "whole.xlsx") as whole, zipfile.ZipFile(tmp_path / "in.xlsx", "w") as changed:
        for name in whole.namelist():
            changed.writestr(name, whole.read(name) if declared else re.sub(b"<dimension .*?>", b"", whole.read(name)))
    with pytest.raises(InputError, match="limit of 100,000,000 cells"):
        tellwhich.read(tmp_path / "in.xlsx")


@pytest.mark.parametrize("target", ["csv", "jsonl"])
def test_nested_numbers_that_json_lacks_leave_it_valid(through, target):
    columns = {"text": ["a text"], "scores": [[float("nan"), float("-inf"), 1.5]]}
    (scores,) = read_table(through("parquet", target, columns))["scores"]
    assert (strict_json(scores) if target == "csv" else scores) == [None, "-Infinity", 1.5]


def write_records(path, usual, last):
    path.write_text(f"{json.dumps(usual)}\n" * LATE + json.dumps(last))
    return path


def test_parquet_s_types_hold_for_the_last_record_too(through, tmp_path):
    usual = {"text": "a", "meta": {"a": 1}, "n": 1, "code": 1, "rare": None, "tags": []}
    last = {"text": "b", "meta": {"a": 2, "b": "x"}, "n": 1.5, "code": "", "rare": 7, "tags": ["t"], "new": True}
    found = pq.read_table(through(write_records(tmp_path / "in.jsonl", usual, last), "parquet"))
    first_row, last_row = found.select(list(last)).take([0, LATE]).to_pylist()
    assert last_row == last
    assert first_row == {**usual, "meta": {"a": 1, "b": None}, "code": "1", "new": None}


@pytest.mark.parametrize("target", ["csv", "xlsx"])
def test_a_key_that_only_the_last_record_has_becomes_a_column(through, tmp_path, target):
    path = through(write_records(tmp_path / "in.jsonl", {"text": "a\nb"}, {"text": "c", "new": "x"}), target)
    frame = pd.read_csv(path) if target == "csv" else pd.read_excel(path, engine="openpyxl")
    assert (frame["text"].tolist(), frame["new"].dropna().to_dict()) == (["a\nb"] * LATE + ["c"], {LATE: "x"})
    assert target == "xlsx" or read_csv(path)[0]["new"] == ""


def test_a_late_key_that_cannot_be_kept_stops_the_run_at_its_record(through, model_file, tmp_path):
    path = write_records(tmp_path / "in.jsonl", {"text": "a"}, {"text": "b", "new": "x"})
    with pytest.raises(InputError, match="Record 20,002 is the first to have 'new'"):
        call("predict", model_file, path)
    write_records(path, {"text": "a"}, {"text": "b", "prediction": "mine"})
    with pytest.raises(InputError, match="Record 20,002"):
        through(path, "csv")
    found = read_table(through(path, "jsonl"))
    assert (found["prediction"][-1], bool(found["prediction_2"][-1])) == ("mine", True)


@pytest.mark.parametrize("target", FORMATS)
def test_half_of_a_character_is_kept_or_escaped(through, target):
    found = read_table(through("jsonl", target, {"text": ["cut \ud83d"], "cut \udc00": [["\ud83e"]]}))
    if target == "jsonl":
        assert (found["text"], found["cut \udc00"]) == (["cut \ud83d"], [["\ud83e"]])
    else:
        assert (found["text"], found["cut \\udc00"]) == (["cut \\ud83d"], ['["\\ud83e"]'])
