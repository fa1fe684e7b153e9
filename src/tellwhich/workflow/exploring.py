"""`explore`: what is in a data set, and whether it is sound."""

from collections import Counter, defaultdict
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from tellwhich.base.display import Block, Grid, Shown, percent, quantity, shorten
from tellwhich.data.dataset import Dataset
from tellwhich.data.reading import read_sample
from tellwhich.features.ngrams.terms import TEMPLATE, Giveaway, Terms
from tellwhich.features.similarity.duplicates import exact_copies, find_duplicates
from tellwhich.features.store import FeatureStore
from tellwhich.search.guide import advise
from tellwhich.workflow.sources import Data, source_of

SHOWN_CLASSES, SHOWN_CONFLICTS, SHOWN_GIVEAWAYS = 25, 5, 8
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
        pervasive = sum(giveaway.share > 0.9 for giveaway in self.giveaways) >= len(self.class_counts) / 2
        return pervasive or any(giveaway.kind == TEMPLATE for giveaway in self.giveaways)

    def overview(self) -> list[Block]:
        sizes, lengths = list(self.class_counts.values()) or [0], self.lengths
        return [
            f"The largest class has {quantity(max(sizes), 'row')}, and the smallest {min(sizes):,}.",
            f"Texts have a median of {self.median_words:g} words; nine in ten have {lengths[5]:.0f} to "
            f"{lengths[95]:.0f}, and the longest has {lengths[100]:,.0f}.",
            self.guide,
            f"{quantity(self.duplicates, 'row repeats', 'rows repeat')} an earlier text but for case and punctuation, "
            f"and {self.near_duplicates:,} more nearly do. Training keeps such rows in one fold."
            if self.duplicates or self.near_duplicates
            else "No row repeats another.",
        ]

    def class_grid(self, most: int, quoting: bool = True) -> Grid:
        largest = sorted(self.class_counts.items(), key=lambda pair: -pair[1])
        total = self.rows
        rows = [
            [
                shorten(label, 40),
                *[shorten(", ".join(self.telling[label]), 70)] * quoting,
                f"{count:,}",
                percent(count / total),
            ]
            for label, count in largest[:most]
        ]
        if len(largest) > most:
            rows.append(
                [f"({len(largest) - most:,} more)", *[""] * quoting, f"{sum(c for _, c in largest[most:]):,}", ""]
            )
        return Grid(["label", *["telling terms"] * quoting, "rows", "share"], rows, left=1 + quoting)

    def warnings(self, quoting: bool = True) -> list[Block]:
        blocks: list[Block] = []
        if self.conflicts:
            blocks.append(f"{quantity(len(self.conflicts), 'text appears', 'texts appear')} with conflicting labels.")
            rows = [
                [shorten(", ".join(map(str, c.rows[:6])), 24), shorten(" / ".join(c.labels), 40), shorten(c.text, 60)]
                for c in self.conflicts[:SHOWN_CONFLICTS]
            ]
            blocks += [Grid(["rows", "labels", "text"], rows, left=3)] * quoting
        if self.giveaways:
            blocks.append("Some wording gives the label away. If new texts will lack it, the score will not hold.")
            rows = [
                [
                    shorten(g.label, 30),
                    g.kind,
                    shorten(g.phrase, 60) if quoting else "",
                    percent(g.share),
                    percent(g.purity),
                ]
                for g in self.giveaways[:SHOWN_GIVEAWAYS]
            ]
            blocks.append(Grid(["label", "giveaway", "wording", "of its rows", "rows with it in class"], rows, left=3))
        return blocks

    def blocks(self) -> list[Block]:
        common = ", ".join(f"{term} ({count:,})" for term, count in self.commonest.items())
        return [
            *self.notices,
            self.class_grid(SHOWN_CLASSES),
            *self.overview(),
            f"Commonest n-grams: {common}.",
            "",
            *self.warnings(),
        ]

    def to_dict(self) -> dict[str, Any]:
        return {**asdict(self), "classes": len(self.class_counts)}


def explore(data: Data, **reading: Any) -> Exploration:
    """Describe a data set. Lengths and wording are measured on an even sample of a large one."""
    source = source_of(data, reading, "explore", unused=["group", "time"])
    data = source if isinstance(source, Dataset) else read_sample(source).data
    data.require_rows()
    store = FeatureStore(data.inputs)
    copies, groups = exact_copies(store), find_duplicates(store).originals
    return profile(data, copies, groups)


def profile(data: Dataset, copies: np.ndarray, groups: np.ndarray, most_characters: int = 6_000_000) -> Exploration:
    advice, terms = (
        advise(data.inputs.texts, data.account.rows_read if data.account.sampled else len(data)),
        Terms(data, copies, most_characters),
    )
    own = np.arange(len(data))
    lengths = np.percentile(terms.lengths, PERCENTILES)
    shortest, long = int(terms.lengths.min()), int(np.percentile(terms.lengths, 98))
    width = (long - shortest) // 12 + 1
    edges = np.arange(shortest, long + width + 1, width)
    binned = np.bincount(np.searchsorted(edges[1:-1], terms.lengths, "right"), minlength=len(edges) - 1)
    names = [
        f"{low}" if high == low + 1 else f"{low}–{high - 1}" for low, high in zip(edges, edges[1:-1], strict=False)
    ]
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
        length_counts=dict(zip([*names, f"{edges[-2]}+"], binned.tolist(), strict=True)),
        commonest=terms.commonest(),
        telling=terms.telling(),
        duplicates=int((copies != own).sum()),
        near_duplicates=int(((groups != own) & (copies == own)).sum()),
        conflicts=_conflicts(data, groups),
        giveaways=terms.giveaways(),
    )


def _conflicts(data: Dataset, groups: np.ndarray) -> list[Conflict]:
    members = defaultdict(list)
    for row in np.flatnonzero(np.bincount(groups)[groups] > 1).tolist():
        members[groups[row]].append(row)
    found = []
    for rows in sorted(members.values(), key=len, reverse=True):
        given = (data.labels[row] for row in rows)
        labels = Counter(label if isinstance(label, str) else ", ".join(sorted(label)) or "(none)" for label in given)
        if len(labels) > 1:
            found.append(Conflict(data.rows.ids[rows].tolist(), list(labels), shorten(data.inputs.texts[rows[0]], 300)))
    return found
