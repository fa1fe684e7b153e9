"""SIGTERM as an exception, so that scratch files and child processes go before the process does."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

_KILLED_STATUS = 128  # A shell reports a process that a signal ended as this plus the signal's number.


class Terminated(SystemExit):
    """Not a KeyboardInterrupt, which training takes as a request to finish with the best model so far."""


@contextmanager
def unwinding_on_sigterm() -> Iterator[None]:
    """Let SIGTERM unwind the block, and only then end the process as it would have.

    A program that has its own way with SIGTERM keeps it. Python gives signals to the main thread alone.
    """
    in_main_thread = threading.current_thread() is threading.main_thread()
    if not in_main_thread or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    received = False

    def terminate(number: int, frame: FrameType | None) -> None:
        nonlocal received
        received = True
        if not _is_unwinding():  # `timeout` and others send the signal twice.
            raise Terminated(_KILLED_STATUS + number)

    signal.signal(signal.SIGTERM, terminate)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        if received:
            signal.raise_signal(signal.SIGTERM)


def _is_unwinding() -> bool:
    error = sys.exception()
    while error is not None and not isinstance(error, Terminated):
        error = error.__context__
    return error is not None
