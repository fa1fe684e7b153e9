"""Excel workbooks. A value goes into a cell of its own type if that holds it exactly, and otherwise as text."""

import io
import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from itertools import chain
from pathlib import Path
from typing import Any

from tellwhich.base.errors import InputError
from tellwhich.data.batches import Batch
from tellwhich.data.cells import SheetError
from tellwhich.data.formats.workbook import SHEET_DIGITS
from tellwhich.data.writers.form import Form, with_new_columns
from tellwhich.data.writers.spool import spooling

# Excel's own limits.
SHEET_ROWS = 1_048_576
SHEET_COLUMNS = 16_384
SHEET_CELL_CHARACTERS = 32_767
# Excel counts a 29 February 1900 that never was, so programs disagree about the days before it.
FIRST_DAY = date(1900, 3, 1)
LONGEST_DURATION = date.max - FIRST_DAY
_TIME_FORMATS = {date: "yyyy-mm-dd", datetime: "yyyy-mm-dd hh:mm:ss", time: "hh:mm:ss", timedelta: "[h]:mm:ss"}
# The errors that XlsxWriter knows. Newer ones are written as text.
_ERRORS = {"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"}


class _ExactFloat(float):
    """XlsxWriter formats a number with 16 digits, and some need 17 to stay the same."""

    def __format__(self, specification: str) -> str:
        return repr(self).upper()


def write(form: Form, batches: Iterable[Batch], path: Path) -> None:
    columns = form.columns
    height = 1  # The header.
    with spooling(path.parent) as spool:
        for batch in batches:
            columns = with_new_columns(columns, batch)
            by_column = [_sheet_cells(form, batch.column(name)) for name in columns]
            lines = list(zip(*by_column, strict=True))
            _require_room(lines, first_number=height + 1)
            spool.add(lines)
            height += len(batch)
        header = form.texts(columns)
        _require_room([header], first_number=1)
        _write_sheet(chain([header], chain.from_iterable(spool)), path)


def _sheet_cells(form: Form, cells: list[Any]) -> list[Any]:
    texts = form.texts(cells)
    return [cell if _has_own_type(cell) else text for cell, text in zip(cells, texts, strict=True)]


def _has_own_type(cell: Any) -> bool:
    """Say whether a sheet can hold this as something other than text. Its times have milliseconds, and no zone."""
    if isinstance(cell, int):
        return abs(cell) < 10**SHEET_DIGITS
    if isinstance(cell, float):
        return math.isfinite(cell)
    if isinstance(cell, datetime):
        return cell.date() >= FIRST_DAY and _has_own_type(cell.timetz())
    if isinstance(cell, date):
        return cell >= FIRST_DAY
    if isinstance(cell, time):
        return cell.tzinfo is None and cell.microsecond % 1000 == 0
    if isinstance(cell, timedelta):
        return timedelta(0) <= cell <= LONGEST_DURATION and cell.microseconds % 1000 == 0
    return isinstance(cell, SheetError) and cell.shown in _ERRORS


def _require_room(lines: Sequence[Sequence[Any]], first_number: int) -> None:
    for number, cells in enumerate(lines, first_number):
        if number > SHEET_ROWS or len(cells) > SHEET_COLUMNS or any(map(_is_too_long, cells)):
            raise InputError(
                f"Row {number:,} does not fit in a workbook, which holds {SHEET_ROWS:,} rows, {SHEET_COLUMNS:,} "
                f"columns, and {SHEET_CELL_CHARACTERS:,} characters in a cell.",
                "Write .csv, .jsonl or .parquet.",
            )


def _is_too_long(cell: Any) -> bool:
    # Excel counts units of UTF-16, of which a character takes one or two.
    could_be = type(cell) is str and 2 * len(cell) > SHEET_CELL_CHARACTERS
    return could_be and len(cell.encode("utf-16-le")) // 2 > SHEET_CELL_CHARACTERS


def _write_sheet(lines: Iterable[Sequence[Any]], path: Path) -> None:
    import xlsxwriter

    # When writing fails, XlsxWriter leaves its working files behind and its archive open. So the files go in the
    # scratch folder, which is always removed, and the archive is made in memory, where closing it cannot fail again.
    archive = io.BytesIO()
    book = xlsxwriter.Workbook(archive, {"constant_memory": True, "tmpdir": path.parent, "use_zip64": True})
    formats = {kind: book.add_format({"num_format": pattern}) for kind, pattern in _TIME_FORMATS.items()}
    sheet = book.add_worksheet(worksheet_class=_sheet_without_formulas())
    try:
        for row, cells in enumerate(lines):
            for column, cell in enumerate(cells):
                _write_cell(sheet, row, column, cell, formats)
        book.close()
    except xlsxwriter.exceptions.FileCreateError as error:
        raise error.args[0] from None  # The OSError that it wraps.
    finally:
        with suppress(OSError):
            sheet.row_data_fh.close()
    path.write_bytes(archive.getbuffer())


def _sheet_without_formulas() -> type:
    """XlsxWriter can write an error only as a formula's result. This kind of sheet keeps the result alone."""
    from xlsxwriter.worksheet import Worksheet

    class Sheet(Worksheet):
        def _xml_formula_element(self, formula: str, result: str, attributes: list[tuple[str, Any]]) -> None:
            self._xml_start_tag("c", attributes)
            self._xml_data_element("v", result)
            self._xml_end_tag("c")

    return Sheet


def _write_cell(sheet: Any, row: int, column: int, cell: Any, formats: dict[type, Any]) -> None:
    if type(cell) is str:
        _write_text(sheet, row, column, cell)
    elif type(cell) is bool:
        sheet.write_boolean(row, column, cell)
    elif type(cell) is SheetError:
        sheet.write_formula(row, column, cell.shown, None, cell.shown)
    elif type(cell) in formats:
        sheet.write_datetime(row, column, cell, formats[type(cell)])
    else:
        sheet.write_number(row, column, _ExactFloat(cell) if isinstance(cell, float) else cell)


def _write_text(sheet: Any, row: int, column: int, text: str) -> None:
    # XlsxWriter takes a string of this shape for its own rich-text markup, and would write it unescaped.
    if text.startswith("<r>") and text.endswith("</r>"):
        sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    elif text:
        sheet.write_string(row, column, text)
