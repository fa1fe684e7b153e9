"""Arrow reads and writes what the csv module would, wherever the blocks of a file happen to end."""

import csv
import io
import subprocess
import sys
import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from in_process import call
from samples import topics, write_csv

import tellwhich
from tellwhich import InputError
from tellwhich.data import reading, source
from tellwhich.data.batches import ArrowBatch, RowBatch
from tellwhich.data.formats import grid, open_table, splitting
from tellwhich.data.table import Layout
from tellwhich.data.texts import PackedTexts, blank_rows, concatenated_texts, packed_in_nfc
from tellwhich.data.writing import Output
from tellwhich.workflow.predicting.answers import as_written_in

CELLS = st.text('ab é",;\t\r\n\u3000\ufeff=-1', max_size=6)
TEXTS = st.lists(st.text("ae \x1c\x85\u2003\u3000é\u0301\u0323\u1100\u1161\u212b好😀", max_size=4), max_size=8)
SLIPS = [
    "\n",
    "\r\n",
    ",\n",
    " , \n",
    "text,label\n",
    'a "b,c\n',
    '"a"b,c\n',
    '"a,c\n',
    "a,b,c\n",
    "a\n",
    "\ufeffa,b\n",
]


def as_csv(rows, separator=",", end="\r\n"):
    file = io.StringIO()
    csv.writer(file, delimiter=separator, lineterminator=end).writerows(rows)
    return file.getvalue()


def outcome(path, labelled):
    try:
        table = open_table([str(path)], Layout(labelled=labelled, encoding="utf-8"))
        batch = table.read_all()
    except InputError as error:
        return str(error)
    return batch.numbers.tolist(), batch.rows(), table.notices


@settings(max_examples=400)
@given(
    st.lists(st.one_of(st.tuples(CELLS, CELLS), st.tuples(CELLS, CELLS), st.sampled_from(SLIPS)), max_size=25),
    st.sampled_from(",\t"),
    st.sampled_from(["\r\n", "\n"]),
    st.integers(1, 60),
    st.booleans(),
)
def test_either_route_gives_the_same_rows_or_the_same_fault(tmp_path_factory, rows, separator, end, size, labelled):
    rows = [("text", "label"), *[(f"row {number}", "x") for number in range(8)], *rows]
    lines = [row.replace(",", separator) if isinstance(row, str) else as_csv([row], separator, end) for row in rows]
    path = tmp_path_factory.getbasetemp() / "either-route.csv"
    path.write_bytes("".join(lines).encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(grid, "GUESSING_ROWS", 4)
        patch.setattr(source, "BLOCK_BYTES", size)
        found = outcome(path, labelled)
        patch.setattr(splitting, "parse_regular", lambda *_: None)
        assert found == outcome(path, labelled)


@pytest.mark.parametrize("block_bytes", [1, 7, 100, 2**21])
def test_texts_of_several_lines_survive_any_cut_between_blocks(block_bytes, here, monkeypatch):
    rows = [[f'Hé, "you" {number}\r\nand\nmore' if number % 3 else f"plain {number}", "x"] for number in range(60)]
    write_csv("a.csv", rows)
    monkeypatch.setattr(source, "BLOCK_BYTES", block_bytes)
    assert [list(row.values()) for row in open_table(["a.csv"], Layout()).read_all().rows()] == rows


def test_a_regular_file_never_reaches_the_csv_module(here, monkeypatch):
    rows = [[f'a "quoted", text\nof two lines {number}', "x"] for number in range(3000)]
    write_csv("a.csv", rows)
    monkeypatch.setattr(splitting.Splitter, "_split_carefully", lambda *_: pytest.fail("took the slow route"))
    assert list(open_table(["a.csv"], Layout()).read_all().texts("text")) == [text for text, _ in rows]


@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=8), st.sampled_from([("csv", ","), ("tsv", "\t")]))
def test_the_bytes_written_are_the_csv_modules(tmp_path_factory, rows, form):
    suffix, separator = form
    path = tmp_path_factory.getbasetemp() / f"written.{suffix}"
    Output(["a", "b"], raw=True).write([RowBatch.of([{"a": a, "b": b} for a, b in rows])], path)
    assert path.read_bytes().decode("utf-8-sig") == as_csv([("a", "b"), *rows], separator)


@given(TEXTS, st.data())
def test_packed_texts_act_as_the_list_does(texts, data):
    packed = PackedTexts.of(texts)
    places = data.draw(st.lists(st.sampled_from(range(len(texts))))) if texts else []
    part = data.draw(st.slices(len(texts)))
    assert list(packed) == list(PackedTexts.of_arrow(packed.to_arrow())) == texts
    assert list(packed.take(np.array(places, int))) == [texts[place] for place in places]
    assert list(concatenated_texts([packed[part], packed])) == texts[part] + texts
    assert blank_rows(packed).tolist() == [not text.strip() for text in texts]
    assert list(packed_in_nfc(packed)) == [unicodedata.normalize("NFC", text) for text in texts]


@given(st.lists(st.integers(0, 5), min_size=1, max_size=5), st.data(), st.sampled_from([pa.string(), pa.string_view()]))
def test_rows_are_taken_from_any_chunks_in_any_order(sizes, data, kind):
    texts = [str(number) for number in range(sum(sizes))]
    chunks = [texts[end - size : end] for size, end in zip(sizes, np.cumsum(sizes), strict=True)]
    batch = ArrowBatch(np.arange(len(texts)), pa.table({"text": pa.chunked_array(chunks, kind)}))
    places = data.draw(st.lists(st.sampled_from(range(len(texts))))) if texts else []
    assert batch.take(places).column("text") == list(map(str, places))


def test_a_column_of_over_two_gigabytes_can_be_sampled():
    one_chunk = pa.table({"text": ["x" * 2000] * 1000})
    assert len(ArrowBatch(np.arange(1_100_000), pa.concat_tables([one_chunk] * 1100)).sample(50).column("text")) == 50


def test_files_whose_categories_cannot_be_joined_are_read_together(model_file, here):
    data = topics(3000)
    for name in "ab":
        cities = pa.array([f"{name}{row % 100}" for row in range(3000)], pa.dictionary(pa.int8(), pa.string()))
        pq.write_table(pa.table({"text": data.texts, "label": data.labels, "city": cities}), f"{name}.parquet")
    assert tellwhich.read(["a.parquet", "b.parquet"]).texts == data.texts * 2
    call("predict", model_file, "a.parquet", "b.parquet", "-o", "out.parquet")
    assert pq.read_table("out.parquet")["city"].to_pylist()[2999:3001] == ["a99", "b0"]


def test_categorical_texts_take_no_more_room_than_plain_ones(model_file, here, monkeypatch):
    data = topics(20_000)
    pq.write_table(pa.table({"text": pa.array(data.texts).dictionary_encode(), "label": data.labels}), "a.parquet")
    monkeypatch.setattr(reading, "MEMORY_BYTES", 2 * sum(map(len, data.texts)))
    assert not reading.read_sample(reading.Request.of("a.parquet")).data.account.sampled
    call("predict", model_file, "a.parquet", "-o", "b.parquet")
    written = pq.read_table("b.parquet")["text"]
    assert (written.to_pylist(), written.type) == (data.texts, pq.read_schema("a.parquet").field("text").type)


def test_a_whole_probability_is_written_with_its_point():
    answers = pa.table({"prediction": ["a", "b", "a", None], "confidence": [1.0, 0.25, 0.0, None]})
    assert as_written_in(".csv", answers, ["a", "b"])["confidence"].to_pylist() == ["1.0", "0.25", "0.0", None]


def test_the_main_commands_do_not_wait_for_pandas(here):
    write_csv("a.csv", [*zip(topics(3000).texts, topics(3000).labels, strict=True), ("=a, b", "login"), ("", "login")])
    script = """
import sys
from tellwhich.cli import cli
cli(["train", "a.csv", "--fast", "--no-report"], standalone_mode=False)
cli(["predict", "a.tellwhich", "a.csv", "-o", "b.csv", "--precision", "0.9", "--top-k", "2"], standalone_mode=False)
assert "pandas" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
