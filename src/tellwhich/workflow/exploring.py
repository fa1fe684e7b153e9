"""`explore`: what is in a data set, and whether it is sound."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from tellwhich.base.display import LABEL_CHARACTERS, Block, Grid, Shown, percent, quantity, short_names, shorten
from tellwhich.data.dataset import Dataset
from tellwhich.data.labels import Label
from tellwhich.data.reading import read_sample
from tellwhich.evaluation.plain_terms import explained
from tellwhich.features.ngrams.terms import TEMPLATE, Giveaway, Terms, sample_within
from tellwhich.features.ngrams.words import spoken_words
from tellwhich.features.similarity.duplicates import exact_copies, find_duplicates
from tellwhich.features.store import FeatureStore
from tellwhich.search.guide import MEASURED_ROWS, advise
from tellwhich.workflow.sources import Data, source_of

ON_RECIPE = "That is a textbook's recipe, which --family guide follows. You need not choose: train tries several."
SHOWN_CLASSES = 25
SHOWN_CONFLICTS = 5
SHOWN_OF_CONFLICT = 3  # Its rows, and its labels.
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
    file_rows: int  # More than `rows`, if those are a sample of a file that is too large for memory.
    length_rows: int  # Of `rows`, how many random ones the lengths are of,
    wording_rows: int  # and how many the terms and the giveaways are of.
    has_pairs: bool

    def renamed(self, names: Mapping[str, str]) -> "Exploration":
        """Return the same findings, with another name for each label."""
        return replace(
            self,
            class_counts={names[label]: count for label, count in self.class_counts.items()},
            telling={names[label]: terms for label, terms in self.telling.items()},
            giveaways=[replace(giveaway, label=names[giveaway.label]) for giveaway in self.giveaways],
        )

    @property
    def leaks(self) -> bool:
        """Whether the giveaways look like a leak. A few classes that are named by their topic are ordinary."""
        if any(giveaway.kind == TEMPLATE for giveaway in self.giveaways):
            return True
        pervasive = [giveaway for giveaway in self.giveaways if giveaway.share > PERVASIVE_SHARE]
        return len(pervasive) >= len(self.class_counts) / 2

    def overview(self) -> list[str]:
        sentences = []
        if self.file_rows > self.rows:
            sentences.append(
                f"The file is too large for memory, so these counts are of a random {self.rows:,} of its "
                f"{self.file_rows:,} rows."
            )
        if sizes := self.class_counts.values():
            sentences.append(f"The largest class has {quantity(max(sizes), 'row')}, and the smallest {min(sizes):,}.")
        return [*sentences, self._on_lengths(), self._on_repeats()]

    def _on_lengths(self) -> str:
        subject = "pairs of texts" if self.has_pairs else "texts"
        if self.length_rows < self.rows:
            opening, longest = f"In a random {self.length_rows:,} of the rows, {subject}", "the longest of those"
        else:
            opening, longest = subject.capitalize(), "the longest"
        return (
            f"{opening} have a median of {self.lengths[50]:g} words; nine in ten have {self.lengths[5]:.0f} to "
            f"{self.lengths[95]:.0f}, and {longest} has {self.lengths[100]:,.0f}."
        )

    def _on_repeats(self) -> str:
        if not self.duplicates and not self.near_duplicates:
            return "No row repeats another."
        return (
            f"{quantity(self.duplicates, 'row repeats', 'rows repeat')} an earlier text but for case and punctuation, "
            f"and {quantity(self.near_duplicates, 'more nearly does', 'more nearly do')}. "
            "Training never scores a model on a copy of a row that it learned from."
        )

    def on_wording_sample(self) -> str:
        """It is empty if the wording of every row was measured."""
        if self.wording_rows == self.rows:
            return ""
        return f"Common terms, telling terms and giveaways are those of a random {self.wording_rows:,} of the rows."

    def on_guide(self) -> str:
        measured = "first texts" if self.has_pairs else "texts"
        if self.rows >= MEASURED_ROWS:
            return f"{self.guide} Its median is of a sample of the {measured}."
        return f"{self.guide} Its median is of the {measured}." if self.has_pairs else self.guide

    def class_grid(self, most: int, quoting: bool = True) -> Grid:
        """Without `quoting`, the table holds no words from the texts."""
        names = short_names(self.class_counts, LABEL_CHARACTERS)
        largest_first = sorted(self.class_counts, key=lambda label: -self.class_counts[label])
        rows = []
        for label in largest_first[:most]:
            count = self.class_counts[label]
            terms = shorten(", ".join(self.telling[label]), 70)
            rows.append([names[label], terms, f"{count:,}", percent(count / self.rows)])
        if others := largest_first[most:]:
            count = sum(self.class_counts[label] for label in others)
            rows.append([f"({len(others):,} more)", "", f"{count:,}", ""])
        grid = Grid(["label", "telling terms", "rows", "share"], rows, left=2)
        return grid if quoting else grid.without("telling terms")

    def warnings(self, quoting: bool = True) -> list[Block]:
        blocks: list[Block] = []
        if self.conflicts:
            found = f"{quantity(len(self.conflicts), 'text appears', 'texts appear')} with conflicting labels."
            if quoting and len(self.conflicts) > SHOWN_CONFLICTS:
                found += f" These are the {SHOWN_CONFLICTS} with the most copies."
            blocks += [found, self._conflict_grid()] if quoting else [found]
        if self.giveaways:
            found = "Some wording gives the label away. If new texts will lack it, the score will not hold."
            if len(self.giveaways) > SHOWN_GIVEAWAYS:
                found += f" These are {SHOWN_GIVEAWAYS} of the {len(self.giveaways):,} giveaways."
            grid = self._giveaway_grid()
            blocks += [found, grid if quoting else grid.without("wording")]
        return blocks

    def _conflict_grid(self) -> Grid:
        rows = []
        for conflict in self.conflicts[:SHOWN_CONFLICTS]:
            numbers = _first_few([str(row) for row in conflict.rows], ", ")
            labels = _first_few(list(short_names(conflict.labels, LABEL_CHARACTERS).values()), " / ")
            text = " | ".join(shorten(part, 60) for part in conflict.text.split(" | ", maxsplit=1))
            rows.append([numbers, labels, text])
        return Grid(["rows", "labels", "text"], rows, left=3)

    def _giveaway_grid(self) -> Grid:
        names = short_names(self.class_counts, LABEL_CHARACTERS)
        rows = [
            [names[own.label], own.kind, shorten(own.phrase, 60), percent(own.share), percent(own.purity)]
            for own in self.giveaways[:SHOWN_GIVEAWAYS]
        ]
        return Grid(["label", "giveaway", "wording", "of its rows", "rows with it in class"], rows, left=3)

    def blocks(self) -> list[Block]:
        common = ", ".join(f"{term} ({count:,})" for term, count in self.commonest.items())
        return [
            *self.notices,
            *([self.class_grid(SHOWN_CLASSES), explained("telling terms")] if self.class_counts else [""]),
            *self.overview(),
            *([self.on_guide(), ON_RECIPE] if self.class_counts else []),
            *filter(None, [self.on_wording_sample()]),
            f"Commonest words and word pairs: {common}.",
            "",
            *self.warnings(),
        ]

    def to_dict(self) -> dict[str, Any]:
        return {**asdict(self), "classes": len(self.class_counts)}


def _first_few(items: list[str], separator: str) -> str:
    listed = separator.join(items[:SHOWN_OF_CONFLICT])
    if len(items) > SHOWN_OF_CONFLICT:
        listed += f" and {len(items) - SHOWN_OF_CONFLICT:,} more"
    return listed


def explore(data: Data, **reading: Any) -> Exploration:
    """Describe data with or without labels. Lengths and wording are measured on a random sample of a large set."""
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
    data: Dataset, copies: np.ndarray, originals: np.ndarray, wording_characters: int = MEASURED_CHARACTERS
) -> Exploration:
    """For each row, `copies` gives the first with the same text, and `originals` the first with nearly the same."""
    all_rows = data.account.rows_read if data.account.sampled else len(data)
    advice = advise(data.inputs.texts, all_rows)
    terms = Terms(data, copies, wording_characters)
    texts = data.inputs.joined()
    lengths = np.array([len(spoken_words(texts[row])) for row in sample_within(texts, MEASURED_CHARACTERS)])
    places = np.arange(len(data))
    is_copy = copies != places
    is_near_copy = (originals != places) & ~is_copy
    return Exploration(
        name=data.account.name,
        notices=list(map(str, data.blocks())),
        rows=len(data),
        class_counts=data.class_counts(),
        median_words=advice.median_words,
        ratio=advice.ratio,
        guide_family=advice.family,
        guide=advice.reasoning,
        lengths=dict(zip(PERCENTILES, np.percentile(lengths, PERCENTILES).tolist(), strict=True)),
        length_counts=_length_counts(lengths),
        commonest=terms.commonest(),
        telling=terms.telling(),
        duplicates=int(is_copy.sum()),
        near_duplicates=int(is_near_copy.sum()),
        conflicts=_conflicts(data, originals),
        giveaways=terms.giveaways(),
        file_rows=all_rows,
        length_rows=len(lengths),
        wording_rows=terms.sampled_rows,
        has_pairs=data.inputs.pairs is not None,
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
            text = data.inputs.quoted(rows[0], CONFLICT_CHARACTERS)
            found.append(Conflict(data.rows.ids[rows].tolist(), labels, text))
    return found


def _label_text(label: Label) -> str:
    if isinstance(label, str):
        return label
    return ", ".join(sorted(label)) or "(none)"
