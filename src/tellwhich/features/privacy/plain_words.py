"""A text's plain words: all but its long numbers, in no order. A model may keep these however rare they are."""

from functools import cache

import numpy as np

from tellwhich.base.normalising import normalised
from tellwhich.data.inputs import Inputs
from tellwhich.features.ngrams import kernel, sparse
from tellwhich.features.ngrams.characters import PUNCTUATION, character_table
from tellwhich.features.ngrams.counts import Counts, Keyed, Ngrams, counts_of
from tellwhich.features.ngrams.packing import in_parts
from tellwhich.features.privacy.long_numbers import without_long_numbers
from tellwhich.features.store import FeatureStore, stored


def plain_keys(store: FeatureStore, keep_case: bool = False) -> list[Keyed]:
    """As `Ngrams.keys_of`, for the plain words and punctuation marks."""
    arguments = Ngrams((1, 1), keep_case=keep_case).arguments

    def keys(data: np.ndarray, offsets: np.ndarray) -> Keyed:
        return Keyed(*kernel.count_keys(without_long_numbers(data, offsets), offsets, *arguments))

    return in_parts(store, keys)


def plain_counts(store: FeatureStore, keep_case: bool = False) -> Counts:
    return _plain_counts(store, keep_case)


@stored
def _plain_counts(store: FeatureStore, keep_case: bool) -> Counts:
    return counts_of(plain_keys(store, keep_case))


def with_same_plain_words(store: FeatureStore, renumbered: Inputs) -> FeatureStore:
    """Return a store for inputs that differ only in their long numbers, and so need not be counted again."""
    other = FeatureStore(renumbered)
    other.copy_from(store, _plain_counts)
    return other


def as_single_texts(store: FeatureStore) -> FeatureStore:
    """Return one text per row, so that a word has the same key in either text of a pair."""
    return store if store.inputs.pairs is None else _joined_pairs(store)


@stored
def _joined_pairs(store: FeatureStore) -> FeatureStore:
    return FeatureStore.of_texts(store.inputs.joined())


def keys_of_words(words: list[str]) -> np.ndarray:
    # Each is normalised by itself, since one long text would have a table built for its stacks of marks.
    text = FeatureStore.of_texts([" ".join(map(normalised, words))])
    return np.sort(Ngrams((1, 1)).keys_of(text)[0].keys)


@cache
def punctuation_keys() -> np.ndarray:
    codes = np.flatnonzero(character_table() >> 24 == PUNCTUATION)
    return keys_of_words([chr(code) for code in codes.tolist()])


def word_columns(counts: Counts) -> np.ndarray:
    """Say which columns are words, and not punctuation."""
    return ~counts.has_key(punctuation_keys())


@stored
def bags(store: FeatureStore) -> np.ndarray:
    """Return a number per row that is equal for rows with the same set of plain words."""
    counts = plain_counts(as_single_texts(store))
    return sparse.set_hashes(counts.starts, counts.columns, counts.keys, word_columns(counts))
