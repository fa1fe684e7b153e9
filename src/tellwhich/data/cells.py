"""The values in a table, and their names."""

import json
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from tellwhich.base import limits

Row = dict[str, Any]
_GUARDED = re.compile(r"'(?=[\t\r]|\s*[=+\-@＝＋－＠])")  # As CSV is written, so that a spreadsheet runs no formula.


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


def unguarded(texts: Sequence[str]) -> list[str]:
    """Return cells without the apostrophe that was put before any that look like a formula."""
    return [text[1:] if _GUARDED.match(text) else text for text in texts]


def is_filled(cell: Any) -> bool:
    if isinstance(cell, list | tuple):
        return any(map(is_filled, cell))
    return bool(cell_text(cell).strip())


def cell_at(row: Row, column: str) -> Any:
    """Return a row's cell, following a dotted name into nested records. A list of records gives a list."""
    if column in row or "." not in column:
        return row.get(column)
    outer, inner = column.split(".", 1)
    return _inside(row.get(outer), inner)


def _inside(cell: Any, name: str) -> Any:
    if isinstance(cell, list):
        return [_inside(item, name) for item in cell]
    return cell_at(cell, name) if isinstance(cell, dict) else None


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


def repeats_in(written: Iterable[str], columns: Iterable[str]) -> dict[str, tuple[str, ...]]:
    """Return all the columns of each name that was written more than once, by the first of them."""
    by_name: dict[str, list[str]] = {}
    for name, column in zip(written, columns, strict=False):
        by_name.setdefault(name, []).append(column)
    return {own[0]: tuple(own) for name, own in by_name.items() if name and len(own) > 1}


def is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(limits.JSON_DEPTH + 1):
        containers = [item.values() if isinstance(item, dict) else item for item in level if type(item) in (dict, list)]
        if not containers:
            return False
        level = list(chain.from_iterable(containers))
    return True
