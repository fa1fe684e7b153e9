"""Compiled functions, and the threads that run them."""

import os
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from functools import cache
from typing import Any, TypeVar

from tellwhich.errors import InputError

T = TypeVar("T")
R = TypeVar("R")
MOST_THREADS = 64


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile with numba, free of the interpreter lock, and keep the result on disk if any folder allows it.

    It may use compiled functions and constants from any module of the package that its own imports at the top.
    """
    import numba

    from tellwhich.code_cache import CodeCache

    dispatcher = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError, OSError):
        dispatcher._cache = CodeCache(function)  # `cache=True` sets the same attribute to numba's own store.
    return dispatcher


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a step of an inner loop into its callers. It may not make arrays.

    Without `_nrt=False`, numba counts references to each array argument atomically, at twenty times the step's cost.
    """
    import numba

    return numba.njit(forceinline=True, _nrt=False, error_model="numpy")(function)


def thread_count() -> int:
    if wanted := os.environ.get("TELLWHICH_THREADS"):
        if not wanted.isdecimal() or int(wanted) < 1:
            raise InputError(f"TELLWHICH_THREADS is {wanted!r}.", "Set it to a whole number from 1 up, or unset it.")
        return int(wanted)
    return _usable_cores(os.getpid())


@cache
def _usable_cores(process: int) -> int:
    """Return the cores that the machine, the process's affinity and a container's quota all allow."""
    import joblib

    return joblib.cpu_count()


@cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401  The controller sees only the libraries that are already loaded.
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def single_threaded_blas() -> AbstractContextManager[Any]:
    """Keep matrix products on the calling thread, so that their rounding does not depend on the number of cores."""
    return _blas().limit(limits=1, user_api="blas")


@cache
def _helpers(process: int) -> ThreadPoolExecutor:
    """Return threads that outlive a call, since starting one can take longer than the work. A fork needs its own."""
    return ThreadPoolExecutor(MOST_THREADS, "tellwhich")


def in_threads(function: Callable[[T], R], items: Iterable[T], most: int = MOST_THREADS) -> list[R]:
    """Return `function` of each item, in order. An error or Ctrl-C abandons the items not yet started."""
    waiting = deque(enumerate(items))
    results: list[Any] = [None] * len(waiting)

    def work() -> None:
        try:
            while True:
                try:
                    place, item = waiting.popleft()
                except IndexError:
                    return
                results[place] = function(item)
        finally:
            waiting.clear()

    threads = min(len(waiting), most, thread_count())
    helpers = [_helpers(os.getpid()).submit(work) for _ in range(threads - 1)]
    try:
        work()
    finally:
        # The caller works too and waits only for helpers that began, so nested calls cannot deadlock.
        errors = [helper.exception() for helper in helpers if not helper.cancel()]
    for error in filter(None, errors):
        raise error
    return results
