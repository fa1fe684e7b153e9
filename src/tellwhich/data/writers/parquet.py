"""Parquet. A column that came from Arrow is copied as it is. Any other takes the type that all of its rows need."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date, datetime, time
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from tellwhich.base.errors import InputError
from tellwhich.data.arrow_values import cells_of
from tellwhich.data.batches import ArrowBatch, Batch
from tellwhich.data.writers.column_types import ColumnType
from tellwhich.data.writers.form import Form, encodable, with_new_columns
from tellwhich.data.writers.spool import spooling

WIDE_INDEX = pa.int32()


def write(form: Form, batches: Iterable[Batch], path: Path) -> None:
    with spooling(path.parent) as spool:
        for batch in filter(len, batches):
            spool.add(batch)
        if form.first_part is None:
            names, schema = schema_of(form, spool)
        else:
            _, needed = schema_of(form, [form.first_part, *spool])
            names, schema = schema_of(form, [form.first_part])
            _require_settled(needed, schema)
        # pyarrow is given an open file, so that a full disk is reported as it is for any other format.
        with path.open("wb") as file, pq.ParquetWriter(file, schema) as writer:
            for batch in spool:
                arrays = [_array(form, batch, name, field) for name, field in zip(names, schema, strict=True)]
                writer.write_table(pa.table(arrays, schema=schema))


def schema_of(form: Form, batches: Iterable[Batch]) -> tuple[list[str], pa.Schema]:
    """Return the columns of these batches, and the schema of a file of them. They are gone through more than once."""
    if (shared := _shared_schema(form, batches)) is not None:
        fields = [shared.field(name) if name in shared.names else _field(form, name, None) for name in form.columns]
        fields = [_with_room_for_categories(field, batches) for field in fields]
        return form.columns, pa.schema(fields, shared.metadata)
    names, types = form.columns, defaultdict[str, ColumnType](ColumnType)
    for batch in batches:
        names = with_new_columns(names, batch)
        for name in names:
            types[name].add(batch.column(name))
    return names, pa.schema(_field(form, name, types[name].arrow_type()) for name in names)


def _shared_schema(form: Form, batches: Iterable[Batch]) -> pa.Schema | None:
    """Return the schema that the input's own columns have in every batch, if there is one."""
    shared = None
    for batch in batches:
        if not isinstance(batch, ArrowBatch):
            return None
        schema = batch.table.schema
        own = pa.schema([field for field in schema if field.name not in form.arrow_types], schema.metadata)
        if shared is not None and own != shared:
            return None
        shared = own
    return form.arrow_schema if shared is None else shared


def _with_room_for_categories(field: pa.Field, batches: Iterable[Batch]) -> pa.Field:
    """The categories of several files or row groups together may be more than their own small indices can number."""
    kind = field.type
    if not pa.types.is_dictionary(kind) or kind.index_type.bit_width >= WIDE_INDEX.bit_width:
        return field
    categories = set()
    for table in (batch.table for batch in batches if isinstance(batch, ArrowBatch)):
        for chunk in table[field.name].chunks:
            categories.update(cells_of(chunk.dictionary))
        if len(categories) > 2 ** (kind.index_type.bit_width - 1):
            return field.with_type(pa.dictionary(WIDE_INDEX, kind.value_type, kind.ordered))
    return field


def _field(form: Form, name: str, found: pa.DataType | None) -> pa.Field:
    kind = form.arrow_types.get(name, found)
    if kind is None or kind == pa.null():
        kind = pa.string()
    return pa.field(encodable(name), kind)


def _require_settled(needed: pa.Schema, settled: pa.Schema) -> None:
    """Fail unless the first part's schema can hold this part too. A column of text can hold anything."""
    for field in needed:
        if field.name not in settled.names or settled.field(field.name).type not in (field.type, pa.string()):
            raise InputError(
                f"The column {field.name!r} appears or changes type after the first part, and parts must agree.",
                "Write one .parquet file, or use --parts jsonl.",
            )


def _array(form: Form, batch: Batch, name: str, field: pa.Field) -> pa.Array | pa.ChunkedArray:
    if isinstance(batch, ArrowBatch) and name in batch.names():
        column = batch.table[name]
        if column.type == field.type:
            return column
        if pa.types.is_dictionary(field.type):
            return column.cast(field.type)
    cells = batch.column(name)
    if field.type == pa.string():
        if not set(map(type, cells)) <= {str, type(None)}:
            form.mixed.add(field.name)
        cells = [None if cell is None else text for cell, text in zip(cells, form.texts(cells), strict=True)]
    elif pa.types.is_timestamp(field.type):
        cells = [datetime.combine(cell, time()) if type(cell) is date else cell for cell in cells]
    return pa.array(cells, field.type)
