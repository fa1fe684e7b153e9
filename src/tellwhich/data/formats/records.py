"""JSON and JSON Lines."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from tellwhich.base import limits
from tellwhich.base.errors import InputError
from tellwhich.data.formats.document import Document
from tellwhich.data.formats.grid import GUESSING_ROWS, table_from_grid
from tellwhich.data.source import Source
from tellwhich.data.table import Layout, Row, Table

_WRITE_RECORDS = 'Write each as {"text": ..., "label": ...}.'


def looks_like_json(source: Source, opening: str) -> bool:
    if source.suffix in (".json", ".jsonl", ".ndjson"):
        # With something else above its records, it is broken JSON, and must not pass for delimited text.
        return opening.startswith(("{", "[", '"')) or bool(re.search(r'\{\s*"[^"\n]*"\s*:', opening))
    return bool(re.match(r'(\[\s*)?\{\s*"[^"\n]*"\s*:|\[\s*\[\s*"|\[\s*"[^"\n]*"\s*[,\]]', opening))


def read(source: Source, layout: Layout) -> Table:
    notices: list[str] = []
    values = _values(source, layout, notices)
    opening = list(islice(values, GUESSING_ROWS))
    values = chain(opening, values)
    if opening and isinstance(opening[0][1], list):
        return table_from_grid(source.name, (_cells(source, number, value) for number, value in values), layout)
    columns = list(dict.fromkeys(name for number, value in opening for name in _row(source, number, value)))
    rows = ((number, _row(source, number, value)) for number, value in values)
    return Table(source.name, columns or ["text"], rows, notices=notices)


def _cells(source: Source, number: int, value: Any) -> list[Any]:
    if not isinstance(value, list):
        raise InputError(
            f"Record {number:,} of {source.name} is not a list, although the first one is.", _WRITE_RECORDS
        )
    if value and all(isinstance(cell, dict) for cell in value):
        raise InputError(f"Record {number:,} of {source.name} is itself a list of records.", _WRITE_RECORDS)
    return value


def _row(source: Source, number: int, value: Any) -> Row:
    if isinstance(value, dict):
        return value
    if isinstance(value, str):
        return {"text": value}
    raise InputError(f"Record {number:,} of {source.name} is not a JSON object.", _WRITE_RECORDS)


def _values(source: Source, layout: Layout, notices: list[str]) -> Iterator[tuple[int, Any]]:
    lines = enumerate(source.lines(limits.JSON_DOCUMENT_CHARACTERS), 1)
    filled = ((number, line) for number, line in lines if not line.isspace())
    opening = list(islice(filled, 2))
    if not opening:
        return
    if len(opening) == 2 and _is_whole(opening[0][1]):
        for number, line in chain(opening, filled):
            yield number, _parse(source, line.rstrip().removeprefix("\ufeff"), number)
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
    document = Document(source.name, layout, json_lines=source.suffix in (".jsonl", ".ndjson") and len(opening) == 1)
    yield from enumerate(document.records_in(_parse(source, "".join(parts), 1), notices), 1)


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
