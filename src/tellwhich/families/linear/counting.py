"""The one pass over a shard's texts, and the vocabulary that the shards of a fit agree on."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from tellwhich.base.progress import status
from tellwhich.data.shards import Shard
from tellwhich.data.targets import Targets, targets_of
from tellwhich.families.ngram import NgramFamily
from tellwhich.features.ngrams.counts import commonest_first, counts_for, interned
from tellwhich.features.ngrams.packing import packed_store
from tellwhich.features.ngrams.vocabulary import Vocabulary
from tellwhich.features.privacy.keeping import Keeping
from tellwhich.features.privacy.private_numbers import with_private_numbers_replaced
from tellwhich.features.side.columns import SideFeatures
from tellwhich.features.similarity.relations import Relations
from tellwhich.features.store import FeatureStore

MOST_KEYS = 6_000_000  # While counting, the rarest n-grams are forgotten beyond this many.
# An n-gram may be kept if unrelated texts share it. A shard that shows this by itself gives it both votes. Shards of
# the sample hold no near-duplicates of each other's texts, so each of those gives one vote to any other that it has.
VOTES_NEEDED = 2


@dataclass(frozen=True)
class CountedShard(ABC):
    """All that any fit needs of a shard. Its texts are not read again."""

    keeping: Keeping  # With the counts of its own rows, and then of any held-out rows of the sample.
    text_chains: np.ndarray
    side: np.ndarray
    targets: Targets  # Of its own rows.
    lone_vote: int  # For an n-gram that only one of its texts has.

    @abstractmethod
    def rows_to_learn_from(self, train: np.ndarray, scored: np.ndarray) -> np.ndarray:
        """`train` and `scored` are rows of the sample."""


@dataclass(frozen=True)
class ShardOfSample(CountedShard):
    rows: np.ndarray  # Their places in the sample.

    def rows_to_learn_from(self, train: np.ndarray, scored: np.ndarray) -> np.ndarray:
        return np.flatnonzero(np.isin(self.rows, train))


@dataclass(frozen=True)
class ShardOfRest(CountedShard):
    held_out: np.ndarray  # The places in the sample of the rows that follow its own.
    relations: Relations

    def rows_to_learn_from(self, train: np.ndarray, scored: np.ndarray) -> np.ndarray:
        size = len(self.targets)
        return self.relations.unrelated(np.arange(size), to=size + np.flatnonzero(np.isin(self.held_out, scored)))


@dataclass(frozen=True)
class Counting:
    """How every shard of a learner is counted."""

    family: NgramFamily
    side: SideFeatures
    classes: list[str]
    multi_label: bool
    seed: int

    def of_sample(
        self, store: FeatureStore, targets: Targets, text_chains: np.ndarray, rows: np.ndarray
    ) -> CountedShard:
        """Count some of the rows in memory, whose near-duplicates are all among them."""
        lone_vote = 1 if store.inputs.pairs is None else 0  # One text of a pair may be in any shard.
        return ShardOfSample(self._keeping(store), text_chains, self.side.matrix(store), targets, lone_vote, rows)

    def of_rest(self, shard: Shard, held_out: Shard, held_out_rows: np.ndarray) -> CountedShard:
        """Count rows from outside the sample. Any shard may hold their near-duplicates, as may the held-out rows."""
        both = Shard.concatenated([shard, held_out])
        store = packed_store(both.inputs)
        relations = Relations.of(store, both.groups)
        store = with_private_numbers_replaced(store, relations.text_chains, self.seed)
        targets = targets_of(shard.labels, self.classes, self.multi_label).with_origins(shard.origins)
        side = self.side.matrix(store)
        return ShardOfRest(
            self._keeping(store),
            relations.text_chains,
            side,
            targets,
            lone_vote=0,
            held_out=held_out_rows,
            relations=relations,
        )

    def _keeping(self, store: FeatureStore) -> Keeping:
        ngrams = self.family.ngrams()
        return Keeping.of(counts_for(store, ngrams), store, ngrams)


@dataclass(frozen=True)
class Ballot:
    """The n-grams that a shard votes for in one fit."""

    rows: int
    keys: np.ndarray
    frequencies: np.ndarray
    votes: np.ndarray


def ballot_of(shard: CountedShard, train: np.ndarray, scored: np.ndarray) -> Ballot:
    rows, counts = shard.rows_to_learn_from(train, scored), shard.keeping.counts
    frequencies = counts.frequencies_in(rows)
    votes = np.where(shard.keeping.columns(rows, shard.text_chains), VOTES_NEEDED, shard.lone_vote)
    voted_for = np.flatnonzero((frequencies > 0) & (votes > 0))
    return Ballot(len(rows), counts.keys[voted_for], frequencies[voted_for], votes[voted_for])


def _added_up(ballots: list[Ballot]) -> Ballot:
    keys, places = interned(np.concatenate([ballot.keys for ballot in ballots]))
    frequencies = np.bincount(places, np.concatenate([ballot.frequencies for ballot in ballots])).astype(np.int64)
    votes = np.bincount(places, np.concatenate([ballot.votes for ballot in ballots])).astype(np.int64)
    if len(keys) > MOST_KEYS:
        kept = frequencies > np.partition(frequencies, -MOST_KEYS // 2)[-MOST_KEYS // 2]
        keys, frequencies, votes = keys[kept], frequencies[kept], votes[kept]
    return Ballot(sum(ballot.rows for ballot in ballots), keys, frequencies, votes)


def vocabulary_of(ballots: Iterable[Ballot], family: NgramFamily, outputs: int) -> Vocabulary:
    """An n-gram's frequency leaves out the shards that gave it no vote, in which one text at most had it."""
    waiting: list[Ballot] = []  # Many are added up at once, since each addition goes over the whole total.
    for ballot in ballots:
        waiting.append(ballot)
        status(f"Counting n-grams: {sum(own.rows for own in waiting):,} rows")
        if sum(len(own.keys) for own in waiting[1:]) > MOST_KEYS:
            waiting = [_added_up(waiting)]
    total = _added_up(waiting)
    keys, frequencies, rows = total.keys, total.frequencies, total.rows
    elected = total.votes >= VOTES_NEEDED
    least = family.least_count(frequencies[elected], outputs)
    kept = np.flatnonzero(elected & (frequencies >= least))
    order = kept[commonest_first(keys[kept], frequencies[kept])]
    vocabulary = family.by_frequency(keys[order], frequencies[order], rows, least)
    in_use = vocabulary.scale > 0
    return vocabulary.only(in_use & (in_use.cumsum() <= (family.top_k or len(in_use))))
