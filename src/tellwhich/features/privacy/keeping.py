"""Which n-grams a model may keep: the plain words, and whatever unrelated texts share.

The others would let anyone with a word list spell out a training text.
"""

from dataclasses import dataclass

import numpy as np

from tellwhich.data.inputs import Inputs
from tellwhich.features.ngrams.counts import Counts, Ngrams, count_ngrams
from tellwhich.features.privacy.plain_words import plain_counts
from tellwhich.features.store import FeatureStore


@dataclass(frozen=True, eq=False)
class Keeping:
    counts: Counts
    plain: np.ndarray  # Whether each column is a single plain word.
    # For each text of a row, whether each column may owe its order to it. Some of a pair's columns draw on both texts.
    sources: tuple[np.ndarray, ...]

    @classmethod
    def of(cls, counts: Counts, store: FeatureStore, ngrams: Ngrams) -> "Keeping":
        plain = np.zeros(len(counts.keys), bool)
        if ngrams.words[0] == 1:
            plain = counts.has_key(plain_counts(store, ngrams.keep_case).keys)
        inputs = store.inputs
        if inputs.pairs is None:
            return cls(counts, plain, (np.ones(len(counts.keys), bool),))
        first_alone, second_alone = Inputs(inputs.texts), Inputs([""] * len(inputs), inputs.pairs)
        in_first, in_second = (
            counts.has_key(count_ngrams(FeatureStore(own), ngrams).keys) for own in (first_alone, second_alone)
        )
        return cls(counts, plain, (~in_second, ~in_first))

    def columns(self, rows: np.ndarray, text_chains: np.ndarray) -> np.ndarray:
        """Say which columns a model of these rows may keep. `text_chains` is as in `Relations`."""
        private = np.zeros(len(self.plain), bool)
        for from_this_text, chains in zip(self.sources, text_chains.T, strict=True):
            private |= from_this_text & ~self.counts.shared_in(rows, np.ascontiguousarray(chains))
        return self.plain | ~private
