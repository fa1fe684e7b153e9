"""Rows of cells, from delimited text or a sheet, become a Table in which every row is used or counted."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from statistics import median_low
from typing import Any

from tellwhich.base.display import quantity, shorten
from tellwhich.base.errors import InputError, listing
from tellwhich.data.formats.header import (
    Cells,
    first_row_of_table,
    is_header,
    is_known_name,
    is_same_row,
    longest_column,
    spelling_of,
)
from tellwhich.data.table import Layout, Row, Table, cell_text, unique_names

GUESSING_ROWS = 2000


@dataclass(frozen=True)
class _Shape:
    """What the opening rows showed, against which every row is checked."""

    header: Cells  # Empty if there is none.
    doubtful: bool  # Whether the header has no conventional name, and so might be a row of data.
    cell_count: int  # Of an ordinary row, with any empty cells at its end.
    after_text: int | None  # The place of the table's column that follows the text, if one does.


def table_from_grid(name: str, grid: Iterator[Sequence[Any]], layout: Layout, separator: str = ",") -> Table:
    opening = list(islice(grid, GUESSING_ROWS))
    texts = [[cell_text(cell).strip() for cell in cells] for cells in opening]
    start, named = _start_of_table(texts, layout)
    filled = [cells for cells in texts[start:] if any(cells)]
    header = filled[0] if named else []
    width = max(map(_filled_width, filled), default=1)
    padded_header = (header + [""] * width)[:width]
    columns = unique_names(cell or f"column {place + 1}" for place, cell in enumerate(padded_header))
    # Without a header, the columns that nearly every row fills are the table.
    widths = sorted(map(_filled_width, filled)) or [1]
    own = _filled_width(header) if named else max(widths[len(widths) // 4], min(2, width))
    table = Table(name, columns, iter(()), named, spill=tuple(columns[own:]), separator=separator, options={"header"})
    if titles := [cells for cells in texts[:start] if any(cells)]:
        first = shorten(next(filter(None, titles[0])), 40)
        table.notices.append(f"Skipped {quantity(len(titles), 'title row')} above the table, from {first!r}.")
    doubtful = named and layout.header is None and not any(is_known_name(cell, layout) for cell in header)
    if doubtful:
        table.notices.append(f"Took row {start + 1} for the header. If it is data, give --no-header.")
    cell_count = max(len(header), median_low(list(map(len, filled)) or [1]))
    after_text = longest_column(filled[named:]) + 1
    shape = _Shape(header, doubtful, cell_count, after_text if after_text < own else None)
    body = enumerate(chain(opening[start + named :], grid), start + named + 1)
    table.rows = _rows(table, body, shape, keep_gaps=not layout.labelled)
    return table


def _start_of_table(rows: list[Cells], layout: Layout) -> tuple[int, bool]:
    """Return the place of the table's first row, and whether that is a header."""
    start = first_row_of_table(rows, layout)
    filled = [cells for cells in rows[start:] if any(cells)]
    if filled and (is_header(filled, layout) if layout.header is None else layout.header):
        return start, True
    # Above rows with no header, a row with empty cells is one of them unless a gap sets it apart.
    while start and any(rows[start - 1]):
        start -= 1
    return start, False


def _rows(
    table: Table, body: Iterator[tuple[int, Sequence[Any]]], shape: _Shape, keep_gaps: bool
) -> Iterator[tuple[int, Row]]:
    columns, width, cell_count = table.columns, len(table.columns), shape.cell_count
    header_names = {name.lower() for name in shape.header if name} if width > 1 else set()
    last = width - len(table.spill) - 1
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
        elif header_names:
            # Few rows pass this quick test, so few are compared in full.
            may_be_header = len(cells) <= last or str(cells[last]).strip().lower() in header_names
            if may_be_header and _repeats_header(table, number, cells, shape):
                repeats += 1
                continue
            if shape.doubtful and number > GUESSING_ROWS:
                _require_header_to_stand_out(table, number, cells, shape)
        if waiting:
            yield from ((gap, dict.fromkeys(columns, "")) for gap in waiting)
            waiting = []
        if len(cells) > cell_count:
            _require_whole_text(table, number, cells, shape)
        if len(cells) != width:
            cells = _fitted(table, number, list(cells))
        yield number, dict(zip(columns, cells, strict=False))
    if width > 1:
        blanks += len(waiting)
    if blanks:
        table.notices.append(f"Skipped {quantity(blanks, 'blank row')}.")
    if repeats:
        table.notices.append(f"Skipped {quantity(repeats, 'row')} that repeated the header.")


def _repeats_header(table: Table, number: int, cells: Sequence[Any], shape: _Shape) -> bool:
    """Say whether a row repeats the header, as where files were joined. Stop if those files were laid out unalike."""
    texts = [cell_text(cell).strip() for cell in cells]
    if is_same_row(texts, shape.header):
        return True
    if len(texts) == 1:
        texts = re.split(r"[\t;,|]", texts[0])
    if sorted(map(spelling_of, filter(None, texts))) == sorted(map(spelling_of, filter(None, shape.header))):
        raise InputError(
            f"Row {number:,} of {table.name} repeats the header in another order, or with another separator.",
            "Split the file at that row, and name both parts.",
        )
    return False


def _require_header_to_stand_out(table: Table, number: int, cells: Sequence[Any], shape: _Shape) -> None:
    """A header with no known name was chosen because nothing in the opening rows repeated it."""
    for name, cell in zip(shape.header, cells, strict=False):
        if name and cell == name and not name.isdecimal():
            raise InputError(
                f"The first row of {table.name} was taken for its header, {listing(filter(None, shape.header))}, "
                f"but row {number:,} also holds {name[:40]!r}.",
                "Say which it is with --header or --no-header.",
            )


def _require_whole_text(table: Table, number: int, cells: Sequence[Any], shape: _Shape) -> None:
    """In a row with too many cells, a space after the text's separator shows that the separator was punctuation."""
    if shape.after_text is not None and cell_text(cells[shape.after_text]).startswith(" "):
        raise InputError(
            f"Row {number:,} of {table.name} has more cells than there are columns, so those after its text are "
            "out of place.",
            f"Put double quotes around any text that holds {table.separator!r}.",
        )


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
