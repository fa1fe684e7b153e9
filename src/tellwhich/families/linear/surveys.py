"""The first pass over shards: which of their rows a fit may learn from, and which n-grams it may keep."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from tellwhich.base.progress import status
from tellwhich.data.inputs import Inputs
from tellwhich.data.shards import Shard
from tellwhich.families.ngram import NgramFamily
from tellwhich.features.ngrams.counts import counts_for
from tellwhich.features.ngrams.vocabulary import Vocabulary
from tellwhich.features.privacy.keeping import Keeping
from tellwhich.features.privacy.private_numbers import with_private_numbers_replaced
from tellwhich.features.similarity.relations import Relations
from tellwhich.features.store import FeatureStore

MOST_KEYS = 6_000_000  # While counting, the rarest n-grams are forgotten beyond this many.
# A shard gives all the votes to an n-gram that it alone shows may be kept. It gives one to any other, if none of its
# texts can have a near-duplicate in another shard that votes so.
VOTES_NEEDED = 2


@dataclass(frozen=True)
class Survey:
    rows: np.ndarray  # Those that may be learned from.
    replaced: Inputs | None  # The shard's inputs without their private numbers, unless it has none left.
    keys: np.ndarray
    frequencies: np.ndarray
    votes: np.ndarray


def survey_of_sample(shard: Shard, text_chains: np.ndarray, family: NgramFamily) -> Survey:
    """Survey some of the rows in memory, whose near-duplicates are all in this shard."""
    rows = np.arange(len(shard.inputs))
    keys, frequencies, keepable = _counted(FeatureStore(shard.inputs), rows, text_chains, family)
    lone_vote = 1 if shard.inputs.pairs is None else 0  # One text of a pair may be in any shard.
    return Survey(rows, None, keys, frequencies, np.where(keepable, VOTES_NEEDED, lone_vote))


def survey_of_rest(shard: Shard, held: Shard, family: NgramFamily, seed: int) -> Survey:
    """Survey rows from outside the sample. Any other shard may hold their near-duplicates, and so may the held rows."""
    size, store = len(shard.inputs), FeatureStore(Inputs.concatenated([shard.inputs, held.inputs]))
    relations = Relations.of(store, shard.groups and shard.groups + (held.groups or []))
    rows = relations.unrelated(np.arange(size), to=np.arange(size, len(store)))
    store = with_private_numbers_replaced(store, relations.text_chains, seed)
    keys, frequencies, keepable = _counted(store, rows, relations.text_chains, family)
    return Survey(rows, store.inputs.take(range(size)), keys, frequencies, VOTES_NEEDED * keepable)


def _counted(
    store: FeatureStore, rows: np.ndarray, text_chains: np.ndarray, family: NgramFamily
) -> tuple[np.ndarray, ...]:
    ngrams = family.ngrams()
    counts = counts_for(store, ngrams)
    frequencies = counts.frequencies_in(rows)
    keepable = Keeping.of(counts, store, ngrams).columns(rows, text_chains)
    used = frequencies > 0
    return counts.keys[used], frequencies[used], keepable[used]


def vocabulary_of(surveys: Iterable[Survey], family: NgramFamily, outputs: int) -> Vocabulary:
    keys, frequencies, votes, rows = np.zeros(0, np.uint32), np.zeros(0, np.int64), np.zeros(0, np.int64), 0
    for survey in surveys:
        status(f"Counting n-grams: {rows:,} rows")
        keys, places = np.unique(np.r_[keys, survey.keys], return_inverse=True)
        frequencies = np.bincount(places, np.r_[frequencies, survey.frequencies]).astype(np.int64)
        votes = np.bincount(places, np.r_[votes, survey.votes]).astype(np.int64)
        rows += len(survey.rows)
        if len(keys) > MOST_KEYS:
            kept = frequencies > np.partition(frequencies, -MOST_KEYS // 2)[-MOST_KEYS // 2]
            keys, frequencies, votes = keys[kept], frequencies[kept], votes[kept]
    keys, frequencies = keys[votes >= VOTES_NEEDED], frequencies[votes >= VOTES_NEEDED]
    order = np.argsort(-frequencies, kind="stable")
    vocabulary = family.by_frequency(keys[order], frequencies[order], rows, family.least_count(frequencies, outputs))
    kept = vocabulary.scale > 0
    return vocabulary.only(kept & (kept.cumsum() <= (family.top_k or len(kept))))
