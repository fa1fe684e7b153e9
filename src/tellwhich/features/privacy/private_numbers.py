"""Replacing the long numbers that only one text has, before any family reads them."""

import numpy as np
from numpy import ndarray, uint64

from tellwhich.base.compiling import compiled
from tellwhich.data.folds import distinct, regrouped
from tellwhich.data.texts import PackedTexts, packed_in_nfc
from tellwhich.features.ngrams.sparse import scrambled
from tellwhich.features.privacy.long_numbers import FEWEST_DIGITS, find_numbers, find_words, with_random_digits
from tellwhich.features.privacy.plain_words import bags, with_same_plain_words
from tellwhich.features.store import FeatureStore

# A word such as `404` is a code, whatever stands beside it, if so many unrelated texts use it, and such a share of
# those with long numbers. The share is well above what random groups of three digits reach.
CODE_TEXTS, CODE_SHARE = 5, 0.02
WORD_SEED_BITS = 31  # The run's seed, of 32 bits, goes above them.


def with_private_numbers_replaced(
    store: FeatureStore, text_chains: ndarray, seed: int, repeatably: bool = False
) -> FeatureStore:
    """Return the inputs with random digits in each long number that only one text and its near-duplicates have.

    `text_chains` is as in `Relations`. To a model, the new number is as unknown as the next text's will be.
    `repeatably` gives a text the same digits wherever it stands, so that its embedding can be found in the cache. Texts
    that differ only in their numbers then become copies.
    """
    inputs = store.inputs
    texts = packed_in_nfc(inputs.every_text())
    data, numbers = texts.data, find_numbers(texts.data, texts.offsets)
    if not len(numbers):
        return store
    owners = text_chains.T.ravel()[numbers[:, 0]]
    first_uses = regrouped(_hashes(data, numbers))
    private = _owner_counts(first_uses, owners) == 1

    words = find_words(data, numbers)
    number_of_word = words[:, 0]
    texts_with_word = _owner_counts(regrouped(_hashes(data, words)), owners[number_of_word])
    fewest_texts = max(CODE_TEXTS, CODE_SHARE * len(distinct(owners)))
    is_code = (texts_with_word >= fewest_texts) & (words[:, 2] - words[:, 1] >= FEWEST_DIGITS)

    chosen = private[number_of_word] & ~is_code
    if not chosen.any():
        return store
    seeds = _word_seeds(number_of_word, first_uses)
    if repeatably:
        seeds = _seeds_by_text(store, numbers[number_of_word, 0])[seeds]
    seeds += seed << WORD_SEED_BITS
    redrawn = PackedTexts(with_random_digits(data, words[chosen], seeds[chosen]), texts.offsets, known_nfc=True)
    pairs = None if inputs.pairs is None else redrawn[len(inputs) :]
    return with_same_plain_words(store, inputs.reworded(redrawn[: len(inputs)], pairs))


def _word_seeds(number_of_word: ndarray, first_uses: ndarray) -> ndarray:
    """Return the place of each word in its number's first use, so that copies stay copies and no digit plays a part."""
    first_words = np.searchsorted(number_of_word, np.arange(len(first_uses)))
    place_in_number = np.arange(len(number_of_word)) - first_words[number_of_word]
    return first_words[first_uses[number_of_word]] + place_in_number


def _seeds_by_text(store: FeatureStore, text_of_word: ndarray) -> ndarray:
    """Return a seed for each word of a number, from its row's plain words and its place among its text's digits."""
    place_in_text = np.arange(len(text_of_word)) - np.searchsorted(text_of_word, text_of_word)
    of_row = (bags(store) >> uint64(64 - WORD_SEED_BITS + 1)).astype(np.int64)
    return of_row[text_of_word % len(store)] + place_in_text


@compiled
def _hashes(data: ndarray, spans: ndarray) -> ndarray:
    hashes = np.zeros(len(spans), np.uint64)
    for span in range(len(spans)):
        for at in range(spans[span, 1], spans[span, 2]):
            hashes[span] = scrambled(hashes[span] + uint64(data[at]))
    return hashes


def _owner_counts(first_uses: ndarray, owners: ndarray) -> ndarray:
    """Return, for each use of something, how many different owners use the same thing."""
    width = owners.max() + 1
    things = distinct(first_uses * width + owners) // width
    return np.bincount(things)[first_uses]
