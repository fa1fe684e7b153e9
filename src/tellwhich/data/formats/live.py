"""Whether the first lines of a pipe are enough to read the rest by, so that they can be answered before more come."""

import re
from dataclasses import replace

from tellwhich.data.formats.header import NAMES_OF_A_HEADER, is_known_name
from tellwhich.data.formats.quoting import NO_SEPARATOR
from tellwhich.data.formats.separators import SEPARATORS, asked_separator
from tellwhich.data.source import lines_of
from tellwhich.data.table import Layout

ENOUGH_LINES = 10  # To guess from as from a file. `tail -f` opens with so many.
_RECORD_OPENINGS = ('{"', "__label__")
# A separator that prose would not have: no space follows it, and it does not group the digits of a number.
_TIGHT_SEPARATOR = re.compile(r"\t|[;|]\S|,(?!\s|(?<=\d,)\d{3}\b)")


def live_layout(head: bytes, layout: Layout) -> Layout | None:
    """Return how to read a pipe that has paused after these lines, or None if only more lines can tell."""
    lines = [line for line in lines_of(head.decode("utf-8-sig", "replace")) if not line.isspace()]
    if not lines:
        return None
    separator = asked_separator(layout.separator)
    if len(lines) >= ENOUGH_LINES or separator == NO_SEPARATOR or lines[0].lstrip().startswith(_RECORD_OPENINGS):
        return layout
    if any(_is_surely_header(lines[0].split(own), layout) for own in separator or SEPARATORS):
        return layout
    if separator is not None:
        return None if layout.header is None else layout
    if any(map(_TIGHT_SEPARATOR.search, lines)):
        return None
    return replace(layout, separator=NO_SEPARATOR)


def _is_surely_header(cells: list[str], layout: Layout) -> bool:
    """One conventional name is not enough, since a text may well open with `Question,`."""
    names = [cell.strip().strip('"').casefold() for cell in cells]
    if any(name.casefold() in names for name in layout.expected):
        return True
    return sum(is_known_name(name, layout) for name in names) >= NAMES_OF_A_HEADER
