"""No output replaces an input, and a run that fails leaves nothing behind."""

import os
import resource
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import click
import openpyxl
import pytest
from in_process import call
from samples import command, run, topics, write_csv

import tellwhich
from tellwhich import InputError
from tellwhich.base.files import replacing
from tellwhich.cli import cli


def write_folder(data):
    for number, (text, label) in enumerate(zip(data.texts, data.labels, strict=True)):
        Path("in", label).mkdir(parents=True, exist_ok=True)
        Path("in", label, f"{number}.txt").write_text(text)


@pytest.mark.parametrize("name", ["in/b.csv", "in/login/../b.csv", "in/linked/c.csv", "elsewhere/c.csv", "d.csv"])
def test_no_file_that_an_input_folder_reaches_is_replaced(here, model_file, name):
    write_folder(topics(3))
    Path("elsewhere").mkdir()
    for path in ("in/b.csv", "elsewhere/c.csv", "d.csv"):
        Path(path).write_text("a text")
    Path("in/linked").symlink_to(here / "elsewhere")
    Path("in/login/d.txt").symlink_to(here / "d.csv")
    Path("elsewhere/round").symlink_to(here / "in")
    with pytest.raises(InputError, match="also an input"):
        call("predict", model_file, "in", "-o", name)
    assert Path(name).read_text() == "a text"


def test_parts_are_not_written_inside_an_input_folder(here, model_file):
    write_folder(topics(3))
    with pytest.raises(InputError, match="inside an input"):
        call("predict", model_file, "in", "-o", "in/out", "--workers", 1)


@pytest.mark.parametrize(("arguments", "stream", "mode"), [("- -o t.csv", "stdin", "rb"), ("t.csv", "stdout", "ab")])
def test_a_redirected_input_is_not_written_to(here, model_file, arguments, stream, mode):
    before = Path(write_csv("t.csv", topics(5))).read_bytes()
    with Path("t.csv").open(mode) as file:
        done = subprocess.run(command("predict", model_file, *arguments.split()), **{stream: file})
    assert (done.returncode, Path("t.csv").read_bytes()) == (2, before)


@pytest.mark.parametrize("name", ["Book.XLSX", "book.ods", "book.xlsm", "book"])
def test_a_model_replaces_nothing_but_a_model(here, name):
    openpyxl.Workbook().save(name)
    before = Path(name).read_bytes()
    with pytest.raises(InputError, match="would be replaced"):
        call("train", write_csv("t.csv", topics(30)), "--fast", "--no-report", "-o", name)
    assert Path(name).read_bytes() == before


def test_a_model_inside_its_own_folder_of_texts_can_be_trained_again(here, model):
    write_folder(topics(30))
    model.save("in/model.bin")
    call("train", "in", "--fast", "--no-report", "-o", "in/model.bin")
    assert tellwhich.load("in/model.bin").record.rows == 30


def test_two_writers_of_one_path_both_finish_and_the_last_wins(here):
    with replacing("o.txt") as first:
        first.write_text("first")
        with replacing("o.txt") as second:
            second.write_text("second")
        assert Path("o.txt").read_text() == "second"
    assert [(path.name, path.read_text()) for path in here.iterdir()] == [("o.txt", "first")]


@pytest.mark.parametrize("name", ["o.txt", "長" * 80 + ".txt"], ids=["short", "long"])
def test_the_next_writer_removes_what_a_killed_one_left(here, name):
    script = f"""
import os
from tellwhich.cli import cli
from tellwhich.base.files import replacing
with replacing({name!r}) as scratch:
    scratch.write_text("half")
    os._exit(9)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    assert list(here.iterdir()) and not Path(name).exists()
    with replacing(name) as scratch:
        scratch.write_text("whole")
    assert [path.name for path in here.iterdir()] == [name]


def test_an_interrupted_workbook_leaves_no_text_anywhere(here, model_file, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    Path("temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(here / "temporary"))
    monkeypatch.setattr(zipfile.ZipFile, "write", interrupt)  # By now, the whole sheet is in a working file.
    arguments = ["predict", str(model_file), write_csv("t.csv", topics(30)), "-o", "o.xlsx"]
    with pytest.raises(click.Abort):
        cli(arguments, standalone_mode=False)
    assert sorted(path.name for path in here.rglob("*")) == ["t.csv", "temporary"]


@pytest.mark.parametrize("name", ["o.csv", "o.parquet", "o.xlsx"])
def test_a_full_disk_is_reported_and_leaves_no_text_anywhere(here, model_file, name):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000))

    Path("temporary").mkdir()
    Path(name).write_text("old")
    # A workbook of this many rows fits until its sheet is written out as XML.
    write_csv("t.csv", topics(1000 if name == "o.xlsx" else 5000))
    done = run(
        *("predict", model_file, "t.csv", "-o", name),
        status=2,
        env={**os.environ, "TMPDIR": str(here / "temporary")},
        preexec_fn=limit_file_size,
    )
    assert f"Could not write {name}: File too large" in done.stderr
    assert (sorted(path.name for path in here.rglob("*")), Path(name).read_text()) == (
        [name, "t.csv", "temporary"],
        "old",
    )
