"""What all writers share: the columns, and how a value is written where a format has no type for it."""

import json
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from tellwhich.data.batches import Batch
from tellwhich.data.cells import SheetError, cell_text

# Control characters, which show that bytes are not text; or text that could be mistaken for bytes in hexadecimal.
_NOT_PLAIN_TEXT = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]|\A0x[0-9a-f]*\Z")


@dataclass(frozen=True)
class Choices:
    """What a person may write in a column, for a format that can offer it."""

    names: Sequence[str]
    several: bool = False


@dataclass
class Form:
    """The form that rows should take, and a count of what had to be done to them on the way."""

    columns: list[str]  # A later row may have more, which then follow these.
    raw: bool = False  # Leave cells that a spreadsheet would run as formulas as they are.
    arrow_types: dict[str, pa.DataType] = field(default_factory=dict)  # Of the columns that were added to the input.
    arrow_schema: pa.Schema | None = None  # Of the input, if it has one.
    first_part: Batch | None = None  # Where several Parquet files make one table, the rows that settle its types.
    choices: dict[str, Choices] = field(default_factory=dict)  # By column.
    guarded: int = 0
    escaped: int = 0
    mixed: set[str] = field(default_factory=set)  # Columns written as text, for want of one type.

    def texts(self, cells: Sequence[Any]) -> list[str]:
        """Return the cells as texts that UTF-8 can hold."""
        texts = [cell if type(cell) is str else written_text(cell) for cell in cells]
        if is_encodable("".join(texts)):
            return texts
        self.escaped += sum(not is_encodable(text) for text in texts)
        return list(map(encodable, texts))


def is_encodable(text: str) -> bool:
    """Say whether the text is free of halves of surrogate pairs, which JSON can hold and UTF-8 cannot."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True


def encodable(text: str) -> str:
    """Return the text with an escape in place of each half of a surrogate pair."""
    return text.encode(errors="backslashreplace").decode()


def with_new_columns(columns: list[str], batch: Batch) -> list[str]:
    """Return the columns, and then any others that these rows have, as JSON records may."""
    return list(dict.fromkeys([*columns, *batch.names()]))


def written_text(cell: Any) -> str:
    """Return the text that stands for a cell. Different values of one type never get the same text."""
    kind = type(cell)
    if kind is bool:
        return "true" if cell else "false"
    if kind is bytes:
        return _bytes_text(cell)
    if kind is SheetError:
        return cell.shown
    if kind in (list, tuple, dict):
        return json_text(cell)
    return cell_text(cell)


def _bytes_text(cell: bytes) -> str:
    try:
        text = cell.decode()
    except UnicodeDecodeError:
        return f"0x{cell.hex()}"
    return f"0x{cell.hex()}" if _NOT_PLAIN_TEXT.search(text) else text


_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=written_text)


def json_text(value: Any) -> str:
    """Return strict JSON, which has no NaN or infinity: the first becomes null, and the second a string."""
    try:
        return _ENCODER.encode(value)
    except ValueError:
        return _ENCODER.encode(_finite(value))


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(inner) for inner in value]
    if isinstance(value, float) and math.isnan(value):
        return None
    if isinstance(value, float) and math.isinf(value):
        return "Infinity" if value > 0 else "-Infinity"
    return value
