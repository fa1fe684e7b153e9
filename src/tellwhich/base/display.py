"""Results as sentences and tables, which show alike in a terminal, a notebook and the report."""

import html
import io
import math
import os
import re
import sys
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

LABEL_CHARACTERS = 40  # Of a longer label, a table or a chart shows only so many.
# Control characters, line and paragraph separators, marks that turn the direction of writing, and lone surrogates.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_COLUMN_GAP = 2  # Spaces before each column, the first included.
_SHORTENING_SLACK = 4  # `shorten` reads this many times what it keeps, since runs of spaces shrink.
_TELLING_CHARACTERS = 10  # A short name shows at least so many from where it parts from the name most like it.
_WORD_START = re.compile(r"(?<![^\W_])[^\W_]")


@dataclass(frozen=True)
class Grid:
    """A table whose first `left` columns hold words and the rest figures."""

    head: Sequence[str]
    rows: Sequence[Sequence[str]]
    left: int = 1

    def holds_words(self, place: int) -> bool:
        return place < self.left

    def with_columns(self, names: Sequence[str]) -> "Grid":
        """Return just these columns, in this order. Those that hold words must come first."""
        places = [self.head.index(name) for name in names]
        rows = [[row[place] for place in places] for row in self.rows]
        return Grid(list(names), rows, left=sum(map(self.holds_words, places)))

    def without(self, name: str) -> "Grid":
        return self.with_columns([other for other in self.head if other != name])


Block = str | Grid


def printable(text: str) -> str:
    """Return one line that cannot steer a terminal."""
    return _CONTROL.sub(" ", text)


def shorten(text: str, characters: int) -> str:
    opening = text[: characters * _SHORTENING_SLACK]
    line = " ".join(opening.split())
    if len(line) <= characters:
        return line
    return line[: characters - 1] + "…"


def short_names(names: Iterable[str], characters: int) -> dict[str, str]:
    """Return a form of each name that has at most so many characters, and that no other name gets.

    >>> list(short_names(["Support > Payments > Refunds", "Support > Payments > Fees", "Other"], 20).values())
    ['…Payments > Refunds', '…Payments > Fees', 'Other']
    """
    shared = dict.fromkeys(names, 0)  # The most characters with which each begins as another does.
    for first, second in pairwise(sorted(shared)):
        length = len(os.path.commonprefix([first, second]))
        shared[first] = max(shared[first], length)
        shared[second] = length
    forms = {name: _telling_part(name, length, characters) for name, length in shared.items()}

    # Names that differ in two places far apart can still look alike. Only a number tells those apart.
    uses = Counter(forms.values())
    number = 0
    for name, form in forms.items():
        if uses[form] > 1 and form != name:
            while forms[name] in uses:
                number += 1
                suffix = f" ({number})"
                forms[name] = shorten(form, characters - len(suffix)) + suffix
    return forms


def _telling_part(name: str, shared_characters: int, characters: int) -> str:
    if len(name) <= characters:
        return name
    if shared_characters + _TELLING_CHARACTERS <= characters:
        return shorten(name, characters)
    # Keep the name's end or, if that is too far on, the place where it parts from the other.
    room = characters - 1
    earliest = max(1, min(len(name), shared_characters + _TELLING_CHARACTERS) - room)
    if len(name) - room <= shared_characters:
        earliest = len(name) - room
    word = _WORD_START.search(name, earliest, shared_characters + 1)
    start = word.start() if word else earliest
    return "…" + shorten(name[start:], room)


def percent(fraction: float | None) -> str:
    if fraction is None or math.isnan(fraction):
        return "-"
    return f"{fraction:.1%}"


def quantity(number: int, noun: str, plural: str = "") -> str:
    if number != 1:
        noun = plural or f"{noun}s"
    return f"{number:,} {noun}"


def megabytes(size_bytes: int) -> str:
    if size_bytes < 1e5:  # Under 0.1 MB, which one decimal would hide.
        return f"{size_bytes / 1e3:.0f} kB"
    return f"{size_bytes / 1e6:.1f} MB"


def under_headings(parts: Mapping[str, Sequence[Block]]) -> list[Block]:
    """Return each part that has something to say, after its name."""
    return [block for name, blocks in parts.items() if any(blocks) for block in ("", f"== {name} ==", *blocks)]


def as_text(blocks: Sequence[Block]) -> str:
    """Return plain text, with one empty line on either side of a table. It is the same wherever it will be shown."""
    lines: list[str] = []
    for block in blocks:
        if isinstance(block, Grid):
            lines += ["", *_text_table(block), ""]
        else:
            lines.append(printable(block))
    return re.sub("\n{3,}", "\n\n", "\n".join(lines)).strip("\n")


def _text_table(grid: Grid) -> list[str]:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    # rich would look for markup and emoji codes in a string, but not in a Text.
    table = Table(box=None, padding=(0, 0, 0, _COLUMN_GAP))
    for place, name in enumerate(grid.head):
        table.add_column(Text(printable(name)), justify="left" if grid.holds_words(place) else "right", no_wrap=True)
    for row in grid.rows:
        table.add_row(*(Text(printable(cell)) for cell in row))

    # With no limit to the width, nothing is cut or wrapped.
    page = io.StringIO()
    console = Console(file=page, width=sys.maxsize, height=sys.maxsize, color_system=None, force_jupyter=False)
    console.print(table)
    return [line.rstrip() for line in page.getvalue().splitlines()]


def as_html(blocks: Sequence[Block]) -> str:
    parts = []
    for block in blocks:
        if isinstance(block, Grid):
            parts.append(_html_table(block))
        elif block:
            parts.append(f"<p>{html.escape(printable(block))}</p>")
    return "".join(parts)


def name_as_html(name: str) -> str:
    """Escape a name, and let one such as `card_not_working` wrap between its words."""
    return html.escape(printable(name)).replace("_", "_<wbr>")


def _html_table(grid: Grid) -> str:
    head = _html_row(grid, "th", grid.head)
    body = "".join(_html_row(grid, "td", cells) for cells in grid.rows)
    return f'<div class="scroll"><table>{head}{body}</table></div>'


def _html_row(grid: Grid, tag: str, cells: Sequence[str]) -> str:
    parts = []
    for place, cell in enumerate(cells):
        # A notebook has no style for the class.
        look = 'class="words" style="text-align:left"' if grid.holds_words(place) else 'style="text-align:right"'
        parts.append(f"<{tag} {look}><bdi>{name_as_html(cell)}</bdi></{tag}>")
    return f"<tr>{''.join(parts)}</tr>"


class Shown:
    """A result that can describe itself."""

    def blocks(self) -> list[Block]:
        raise NotImplementedError

    def summary(self) -> str:
        return as_text(self.blocks())

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        return as_html(self.blocks())
