"""JSON and JSON Lines."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from tellwhich import limits
from tellwhich.data.formats.grid import GUESSING_ROWS, table_from_grid
from tellwhich.data.source import Source
from tellwhich.data.table import Layout, Row, Table
from tellwhich.errors import InputError


def looks_like_json(source: Source, opening: str) -> bool:
    if source.suffix in (".json", ".jsonl", ".ndjson"):
        # With something else above its records, it is broken JSON, and must not pass for delimited text.
        return opening.startswith(("{", "[", '"')) or bool(re.search(r'\{\s*"[^"\n]*"\s*:', opening))
    return bool(re.match(r'(\[\s*)?\{\s*"[^"\n]*"\s*:|\[\s*\[\s*"|\[\s*"[^"\n]*"\s*[,\]]', opening))


def read(source: Source, layout: Layout) -> Table:
    values = _values(source)
    opening = list(islice(values, GUESSING_ROWS))
    values = chain(opening, values)
    if opening and isinstance(opening[0][1], list):
        return table_from_grid(source.name, (v if isinstance(v, list) else [v] for _, v in values), layout)
    columns = list(dict.fromkeys(name for number, value in opening for name in _row(source, number, value)))
    return Table(source.name, columns or ["text"], ((n, _row(source, n, value)) for n, value in values))


def _row(source: Source, number: int, value: Any) -> Row:
    if isinstance(value, dict):
        return value
    if isinstance(value, str):
        return {"text": value}
    raise InputError(
        f"Record {number:,} of {source.name} is not a JSON object.", 'Write each as {"text": ..., "label": ...}.'
    )


def _values(source: Source) -> Iterator[tuple[int, Any]]:
    lines = enumerate(source.lines(limits.JSON_DOCUMENT_CHARACTERS), 1)
    filled = ((number, line) for number, line in lines if not line.isspace())
    opening = list(islice(filled, 2))
    if not opening:
        return
    if len(opening) == 2 and _is_whole(opening[0][1]):
        for number, line in chain(opening, filled):
            yield number, _parse(source, line.rstrip(), number)
        return
    parts, size = ["\n" * (opening[0][0] - 1), opening[0][1], "\n" * (opening[-1][0] - opening[0][0] - 1)], 0
    for _, line in chain(opening[1:], lines):
        parts.append(line)
        size += len(line)
        if size > limits.JSON_DOCUMENT_CHARACTERS:
            raise InputError(
                f"{source.name} is one JSON document of over {limits.JSON_DOCUMENT_CHARACTERS:,} characters.",
                "Save it as JSON Lines, which is read a line at a time.",
            )
    yield from enumerate(_records_in(_parse(source, "".join(parts), 1)), 1)


def _is_whole(line: str) -> bool:
    try:
        json.loads(line, strict=False)
    except (ValueError, RecursionError):
        return False
    return True


def _parse(source: Source, text: str, line_number: int) -> Any:
    try:
        value = json.loads(text, strict=False)
        if text.count("[") + text.count("{") <= limits.JSON_DEPTH or not _too_deep(value):
            return value
    except RecursionError:
        pass
    except ValueError as error:
        line = line_number + getattr(error, "lineno", 1) - 1
        raise InputError(
            f"Line {line:,} of {source.name} is not valid JSON ({getattr(error, 'msg', 'a number is too long')}).",
            "Mend or remove it. If it is the last line, the file may have been cut short.",
        ) from error
    raise InputError(
        f"The JSON from line {line_number:,} of {source.name} is nested more than {limits.JSON_DEPTH} deep.",
        "Export flat records with a text and a label.",
    )


def _too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(limits.JSON_DEPTH + 1):
        containers = [item.values() if isinstance(item, dict) else item for item in level if type(item) in (dict, list)]
        if not containers:
            return False
        level = list(chain.from_iterable(containers))
    return True


def _records_in(document: Any) -> list[Any]:
    """Find the records in a list, in a wrapper, or in one of the shapes that pandas writes."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    header, body = document.get("columns"), document.get("data")
    if isinstance(header, list) and isinstance(body, list) and all(isinstance(cells, list) for cells in body):
        return [dict(zip(map(str, header), cells, strict=False)) for cells in body]
    parts = list(document.values())
    wrapped = [part for part in parts if isinstance(part, list) and part and isinstance(part[0], dict)]
    if len(wrapped) == 1:
        return wrapped[0]
    if wrapped:
        keys = ", ".join(repr(key) for key, part in document.items() if any(part is found for found in wrapped))
        raise InputError(f"This JSON holds several lists of records: {keys}.", "Save the one to use on its own.")
    if parts and all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts):
        return [dict(zip(document, cells, strict=True)) for cells in zip(*parts, strict=True)]
    if parts and all(isinstance(part, dict) for part in parts):
        if all(key.isdecimal() for key in parts[0]):
            return [{name: part.get(key) for name, part in document.items()} for key in parts[0]]
        return parts
    return [document]
