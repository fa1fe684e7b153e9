"""The classes that a user names, with any descriptions and examples."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tellwhich.base import limits
from tellwhich.base.errors import InputError, listing
from tellwhich.data import names
from tellwhich.data.cells import cell_text
from tellwhich.data.formats import open_frame, open_table
from tellwhich.data.given import is_frame
from tellwhich.data.labels import label_key
from tellwhich.data.table import Layout, Table

_FILE_NAME = re.compile(r".*\.(csv|tsv|txt|json|jsonl|parquet|xlsx|xls|ods)", re.I)
_NAME_BREAK = re.compile("[,，、\n]")
_EXAMPLE_BREAK = re.compile(r"[\n|;]")
_MARKDOWN_FENCE = "```"  # Around a table that was pasted from a chat.
_MOST_TITLE_ROWS = 5
_NAME_HEADINGS = names.LABEL | {"name", "code", "codes", "theme", "id", "nombre", "código", "nom", "thema", "名称"}
_DESCRIPTION_HEADING = re.compile("descri|defini|meaning|explanation|beschreibung|описание|描述|说明")
_EXAMPLE_HEADING = re.compile("example|sample|ejemplo|exemple|exemplo|esempi|beispiel|пример|示例|例子")


@dataclass(frozen=True)
class NamedClass:
    name: str
    description: str = ""
    examples: tuple[str, ...] = ()


def codebook_of(given: Any) -> list[NamedClass]:
    """Take names, in a list or between commas; a mapping from names to descriptions; or a table, or its file."""
    if isinstance(given, os.PathLike) or (isinstance(given, str) and _names_a_file(given)):
        classes = _classes_in_rows(_rows_of_file(os.fspath(given)))
    elif isinstance(given, str):
        classes = [NamedClass(name.strip()) for name in _NAME_BREAK.split(given) if name.strip()]
    elif is_frame(given):
        classes = _classes_in_rows(_rows_of(open_frame(given, Layout(labelled=False)), with_names=True))
    elif isinstance(given, Mapping):
        classes = [_described(name, about) for name, about in given.items()]
    elif isinstance(given, Iterable):
        classes = [NamedClass(cell_text(name).strip()) for name in given]
    else:
        raise InputError(f"The classes are a {type(given).__name__}.", "Give a list of names, a mapping or a file.")
    _require_sound(classes)
    return classes


def _names_a_file(given: str) -> bool:
    return bool(_FILE_NAME.fullmatch(given)) or (not _NAME_BREAK.search(given) and Path(given).exists())


def _described(name: Any, about: Any) -> NamedClass:
    """`about` is a description, or a list of a description and then examples, as in a row of a file."""
    cells = about if isinstance(about, list | tuple) else [about]
    description, *examples = [cell_text(cell).strip() for cell in cells] or [""]
    return NamedClass(cell_text(name).strip(), description, tuple(filter(None, examples)))


def _rows_of_file(path: str) -> list[list[str]]:
    """Return every row, with any header as the first. A guess at the header could lose the first class."""
    if Path(path).is_dir():
        raise InputError(f"{path} is a folder.", "Give the classes as a table: a name, then a description.")
    try:
        return _rows_of(open_table([path], Layout(header=False)), with_names=False)
    except InputError:  # The format may be one whose columns always have names. If not, this fails in the same way.
        rows = _rows_of(open_table([path], Layout()), with_names=True)
    is_one_mapping = len(rows) == 2 and not _is_header(rows[0])
    return [list(pair) for pair in zip(*rows, strict=True)] if is_one_mapping else rows


def _rows_of(table: Table, with_names: bool) -> list[list[str]]:
    batch = table.read_all()
    columns = list(dict.fromkeys([*table.columns, *batch.names()]))
    rows = [[_cell_lines(row.get(name)) for name in columns] for row in batch.rows()]
    if with_names and table.named:
        is_one_record = len(rows) == 1
        rows.insert(0, columns if is_one_record else ["name", *columns[1:]])
    return [row for row in rows if any(row) and not row[0].startswith(_MARKDOWN_FENCE)]


def _cell_lines(cell: Any) -> str:
    items = cell if isinstance(cell, list | tuple) else [cell]
    return "\n".join(cell_text(item).strip() for item in items)


def _is_header(row: Sequence[str]) -> bool:
    first = names.plain(row[0])
    is_name_heading = bool(first) and set(first.split()) <= _NAME_HEADINGS
    has_name_heading = any(names.plain(cell) in _NAME_HEADINGS for cell in row)
    return is_name_heading or any(map(_heads_details, row[1:])) or (_heads_details(row[0]) and has_name_heading)


def _classes_in_rows(rows: list[list[str]]) -> list[NamedClass]:
    if not rows:
        return []
    example_places = list(range(2, len(rows[0])))
    description_places = [1] if len(rows[0]) > 1 else []
    for number, row in enumerate(rows[:_MOST_TITLE_ROWS]):
        is_under_titles = all(sum(map(bool, above)) == 1 for above in rows[:number]) and sum(map(bool, row)) > 1
        if (number == 0 or is_under_titles) and _is_header(row):
            header, *rows = _with_names_first(rows[number:])
            description_places, example_places = _places_by_heading(header)
            break

    classes: list[NamedClass] = []
    for row in rows:
        description = ". ".join(filter(None, (row[place] for place in description_places)))
        examples = [part.strip() for place in example_places for part in _EXAMPLE_BREAK.split(row[place])]
        found = NamedClass(row[0], description, tuple(filter(None, examples)))
        continues_the_last = bool(classes) and found.name in ("", classes[-1].name) and bool(found.examples)
        if continues_the_last:  # Each example has a row of its own.
            classes[-1] = replace(classes[-1], examples=classes[-1].examples + found.examples)
        else:
            classes.append(found)
    return classes


def _with_names_first(rows: list[list[str]]) -> list[list[str]]:
    """The names are in the first column that is not headed as a description or as examples."""
    place = next((place for place, heading in enumerate(rows[0]) if not _heads_details(heading)), 0)
    return [[row[place], *row[:place], *row[place + 1 :]] for row in rows]


def _heads_details(cell: str) -> bool:
    heading = names.plain(cell)
    return len(heading.split()) <= 2 and bool(_DESCRIPTION_HEADING.match(heading) or _EXAMPLE_HEADING.match(heading))


def _places_by_heading(header: list[str]) -> tuple[list[int], list[int]]:
    """Return the places of the descriptions and of the examples. Beside headed examples, other columns are notes."""
    headings = list(map(names.plain, header))
    later = range(1, len(header))
    examples = [place for place in later if _EXAMPLE_HEADING.match(headings[place])]
    descriptions = [
        place
        for place in later
        if place not in examples and (place == 1 or _DESCRIPTION_HEADING.match(headings[place]))
    ]
    return descriptions, examples or [place for place in later if place not in descriptions]


def _require_sound(classes: list[NamedClass]) -> None:
    remedy = "Name each class once, as in --classes billing,delivery,account, or in the first column of a table."
    if not classes:
        raise InputError("No class is named.", remedy)
    if nameless := [own for own in classes if not own.name]:
        raise InputError(f"A class has no name. Its description is {nameless[0].description[:60]!r}.", remedy)
    uses = Counter(label_key(own.name) for own in classes)
    if repeated := [own.name for own in classes if uses[label_key(own.name)] > 1]:
        raise InputError(f"The class {repeated[0]!r} is named twice.", remedy)
    if len(classes) > limits.CLASSES:
        raise InputError(
            f"{len(classes):,} classes are named, such as {listing([own.name for own in classes], 3)}, and the limit "
            f"is {limits.CLASSES:,}.",
            "Check that this is the file of classes.",
        )
