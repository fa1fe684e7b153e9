"""Arrow's values become Python's, losing nothing, and alike whether or not pandas is installed.

Python's times stop at the microsecond and at the year 9999. A time beyond either becomes text.
"""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc


def cells_of(array: pa.Array) -> list[Any]:
    """Return an Arrow array as a list."""
    if not _holds_times(array.type):
        return array.to_pylist()
    if pa.types.is_temporal(array.type):
        return _times(array)
    if isinstance(array.type, pa.BaseExtensionType):
        return cells_of(array.storage)
    if pa.types.is_dictionary(array.type):
        return cells_of(array.dictionary_decode())
    if pa.types.is_struct(array.type):
        return _records(array)
    lists = [cells_of(items.values) if items.is_valid else None for items in array]
    if pa.types.is_map(array.type):
        return list(map(_pairs, lists))
    return lists


def _records(array: pa.StructArray) -> list[dict[str, Any] | None]:
    names = [field.name for field in array.type]
    fields = [cells_of(field) for field in array.flatten()]
    rows = zip(array.is_valid().to_pylist(), *fields, strict=True)
    return [dict(zip(names, cells, strict=True)) if present else None for present, *cells in rows]


def _pairs(entries: list[dict[str, Any]] | None) -> list[tuple[Any, ...]] | None:
    """Return a map as pyarrow gives any other: a list of pairs."""
    if entries is None:
        return None
    return [tuple(entry.values()) for entry in entries]


def _holds_times(kind: pa.DataType) -> bool:
    if isinstance(kind, pa.BaseExtensionType):
        return _holds_times(kind.storage_type)
    if pa.types.is_dictionary(kind):
        return _holds_times(kind.value_type)
    return pa.types.is_temporal(kind) or any(_holds_times(kind.field(place).type) for place in range(kind.num_fields))


def _times(array: pa.Array) -> list[Any]:
    coarse = array.cast(_in_microseconds(array.type), safe=False)
    unchanged = pc.equal(coarse.cast(array.type), array).fill_null(True).to_pylist()
    try:
        values = coarse.to_pylist()
    except (OverflowError, ValueError):
        values = list(map(_time_or_text, coarse))
    if all(unchanged):
        return values
    return [value if same else text for value, same, text in zip(values, unchanged, _texts(array), strict=True)]


def _in_microseconds(kind: pa.DataType) -> pa.DataType:
    if getattr(kind, "unit", None) != "ns":
        return kind
    if pa.types.is_timestamp(kind):
        return pa.timestamp("us", kind.tz)
    return pa.duration("us") if pa.types.is_duration(kind) else pa.time64("us")


def _time_or_text(scalar: pa.Scalar) -> Any:
    try:
        return scalar.as_py()
    except (OverflowError, ValueError):
        return _texts(pa.repeat(scalar, 1))[0]


def _texts(times: pa.Array) -> list[str | None]:
    texts = times.cast(pa.string()).to_pylist()
    if pa.types.is_duration(times.type):  # Arrow writes a bare count.
        return [None if text is None else f"{text} {times.type.unit}" for text in texts]
    return texts
