"""Functions that numba compiles."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile with numba, free of the interpreter lock, and keep the result on disk if any folder allows it.

    It may use compiled functions and constants from any module of the package that its own imports at the top.
    """
    import numba

    from tellwhich.base.code_cache import CodeCache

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
