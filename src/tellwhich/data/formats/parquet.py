"""Parquet."""

from collections.abc import Iterator
from typing import Any

from tellwhich.base import limits
from tellwhich.base.errors import InputError
from tellwhich.data.formats.arrow import cells_of
from tellwhich.data.source import Source
from tellwhich.data.table import ArrowRow, Row, Table, unique_names

BATCH_ROWS = 4096


def read(source: Source) -> Table:
    import pyarrow as pa
    import pyarrow.parquet as pq

    def damaged(error: Exception) -> InputError:
        return InputError(f"{source.name} is not a whole Parquet file ({error}).", "Copy or export it again.")

    try:
        file = pq.ParquetFile(source.seekable(), pre_buffer=False, buffer_size=2**20)
    except (pa.ArrowException, OSError) as error:
        raise damaged(error) from error
    groups = [file.metadata.row_group(place) for place in range(file.num_row_groups)]
    packed = sum(group.column(place).total_compressed_size for group in groups for place in range(group.num_columns))
    limits.require_plausible_unpacking(source.name, packed, sum(group.total_byte_size for group in groups))

    names = _distinct(file.schema_arrow.names)
    fields = [field.with_name(name) for field, name in zip(file.schema_arrow, names, strict=True)]
    table = Table(source.name, names, iter(()), arrow_schema=pa.schema(fields, file.schema_arrow.metadata))

    def rows() -> Iterator[Row]:
        try:
            for batch in file.iter_batches(BATCH_ROWS):
                by_row = zip(*map(cells_of, batch.columns), strict=True)
                if table.keep_arrow:
                    yield from _arrow_rows(pa.RecordBatch.from_arrays(batch.columns, schema=table.arrow_schema), by_row)
                else:
                    yield from (dict(zip(names, cells, strict=True)) for cells in by_row)
        except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
            raise damaged(error) from error

    table.rows = enumerate(rows(), 1)
    return table


def _arrow_rows(batch: Any, by_row: Iterator[tuple[Any, ...]]) -> Iterator[ArrowRow]:
    names = batch.schema.names
    for place, cells in enumerate(by_row):
        row = ArrowRow(zip(names, cells, strict=True))
        row.batch, row.place = batch, place
        yield row


def _distinct(names: list[str]) -> list[str]:
    """Give a suffix to a name that is repeated. Names that differ only by case are different here, and stay."""
    result: list[str] = []
    for name in names:
        result.append(unique_names([name], [*names, *result])[0] if name in result else name)
    return result
