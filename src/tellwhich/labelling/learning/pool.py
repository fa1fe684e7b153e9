"""The texts that the quick model looks at, as numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array, vstack
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer

from tellwhich.features.ngrams.words import both_ends, spoken_words
from tellwhich.teaching.matching import View, joined_vectors

CHARACTERS_READ = 2_000  # Of a longer text, both ends.
# How fast likeness falls with the distance between two meanings, and what shared words add to it.
MEANING_GAMMA, WORDS_WEIGHT = 1.0, 0.3
LEAST_SHARED_WORDS = 0.5  # A text is odd unless other texts have this much of its words.
BLOCK_ROWS = 2_000  # Of a product of sparse matrices, which is far larger than either.


def _terms(text: str) -> list[str]:
    words = spoken_words(both_ends(text, CHARACTERS_READ))
    return [*words, *map(" ".join, pairwise(words))]


_HASHER = HashingVectorizer(analyzer=_terms, alternate_sign=False, norm=None, dtype=np.float32)


class TermCounts:
    """Each text's words and pairs of words, which are counted once however many pools it is in."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.texts = texts
        self._counts = csr_array((0, _HASHER.n_features), dtype=np.float32)
        self._rows = np.full(len(texts), -1)

    def of(self, places: np.ndarray) -> csr_array:
        new = places[self._rows[places] < 0]
        if len(new):
            self._rows[new] = self._counts.shape[0] + np.arange(len(new))
            counted = _HASHER.transform([self.texts[place] for place in new.tolist()])
            self._counts = vstack([self._counts, csr_array(counted)], format="csr")
        return self._counts[self._rows[places]]


@dataclass(frozen=True, eq=False)
class Pool:
    """The first texts of the draw, which are a fair sample, and then any others that the model needs."""

    places: np.ndarray  # Sorted.
    fair_texts: int
    words: csr_array  # TF-IDF, of unit length.
    views: list[View]  # Empty until the encoders have done enough, or where there are none.
    meanings: np.ndarray | None  # The views as one vector of unit length.

    @classmethod
    def of(cls, places: np.ndarray, fair_texts: int, counts: csr_array, views: list[View]) -> "Pool":
        words = csr_array(TfidfTransformer(sublinear_tf=True).fit_transform(counts), dtype=np.float32)
        return cls(places, fair_texts, words, views, joined_vectors(views) if views else None)

    def __len__(self) -> int:
        return len(self.places)

    def rows_of(self, places: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.places, places)

    def likeness_to(self, rows: np.ndarray) -> np.ndarray:
        """Return how alike each text is to each of these: a kernel, with a row for each text."""
        likeness = np.empty((len(self), len(rows)), np.float32)
        their_words = self.words[rows].T.tocsr()
        for start in range(0, len(self), BLOCK_ROWS):
            block = slice(start, start + BLOCK_ROWS)
            likeness[block] = (self.words[block] @ their_words).toarray()
            if self.meanings is not None:
                cosines = self.meanings[block] @ self.meanings[rows].T
                likeness[block] = WORDS_WEIGHT * likeness[block] + np.exp(MEANING_GAMMA * (cosines - 1))
        return likeness

    def are_odd(self, rows: np.ndarray) -> np.ndarray:
        """Say which texts are like gibberish. A model is unsure of those, but learns nothing from their labels."""
        is_shared = np.bincount(self.words.indices, minlength=self.words.shape[1]) > 1
        own = self.words[rows].astype(bool)
        words = (own.sum(axis=1) + 1) / 2  # Nearly half of a text's terms are pairs.
        return own @ is_shared.astype(np.float32) < LEAST_SHARED_WORDS * words
