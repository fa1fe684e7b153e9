"""Which rows are not independent of each other. Every split, estimate and promise asks here."""

from dataclasses import dataclass

import numpy as np

from tellwhich.data.folds import firsts, regrouped
from tellwhich.features.similarity.duplicates import find_duplicates
from tellwhich.features.store import FeatureStore

_NO_CUTS = np.zeros((0, 2), np.int64)


@dataclass(frozen=True, eq=False)
class Relations:
    """Rows are related if they are near-duplicates, or in one of the user's groups.

    The two are kept apart: were they joined, a text that everybody writes would make all customers one group.
    """

    originals: np.ndarray  # For each row, the first of its set of near-duplicates.
    chains: np.ndarray  # Likewise, with no limit on how far near-duplicates of near-duplicates reach.
    text_chains: np.ndarray  # Likewise, with a column for each text of a pair, since one may recur beside many others.
    groups: np.ndarray  # For each row, the first of those that it must share a fold with.
    cuts: np.ndarray  # Pairs of originals that resemble each other, although their sets are apart.

    @classmethod
    def of(cls, store: FeatureStore, group_names: list[str] | None) -> "Relations":
        found = find_duplicates(store)
        groups = found.originals if group_names is None else _groups_by_name(group_names, found.originals)
        return cls(found.originals, found.chains, _text_chains(store), groups, found.cuts)

    @classmethod
    def none(cls, rows: int) -> "Relations":
        """Return the relations of rows that are all independent."""
        own = np.arange(rows)
        return cls(own, own, own[:, None], own, _NO_CUTS)

    def take(self, rows: np.ndarray) -> "Relations":
        originals = regrouped(self.originals[rows])
        renumbered = np.full(len(self.originals), -1)
        renumbered[self.originals[rows]] = originals
        cuts = renumbered[self.cuts]
        kept_cuts = cuts[(cuts >= 0).all(axis=1)]
        chains, groups = regrouped(self.chains[rows]), regrouped(self.groups[rows])
        return Relations(originals, chains, self.text_chains[rows], groups, kept_cuts)

    def unrelated(self, rows: np.ndarray, to: np.ndarray) -> np.ndarray:
        """Return those of the rows that are related to none of the others."""
        held_originals, held_groups = np.zeros((2, len(self.originals)), bool)
        held_originals[self.originals[to]] = held_groups[self.groups[to]] = True
        held_originals[self.cuts[held_originals[self.cuts].any(axis=1)]] = True
        return rows[~held_originals[self.originals[rows]] & ~held_groups[self.groups[rows]]]

    def versions(self) -> np.ndarray:
        """Return each row's first near-duplicate, where pairs count as such only if both of their texts are."""
        found = self.originals
        for chains in self.text_chains.T:
            found = regrouped(found * (chains.max(initial=0) + 1) + chains)
        return found

    def distinct_rows(self) -> np.ndarray:
        """Return the first row of each set of near-duplicates."""
        return firsts(self.originals)

    def one_per_text(self, rows: np.ndarray) -> np.ndarray:
        """Return the places in `rows` of one row from each set of near-duplicates, drawn fairly but repeatably."""
        shuffled = np.random.default_rng(0).permutation(len(rows))
        chosen = np.full(len(self.originals), -1)
        chosen[self.originals[rows[shuffled]]] = shuffled
        return np.sort(chosen[chosen >= 0])

    def groupings(self, rows: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return each way in which these rows hang together, as `Outcome` takes them."""
        ways = [self.originals] if np.array_equal(self.groups, self.originals) else [self.originals, self.groups]
        return tuple(way[rows] for way in ways if np.bincount(way[rows]).max(initial=0) > 1)


def _text_chains(store: FeatureStore) -> np.ndarray:
    if store.inputs.pairs is None:
        return find_duplicates(store).chains[:, None]
    return find_duplicates(FeatureStore.of_texts(store.inputs.every_text())).chains.reshape(2, -1).T


def _groups_by_name(names: list[str], originals: np.ndarray) -> np.ndarray:
    """Return the first row with each row's name. A row with no name goes with its nameless near-duplicates."""
    first_rows: dict[str | int, int] = {}
    keys = (name.strip() or original for name, original in zip(names, originals.tolist(), strict=True))
    return np.array([first_rows.setdefault(key, row) for row, key in enumerate(keys)], np.int64)
