"""Parts that only files in format version 1 hold. Those files must keep giving the answers that they gave."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tellwhich.evaluation.probabilities import probabilities_of
from tellwhich.features.ngrams import kernel
from tellwhich.features.ngrams.counts import Ngrams, slots_for
from tellwhich.features.ngrams.packing import fingerprints
from tellwhich.features.store import FeatureStore

SHARING_WARNING = "Training passages can be read back from this model. Train it again before you share it."
_WORDS = Ngrams((1, 1))
UNFAMILIAR_LOGIT = 0.25  # The most that a class may lead by for a text unlike any in training.


@dataclass(frozen=True, eq=False)
class Familiarity:
    """As `KnownWords`, but punctuation counts, and an unfamiliar text's classes are made about equally likely."""

    keys: np.ndarray
    credits: np.ndarray
    cut: float

    def __post_init__(self) -> None:
        if self.keys.dtype != np.uint32 or self.keys.ndim != 1 or self.credits.shape != self.keys.shape:
            raise ValueError("familiarity needs one credit for each 32-bit key")

    @cached_property
    def _slots(self) -> np.ndarray:
        return kernel.index_keys(self.keys, slots_for(len(self.keys)))

    @cached_property
    def _credits(self) -> np.ndarray:
        return np.concatenate([[0], self.credits]).astype(np.float32)

    def _unfamiliar(self, store: FeatureStore) -> np.ndarray:
        found = []
        for lengths, keys, _ in _WORDS.keys_of(store):
            kernel.look_up(keys, self._slots)
            totals = np.bincount(np.repeat(np.arange(len(lengths)), lengths), self._credits[keys], len(lengths))
            found.append((lengths == 0) | (totals / np.maximum(1, lengths) < self.cut))
        return np.concatenate(found)

    def tempered(self, store: FeatureStore, logits: np.ndarray, multi_label: bool) -> tuple[np.ndarray, np.ndarray]:
        unfamiliar = self._unfamiliar(store)
        odd = logits[unfamiliar]
        lead = np.abs(odd) if multi_label or logits.shape[1] == 1 else np.ptp(odd, axis=1, keepdims=True)
        shrunk = odd * UNFAMILIAR_LOGIT / np.maximum(lead, UNFAMILIAR_LOGIT)
        logits = logits.copy()
        logits[unfamiliar] = np.minimum(odd, shrunk) if multi_label else shrunk
        return probabilities_of(logits, multi_label), unfamiliar


@dataclass(frozen=True, eq=False)
class SeenTexts:
    """A salted hash of each training text that was in memory. It recognises exact copies only."""

    salt: int
    hashes: np.ndarray

    @property
    def rows(self) -> int:
        return len(self.hashes)

    def contains(self, store: FeatureStore) -> np.ndarray:
        mixed = (fingerprints(store) ^ np.uint64(self.salt)) * kernel.GOLDEN
        hashes = ((mixed ^ mixed >> np.uint64(32)) * kernel.GOLDEN >> np.uint64(32)).astype(np.uint32)
        return np.isin(hashes, self.hashes)
