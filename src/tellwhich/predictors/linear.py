"""A linear function of n-grams and side features."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tellwhich.features.ngrams import kernel
from tellwhich.features.ngrams.packing import encode, in_parts
from tellwhich.features.ngrams.vocabulary import NORMS, VALUES, Vocabulary
from tellwhich.features.side.columns import SideFeatures
from tellwhich.features.store import FeatureStore


class _Scratch(threading.local):
    tallies = np.zeros(0, np.uint8)


_SCRATCH = _Scratch()


def _tallies(columns: int) -> np.ndarray:
    """Return this thread's zeros for the kernel to count in. New ones would take longer than scoring a text."""
    if len(_SCRATCH.tallies) <= columns:
        _SCRATCH.tallies = np.zeros(columns + 1, np.uint8)
    return _SCRATCH.tallies


@dataclass(frozen=True, eq=False)
class Linear:
    vocabulary: Vocabulary
    weights: np.ndarray  # A row per n-gram, already multiplied by the vocabulary's scale.
    bias: np.ndarray
    side: SideFeatures
    side_weights: np.ndarray
    cost = 0

    def __post_init__(self) -> None:
        if self.weights.shape != (len(self.vocabulary.keys), len(self.bias)) or not len(self.bias):
            raise ValueError("a linear model needs a weight for each n-gram and output")

    @classmethod
    def of(
        cls, vocabulary: Vocabulary, weights: np.ndarray, bias: np.ndarray, side: SideFeatures, side_weights: np.ndarray
    ) -> "Linear":
        """Keep only the n-grams in use, with weights at the half precision in which they are saved."""
        kept = vocabulary.scale > 0
        if not kept.all():
            vocabulary, weights = vocabulary.only(kept), weights.compress(kept, axis=0)
        return cls(
            vocabulary, weights.astype(np.float16), bias.astype(np.float32), side, side_weights.astype(np.float32)
        )

    @cached_property
    def _arguments(self) -> tuple[Any, ...]:
        """All that `kernel.score_texts` takes after the texts and the tallies."""
        vocabulary = self.vocabulary
        table = np.zeros((1 + len(self.weights) + kernel.LANES, len(self.bias) + 1), np.float32)
        known = table[1 : -kernel.LANES]
        known[:, :-1] = self.weights
        known[:, -1] = vocabulary.scale
        norm = NORMS[vocabulary.normalise]
        return *vocabulary.ngrams.arguments, vocabulary.slots, table, VALUES[vocabulary.values], norm

    def scores(self, store: FeatureStore) -> np.ndarray:
        arguments, columns = self._arguments, len(self.weights)
        parts = in_parts(store, lambda data, offsets: kernel.score_texts(data, offsets, _tallies(columns), *arguments))
        scores = np.concatenate(parts) if len(parts) > 1 else parts[0]
        scores += self.bias
        return scores if self.side.empty else scores + self.side.matrix(store).astype(float) @ self.side_weights

    def chooser(self, labels: list[str], slopes: np.ndarray, offsets: np.ndarray) -> Callable[[str], str]:
        """Return a function from one text to its label, by `slopes` and `offsets` on its n-gram scores."""
        arguments, columns = (*self._arguments, slopes, offsets), len(self.weights)

        def choose(text: str) -> str:
            data = text.encode() if text.isascii() else encode(text)
            return labels[kernel.choose_class(data, _tallies(columns), *arguments)]

        return choose
