"""Parquet."""

from collections.abc import Iterator

from tellwhich import limits
from tellwhich.data.source import Source
from tellwhich.data.table import Row, Table
from tellwhich.errors import InputError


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

    def rows() -> Iterator[Row]:
        try:
            for batch in file.iter_batches(4096):
                yield from batch.to_pylist()
        except (pa.ArrowException, OSError) as error:
            raise damaged(error) from error

    schema = file.schema_arrow.remove_metadata()
    return Table(source.name, schema.names, enumerate(rows(), 1), arrow_schema=schema)
