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
LEAST_ROOM_COLUMNS = 20_000  # However many outputs there are, so many columns are allowed.

_WARNING_FILTERS = threading.Lock()  # They belong to the process, so folds in threads must take turns with them.


def most_columns(outputs: int) -> int:
    return min(MOST_COLUMNS, max(LEAST_ROOM_COLUMNS, MOST_WEIGHTS // outputs))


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
        room = max(self.top_k, most_columns(outputs))
        if len(frequencies) <= room:
            return self.min_count
        # For each count from zero up, how many n-grams are at least that frequent.
        kept_by_count = np.bincount(frequencies)[::-1].cumsum()[::-1]
        first_that_fits = int(np.count_nonzero(kept_by_count > room))
        highest_count = len(kept_by_count) - 1  # Beyond it, nothing would be left.
        return max(self.min_count, min(first_that_fits, highest_count))

    def by_frequency(self, keys: np.ndarray, frequencies: np.ndarray, rows: int, least: int) -> Vocabulary:
        """Return a vocabulary over all the keys, with a scale of zero for those too rare or too common."""
        possible = np.arange(frequencies.max(initial=0) + 1)  # A scale is worked out once per frequency.
        if self.values == "tfidf":
            # The smoothed inverse document frequency, as scikit-learn defines it.
            scale_by_frequency = np.log((1 + rows) / (1 + possible)) + 1
        else:
            scale_by_frequency = np.ones(len(possible))
        too_rare = possible < max(1, least)
        too_common = possible > self.max_share * rows
        scale_by_frequency[too_rare | too_common] = 0
        scale = scale_by_frequency.astype(np.float32)[frequencies]
        return Vocabulary(self.ngrams(), keys, scale, self.values, self.normalise)

    def vocabulary(
        self, counts: Counts, keepable: np.ndarray, rows: np.ndarray, targets: np.ndarray, least: int
    ) -> Vocabulary:
        """Return a vocabulary over all of the columns, learned from these rows alone, that uses only keepable ones."""
        frequencies = counts.frequencies_in(rows) * keepable
        vocabulary = self.by_frequency(counts.keys, frequencies, len(rows), least)
        scale = vocabulary.scale  # It is changed in place.
        if 0 < self.top_k < np.count_nonzero(scale):
            merit = frequencies if self.select == "frequency" else self._merit(vocabulary, counts, rows, targets)
            merit = np.where(scale > 0, merit, -1.0)  # What is already dropped ranks last.
            best_first = np.argsort(-merit, kind="stable")
            scale[best_first[self.top_k :]] = 0
        if self.normalise == "feature" and len(scale):
            matrix = vocabulary.matrix(counts)[rows]
            column_peaks = matrix.max(axis=0).toarray().ravel()
            scale /= np.maximum(column_peaks, 1)
        return vocabulary

    def _merit(self, vocabulary: Vocabulary, counts: Counts, rows: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Return each column's test statistic; where rows can have several labels, its best for any of them."""
        from sklearn import feature_selection

        test = getattr(feature_selection, self.select)
        matrix = vocabulary.matrix(counts)[rows]
        label_columns = targets[rows].reshape(len(rows), -1).T
        statistics = []
        # A column that is constant in these rows has no statistic, and ranks last.
        with _WARNING_FILTERS, warnings.catch_warnings(action="ignore"):
            for labels in label_columns:
                statistic, _ = test(matrix, labels)
                statistics.append(statistic)
        return np.nan_to_num(np.fmax.reduce(statistics))
