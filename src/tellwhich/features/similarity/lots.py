"""One fixed random order over all texts, in which rows are drawn to be labelled."""

import numpy as np

from tellwhich.features.ngrams.kernel import GOLDEN
from tellwhich.features.privacy.plain_words import bags
from tellwhich.features.store import FeatureStore

LOTS = 2**32


def lots_of(store: FeatureStore) -> np.ndarray:
    """Return each row's turn in the draw, from 0 up to `LOTS`. Texts with the same words have the same, in any file."""
    return ((bags(store) + np.uint64(1)) * GOLDEN >> np.uint64(32)).astype(np.uint32)


def written_lot(lot: int) -> str:
    return f"r{lot:08x}"  # The letter keeps a spreadsheet from taking it for a number.
