"""Finding rows that are copies or near-copies of each other.

Two texts are near-duplicates when they share half of their word 1-2-grams, and also half of their rare ones. A
signature or template is not rare, so sharing one is not enough.
"""

import numpy as np
from numpy import ndarray, uint64

from tellwhich.data.folds import regrouped
from tellwhich.data.inputs import Inputs
from tellwhich.features.ngrams import word_counts
from tellwhich.features.packing import fingerprints
from tellwhich.machine import compiled

SIMILARITY = 0.5
PROBES = 4


def exact_copies(inputs: Inputs) -> ndarray:
    return inputs.derived("copies", lambda: regrouped(fingerprints(inputs)))


def near_duplicates(inputs: Inputs) -> ndarray:
    """Return, for each row, the first row of its family of near-duplicates."""
    if inputs.pairs is not None:
        # Swapping the two texts of a pair makes no new example.
        either_way = fingerprints(Inputs(inputs.texts)) + fingerprints(Inputs(inputs.pairs))
        return merged(near_duplicates(Inputs(inputs.joined())), regrouped(either_way))
    counts, copies = word_counts(inputs), exact_copies(inputs)
    distinct = np.flatnonzero(copies == np.arange(len(copies)))
    frequencies = counts.frequencies_in(distinct)
    # 0 marks an n-gram that is common, 1 one that a single text has, and 2 one that is rare but shared.
    rare = frequencies <= np.clip(len(distinct) // 50, 6, 40)
    rarity = rare.astype(np.uint8) + (rare & (frequencies > 1))
    return _leaders(counts.starts, counts.columns, counts.keys, rarity, distinct)[copies]


@compiled
def _leaders(starts: ndarray, columns: ndarray, keys: ndarray, rarity: ndarray, rows: ndarray) -> ndarray:
    """Compare each row with the last rows to have had one of its lowest-keyed rare n-grams, as MinHash does."""
    leaders = np.arange(len(starts) - 1)
    rare_counts = np.zeros(len(leaders), np.int64)
    last_row, marks = np.full(len(keys), -1, np.int32), np.full(len(keys), -1, np.int32)
    lowest = np.empty(PROBES, np.uint64)
    for row in rows:
        start, end = uint64(starts[row]), uint64(starts[row + 1])
        rare = shared = 0
        for place in range(start, end):
            rare += rarity[columns[place]] > 0
            shared += rarity[columns[place]] > 1
        rare_counts[row] = rare
        if shared == 0 or shared < SIMILARITY * rare:
            continue
        lowest[:] = np.iinfo(np.uint64).max
        for place in range(start, end):
            column = columns[place]
            marks[column] = row
            if rarity[column] > 1:
                entry = uint64(keys[column]) << uint64(32) | uint64(column)
                for probe in range(PROBES):
                    lowest[probe], entry = min(lowest[probe], entry), max(lowest[probe], entry)
        for probe in range(min(PROBES, shared)):
            column = lowest[probe] & uint64(0xFFFFFFFF)
            other, last_row[column] = last_row[column], row
            if other < 0 or leaders[row] != row:
                continue
            both = both_rare = 0
            for place in range(uint64(starts[other]), uint64(starts[other + 1])):
                marked = marks[columns[place]] == row
                both += marked
                both_rare += marked & (rarity[columns[place]] > 0)
            either = starts[row + 1] - starts[row] + starts[other + 1] - starts[other] - both
            if both >= SIMILARITY * either and both_rare >= SIMILARITY * (rare + rare_counts[other] - both_rare):
                leaders[row] = leaders[other]
    return leaders


def merged(first: ndarray, second: ndarray) -> ndarray:
    """Join two groupings, each given as a member row per row, and return each row's first row."""
    from scipy.sparse import coo_matrix
    from scipy.sparse.csgraph import connected_components

    size = len(first)
    links = coo_matrix((np.ones(2 * size), (np.tile(np.arange(size), 2), np.r_[first, second])), (size, size))
    return regrouped(connected_components(links, directed=False)[1])
