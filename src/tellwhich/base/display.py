"""Results as sentences and tables, which show alike in a terminal, a notebook and the report."""

import html
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


@dataclass(frozen=True)
class Grid:
    """A table whose first `left` columns hold words and the rest figures."""

    head: Sequence[str]
    rows: Sequence[Sequence[str]]
    left: int = 1


Block = str | Grid


def printable(text: str) -> str:
    """Return one line that cannot steer a terminal."""
    return _CONTROL.sub(" ", text)


def shorten(text: str, characters: int) -> str:
    text = " ".join(text[: characters * 4].split())
    return text if len(text) <= characters else text[: characters - 1] + "…"


def percent(fraction: float | None) -> str:
    return "-" if fraction is None or fraction != fraction else f"{fraction:.1%}"


def quantity(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def megabytes(size_bytes: int) -> str:
    return f"{size_bytes / 1e6:.1f} MB" if size_bytes >= 1e5 else f"{size_bytes / 1e3:.0f} kB"


def as_text(blocks: Sequence[Block]) -> str:
    lines: list[str] = []
    for block in blocks:
        lines += [printable(block)] if isinstance(block, str) else ["", *_aligned(block), ""]
    return re.sub("\n{3,}", "\n\n", "\n".join(lines)).strip("\n")


def _aligned(grid: Grid) -> list[str]:
    rows = [[printable(cell) for cell in row] for row in (grid.head, *grid.rows)]
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]

    def padded(place: int, cell: str) -> str:
        space = " " * (widths[place] - _width(cell))
        return cell + space if place < grid.left else space + cell

    return [("  " + "  ".join(padded(*cell) for cell in enumerate(row))).rstrip() for row in rows]


def _width(text: str) -> int:
    spacing = (c for c in text if unicodedata.category(c) not in ("Mn", "Me", "Cf"))
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in spacing)


def as_html(blocks: Sequence[Block]) -> str:
    def row(tag: str, cells: Sequence[str], left: int) -> str:
        sides = ["left"] * left + ["right"] * len(cells)
        parts = (
            f'<{tag} style="text-align:{side}"><bdi>{html.escape(printable(cell))}</bdi></{tag}>'
            for cell, side in zip(cells, sides, strict=False)
        )
        return f"<tr>{''.join(parts)}</tr>"

    def table(grid: Grid) -> str:
        body = "".join(row("td", cells, grid.left) for cells in grid.rows)
        return f'<div class="scroll"><table>{row("th", grid.head, grid.left)}{body}</table></div>'

    shown = (block for block in blocks if block)
    return "".join(f"<p>{html.escape(printable(b))}</p>" if isinstance(b, str) else table(b) for b in shown)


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
