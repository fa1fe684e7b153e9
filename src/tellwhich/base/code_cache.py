"""Compiled code on disk, used only if it is whole and its sources are unchanged.

numba's own store watches a function's file alone, though steps and constants from other files are compiled into it, and
it trusts whatever it reads. This one takes its place, in the folder that numba chooses.
"""

import hashlib
import inspect
import pickle
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from tellwhich.base.errors import InputError
from tellwhich.base.files import replacing

SEAL_BYTES = hashlib.sha256().digest_size
# Imports inside functions are left out, since compiled code can use only what its module imports at the top.
_IMPORT = re.compile(r"^(?:from ([\w.]+) )?import (\([^)]*\)|.*)", re.M)


class CodeCache(FunctionCache):
    """Raises RuntimeError where no folder can be written, and OSError where the sources are not at hand."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = SealedFiles(Path(self.cache_path), function)

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        """numba would first load all that it needs for compiling, which takes longer than the rest of a start.

        Code that is already compiled needs only its runtime. The compiler loads the rest itself.
        """
        rtsys.initialize(target_context)
        return self._load_overload(signature, target_context)


class SealedFiles:
    """A file for each signature of one function. It opens with a hash of the sources, the signature and the code."""

    def __init__(self, folder: Path, function: Callable[..., Any]) -> None:
        self.folder, self.function = folder, function
        # Hashed on import, so that a later edit cannot lend its hash to the code that is already in memory.
        self.sources = _sources(function.__module__)

    def load(self, key: Any) -> Any:
        """Return what was saved, or None, at which numba compiles the function and saves it again."""
        try:
            contents = self._path(key).read_bytes()
        except OSError:
            return None
        seal, code = contents[:SEAL_BYTES], contents[SEAL_BYTES:]
        return pickle.loads(code) if seal == self._seal(key, code) else None

    def save(self, key: Any, compiled: Any) -> None:
        code = dumps(compiled)
        # A full disk only means compiling again next time.
        with suppress(InputError, OSError), replacing(self._path(key)) as scratch:
            scratch.write_bytes(self._seal(key, code) + code)

    def _path(self, key: Any) -> Path:
        variant = hashlib.sha256(repr((key, sys.implementation.cache_tag)).encode()).hexdigest()[:16]
        return self.folder / f"{self.function.__module__}.{self.function.__name__}-{variant}.nbc"

    def _seal(self, key: Any, code: bytes) -> bytes:
        return hashlib.sha256(repr((key, numba.__version__, self.sources)).encode() + code).digest()


@cache
def _sources(module: str) -> list[tuple[str, str]]:
    """Return the name and hash of a module, and of each one of its package that it imports, directly or not."""
    package = module.partition(".")[0]
    hashes: dict[str, str] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if name.partition(".")[0] == package and name in sys.modules and name not in hashes:
            hashes[name], imported = _read(name)
            waiting += imported
    return sorted(hashes.items())


@cache
def _read(module: str) -> tuple[str, list[str]]:
    """Return the hash of a module's source, and each name in its imports that could be a module."""
    source = Path(inspect.getfile(sys.modules[module])).read_text("utf-8", errors="replace")
    imported: list[str] = []
    for origin, listed in _IMPORT.findall(source):
        names = re.findall(r"[\w.]+", listed)
        imported += [origin, *(f"{origin}.{name}" for name in names)] if origin else names
    return hashlib.sha256(source.encode()).hexdigest(), imported
