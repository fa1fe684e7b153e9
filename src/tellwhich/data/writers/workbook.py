"""Excel workbooks. A value goes into a cell of its own type if that holds it exactly, and otherwise as text."""

import io
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from tellwhich.base.errors import InputError
from tellwhich.data.batches import Batch
from tellwhich.data.cells import SheetError
from tellwhich.data.formats.workbook import SHEET_DIGITS
from tellwhich.data.writers.form import Choices, Form, encodable, with_new_columns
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
# A column is as wide, in characters, as most of its first cells, within these bounds. Longer texts are wrapped.
MEASURED_ROWS, MEASURED_PERCENTILE = 200, 90
NARROWEST, WIDEST = 8, 80
FILTER_BUTTON_WIDTH = 4
CHOICES_SHEET = "labels"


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
        choices = {columns.index(name): own for name, own in form.choices.items()}
        _write_sheet(header, chain.from_iterable(spool), height, choices, path)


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


def _write_sheet(
    header: list[str], lines: Iterator[Sequence[Any]], height: int, choices: dict[int, Choices], path: Path
) -> None:
    import xlsxwriter

    # When writing fails, XlsxWriter leaves its working files behind and its archive open. So the files go in the
    # scratch folder, which is always removed, and the archive is made in memory, where closing it cannot fail again.
    archive = io.BytesIO()
    book = xlsxwriter.Workbook(archive, {"constant_memory": True, "tmpdir": path.parent, "use_zip64": True})
    formats = {kind: book.add_format({"num_format": own, "valign": "top"}) for kind, own in _TIME_FORMATS.items()}
    sheet = book.add_worksheet(worksheet_class=_sheet_without_formulas())
    try:
        first_lines = list(islice(lines, MEASURED_ROWS))
        _lay_out(book, sheet, header, first_lines, height, choices)
        for row, cells in enumerate(chain([header], first_lines, lines)):
            for column, cell in enumerate(cells):
                _write_cell(sheet, row, column, cell, formats)
        if choices:
            _offer(book, sheet, choices, height)
        book.close()
    except xlsxwriter.exceptions.FileCreateError as error:
        raise error.args[0] from None  # The OSError that it wraps.
    finally:
        for own in book.worksheets():
            with suppress(OSError):
                own.row_data_fh.close()
    path.write_bytes(archive.getbuffer())


def _lay_out(
    book: Any, sheet: Any, header: list[str], lines: list[Sequence[Any]], height: int, choices: dict[int, Choices]
) -> None:
    wrapped = {"text_wrap": True, "valign": "top"}
    plain = book.add_format(wrapped)
    # As text, a label such as 1-2 does not turn into a date when it is chosen.
    for_answers = book.add_format({**wrapped, "num_format": "@", "bg_color": "#FFF8DC", "border": 7})
    for column, name in enumerate(header):
        lengths = [len(str(cells[column])) for cells in lines if column < len(cells)]
        usual = np.percentile(lengths or [0], MEASURED_PERCENTILE)
        longest_choice = max(map(len, choices[column].names)) if column in choices else 0
        width = np.clip(max(usual + 1, max(len(name), longest_choice) + FILTER_BUTTON_WIDTH), NARROWEST, WIDEST)
        sheet.set_column(column, column, int(width), for_answers if column in choices else plain)
    sheet.set_row(0, None, book.add_format({**wrapped, "bold": True}))
    sheet.freeze_panes(1, 0)
    if header:
        sheet.autofilter(0, 0, height - 1, len(header) - 1)


def _offer(book: Any, sheet: Any, choices: dict[int, Choices], height: int) -> None:
    """Give columns a drop-down. Its list is on a hidden sheet, since one written in place holds 255 characters."""
    from xlsxwriter.utility import xl_range_abs

    hidden = book.add_worksheet(CHOICES_SHEET)
    hidden.hide()
    first = 0
    for column, own in choices.items():
        for row, name in enumerate(own.names, first):
            _write_text(hidden, row, 0, encodable(name))
        rule = {
            "validate": "list",
            "source": f"={CHOICES_SHEET}!{xl_range_abs(first, 0, first + len(own.names) - 1, 0)}",
            "show_error": not own.several,
            "error_type": "warning",
            "error_message": "The model has no such label. If you keep it, it becomes a new class.",
        }
        sheet.data_validation(1, column, max(1, height - 1), column, rule)
        first += len(own.names)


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
