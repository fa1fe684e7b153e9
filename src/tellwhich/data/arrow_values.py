"""Arrow's values become Python's, losing nothing, and alike whether or not pandas is installed.

Python's times stop at the microsecond and at the year 9999. A time beyond either becomes text.
"""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc


def cells_of(array: Any) -> list[Any]:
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
        names = [field.name for field in array.type]
        records = zip(array.is_valid().to_pylist(), *map(cells_of, array.flatten()), strict=True)
        return [dict(zip(names, cells, strict=True)) if present else None for present, *cells in records]
    lists = [cells_of(items.values) if items.is_valid else None for items in array]
    if pa.types.is_map(array.type):  # As pyarrow gives any other map: a list of pairs.
        return [entries and [tuple(entry.values()) for entry in entries] for entries in lists]
    return lists


def _holds_times(kind: Any) -> bool:
    if isinstance(kind, pa.BaseExtensionType):
        return _holds_times(kind.storage_type)
    if pa.types.is_dictionary(kind):
        return _holds_times(kind.value_type)
    return pa.types.is_temporal(kind) or any(_holds_times(kind.field(place).type) for place in range(kind.num_fields))


def _times(array: Any) -> list[Any]:
    coarse = array.cast(_in_microseconds(array.type), safe=False)
    unchanged = pc.equal(coarse.cast(array.type), array).fill_null(True).to_pylist()
    try:
        values = coarse.to_pylist()
    except (OverflowError, ValueError):
        values = list(map(_time_or_text, coarse))
    if all(unchanged):
        return values
    return [value if same else text for value, same, text in zip(values, unchanged, _texts(array), strict=True)]


def _in_microseconds(kind: Any) -> Any:
    if getattr(kind, "unit", None) != "ns":
        return kind
    if pa.types.is_timestamp(kind):
        return pa.timestamp("us", kind.tz)
    return pa.duration("us") if pa.types.is_duration(kind) else pa.time64("us")


def _time_or_text(scalar: Any) -> Any:
    try:
        return scalar.as_py()
    except (OverflowError, ValueError):
        return _texts(pa.repeat(scalar, 1))[0]


def _texts(times: Any) -> list[str | None]:
    texts = times.cast(pa.string()).to_pylist()
    if pa.types.is_duration(times.type):  # Arrow writes a bare count.
        return [text and f"{text} {times.type.unit}" for text in texts]
    return texts
