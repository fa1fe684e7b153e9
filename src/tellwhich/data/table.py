"""What every format is read into: named columns, and rows that are read once."""

import json
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

Row = dict[str, Any]


class Tags(list[str]):
    """A row's several labels: a list where the format has lists, and otherwise one cell with commas between."""

    def __str__(self) -> str:
        return ",".join(self) if tags_class(self) is Tags else str(ListedTags(self))


class ListedTags(Tags):
    """Tags whose cell is written as a list, such as `["a, b", "c"]`."""

    def __str__(self) -> str:
        return json.dumps(self, ensure_ascii=False)


def tags_class(labels: Iterable[str]) -> type[Tags]:
    """Return the one form in which a column can hold any of these labels, and be read back as the same."""
    return ListedTags if any("," in label for label in labels) else Tags


@dataclass(frozen=True)
class SheetError:
    """A workbook's cell that shows an error, such as `#N/A`. It holds no text, but is written out as it came."""

    shown: str


class ArrowRow(Row):
    """A row that knows its place in an Arrow record batch, whose types and values Python's cannot all express."""

    __slots__ = ("batch", "place")
    batch: Any
    place: int

    def detach(self) -> None:
        """Keep a copy of this row alone, so that the rest of its batch can be freed."""
        import pyarrow as pa

        if len(self.batch) > 1:
            copies = [pa.concat_arrays([column.slice(self.place, 1)]) for column in self.batch.columns]
            self.batch, self.place = pa.RecordBatch.from_arrays(copies, schema=self.batch.schema), 0


@dataclass(frozen=True)
class Layout:
    """How to read a file. None leaves a choice to be guessed."""

    separator: str | None = None
    encoding: str | None = None
    header: bool | None = None
    sheet: str | None = None
    expected: tuple[str, ...] = ()  # Column names that the user or a model has mentioned.
    labelled: bool = True  # Without labels, a file may be plain lines.


@dataclass
class Table:
    name: str
    columns: list[str]
    rows: Iterator[tuple[int, Row]]  # Each with the row or line number that its owner sees.
    named: bool = True
    notices: list[str] = field(default_factory=list)  # Complete once the rows have been read.
    spill: tuple[str, ...] = ()  # Unnamed columns to the right of the named ones.
    separator: str = ","
    arrow_schema: Any = None
    keep_arrow: bool = False  # Set before reading to get ArrowRows, where the format has Arrow's types.
    options: set[str] = field(default_factory=set)  # The fields of a Layout that mean something to its format.


def cell_text(cell: Any) -> str:
    """Return a cell as it was written; a missing one is empty."""
    if type(cell) is str:
        return cell
    if cell is None or type(cell) is SheetError or (isinstance(cell, float) and math.isnan(cell)):
        return ""
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    if type(cell) in (list, tuple, dict):
        return json.dumps(cell, ensure_ascii=False, default=str)
    return str(cell)


def cell_at(row: Row, column: str) -> Any:
    """Return a row's cell, following a dotted name into nested records."""
    if column in row or "." not in column:
        return row.get(column)
    outer, inner = column.split(".", 1)
    return cell_at(row[outer], inner) if isinstance(row.get(outer), dict) else None


def unique_names(names: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """Return the names, with a numbered suffix on any that is already in use."""
    seen, result = {name.casefold() for name in taken}, []
    for name in names:
        free, copy = name, 1
        while free.casefold() in seen:
            copy += 1
            free = f"{name}_{copy}"
        seen.add(free.casefold())
        result.append(free)
    return result
