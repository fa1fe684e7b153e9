"""Columns as a program gives them: lists, or NumPy, pandas, Polars or Arrow columns."""

import os
import re
from collections.abc import Iterable, Mapping
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any

import numpy as np

from tellwhich.base.errors import InputError, listing
from tellwhich.data.amounts import Number
from tellwhich.data.cells import cell_text
from tellwhich.data.indicators import matrix_rows
from tellwhich.data.inputs import Inputs

_NUMBERS = (int, float, Decimal)
# What a spreadsheet may make of a text. Anything else would be read in its printed form.
_TEXT_CELLS = (str, bytes, type(None), *_NUMBERS, date, time, timedelta)

_FILE_NAME = re.compile(r".+\.(csv|tsv|txt|jsonl?|parquet|arrow|xls[xb]?|ods|gz|zip)", re.I)


def is_frame(given: Any) -> bool:
    """Say whether this is a pandas, Polars, Arrow or Hugging Face table. Raises InputError for a set of them."""
    if isinstance(given, Mapping) and given and all(map(is_frame, given.values())):
        first = next(iter(given))
        raise InputError(f"These are several tables: {listing(given)}.", f"Give one of them, such as data[{first!r}].")
    return hasattr(type(given), "column_names") or hasattr(type(given), "columns")


def names_a_file(item: Any) -> bool:
    """Tell a file from a text, in a list that may hold either."""
    if isinstance(item, str):
        return bool(_FILE_NAME.fullmatch(item)) or os.path.exists(item)  # noqa: PTH110
    return isinstance(item, os.PathLike)


def inputs_of(texts: Any, pairs: Any = None, features: Any = None) -> Inputs:
    """Copy lists, arrays, or pandas, Polars or Arrow columns. Missing values become empty texts."""
    texts = _checked_texts(texts, "texts")
    pairs = None if pairs is None else _checked_texts(pairs, "pairs", len(texts))
    extras = {
        str(name): feature_cells(one_column(features[name], f"{name} values", len(texts)))
        for name in _feature_names(features)
    }
    return Inputs(texts, pairs, extras)


def as_list(column: Any, what: str, length: int | None = None) -> list[Any]:
    """Return a new list with a plain value per row. A table's rows are mappings, and a 0/1 matrix's are vectors."""
    shape = getattr(column, "shape", None)
    if _is_single_value(column, shape):
        raise InputError(f"The {what} are a single {type(column).__name__}.", "Give a list or a column, one per row.")
    if isinstance(column, set | frozenset):
        raise InputError(f"The {what} are a set, which has no order.", "Give a list or a column, one per row.")
    values = _rows_of_grid(column, what) if shape and len(shape) == 2 else _cells_of(column)
    if length is not None and len(values) != length:
        raise InputError(f"There are {length:,} texts but {len(values):,} {what}.", "Give one for each text.")
    return values


def as_texts(column: Any, what: str, length: int | None = None) -> list[str]:
    return _spelled(one_column(column, what, length))


def feature_cells(cells: list[Any]) -> list[str]:
    """Return an extra column's cells as strings, with those that were numbers still known as such."""
    if set(map(type, cells)) <= {str, Number}:
        return cells
    return list(map(_feature_cell, cells))


def row_places(rows: Any, count: int) -> np.ndarray:
    """Return the places that row numbers from 0, a slice or a boolean per row pick among `count` rows."""
    if isinstance(rows, slice):
        return np.arange(count)[rows]
    remedy = "Give row numbers from 0, or True or False for each row."
    is_typed_array = isinstance(rows, np.ndarray) and rows.dtype != object
    cells = rows if is_typed_array else np.array(as_list(rows, "rows to take"))
    if cells.ndim != 1 or (len(cells) and cells.dtype.kind not in "biu"):
        raise InputError("The rows to take are neither whole numbers nor booleans.", remedy)
    if cells.dtype == bool:
        if len(cells) != count:
            raise InputError(f"There are {count:,} rows but {len(cells):,} booleans.", remedy)
        return np.flatnonzero(cells)
    outside = cells[(cells >= count) | (cells < -count)]
    if len(outside):
        raise InputError(f"There is no row {outside[0]:,} among {count:,}.", remedy)
    return cells.astype(np.int64) % max(1, count)


def _is_single_value(given: Any, shape: tuple[int, ...] | None) -> bool:
    if isinstance(given, str | bytes | Mapping):
        return True
    if shape is not None:
        return shape == ()
    return not isinstance(given, Iterable)


def _rows_of_grid(grid: Any, what: str) -> list[Any]:
    if names := _column_names(grid):
        return _rows_of_frame(grid, names, what)
    sparse = hasattr(grid, "tocsr")
    if grid.shape[1] == 1:
        dense = grid.toarray() if sparse else grid
        return _cells_of([row[0] for row in dense.tolist()])
    if sparse or _is_array_of_flags(grid):
        return matrix_rows(grid)
    return _cells_of(grid)


def _rows_of_frame(frame: Any, names: list[Any], what: str) -> list[Any]:
    if len(set(map(str, names))) < len(names):
        raise InputError(f"The {what} have two columns of one name: {listing(names)}.", "Rename one of them.")
    columns = [_cells_of(frame[name]) for name in names]
    if len(columns) == 1:
        return columns[0]
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def _is_array_of_flags(grid: Any) -> bool:
    holds_numbers = type(grid) is np.ndarray and grid.dtype.kind in "biuf"
    return holds_numbers and bool(((grid == 0) | (grid == 1)).all())


def _cells_of(column: Any) -> list[Any]:
    if hasattr(column, "isna"):  # pandas has several kinds of missing value.
        column = column.astype(object).where(column.notna(), None)
    cells = _listed(column)
    if all(kind.__module__ == "builtins" for kind in set(map(type, cells))):
        return cells
    return list(map(_plain, cells))


def _listed(column: Any) -> list[Any]:
    for method in ("to_pylist", "to_list", "tolist"):  # Arrow's, Polars' and pandas', and NumPy's.
        if hasattr(column, method):
            return getattr(column, method)()
    return list(column)


def _plain(cell: Any) -> Any:
    """Return a cell that was taken out of another library's column as Python's own value."""
    if type(cell).__name__ in ("NAType", "NaTType"):  # pandas need not be installed.
        return None
    if hasattr(cell, "as_py"):
        return cell.as_py()
    if isinstance(cell, np.floating):
        return float(str(cell))  # A single-precision 0.1 stays 0.1.
    if isinstance(cell, np.datetime64 | np.timedelta64):
        return None if np.isnat(cell) else str(cell)
    return cell.tolist() if hasattr(cell, "tolist") else cell


def one_column(column: Any, what: str, length: int | None = None) -> list[Any]:
    shape = tuple(getattr(column, "shape", ()))
    if shape[1:] not in ((), (1,)):
        raise InputError(
            f"The {what} are a table or a matrix of {shape[1]:,} columns.",
            "Give just one column. Texts go in as they were written, with no vectorizer before them.",
        )
    return as_list(column, what, length)


def _checked_texts(column: Any, what: str, length: int | None = None) -> list[str]:
    if type(column) is list and length in (None, len(column)) and set(map(type, column)) <= {str}:
        return column.copy()  # The usual case, which predicting should not wait for.
    cells = one_column(column, what, length)
    if not all(issubclass(kind, _TEXT_CELLS) for kind in set(map(type, cells))):
        row, cell = next((row, cell) for row, cell in enumerate(cells, 1) if not isinstance(cell, _TEXT_CELLS))
        raise InputError(
            f"Row {row:,} of the {what} is a {type(cell).__name__}, not a string.",
            "Give one string for each row. Second texts go in `pairs`, and other columns in `features`.",
        )
    return _spelled(cells)


def _spelled(cells: list[Any]) -> list[str]:
    return cells if set(map(type, cells)) <= {str} else list(map(cell_text, cells))


def _feature_cell(cell: Any) -> str:
    if isinstance(cell, Number):
        return cell
    text = cell_text(cell)
    return Number(text) if text and type(cell) in _NUMBERS else text


def _column_names(table: Any) -> list[Any]:
    return list(getattr(table, "column_names", None) or getattr(table, "columns", ()))


def _feature_names(features: Any) -> list[Any]:
    if features is None:
        return []
    if isinstance(features, Mapping):
        return list(features)
    if not hasattr(features, "column_names") and not hasattr(features, "columns"):
        raise InputError(
            f"The features are a {type(features).__name__}, which gives its columns no names.",
            "Give a mapping from names to columns, or a data frame.",
        )
    return _column_names(features)
