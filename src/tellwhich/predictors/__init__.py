"""The few things that can score a text. Each is a frozen dataclass of plain values and arrays, so it can be saved."""

from typing import Protocol

import numpy as np

from tellwhich.features.store import FeatureStore


class Predictor(Protocol):
    @property
    def cost(self) -> int:
        """Roughly the multiplications per token, or zero if slight. A blend asks dearer members about fewer texts."""

    def scores(self, store: FeatureStore) -> np.ndarray:
        """Return a row per text: a score per class, or a single one, for the second class, where there are two."""
