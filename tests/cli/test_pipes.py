"""`predict` in a pipeline."""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from in_process import call
from samples import CUES, command, run, topics, write_csv

from tellwhich import InputError
from tellwhich.data import source
from tellwhich.data.formats import open_table
from tellwhich.data.table import Layout

PATIENCE_SECONDS = 200  # Only a command that never answers comes near it.
BILLING, LOGIN = (" ".join(CUES[name][:3]) for name in ("billing", "login"))


@pytest.mark.skipif(os.name != "posix", reason="Windows cannot tell that a pipe has paused")
@pytest.mark.parametrize(
    ("opening", "form"),
    [("", "{}\n"), ("id,text\n", '7,"{}, too"\r\n'), ("", '{{"text": "{}"}}\n'), ("", "__label__x {}\n")],
    ids=["lines", "csv", "jsonl", "fasttext"],
)
def test_each_line_is_answered_before_the_next_comes(opening, form, model_file):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with (
        ThreadPoolExecutor() as reader,
        subprocess.Popen(command("predict", model_file, "-", "--json", "-q"), **pipes) as process,
    ):
        try:
            process.stdin.write(opening.encode())
            for text, label in [(BILLING, "billing"), (LOGIN, "login"), (BILLING, "billing")]:
                process.stdin.write(form.format(text).encode())
                process.stdin.flush()
                answer = json.loads(reader.submit(process.stdout.readline).result(PATIENCE_SECONDS))
                assert (text in str(answer), answer["prediction"]) == (True, label)
        finally:
            process.stdin.close()
        assert (process.stdout.read(), process.stderr.read(), process.wait()) == (b"", b"", 0)


@pytest.mark.skipif(os.name != "posix", reason="Windows cannot tell that a pipe has paused")
@pytest.mark.parametrize(
    ("lines", "options", "live"),
    [
        (["Question, why was I charged twice", "my parcel is late", "Hi, my card, again"], {}, True),
        (["I paid $1,000 twice", "a\tb", "so, no"], {}, True),
        (["ticket,what happened", "1,hello there", "2,my card"], {}, False),
        (["ticket,what happened", *(f"{number},hello there" for number in range(12))], {}, True),
        (["7;late again", "8;no refund"], {"separator": ";", "header": False}, True),
        (["text", '"Where is it', "next", '"Refund" they said'], {"separator": "none", "header": False}, True),
    ],
)
def test_a_pipe_that_pauses_after_every_line_reads_as_a_file_does(lines, options, live, here, monkeypatch):
    layout = Layout(labelled=False, follow=True, expected=("text",), **options)
    (here / "file").write_text("".join(line + "\n" for line in lines))
    os.mkfifo("pipe")
    waiting, select = iter(lines), source.select.select

    with ThreadPoolExecutor() as opener:
        writer = opener.submit(open, "pipe", "w")
        holder = os.open("pipe", os.O_RDONLY)
    pipe = writer.result()

    def write_next_line():
        line = next(waiting, None)
        pipe.close() if line is None else print(line, file=pipe, flush=True)

    def paused(*arguments):
        found = select(*arguments[:3], 0)
        write_next_line()
        return found

    monkeypatch.setattr(source.select, "select", paused)
    write_next_line()
    table = open_table(["pipe"], layout)
    while not pipe.closed:
        write_next_line()
    rows = table.read_all().rows()
    os.close(holder)
    assert (rows, table.live) == (open_table(["file"], layout).read_all().rows(), live)
    assert len(rows) >= len(lines) - 1


def test_to_label_says_why_it_has_few_rows_to_give(model_file, here):
    write_csv("trained-on.csv", topics(30))
    assert "Found 0 rows to label" in call("predict", model_file, "trained-on.csv", "--to-label", 2).stderr


def test_printed_json_lines_are_those_of_a_file(model_file, here):
    write_csv("a.csv", topics(30))
    run("predict", model_file, "a.csv", "-o", "b.jsonl", "--top-k", 2)
    assert run("predict", model_file, "a.csv", "--json", "--top-k", 2).stdout == (here / "b.jsonl").read_text()
    with pytest.raises(InputError, match="--json is for printed output"):
        call("predict", model_file, "a.csv", "--json", "-o", "c.csv")


def test_quiet_hides_progress_but_not_what_became_of_rows(here):
    write_csv("a.csv", topics(60))
    trained = run("train", "a.csv", "--fast", "--no-report", "--quiet")
    assert (trained.stderr, "Expect" in trained.stdout) == ("", True)
    assert run("predict", "a.tellwhich", "a.csv", "-o", "b.csv", "-q").stderr == ""
    write_csv("c.csv", [("", "1"), (BILLING, "2")], ("text", "id"))
    assert run("predict", "a.tellwhich", "c.csv", "-q").stderr == "Gave no prediction for 1 row with an empty text.\n"
