"""fastText's lines, where words that start with `__label__` are labels and the rest is the text."""

import re

from tellwhich.data import names
from tellwhich.data.batches import Batch, RowBatch
from tellwhich.data.cells import Row
from tellwhich.data.source import Source
from tellwhich.data.table import Table

_LABEL = re.compile(r"(?<!\S)__label__(\S+)\s?")


def looks_like_fasttext(opening: str) -> bool:
    lines = [line for line in opening.splitlines() if line.strip()]
    starts, anywhere = (sum(bool(find(line.lstrip())) for line in lines) for find in (_LABEL.match, _LABEL.search))
    # Under a header, the marks are only the way that a table spells its labels.
    headed = bool(lines) and _is_header(lines[0])
    return (starts > len(lines) / 2 or anywhere > 0.8 * len(lines)) and not headed


def _is_header(line: str) -> bool:
    if "__label__" in line:
        return False
    cells = re.split(r"[;,|]", line)
    return "\t" in line or (len(cells) > 1 and any(names.is_conventional(cell) for cell in cells))


def read(source: Source) -> Table:
    return Table(source.name, ["text", "label"], filter(len, map(_batch_of, source.numbered_lines())))


def _batch_of(lines: list[tuple[int, str]]) -> Batch:
    return RowBatch.of_numbered([(number, _row(line)) for number, line in lines if not line.isspace()])


def _row(line: str) -> Row:
    line = line.removeprefix("\ufeff")  # Left where files were joined, it would hide the label.
    labels = _LABEL.findall(line)
    return {"text": _LABEL.sub("", line).strip(), "label": labels if len(labels) > 1 else "".join(labels)}
