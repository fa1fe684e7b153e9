"""Taking the inputs and the labels out of a batch, once the columns are settled."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from tellwhich.base.errors import InputError, listing
from tellwhich.data.batches import Batch
from tellwhich.data.cells import cell_text
from tellwhich.data.columns import Columns
from tellwhich.data.given import feature_cells
from tellwhich.data.indicators import indicator_vectors, numbered_width
from tellwhich.data.inputs import Inputs
from tellwhich.data.labels import FLAGS, label_key, tags_or_classes, written_list
from tellwhich.data.table import Table


def inputs_in(batch: Batch, columns: Columns, table: Table) -> Inputs:
    parts = [batch.texts(name) for name in columns.text]
    if text_overflows(columns, table):
        parts[-1] = _joined_with_overflow(parts[-1], batch, table)
    texts = parts[0] if len(parts) == 1 else [" ".join(filter(None, cells)) for cells in zip(*parts, strict=True)]
    pairs = None if columns.pair is None else batch.texts(columns.pair)
    return Inputs(texts, pairs, {name: feature_cells(batch.cells(name)) for name in columns.features})


def text_overflows(columns: Columns, table: Table) -> bool:
    """Say whether unnamed columns directly follow the text, and so hold the rest of it."""
    if not len(table.columns) > len(table.overflow) > 0:
        return False
    last_named = table.columns[-len(table.overflow) - 1]
    return last_named == columns.text[-1] and not set(table.overflow) & set(columns.names())


def _joined_with_overflow(texts: Sequence[str], batch: Batch, table: Table) -> list[str]:
    rows = zip(texts, *map(batch.texts, table.overflow), strict=True)
    return [table.separator.join([text, *filter(None, rest)]) for text, *rest in rows]


def labels_in(batch: Batch, columns: Columns) -> list[Any]:
    """Return a cell per row, as `Dataset` takes labels. Raises InputError if they are not in the settled form."""
    if len(columns.label) > 1:
        return _flagged(batch, columns)
    cells = label_cells(batch, columns.label[0], columns.tag_separator)
    if columns.vector_width is None:
        return cells
    marked = indicator_vectors(cells, columns.vector_width)
    if numbered_width(marked) != columns.vector_width and any(cells):
        form = f"rows of {columns.vector_width:,} zeros and ones" if columns.vector_width else "classes or tags"
        raise InputError(
            f"Some labels in {listing(columns.label)} are {form}, but others are like "
            f"{listing([next(filter(None, cells))])}.",
            "Write the labels in one way throughout.",
        )
    return marked or tags_or_classes(cells)


def label_cells(batch: Batch, name: str, tag_separator: str | None = None) -> list[Any]:
    """Return the cells of a column of labels, with written lists and tags as lists."""
    cells = batch.cells(name)
    kinds = set(map(type, cells))
    if any(issubclass(kind, list | tuple | dict) for kind in kinds):
        return cells
    texts = cells if kinds <= {str} else list(map(cell_text, cells))
    if lists := _written_lists(texts, name):
        return [lists.get(text) for text in texts]
    if not tag_separator:
        return texts
    return [None if cell is None else text.split(tag_separator) for cell, text in zip(cells, texts, strict=True)]


def _written_lists(cells: list[str], column: str) -> dict[str, list[Any]]:
    """Return the list in each cell, if lists are what the column holds."""
    lists = {cell: found for cell in set(cells) if (found := written_list(cell.strip())) is not None}
    if not lists:
        return {}
    counts = Counter({cell: count for cell, count in Counter(cells).items() if cell.strip()})
    if sum(counts[cell] for cell in lists) <= counts.total() / 2:
        return {}
    if others := [cell for cell in counts if cell not in lists]:
        raise InputError(
            f"The label column {column!r} holds lists, but also {listing(others, 3)}.",
            "Write those as lists too, or empty their cells.",
        )
    return lists


def _flagged(batch: Batch, columns: Columns) -> list[Any]:
    """Return the labels of rows that have a column of 0 and 1 for each."""
    names = columns.label
    keys_by_column = [_flag_keys(batch, name) for name in names]
    fillings = list(zip(*keys_by_column, strict=True))
    tags = {keys: tuple(name for name, key in zip(names, keys, strict=True) if FLAGS[key]) for keys in set(fillings)}
    if columns.one_hot and all(len(found) <= 1 for found in tags.values()):
        return ["".join(tags[keys]) for keys in fillings]
    # Where zeros are written out, a row without any was never labelled.
    zeros_written = not {"0", "false"}.isdisjoint(keys_by_column[0])
    return [None if zeros_written and not any(keys) else tags[keys] for keys in fillings]


def _flag_keys(batch: Batch, column: str) -> list[str]:
    cells = batch.repeating_texts(column)
    keys = {cell: label_key(cell) for cell in set(cells)}
    if strange := sorted(cell for cell, key in keys.items() if key not in FLAGS):
        raise InputError(
            f"The label column {column!r} holds {strange[0][:40]!r}.",
            "Several label columns must each hold 0 or 1. For one column of classes, give --label once.",
        )
    return [keys[cell] for cell in cells]
