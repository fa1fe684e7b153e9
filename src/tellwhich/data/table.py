"""What every format is read into: named columns, and rows that are read once."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import pyarrow as pa

from tellwhich.data.batches import Batch, concatenated


@dataclass(frozen=True)
class Layout:
    """How to read a file. None leaves a choice to be guessed."""

    separator: str | None = None
    encoding: str | None = None
    header: bool | None = None
    sheet: str | None = None
    expected: tuple[str, ...] = ()  # Column names that the user or a model has mentioned.
    labelled: bool = True  # Without labels, a file may be plain lines.
    follow: bool = False  # Whether to give a pipe's rows as they come, and not wait for enough to guess from.


@dataclass
class Table:
    name: str
    columns: list[str]
    batches: Iterator[Batch]  # Of any sizes.
    named: bool = True
    notices: list[str] = field(default_factory=list)  # Complete once the rows have been read.
    overflow: tuple[str, ...] = ()  # Unnamed columns to the right of the named ones.
    separator: str = ","
    arrow_schema: pa.Schema | None = None
    options: set[str] = field(default_factory=set)  # The fields of a Layout that mean something to its format.
    live: bool = False  # Whether the rows come from a pipe as they are written.

    def read_all(self) -> Batch:
        return concatenated(list(self.batches))
