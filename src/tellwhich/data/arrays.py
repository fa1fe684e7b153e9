"""Arrow arrays as NumPy's, and the other way round, without copying.

pyarrow's own conversions import pandas wherever it is installed, which takes as long as labelling half a million texts.
"""

import numpy as np
import pyarrow as pa


def arrow_of(values: np.ndarray) -> pa.Array:
    """Return a row of numbers or booleans as an Arrow array."""
    contents = np.packbits(values, bitorder="little") if values.dtype == bool else np.ascontiguousarray(values)
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, pa.py_buffer(contents)])


def numpy_of(array: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """Return numbers or booleans, none of them null, as a NumPy array."""
    if pa.types.is_boolean(array.type):
        return numpy_of(array.cast(pa.uint8())).view(bool)
    return np.from_dlpack(in_one_piece(array))


def in_one_piece(array: pa.Array | pa.ChunkedArray) -> pa.Array:
    if not isinstance(array, pa.ChunkedArray):
        return array
    return array.chunk(0) if array.num_chunks == 1 else pa.concat_arrays(array.chunks or [pa.nulls(0, array.type)])


def is_text(kind: pa.DataType) -> bool:
    return pa.types.is_string(kind) or pa.types.is_large_string(kind)
