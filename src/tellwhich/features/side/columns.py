"""Numbers that stand beside a text's own vector: extra columns, what a pair shares, and counted features."""

import math
import zlib
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tellwhich.base.errors import InputError
from tellwhich.data.amounts import ColumnSurvey, Number, amounts, first_format_amounts
from tellwhich.features.side.counted import counted_features
from tellwhich.features.side.overlap import overlap_features
from tellwhich.features.side.quantiles import knots_of, quantiles_of, spread
from tellwhich.features.store import FeatureStore, stored

MOST_CATEGORIES = 200
# Trees and landmarks keep values that they saw in training, so a number is seen only as one of a few between two knots.
STEPS_BETWEEN_KNOTS = 16
FEWEST_WEIGHED_MEASURES = 4  # Fewer measures are weighted as though there were so many.


def _category(cell: str) -> int:
    return zlib.crc32(cell.strip().casefold().encode(errors="replace"))


def _shared_categories(cells: list[str], originals: np.ndarray) -> tuple[int, ...]:
    """Return the commonest categories among those that rows of more than one text have."""
    hashes = list(map(_category, cells))
    once_per_text = set(zip(hashes, originals.tolist(), strict=True))
    text_counts = Counter(category for category, _ in once_per_text)
    shared = Counter(category for category in hashes if text_counts[category] > 1)
    return tuple(category for category, _ in shared.most_common(MOST_CATEGORIES))


@dataclass(frozen=True, eq=False)
class ExtraColumn:
    """One extra column: numeric if it has quantiles, and otherwise categorical, with hashes of its values."""

    name: str
    quantiles: np.ndarray | None
    decimal_comma: bool = False
    categories: tuple[int, ...] = ()
    steps: int = 0  # How many values are told apart between two quantiles. Format 1 has 0, and tells all apart.

    @classmethod
    def fit(cls, name: str, cells: list[str], originals: np.ndarray) -> "ExtraColumn":
        """`originals` has a number per row, equal for near-duplicates. What only one text has is not kept."""
        survey = ColumnSurvey.of(cells)
        if not survey.numeric:
            return cls(name, None, categories=_shared_categories(cells, originals))
        knots = knots_of(amounts(cells, survey.decimal_comma), originals)
        return cls(name, knots, survey.decimal_comma, steps=STEPS_BETWEEN_KNOTS)

    @property
    def numeric(self) -> bool:
        return self.quantiles is not None

    def matrix(self, cells: list[str]) -> np.ndarray:
        if self.quantiles is None:
            hashes = np.fromiter(map(self._category_of, cells), np.int64, len(cells))
            return hashes[:, None] == self._category_array
        return spread(self._amounts(cells), self.quantiles, self.steps)

    def can_use(self, cell: str) -> bool:
        """Say whether the cell is a number or, in a categorical column, one of the categories that were kept."""
        if self.numeric:
            return not math.isnan(self._amounts([cell])[0])
        return self._category_of(cell) in self.categories

    @cached_property
    def _category_array(self) -> np.ndarray:
        return np.array(self.categories, np.int64)

    def _amounts(self, cells: list[str]) -> np.ndarray:
        read = amounts if self.steps else first_format_amounts
        return read(cells, self.decimal_comma)

    def _category_of(self, cell: str) -> int:
        category = _category(cell)
        if isinstance(cell, Number) and category not in self.categories:
            # The code 12 arrives as 12.0 from a column that has gaps, and the other way round.
            other_spelling = cell.removesuffix(".0") if cell.endswith(".0") else f"{cell}.0"
            return _category(other_spelling)
        return category


@dataclass(frozen=True, eq=False)
class SideFeatures:
    """Fitted without labels. Each number is spread over its quantiles, so a linear model can bend with it."""

    extras: tuple[ExtraColumn, ...] = ()
    pairs: bool = False
    counted: bool = False
    word_list: tuple[str, ...] = ()
    parts_of_speech: bool = False
    quantiles: tuple[np.ndarray, ...] = ()  # One array for each number measured from the texts.
    # Beside a text's vector of length one. A file that lacks these two fields was trained with their defaults.
    extra_weight: float = 0.5
    measures_weight: float = 0.7  # They overlap heavily, so together they weigh about as much as the text.

    @classmethod
    def fit(
        cls,
        store: FeatureStore,
        originals: np.ndarray,
        counted: bool = False,
        word_list: tuple[str, ...] = (),
        parts_of_speech: bool = False,
    ) -> "SideFeatures":
        """`originals` is as in `Relations`: rows with an equal number count as one text."""
        extras = tuple(ExtraColumn.fit(name, cells, originals) for name, cells in store.inputs.features.items())
        has_pairs = store.inputs.pairs is not None
        unfitted = cls(extras, has_pairs, counted, word_list, parts_of_speech)
        measures = unfitted._measured(store).T
        return replace(unfitted, quantiles=tuple(quantiles_of(values) for values in measures))

    @cached_property
    def empty(self) -> bool:
        return not (self.extras or self.quantiles)

    def _measured(self, store: FeatureStore) -> np.ndarray:
        parts = [np.zeros((len(store), 0))]
        if self.pairs:
            parts.append(_overlap(store))
        if self.counted or self.word_list or self.parts_of_speech:
            parts.append(_counted(store, self.counted, self.word_list, self.parts_of_speech))
        return np.hstack(parts)

    def matrix(self, store: FeatureStore) -> np.ndarray:
        parts = [np.zeros((len(store), 0), np.float32)]
        for extra in self.extras:
            if extra.name not in store.inputs.features:
                raise InputError(f"This model needs the extra column {extra.name!r}.", "Give it among the features.")
            parts.append(self.extra_weight * extra.matrix(store.inputs.features[extra.name]))
        if self.quantiles:
            share = self.measures_weight / np.sqrt(max(FEWEST_WEIGHED_MEASURES, len(self.quantiles)))
            for values, quantiles in zip(self._measured(store).T, self.quantiles, strict=True):
                parts.append(share * spread(values, quantiles))
        return np.hstack(parts, dtype=np.float32)


@stored
def _overlap(store: FeatureStore) -> np.ndarray:
    return overlap_features(store.inputs.texts, store.inputs.pairs or [])


@stored
def _counted(store: FeatureStore, counted: bool, word_list: tuple[str, ...], parts_of_speech: bool) -> np.ndarray:
    return counted_features(store.inputs.joined(), counted, word_list, parts_of_speech)
