"""Results go to standard output, and progress to standard error."""

import contextlib
import logging
import shutil
import sys
import time
from collections.abc import Iterator
from typing import Any

import click

from tellwhich.base.progress import logger

LIVE_SECONDS, LOGGED_SECONDS = 0.1, 10.0  # Between passing messages, on a terminal and in a log.


class Progress(logging.Handler):
    """On a terminal, passing messages replace each other on one line. In a log, only a few of them appear."""

    def __init__(self) -> None:
        super().__init__()
        self.live, self.started = sys.stderr.isatty(), time.monotonic()
        self.last, self.showing = self.started, ""

    def emit(self, record: logging.LogRecord) -> None:
        from tellwhich.base.display import printable

        now, message, passing = time.monotonic(), printable(record.getMessage()), hasattr(record, "passing")
        new_step = self.live and message[:12] != self.showing[:12]
        if passing and not new_step and now - self.last < (LIVE_SECONDS if self.live else LOGGED_SECONDS):
            return
        self.last = now
        self.clear()
        if passing and self.live:
            self.showing = message
            sys.stderr.write(f"[{now - self.started:3.0f} s] {message}"[: shutil.get_terminal_size().columns - 1])
        else:
            sys.stderr.write(message + "\n")
        sys.stderr.flush()

    def clear(self) -> None:
        if self.showing:
            sys.stderr.write("\r" + " " * (shutil.get_terminal_size().columns - 1) + "\r")
            sys.stderr.flush()
            self.showing = ""


@contextlib.contextmanager
def listening() -> Iterator[None]:
    handler = Progress()
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False
    try:
        yield
    finally:
        handler.clear()
        logger.removeHandler(handler)


def be_quiet() -> None:
    logger.setLevel(logging.WARNING)


def is_quiet() -> bool:
    return logger.level > logging.INFO


def clear_progress() -> None:
    for handler in logger.handlers:
        if isinstance(handler, Progress):
            handler.clear()


def show(blocks: list[Any], err: bool = False) -> None:
    from tellwhich.base.display import as_text

    clear_progress()
    if text := as_text(blocks):
        click.echo(text, err=err)


def show_json(content: Any) -> None:
    import json

    clear_progress()
    click.echo(json.dumps(content, indent=2, ensure_ascii=False))


def show_result(result: Any, as_json: bool) -> None:
    if as_json:
        show_json(result.to_dict())
    else:
        show(result.blocks())
