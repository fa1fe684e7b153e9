"""Rounds of learning, each from the work as it stood when the round began."""

from typing import NamedTuple

import numpy as np

from tellwhich.labelling.learning.findings import Findings, find, lesson_places
from tellwhich.labelling.learning.meanings import Meanings
from tellwhich.labelling.learning.pool import Pool, TermCounts
from tellwhich.labelling.learning.shares import frequent_texts
from tellwhich.labelling.work.coding import Coding
from tellwhich.labelling.work.texts import Texts
from tellwhich.teaching.matching import guesses_by_names

POOL_TEXTS = 10_000  # More would give hardly better picks, or narrower shares.
FIRST_POOL_TEXTS = 500  # Until so many texts have meanings, the model goes by words. Then the pool doubles, and again.
FEWEST_GROUPED_TEXTS = 1_000  # With fewer, a theme of one text in fifty would get no group.


class _NameGuesses(NamedTuple):
    """They are kept, since they change with the pool and the classes, and not with the answers."""

    basis: object
    guesses: np.ndarray


class Learner:
    """One thread calls `learn`. Any may read `pool` and `findings`, which are replaced and never changed."""

    def __init__(self, texts: Texts, meanings: Meanings) -> None:
        self.texts = texts
        self.meanings = meanings
        self.pool: Pool | None = None
        self.findings = Findings(revision=-1)
        self._counts = TermCounts(texts.written)
        self._frequent = frequent_texts(texts.copies)
        self._name_guesses: _NameGuesses | None = None

    def has_news(self, revision: int) -> bool:
        """Say whether another round would find anything else."""
        return self.pool is None or revision != self.findings.revision or self._extent(self.pool) != self._best_extent()

    def learn(self, coding: Coding, revision: int) -> None:
        taught = lesson_places(coding)
        pool = self._pool_with(taught)
        if len(coding.classes) < 2:
            self.findings = Findings(revision)
        else:
            self.findings = find(coding, revision, pool, taught, self._guesses_by_names(coding, pool))

    def pool_to_group(self) -> Pool | None:
        """Return the pool, unless it is about to have far more to group by."""
        pool = self.pool
        if pool is None or self.meanings.failure:
            return pool
        return pool if pool.views and pool.fair_texts >= min(len(self.texts), FEWEST_GROUPED_TEXTS) else None

    @staticmethod
    def _extent(pool: Pool) -> tuple[int, bool]:
        return pool.fair_texts, bool(pool.views)

    def _best_extent(self) -> tuple[int, bool]:
        """Return how many fair texts a pool can have now, and whether they have meanings."""
        most, embedded = min(len(self.texts), POOL_TEXTS), self.meanings.done
        if embedded >= most:
            return most, True
        if embedded < FIRST_POOL_TEXTS:
            return most, False
        doublings = int(np.log2(embedded / FIRST_POOL_TEXTS))
        return FIRST_POOL_TEXTS * 2**doublings, True

    def _pool_with(self, taught: np.ndarray) -> Pool:
        fair_texts, has_meanings = extent = self._best_extent()
        to_pick_among = np.arange(self.texts.reserved, min(len(self.texts), self.texts.reserved + fair_texts // 2))
        places = np.unique(np.concatenate([np.arange(fair_texts), to_pick_among, self._frequent, taught]))
        pool = self.pool
        if pool is None or self._extent(pool) != extent or not np.isin(places, pool.places).all():
            views = self.meanings.views(places) if has_meanings else []
            pool = self.pool = Pool.of(places, fair_texts, self._counts.of(places), views)
        return pool

    def _guesses_by_names(self, coding: Coding, pool: Pool) -> np.ndarray:
        descriptions = coding.descriptions
        basis = (pool, list(descriptions.items()), coding.multi_label)
        if self._name_guesses is None or self._name_guesses.basis != basis:
            guesses = guesses_by_names(descriptions, coding.multi_label, pool.views, len(pool))
            self._name_guesses = _NameGuesses(basis, guesses)
        return self._name_guesses.guesses
