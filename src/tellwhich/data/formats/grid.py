"""Rows of cells, from delimited text or a sheet, become a Table: title rows, the header and blank rows."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from statistics import median_high
from typing import Any

from tellwhich.data import names
from tellwhich.data.labels import label_key
from tellwhich.data.table import Layout, Row, Table, cell_text, unique_names
from tellwhich.errors import InputError
from tellwhich.summary import counted, shorten

GUESSING_ROWS = 2000
MOST_TITLE_ROWS = 30
_NUMBER = re.compile(r"[-+]?\d[\d.,:/ -]*")


def table_from_grid(name: str, grid: Iterator[Sequence[Any]], layout: Layout, separator: str = ",") -> Table:
    opening = list(islice(grid, GUESSING_ROWS))
    texts = [[cell_text(cell).strip() for cell in cells] for cells in opening]
    start = _first_row_of_table(texts, layout)
    filled = [cells for cells in texts[start:] if any(cells)]
    named = bool(filled) and (_is_header(filled, layout) if layout.header is None else layout.header)
    width = max(map(_filled_width, filled), default=1)
    header = (filled[0] if named else []) + [""] * width
    columns = unique_names(cell or f"column {place + 1}" for place, cell in enumerate(header[:width]))
    # Without a header, the columns that nearly every row fills are the table.
    widths = sorted(map(_filled_width, filled)) or [1]
    own = _filled_width(header) if named else max(widths[len(widths) // 4], min(2, width))
    table = Table(name, columns, iter(()), named, spill=tuple(columns[own:]), separator=separator)
    if titles := [cells for cells in texts[:start] if any(cells)]:
        first = shorten(next(filter(None, titles[0])), 40)
        table.notices.append(f"Skipped {counted(len(titles), 'title row')} above the table, from {first!r}.")
    body = enumerate(chain(opening[start + named :], grid), start + named + 1)
    table.rows = _rows(table, body, list(opening[start]) if named else None, keep_gaps=not layout.labelled)
    return table


def _rows(
    table: Table, body: Iterator[tuple[int, Sequence[Any]]], header: list[Any] | None, keep_gaps: bool
) -> Iterator[tuple[int, Row]]:
    columns, width = table.columns, len(table.columns)
    repeats = blanks = 0
    waiting: list[int] = []  # Blank rows that are kept if a filled one follows, so that output lines up with input.
    for number, cells in body:
        if not cells or not (cell_text(cells[0]).strip() or any(cell_text(cell).strip() for cell in cells)):
            # In a single column a blank row is a blank text, unless bare line ends merely trail the file.
            if width > 1 and not (keep_gaps and len(cells) > 1):
                blanks += 1
                continue
            if width > 1 or not cells:
                waiting.append(number)
                continue
        elif cells == header and width > 1:
            repeats += 1
            continue
        if waiting:
            yield from ((gap, dict.fromkeys(columns, "")) for gap in waiting)
            waiting = []
        if len(cells) != width:
            cells = _fitted(table, number, list(cells))
        yield number, dict(zip(columns, cells, strict=False))
    if blanks := blanks + len(waiting) * (width > 1):
        table.notices.append(f"Skipped {counted(blanks, 'blank row')}.")
    if repeats:
        table.notices.append(f"Skipped {counted(repeats, 'row')} that repeated the header.")


def _fitted(table: Table, number: int, cells: list[Any]) -> list[Any]:
    width = len(table.columns)
    if beyond := [text for cell in cells[width:] if (text := cell_text(cell)).strip()]:
        if not table.spill:
            raise InputError(
                f"Row {number:,} of {table.name} has {len(cells)} cells, but the rows above have {width}.",
                f"Put double quotes around any text that holds {table.separator!r}.",
            )
        cells[width - 1] = table.separator.join([cell_text(cells[width - 1]), *beyond])
    return cells[:width] + [""] * (width - len(cells))


def _filled_width(cells: Sequence[str]) -> int:
    return max((place + 1 for place, cell in enumerate(cells) if cell), default=0)


def is_known_name(cell: str, layout: Layout) -> bool:
    return names.is_conventional(cell) or any(cell.strip().casefold() == name.casefold() for name in layout.expected)


def _first_row_of_table(rows: list[list[str]], layout: Layout) -> int:
    filled = [sum(map(bool, cells)) for cells in rows]
    usual = median_high([count for count in filled if count] or [1])
    top = range(min(MOST_TITLE_ROWS, len(rows)))
    if layout.header is not False:
        for place in top:
            # Further down a single column, a conventional name is only a short text.
            may_head = usual > 1 or filled[place] > 1 or not place or not filled[place - 1]
            if may_head and sum(is_known_name(cell, layout) for cell in set(rows[place])) >= min(2, usual):
                return place
    for place in top:
        only_index_unnamed = filled[place] == usual - 1 > 0 and not rows[place][0]
        above_a_gap = 0 < filled[place] < usual and 0 in filled[place : place + 4]
        if only_index_unnamed or (filled[place] > usual / 2 and not above_a_gap):
            return place
    return next((place for place, count in enumerate(filled) if count), 0)


def _is_header(rows: list[list[str]], layout: Layout) -> bool:
    """Say whether the first row is unlike the rows below it."""
    first, body = rows[0], rows[1:]
    like_data = unlike_data = False
    for place, written in enumerate(first):
        cell = label_key(written)
        below = Counter(label_key(cells[place]) for cells in body if place < len(cells) and cells[place])
        if cell and is_known_name(written, layout) and below[cell] < max(2, len(body) / 50):
            return True
        if not cell or not below:
            continue
        numbers = sum(count for value, count in below.items() if _NUMBER.fullmatch(value)) > 0.9 * below.total()
        if cell in below or (numbers and _NUMBER.fullmatch(cell)):
            like_data = True
        elif numbers or sum(count == 1 for count in below.values()) <= 0.05 * below.total():
            unlike_data = True
    if len(first) > 1 and first == [str(place) for place in range(len(first))]:
        return True  # pandas numbers the columns that it was given no names for.
    if like_data:
        return False
    return unlike_data or any(names.ends_in(cell, names.ID | names.LABEL) or "_text" in cell[:30] for cell in first)
