"""Groups of similar texts, for a person who has no classes yet."""

from dataclasses import dataclass

import numpy as np
from sklearn.cluster import KMeans
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from tellwhich.data.dataset import Dataset
from tellwhich.features.ngrams.terms import Terms
from tellwhich.labelling.learning.pool import Pool
from tellwhich.labelling.work.texts import Texts
from tellwhich.predictors.dense import unit_length

GROUPED_TEXTS = 4_000  # A theme of one text in a hundred has forty of them.
FEWEST_TEXTS_PER_GROUP = 3
WORD_DIMENSIONS = 50  # Without meanings, the words are boiled down to so many.
STARTS = 3  # Of k-means, which can settle on poor groups from one.
SHOWN_WORDS, SHOWN_EXAMPLES = 6, 4
TERM_CHARACTERS = 500_000


@dataclass(frozen=True)
class Group:
    share: float  # Of the rows.
    words: list[str]
    examples: list[int]  # The places of texts, from its centre outwards.


def groups_in(texts: Texts, pool: Pool, count: int) -> list[Group]:
    """Return up to so many groups, largest first."""
    places = np.arange(min(pool.fair_texts, GROUPED_TEXTS))
    vectors = _vectors(pool, len(places))
    count = max(1, min(count, len(places) // FEWEST_TEXTS_PER_GROUP, len(np.unique(vectors, axis=0))))
    clustering = KMeans(count, n_init=STARTS, random_state=0).fit(vectors)
    group_of_text = clustering.labels_
    distances = np.linalg.norm(vectors - clustering.cluster_centers_[group_of_text], axis=1)
    by_group = Dataset([texts.written[place] for place in places.tolist()], list(map(str, group_of_text)))
    telling = Terms(by_group, np.arange(len(by_group)), TERM_CHARACTERS).telling(2 * SHOWN_WORDS)

    groups = []
    for group in np.unique(group_of_text):
        members = places[group_of_text == group]
        inner_half = members[np.argsort(distances[members])][: max(SHOWN_EXAMPLES, len(members) // 2)]
        examples = inner_half[:: max(1, len(inner_half) // SHOWN_EXAMPLES)][:SHOWN_EXAMPLES]
        words = [term for term in telling[str(group)] if not ENGLISH_STOP_WORDS.issuperset(term.split())]
        share = texts.copies[members].sum() / texts.copies[places].sum()
        groups.append(Group(float(share), words[:SHOWN_WORDS], examples.tolist()))
    return sorted(groups, key=lambda own: -own.share)


def _vectors(pool: Pool, texts: int) -> np.ndarray:
    if pool.views:
        topical = pool.views[-1].embeddings[:texts]
        return unit_length(topical - topical.mean(axis=0))
    words = pool.words[:texts]
    shared = words[:, np.flatnonzero(np.bincount(words.indices) > 1)]
    if min(shared.shape) <= WORD_DIMENSIONS:
        return np.c_[shared.toarray(), np.ones(texts)]  # The ones stand in where no text shares a word.
    return unit_length(TruncatedSVD(WORD_DIMENSIONS, random_state=0).fit_transform(shared))
