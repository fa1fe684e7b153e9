"""Parquet."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from tellwhich.base import limits
from tellwhich.base.errors import InputError
from tellwhich.data.batches import ArrowBatch, Batch
from tellwhich.data.cells import unique_names
from tellwhich.data.source import Source
from tellwhich.data.table import Table

BATCH_ROWS = 4096


def read(source: Source) -> Table:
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
    schema = pa.schema(fields, file.schema_arrow.metadata)

    def batches() -> Iterator[Batch]:
        rows_read = 0
        try:
            for batch in file.iter_batches(BATCH_ROWS):
                table = pa.table(list(map(_without_unused_values, batch.columns)), schema=schema)
                table.validate(full=True)  # The kernel trusts its texts to be UTF-8.
                numbers = np.arange(rows_read, rows_read + len(batch)) + 1
                rows_read += len(batch)
                yield ArrowBatch(numbers, table)
        except (pa.ArrowException, OSError) as error:
            raise damaged(error) from error

    return Table(source.name, names, batches(), arrow_schema=schema)


def _without_unused_values(column: pa.Array) -> pa.Array:
    """Each batch of a categorical column comes with the whole file's values, which may be all of its texts."""
    if not pa.types.is_dictionary(column.type) or column.type.ordered or len(column.dictionary) <= BATCH_ROWS:
        return column
    return column.dictionary_decode().dictionary_encode().cast(column.type)


def _distinct(names: list[str]) -> list[str]:
    """Give a suffix to a name that is repeated. Names that differ only by case are different here, and stay."""
    result: list[str] = []
    for name in names:
        result.append(unique_names([name], [*names, *result])[0] if name in result else name)
    return result
