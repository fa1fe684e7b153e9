"""Indicator vectors: rows such as [0, 1, 1] that say yes or no to each label, as opposed to listing class ids."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, compress, pairwise
from typing import Any

import numpy as np

from tellwhich.base.errors import InputError, listing
from tellwhich.data.cells import cell_text
from tellwhich.data.numbers import plain_number

_FLAG = r"(?:[01](?:\.0?)?|true|false)"
_GAP = r"(?:\s*[,;|]\s*|\s+)"
_WRITTEN = re.compile(rf"[\[(]?\s*({_FLAG}(?:{_GAP}{_FLAG})++)\s*[\])]?", re.I)
_DECIMAL_COMMA = re.compile(r"\d,\d")
_WORDS = {"true": 1.0, "false": 0.0, "": math.nan}
_REMEDY = "Give every row a 0 or a 1 for each label, or list each row's labels by name."


@dataclass(frozen=True, slots=True)
class Marked:
    """One indicator vector."""

    names: tuple[str, ...]  # Of all its places, and the same in every row.
    tags: tuple[str, ...]  # The names that have a 1.


def numbered(width: int) -> tuple[str, ...]:
    """Return the names of places that have none of their own."""
    return tuple(map(str, range(width)))


def names_in(cells: Sequence[Any] | None) -> tuple[str, ...]:
    """Return the names of the vectors' places, or nothing if the cells hold no vectors."""
    first = next((cell for cell in cells or () if cell is not None), None)
    return first.names if isinstance(first, Marked) else ()


def unnamed_width(cells: Sequence[Any] | None) -> int:
    """Return the length of vectors whose places go by number, and 0 for any other cells."""
    names = names_in(cells)
    return len(names) if names == numbered(len(names)) else 0


def matrix_rows(matrix: Any) -> list[Marked]:
    """Return the rows of a dense or sparse matrix of 0 and 1."""
    from scipy.sparse import csr_array

    ones = csr_array(matrix, dtype=float, copy=True)
    ones.sum_duplicates()  # Which also sorts each row.
    ones.eliminate_zeros()
    if strange := set(np.unique(ones.data).tolist()) - {1}:
        raise _not_flags(strange)
    names = numbered(matrix.shape[1])
    tags = [names[place] for place in ones.indices.tolist()]
    return [Marked(names, tuple(tags[start:end])) for start, end in pairwise(ones.indptr.tolist())]


def marked_rows(cells: Sequence[Any], width: int | None = None) -> list[Marked | None] | None:
    """Return a vector per cell, with None for a missing one; or None if the cells hold classes or tags.

    Raises InputError for numbers that are neither. The rows [0, 1] and [1, 0] can be both, so `width` is what is known
    from elsewhere: the length of the vectors, or 0 if lists are tags.
    """
    kinds = set(map(type, cells))
    if Marked in kinds:
        return list(cells)
    if any(issubclass(kind, Mapping) for kind in kinds):
        return _from_records(cells)
    if any(issubclass(kind, list | tuple | np.ndarray) for kind in kinds):
        rows = [cell.tolist() if isinstance(cell, np.ndarray) else cell for cell in cells]
    elif written := _written_vectors(cells, kinds, width):
        rows = [written.get(cell, cell) for cell in cells]
    else:
        return None
    vectors = [row for row in rows if isinstance(row, list | tuple)]
    others = [row for row in rows if not isinstance(row, list | tuple) and cell_text(row).strip()]
    try:
        numbers = {value: _number(value) for value in set(chain.from_iterable(vectors))}
    except TypeError:  # Lists or records inside the lists.
        return None
    if None in numbers.values() or not _are_vectors(vectors, others, numbers, width):
        return None
    names = numbered(len(vectors[0]))
    return [
        Marked(names, tuple(compress(names, map(numbers.get, row)))) if isinstance(row, list | tuple) else None
        for row in rows
    ]


def _are_vectors(lists: list[Any], others: list[Any], numbers: dict[Any, Any], width: int | None) -> bool:
    """Tell vectors from lists of class ids: vectors are all of one length, and ids never repeat within a row."""
    lengths = set(map(len, lists))
    known = {number for number in numbers.values() if not math.isnan(number)}
    if not known or max(lengths) < 2:
        return False
    repeating = next((row for row in lists if len(set(row)) < len(row)), None)
    strings = all(isinstance(value, str) for value in numbers)
    if len(lengths) > 1 or others:
        if repeating and known <= {0, 1}:
            odd = others[0] if others else next(row for row in lists if len(row) != len(repeating))
            found = listing([repeating]) + " and " + listing([odd])
            raise InputError(f"The labels hold both {found}, so they are neither class ids nor even rows.", _REMEDY)
        return False
    if not known <= {0, 1}:
        scores = not strings and (known <= {-1, 0, 1} or not all(number.is_integer() for number in known))
        if repeating or scores:
            raise _not_flags(known - {0, 1})
        return False
    if any(map(math.isnan, numbers.values())):
        raise InputError("Some rows of 0 and 1 among the labels have a value missing.", _REMEDY)
    if repeating:
        return True
    # Every row is [0, 1] or [1, 0]. Tuples of strings are how a Dataset and a Model give tags.
    if strings and all(isinstance(row, tuple) for row in lists):
        return False
    if width is not None:
        return width > 0
    if len({numbers[row[0]] for row in lists}) > 1:
        return True  # As ids they would give every row the same two tags, and their order would be idle.
    if strings:
        return False
    raise InputError(
        f"Every row's label is {list(lists[0])}, which could be two class ids, or a yes or no for each of two labels.",
        "List the labels by name, or give the 0s and 1s as an array or as a column for each label.",
    )


def _from_records(cells: Sequence[Any]) -> list[Marked | None]:
    """Read rows such as {"rude": 1, "late": 0}. A name that a row lacks counts as 0."""
    names = tuple(dict.fromkeys(str(name) for cell in cells if isinstance(cell, Mapping) for name in cell))
    rows: list[Marked | None] = []
    for cell in cells:
        if not isinstance(cell, Mapping):
            if cell_text(cell).strip():
                raise InputError(f"The labels are records of 0 and 1, but one is {listing([cell])}.", _REMEDY)
            rows.append(None)
        elif cell and not any(cell_text(value).strip() for value in cell.values()):
            rows.append(None)
        else:
            rows.append(Marked(names, tuple(str(name) for name, value in cell.items() if _flag(name, value))))
    return rows


def _flag(name: Any, value: Any) -> bool:
    number = _number(value)
    if number not in (0, 1):
        found = listing([value]) if cell_text(value).strip() else "a missing value"
        raise InputError(
            f"The labels have several columns, and {listing([name])} holds {found}.",
            "Several label columns must each hold 0 or 1. For one column of classes, give just that column.",
        )
    return number == 1


def _written_vectors(cells: Sequence[Any], kinds: set[type], width: int | None) -> dict[str, list[int]]:
    """Return the vector in each cell such as `[0 1 1]` or `0,1,1`, if that is what the column holds."""
    texts = cells if kinds == {str} else [cell for cell in cells if isinstance(cell, str)]
    filled, vectors = {cell for cell in set(texts) if cell.strip()}, {}
    for cell in filled:
        found = _WRITTEN.fullmatch(cell.strip())
        if found and (width or not _DECIMAL_COMMA.fullmatch(cell.strip())):
            vectors[cell] = [int(_number(part) == 1) for part in re.split(_GAP, found[1])]
    if len(vectors) in (0, len(filled)):
        return vectors
    counts = Counter(cell for cell in texts if cell in filled)
    # A few damaged cells must not turn the rest into classes. They are refused later.
    most = sum(counts[cell] for cell in vectors) > counts.total() / 2
    return vectors if most and any(len(set(vector)) < len(vector) for vector in vectors.values()) else {}


def _number(value: Any) -> float | None:
    """Return a value as a number, NaN if it is missing, or None if it is a word."""
    text = cell_text(value).strip().casefold()
    return _WORDS[text] if text in _WORDS else plain_number(text)


def _not_flags(numbers: set[Any]) -> InputError:
    found = listing((f"{number:g}" for number in sorted(numbers)), 3)
    return InputError(f"The labels are rows of numbers that hold {found}, besides any 0 and 1.", _REMEDY)
