"""Somewhere to keep values and run functions on them: a scratch file here, or a cluster."""

import io
import pickle
import tempfile
import threading
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any, Protocol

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
        weakref.finalize(self, store.free.extend, self.pages)

    def append(self, value: Any) -> None:
        try:
            pickle.dump(value, self, pickle.HIGHEST_PROTOCOL)
        except OSError as error:
            raise InputError(
                f"Could not keep the rows in {tempfile.gettempdir()}: {error.strerror}.",
                "Free some space there, or set TMPDIR to a folder with more.",
            ) from error

    def write(self, contents: Any) -> None:
        rest = pickle.PickleBuffer(contents).raw()
        while rest:
            if self.size == len(self.pages) * PAGE_BYTES:
                self.pages.append(self.store.take())
            written = self.store.write(self.pages[-1], self.size % PAGE_BYTES, rest)
            self.size, rest = self.size + written, rest[written:]

    def values(self) -> list[Any]:
        found = []
        with io.BufferedReader(_Reader(self)) as file:
            while file.peek(1):
                found.append(pickle.load(file))
        return found

    def result(self) -> Any:
        return self.values()[0]


class _Reader(io.RawIOBase):
    def __init__(self, stored: Stored) -> None:
        self.stored, self.place = stored, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        left = self.stored.size - self.place
        if not left:
            return 0
        number, offset = divmod(self.place, PAGE_BYTES)
        size = self.stored.store.read(self.stored.pages[number], offset, memoryview(buffer)[:left])
        self.place += size
        return size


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
