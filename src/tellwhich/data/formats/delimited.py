"""Delimited text and plain lines: choosing the separator and the quoting."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain

from tellwhich.base import limits
from tellwhich.base.errors import InputError
from tellwhich.data.batches import Batch
from tellwhich.data.formats.grid import GUESSING_ROWS, batch_of_texts, table_from_grid
from tellwhich.data.formats.header import MOST_TITLE_ROWS, is_known_name
from tellwhich.data.formats.quoting import NO_SEPARATOR, Dialect, QuotingError, UsualRows
from tellwhich.data.formats.splitting import Splitter
from tellwhich.data.source import Source
from tellwhich.data.table import Layout, Table

SEPARATORS = "\t;,|"
_SPOKEN = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "none": NO_SEPARATOR}


def read(source: Source, layout: Layout) -> Table:
    csv.field_size_limit(max(csv.field_size_limit(), limits.TEXT_CHARACTERS))
    opening = source.opening[:GUESSING_ROWS]
    declared = re.fullmatch(r'"?sep=(.)"?\s*', opening[0]) if opening else None
    declaration = opening.pop(0) if declared else ""
    separator = _chosen(layout.separator) or (declared[1] if declared else _guess_separator(opening, source, layout))
    strict = Dialect(separator, padded=_is_padded(separator, opening))
    text = _Text(source, declaration, UsualRows(strict, opening))
    splitter = text.splitter(*_choose_quoting(strict, text, opening, layout))
    grid = splitter.split(text.without_declaration(source.blocks()))
    table = table_from_grid(source.name, grid, layout, batch_of_texts, separator, source.live)
    table.options.add("separator")
    table.batches = _then_noting(table, table.batches, splitter)
    return table


@dataclass(frozen=True)
class _Text:
    source: Source
    declaration: str  # A first line such as `sep=;`, which Excel understands, or nothing.
    usual: UsualRows

    def without_declaration(self, blocks: Iterable[str]) -> Iterator[str]:
        following = iter(blocks)
        first = next(following, "").removeprefix(self.declaration)
        return filter(None, chain([first], following))

    def splitter(self, dialect: Dialect, fault: QuotingError | None = None) -> Splitter:
        return Splitter(self.source.name, dialect, self.usual, 1 if self.declaration else 0, fault)

    def first_fault(self, dialect: Dialect) -> QuotingError | None:
        """Read all that can be read twice."""
        source = self.source
        blocks = source.blocks() if source.repeatable else [source.head_block()]
        try:
            for _ in self.splitter(dialect).split(self.without_declaration(blocks)):
                pass
        except QuotingError as fault:
            cut_by_the_head = not source.repeatable and "end of data" in str(fault.__cause__)
            return None if cut_by_the_head else fault
        return None


def _then_noting(table: Table, batches: Iterator[Batch], splitter: Splitter) -> Iterator[Batch]:
    yield from batches
    table.notices += splitter.notices()


def _chosen(separator: str | None) -> str | None:
    separator = separator and _SPOKEN.get(separator, separator)
    if separator and (len(separator) != 1 or separator in '"\r\n'):
        raise InputError(f"{separator!r} cannot be a separator.", "Give one character, or the word tab or none.")
    return separator


def _regularity(dialect: Dialect, lines: list[str]) -> float:
    """Return the share of records that have the usual number of cells, if that is more than one."""
    records, clean = dialect.parse(lines)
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
    later = [cell for cells in Dialect(best).parse(lines)[0] for cell in cells[1:]]
    prose = all(cell.startswith(" ") for cell in later) or (len(lines) < 3 and source.suffix != ".csv")
    return NO_SEPARATOR if prose else best


def _is_padded(separator: str, opening: list[str]) -> bool:
    """Say whether a space follows each separator, as in `text, label`."""
    if separator not in ",;|" or not all(f"{separator} " in line for line in opening[:20] if separator in line):
        return False
    return not any(re.search(rf"{re.escape(separator)}[^ \r\n]", line) for line in opening[:1])


def _choose_quoting(
    strict: Dialect, text: _Text, opening: list[str], layout: Layout
) -> tuple[Dialect, QuotingError | None]:
    """Return how to read the file and, if quotes turned out to be plain text, the fault which showed that."""
    source, separator, literal = text.source, strict.separator, replace(strict, quoted=False)
    if separator == NO_SEPARATOR and source.suffix not in (".csv", ".tsv"):
        titled = any(is_known_name(line.strip().strip('"'), layout) for line in opening[:1])
        if not titled:
            return literal, None

    # A huge CSV file whose opening is well quoted is not read twice: a later fault is named when it is met.
    if separator != "\t" and not source.whole and strict.parse(opening)[1]:
        return strict, None
    fault = text.first_fault(strict)
    if fault is None:
        return strict, None
    quotes_are_rare = separator in ("\t", NO_SEPARATOR) and not _quotes_every_cell(literal, opening)
    if quotes_are_rare or literal.is_rectangular(opening):
        return literal, fault
    escaped = replace(strict, backslashes=True)
    if text.first_fault(escaped) is None and escaped.is_rectangular(opening):
        return escaped, None
    return strict, None


def _quotes_every_cell(literal: Dialect, opening: list[str]) -> bool:
    cells = [cell for record in literal.parse(opening[:1])[0] for cell in record]
    return len(cells) > 1 and all(cell[:1] == '"' == cell[-1:] for cell in cells)
