"""Which texts a person has labelled, so that none is asked about twice."""

from dataclasses import dataclass

import numpy as np

from tellwhich.data.folds import distinct
from tellwhich.data.origins import Origin
from tellwhich.features.similarity.lots import lots_of
from tellwhich.features.store import FeatureStore


@dataclass(frozen=True, eq=False)
class CheckedRows:
    """The lots of the rows that were drawn fairly, and of those that were only picked. Both are sorted."""

    drawn: np.ndarray
    picked: np.ndarray

    @classmethod
    def of(cls, store: FeatureStore, origins: np.ndarray) -> "CheckedRows":
        if not len(store):
            return cls(np.zeros(0, np.uint32), np.zeros(0, np.uint32))
        lots = lots_of(store)
        drawn, picked = (distinct(lots[origins == origin]) for origin in (Origin.RANDOM, Origin.PICKED))
        return cls(drawn, picked[~np.isin(picked, drawn)])
