"""Progress on a terminal and in a log."""

import os
import subprocess
import sys
from contextlib import suppress

import pytest

SCRIPT = """
import sys
from tellwhich.base.progress import say, status
from tellwhich.cli import cli, main, options

@cli.command()
@options.quiet
def work():
    status("Reading [bold]:smile: " + "很" * 100)
    print("a,b")
    say("Read it")
    status("Blending")

try:
    main()
finally:
    print("rich" in sys.modules)
"""
ERASE_LINE = "\x1b[2K"
SHOW_CURSOR = "\x1b[?25h"


def on_terminal(*arguments, kind="xterm"):
    """Return what was printed, and what a terminal of 40 columns got as standard error."""
    screen, device = pytest.importorskip("pty").openpty()
    environment = {**os.environ, "TERM": kind, "COLUMNS": "40", "PYTHONUTF8": "1"}
    command = [sys.executable, "-c", SCRIPT, *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=device, env=environment, text=True) as process:
        os.close(device)
        shown = b""
        with suppress(OSError):  # Linux ends a terminal's output with an error.
            while part := os.read(screen, 4096):
                shown += part
        os.close(screen)
        return process.stdout.read(), shown.decode()


def test_a_terminal_gets_one_passing_line_that_fits_and_is_erased():
    printed, shown = on_terminal("work")
    assert printed == "a,b\nTrue\n"
    # The clock takes 8 columns and the words 22, which leaves 10 for characters that take two each.
    assert " s] Reading [bold]:smile: 很很很很很" in shown
    assert "很" * 6 not in shown
    assert f"{ERASE_LINE}Read it\r\n" in shown
    assert SHOW_CURSOR in shown.rpartition("Blending")[2]
    assert shown.endswith(ERASE_LINE)


def test_quiet_and_help_show_no_progress_and_do_not_load_rich():
    assert on_terminal("work", "--quiet") == ("a,b\nFalse\n", "")
    printed, shown = on_terminal("--help")
    assert printed.endswith("False\n")
    assert shown == ""


def test_a_log_and_a_dumb_terminal_get_the_finished_steps():
    done = subprocess.run([sys.executable, "-c", SCRIPT, "work"], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("a,b\nFalse\n", "Read it\n")
    assert on_terminal("work", kind="dumb") == ("a,b\nFalse\n", "Read it\r\n")
