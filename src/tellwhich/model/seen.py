"""Recognising texts that a model was trained on, without keeping them."""

import secrets
from dataclasses import dataclass

import numpy as np

from tellwhich.data.inputs import Inputs
from tellwhich.features.kernel import GOLDEN
from tellwhich.features.packing import fingerprints


@dataclass(frozen=True, eq=False)
class SeenTexts:
    salt: int
    hashes: np.ndarray  # 32 bits each, sorted, so that their order says nothing.

    @classmethod
    def of(cls, inputs: Inputs) -> "SeenTexts":
        salt = secrets.randbits(52)
        return cls(salt, np.sort(_hashes(inputs, salt)))

    def contains(self, inputs: Inputs) -> np.ndarray:
        return np.isin(_hashes(inputs, self.salt), self.hashes)


def _hashes(inputs: Inputs, salt: int) -> np.ndarray:
    mixed = (fingerprints(inputs) ^ np.uint64(salt)) * GOLDEN
    return ((mixed ^ mixed >> np.uint64(32)) * GOLDEN >> np.uint64(32)).astype(np.uint32)
