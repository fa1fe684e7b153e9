"""A text's plain words: all but its long numbers, in no order. A model may keep these however rare they are."""

from functools import cache

import numpy as np

from tellwhich.data.inputs import Inputs
from tellwhich.features.ngrams import kernel, sparse
from tellwhich.features.ngrams.characters import PUNCTUATION, character_table
from tellwhich.features.ngrams.counts import Counts, Keyed, Ngrams, counts_of
from tellwhich.features.ngrams.packing import in_parts
from tellwhich.features.privacy.long_numbers import without_long_numbers


def plain_keys(inputs: Inputs, keep_case: bool = False) -> list[Keyed]:
    """As `Ngrams.keys_of`, for the plain words and punctuation marks."""
    arguments = Ngrams((1, 1), keep_case=keep_case).arguments

    def keys(data: bytes, offsets: np.ndarray) -> Keyed:
        return kernel.count_keys(without_long_numbers(data, offsets), offsets, *arguments)

    return in_parts(inputs, keys)


def plain_counts(inputs: Inputs, keep_case: bool = False) -> Counts:
    return inputs.derived(("plain words", keep_case), lambda: counts_of(plain_keys(inputs, keep_case)))


def share_plain_counts(original: Inputs, renumbered: Inputs) -> None:
    """Spare inputs that differ from the original only in their long numbers from being counted again."""
    renumbered.derived(("plain words", False), lambda: plain_counts(original))


def as_single_texts(inputs: Inputs) -> Inputs:
    """Return one text per row, so that a word has the same key in either text of a pair."""
    return inputs if inputs.pairs is None else inputs.derived("joined", lambda: Inputs(inputs.joined()))


def keys_of_words(words: list[str]) -> np.ndarray:
    return np.unique(Ngrams((1, 1)).keys_of(Inputs([" ".join(words)]))[0][1])


@cache
def punctuation_keys() -> np.ndarray:
    codes = np.flatnonzero(character_table() >> 24 == PUNCTUATION)
    return keys_of_words([chr(code) for code in codes.tolist()])


def word_columns(counts: Counts) -> np.ndarray:
    """Say which columns are words, and not punctuation."""
    return ~counts.has_key(punctuation_keys())


def bags(inputs: Inputs) -> np.ndarray:
    """Return a number per row that is equal for rows with the same set of plain words."""

    def compute() -> np.ndarray:
        counts = plain_counts(as_single_texts(inputs))
        return sparse.set_hashes(counts.starts, counts.columns, counts.keys, word_columns(counts))

    return inputs.derived("bags", compute)
