"""A second process that holds the model.

A thread would not do: parsing, searching or writing megabytes holds the interpreter lock for seconds in a single call,
and a thread cannot be stopped.
"""

import asyncio
import contextlib
import faulthandler
import gc
import os
import pickle
import signal
import subprocess
import sys
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from tellwhich.deploy.messages import Refusal
from tellwhich.model.classifier import AnyModel

CALL_SECONDS = 120

T = TypeVar("T")


class Aside:
    """Starts when it is first needed, and again after a failure. Make one call at a time."""

    def __init__(self, model: AnyModel) -> None:
        self._pickled_model = pickle.dumps(model)  # Its file may have been replaced by the time it is needed.
        self._process: subprocess.Popen[bytes] | None = None
        self._thread = ThreadPoolExecutor(1)

    async def call(self, function: Callable[[AnyModel], T]) -> T:
        """Return `function(model)`. The function and its result are pickled."""
        opening = b""  # A new process reads the model before its first call.
        if self._process is None or self._process.poll() is not None:
            self._process = _started()
            opening = self._pickled_model
        loop = asyncio.get_running_loop()
        try:
            async with asyncio.timeout(CALL_SECONDS):
                result = await loop.run_in_executor(self._thread, _exchange, self._process, opening, function)
        except TimeoutError:
            await self.stop()
            raise Refusal(503, f"A text took over {CALL_SECONDS} seconds. Send a shorter one.") from None
        except (OSError, EOFError, pickle.UnpicklingError):
            await self.stop()
            raise Refusal(503, "The process for large requests ended, perhaps out of memory. Send less.") from None
        if isinstance(result, Exception):
            raise result
        return result

    async def stop(self) -> None:
        process = self._process
        self._process = None
        if process is not None:
            process.kill()
            await asyncio.get_running_loop().run_in_executor(self._thread, process.communicate)


def _started() -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
        process_group=0,  # Out of reach of Ctrl-C.
    )


def _exchange(process: "subprocess.Popen[bytes]", opening: bytes, function: Callable[[AnyModel], Any]) -> Any:
    assert process.stdin is not None and process.stdout is not None
    process.stdin.write(opening)
    pickle.dump(function, process.stdin)
    process.stdin.flush()
    return pickle.load(process.stdout)


def _main() -> None:
    """Answer calls until the server closes the pipe or dies."""
    # systemd signals every process of a service, but this one has to last through the server's grace period.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.set_threshold(100_000)  # As the command does.
    with contextlib.suppress(EOFError, BrokenPipeError), os.fdopen(os.dup(sys.stdout.fileno()), "wb") as results:
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # Whatever a library prints stays out of the results.
        model = pickle.load(sys.stdin.buffer)
        while True:
            function = pickle.load(sys.stdin.buffer)
            pickle.dump(_result_or_error(function, model), results)
            results.flush()


def _result_or_error(function: Callable[[AnyModel], T], model: AnyModel) -> T | Exception:
    # If the server has died meanwhile, nobody else would end a call that runs on.
    faulthandler.dump_traceback_later(2 * CALL_SECONDS, exit=True)
    try:
        return function(model)
    except Refusal as refusal:
        return refusal
    except MemoryError:
        return Refusal(503, "The server has too little memory for this request. Send less.")
    except Exception:
        return RuntimeError(traceback.format_exc())
    finally:
        faulthandler.cancel_dump_traceback_later()


if __name__ == "__main__":
    _main()
