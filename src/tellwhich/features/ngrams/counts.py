"""Which n-grams to take from a text, and a matrix of their counts."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tellwhich.features.ngrams import kernel, sparse
from tellwhich.features.ngrams.characters import character_table
from tellwhich.features.ngrams.packing import in_parts
from tellwhich.features.store import FeatureStore, stored

LONGEST_NGRAM = 8
USUAL_USES_PER_KEY, MOST_EXPECTED_KEYS = 5, 2**20  # For a hash table's first size. It doubles when it is half full.


class Keyed(NamedTuple):
    """The distinct n-grams of some texts, end to end."""

    lengths: np.ndarray  # How many each text has.
    keys: np.ndarray
    counts: np.ndarray


@dataclass(frozen=True)
class Ngrams:
    words: tuple[int, int] = (1, 2)  # The shortest and longest; zeros mean none.
    characters: tuple[int, int] = (0, 0)
    keep_case: bool = False
    stop_keys: tuple[int, ...] = ()
    # Whether character n-grams run across words. Training turns it off; the default is for files in format 1.
    across_words: bool = True

    def __post_init__(self) -> None:
        for low, high in (self.words, self.characters):
            if not (low == high == 0 or 1 <= low <= high <= LONGEST_NGRAM):
                raise ValueError(f"n-gram sizes run from 1 to {LONGEST_NGRAM}, the shorter first")

    @cached_property
    def arguments(self) -> tuple[np.ndarray, tuple[int, ...], np.ndarray]:
        """The table, sizes and stop keys, as the kernel takes them."""
        sizes = (*self.words, *self.characters, int(self.across_words))
        return character_table(self.keep_case), sizes, np.array(self.stop_keys, np.uint32)

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "arguments"}

    def keys_of(self, store: FeatureStore) -> list[Keyed]:
        arguments = self.arguments
        return in_parts(store, lambda data, offsets: Keyed(*kernel.count_keys(data, offsets, *arguments)))


def word_keys(words: Iterable[str]) -> tuple[int, ...]:
    """Return the sorted keys of these words, in lower case and capitalised."""
    text = FeatureStore.of_texts([" ".join(f"{word.lower()} {word.capitalize()}" for word in words)])
    return tuple(sorted(Ngrams((1, 1), keep_case=True).keys_of(text)[0].keys.tolist()))


@dataclass(frozen=True)
class Counts:
    """A sparse matrix with a row per text: row i fills `columns[starts[i]:starts[i + 1]]`."""

    keys: np.ndarray  # One per column.
    starts: np.ndarray
    columns: np.ndarray
    counts: np.ndarray

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.starts, self.columns, self.counts

    @cached_property
    def frequencies(self) -> np.ndarray:
        """How many rows hold each column."""
        return sparse.rows_per_column(self.starts, self.columns, np.arange(len(self)), len(self.keys))

    def frequencies_in(self, rows: np.ndarray) -> np.ndarray:
        """Return how many of these distinct rows hold each column."""
        if len(rows) < len(self) / 2:
            return sparse.rows_per_column(self.starts, self.columns, rows, len(self.keys))
        others = np.ones(len(self), bool)
        others[rows] = False
        in_others = sparse.rows_per_column(self.starts, self.columns, np.flatnonzero(others), len(self.keys))
        return self.frequencies - in_others

    def shared_in(self, rows: np.ndarray, owners: np.ndarray) -> np.ndarray:
        """Say which columns occur, among these rows, in rows whose `owners` differ."""
        return sparse.shared_columns(self.starts, self.columns, rows, owners, len(self.keys))

    def in_columns_of(self, keys: np.ndarray, slots: np.ndarray) -> "Counts":
        """Return the counts of just these keys, given `slots` from `kernel.index_keys`."""
        places = self.keys.copy()
        kernel.look_up(places, slots)
        return Counts(keys, *sparse.keep_columns(*self.arrays, places.view(np.int32), len(self.columns)))

    def has_key(self, wanted: np.ndarray) -> np.ndarray:
        """Say which columns have one of these keys."""
        places = self.keys.copy()
        kernel.look_up(places, kernel.index_keys(wanted, slots_for(len(wanted))))
        return places > 0

    def by_frequency(self, kept: np.ndarray) -> "Counts":
        """Return the columns where `kept` is true, commonest first."""
        columns = np.flatnonzero(kept)
        columns = columns[commonest_first(self.keys[columns], self.frequencies[columns])]
        renumbered = np.zeros(len(self.keys), np.int32)
        renumbered[columns] = np.arange(1, len(columns) + 1)
        size = int(self.frequencies[columns].sum())
        return Counts(self.keys[columns], *sparse.keep_columns(*self.arrays, renumbered, size))

    def only(self, kept: np.ndarray) -> "Counts":
        """Return the columns where `kept` is true."""
        if kept.all():
            return self
        renumbered = np.cumsum(kept, dtype=np.int32) * kept
        size = int(self.frequencies[kept].sum())
        return Counts(self.keys[kept], *sparse.keep_columns(*self.arrays, renumbered, size))


def commonest_first(keys: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
    """Return the order of some n-grams. Those that are as common go by their keys, which say nothing of the rows."""
    rarity = (frequencies.max(initial=0) - frequencies).astype(np.uint64)
    return np.argsort(rarity << np.uint64(32) | keys)


def slots_for(columns: int) -> int:
    """Return the size of a hash table that this many columns leave at most a third full."""
    return 1 << max(6, (3 * columns).bit_length())


def count_ngrams(store: FeatureStore, ngrams: Ngrams) -> Counts:
    return counts_of(ngrams.keys_of(store))


def counts_of(parts: list[Keyed]) -> Counts:
    """Give every key a column, in order of first use. That order spells out the texts, so no model may keep it."""
    starts, counts = _starts(parts), np.concatenate([part.counts for part in parts])
    uses = np.empty(starts[-1], np.uint32)
    filled = 0
    while parts:  # Each part is freed once it has been copied.
        keys = parts.pop(0).keys
        uses[filled : filled + len(keys)] = keys
        filled += len(keys)
    keys, columns = interned(uses)
    return Counts(keys, starts, columns, counts)


def interned(uses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct keys in order of first use, and each use's place among them, which overwrites `uses`."""
    slots = np.zeros(slots_for(min(len(uses) // USUAL_USES_PER_KEY, MOST_EXPECTED_KEYS)), np.uint64)
    known, done, width = np.empty(len(slots) // 2, np.uint32), 0, 0
    while True:
        more, width = kernel.intern_keys(uses[done:], slots, known, width)
        done += more
        if done == len(uses):
            return known[:width].copy(), uses
        slots, known = kernel.index_keys(known, 2 * len(slots)), np.resize(known, len(slots))


def count_known(store: FeatureStore, ngrams: Ngrams, keys: np.ndarray, slots: np.ndarray) -> Counts:
    """Count the n-grams that have these keys, given `slots` from `kernel.index_keys`."""
    parts = ngrams.keys_of(store)
    places = np.concatenate([part.keys for part in parts])
    counts = np.concatenate([part.counts for part in parts])
    kernel.look_up(places, slots)
    as_they_are = np.arange(len(keys) + 1, dtype=np.int32)
    return Counts(keys, *sparse.keep_columns(_starts(parts), places, counts, as_they_are, len(places)))


@stored
def word_counts(store: FeatureStore) -> Counts:
    """Return the word 1-2-grams, which near-duplicates and several families share."""
    return count_ngrams(store, Ngrams())


def counts_for(store: FeatureStore, ngrams: Ngrams) -> Counts:
    usual = Ngrams(across_words=ngrams.across_words)  # That field means nothing where there are only words.
    return word_counts(store) if ngrams == usual else count_ngrams(store, ngrams)


def _starts(parts: list[Keyed]) -> np.ndarray:
    return np.concatenate([[0], *(part.lengths for part in parts)]).cumsum()
