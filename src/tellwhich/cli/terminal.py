"""Results go to standard output, and progress to standard error."""

import contextlib
import logging
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, Protocol

import click

from tellwhich.base.progress import logger
from tellwhich.cli.progress import LiveProgress, progress_handler

if TYPE_CHECKING:
    from tellwhich.base.display import Block


class Result(Protocol):
    """What a command can print either for people or as JSON."""

    def blocks(self) -> "list[Block]": ...

    def to_dict(self) -> dict[str, Any]: ...


@contextlib.contextmanager
def listening() -> Iterator[None]:
    """Show the library's progress while the block runs."""
    handler = progress_handler()
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False
    try:
        yield
    finally:
        clear_progress()
        logger.removeHandler(handler)


def be_quiet() -> None:
    logger.setLevel(logging.WARNING)


def is_quiet() -> bool:
    return logger.level > logging.INFO


def clear_progress() -> None:
    for handler in logger.handlers:
        if isinstance(handler, LiveProgress):
            handler.clear()


def show(blocks: "Sequence[Block]", err: bool = False) -> None:
    from tellwhich.base.display import as_text

    clear_progress()
    if text := as_text(blocks):
        click.echo(text, err=err)


def show_json(content: dict[str, Any]) -> None:
    import json

    clear_progress()
    click.echo(json.dumps(content, indent=2, ensure_ascii=False))


def show_result(result: Result, as_json: bool) -> None:
    if as_json:
        show_json(result.to_dict())
    else:
        show(result.blocks())
