"""Batches wait on disk for a format whose opening depends on all of its rows."""

import pickle
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import pyarrow as pa


class Spool:
    """Keeps values, compressed, and then gives them back in order."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._codec = file, pa.Codec("zstd")
        self._sizes: list[tuple[int, int]] = []

    def add(self, value: Any) -> None:
        plain = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
        packed = self._codec.compress(plain)
        self._file.write(packed)
        self._sizes.append((len(packed), len(plain)))

    def __iter__(self) -> Iterator[Any]:
        self._file.seek(0)
        for packed_bytes, plain_bytes in self._sizes:
            yield pickle.loads(self._codec.decompress(self._file.read(packed_bytes), plain_bytes))


@contextmanager
def spooling(folder: Path) -> Iterator[Spool]:
    """Yield a spool in a file with no name, which the system removes however the process ends."""
    with tempfile.TemporaryFile(dir=folder) as file:
        yield Spool(file)
