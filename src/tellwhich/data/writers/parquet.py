"""Parquet. A column that came from Parquet is copied as it is. Any other takes the type that all of its rows need."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date, datetime, time
from pathlib import Path
from typing import Any

from tellwhich.base.errors import InputError
from tellwhich.data.formats.arrow import cells_of
from tellwhich.data.table import ArrowRow, Row
from tellwhich.data.writers.column_types import ColumnType
from tellwhich.data.writers.form import Form, column_of, with_new_columns
from tellwhich.data.writers.spool import spooling


class _Survey:
    """Learns the schema from the rows."""

    def __init__(self, form: Form) -> None:
        self.form, self.columns = form, form.columns
        self.types: dict[str, ColumnType] = defaultdict(ColumnType)
        self.source = form.arrow_schema  # The schema that every row so far came with, if they share one.
        self.rows = 0

    def add(self, rows: list[Row]) -> dict[str, Any]:
        """Return each column of these rows: a chunked Arrow array if they came with one, and otherwise a list."""
        self.columns = with_new_columns(self.columns, rows)
        pieces: dict[str, Any] = {name: column_of(rows, name) for name in self.columns}
        for name, cells in pieces.items():
            self.types[name].add(cells)
        original = _original(rows)
        if original is not None and (not self.rows or original.schema == self.source):
            self.source = original.schema
            pieces.update(zip(original.column_names, original.columns, strict=True))
        elif rows:
            self.source = None
        self.rows += len(rows)
        return pieces

    def schema(self) -> Any:
        import pyarrow as pa

        return pa.schema(map(self._field, self.columns), self.source and self.source.metadata)

    def _field(self, name: str) -> Any:
        import pyarrow as pa

        if self.source is not None and name in self.source.names:
            return self.source.field(name)
        kind = self.form.arrow_types.get(name, self.types[name].arrow_type())
        if kind is None or kind == pa.null():
            kind = pa.string()
        return pa.field(name.encode(errors="backslashreplace").decode(), kind)


def schema_of(form: Form, rows: list[Row]) -> Any:
    """Return the schema that a file of just these rows would have."""
    survey = _Survey(form)
    survey.add(rows)
    return survey.schema()


def write(form: Form, batches: Iterable[list[Row]], path: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    survey, settled = _Survey(form), None
    if form.first_part is not None:
        survey.add(form.first_part)
        settled = survey.schema()
    with spooling(path.parent) as spool:
        for rows in filter(None, batches):
            spool.add((len(rows), survey.add(rows)))
        schema = survey.schema() if settled is None else _require_settled(survey.schema(), settled)
        # pyarrow is given an open file, so that a full disk is reported as it is for any other format.
        with path.open("wb") as file, pq.ParquetWriter(file, schema) as writer:
            for height, pieces in spool:
                columns = (pieces.get(name, [None] * height) for name in survey.columns)
                arrays = [_array(form, piece, field) for piece, field in zip(columns, schema, strict=True)]
                writer.write_table(pa.table(arrays, schema=schema))


def _original(rows: list[Row]) -> Any:
    """Return the rows as the Arrow table that they were read from, or None if they do not share a schema."""
    import pyarrow as pa

    runs: list[list[ArrowRow]] = []  # Of rows that were next to each other.
    for row in rows:
        if not isinstance(row, ArrowRow):
            return None
        if runs and row.batch is runs[-1][-1].batch and row.place == runs[-1][-1].place + 1:
            runs[-1].append(row)
        else:
            runs.append([row])
    slices = [run[0].batch.slice(run[0].place, len(run)) for run in runs]
    if not slices or any(own.schema != slices[0].schema for own in slices):
        return None
    return pa.Table.from_batches(slices)


def _require_settled(needed: Any, settled: Any) -> Any:
    """Return the first part's schema, if it can hold this part too. A column of text can hold anything."""
    import pyarrow as pa

    for field in needed:
        if field.name not in settled.names or settled.field(field.name).type not in (field.type, pa.string()):
            raise InputError(
                f"The column {field.name!r} appears or changes type after the first part, and parts must agree.",
                "Write one .parquet file, or use --parts jsonl.",
            )
    return settled


def _array(form: Form, piece: Any, field: Any) -> Any:
    import pyarrow as pa

    if isinstance(piece, pa.ChunkedArray):
        if piece.type == field.type:
            return piece
        piece = [cell for chunk in piece.chunks for cell in cells_of(chunk)]
    if field.type == pa.string():
        if not set(map(type, piece)) <= {str, type(None)}:
            form.mixed.add(field.name)
        piece = [None if cell is None else text for cell, text in zip(piece, form.texts(piece), strict=True)]
    elif pa.types.is_timestamp(field.type):
        piece = [datetime.combine(cell, time()) if type(cell) is date else cell for cell in piece]
    return pa.array(piece, field.type)
