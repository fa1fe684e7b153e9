"""CSV and TSV."""

import csv
import re
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from tellwhich.base.errors import InputError
from tellwhich.data.table import Row
from tellwhich.data.writers.form import Form, column_of, with_new_columns

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"\s*[-+]?(\d+([.,]\d+)*\.?|\.\d+)([eE][-+]?\d+)?%?\s*")


def write_csv(form: Form, batches: Iterable[list[Row]], path: Path) -> None:
    # The byte-order mark is what makes Excel read the file as UTF-8.
    _write(form, batches, path, ",", "utf-8-sig")


def write_tsv(form: Form, batches: Iterable[list[Row]], path: Path) -> None:
    _write(form, batches, path, "\t", "utf-8")


def print_csv(form: Form, batches: Iterable[list[Row]]) -> None:
    writer = csv.writer(sys.stdout)
    writer.writerow(_safe(form, form.columns))
    printed = 0
    for rows in batches:
        if late := with_new_columns(form.columns, rows)[len(form.columns) :]:
            number = next(number for number, row in enumerate(rows, printed + 1) if late[0] in row)
            raise InputError(
                f"Record {number:,} is the first to have {late[0]!r}, and the header is already printed.",
                "Write to a file with -o, which keeps every column.",
            )
        writer.writerows(_lines(form, rows, form.columns))
        printed += len(rows)


def _write(form: Form, batches: Iterable[list[Row]], path: Path, separator: str, encoding: str) -> None:
    columns = form.columns
    with path.open("w", encoding=encoding, newline="") as file:
        writer = csv.writer(file, delimiter=separator)
        writer.writerow(_safe(form, columns))
        for rows in batches:
            columns = with_new_columns(columns, rows)
            writer.writerows(_lines(form, rows, columns))
    if late := columns[len(form.columns) :]:
        _widen(path, _safe(form, late), separator, encoding)


def _widen(path: Path, late_names: list[str], separator: str, encoding: str) -> None:
    """Add to the header the columns that came after it was written, and pad the rows that came before them."""
    narrow = Path(shutil.copyfile(path, path.with_name("narrow")))
    # No cell is longer than its file, and the csv module keeps its limit in 32 bits on Windows.
    csv.field_size_limit(max(csv.field_size_limit(), min(narrow.stat().st_size, 2**31 - 1)))
    with narrow.open(encoding=encoding, newline="") as old, path.open("w", encoding=encoding, newline="") as new:
        reader, writer = csv.reader(old, delimiter=separator), csv.writer(new, delimiter=separator)
        header = next(reader) + late_names
        writer.writerow(header)
        writer.writerows(cells + [""] * (len(header) - len(cells)) for cells in reader)


def _lines(form: Form, rows: list[Row], columns: list[str]) -> Iterable[tuple[str, ...]]:
    return zip(*(_safe(form, column_of(rows, name)) for name in columns), strict=True)


def _safe(form: Form, cells: list[Any]) -> list[str]:
    """Return the cells as texts, with an apostrophe before any that a spreadsheet would run."""
    texts = form.texts(cells)
    if not form.raw:
        for place in [place for place, found in enumerate(map(_FORMULA.match, texts)) if found]:
            if not _NUMBER.fullmatch(texts[place]):
                texts[place] = "'" + texts[place]
                form.guarded += 1
    return texts
