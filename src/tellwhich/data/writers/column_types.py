"""Finding the one Arrow type that holds every value of a column exactly.

pyarrow's own inference goes by the first values, and converts the rest to suit: after a date, a time of day is cut off.
"""

from collections import defaultdict
from datetime import date, datetime, time, timedelta
from itertools import chain
from typing import Any

import pyarrow as pa

from tellwhich.data.writers.form import is_encodable

EXACT_IN_FLOAT = 2**53
# Records with more keys than this between them are keyed by ids, and each id would become a column of nulls.
MOST_FIELDS = 1000
_SIMPLE_TYPES = {
    str: pa.string(),
    bool: pa.bool_(),
    bytes: pa.binary(),
    date: pa.date32(),
    datetime: pa.timestamp("us"),
    time: pa.time64("us"),
    timedelta: pa.duration("us"),
}


class ColumnType:
    """All that has been seen of a column's values, and of those nested in them."""

    def __init__(self) -> None:
        self.kinds: set[type] = set()
        self.lowest = self.highest = 0  # Of the integers.
        self.needs_text = False  # Whether some value has no other form.
        self.items: ColumnType | None = None
        self.fields: dict[str, ColumnType] = defaultdict(ColumnType)

    def add(self, cells: list[Any]) -> None:
        for kind in set(map(type, cells)) - {type(None)}:
            self.kinds.add(list if issubclass(kind, list) else kind)
            self._add_alike(kind, [cell for cell in cells if type(cell) is kind])

    def _add_alike(self, kind: type, cells: list[Any]) -> None:
        if kind is int:
            self.lowest = min(self.lowest, min(cells))
            self.highest = max(self.highest, max(cells))
        elif kind is str:
            self.needs_text |= not is_encodable("".join(cells))
        elif kind is datetime:
            self.needs_text |= any(cell.tzinfo for cell in cells)
        elif issubclass(kind, list):
            self.items = self.items or ColumnType()
            self.items.add(list(chain.from_iterable(cells)))
        elif kind is dict and not self.needs_text:
            self._add_records(cells)

    def _add_records(self, records: list[dict[str, Any]]) -> None:
        names = dict.fromkeys(chain(self.fields, *records))
        if len(names) > MOST_FIELDS or not is_encodable("".join(names)):
            self.needs_text = True
            return
        for name in names:
            self.fields[name].add([record.get(name) for record in records])

    def arrow_type(self) -> pa.DataType | None:
        """Return the type, or None if only text can hold all of the values."""
        if self.needs_text:
            return None
        if not self.kinds:
            return pa.null()
        if self.kinds <= {int, float}:
            return self._number_type()
        if self.kinds == {date, datetime}:  # A workbook gives midnight as a date.
            return pa.timestamp("us")
        if len(self.kinds) > 1:
            return None
        if self.items:
            inner = self.items.arrow_type()
            return None if inner is None else pa.list_(inner)
        if self.fields:
            inners = {name: column.arrow_type() for name, column in self.fields.items()}
            return None if any(inner is None for inner in inners.values()) else pa.struct(inners)
        [kind] = self.kinds
        return _SIMPLE_TYPES.get(kind)

    def _number_type(self) -> pa.DataType | None:
        if float in self.kinds:
            return pa.float64() if max(-self.lowest, self.highest) <= EXACT_IN_FLOAT else None
        if self.lowest >= -(2**63) and self.highest < 2**63:
            return pa.int64()
        return pa.uint64() if self.lowest >= 0 and self.highest < 2**64 else None
