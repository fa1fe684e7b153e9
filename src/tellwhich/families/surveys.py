"""The first pass over shards: which of their rows a fit may learn from, and which n-grams it may keep."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from tellwhich.data.inputs import Inputs
from tellwhich.families.ngram import NgramFamily
from tellwhich.features.long_numbers import with_private_numbers_replaced
from tellwhich.features.ngrams import counts_for
from tellwhich.features.plain_words import keepable_columns, plain_columns
from tellwhich.features.relations import Relations
from tellwhich.features.shards import Shard
from tellwhich.features.vocabulary import Vocabulary
from tellwhich.progress import status

MOST_KEYS = 6_000_000  # While counting, the rarest n-grams are forgotten beyond this many.
UNRELATED_TEXTS = 2  # How many must have an n-gram, unless it is a plain word.


@dataclass(frozen=True)
class Survey:
    rows: np.ndarray  # Those that may be learned from.
    replaced: Inputs | None  # The shard's inputs without their private numbers, if the family would read those.
    keys: np.ndarray
    frequencies: np.ndarray
    unrelated: np.ndarray  # For each key, how many texts are known to have it and to be unrelated to other shards'.


def survey_of_sample(shard: Shard, chains: np.ndarray, family: NgramFamily) -> Survey:
    """Survey some of the rows in memory, whose near-duplicates are all in this shard."""
    rows = np.arange(len(shard.inputs))
    keys, frequencies, keepable = _counted(shard.inputs.uncached(), rows, chains, family)
    return Survey(rows, None, keys, frequencies, np.where(keepable, UNRELATED_TEXTS, 1))


def survey_of_rest(shard: Shard, held: Shard, family: NgramFamily, seed: int) -> Survey:
    """Survey rows from outside the sample. Any other shard may hold their near-duplicates, and so may the held rows."""
    size, inputs = len(shard.inputs), Inputs.concatenated([shard.inputs, held.inputs])
    relations = Relations.of(inputs, shard.groups and shard.groups + (held.groups or []))
    rows = relations.unrelated(np.arange(size), to=np.arange(size, len(inputs)))
    replaced = None
    if family.reads_digits:
        inputs = with_private_numbers_replaced(inputs, relations.chains, seed)
        replaced = inputs.take(range(size))
    keys, frequencies, keepable = _counted(inputs, rows, relations.chains, family)
    return Survey(rows, replaced, keys, frequencies, UNRELATED_TEXTS * keepable)


def _counted(inputs: Inputs, rows: np.ndarray, chains: np.ndarray, family: NgramFamily) -> tuple[np.ndarray, ...]:
    ngrams = family.ngrams()
    counts = counts_for(inputs, ngrams)
    frequencies = counts.frequencies_in(rows)
    keepable = keepable_columns(counts, plain_columns(counts, inputs, ngrams), rows, chains)
    used = frequencies > 0
    return counts.keys[used], frequencies[used], keepable[used]


def vocabulary_of(surveys: Iterable[Survey], family: NgramFamily, outputs: int) -> Vocabulary:
    keys, frequencies, unrelated, rows = np.zeros(0, np.uint32), np.zeros(0, np.int64), np.zeros(0, np.int64), 0
    for survey in surveys:
        status(f"Counting n-grams: {rows:,} rows")
        keys, places = np.unique(np.r_[keys, survey.keys], return_inverse=True)
        frequencies = np.bincount(places, np.r_[frequencies, survey.frequencies]).astype(np.int64)
        unrelated = np.bincount(places, np.r_[unrelated, survey.unrelated]).astype(np.int64)
        rows += len(survey.rows)
        if len(keys) > MOST_KEYS:
            kept = frequencies > np.partition(frequencies, -MOST_KEYS // 2)[-MOST_KEYS // 2]
            keys, frequencies, unrelated = keys[kept], frequencies[kept], unrelated[kept]
    keys, frequencies = keys[unrelated >= UNRELATED_TEXTS], frequencies[unrelated >= UNRELATED_TEXTS]
    order = np.argsort(-frequencies, kind="stable")
    vocabulary = family.by_frequency(keys[order], frequencies[order], rows, family.least_count(frequencies, outputs))
    kept = vocabulary.scale > 0
    return vocabulary.only(kept & (kept.cumsum() <= (family.top_k or len(kept))))
