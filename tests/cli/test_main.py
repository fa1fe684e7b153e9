"""What holds for every command."""

import os
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import click
import pytest
from samples import command, read_csv, topics, write_csv

import tellwhich.cli


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("arguments", [["--help"], ["predict", "MODEL", "rows.csv"]], ids=["short", "long"])
def test_a_full_standard_output_is_an_error_with_a_remedy(here, model_file, arguments):
    write_csv("rows.csv", topics(2000))
    with Path("/dev/full").open("w") as full:
        arguments = [model_file if own == "MODEL" else own for own in arguments]
        done = subprocess.run(command(*arguments), stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 2
    assert done.stderr.splitlines() == [
        "Error: Could not write all of the output: No space left on device. Free some space, or send it somewhere else."
    ]


def test_sigterm_unwinds_a_command_even_if_it_comes_twice():
    script = """
import os, signal, time, tellwhich.cli

@tellwhich.cli.cli.command()
def wait():
    try:
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(60)
    finally:
        os.kill(os.getpid(), signal.SIGTERM)
        print("cleaned up", flush=True)

tellwhich.cli.main()
"""
    done = subprocess.run([sys.executable, "-c", script, "wait"], capture_output=True, text=True)
    assert (done.stdout, done.stderr, done.returncode) == ("cleaned up\n", "", -signal.SIGTERM)


def test_on_windows_wildcards_expand_in_file_names_but_not_in_texts(here, model_file, monkeypatch):
    windows = SimpleNamespace(**{**vars(os), "name": "nt"})
    monkeypatch.setattr(click.core, "os", windows)
    monkeypatch.setattr(tellwhich.cli, "os", windows)
    monkeypatch.setattr("gc.set_threshold", lambda threshold: None)
    monkeypatch.setattr(tellwhich.cli.terminal, "logger", tellwhich.base.progress.logger.getChild("windows"))

    def predicted(*arguments):
        monkeypatch.setattr(sys, "argv", ["tellwhich", "predict", str(model_file), *arguments, "-o", "out.csv"])
        with pytest.raises(SystemExit) as ended:
            tellwhich.cli.main()
        assert not ended.value.code
        return [row["text"] for row in read_csv("out.csv")]

    write_csv("a.csv", [["one"]], ["text"])
    write_csv("b.csv", [["two"]], ["text"])
    assert predicted("--say", "?????", "--say", "my $PATH") == ["?????", "my $PATH"]
    assert predicted("?.csv") == ["one", "two"]
