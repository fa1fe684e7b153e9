"""The bytes of a file or pipe, unpacked and decoded."""

import codecs
import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO

from tellwhich.base import limits
from tellwhich.base.errors import InputError
from tellwhich.data.encodings import guess_encoding

HEAD_BYTES = 16 * 2**20
GUESSING_CHARACTERS = 2**20


def can_be_read_twice(path: str) -> bool:
    return path != "-" and (Path(path).is_file() or Path(path).is_dir())


class _Replay(io.RawIOBase):
    """Gives `head` again and then the rest of `stream`, counting the bytes."""

    def __init__(self, head: bytes, stream: Any) -> None:
        self.head, self.stream, self.given = io.BytesIO(head), stream, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size = self.head.readinto(buffer) or self.stream.readinto(buffer)
        self.given += size
        return size

    def close(self) -> None:
        if self.stream is not getattr(sys.stdin, "buffer", None):
            self.stream.close()
        super().close()


class _Unpacked(_Replay):
    def __init__(self, name: str, packed: _Replay) -> None:
        super().__init__(b"", gzip.GzipFile(fileobj=io.BufferedReader(packed)))
        self.name, self.packed = name, packed

    def readinto(self, buffer: Any) -> int:
        try:
            size = super().readinto(buffer)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise InputError(f"{self.name} is a damaged gzip file ({error}).", "Copy or export it again.") from error
        limits.require_plausible_unpacking(self.name, self.packed.given, self.given)
        return size

    def close(self) -> None:
        self.packed.close()
        super().close()


class Source:
    """A file, or `-` for standard input. A pipe longer than its `head` can be opened once only."""

    def __init__(self, path: str, encoding: str | None = None) -> None:
        self.path, self.name, self._encoding = path, "standard input" if path == "-" else path, encoding
        self.suffix = Path(path.lower().removesuffix(".gz")).suffix
        stream = self._open()
        self.head = stream.read(HEAD_BYTES)
        self.whole = len(self.head) < HEAD_BYTES
        self.repeatable = self.whole or can_be_read_twice(path)
        self._rest = stream
        if self.repeatable:
            stream.close()

    def _open(self) -> BinaryIO:
        try:
            file = sys.stdin.buffer if self.path == "-" else Path(self.path).open("rb")  # noqa: SIM115
        except OSError as error:
            raise InputError(f"Cannot read {self.path}: {error.strerror}.", "Check its name and folder.") from error
        magic = file.read(2)
        self.packed = magic == b"\x1f\x8b"
        raw = _Replay(magic, file)
        return io.BufferedReader(_Unpacked(self.name, raw) if self.packed else raw, 2**18)

    def open(self) -> BinaryIO:
        if self.whole:
            return io.BytesIO(self.head)
        return self._open() if self.repeatable else io.BufferedReader(_Replay(self.head, self._rest), 2**18)

    def seekable(self) -> str | io.BytesIO:
        """Return what a reader of a binary format can jump about in."""
        if self.repeatable and not self.whole and not self.packed:
            return self.path
        with self.open() as stream:
            return io.BytesIO(stream.read())

    def use_encoding(self, name: str) -> None:
        """Take an encoding that was settled elsewhere, before any text is read."""
        self._encoding = name

    @cached_property
    def encoding(self) -> str:
        name = self._encoding or guess_encoding(self.head)
        if name is None:
            raise InputError(
                f"{self.name} is not text, a workbook or Parquet.", "Save it as CSV, or name its --encoding."
            )
        try:
            "".encode(name)
        except LookupError as error:
            raise InputError(f"{name!r} is not a known encoding.", "Try utf-8, cp1252 or utf-16.") from error
        return "utf-8-sig" if codecs.lookup(name).name == "utf-8" else name

    @cached_property
    def opening(self) -> list[str]:
        """The first lines, with their ends, for guessing the layout."""
        text = self.head[: 4 * GUESSING_CHARACTERS].decode(self.encoding, "replace")
        lines = io.StringIO(text[:GUESSING_CHARACTERS], newline="").readlines()
        return lines[:-1] if len(text) > GUESSING_CHARACTERS and len(lines) > 1 else lines

    def head_lines(self) -> Iterator[str]:
        """Yield the whole lines of the head, which is all that a long pipe shows before it is read."""
        lines = io.StringIO(self.head.decode(self.encoding, "replace"), newline="")
        return (line for line in lines if line.endswith(("\n", "\r")))

    def lines(self, longest: int = limits.TEXT_CHARACTERS) -> Iterator[str]:
        """Yield every line with its end, which is CR, LF or both."""
        number = 0
        with io.TextIOWrapper(self.open(), self.encoding, newline="") as text:
            try:
                while line := text.readline(longest + 1):
                    number += 1
                    if len(line) > longest:
                        limits.require_short_enough(f"Line {number:,} of {self.name}", len(line))
                    yield line
            except UnicodeError as error:
                # Decoding runs a block ahead of the lines given out.
                if isinstance(error, UnicodeDecodeError):
                    before = error.object[: error.start].decode(error.encoding, "replace")
                    number += before.count("\n") + before.count("\r") - before.count("\r\n")
                raise InputError(
                    f"Line {number + 1:,} of {self.name} is not valid {self.encoding.removesuffix('-sig')}.",
                    "Mend that line, name the right encoding with --encoding, or save the file as UTF-8.",
                ) from error
