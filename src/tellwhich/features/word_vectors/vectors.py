"""Words as numbers and as vectors. A model keeps hashes of its words, not the words."""

import random
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tellwhich.features.ngrams.words import both_ends, words
from tellwhich.features.privacy.phrases import shared_phrases, shuffled
from tellwhich.features.similarity.duplicates import find_duplicates
from tellwhich.features.store import FeatureStore

PADDING, UNKNOWN, FIRST_WORD = 0, 1, 2
POOLINGS: dict[str, Callable[..., np.ndarray]] = {"sum": np.sum, "mean": np.mean, "max": np.max}


def commonest_words(texts: Iterable[list[str]], most: int) -> list[str]:
    """Return the `most` commonest words, or all for zero."""
    return list(word_counts(texts))[: most or None]


def word_counts(texts: Iterable[list[str]]) -> dict[str, int]:
    """Return each word's count, the commonest first, in an order that owes nothing to where the words occur.

    In order of first use, the words that only one text has would spell that text out.
    """
    counts = Counter(word for text in texts for word in text)
    return {word: counts[word] for word in sorted(counts, key=lambda word: (-counts[word], _key(word), word))}


def shareable_sentences(texts: Sequence[str], seed: int) -> list[list[str]]:
    """Return each text's words, with nothing left that only it and its near-duplicates have: no word, and no order."""
    chains, sentences = find_duplicates(FeatureStore.of_texts(texts)).chains, list(map(words, texts))
    first_users: dict[str, int] = {}
    shared = set()
    for sentence, chain in zip(sentences, chains.tolist(), strict=True):
        for word in sentence:
            if first_users.setdefault(word, chain) != chain:
                shared.add(word)
    vocabulary, generator = sorted(shared), random.Random(seed)
    numbers = {word: number for number, word in enumerate(vocabulary)}
    numbered = [[numbers[word] for word in sentence if word in shared] for sentence in sentences]
    return [[vocabulary[number] for number in shuffled(text, generator)] for text in shared_phrases(numbered, chains)]


def _key(word: str) -> int:
    return zlib.crc32(word.encode(errors="replace"))


@dataclass(frozen=True, eq=False)
class WordIndex:
    keys: np.ndarray

    @classmethod
    def of(cls, vocabulary: list[str]) -> "WordIndex":
        return cls(np.array(list(map(_key, vocabulary)), np.uint32))

    @cached_property
    def _places(self) -> dict[int, int]:
        return {key: place for place, key in enumerate(self.keys.tolist(), FIRST_WORD)}

    def numbers(self, found: list[str]) -> list[int]:
        return [self._places.get(_key(word), UNKNOWN) for word in found]

    def tokens(self, texts: Sequence[str], max_tokens: int) -> list[list[int]]:
        return [self.numbers(both_ends(words(text), max_tokens)) or [UNKNOWN] for text in texts]

    def pair_tokens(
        self, texts: Sequence[str], pairs: Sequence[str], max_tokens: int
    ) -> list[tuple[list[int], list[int]]]:
        halves = zip(self.tokens(texts, max_tokens // 2), self.tokens(pairs, max_tokens // 2), strict=True)
        return [(first + second, [0] * len(first) + [1] * len(second)) for first, second in halves]


@dataclass(frozen=True, eq=False)
class WordVectors:
    index: WordIndex
    matrix: np.ndarray  # A row per word of the index.

    def pooled(self, texts: Sequence[str], pooling: str) -> np.ndarray:
        """Return the sum, mean or maximum of each text's known words' vectors; zeros where it has none."""
        pool = POOLINGS[pooling]
        vectors = np.zeros((len(texts), self.matrix.shape[1]), np.float32)
        for row, text in enumerate(texts):
            if known := [number - FIRST_WORD for number in self.index.numbers(words(text)) if number != UNKNOWN]:
                vectors[row] = pool(self.matrix[known].astype(np.float32), axis=0)
        return vectors
