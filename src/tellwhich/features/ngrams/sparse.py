"""Compiled passes over a count matrix held as row starts, columns and counts."""

import numpy as np
from numpy import float32, ndarray, uint64

from tellwhich.base.compiling import compiled, inlined
from tellwhich.features.ngrams.kernel import EUCLIDEAN, UNNORMALISED


@compiled
def rows_per_column(starts: ndarray, columns: ndarray, rows: ndarray, width: int) -> ndarray:
    totals = np.zeros(width, np.int32)
    for row in rows:
        for place in range(uint64(starts[row]), uint64(starts[row + 1])):
            totals[columns[place]] += 1
    return totals


def keep_columns(
    starts: ndarray, columns: ndarray, counts: ndarray, renumbered: ndarray, most_entries: int
) -> tuple[ndarray, ndarray, ndarray]:
    """Return the matrix with each column c moved to `renumbered[c] - 1`, or dropped where that is negative."""
    # Made here, since NumPy asks for huge pages and numba does not. A dropped entry is written too, and then over.
    new_columns, new_counts = np.empty(most_entries + 1, np.uint32), np.empty(most_entries + 1, np.uint8)
    new_starts = _keep_columns(starts, columns, counts, renumbered, new_columns, new_counts)
    return new_starts, new_columns[: new_starts[-1]], new_counts[: new_starts[-1]]


@compiled
def _keep_columns(
    starts: ndarray, columns: ndarray, counts: ndarray, renumbered: ndarray, new_columns: ndarray, new_counts: ndarray
) -> ndarray:
    new_starts = np.zeros(len(starts), np.int64)
    filled = uint64(0)
    for row in range(len(starts) - 1):
        for place in range(uint64(starts[row]), uint64(starts[row + 1])):
            column = renumbered[columns[place]]
            new_columns[filled], new_counts[filled] = column - 1, counts[place]
            filled += uint64(column > 0)
        new_starts[row + 1] = filled
    return new_starts


@compiled
def inverse_lengths(
    starts: ndarray, columns: ndarray, counts: ndarray, values: ndarray, scale: ndarray, norm: int
) -> ndarray:
    inverse = np.ones(len(starts) - 1, np.float32)
    if norm == UNNORMALISED:
        return inverse
    for row in range(len(inverse)):
        length = float32(0)
        for place in range(uint64(starts[row]), uint64(starts[row + 1])):
            scaled = values[counts[place]] * scale[columns[place]]
            length += scaled * scaled if norm == EUCLIDEAN else scaled
        if length > 0:
            inverse[row] = 1 / (np.sqrt(length) if norm == EUCLIDEAN else length)
    return inverse


@compiled
def totals_per_class(
    starts: ndarray,
    columns: ndarray,
    counts: ndarray,
    values: ndarray,
    inverse: ndarray,
    rows: ndarray,
    shares: ndarray,
    width: int,
) -> ndarray:
    """Return each column's summed value in the rows of each class and, in a last column, in all rows."""
    classes = shares.shape[1]
    totals = np.zeros((width, classes + 1), np.float32)
    for row in rows:
        for target in range(classes + 1):
            share = float32(1) if target == classes else float32(shares[row, target])
            if share:
                for place in range(uint64(starts[row]), uint64(starts[row + 1])):
                    totals[columns[place], target] += values[counts[place]] * inverse[row] * share
    return totals


@inlined
def scrambled(value: uint64) -> uint64:
    """Return a number whose bits each depend on all of the value's: the last step of SplitMix64."""
    value = (value ^ value >> uint64(30)) * uint64(0xBF58476D1CE4E5B9)
    value = (value ^ value >> uint64(27)) * uint64(0x94D049BB133111EB)
    return value ^ value >> uint64(31)


@compiled
def set_hashes(starts: ndarray, columns: ndarray, keys: ndarray, wanted: ndarray) -> ndarray:
    """Return a hash of each row's set of wanted keys, which is zero if it has none."""
    hashes = np.empty(len(starts) - 1, np.uint64)
    for row in range(len(hashes)):
        total = uint64(0)
        for place in range(uint64(starts[row]), uint64(starts[row + 1])):
            total += scrambled(uint64(keys[columns[place]])) * uint64(wanted[columns[place]])
        hashes[row] = total
    return hashes


@compiled
def shared_columns(starts: ndarray, columns: ndarray, rows: ndarray, owners: ndarray, width: int) -> ndarray:
    """Say which columns occur, among these rows, in rows with different owners."""
    nobody, several = np.int32(-1), np.int32(-2)
    owner_of = np.full(width, nobody)
    for row in rows:
        owner = np.int32(owners[row])
        for place in range(uint64(starts[row]), uint64(starts[row + 1])):
            known = owner_of[columns[place]]
            owner_of[columns[place]] = owner if (known == nobody) | (known == owner) else several
    return owner_of == several


@compiled
def row_means(starts: ndarray, columns: ndarray, values: ndarray, wanted: ndarray) -> ndarray:
    """Return the mean value of each row's wanted columns, or NaN if it has none."""
    means = np.empty(len(starts) - 1, np.float32)
    for row in range(len(means)):
        total, count = float32(0), float32(0)
        for place in range(uint64(starts[row]), uint64(starts[row + 1])):
            weight = float32(wanted[columns[place]])
            total, count = total + weight * values[columns[place]], count + weight
        means[row] = total / count
    return means
