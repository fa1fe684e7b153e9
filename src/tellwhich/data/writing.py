"""Rows become a file: CSV, TSV, JSON Lines, Parquet or a workbook."""

import csv
import datetime
import json
import math
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TextIO

from tellwhich.data.table import Row, Tags, cell_text
from tellwhich.errors import InputError, listing, require_choice
from tellwhich.files import PathLike, replacing
from tellwhich.summary import counted

SHEET_ROWS, SHEET_CELL_CHARACTERS = 1_048_576, 32_767
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"\s*[-+]?(\d+([.,]\d+)*\.?|\.\d+)([eE][-+]?\d+)?%?\s*")


@dataclass
class Output:
    """Where rows go, and what had to be done to them on the way."""

    columns: list[str]
    raw: bool = False  # Leave cells that a spreadsheet would run as formulas as they are.
    arrow_types: dict[str, Any] = field(default_factory=dict)
    rows: int = 0
    guarded: int = 0
    left_out: set[str] = field(default_factory=set)

    def write(self, batches: Iterable[list[Row]], path: PathLike | None, private: bool = False) -> None:
        """Write to `path` in the format of its extension, whole or not at all; or CSV to standard output."""
        if path is None:
            return self._delimited(self._counted(batches), sys.stdout, ",")
        with replacing(path, private) as scratch:
            return writer_for(path)(self, self._counted(batches), scratch)

    def notices(self) -> list[str]:
        notices = []
        if self.guarded:
            notices.append(
                f"Put an apostrophe before {counted(self.guarded, 'cell')} that a spreadsheet would run as a formula. "
                "--raw leaves them as they are."
            )
        if self.left_out:
            notices.append(f"Left out {listing(self.left_out)}, which only later records have. .jsonl keeps them.")
        return notices

    def _counted(self, batches: Iterable[list[Row]]) -> Iterator[list[Row]]:
        for batch in batches:
            self.rows += len(batch)
            yield batch

    def _by_column(self, batch: list[Row]) -> list[list[Any]]:
        self.left_out |= set().union(*batch) - set(self.columns)
        return [[row.get(name) for row in batch] for name in self.columns]

    def _safe(self, cells: list[Any]) -> list[str]:
        texts = [cell if type(cell) is str else _spreadsheet_text(cell) for cell in cells]
        if not self.raw:
            for place in [place for place, found in enumerate(map(_FORMULA.match, texts)) if found]:
                if not _NUMBER.fullmatch(texts[place]):
                    texts[place] = "'" + texts[place]
                    self.guarded += 1
        return texts

    def _delimited(self, batches: Iterable[list[Row]], file: TextIO, separator: str) -> None:
        writer = csv.writer(file, delimiter=separator)
        writer.writerow(self._safe(self.columns))
        for batch in batches:
            writer.writerows(zip(*map(self._safe, self._by_column(batch)), strict=True))

    def _csv(self, batches: Iterable[list[Row]], path: Path) -> None:
        # The byte-order mark is what makes Excel read the file as UTF-8.
        with path.open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
            self._delimited(batches, file, ",")

    def _tsv(self, batches: Iterable[list[Row]], path: Path) -> None:
        with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
            self._delimited(batches, file, "\t")

    def _json_lines(self, batches: Iterable[list[Row]], path: Path) -> None:
        encode = json.JSONEncoder(ensure_ascii=False, default=cell_text).encode
        # Half of a surrogate pair goes back out as the escape that it came in as.
        with path.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as file:
            for batch in batches:
                file.writelines(encode({k: _finite(v) for k, v in row.items()}) + "\n" for row in batch)

    def _parquet(self, batches: Iterable[list[Row]], path: Path) -> None:
        import pyarrow as pa
        import pyarrow.parquet as pq

        def array(name: str, cells: list[Any]) -> Any:
            kind = pa.list_(pa.string()) if cells and type(cells[0]) is Tags else self.arrow_types.get(name)
            try:
                if kind != pa.string():
                    filled = [None if cell == "" else cell for cell in cells]
                    found = (
                        pa.array(filled).cast(kind) if kind and pa.types.is_integer(kind) else pa.array(filled, kind)
                    )
                    if kind or found.type not in (pa.null(), pa.string(), pa.list_(pa.null())):
                        return found
            except (pa.ArrowException, OverflowError, UnicodeError) as error:
                if kind:
                    raise InputError(
                        f"The column {name!r} changes type partway, which Parquet cannot hold.", "Write .jsonl or .csv."
                    ) from error
            return pa.array([c if c is None else cell_text(c).encode(errors="replace") for c in cells], pa.string())

        def table(batch: list[Row]) -> Any:
            return pa.table(list(map(array, self.columns, self._by_column(batch))), self.columns)

        rest = iter(batches)
        first = table(next(rest, []))
        self.arrow_types = dict(zip(self.columns, first.schema.types, strict=True))
        with pq.ParquetWriter(path, first.schema) as writer:
            writer.write_table(first)
            for batch in rest:
                writer.write_table(table(batch))

    def _workbook(self, batches: Iterable[list[Row]], path: Path) -> None:
        import xlsxwriter

        with xlsxwriter.Workbook(path, {"constant_memory": True, "remove_timezone": True}) as book:
            sheet = book.add_worksheet()
            dates: dict[type, str] = {datetime.date: "yyyy-mm-dd", datetime.datetime: "yyyy-mm-dd hh:mm:ss"}
            formats = {kind: book.add_format({"num_format": pattern}) for kind, pattern in dates.items()}
            body = (cells for batch in batches for cells in zip(*self._by_column(batch), strict=True))
            for number, cells in enumerate(cells for part in ([self.columns], body) for cells in part):
                for place, cell in enumerate(cells):
                    if type(cell) in formats:
                        refused = sheet.write_datetime(number, place, cell, formats[type(cell)])
                    elif isinstance(cell, int | float) and abs(cell) < 1e15:
                        refused = sheet.write(number, place, cell)
                    else:
                        refused = (text := cell_text(cell)) and _write_text(sheet, number, place, text)
                    if refused:
                        raise InputError(
                            f"Row {number + 1:,} does not fit in a workbook, which holds {SHEET_ROWS:,} rows and "
                            f"{SHEET_CELL_CHARACTERS:,} characters in a cell.",
                            "Write .csv, .jsonl or .parquet.",
                        )


def _write_text(sheet: Any, row: int, column: int, text: str) -> int:
    # XlsxWriter takes a string of this shape for its own rich-text markup, and would write it unescaped.
    if text.startswith("<r>") and text.endswith("</r>"):
        return sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    return sheet.write_string(row, column, text)


def _spreadsheet_text(cell: Any) -> str:
    return str(cell).lower() if isinstance(cell, bool) else cell_text(cell)


def _finite(cell: Any) -> Any:
    return None if isinstance(cell, float) and not math.isfinite(cell) else cell


_WRITERS: dict[str, Callable[[Output, Iterable[list[Row]], Path], None]] = {
    ".csv": Output._csv,
    ".tsv": Output._tsv,
    ".jsonl": Output._json_lines,
    ".parquet": Output._parquet,
    ".xlsx": Output._workbook,
}


def writer_for(path: PathLike) -> Callable[[Output, Iterable[list[Row]], Path], None]:
    suffix = Path(path).suffix.lower()
    require_choice("extension for output", suffix, _WRITERS)
    return _WRITERS[suffix]
