"""Sorting the files that a command is given into those that can be read together."""

from dataclasses import dataclass, replace
from enum import Enum, auto

from tellwhich.base.errors import InputError
from tellwhich.data.formats import open_table
from tellwhich.data.origins import origin_column
from tellwhich.data.reading import Request
from tellwhich.data.sheets import answer_columns, are_suspects, has_predictions
from tellwhich.data.source import can_be_read_twice
from tellwhich.data.table import Layout, Table


class Kind(Enum):
    PLAIN = auto()
    WITH_ORIGINS = auto()  # It has `label_origin`.
    PREDICTED = auto()  # `predict` wrote it, but not as a sheet.
    SHEET = auto()
    SUSPECTS = auto()


@dataclass(frozen=True)
class Part:
    """Files with the same columns."""

    request: Request
    kind: Kind = Kind.PLAIN
    columns: tuple[str, ...] = ()  # Empty where they could not be looked at beforehand.
    shape: frozenset[str] = frozenset()  # What another file's columns must be, to be read with it. Empty if unnamed.


def parts_of(request: Request) -> list[Part]:
    """Return the parts in the order of their first files. One with `label_origin` is always a part by itself."""
    if len(request.paths) < 2:
        return [Part(request)]
    singles = [part_of(request, path) for path in request.paths]
    first_plain = next((part.shape for part in singles if part.kind == Kind.PLAIN and part.shape), None)
    joined: dict[object, list[Part]] = {}
    for place, part in enumerate(singles):
        may_join = part.kind in (Kind.PLAIN, Kind.PREDICTED)
        joined.setdefault((part.shape or first_plain) if may_join else place, []).append(part)
    if len(joined) == 1:
        return [Part(request)]
    return [_together(parts, request.layout) for parts in joined.values()]


def part_of(request: Request, path: str) -> Part:
    """What the user said about the format is meant for the files that it suits, and not for tellwhich's own."""
    usual = replace(request, paths=(path,), layout=Layout(labels_optional=request.layout.labels_optional))
    if not can_be_read_twice(path):
        return Part(replace(request, paths=(path,)))
    own, table = usual, _opened(usual)
    if _kind(table) not in (Kind.SHEET, Kind.SUSPECTS, Kind.PREDICTED):
        as_asked = replace(usual, layout=request.layout)
        if as_asked.layout != usual.layout and (table_as_asked := _opened(as_asked)):
            own, table = as_asked, table_as_asked
    if table is None:  # If the fault is real, it is reported when the file is read.
        return Part(replace(request, paths=(path,)))
    if _kind(table) == Kind.SHEET:
        own = replace(own, named=replace(own.named, guesses=None))
    optional = {*table.overflow, *table.later_repeats()}
    shape = frozenset(name.casefold() for name in table.columns if name not in optional and table.named)
    return Part(own, _kind(table), tuple(table.columns), shape)


def _opened(request: Request) -> Table | None:
    expected = tuple(name for name in request.named.names() if not name.isdecimal())
    try:
        return open_table(request.paths, replace(request.layout, expected=expected))
    except InputError:
        return None


def _kind(table: Table | None) -> Kind:
    columns = table.columns if table else []
    if answer_columns(columns):
        return Kind.SHEET
    if are_suspects(columns):
        return Kind.SUSPECTS
    if origin_column(columns):
        return Kind.WITH_ORIGINS
    return Kind.PREDICTED if has_predictions(columns) else Kind.PLAIN


def _together(parts: list[Part], asked: Layout) -> Part:
    first = parts[0]
    layout = asked if any(part.request.layout == asked for part in parts) else first.request.layout
    paths = tuple(path for part in parts for path in part.request.paths)
    return replace(first, request=replace(first.request, paths=paths, layout=layout))
