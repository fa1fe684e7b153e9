"""Fitting a vocabulary to training rows: which n-grams stay, and what each is worth."""

import threading
import warnings
from dataclasses import dataclass
from typing import Literal

import numpy as np

from tellwhich.features.ngrams.counts import Counts, Ngrams, word_keys
from tellwhich.features.ngrams.vocabulary import Vocabulary

# Rare n-grams are dropped until a model is within both sizes.
MOST_COLUMNS = 600_000
MOST_WEIGHTS = 6_000_000


_WARNING_FILTERS = threading.Lock()  # They belong to the process, so folds in threads must take turns with them.


@dataclass(frozen=True)
class Weighting:
    """The settings that every n-gram family shares."""

    words: tuple[int, int] = (1, 2)
    characters: tuple[int, int] = (0, 0)
    values: Literal["binary", "count", "tfidf"] = "tfidf"
    normalise: Literal["none", "sample", "feature", "mean"] = "sample"
    top_k: int = 0  # Zero keeps all.
    select: Literal["f_classif", "chi2", "frequency"] = "f_classif"
    min_count: int = 1
    max_share: float = 1.0
    stop_words: tuple[str, ...] = ()  # The one word `english` stands for scikit-learn's list.
    keep_case: bool = False

    def ngrams(self) -> Ngrams:
        stop_words = self.stop_words
        if stop_words == ("english",):
            from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

            stop_words = tuple(ENGLISH_STOP_WORDS)
        stop_keys = word_keys(stop_words) if stop_words else ()
        # The weight of `e o` would tell in which order a training text had its words.
        return Ngrams(self.words, self.characters, self.keep_case, stop_keys, across_words=False)

    def least_count(self, frequencies: np.ndarray, outputs: int) -> int:
        """Return `min_count`, raised as far as the size of the model demands."""
        room = max(self.top_k, min(MOST_COLUMNS, max(20_000, MOST_WEIGHTS // outputs)))
        if len(frequencies) <= room:
            return self.min_count
        at_least = np.bincount(frequencies)[::-1].cumsum()[::-1]
        return max(self.min_count, min(int((at_least > room).sum()), len(at_least) - 1))

    def by_frequency(self, keys: np.ndarray, frequencies: np.ndarray, rows: int, least: int) -> Vocabulary:
        """Return a vocabulary over all the keys, with a scale of zero for those too rare or too common."""
        # The smoothed inverse document frequency, as scikit-learn defines it, worked out once per frequency.
        possible = np.arange(frequencies.max(initial=0) + 1)
        scale = np.log((1 + rows) / (1 + possible)) + 1 if self.values == "tfidf" else np.ones(len(possible))
        scale[(possible < max(1, least)) | (possible > self.max_share * rows)] = 0
        return Vocabulary(self.ngrams(), keys, scale.astype(np.float32)[frequencies], self.values, self.normalise)

    def vocabulary(
        self, counts: Counts, keepable: np.ndarray, rows: np.ndarray, targets: np.ndarray, least: int
    ) -> Vocabulary:
        """Return a vocabulary over all of the columns, learned from these rows alone, that uses only keepable ones."""
        frequencies = counts.frequencies_in(rows) * keepable
        vocabulary = self.by_frequency(counts.keys, frequencies, len(rows), least)
        scale = vocabulary.scale
        if 0 < self.top_k < np.count_nonzero(scale):
            merit = frequencies if self.select == "frequency" else self._merit(vocabulary, counts, rows, targets)
            scale[np.argsort(-np.where(scale > 0, merit, -1.0), kind="stable")[self.top_k :]] = 0
        if self.normalise == "feature" and len(scale):
            scale /= np.maximum(vocabulary.matrix(counts)[rows].max(axis=0).toarray().ravel(), 1)
        return vocabulary

    def _merit(self, vocabulary: Vocabulary, counts: Counts, rows: np.ndarray, targets: np.ndarray) -> np.ndarray:
        from sklearn import feature_selection

        test, matrix = getattr(feature_selection, self.select), vocabulary.matrix(counts)[rows]
        # A column that is constant in these rows has no statistic, and ranks last.
        with _WARNING_FILTERS, warnings.catch_warnings(action="ignore"):
            tests = [test(matrix, column)[0] for column in targets[rows].reshape(len(rows), -1).T]
        return np.nan_to_num(np.fmax.reduce(tests))
