"""CSV and TSV, made a column at a time.

Arrow's own writer puts quotes round every text, which `cut`, `awk` and readers of TSV would take for part of it. So
Arrow's string functions make the lines, exactly as the csv module would.
"""

import codecs
import csv
import shutil
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tellwhich.base.errors import InputError
from tellwhich.data.arrays import arrow_of, is_text
from tellwhich.data.batches import ArrowBatch, Batch
from tellwhich.data.numbers import is_written_number
from tellwhich.data.texts import PackedTexts, sizes_of, text_scalar
from tellwhich.data.writers.form import Form, with_new_columns

# What a spreadsheet may run, after any kind of space; and the bytes that can start it, which few cells have.
_FORMULA = r"^(?:[\t\r]|[\s\pZ\v\x1c-\x1f\x85]*[=+\-@＝＋－＠])"
_MAY_START_FORMULA = np.isin(np.arange(256), [*range(33), *b"=+-@", 0xC2, 0xE1, 0xE2, 0xE3, 0xEF])


def write_csv(form: Form, batches: Iterable[Batch], path: Path) -> None:
    # The byte-order mark is what makes Excel read the file as UTF-8.
    _write(form, batches, path, ",", codecs.BOM_UTF8)


def write_tsv(form: Form, batches: Iterable[Batch], path: Path) -> None:
    _write(form, batches, path, "\t", b"")


def print_csv(form: Form, batches: Iterable[Batch]) -> None:
    sys.stdout.buffer.write(_header(form, form.columns, ","))
    printed = 0
    for batch in batches:
        if late := with_new_columns(form.columns, batch)[len(form.columns) :]:
            number = next(number for number, row in enumerate(batch.rows(), printed + 1) if late[0] in row)
            raise InputError(
                f"Record {number:,} is the first to have {late[0]!r}, and the header is already printed.",
                "Give --json, or write to a file with -o. Either keeps every column.",
            )
        sys.stdout.buffer.write(_rows(form, batch, form.columns, ","))
        sys.stdout.buffer.flush()
        printed += len(batch)


def _write(form: Form, batches: Iterable[Batch], path: Path, separator: str, mark: bytes) -> None:
    columns = form.columns
    with path.open("wb") as file:
        file.write(mark)
        file.write(_header(form, columns, separator))
        for batch in batches:
            columns = with_new_columns(columns, batch)
            file.write(_rows(form, batch, columns, separator))
    if late := columns[len(form.columns) :]:
        _widen(path, _guarded(form, _packed(form, late)).to_pylist(), separator, "utf-8-sig" if mark else "utf-8")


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


def _header(form: Form, names: list[str], separator: str) -> bytes:
    return _lines(form, [_packed(form, [name]) for name in names], separator)


def _rows(form: Form, batch: Batch, names: list[str], separator: str) -> bytes:
    return _lines(form, [_column_as_texts(form, batch, name) for name in names], separator)


def _packed(form: Form, cells: Sequence[object]) -> PackedTexts:
    return PackedTexts.of(form.texts(cells))


def _column_as_texts(form: Form, batch: Batch, name: str) -> PackedTexts:
    if isinstance(batch, ArrowBatch) and name in batch.names():
        column = batch.table[name]
        if is_text(column.type) or pa.types.is_integer(column.type) or pa.types.is_boolean(column.type):
            return PackedTexts.of_arrow(column)
    return _packed(form, batch.column(name))


def _lines(form: Form, columns: list[PackedTexts], separator: str) -> bytes:
    cells = [_quoted(_guarded(form, column), separator) for column in columns]
    cells[-1] = pc.binary_join_element_wise(cells[-1], text_scalar("\r\n"), text_scalar(""))
    lines = PackedTexts.of_arrow(pc.binary_join_element_wise(*cells, text_scalar(separator)))
    return lines.data.tobytes()


def _guarded(form: Form, texts: PackedTexts) -> pa.Array:
    """Return the texts with an apostrophe before any that a spreadsheet would run."""
    array = texts.to_arrow()
    first_bytes = texts.data[texts.offsets[:-1][sizes_of(texts) > 0]]
    if form.raw or not _MAY_START_FORMULA[first_bytes].any():
        return array
    like_formulas = pc.match_substring_regex(array, _FORMULA)
    guarded = [text if is_written_number(text) else "'" + text for text in array.filter(like_formulas).to_pylist()]
    form.guarded += sum(text.startswith("'") for text in guarded)
    return pc.replace_with_mask(array, like_formulas, PackedTexts.of(guarded).to_arrow())


def _quoted(array: pa.Array, separator: str) -> pa.Array:
    """Return the cells with quotes round any that holds a separator, a quote or a line end."""
    texts = PackedTexts.of_arrow(array)
    quotes = texts.data == ord('"')
    special = quotes | (texts.data == ord(separator)) | (texts.data == ord("\r")) | (texts.data == ord("\n"))
    if not special.any():
        return array
    needs_quotes = np.zeros(len(texts), bool)
    needs_quotes[np.searchsorted(texts.offsets, np.flatnonzero(special), "right") - 1] = True
    if quotes.any():
        array = pc.replace_substring(array, '"', '""')
    marks = pc.if_else(arrow_of(needs_quotes), text_scalar('"'), text_scalar(""))
    return pc.binary_join_element_wise(marks, array, marks, text_scalar(""))
