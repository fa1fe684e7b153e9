"""`explore`: what is in a data set, and whether it is sound."""

from collections import defaultdict
from dataclasses import asdict, dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from tellwhich.base.display import Block, Grid, Shown, percent, quantity, shorten
from tellwhich.data.dataset import Dataset
from tellwhich.data.labels import Label
from tellwhich.data.reading import read_sample
from tellwhich.features.ngrams.terms import TEMPLATE, Giveaway, Terms
from tellwhich.features.similarity.duplicates import exact_copies, find_duplicates
from tellwhich.features.store import FeatureStore
from tellwhich.search.guide import advise
from tellwhich.workflow.sources import Data, source_of

SHOWN_CLASSES = 25
SHOWN_CONFLICTS = 5
SHOWN_ROWS_OF_CONFLICT = 6
SHOWN_GIVEAWAYS = 8
CONFLICT_CHARACTERS = 300  # Of the text that a conflict keeps.
PERVASIVE_SHARE = 0.9  # Of a class's rows.
MEASURED_CHARACTERS = 6_000_000  # Beyond this, lengths and wording are measured on a sample.
LENGTH_BINS = 12
BINNED_PERCENTILE = 98  # Longer texts share the last bin, so that a few of them cannot widen all the others.
PERCENTILES = (0, 5, 25, 50, 75, 95, 100)


@dataclass(frozen=True)
class Conflict:
    """Copies or near-copies of one text that were given different labels."""

    rows: list[int]
    labels: list[str]
    text: str


@dataclass(frozen=True, repr=False)
class Exploration(Shown):
    name: str
    notices: list[str]
    rows: int
    class_counts: dict[str, int]
    median_words: float
    ratio: float  # Of samples to words per sample.
    guide_family: str
    guide: str
    lengths: dict[int, float]  # Words, by percentile.
    length_counts: dict[str, int]
    commonest: dict[str, int]
    telling: dict[str, list[str]]
    duplicates: int
    near_duplicates: int
    conflicts: list[Conflict]
    giveaways: list[Giveaway]

    @property
    def leaks(self) -> bool:
        """Whether the giveaways look like a leak. A few classes that are named by their topic are ordinary."""
        if any(giveaway.kind == TEMPLATE for giveaway in self.giveaways):
            return True
        pervasive = [giveaway for giveaway in self.giveaways if giveaway.share > PERVASIVE_SHARE]
        return len(pervasive) >= len(self.class_counts) / 2

    def overview(self) -> list[Block]:
        on_lengths = (
            f"Texts have a median of {self.median_words:g} words; nine in ten have {self.lengths[5]:.0f} to "
            f"{self.lengths[95]:.0f}, and the longest has {self.lengths[100]:,.0f}."
        )
        if not self.class_counts:
            return [on_lengths, self._on_repeats()]
        sizes = self.class_counts.values()
        on_classes = f"The largest class has {quantity(max(sizes), 'row')}, and the smallest {min(sizes):,}."
        return [on_classes, on_lengths, self.guide, self._on_repeats()]

    def _on_repeats(self) -> str:
        if not self.duplicates and not self.near_duplicates:
            return "No row repeats another."
        return (
            f"{quantity(self.duplicates, 'row repeats', 'rows repeat')} an earlier text but for case and punctuation, "
            f"and {self.near_duplicates:,} more nearly do. Training keeps such rows in one fold."
        )

    def class_grid(self, most: int, quoting: bool = True) -> Grid:
        """Without `quoting`, the table holds no words from the texts."""
        largest_first = sorted(self.class_counts, key=lambda label: -self.class_counts[label])
        rows = []
        for label in largest_first[:most]:
            count = self.class_counts[label]
            terms = shorten(", ".join(self.telling[label]), 70) if quoting else ""
            rows.append([shorten(label, 40), terms, f"{count:,}", percent(count / self.rows)])
        if others := largest_first[most:]:
            count = sum(self.class_counts[label] for label in others)
            rows.append([f"({len(others):,} more)", "", f"{count:,}", ""])
        if quoting:
            return Grid(["label", "telling terms", "rows", "share"], rows, left=2)
        return Grid(["label", "rows", "share"], [[name, size, share] for name, _, size, share in rows], left=1)

    def warnings(self, quoting: bool = True) -> list[Block]:
        blocks: list[Block] = []
        if self.conflicts:
            blocks.append(f"{quantity(len(self.conflicts), 'text appears', 'texts appear')} with conflicting labels.")
            if quoting:
                blocks.append(self._conflict_grid())
        if self.giveaways:
            blocks.append("Some wording gives the label away. If new texts will lack it, the score will not hold.")
            blocks.append(self._giveaway_grid(quoting))
        return blocks

    def _conflict_grid(self) -> Grid:
        rows = []
        for conflict in self.conflicts[:SHOWN_CONFLICTS]:
            numbers = ", ".join(map(str, conflict.rows[:SHOWN_ROWS_OF_CONFLICT]))
            labels = " / ".join(conflict.labels)
            rows.append([shorten(numbers, 24), shorten(labels, 40), shorten(conflict.text, 60)])
        return Grid(["rows", "labels", "text"], rows, left=3)

    def _giveaway_grid(self, quoting: bool) -> Grid:
        rows = []
        for giveaway in self.giveaways[:SHOWN_GIVEAWAYS]:
            label = shorten(giveaway.label, 30)
            wording = shorten(giveaway.phrase, 60) if quoting else ""
            rows.append([label, giveaway.kind, wording, percent(giveaway.share), percent(giveaway.purity)])
        return Grid(["label", "giveaway", "wording", "of its rows", "rows with it in class"], rows, left=3)

    def blocks(self) -> list[Block]:
        common = ", ".join(f"{term} ({count:,})" for term, count in self.commonest.items())
        return [
            *self.notices,
            self.class_grid(SHOWN_CLASSES) if self.class_counts else "",
            *self.overview(),
            f"Commonest n-grams: {common}.",
            "",
            *self.warnings(),
        ]

    def to_dict(self) -> dict[str, Any]:
        return {**asdict(self), "classes": len(self.class_counts)}


def explore(data: Data, **reading: Any) -> Exploration:
    """Describe data with or without labels. Lengths and wording are measured on an even sample of a large set."""
    source = source_of(data, reading, "explore", unused=["group", "time"])
    if isinstance(source, Dataset):
        data = source
    else:
        data = read_sample(replace(source, layout=replace(source.layout, labels_optional=True))).data
    if not len(data):
        data = data.as_untagged()
    data.require_rows()
    store = FeatureStore(data.inputs)
    return profile(data, exact_copies(store), find_duplicates(store).originals)


def profile(
    data: Dataset, copies: np.ndarray, originals: np.ndarray, most_characters: int = MEASURED_CHARACTERS
) -> Exploration:
    """For each row, `copies` gives the first with the same text, and `originals` the first with nearly the same."""
    all_rows = data.account.rows_read if data.account.sampled else len(data)
    advice = advise(data.inputs.texts, all_rows)
    terms = Terms(data, copies, most_characters)
    lengths = np.percentile(terms.lengths, PERCENTILES)
    places = np.arange(len(data))
    is_copy = copies != places
    is_near_copy = (originals != places) & ~is_copy
    notices = list(map(str, data.blocks()))
    if data.account.sampled:
        notices.append(f"The file is too large for memory, so these counts are of a random {len(data):,} rows.")
    return Exploration(
        name=data.account.name,
        notices=notices,
        rows=len(data),
        class_counts=data.class_counts(),
        median_words=advice.median_words,
        ratio=advice.ratio,
        guide_family=advice.family,
        guide=advice.reasoning,
        lengths=dict(zip(PERCENTILES, lengths.tolist(), strict=True)),
        length_counts=_length_counts(terms.lengths),
        commonest=terms.commonest(),
        telling=terms.telling(),
        duplicates=int(is_copy.sum()),
        near_duplicates=int(is_near_copy.sum()),
        conflicts=_conflicts(data, originals),
        giveaways=terms.giveaways(),
    )


def _length_counts(lengths: np.ndarray) -> dict[str, int]:
    """Return a histogram, by the names of its bins."""
    shortest = int(lengths.min())
    long = int(np.percentile(lengths, BINNED_PERCENTILE))
    width = (long - shortest) // LENGTH_BINS + 1
    starts = np.arange(shortest, long + 1, width)
    counts = np.bincount(np.searchsorted(starts[1:], lengths, "right"), minlength=len(starts))
    names = [f"{start}" if width == 1 else f"{start}–{following - 1}" for start, following in pairwise(starts)]
    names.append(f"{starts[-1]}+")
    return dict(zip(names, counts.tolist(), strict=True))


def _conflicts(data: Dataset, originals: np.ndarray) -> list[Conflict]:
    repeated = np.bincount(originals)[originals] > 1
    rows_by_original = defaultdict(list)
    for row in np.flatnonzero(repeated).tolist():
        rows_by_original[originals[row]].append(row)
    found = []
    for rows in sorted(rows_by_original.values(), key=len, reverse=True):
        labels = list(dict.fromkeys(_label_text(data.labels[row]) for row in rows))
        if len(labels) > 1:
            text = shorten(data.inputs.texts[rows[0]], CONFLICT_CHARACTERS)
            found.append(Conflict(data.rows.ids[rows].tolist(), labels, text))
    return found


def _label_text(label: Label) -> str:
    if isinstance(label, str):
        return label
    return ", ".join(sorted(label)) or "(none)"
