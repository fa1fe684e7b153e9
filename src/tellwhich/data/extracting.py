"""Taking the inputs and the labels out of a batch, once the columns are settled."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import Any

from tellwhich.base.errors import InputError, listing
from tellwhich.data.batches import Batch
from tellwhich.data.cells import cell_text, unguarded
from tellwhich.data.columns import Columns
from tellwhich.data.given import feature_cells
from tellwhich.data.indicators import indicator_vectors, numbered_width
from tellwhich.data.inputs import Inputs
from tellwhich.data.labels import FLAGS, label_key, tags_or_classes
from tellwhich.data.origins import DASHES, UNSURE_MARKS, origin_column
from tellwhich.data.sheets import coded_column
from tellwhich.data.table import Table
from tellwhich.data.tags import are_flag_records, is_bare_list, split_tags, unwrapped, written_value

# What columns that the user has named may hold in place of 0 and 1.
_TICKS = FLAGS | {"yes": True, "x": True, "✓": True, "✔": True, "no": False}
SLIP_SHARE = 0.01
_RANGE = re.compile(r"\([-\d.]+, ?[-\d.]+\)")  # The name of a band, such as `(0, 10)`, and no pair of tags.


def inputs_in(batch: Batch, columns: Columns, table: Table) -> Inputs:
    parts = [batch.texts(name) for name in columns.text]
    if text_overflows(columns, table):
        parts[-1] = _joined_with_overflow(parts[-1], batch, table)
    texts = parts[0] if len(parts) == 1 else [" ".join(filter(None, cells)) for cells in zip(*parts, strict=True)]
    pairs = None if columns.pair is None else batch.texts(columns.pair)
    return Inputs(texts, pairs, {name: feature_cells(batch.cells(name)) for name in columns.features})


def text_overflows(columns: Columns, table: Table) -> bool:
    """Say whether unnamed columns directly follow the text, and so hold the rest of it."""
    if not table.overflow or not table.width:
        return False
    last_named = table.columns[table.width - 1]
    return last_named == columns.text[-1] and not set(table.overflow) & set(columns.names())


def _joined_with_overflow(texts: Sequence[str], batch: Batch, table: Table) -> list[str]:
    rows = zip(texts, *map(batch.texts, table.overflow), strict=True)
    return [table.separator.join([text, *filter(None, rest)]) for text, *rest in rows]


def labels_in(batch: Batch, columns: Columns) -> list[Any]:
    """Return a cell per row, as `Dataset` takes labels. Raises InputError if they are not in the settled form."""
    if not columns.label:
        return [None] * len(batch)
    if columns.spread:
        return _gathered(batch, columns)
    if columns.flags:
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
    """Return the cells of a column of labels, with written lists and tags as lists, and records as their labels."""
    cells = batch.cells(name)
    kinds = set(map(type, cells))
    if any(issubclass(kind, list | tuple | dict) for kind in kinds):
        return _out_of_records(cells)
    texts = cells if kinds <= {str} else list(map(cell_text, cells))
    if origin_column(batch.names()):  # tellwhich may have written them.
        texts = unguarded(texts)
    if name == coded_column(batch.names()):
        texts = _with_typed_tags_as_lists(texts)
    if written := _written_values(texts, name):
        return _out_of_records([written.get(text, text.strip() or None) for text in texts])
    if not tag_separator:
        return texts
    tags = {text: split_tags(text, tag_separator) for text in set(texts)}
    return [None if cell is None else tags[text] for cell, text in zip(cells, texts, strict=True)]


def _with_typed_tags_as_lists(cells: list[str]) -> list[str]:
    """The labelling page writes several labels as a list. A person who corrects one types just `a, b`."""
    lists = {cell: found for cell in set(cells) if (found := written_value(cell)) is not None}
    if sum(cell in lists for cell in cells) * 2 <= sum(bool(cell.strip()) for cell in cells):
        return cells
    known = {label_key(str(name)) for names in lists.values() for name in names}

    def as_list(typed: str) -> str:
        if not typed or typed in UNSURE_MARKS:
            return ""
        if typed in DASHES:
            return "[]"
        return json.dumps([typed] if label_key(typed) in known else split_tags(typed, ";" if ";" in typed else ","))

    return [cell if cell in lists else as_list(cell.strip()) for cell in cells]


def _out_of_records(cells: list[Any]) -> list[Any]:
    items = chain.from_iterable(cell for cell in cells if isinstance(cell, list))
    kinds = {*map(type, items), *(type(cell) for cell in cells if not isinstance(cell, list))}
    if kinds.isdisjoint((list, dict)) or are_flag_records(cells):
        return cells
    # Trackers keep their labels as records, and there an issue with none is one that nobody has sorted yet.
    return [None if labels == [] else labels for labels in map(unwrapped, cells)]


def _written_values(cells: list[str], column: str) -> dict[str, Any]:
    """Return the list or record in each cell, if those are what the column holds."""
    written = {cell: found for cell in set(cells) if (found := written_value(cell)) is not None}
    if not written:
        return {}
    counts = Counter({cell: count for cell, count in Counter(cells).items() if cell.strip()})
    others = [cell for cell in counts if cell not in written]
    if any(isinstance(value, dict) and "choices" in value for value in written.values()):
        return written  # Label Studio writes a single choice bare.
    if all(map(_RANGE.fullmatch, written)):
        return {}
    are_lists_without_quotes = bool(others) and all(map(is_bare_list, others))
    if are_lists_without_quotes or sum(counts[cell] for cell in written) <= counts.total() / 2:
        return {}
    if others:
        raise InputError(
            f"The label column {column!r} holds lists, but also {listing(others, 3)}.",
            "Write those as lists too, or empty their cells.",
        )
    return written


def _gathered(batch: Batch, columns: Columns) -> list[Any]:
    """Return the labels of rows that have each of theirs in some column of a set."""
    fillings = list(zip(*map(batch.repeating_texts, columns.label), strict=True))
    tags = {cells: tuple({label_key(cell): cell for cell in cells if cell.strip()}.values()) for cells in set(fillings)}
    if columns.one_hot and all(len(found) <= 1 for found in tags.values()):
        return ["".join(tags[cells]) for cells in fillings]
    return [tags[cells] or None for cells in fillings]


def holds_only_flags(batch: Batch, column: str) -> bool:
    return all(label_key(cell) in _TICKS for cell in set(batch.repeating_texts(column)))


def holds_mostly_flags(batch: Batch, column: str) -> bool:
    """A few other cells are slips, to be refused. One word that fills every cell that is not empty is a tick."""
    counts = Counter(map(label_key, batch.repeating_texts(column)))
    del counts[""]
    others = [count for key, count in counts.items() if key not in _TICKS]
    return len(counts) < 2 or sum(others) <= max(1, SLIP_SHARE * counts.total()) < counts.total()


def _flagged(batch: Batch, columns: Columns) -> list[Any]:
    """Return the labels of rows that have a column of 0 and 1 for each."""
    names = columns.label
    keys_by_column = [_flag_keys(batch, name) for name in names]
    fillings = list(zip(*keys_by_column, strict=True))
    tags = {keys: tuple(name for name, key in zip(names, keys, strict=True) if _TICKS[key]) for keys in set(fillings)}
    if columns.one_hot and all(len(found) <= 1 for found in tags.values()):
        return ["".join(tags[keys]) for keys in fillings]
    # Where zeros are written out, a row without any was never labelled.
    zeros_written = not {"0", "false", "no"}.isdisjoint(keys_by_column[0])
    return [None if zeros_written and not any(keys) else tags[keys] for keys in fillings]


def _flag_keys(batch: Batch, column: str) -> list[str]:
    cells = batch.repeating_texts(column)
    keys = {cell: label_key(cell) for cell in set(cells)}
    filled = set(keys.values()) - {""}
    if len(filled) == 1 and filled.isdisjoint(_TICKS):  # A survey ticks an option by repeating its words.
        return ["1" if keys[cell] else "" for cell in cells]
    if strange := sorted(cell for cell, key in keys.items() if key not in _TICKS):
        raise InputError(
            f"The label column {column!r} holds {strange[0][:40]!r}.",
            "Here, several label columns must each hold 0 or 1. For one column of classes, give --label once. For "
            "codes that are spread over columns, give one pattern, such as --label 'code_*'.",
        )
    return [keys[cell] for cell in cells]
