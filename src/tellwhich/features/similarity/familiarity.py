"""Telling texts that are unlike anything in training: gibberish, another language, nothing at all."""

import string
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from tellwhich.data.folds import distinct
from tellwhich.evaluation.metrics import Outcome
from tellwhich.evaluation.probabilities import probabilities_of
from tellwhich.features.ngrams import kernel, sparse
from tellwhich.features.ngrams.counts import slots_for
from tellwhich.features.privacy.plain_words import (
    as_single_texts,
    keys_of_words,
    plain_counts,
    plain_keys,
    punctuation_keys,
)
from tellwhich.features.store import FeatureStore

FAMILIAR, ODD, FOREIGN = range(3)  # Odd is under the cut, and foreign under half of it.
SAMPLE_WORDS, FEWEST_SAMPLE_ROWS = 200_000, 2000  # Enough to know the usual words, in a small part of the file.
COMMON_ONE_IN = 500  # A word earns full credit if one text in this many has it.
HIGHEST_CUT = 0.6
# The cut is the higher of two shares of two percentiles. The second holds where some training rows are odd themselves.
CUT_RULES = ((0.85, 1), (0.5, 20))
STOCK_ANSWER_ROWS = 5  # A text with no words, such as `n/a`, is familiar if this many training rows were the same.
DOUBT = 5.0  # The evidence of about ten held-out rows, which is what it takes to earn half of the trust.
LEAST_TRUST = 0.05  # Above zero, so that equally common classes stay in the model's order.


@cache
def _sign_keys() -> np.ndarray:
    """Return the keys of what says nothing of language or subject: punctuation, lone letters, short numbers."""
    numbers = [*string.digits, *(f"{number:02}" for number in range(100))]
    return distinct(np.concatenate([punctuation_keys(), keys_of_words([*string.ascii_lowercase, *numbers])]))


@dataclass(frozen=True, eq=False)
class KnownWords:
    """A text's familiarity is the mean credit of its distinct words: 0 for a new word, up to 1 for a common one."""

    keys: np.ndarray  # Sorted.
    credits: np.ndarray
    cut: float
    stock_answers: np.ndarray  # Hashes of the sets of signs that often stood alone in training.
    shares: np.ndarray  # Each class's share of the training rows: all that is known of a text that says nothing.
    trust: tuple[float, ...]  # For each degree of strangeness, how far to move from the shares to the model's view.

    def __post_init__(self) -> None:
        if self.keys.dtype != np.uint32 or self.keys.ndim != 1 or self.credits.shape != self.keys.shape:
            raise ValueError("familiarity needs one credit for each 32-bit key")

    @classmethod
    def fit(cls, store: FeatureStore, distinct_rows: np.ndarray, shares: np.ndarray) -> tuple["KnownWords", np.ndarray]:
        """Learn from the distinct rows. Also return how strange each row would be if it had not been among them."""
        counts = plain_counts(as_single_texts(store))
        step = min(len(counts.columns) // SAMPLE_WORDS, len(distinct_rows) // FEWEST_SAMPLE_ROWS) + 1
        sample = distinct_rows[::step]
        frequencies = counts.frequencies_in(sample)
        is_word = ~counts.has_key(_sign_keys())
        common = np.log1p(max(1, len(sample) / COMMON_ONE_IN))

        def credits_without(own_uses: int) -> np.ndarray:
            return np.minimum(1, np.log1p(np.maximum(frequencies - own_uses, 0)) / common).astype(np.float32)

        credits = credits_without(0)
        means = sparse.row_means(counts.starts, counts.columns, credits, is_word)
        means[sample] = sparse.row_means(counts.starts, counts.columns, credits_without(1), is_word)[sample]
        wordless = np.isnan(means)
        signs = sparse.set_hashes(counts.starts, counts.columns, counts.keys, ~is_word)
        answers, uses = np.unique(signs[wordless & (signs != 0)], return_counts=True)
        stock_answers = answers[uses >= STOCK_ANSWER_ROWS]
        known = np.flatnonzero(is_word & (frequencies > 0))
        known = known[np.argsort(counts.keys[known])]
        cut = _cut(means[sample][~wordless[sample]])
        fitted = cls(counts.keys[known], credits[known].astype(np.float16), cut, stock_answers, shares, trust=())
        return fitted, fitted._strangeness(means, signs)

    def calibrated(self, held_out: Outcome, strangeness: np.ndarray) -> "KnownWords":
        """Trust the model on strange texts as far as minimises its squared error on the held-out ones."""
        assert held_out.probabilities is not None
        trust = [1.0]
        for degree in (ODD, FOREIGN):
            rows = strangeness == degree
            said, true = held_out.probabilities[rows] - self.shares, held_out.take(rows).has_label() - self.shares
            trust.append(float(np.clip((said * true).sum() / ((said**2).sum() + DOUBT), LEAST_TRUST, 1)))
        return replace(self, trust=tuple(trust))

    def distrustful(self) -> "KnownWords":
        """Where no held-out row has shown how the model does on strange texts, trust it least."""
        return replace(self, trust=(1.0, LEAST_TRUST, LEAST_TRUST))

    def tempered(self, store: FeatureStore, logits: np.ndarray, multi_label: bool) -> tuple[np.ndarray, np.ndarray]:
        """Return the probabilities, drawn towards the shares in unfamiliar rows, and which rows those are."""
        probabilities, strangeness = probabilities_of(logits, multi_label), self.strangeness(store)
        unfamiliar = strangeness != FAMILIAR
        trust = np.take(self.trust, strangeness[unfamiliar])[:, None]
        probabilities[unfamiliar] = self.shares + trust * (probabilities[unfamiliar] - self.shares)
        return probabilities, unfamiliar

    def strangeness(self, store: FeatureStore) -> np.ndarray:
        slots, keys, credits, is_word = self._table
        found = []
        for lengths, places, _ in plain_keys(as_single_texts(store)):
            kernel.look_up(places, slots)
            starts = np.r_[0, lengths.cumsum()]
            means = sparse.row_means(starts, places, credits, is_word)
            found.append(self._strangeness(means, sparse.set_hashes(starts, places, keys, ~is_word)))
        return np.concatenate(found)

    @cached_property
    def _table(self) -> tuple[np.ndarray, ...]:
        """Slots, and for each place in them its key, credit and whether it is a word. Place 0 is any new word."""
        keys = np.concatenate([np.zeros(1, np.uint32), self.keys, _sign_keys()])
        credits = np.concatenate([[0], self.credits, np.zeros(len(_sign_keys()))]).astype(np.float32)
        is_word = np.arange(len(keys)) <= len(self.keys)
        return kernel.index_keys(keys[1:], slots_for(len(keys))), keys, credits, is_word

    def _strangeness(self, means: np.ndarray, signs: np.ndarray) -> np.ndarray:
        strangeness = np.full(len(means), FAMILIAR)
        strangeness[means < self.cut] = ODD
        strangeness[means < self.cut / 2] = FOREIGN
        wordless = np.flatnonzero(np.isnan(means))
        strangeness[wordless] = np.where(np.isin(signs[wordless], self.stock_answers), FAMILIAR, FOREIGN)
        return strangeness


def _cut(means: np.ndarray) -> float:
    """Return a familiarity well below that of nearly all training rows; zero if they often have no word in common."""
    if not len(means):
        return 0.0
    return min(HIGHEST_CUT, max(share * float(np.percentile(means, percentile)) for share, percentile in CUT_RULES))
