"""Somewhere to keep values and run functions on them: a scratch file here, or a cluster."""

import pickle
import tempfile
import threading
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any, Protocol

import numpy as np

from tellwhich.base.errors import InputError
from tellwhich.base.threads import in_threads

PAGE_BYTES = 2**18
MOST_AT_ONCE = 3  # Of functions on values from disk. One that counts a shard takes up to 600 MB.


class Handle(Protocol):
    def result(self) -> Any: ...


class Workers(Protocol):
    @property
    def size(self) -> int:
        """How many functions can run at once."""

    def put(self, value: Any) -> Handle:
        """Keep a value, out of this process's memory."""

    def share(self, value: Any) -> Handle:
        """As `put`, for a value that stays in memory anyway, and that does not change while functions use it."""

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Handle:
        """Call a function, with each handle among the arguments replaced by its value."""

    def compute(self, function: Callable[..., Any], *arguments: Any) -> Handle:
        """As `submit`, for a result that is fetched at once."""

    def map(self, function: Callable[..., Any], handles: Sequence[Handle], *shared: Any) -> list[Handle]:
        """Submit a function for each handle, with the same further arguments."""


class Pages:
    """A temporary file with no name, which the system frees however the process ends, even by SIGKILL.

    Values share it page by page, since a file for each would pass the limit on open files.
    """

    def __init__(self) -> None:
        self.free: list[int] = []
        self._unused = count()
        self._file = tempfile.TemporaryFile(buffering=0, prefix="tellwhich-")  # noqa: SIM115
        self._lock = threading.Lock()

    def take(self) -> int:
        with self._lock:
            return self.free.pop() if self.free else next(self._unused)

    def write(self, page: int, offset: int, contents: memoryview) -> int:
        """Write what fits in the page, and return how many bytes that was."""
        with self._lock:
            self._file.seek(page * PAGE_BYTES + offset)
            return self._file.write(contents[: PAGE_BYTES - offset])

    def read(self, page: int, offset: int, into: memoryview) -> int:
        with self._lock:
            self._file.seek(page * PAGE_BYTES + offset)
            return self._file.readinto(into[: PAGE_BYTES - offset])

    def close(self) -> None:
        self._file.close()


class Stored:
    """Values that this process pickled into some pages. Those are used again once the handle goes."""

    def __init__(self, store: Pages) -> None:
        self.store, self.size = store, 0
        self.pages: list[int] = []
        self.piece_sizes: list[list[int]] = []  # For each value: of its pickle, and then of each of its arrays.
        weakref.finalize(self, store.free.extend, self.pages)

    def append(self, value: Any) -> None:
        arrays: list[pickle.PickleBuffer] = []
        pickled = pickle.dumps(value, pickle.HIGHEST_PROTOCOL, buffer_callback=arrays.append)
        pieces = [memoryview(pickled), *(array.raw() for array in arrays)]
        try:
            for piece in pieces:
                self._write(piece)
        except OSError as error:
            raise InputError(
                f"Could not keep the rows in {tempfile.gettempdir()}: {error.strerror}.",
                "Free some space there, or set TMPDIR to a folder with more.",
            ) from error
        self.piece_sizes.append(list(map(len, pieces)))

    def _write(self, rest: memoryview) -> None:
        while rest:
            if self.size == len(self.pages) * PAGE_BYTES:
                self.pages.append(self.store.take())
            written = self.store.write(self.pages[-1], self.size % PAGE_BYTES, rest)
            self.size += written
            rest = rest[written:]

    def values(self) -> list[Any]:
        found, place = [], 0
        for sizes in self.piece_sizes:
            pieces = []
            for size in sizes:
                pieces.append(self._read(place, size))
                place += size
            found.append(pickle.loads(pieces[0], buffers=pieces[1:]))
        return found

    def _read(self, place: int, size: int) -> memoryview:
        # NumPy asks for huge pages, and small ones would take longer to set up than to fill.
        contents, done = np.empty(size, np.uint8).data, 0
        while done < size:
            number, offset = divmod(place + done, PAGE_BYTES)
            done += self.store.read(self.pages[number], offset, contents[done:])
        return contents

    def result(self) -> Any:
        return self.values()[0]


@dataclass(frozen=True)
class InMemory:
    value: Any

    def result(self) -> Any:
        return self.value


class Disk:
    """Runs functions here and keeps values on disk, so that memory holds only those in use."""

    size = 1

    def __init__(self) -> None:
        self._store = Pages()

    def close(self) -> None:
        self._store.close()

    def put(self, value: Any) -> Stored:
        stored = Stored(self._store)
        stored.append(value)
        return stored

    def share(self, value: Any) -> InMemory:
        return InMemory(value)

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Stored:
        return self.put(self.compute(function, *arguments).result())

    def compute(self, function: Callable[..., Any], *arguments: Any) -> InMemory:
        values = (given.result() if isinstance(given, Stored | InMemory) else given for given in arguments)
        return InMemory(function(*values))

    def map(self, function: Callable[..., Any], handles: Sequence[Handle], *shared: Any) -> list[Handle]:
        return in_threads(lambda handle: self.submit(function, handle, *shared), handles, MOST_AT_ONCE)
