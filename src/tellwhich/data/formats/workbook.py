"""Excel and OpenDocument workbooks."""

import re
import zipfile
from typing import Any

from tellwhich.base import limits
from tellwhich.base.display import quantity
from tellwhich.base.errors import InputError, listing, require_choice
from tellwhich.data.cells import Row, SheetError
from tellwhich.data.formats.grid import batch_of_values, table_from_grid
from tellwhich.data.source import Source
from tellwhich.data.table import Layout, Table

SHEET_DIGITS = 15  # A spreadsheet shows no more of a number.


def read(source: Source, layout: Layout) -> Table:
    import python_calamine as calamine

    file = source.seekable()
    try:
        if source.head.startswith(b"PK"):
            _require_sensible_size(source.name, file)
        book = calamine.load_workbook(file)
        if layout.sheet is not None:
            require_choice(f"sheet of {source.name}", layout.sheet, book.sheet_names)
        visible = [s.name for s in book.sheets_metadata if s.visible == calamine.SheetVisibleEnum.Visible]
        wanted = [layout.sheet] if layout.sheet else visible or book.sheet_names[:1]
        rivals = wanted if len(wanted) > 1 else []  # Measuring a sheet parses all of it.
        heights = {name: book.get_sheet_by_name(name, load_merged_cells=False).height for name in rivals}
        name = max(heights, key=heights.__getitem__, default=wanted[0])
        try:
            sheet = book.get_sheet_by_name(name, load_merged_cells=True)
            merged = sheet.merged_cell_ranges
        except calamine.MergedCellsNotSupported:  # OpenDocument.
            sheet, merged = book.get_sheet_by_name(name, load_merged_cells=False), []
        if sheet.end:  # The size that a sheet declares may be missing or wrong.
            _require_few_enough_cells(source.name, rows=sheet.end[0] + 1, columns=sheet.end[1] + 1)
        cells: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    except (calamine.CalamineError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{source.name} cannot be read as a workbook ({error}).",
            "Save it again as .xlsx or CSV, with no password. Unpack a zip archive first.",
        ) from error
    errors = _show_as_sheet_does(cells, keep_errors=not layout.labelled)
    _fill_down(cells, merged)
    table = table_from_grid(source.name, iter([cells]), layout, batch_of_values)
    table.options.add("sheet")
    batch = table.read_all()
    _mark_missing(batch.rows(), table.columns)
    table.batches = iter([batch])
    if errors and layout.labelled:
        table.notices.append(f"Read {quantity(len(errors), 'cell')} with an error, such as {errors[0]}, as empty.")
    if others := [other for other, height in heights.items() if height and other != name]:
        table.notices.append(f"Read the longest sheet, {name!r}, and not {listing(others)}. --sheet picks another.")
    return table


def _fill_down(cells: list[list[Any]], merged: list[tuple[tuple[int, int], tuple[int, int]]]) -> None:
    """A cell merged down several rows, as a label often is, belongs to each of them that has something of its own."""
    done: dict[int, int] = {}  # Per column, so that overlapping ranges cost no more than the sheet's size.
    for (top, column), (bottom, _) in sorted(merged):
        for row in cells[max(top, done.get(column, 0)) + 1 : bottom + 1]:
            if column < len(row) and row[column] == "" and row.count("") < len(row):
                row[column] = cells[top][column]
        done[column] = max(bottom, done.get(column, 0))


def _show_as_sheet_does(cells: list[list[Any]], keep_errors: bool) -> list[str]:
    """Make whole numbers integers, and errors either SheetErrors or empty. Return the errors."""
    from python_calamine import CellError

    errors = []
    for row in cells:
        for place, cell in enumerate(row):
            if type(cell) is float and cell.is_integer() and abs(cell) < 10**SHEET_DIGITS:
                row[place] = int(cell)
            elif type(cell) is CellError:
                errors.append(cell.value)
                row[place] = SheetError(cell.value) if keep_errors else ""
    return errors


def _mark_missing(rows: list[Row], columns: list[str]) -> None:
    """In a column of numbers or dates, a blank cell is a missing value and not an empty text."""
    for name in columns:
        kinds = {type(row[name]) for row in rows if row[name] != ""}
        if kinds and str not in kinds:
            for row in rows:
                if row[name] == "":
                    row[name] = None


def _require_few_enough_cells(name: str, rows: int, columns: int) -> None:
    # The reader holds the whole rectangle in memory, however few of its cells are filled.
    if rows * columns > limits.SHEET_CELLS:
        from xlsxwriter.utility import xl_rowcol_to_cell

        raise InputError(
            f"A sheet of {name} reaches to cell {xl_rowcol_to_cell(rows - 1, columns - 1)}, past the limit of "
            f"{limits.SHEET_CELLS:,} cells.",
            "Delete the rows and columns beyond your table, or save it as CSV.",
        )


def _require_sensible_size(name: str, file: Any) -> None:
    with zipfile.ZipFile(file) as archive:
        parts = archive.infolist()
        limits.require_plausible_unpacking(name, sum(p.compress_size for p in parts), sum(p.file_size for p in parts))
        for part in (part for part in parts if part.filename.startswith("xl/worksheets/")):
            with archive.open(part) as sheet:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,8})"', sheet.read(4096))
            if corner:
                letters, digits = corner.groups()
                width = sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters)))
                _require_few_enough_cells(name, rows=int(digits), columns=width)
    if not isinstance(file, str):
        file.seek(0)
