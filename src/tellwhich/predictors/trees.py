"""Boosted decision trees, scored without the library that grew them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy import ndarray

from tellwhich.base.compiling import compiled
from tellwhich.features.ngrams.vocabulary import Vocabulary
from tellwhich.features.side.columns import SideFeatures
from tellwhich.features.store import FeatureStore


def with_side(matrix: Any, side: ndarray) -> Any:
    from scipy import sparse

    joined = sparse.hstack([matrix, sparse.csr_matrix(side)], "csr", np.float32)
    joined.sort_indices()
    return joined


@dataclass(frozen=True, eq=False)
class Trees:
    vocabulary: Vocabulary
    side: SideFeatures
    roots: ndarray  # A row per tree: its first node, and the output that it adds to.
    nodes: ndarray  # A row per node: its feature, then where to go if that is below, not below, or absent. Leaves: -1.
    values: ndarray  # Each node's threshold, or a leaf's value.
    bias: ndarray
    cost = 0

    def __post_init__(self) -> None:
        size = len(self.values)
        children = self.nodes[:, 1:]
        forward = (self.nodes[:, :1] < 0) | ((children > np.arange(size)[:, None]) & (children < size))
        rooted = (self.roots >= 0) & (self.roots < (size, len(self.bias)))
        if self.nodes.shape != (size, 4) or not forward.all() or not rooted.all():
            raise ValueError("a tree points outside itself")

    def scores(self, store: FeatureStore) -> ndarray:
        matrix = self.vocabulary.matrix(self.vocabulary.count(store))
        return self.apply(with_side(matrix, self.side.matrix(store)))

    def apply(self, matrix: Any) -> ndarray:
        width = max(matrix.shape[1], int(self.nodes[:, 0].max(initial=0)) + 1)
        arrays = (matrix.indptr, matrix.indices, matrix.data)
        return _walk(*arrays, width, self.roots, self.nodes, self.values, len(self.bias)) + self.bias


@compiled
def _walk(
    starts: ndarray,
    columns: ndarray,
    data: ndarray,
    width: int,
    roots: ndarray,
    nodes: ndarray,
    values: ndarray,
    outputs: int,
) -> ndarray:
    scores, features = np.zeros((len(starts) - 1, outputs)), np.full(width, np.nan, np.float32)
    for row in range(len(scores)):
        for place in range(starts[row], starts[row + 1]):
            features[columns[place]] = data[place]
        for tree in range(len(roots)):
            node = roots[tree, 0]
            while nodes[node, 0] >= 0:
                feature = features[nodes[node, 0]]
                node = nodes[node, 3 if np.isnan(feature) else 1 if feature < values[node] else 2]
            scores[row, roots[tree, 1]] += values[node]
        for place in range(starts[row], starts[row + 1]):
            features[columns[place]] = np.nan
    return scores
