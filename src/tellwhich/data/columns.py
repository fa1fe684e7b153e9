"""Which columns hold what, and taking them from rows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tellwhich.base.errors import InputError, listing
from tellwhich.data.indicators import marked_rows, unnamed_width
from tellwhich.data.inputs import Inputs, feature_cells
from tellwhich.data.labels import FLAGS, label_key, tags_or_classes, written_list
from tellwhich.data.table import Row, Table, cell_at, cell_text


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
    vector_width: int | None = None  # The length of labels such as [0, 1, 1]; 0 for other labels, None if unsettled.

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
        features = {name: feature_cells([cell_at(row, name) for row in rows]) for name in self.features}
        return Inputs(texts, pairs, features)

    def takes_spill(self, table: Table) -> bool:
        """Say whether unnamed columns directly follow the text, and so hold its overflow."""
        last_named = table.columns[-len(table.spill) - 1] if len(table.columns) > len(table.spill) > 0 else None
        return last_named == self.text[-1] and not set(table.spill) & set(self.names())

    def labels(self, rows: Sequence[Row]) -> list[Any]:
        """Return a cell per row, as `Dataset` takes labels. Raises InputError if they are not in the settled form."""
        if len(self.label) > 1:
            return self._flagged(rows)
        cells = self.label_cells(rows)
        if self.vector_width is None:
            return cells
        marked = marked_rows(cells, self.vector_width)
        if unnamed_width(marked) != self.vector_width and any(cells):
            form = f"rows of {self.vector_width:,} zeros and ones" if self.vector_width else "classes or tags"
            raise InputError(
                f"Some labels in {listing(self.label)} are {form}, but others are like "
                f"{listing([next(filter(None, cells))])}.",
                "Write the labels in one way throughout.",
            )
        return marked or tags_or_classes(cells)

    def label_cells(self, rows: Sequence[Row]) -> list[Any]:
        """Return the cells of the one label column, with written lists and tags as lists."""
        cells = [cell_at(row, self.label[0]) for row in rows]
        kinds = set(map(type, cells))
        if any(issubclass(kind, list | tuple | dict) for kind in kinds):
            return cells
        texts = cells if kinds <= {str} else list(map(cell_text, cells))
        if lists := _written_lists(texts, self.label[0]):
            return [lists.get(text) for text in texts]
        if not self.tag_separator:
            return texts
        return [
            None if cell is None else text.split(self.tag_separator) for cell, text in zip(cells, texts, strict=True)
        ]

    def _flagged(self, rows: Sequence[Row]) -> list[Any]:
        marked = zip(*(_flags_in(rows, name) for name in self.label), strict=True)
        tags = [tuple(name for name, flag in zip(self.label, flags, strict=True) if flag) for flags in marked]
        blank = [not any(cell_text(cell_at(row, name)).strip() for name in self.label) for row in rows]
        if self.one_hot and all(len(found) <= 1 for found in tags):
            return ["".join(found) for found in tags]
        # Where zeros are written out, a row without any was never labelled.
        zeros = any(label_key(cell) in ("0", "false") for cell in set(texts_in(rows, self.label[0])))
        return [None if none and zeros else found for found, none in zip(tags, blank, strict=True)]


def _written_lists(cells: list[str], column: str) -> dict[str, list[Any]]:
    """Return the list in each cell, if lists are what the column holds."""
    counts = Counter({cell: count for cell, count in Counter(cells).items() if cell.strip()})
    lists = {cell: found for cell in counts if (found := written_list(cell.strip())) is not None}
    if sum(counts[cell] for cell in lists) <= counts.total() / 2:
        return {}
    if others := [cell for cell in counts if cell not in lists]:
        raise InputError(
            f"The label column {column!r} holds lists, but also {listing(others, 3)}.",
            "Write those as lists too, or empty their cells.",
        )
    return lists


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
