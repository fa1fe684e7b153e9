"""Somewhere to keep values and run functions on them: a scratch folder here, or a cluster."""

import pickle
import tempfile
import weakref
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any, Protocol


class Handle(Protocol):
    def result(self) -> Any: ...


class Workers(Protocol):
    @property
    def size(self) -> int:
        """How many functions can run at once."""

    def put(self, value: Any) -> Handle: ...

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Handle:
        """Call a function, with each handle among the arguments replaced by its value."""


class Stored:
    """A value in a file that this process wrote to a private folder. The file goes when the handle does."""

    def __init__(self, path: Path) -> None:
        self.path = path
        weakref.finalize(self, path.unlink, missing_ok=True)

    def append(self, value: Any) -> None:
        with self.path.open("ab") as file:
            pickle.dump(value, file, pickle.HIGHEST_PROTOCOL)

    def values(self) -> list[Any]:
        found = []
        with self.path.open("rb") as file:
            while file.peek(1):
                found.append(pickle.load(file))
        return found

    def result(self) -> Any:
        return self.values()[0]


class Disk:
    """Runs one function at a time and keeps values on disk, so that memory holds only those in use."""

    size = 1

    def __init__(self) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="tellwhich-")
        self._numbers = count()

    def close(self) -> None:
        self._folder.cleanup()

    def put(self, value: Any) -> Stored:
        stored = Stored(Path(self._folder.name) / str(next(self._numbers)))
        stored.append(value)
        return stored

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Stored:
        return self.put(function(*(given.result() if isinstance(given, Stored) else given for given in arguments)))
