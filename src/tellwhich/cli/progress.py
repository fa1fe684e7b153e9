"""The two ways of showing progress on standard error: for a terminal, and for a log."""

import logging
import os
import sys
import time
from typing import TYPE_CHECKING

from tellwhich.base.progress import is_passing

if TYPE_CHECKING:
    from rich.live import Live

# The least time between passing messages.
LIVE_SECONDS = 0.1
LOGGED_SECONDS = 10.0
# The messages of one step differ only in their counts, so two that open alike for this long are taken for one step.
STEP_CHARACTERS = 12


def progress_handler() -> logging.Handler:
    """Return the handler that suits standard error."""
    can_redraw = sys.stderr.isatty() and os.environ.get("TERM") not in ("dumb", "unknown")
    return LiveProgress() if can_redraw else LoggedProgress()


class LoggedProgress(logging.Handler):
    """Every finished step gets a line, and so do a few of the passing messages."""

    def __init__(self) -> None:
        super().__init__()
        self.last_shown = time.monotonic()

    def emit(self, record: logging.LogRecord) -> None:
        now = time.monotonic()
        if is_passing(record) and now - self.last_shown < LOGGED_SECONDS:
            return
        self.last_shown = now
        print(_message(record), file=sys.stderr, flush=True)


class LiveProgress(logging.Handler):
    """Every finished step gets a line, and the passing messages replace each other on one line below them."""

    def __init__(self) -> None:
        super().__init__()
        self.started = time.monotonic()
        self.last_shown = self.started
        self.step = ""
        self.line: Live | None = None

    def emit(self, record: logging.LogRecord) -> None:
        if is_passing(record):
            self._show_passing(_message(record))
        else:
            self.clear()
            print(_message(record), file=sys.stderr, flush=True)

    def _show_passing(self, message: str) -> None:
        from rich.text import Text

        now = time.monotonic()
        step = message[:STEP_CHARACTERS]
        if step == self.step and now - self.last_shown < LIVE_SECONDS:
            return
        self.step = step
        self.last_shown = now
        if self.line is None:
            self.line = _live_line()
            self.line.start()
        text = Text(f"[{now - self.started:3.0f} s] {message}", no_wrap=True, overflow="crop")
        self.line.update(text, refresh=True)

    def clear(self) -> None:
        """Take the passing message off the screen."""
        if self.line is not None:
            self.line.stop()
            self.line = None
            self.step = ""


def _live_line() -> "Live":
    from rich.console import Console
    from rich.live import Live

    # Left to itself, rich would take over both streams, and redraw from a thread in the midst of printed results.
    return Live(
        console=Console(stderr=True, force_terminal=True, force_interactive=True),
        transient=True,
        auto_refresh=False,
        redirect_stdout=False,
        redirect_stderr=False,
    )


def _message(record: logging.LogRecord) -> str:
    from tellwhich.base.display import printable

    return printable(record.getMessage())
