"""A run of a table's rows, on its way from a reader to a model and a writer."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa

from tellwhich.data.arrays import arrow_of, in_one_piece, is_text, numpy_of
from tellwhich.data.arrow_values import cells_of
from tellwhich.data.cells import Row, cell_at, cell_text, unique_names
from tellwhich.data.texts import PackedTexts, Places, items_at

MEASURED_ROWS = 200  # Enough to tell about how much room rows of Python objects take.
GATHERED_ROWS = 100  # A reader of rows hands on so many at a time. Each may be a whole file.


@dataclass(frozen=True, eq=False)
class Batch(ABC):
    numbers: np.ndarray  # For each row, the row or line number that its owner sees.

    def __len__(self) -> int:
        return len(self.numbers)

    @abstractmethod
    def names(self) -> list[str]:
        """Return every column that some row has."""

    @abstractmethod
    def column(self, name: str) -> list[Any]:
        """Return a column as Python values, with None where a row lacks it."""

    @abstractmethod
    def cells(self, name: str) -> list[Any]:
        """As `column`, but a dotted name reaches into nested records."""

    def texts(self, name: str) -> Sequence[str]:
        """Return a column as it was written, with a missing cell empty."""
        return self.repeating_texts(name)

    def repeating_texts(self, name: str) -> list[str]:
        """As `texts`, for a column such as the labels, whose few values will each be looked at in Python."""
        cells = self.cells(name)
        return cells if set(map(type, cells)) <= {str} else list(map(cell_text, cells))

    @abstractmethod
    def rows(self) -> list[Row]: ...

    @abstractmethod
    def take(self, places: Places) -> "Batch": ...

    @abstractmethod
    def renamed(self, names: dict[str, str]) -> "Batch": ...

    @abstractmethod
    def without(self, names: Collection[str]) -> "Batch": ...

    @abstractmethod
    def with_columns(self, added: pa.Table) -> "Batch": ...

    @abstractmethod
    def rearranged(self, names: list[str], new_texts: Mapping[str, list[str | None]]) -> "Batch":
        """Return the columns in this order. Those in `new_texts` are added, or replace any of the same name."""

    @abstractmethod
    def size_bytes(self) -> int:
        """Return about how much text it holds."""

    @abstractmethod
    def contents(self) -> bytes:
        """Return bytes that differ wherever two batches' cells do."""

    def numbered_from(self, first: int) -> "Batch":
        return replace(self, numbers=np.arange(first, first + len(self)))

    def sample(self, most: int) -> "Batch":
        """Return at most so many rows, drawn at random but alike each time."""
        if len(self) <= most:
            return self
        return self.take(np.random.default_rng(0).choice(len(self), most, replace=False))


@dataclass(frozen=True, eq=False)
class ArrowBatch(Batch):
    """From a format whose columns each have one type: delimited text and Parquet."""

    table: pa.Table

    def names(self) -> list[str]:
        return self.table.column_names

    def cells(self, name: str) -> list[Any]:
        outer = name.partition(".")[0]
        if name in self.names() or outer == name:
            return self.column(name)
        return [cell_at({outer: cell}, name) for cell in self.column(outer)]

    def column(self, name: str) -> list[Any]:
        if name not in self.names():
            return [None] * len(self)
        column = self.table[name]
        if is_text(column.type) and not column.null_count:
            # Labels repeat, so each distinct one becomes a single string that its rows share.
            encoded = in_one_piece(column.cast(pa.large_string())).dictionary_encode()
            return np.array(encoded.dictionary.to_pylist(), object)[numpy_of(encoded.indices)].tolist()
        return [cell for chunk in column.chunks for cell in cells_of(chunk)]

    def texts(self, name: str) -> Sequence[str]:
        if name in self.table.column_names and is_text(self.table[name].type):
            return PackedTexts.of_arrow(self.table[name])
        return super().texts(name)

    def rows(self) -> list[Row]:
        names = self.names()
        return [dict(zip(names, cells, strict=True)) for cells in zip(*map(self.column, names), strict=True)]

    def take(self, places: Places) -> "ArrowBatch":
        if isinstance(places, range) and places.step == 1:
            return ArrowBatch(self.numbers[places.start : places.stop], self.table.slice(places.start, len(places)))
        places = np.asarray(places, np.int64)
        return ArrowBatch(self.numbers[places], _rows_at(self.table, places))

    def renamed(self, names: dict[str, str]) -> "ArrowBatch":
        if not names:
            return self
        return ArrowBatch(self.numbers, self.table.rename_columns([names.get(name, name) for name in self.names()]))

    def without(self, names: Collection[str]) -> "ArrowBatch":
        return ArrowBatch(self.numbers, self.table.select([name for name in self.names() if name not in names]))

    def with_columns(self, added: pa.Table) -> "ArrowBatch":
        table = self.table
        for field, column in zip(added.schema, added.columns, strict=True):
            table = table.append_column(field, column)
        return ArrowBatch(self.numbers, table)

    def rearranged(self, names: list[str], new_texts: Mapping[str, list[str | None]]) -> "ArrowBatch":
        columns = {name: self.table[name] for name in self.names()}
        columns |= {name: pa.array(cells, pa.string()) for name, cells in new_texts.items()}
        return ArrowBatch(self.numbers, pa.table({name: columns[name] for name in names if name in columns} | columns))

    def size_bytes(self) -> int:
        return self.table.nbytes

    def contents(self) -> bytes:
        return repr([(field.name, str(field.type), self.column(field.name)) for field in self.table.schema]).encode()


def _rows_at(table: pa.Table, places: np.ndarray) -> pa.Table:
    """Arrow's `take` first joins a table's chunks, which copies them all, and fails past 2 GB or on some categories."""
    order = np.argsort(places, kind="stable")
    ascending, pieces, start = places[order], [table.slice(0, 0)], 0
    for chunk in table.to_batches():
        first, end = np.searchsorted(ascending, [start, start + len(chunk)])
        if end > first:
            pieces.append(_taken(pa.Table.from_batches([chunk]), ascending[first:end] - start))
        start += len(chunk)
    found = pa.concat_tables(pieces[1:] or pieces)
    return found if np.array_equal(ascending, places) else _taken(found, np.argsort(order))


def _taken(table: pa.Table, places: np.ndarray) -> pa.Table:
    try:
        return table.take(arrow_of(places))
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):  # String views, or categories that cannot be joined.
        return pa.concat_tables([table.slice(place, 1) for place in places.tolist()])


@dataclass(frozen=True, eq=False)
class RowBatch(Batch):
    """From a format in which each cell has a type of its own, or each record its own keys: JSON and workbooks."""

    records: list[Row]

    @classmethod
    def of(cls, records: list[Row]) -> "RowBatch":
        return cls(np.arange(1, len(records) + 1), records)

    @classmethod
    def of_numbered(cls, numbered: Sequence[tuple[int, Row]]) -> "RowBatch":
        return cls(np.array([number for number, _ in numbered], np.int64), [row for _, row in numbered])

    def names(self) -> list[str]:
        return list(dict.fromkeys(chain.from_iterable(self.records)))

    def cells(self, name: str) -> list[Any]:
        return [cell_at(row, name) for row in self.records] if "." in name else self.column(name)

    def column(self, name: str) -> list[Any]:
        return [row.get(name) for row in self.records]

    def rows(self) -> list[Row]:
        return self.records

    def take(self, places: Places) -> "RowBatch":
        return RowBatch(self.numbers[np.asarray(places, np.int64)], items_at(self.records, places))

    def renamed(self, names: dict[str, str]) -> "RowBatch":
        if not names:
            return self
        records = [{names.get(name, name): cell for name, cell in row.items()} for row in self.records]
        return RowBatch(self.numbers, records)

    def without(self, names: Collection[str]) -> "RowBatch":
        records = [{name: cell for name, cell in row.items() if name not in names} for row in self.records]
        return RowBatch(self.numbers, records)

    def with_columns(self, added: pa.Table) -> "RowBatch":
        """In a record that already has a key of one of the names, the added one gets a suffix."""
        names, records = added.column_names, []
        for row, cells in zip(
            self.records, zip(*map(pa.ChunkedArray.to_pylist, added.columns), strict=True), strict=True
        ):
            own_names = names if row.keys().isdisjoint(names) else unique_names(names, row)
            records.append(row | dict(zip(own_names, cells, strict=True)))
        return RowBatch(self.numbers, records)

    def rearranged(self, names: list[str], new_texts: Mapping[str, list[str | None]]) -> "RowBatch":
        records = []
        for place, record in enumerate(self.records):
            whole = record | {name: cells[place] for name, cells in new_texts.items()}
            records.append({name: whole[name] for name in names if name in whole} | whole)
        return RowBatch(self.numbers, records)

    def size_bytes(self) -> int:
        measured = self.records[:: len(self) // MEASURED_ROWS + 1]
        characters = sum(len(cell_text(cell)) for row in measured for cell in row.values())
        return characters * len(self) // max(1, len(measured))

    def contents(self) -> bytes:
        return repr(self.records).encode()


def concatenated(batches: Sequence[Batch]) -> Batch:
    if len(batches) == 1:
        return batches[0]
    numbers = np.concatenate([np.zeros(0, np.int64), *(batch.numbers for batch in batches)])
    tables = [batch.table for batch in batches if isinstance(batch, ArrowBatch)]
    if batches and len(tables) == len(batches) and all(table.schema == tables[0].schema for table in tables):
        return ArrowBatch(numbers, pa.concat_tables(tables))
    return RowBatch(numbers, [row for batch in batches for row in batch.rows()])


def gathered(numbered: Iterable[tuple[int, Row]]) -> Iterator[Batch]:
    """Yield a reader's rows as batches."""
    rows = iter(numbered)
    while some := list(islice(rows, GATHERED_ROWS)):
        yield RowBatch.of_numbered(some)
