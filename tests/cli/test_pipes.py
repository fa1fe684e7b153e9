"""`predict` in a pipeline."""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from in_process import call
from samples import CUES, command, run, topics, write_csv

from tellwhich import InputError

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
