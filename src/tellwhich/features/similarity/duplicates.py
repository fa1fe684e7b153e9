"""Finding rows that are copies or near-copies of each other.

Two texts are near-duplicates when they have the same words apart from long numbers. They also are when they share half
of their word 1-2-grams, and half of their rare ones. A signature or template is not rare, so sharing one is not enough.
A mailing, which is one text sent many times with another name, is too frequent to be rare. Its rows must share more.
"""

from dataclasses import dataclass

import numpy as np
from numpy import ndarray, uint64

from tellwhich.base.compiling import compiled, inlined
from tellwhich.base.threads import side_by_side
from tellwhich.data.folds import firsts, regrouped
from tellwhich.data.texts import sizes_of
from tellwhich.features.ngrams import sparse
from tellwhich.features.ngrams.counts import Counts, word_counts
from tellwhich.features.ngrams.instructions import prefetch
from tellwhich.features.ngrams.kernel import LOW
from tellwhich.features.ngrams.packing import fingerprints
from tellwhich.features.privacy.plain_words import as_single_texts, bags
from tellwhich.features.store import FeatureStore, stored

SIMILARITY = 0.5
MAILING_SIMILARITY = 0.7  # What is left of a ten-word text when one word is another.
PROBES = 4  # How many of a row's rare n-grams are followed to other rows, and the most links that it makes.
DEPTH = 8  # How many rows each is followed to, since the last that had it may overlap too little.
# An n-gram is rare if at most one text in fifty has it, within these bounds on the number of texts.
RARE_ONE_IN, FEWEST_RARE_TEXTS, MOST_RARE_TEXTS = 50, 6, 40
FORM_ONE_IN = 20  # Wording that fills over one text in this many is a form, which new texts will follow too.
# What an n-gram does in a search for links. Two rows must share enough of all their n-grams, and enough of those that
# are not boilerplate. Only the probed ones are followed to other rows.
BOILERPLATE, UNPROBED, PROBED = range(3)
MARKED = 4  # Added to the role of each n-gram of the row in hand. In the same byte, it costs no further trip to memory.


@dataclass(frozen=True, eq=False)
class Duplicates:
    """Texts that each resemble the next form a chain. A long one is cut up, or no part of it could be held out."""

    originals: ndarray  # For each row, the first of its set of near-duplicates.
    cuts: ndarray  # Pairs of originals whose sets were parted by a cut.
    chains: ndarray  # As `originals`, but with no cuts, and joining a form's rows if they all say the same.


@stored
def exact_copies(store: FeatureStore) -> ndarray:
    """Return, for each row, the first that differs from it only in case, spacing and punctuation."""
    return regrouped(fingerprints(store))


@stored
def find_duplicates(store: FeatureStore) -> Duplicates:
    return _find(as_single_texts(store))


def form_rows(store: FeatureStore) -> ndarray:
    """Say which rows follow a form. That alone makes them no duplicates."""
    single = as_single_texts(store)
    _, in_form = _by_words(single)
    return in_form[exact_copies(single)]


@stored
def _by_words(store: FeatureStore) -> tuple[ndarray, ndarray]:
    """Return, for each row that is no exact copy, the first with its plain words, and whether those are a form's."""
    different, same_words = firsts(exact_copies(store)), np.arange(len(store))
    same_words[different] = different[regrouped(bags(store)[different])]
    return same_words, np.bincount(same_words)[same_words] > max(FEWEST_RARE_TEXTS, len(different) // FORM_ONE_IN)


def _find(store: FeatureStore) -> Duplicates:
    everything = np.arange(len(store))
    counts, by_words = side_by_side(lambda: word_counts(store), lambda: _by_words(store))
    same_words, in_form = by_words
    # Of rows with the same plain words, the first stands for all in the search. A form's rows stand for themselves.
    stand_ins = np.where(in_form, everything, same_words)[exact_copies(store)]
    searched = firsts(stand_ins)
    frequencies = counts.frequencies_in(searched)
    common = frequencies > np.clip(len(searched) // RARE_ONE_IN, FEWEST_RARE_TEXTS, MOST_RARE_TEXTS)
    largest_mailing = len(searched) // FORM_ONE_IN

    roles = np.select([common, frequencies == 1], [BOILERPLATE, UNPROBED], PROBED).astype(np.uint8)
    rare_links, mailing_links = side_by_side(
        lambda: _links(counts.starts, counts.columns, counts.keys, roles, searched, SIMILARITY),
        lambda: _mailing_links(counts, frequencies, common, searched, largest_mailing),
    )
    links = np.concatenate([rare_links, mailing_links])
    originals = _joined(everything.copy(), links, max(MOST_RARE_TEXTS, largest_mailing))
    linked_sets = originals[links]
    cuts = linked_sets[linked_sets[:, 0] != linked_sets[:, 1]]

    # Chains also follow the links that were cut, and those within a form.
    worded_form_rows = np.flatnonzero(in_form & (bags(store) != 0))
    further_links = [cuts, _uniform_forms(counts, common, worded_form_rows, same_words)]
    if largest_mailing < MOST_RARE_TEXTS:  # In a small file, what counts as a form may be one person's letter.
        further_links.append(_mailing_links(counts, frequencies, common, searched[~in_form[searched]], MOST_RARE_TEXTS))
    chains = _joined(originals.copy(), np.concatenate(further_links), len(store))
    missing = sizes_of(store.inputs.texts) == 0
    stand_ins[missing] = everything[missing]  # A missing text is a copy of nothing.
    return Duplicates(originals[stand_ins], cuts, chains[stand_ins])


def _mailing_links(counts: Counts, frequencies: ndarray, common: ndarray, rows: ndarray, most_texts: int) -> ndarray:
    """Return pairs of rows that are nearly the same, in wording that is common but in no more than so many texts."""
    in_a_form = common & (frequencies > most_texts)
    roles = np.select([in_a_form, common], [BOILERPLATE, PROBED], UNPROBED).astype(np.uint8)
    # Of such n-grams, the least frequent are the likeliest to be a mailing's own.
    ranks = np.minimum(frequencies, 2**16 - 1).astype(np.uint32) << 16 | counts.keys >> 16
    return _links(counts.starts, counts.columns, ranks, roles, rows, MAILING_SIMILARITY)


def _uniform_forms(counts: Counts, common: ndarray, rows: ndarray, forms: ndarray) -> ndarray:
    """Link each of these rows to its form's first, unless something that recurs, such as a code, tells them apart."""
    if len(rows):
        wordings = sparse.set_hashes(counts.starts, counts.columns, counts.keys, common)
        varied = forms[rows[wordings[rows] != wordings[forms[rows]]]]
        rows = rows[~np.isin(forms[rows], varied)]
    return np.column_stack([forms[rows], rows])


@compiled
def _links(
    starts: ndarray, columns: ndarray, ranks: ndarray, roles: ndarray, rows: ndarray, similarity: float
) -> ndarray:
    """Return pairs of near-duplicates among these rows.

    A row probes its lowest-ranked n-grams, as in MinHash. It is compared with the last rows that probed them.
    """
    links, size = np.empty((PROBES * len(rows), 2), np.int64), 0
    rare_counts, last_compared = np.zeros(len(starts) - 1, np.int32), np.full(len(starts) - 1, -1, np.int32)
    # A use is one probe of one row. Those of each n-gram form a list, the latest first.
    last_use, use_before = np.full(len(ranks), -1, np.int32), np.empty(PROBES * len(starts), np.int32)
    roles, probes = roles.copy(), np.empty(PROBES, np.uint64)
    for row in rows:
        own = columns[starts[row] : starts[row + 1]]
        rare, probed = _count_roles(own, roles)
        rare_counts[row] = rare
        if probed == 0 or probed < similarity * rare:
            continue
        _choose_probes(own, roles, ranks, probes)
        for probe in range(min(PROBES, probed)):
            latest = last_use[probes[probe] & LOW]
            prefetch(starts, latest // PROBES)
            use_before[PROBES * row + probe], last_use[probes[probe] & LOW] = latest, PROBES * row + probe
        _toggle_marks(own, roles)
        most_links = size + PROBES
        for probe in range(min(PROBES, probed)):
            use = use_before[PROBES * row + probe]
            for _ in range(DEPTH):
                if use < 0 or size == most_links:
                    break
                other, use = use // PROBES, use_before[use]
                if last_compared[other] == row:
                    continue
                last_compared[other] = row
                both, both_rare = _overlap(columns, starts[other], starts[other + 1], roles)
                either = len(own) + starts[other + 1] - starts[other] - both
                either_rare = rare + rare_counts[other] - both_rare
                if both >= similarity * either and both_rare >= similarity * either_rare:
                    links[size, 0], links[size, 1] = other, row
                    size += 1
                elif both_rare == 1:  # Unrelated texts use this probe, so the rows before are unlikely to match.
                    break
        _toggle_marks(own, roles)
    return links[:size]


@inlined
def _count_roles(columns: ndarray, roles: ndarray) -> tuple[int, int]:
    """Return how many of these n-grams are not boilerplate, and how many may be probed."""
    rare = probed = 0
    for place in range(uint64(len(columns))):
        rare += roles[columns[place]] != BOILERPLATE
        probed += roles[columns[place]] == PROBED
    return rare, probed


@inlined
def _choose_probes(columns: ndarray, roles: ndarray, ranks: ndarray, probes: ndarray) -> None:
    """Fill `probes` with the lowest-ranked of these n-grams that may be probed, each as its rank above its column."""
    last = ~uint64(0)
    for probe in range(PROBES):
        probes[probe] = last
    for place in range(uint64(len(columns))):
        column = columns[place]
        if roles[column] == PROBED:
            entry = uint64(ranks[column]) << uint64(32) | uint64(column)
            for probe in range(PROBES):
                probes[probe], entry = min(probes[probe], entry), max(probes[probe], entry)


@inlined
def _toggle_marks(columns: ndarray, roles: ndarray) -> None:
    for place in range(uint64(len(columns))):
        roles[columns[place]] ^= MARKED


@inlined
def _overlap(columns: ndarray, start: int, end: int, roles: ndarray) -> tuple[int, int]:
    """Return how many of a row's n-grams are marked, and how many of those are not boilerplate."""
    both = both_rare = 0
    for place in range(uint64(start), uint64(end)):
        role = roles[columns[place]]
        both += role >= MARKED
        both_rare += role > MARKED + BOILERPLATE
    return both, both_rare


@inlined
def _root(parents: ndarray, row: int) -> int:
    while parents[row] != row:
        parents[row] = parents[parents[row]]
        row = parents[row]
    return row


@compiled
def _joined(parents: ndarray, links: ndarray, largest: int) -> ndarray:
    """Return each row's first linked row, by union-find, passing over links that would join over `largest` sets."""
    sizes = np.ones(len(parents), np.int64)
    for link in range(len(links)):
        one, other = _root(parents, links[link, 0]), _root(parents, links[link, 1])
        if one != other and sizes[one] + sizes[other] <= largest:
            first, later = min(one, other), max(one, other)
            parents[later] = first
            sizes[first] += sizes[later]
    for row in range(len(parents)):
        parents[row] = parents[parents[row]]
    return parents
