"""What every format is read into: named columns, and rows that are read once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, islice

import pyarrow as pa

from tellwhich.data import names
from tellwhich.data.batches import Batch, concatenated
from tellwhich.data.sheets import added_by_us


@dataclass(frozen=True)
class Layout:
    """How to read a file. None leaves a choice to be guessed."""

    separator: str | None = None
    encoding: str | None = None
    header: bool | None = None
    sheet: str | None = None
    expected: tuple[str, ...] = ()  # Column names that the user or a model has mentioned.
    features: tuple[str, ...] = ()  # Those of them that are extra columns.
    model_labels: tuple[str, ...] = ()  # Of the model that the rows are to test.
    labelled: bool = True  # Without labels, a file may be plain lines, and its cells stay as they are.
    labels_optional: bool = False  # Whether a file that is read for its labels may turn out to have none.
    classes: tuple[str, ...] = ()  # Known beforehand. Only a column that holds them is taken for the label.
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
    repeats: dict[str, tuple[str, ...]] = field(default_factory=dict)  # As `repeats_in` gives them.
    captions: dict[str, str] = field(default_factory=dict)  # A column's question, from a second row of the header.
    # Of a known tool's export:
    tool: str = ""
    answers: tuple[str, ...] = ()  # The columns that hold people's answers. No other is guessed to be the label.
    bookkeeping: tuple[str, ...] = ()  # As in its `Shape`.
    label_notices: dict[str, list[str]] = field(default_factory=dict)  # To be given if their column is the label.

    @property
    def width(self) -> int:
        return len(self.columns) - len(self.overflow)

    def first_batch(self) -> Batch:
        """Return the first rows, and leave them to be read again."""
        first = list(islice(filter(len, self.batches), 1))
        self.batches = chain(first, self.batches)
        return concatenated(first)

    @cached_property
    def our_columns(self) -> set[str]:
        return added_by_us(self.columns)

    def is_bookkeeping(self, column: str) -> bool:
        if column in self.our_columns:
            return True
        return any(names.matching(pattern, [column], keep_case=True) for pattern in self.bookkeeping)

    def later_repeats(self) -> list[str]:
        return [column for columns in self.repeats.values() for column in columns[1:]]

    def notices_with(self, label: Sequence[str]) -> list[str]:
        return [*self.notices, *(notice for column in label for notice in self.label_notices.get(column, []))]

    def read_all(self) -> Batch:
        return concatenated(list(self.batches))
