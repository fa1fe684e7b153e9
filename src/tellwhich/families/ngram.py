"""What all n-gram families share: counting once, and a vocabulary per fold."""

import math
import time
from dataclasses import dataclass
from typing import Any

import numpy as np

from tellwhich.base.deadline import Skipped
from tellwhich.base.errors import InputError
from tellwhich.base.settings import require_within
from tellwhich.base.threads import thread_count
from tellwhich.families.protocol import Family, Fit, Job, Learner, SideSettings
from tellwhich.features.ngrams.counts import count_ngrams, counts_for
from tellwhich.features.ngrams.vocabulary import Vocabulary
from tellwhich.features.ngrams.weighting import Weighting
from tellwhich.features.privacy.keeping import Keeping

MOST_ENTRIES = 120_000_000  # In a count matrix made under a budget; each takes five bytes, twice over.
PROBE_ROWS = 200  # Counted to forecast the time and memory that all will take.
FEWEST_PROBED_ROWS = 5 * PROBE_ROWS  # A smaller job gets no forecast.
FITS_AT_ONCE = 4


@dataclass(frozen=True)
class NgramFamily(SideSettings, Weighting, Family):
    def __post_init__(self) -> None:
        require_within(self, max_share=(1e-6, 1))
        if not self.words[1] and not self.characters[1]:
            raise InputError("Both words and characters are set to 0.", "Give one of them a range such as 1-2.")

    def passes(self) -> float:
        """Return roughly how many passes over the counts one fit makes."""
        return 3

    def planned(self, job: Job, fits: int) -> list[Family]:
        if math.isinf(job.deadline.at) or len(job) < FEWEST_PROBED_ROWS:
            return [self]
        probe = job.store.take(range(0, len(job), len(job) // PROBE_ROWS))
        count_ngrams(probe, self.ngrams())  # Only to warm up.
        started = time.perf_counter()
        counts = count_ngrams(probe, self.ngrams())
        probe_seconds = time.perf_counter() - started
        if len(counts.columns) * len(job) / len(probe) > MOST_ENTRIES:
            raise Skipped("its n-grams would take too much memory")
        counting_seconds = probe_seconds * len(job) / len(probe)
        # A pass costs about a tenth of what counting does, and as much again for every ten outputs.
        pass_seconds = counting_seconds / 10 * (1 + job.outputs / 10)
        fits_in_turn = math.ceil(fits / min(FITS_AT_ONCE, thread_count()))
        job.deadline.require(counting_seconds + pass_seconds * self.passes() * fits_in_turn)
        return [self]

    def learner(self, job: Job) -> Learner:
        return NgramLearner(self, job)

    def fit(self, learner: "NgramLearner", train: np.ndarray, scored: np.ndarray) -> Fit:
        raise NotImplementedError

    def space(self, trial: Any) -> dict[str, Any]:
        longest_words = trial.suggest_int("longest_word_ngram", 1, 3)
        with_characters = trial.suggest_categorical("with_characters", [False, True])
        top_k_choices = [5_000, 20_000, 50_000] if self.top_k else [20_000, 100_000, 0]
        return {
            "words": (1, longest_words),
            "characters": (2, 5) if with_characters else (0, 0),
            "min_count": trial.suggest_int("min_count", 1, 3),
            "top_k": trial.suggest_categorical("top_k", top_k_choices),
        }


class NgramLearner(Learner):
    threads = FITS_AT_ONCE

    def __init__(self, family: NgramFamily, job: Job) -> None:
        self.family = family
        self.job = job
        ngrams = family.ngrams()
        counts = counts_for(job.store, ngrams)
        job.deadline.check()
        # What is private or too rare in all the rows is so in any fold, so dropping it now changes no fit.
        every_row = np.arange(len(job))
        keepable = Keeping.of(counts, job.store, ngrams).columns(every_row, job.relations.text_chains)
        self.least_count = family.least_count(counts.frequencies[keepable], job.outputs)
        self.counts = counts.by_frequency(keepable & (counts.frequencies >= self.least_count))
        self.keeping = Keeping.of(self.counts, job.store, ngrams)
        self.side = family.side(job)
        self.side_matrix = self.side.matrix(job.store)

    def vocabulary(self, train: np.ndarray) -> Vocabulary:
        keepable = self.keeping.columns(train, self.job.relations.text_chains)
        return self.family.vocabulary(self.counts, keepable, train, self.job.targets.labels, self.least_count)

    def selected(self, train: np.ndarray) -> tuple[Vocabulary, Any]:
        """Return the vocabulary without its dropped n-grams, and all rows' values as a SciPy matrix."""
        vocabulary = self.vocabulary(train)
        kept = vocabulary.scale > 0
        vocabulary = vocabulary.only(kept)
        return vocabulary, vocabulary.matrix(self.counts.only(kept))

    def fit(self, train: np.ndarray, scored: np.ndarray) -> Fit:
        self.job.deadline.check()
        return self.family.fit(self, train, scored)
