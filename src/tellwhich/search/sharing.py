"""The rows of several label columns as one set, whose features are worked out once for all of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from tellwhich.data.dataset import Dataset, Rows
from tellwhich.data.folds import strata_of
from tellwhich.data.origins import Origin
from tellwhich.data.targets import Targets
from tellwhich.families.protocol import Job, Wider
from tellwhich.features.ngrams.packing import fingerprints, packed_store
from tellwhich.features.privacy.private_numbers import with_private_numbers_replaced
from tellwhich.features.similarity.relations import Relations
from tellwhich.features.store import FeatureStore

LEAST_SHARE = 0.5  # A column with fewer of the rows would get too few of any that are embedded, so it embeds its own.


@dataclass(frozen=True, eq=False)
class SharedRows:
    columns: Sequence[Dataset]
    store: FeatureStore  # Of every row that some column labels, as it was read.
    groups: list[str] | None
    places: list[np.ndarray]  # Of each column's rows among those.
    seed: int

    @classmethod
    def of(cls, columns: Sequence[Dataset], seed: int) -> "SharedRows":
        stores = [packed_store(data.inputs) for data in columns]
        # Two files' rows may have one number, so the text must be the same too.
        keys = [data.rows.ids.astype(np.uint64) + fingerprints(own) for data, own in zip(columns, stores, strict=True)]
        if all(np.array_equal(own, keys[0]) for own in keys):
            return cls(columns, stores[0], columns[0].rows.groups, [np.arange(len(keys[0]))] * len(keys), seed)
        _, firsts, places = np.unique(np.concatenate(keys), return_index=True, return_inverse=True)
        order = np.argsort(firsts)
        rows = Rows.concatenated([data.rows for data in columns]).take(firsts[order])
        by_column = np.split(np.argsort(order)[places], np.cumsum(list(map(len, columns)))[:-1])
        return cls(columns, packed_store(rows.inputs), rows.groups, by_column, seed)

    @cached_property
    def whole(self) -> Job:
        """Its targets serve only to put the rows in order. They are those of the column with the most classes."""
        finest = max(range(len(self.columns)), key=lambda column: len(self.columns[column].classes))
        classes = [*self.columns[finest].classes, "(no label)", "(unlabelled)"]
        labels = np.full(len(self.store), len(classes) - 1)
        labels[self.places[finest]] = strata_of(self.columns[finest].targets().labels)
        origins = np.full(len(self.store), Origin.GUESSED, np.int8)
        for data, places in zip(self.columns, self.places, strict=True):
            origins[places] = np.minimum(origins[places], data.origins)
        relations = Relations.of(self.store, self.groups)
        store = with_private_numbers_replaced(self.store, relations.text_chains, self.seed)
        return Job(store, replace(Targets.of(classes, labels), origins=origins), relations, self.seed)

    @cached_property
    def embeddings(self) -> dict[Any, Any]:
        return {}

    def column(self, place: int) -> "SharedColumn | None":
        is_large_enough = len(self.places[place]) >= LEAST_SHARE * len(self.store)
        can_score = (self.columns[place].origins == Origin.RANDOM).any()
        return SharedColumn(self, self.places[place]) if is_large_enough and can_score else None


@dataclass(frozen=True, eq=False)
class SharedColumn:
    shared: SharedRows
    places: np.ndarray

    @property
    def _is_whole(self) -> bool:
        return np.array_equal(self.places, np.arange(len(self.shared.store)))

    def store(self) -> FeatureStore:
        """Return the column's rows as they were read."""
        return self.shared.store if self._is_whole else self.shared.store.take(self.places)

    def job(self, data: Dataset) -> Job:
        whole = self.shared.whole
        own = whole if self._is_whole else whole.take(self.places)
        wider = Wider(whole, self.places, self.shared.embeddings)
        return replace(own, targets=data.targets(), descriptions=data.descriptions, wider=wider)
