"""What the two texts of a pair share. A saved model's weights depend on the order of these numbers."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from tellwhich.features.ngrams.words import spoken_words

WIDTH = 22  # Three shares for each of five units, and seven differences.
# A word's first letters stand in for its stem.
STEM_CHARACTERS = 5
SHORTEST_STEMMED_WORD = 4
_NEGATIONS = {"no", "not", "never", "t", "nobody", "nothing", "none", "without"}  # The `t` is that of "don't".


def overlap_features(firsts: Sequence[str], seconds: Sequence[str]) -> np.ndarray:
    """Return how much of each text the other holds, in several units, and how their lengths and numbers differ."""
    return np.array(list(map(_row, firsts, seconds)), float).reshape(len(firsts), WIDTH)


def _row(first_text: str, second_text: str) -> list[float]:
    first = spoken_words(first_text)
    second = spoken_words(second_text)
    values = []
    for first_units, second_units in zip(_units(first), _units(second), strict=True):
        values += _shares(first_units, second_units)
    return values + _differences(first, second)


def _units(words: list[str]) -> list[set[Any]]:
    spaced = " ".join(words)
    word_pairs = set(pairwise(words))
    word_triples = set(zip(words, words[1:], words[2:], strict=False))
    character_triples = {spaced[start : start + 3] for start in range(len(spaced) - 2)}
    stems = {word[:STEM_CHARACTERS] for word in words if len(word) >= SHORTEST_STEMMED_WORD}
    return [set(words), word_pairs, word_triples, character_triples, stems]


def _shares(first: set[Any], second: set[Any]) -> list[float]:
    """Return what both have as a share of the first, of the second, and of what either has."""
    shared = len(first & second)
    return [shared / max(1, len(first)), shared / max(1, len(second)), shared / max(1, len(first | second))]


def _differences(first: list[str], second: list[str]) -> list[float]:
    first_numbers = {word for word in first if word[0].isdigit()}
    second_numbers = {word for word in second if word[0].isdigit()}
    only_one_is_negated = _NEGATIONS.isdisjoint(first) != _NEGATIONS.isdisjoint(second)
    extra_words = len(first) - len(second)
    return [
        extra_words,
        abs(extra_words),
        min(len(first), len(second)),
        len(set(first) ^ set(second)),
        len(first_numbers ^ second_numbers),
        len(first_numbers & second_numbers),
        only_one_is_negated,
    ]
