import json

import openpyxl
import pyarrow.parquet as pq
import pytest
from samples import read_csv

from tellwhich import InputError
from tellwhich.data.batches import RowBatch
from tellwhich.data.cells import Tags
from tellwhich.data.writing import Output

CELLS = ["=SUM(A1)", "-1.5", "@home", "+cmd", "café", "007", "<r>a & b</r>"]
ROWS = [{"=text": cell, "n": number} for number, cell in enumerate(CELLS)]


def test_csv_guards_formulas_unless_raw_and_opens_in_excel(tmp_path):
    output = Output(["=text", "n"])
    output.write(map(RowBatch.of, [ROWS]), tmp_path / "o.csv")
    assert [row["'=text"] for row in read_csv(tmp_path / "o.csv")] == [
        "'=SUM(A1)",
        "-1.5",
        "'@home",
        "'+cmd",
        *CELLS[4:],
    ]
    assert "4 cells" in output.notices()[0]
    assert (tmp_path / "o.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    Output(["=text", "n"], raw=True).write(map(RowBatch.of, [ROWS]), tmp_path / "o.csv")
    assert [row["=text"] for row in read_csv(tmp_path / "o.csv")] == CELLS


def test_the_other_formats_stay_exact(tmp_path):
    for suffix in ("jsonl", "parquet", "xlsx"):
        Output(["=text", "n"]).write(map(RowBatch.of, [ROWS[:2], ROWS[2:]]), tmp_path / f"o.{suffix}")
    assert list(map(json.loads, (tmp_path / "o.jsonl").read_text().splitlines())) == ROWS
    assert pq.read_table(tmp_path / "o.parquet").to_pylist() == ROWS
    cells = openpyxl.load_workbook(tmp_path / "o.xlsx").active["A"]
    assert [(cell.value, cell.data_type) for cell in cells] == [(text, "s") for text in ["=text", *CELLS]]


def test_tags_stay_lists_even_if_the_first_batch_has_none(tmp_path):
    Output(["tags"]).write(map(RowBatch.of, [[{"tags": Tags()}], [{"tags": Tags(["a", "b"])}]]), tmp_path / "o.parquet")
    assert pq.read_table(tmp_path / "o.parquet")["tags"].to_pylist() == [[], ["a", "b"]]


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "o.xlsx").write_text("old")
    with pytest.raises(InputError, match="does not fit"):
        Output(["text"]).write(map(RowBatch.of, [[{"text": "a" * 40_000}]]), tmp_path / "o.xlsx")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
