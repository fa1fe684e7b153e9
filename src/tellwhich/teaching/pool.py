"""The job that a course works on: the labelled rows, and then a pool of unlabelled ones."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tellwhich.data.dataset import Dataset, Rows
from tellwhich.data.folds import firsts, regrouped
from tellwhich.data.inputs import Inputs
from tellwhich.families.protocol import Job
from tellwhich.features.ngrams.packing import packed_store
from tellwhich.features.privacy.plain_words import bags
from tellwhich.features.privacy.private_numbers import with_private_numbers_replaced
from tellwhich.features.similarity.relations import Relations
from tellwhich.features.store import FeatureStore


@dataclass(frozen=True)
class Pool:
    job: Job
    texts: np.ndarray  # The places of the user's unlabelled rows. Any made-up texts follow them.
    offered: int  # How many different unlabelled texts there were to choose from.


def pool_of(data: Dataset, most_rows: int, made_up: Sequence[str], seed: int) -> Pool:
    """Return a sample of the unlabelled texts that differ from each other and from the labelled ones."""
    different = _different_rows(data)
    sample = data.unlabelled_rows.take(different[:most_rows])
    parts = [data.rows, sample]
    if made_up:
        blank_features = {name: [""] * len(made_up) for name in data.inputs.features}
        inputs = Inputs(list(made_up), features=blank_features, clean=data.inputs.clean)
        parts.append(Rows(inputs, np.zeros(len(made_up), np.int64)))
    rows = Rows.concatenated(parts)

    store = packed_store(rows.inputs)
    relations = Relations.of(store, rows.groups)
    store = with_private_numbers_replaced(store, relations.text_chains, seed, repeatably=True)
    targets = data.targets().followed_by_unlabelled(len(rows) - len(data))
    job = Job(store, targets, relations, seed, descriptions=data.descriptions)
    end_of_texts = len(data) + len(sample)
    return Pool(job, np.arange(len(data), end_of_texts), len(different))


def _different_rows(data: Dataset) -> np.ndarray:
    """The order is that of a hash of each text's words, so that a sample stays the same, and cached, as labels come."""
    hashes = bags(FeatureStore(data.unlabelled_rows.inputs))
    first_copies = firsts(regrouped(hashes)) if len(hashes) else np.zeros(0, np.int64)
    if len(data):
        first_copies = first_copies[~np.isin(hashes[first_copies], bags(FeatureStore(data.inputs)))]
    return first_copies[np.argsort(hashes[first_copies])]
