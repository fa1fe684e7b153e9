"""Which columns hold what, and taking them from rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tellwhich.data.inputs import Inputs
from tellwhich.data.labels import FLAGS, label_key, written_list
from tellwhich.data.table import Row, Table, cell_at, cell_text
from tellwhich.errors import InputError


@dataclass(frozen=True)
class Columns:
    text: tuple[str, ...] = ("text",)  # Several are joined, as a title and a body are.
    label: tuple[str, ...] = ("label",)  # Several are 0/1 columns.
    pair: str | None = None
    features: tuple[str, ...] = ()
    tag_separator: str | None = None
    one_hot: bool = False  # Whether the 0/1 columns mark exactly one class in every row.
    unnamed_width: int = 0  # The number of columns, if they had no header and go by position.
    group: str | None = None  # Rows that share its value are not independent. It is no input, so predicting needs none.

    def names(self) -> tuple[str, ...]:
        return (*self.text, *self.label, *filter(None, [self.pair]), *self.features)

    def inputs(self, table: Table, rows: Sequence[Row]) -> Inputs:
        parts = [texts_in(rows, name) for name in self.text]
        if self.takes_spill(table):
            parts[-1] = [
                table.separator.join([text, *filter(None, (cell_text(row.get(name)) for name in table.spill))])
                for text, row in zip(parts[-1], rows, strict=True)
            ]
        texts = parts[0] if len(parts) == 1 else [" ".join(filter(None, cells)) for cells in zip(*parts, strict=True)]
        pairs = None if self.pair is None else texts_in(rows, self.pair)
        return Inputs(texts, pairs, {name: texts_in(rows, name) for name in self.features})

    def takes_spill(self, table: Table) -> bool:
        """Say whether unnamed columns directly follow the text, and so hold its overflow."""
        last_named = table.columns[-len(table.spill) - 1] if len(table.columns) > len(table.spill) > 0 else None
        return last_named == self.text[-1] and not set(table.spill) & set(self.names())

    def labels(self, rows: Sequence[Row]) -> list[Any]:
        if len(self.label) > 1:
            marked = zip(*(_flags_in(rows, name) for name in self.label), strict=True)
            tags = [[name for name, flag in zip(self.label, flags, strict=True) if flag] for flags in marked]
            blank = [not any(cell_text(cell_at(row, name)).strip() for name in self.label) for row in rows]
            if self.one_hot and all(len(found) <= 1 for found in tags):
                return ["".join(found) for found in tags]
            # Where zeros are written out, a row without any was never labelled.
            zeros = any(label_key(cell) in ("0", "false") for cell in set(texts_in(rows, self.label[0])))
            return [None if none and zeros else found for found, none in zip(tags, blank, strict=True)]
        cells = [cell_at(row, self.label[0]) for row in rows]
        if not set(map(type, cells)) <= {str}:
            return cells
        lists = {cell: written_list(cell.strip()) for cell in set(cells) if cell.strip()}
        if lists and None not in lists.values():
            return [lists.get(cell) for cell in cells]
        return [cell.split(self.tag_separator) for cell in cells] if self.tag_separator else cells


def texts_in(rows: Sequence[Row], column: str) -> list[str]:
    cells = [cell_at(row, column) for row in rows] if "." in column else [row.get(column) for row in rows]
    return cells if set(map(type, cells)) <= {str} else list(map(cell_text, cells))  # type: ignore[return-value]


def _flags_in(rows: Sequence[Row], column: str) -> list[bool]:
    cells = texts_in(rows, column)
    keys = {cell: label_key(cell) for cell in set(cells)}
    if strange := sorted(cell for cell, key in keys.items() if key not in FLAGS):
        raise InputError(
            f"The label column {column!r} holds {strange[0][:40]!r}.",
            "Several label columns must each hold 0 or 1. For one column of classes, give --label once.",
        )
    return [FLAGS[keys[cell]] for cell in cells]
