"""How many cores there are, and running work on them."""

import operator
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, TypeVar

from tellwhich.base.errors import InputError

T = TypeVar("T")
R = TypeVar("R")
MOST_THREADS = 64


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


def side_by_side(first: Callable[[], T], second: Callable[[], R]) -> tuple[T, R]:
    steps: list[Callable[[], Any]] = [first, second]
    of_first, of_second = in_threads(operator.call, steps)
    return of_first, of_second


def fetched_ahead(items: Iterator[T]) -> Iterator[T]:
    """Yield the items, none of which is None, with another thread getting each while the caller uses the one before."""
    if thread_count() == 1:
        yield from items
        return
    following = _helpers(os.getpid()).submit(next, items, None)
    while (item := following.result()) is not None:
        following = _helpers(os.getpid()).submit(next, items, None)
        yield item


def one_step_ahead(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Yield `function` of each item. Other threads work on up to two, while the caller uses one and gets the next."""
    if thread_count() == 1:
        yield from map(function, items)
        return
    under_way: deque[Future[R]] = deque()
    for item in items:
        under_way.append(_helpers(os.getpid()).submit(function, item))
        if len(under_way) > 1:
            yield under_way.popleft().result()
    while under_way:
        yield under_way.popleft().result()
