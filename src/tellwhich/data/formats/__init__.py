"""Any supported file becomes a Table. Contents decide the format, since names often mislead."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import chain, islice
from pathlib import Path

from tellwhich.base.errors import InputError, listing
from tellwhich.base.progress import say
from tellwhich.data.batches import Batch
from tellwhich.data.cells import cell_text
from tellwhich.data.formats import delimited, fasttext, folder, parquet, records, workbook
from tellwhich.data.formats.grid import GUESSING_ROWS
from tellwhich.data.formats.live import ENOUGH_LINES, live_layout
from tellwhich.data.source import Source
from tellwhich.data.table import Layout, Table

_TEXT_SHARE = 0.6  # Over half by a margin, so that two columns of like length never count as having swapped.
_PARQUET_SIGNATURE = b"PAR1\x15"
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # A zip archive, and the container of an .xls file.
_LINES_FOR_FORMAT = 50
_FORMATS_OF_OPTION = {
    "separator": "delimited text",
    "encoding": "files of text",
    "header": "delimited text, workbooks and JSON lists of cells",
    "sheet": "workbooks",
}


def open_table(paths: Sequence[str], layout: Layout) -> Table:
    """Return the rows of one or more files, which must have the same columns."""
    if not paths:
        raise InputError("No file was named.", "Give a file, a folder, or - for standard input.")
    if len(paths) > 1:
        return _open_several(paths, replace(layout, follow=False))
    table = _open_one(paths[0], layout)
    _require_options_to_apply(layout, table.options, table.name)
    return table


def _open_several(paths: Sequence[str], layout: Layout) -> Table:
    first = _open_one(paths[0], layout)
    together = f"{first.name} and {len(paths) - 1} more"
    text_column = _unnamed_text_column(first)
    notices: list[str] = []

    def batches() -> Iterator[Batch]:
        rows_read = 0
        options: set[str] = set()
        for table in chain([first], (_open_one(path, layout) for path in paths[1:])):
            spelling = _spelling(table, first)
            _require_same_order(table, first, text_column)
            options |= table.options
            for batch in table.batches:
                yield batch.renamed(spelling).numbered_from(rows_read + 1)
                rows_read += len(batch)
            notices.extend(f"{table.name}: {notice}" for notice in table.notices)
        # Only now are all the formats known: each file is opened in its turn, since it may be a pipe.
        _require_options_to_apply(layout, options, together)

    return Table(
        together,
        first.columns,
        batches(),
        named=first.named,
        notices=notices,
        overflow=first.overflow,
        separator=first.separator,
    )


def _require_options_to_apply(layout: Layout, options: set[str], name: str) -> None:
    """Refuse a way of reading that was asked for, but that means nothing to any of the files."""
    for option, formats in _FORMATS_OF_OPTION.items():
        given = getattr(layout, option)
        if given is not None and option not in options:
            flag = "--no-header" if given is False else f"--{option}"
            raise InputError(f"{flag} is for {formats}, so it would have no effect on {name}.", "Leave it out.")


def _spelling(table: Table, first: Table) -> dict[str, str]:
    """Map a later file's column names to the first file's."""
    known = {name.casefold(): name for name in first.columns}
    lacking = set(known) - {name.casefold() for name in (*table.columns, *first.overflow)}
    if lacking or any(name.casefold() not in known for name in table.columns):
        raise InputError(
            f"{table.name} has the columns {listing(table.columns)}, but {first.name} has {listing(first.columns)}.",
            "Give the files the same columns, or read them one at a time.",
        )
    return {name: known[name.casefold()] for name in table.columns if name not in first.columns}


def _unnamed_text_column(table: Table) -> str | None:
    """Return the column with most of the characters, in a table that has no header."""
    if table.named:
        return None
    batches = list(islice(table.batches, 1))
    table.batches = chain(batches, table.batches)
    opening = [row for batch in batches for row in batch.sample(GUESSING_ROWS).rows()]
    sizes = {name: sum(len(cell_text(row.get(name))) for row in opening) for name in table.columns}
    return next((name for name, size in sizes.items() if size > _TEXT_SHARE * sum(sizes.values())), None)


def _require_same_order(table: Table, first: Table, text_column: str | None) -> None:
    """Files without a header are joined by position, so their texts must be in the same place."""
    own = _unnamed_text_column(table)
    if own and text_column and own != text_column:
        raise InputError(
            f"{table.name} has its texts in {own}, but {first.name} has them in {text_column}.",
            "Put the columns in the same order, or give each file a header.",
        )


def _open_one(path: str, layout: Layout) -> Table:
    if Path(path).is_dir():
        return folder.read(Path(path), layout)
    source = Source(path, layout.encoding, partial(_is_enough, layout) if layout.follow else None)
    if source.live:
        layout = live_layout(source.head, layout) or layout
    if source.head.startswith(_PARQUET_SIGNATURE) or source.suffix == ".parquet":
        return parquet.read(source)
    if source.head.startswith(_WORKBOOK_SIGNATURES):
        return workbook.read(source, layout)
    table = _open_text(source, layout)
    table.options.add("encoding")
    table.live = source.live
    if not layout.encoding and not source.encoding.lower().startswith("utf"):
        table.notices.insert(0, f"Read the file as {source.encoding}. If accents look wrong, give --encoding.")
    return table


def _is_enough(layout: Layout, head: bytes) -> bool:
    enough = live_layout(head, layout) is not None
    if not enough:
        _say_once_why_it_waits()
    return enough


@cache
def _say_once_why_it_waits() -> None:
    remedy = "To start at once, give --separator and --header or --no-header."
    say(f"Waiting for {ENOUGH_LINES} lines to guess the columns from. {remedy}")


def _open_text(source: Source, layout: Layout) -> Table:
    opening = "".join(source.opening[:_LINES_FOR_FORMAT]).lstrip()
    if not opening and source.whole and layout.labelled:
        raise InputError(f"{source.name} is empty.", "Give a file with a text and a label on each row.")
    if layout.separator is None:
        if records.looks_like_json(source, opening):
            return records.read(source, layout)
        if fasttext.looks_like_fasttext(opening):
            return fasttext.read(source)
    return delimited.read(source, layout)
