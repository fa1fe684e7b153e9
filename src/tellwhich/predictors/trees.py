"""Boosted decision trees, scored without the library that grew them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy import ndarray

from tellwhich.base.compiling import compiled
from tellwhich.features.ngrams.vocabulary import Vocabulary
from tellwhich.features.side.columns import SideFeatures
from tellwhich.features.store import FeatureStore

FIRST_NODE, OUTPUT = range(2)  # The columns of `Trees.roots`.
FEATURE, IF_BELOW, IF_NOT_BELOW, IF_ABSENT = range(4)  # The columns of `Trees.nodes`.
LEAF = -1  # In place of a feature.


def with_side(matrix: Any, side: ndarray) -> Any:
    """Return a SciPy sparse matrix with the side features as further columns."""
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
        is_leaf = self.nodes[:, FEATURE : FEATURE + 1] < 0
        children = self.nodes[:, IF_BELOW:]
        # A child comes after its parent, so every walk ends.
        children_follow = (children > np.arange(size)[:, None]) & (children < size)
        roots_exist = (self.roots >= 0) & (self.roots < (size, len(self.bias)))
        if self.nodes.shape != (size, 4) or not (is_leaf | children_follow).all() or not roots_exist.all():
            raise ValueError("a tree points outside itself")

    def scores(self, store: FeatureStore) -> ndarray:
        matrix = self.vocabulary.matrix(self.vocabulary.count(store))
        return self.apply(with_side(matrix, self.side.matrix(store)))

    def apply(self, matrix: Any) -> ndarray:
        last_feature = int(self.nodes[:, FEATURE].max(initial=0))
        width = max(matrix.shape[1], last_feature + 1)
        outputs = len(self.bias)
        sums = _walk(matrix.indptr, matrix.indices, matrix.data, width, self.roots, self.nodes, self.values, outputs)
        return sums + self.bias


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
    scores = np.zeros((len(starts) - 1, outputs))
    features = np.full(width, np.nan, np.float32)  # One row's at a time; NaN means absent.
    for row in range(len(scores)):
        for place in range(starts[row], starts[row + 1]):
            features[columns[place]] = data[place]
        for tree in range(len(roots)):
            node = roots[tree, FIRST_NODE]
            while nodes[node, FEATURE] >= 0:
                feature = features[nodes[node, FEATURE]]
                if np.isnan(feature):
                    branch = IF_ABSENT
                elif feature < values[node]:
                    branch = IF_BELOW
                else:
                    branch = IF_NOT_BELOW
                node = nodes[node, branch]
            scores[row, roots[tree, OUTPUT]] += values[node]
        for place in range(starts[row], starts[row + 1]):
            features[columns[place]] = np.nan
    return scores
