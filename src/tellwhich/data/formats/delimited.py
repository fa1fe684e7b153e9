"""Delimited text and plain lines: choosing the separator and quoting, and accounting for every line."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

from tellwhich import limits
from tellwhich.data.formats.grid import GUESSING_ROWS, MOST_TITLE_ROWS, is_known_name, table_from_grid
from tellwhich.data.source import Source
from tellwhich.data.table import Layout, Table
from tellwhich.errors import InputError

SEPARATORS = "\t;,|"
NO_SEPARATOR = "\uffff"  # A noncharacter, so each record stays one cell.
_SPOKEN = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "none": NO_SEPARATOR}


@dataclass(frozen=True)
class Dialect:
    separator: str
    quoted: bool = True
    backslashes: bool = False
    padded: bool = False

    def reader(self, lines: Iterable[str]) -> "csv._reader":  # type: ignore[name-defined]
        return csv.reader(
            lines,
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            escapechar="\\" if self.backslashes else None,
            skipinitialspace=self.padded,
            strict=True,
        )


def read(source: Source, layout: Layout) -> Table:
    csv.field_size_limit(max(csv.field_size_limit(), limits.TEXT_CHARACTERS))
    opening = source.opening[:GUESSING_ROWS]
    declared = re.fullmatch(r'"?sep=(.)"?\s*', opening[0]) if opening else None
    skipped = 1 if declared else 0
    opening = opening[skipped:]
    separator = _chosen(layout.separator) or (declared[1] if declared else _guess_separator(opening, source, layout))
    dialect = _choose_quoting(separator, opening, source, skipped, layout)
    return table_from_grid(source.name, _records(source, dialect, skipped), layout, separator)


def _chosen(separator: str | None) -> str | None:
    separator = separator and _SPOKEN.get(separator, separator)
    if separator and (len(separator) != 1 or separator in '"\r\n'):
        raise InputError(f"{separator!r} cannot be a separator.", "Give one character, or the word tab or none.")
    return separator


def _records(source: Source, dialect: Dialect, skipped: int) -> Iterator[list[str]]:
    reader = dialect.reader(islice(source.lines(), skipped, None))
    ended = 0
    try:
        for cells in reader:
            ended = reader.line_num
            yield cells
    except csv.Error as error:
        where = f"The record that starts on line {ended + skipped + 1:,} of {source.name}"
        limits.require_short_enough(where, limits.TEXT_CHARACTERS + ("field limit" in str(error)))
        raise InputError(
            f"{where} has a double quote that is never closed, or is closed in mid-cell.",
            "Put quotes around the whole cell, and write each quote inside it twice.",
        ) from error


def _parse(dialect: Dialect, lines: Iterable[str]) -> tuple[list[list[str]], bool]:
    """Return the records up to the first fault, and whether there was none but an abrupt end."""
    records = []
    try:
        for cells in dialect.reader(lines):
            if any(cells):
                records.append(cells)
    except csv.Error as error:
        return records, "end of data" in str(error)
    return records, True


def _regularity(dialect: Dialect, lines: list[str]) -> float:
    """Return the share of records that have the usual number of cells, if that is more than one."""
    records, clean = _parse(dialect, lines)
    widths = Counter(map(len, records))
    usual = max((count for width, count in widths.items() if width > 1), default=0)
    # A cell with an odd number of quotes hints that a quoted one was cut in two; that only breaks ties.
    cut = sum(cell.count('"') % 2 for cells in records for cell in cells)
    return (usual - 1e-5 * cut) / max(1, len(records) if clean else len(lines))


def _guess_separator(lines: list[str], source: Source, layout: Layout) -> str:
    def evidence(separator: str) -> tuple[int, float]:
        top = [line.split(separator) for line in lines[:MOST_TITLE_ROWS] if separator in line]
        known = max((sum(is_known_name(cell.strip('"'), layout) for cell in cells) for cells in top[:5]), default=0)
        quoted = max(_regularity(Dialect(separator, padded=padded), lines) for padded in (False, True))
        # An unquoted parse that is regular only thanks to separators inside quotes must lose to a quoted one.
        return min(known, 2), max(quoted, _regularity(Dialect(separator, quoted=False), lines) - 1e-6)

    found = {separator: evidence(separator) for separator in SEPARATORS}
    named = [separator for separator in SEPARATORS if found[separator][0] == 2]
    best = max(named or SEPARATORS, key=lambda separator: found[separator][1])
    known, regularity = found[best]
    first = next((line.strip().strip('"') for line in lines if line.strip()), "")
    if named or (known and best in first and regularity > 0.9):
        return best
    if layout.labelled:
        return best if regularity > 0.2 else NO_SEPARATOR
    if is_known_name(first, layout) or regularity < 0.9:
        return NO_SEPARATOR
    if best == "\t":
        return best
    # In prose a space follows each comma; in a table hardly ever.
    later = [cell for cells in _parse(Dialect(best), lines)[0] for cell in cells[1:]]
    prose = all(cell.startswith(" ") for cell in later) or (len(lines) < 3 and source.suffix != ".csv")
    return NO_SEPARATOR if prose else best


def _choose_quoting(separator: str, opening: list[str], source: Source, skipped: int, layout: Layout) -> Dialect:
    padded = separator in ",;|" and all(f"{separator} " in line for line in opening[:20] if separator in line)
    padded = padded and not any(re.search(rf"{re.escape(separator)}[^ \r\n]", line) for line in opening[:1])
    strict = Dialect(separator, padded=padded)
    literal = replace(strict, quoted=False)
    if separator == NO_SEPARATOR and source.suffix not in (".csv", ".tsv"):
        titled = any(is_known_name(line.strip().strip('"'), layout) for line in opening[:1])
        if not titled:
            return literal

    def parses(dialect: Dialect) -> bool:
        if not source.repeatable:
            return _parse(dialect, opening)[1]
        try:
            return all(True for _ in dialect.reader(islice(source.lines(), skipped, None)))
        except csv.Error:
            return False

    # A huge CSV file whose opening is well quoted is not read twice: a later fault is named when it is met.
    if separator != "\t" and not source.whole and _parse(strict, opening)[1]:
        return strict
    if parses(strict):
        return literal if separator == "\t" and _quotes_swallow_rows(strict, opening) else strict
    if separator in ("\t", NO_SEPARATOR) or _is_rectangular(literal, opening):
        return literal
    escaped = replace(strict, backslashes=True)
    return escaped if parses(escaped) and _is_rectangular(escaped, opening) else strict


def _is_rectangular(dialect: Dialect, lines: list[str]) -> bool:
    records = _parse(dialect, lines)[0]
    # Where cells come wrapped in quotes as a rule, keeping the quotes would corrupt them.
    wrapped = sum(any(cell[:1] == '"' == cell[-1:] for cell in cells) for cells in records)
    return len({len(cells) for cells in records}) == 1 and wrapped <= len(records) / 2


def _quotes_swallow_rows(strict: Dialect, lines: list[str]) -> bool:
    """Say whether two stray quotes happen to pair up across lines that are each a whole row."""
    cells = {cell for record in _parse(strict, lines)[0] for cell in record}
    spanning = (cell for cell in cells if strict.separator in cell and ("\n" in cell or "\r" in cell))
    # What shows that they are rows is a label among them: a value that is a whole cell elsewhere.
    inside = {piece for cell in spanning for piece in re.split(r"[\t\r\n]", cell)} - {""}
    return bool(inside & cells) and _is_rectangular(replace(strict, quoted=False), lines)
