"""Recognising texts that a model was trained on, and near-copies of them, without keeping their order or numbers."""

from dataclasses import dataclass, replace

import numpy as np
from numpy import ndarray, uint64

from tellwhich.base.compiling import compiled
from tellwhich.data.folds import distinct
from tellwhich.features.ngrams.kernel import GOLDEN
from tellwhich.features.ngrams.sparse import scrambled
from tellwhich.features.privacy.plain_words import as_single_texts, bags, plain_counts, word_columns
from tellwhich.features.similarity.duplicates import form_rows
from tellwhich.features.store import FeatureStore

# A sketch hashes so many of a text's words, picked as MinHash does. With fewer, unrelated texts would share sketches,
# and someone could search a word list for the words that went together.
SKETCH_WORDS = 5
MOST_SKETCHES = 6  # Per text. Of near-copies that share three quarters of their words, four in five then share one.
MOST_HASHES = 4_000_000  # Sketches are given up to keep within 16 MB.
BOILERPLATE_ONE_IN, FEWEST_BOILERPLATE_TEXTS = 20, 7  # A word in so many texts may be from a signature or template.


@dataclass(frozen=True, eq=False)
class SeenWords:
    """For each training text, a hash of its set of plain words, and sketches of those that are not boilerplate."""

    salt: int
    sketches: int
    boilerplate: ndarray  # Sorted keys.
    hashes: ndarray  # 32 bits each, sorted, so that their order says nothing.
    rows: int

    @classmethod
    def prepared(cls, store: FeatureStore, distinct_rows: ndarray, rows: int) -> "SeenWords":
        """Return one with no hashes yet, for so many rows that are like these."""
        counts = plain_counts(as_single_texts(store))
        fewest = max(FEWEST_BOILERPLATE_TEXTS, len(distinct_rows) // BOILERPLATE_ONE_IN)
        boilerplate = np.sort(counts.keys[counts.frequencies_in(distinct_rows) >= fewest])
        salt = int(bags(store).sum()) >> 12  # JSON's readers may round a number of over 52 bits.
        return cls(salt, _sketches_per_row(rows), boilerplate, np.zeros(0, np.uint32), rows)

    @staticmethod
    def most_bytes(rows: int) -> int:
        """Return the most that the hashes of so many rows can take."""
        return rows and rows * (1 + _sketches_per_row(rows)) * np.uint32().nbytes

    @classmethod
    def of(cls, store: FeatureStore) -> "SeenWords":
        """Return what recognises these rows, which may be none."""
        if not len(store):
            return cls(0, 0, np.zeros(0, np.uint32), np.zeros(0, np.uint32), 0)
        prepared = cls.prepared(store, np.arange(len(store)), len(store))
        return prepared.holding([prepared.hashes_of(store)])

    def hashes_of(self, training: FeatureStore) -> ndarray:
        """Return what to keep of some training rows. A form's are left out, or every new one would count as seen."""
        hashes = self._hashes(training)[~form_rows(training)]
        return hashes[hashes != 0]

    def holding(self, hashes: list[ndarray]) -> "SeenWords":
        return replace(self, hashes=distinct(np.concatenate(hashes)))

    def contains(self, store: FeatureStore) -> ndarray:
        if not len(self.hashes):
            return np.zeros(len(store), bool)
        hashes = self._hashes(store)
        nearest = np.minimum(np.searchsorted(self.hashes, hashes), len(self.hashes) - 1)
        return (self.hashes[nearest] == hashes).any(axis=1)

    def _hashes(self, store: FeatureStore) -> ndarray:
        """Return a row per text, with zero where it has too few words for a sketch."""
        inputs = store.inputs
        if inputs.pairs is None:
            sketches = self._sketches_of(store)
        else:  # Both texts must be alike, or a new question about a known passage would count as seen.
            first, second = (
                self._sketches_or_bag(FeatureStore.of_texts(texts)) for texts in (inputs.texts, inputs.pairs)
            )
            sketches = first * GOLDEN + second
        whole = np.column_stack([bags(store) + uint64(1), sketches])  # Even the empty set of words has a hash.
        salted = ((whole ^ uint64(self.salt)) * GOLDEN >> uint64(32)).astype(np.uint32)
        salted[whole == 0] = 0
        return salted

    def _sketches_of(self, store: FeatureStore) -> ndarray:
        counts = plain_counts(store)
        telling = word_columns(counts) & ~counts.has_key(self.boilerplate)
        return _sketches(counts.starts, counts.columns, counts.keys, telling, self.sketches)

    def _sketches_or_bag(self, store: FeatureStore) -> ndarray:
        sketches = self._sketches_of(store)
        return np.where(sketches != 0, sketches, bags(store)[:, None])


def _sketches_per_row(rows: int) -> int:
    return int(np.clip(MOST_HASHES // rows - 1, 0, MOST_SKETCHES))


@compiled
def _sketches(starts: ndarray, columns: ndarray, keys: ndarray, wanted: ndarray, count: int) -> ndarray:
    """Return, for each of `count` fixed shuffles of all keys, a hash of each row's first few wanted ones."""
    sketches = np.zeros((len(starts) - 1, count), np.uint64)
    lowest = np.empty((SKETCH_WORDS, MOST_SKETCHES), np.uint32)
    multipliers, ranks = np.empty(MOST_SKETCHES, np.uint32), np.empty(MOST_SKETCHES, np.uint32)
    for sketch in range(MOST_SKETCHES):
        multipliers[sketch] = scrambled(uint64(sketch + 1)) | uint64(1)  # An odd multiplier shuffles 32-bit numbers.
    if count == 0:
        return sketches
    for row in range(len(sketches)):
        lowest[:] = np.iinfo(np.uint32).max
        words = 0
        for place in range(uint64(starts[row]), uint64(starts[row + 1])):
            if wanted[columns[place]]:
                words += 1
                for sketch in range(MOST_SKETCHES):
                    ranks[sketch] = keys[columns[place]] * multipliers[sketch]
                for kept in range(SKETCH_WORDS):
                    for sketch in range(MOST_SKETCHES):
                        low, high = min(lowest[kept, sketch], ranks[sketch]), max(lowest[kept, sketch], ranks[sketch])
                        lowest[kept, sketch], ranks[sketch] = low, high
        if words < SKETCH_WORDS:
            continue
        for sketch in range(count):
            for kept in range(SKETCH_WORDS):
                sketches[row, sketch] = scrambled(sketches[row, sketch] + uint64(lowest[kept, sketch]))
    return sketches
