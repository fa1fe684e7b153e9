"""The n-grams that a model knows, and how their counts become values."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tellwhich.features.ngrams import kernel, sparse
from tellwhich.features.ngrams.counts import Counts, Ngrams, count_known, slots_for
from tellwhich.features.store import FeatureStore

_COUNTS = np.arange(kernel.MOST_REPEATS + 1, dtype=np.float32)
VALUES = {
    "binary": np.minimum(_COUNTS, 1),
    "count": _COUNTS,
    "tfidf": np.minimum(_COUNTS, 1) + np.log(np.maximum(_COUNTS, 1)),
}
NORMS = {"none": kernel.UNNORMALISED, "feature": kernel.UNNORMALISED, "sample": kernel.EUCLIDEAN, "mean": kernel.MEAN}


@dataclass(frozen=True, eq=False)
class Vocabulary:
    ngrams: Ngrams
    keys: np.ndarray
    scale: np.ndarray  # What multiplies each n-gram's value, such as its inverse document frequency; 0 drops it.
    values: str
    normalise: str

    def __post_init__(self) -> None:
        if self.keys.dtype != np.uint32 or self.keys.ndim != 1 or self.scale.shape != self.keys.shape:
            raise ValueError("a vocabulary needs one scale for each 32-bit key")
        if self.values not in VALUES or self.normalise not in NORMS:
            raise ValueError("unknown values or normalisation")

    @cached_property
    def slots(self) -> np.ndarray:
        return kernel.index_keys(self.keys, slots_for(len(self.keys)))

    def only(self, kept: np.ndarray) -> "Vocabulary":
        return Vocabulary(self.ngrams, self.keys[kept], self.scale[kept], self.values, self.normalise)

    def count(self, store: FeatureStore) -> Counts:
        return count_known(store, self.ngrams, self.keys, self.slots)

    def inverse_lengths(self, counts: Counts) -> np.ndarray:
        scale = self.scale.astype(np.float32)
        return sparse.inverse_lengths(*counts.arrays, VALUES[self.values], scale, NORMS[self.normalise])

    def matrix(self, counts: Counts) -> Any:
        """Return the final feature values as a SciPy CSR matrix."""
        from scipy.sparse import csr_matrix

        data = VALUES[self.values][counts.counts] * self.scale.astype(np.float32)[counts.columns]
        data *= np.repeat(self.inverse_lengths(counts), np.diff(counts.starts))
        matrix = csr_matrix((data, counts.columns.astype(np.int32), counts.starts), (len(counts), len(self.keys)))
        matrix.sort_indices()  # Or sums would round according to the order of a text's words.
        return matrix
