"""Numbers that stand beside a text's own vector: extra columns, what a pair shares, and counted features."""

import zlib
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tellwhich.base.errors import InputError
from tellwhich.data.amounts import Number, Survey, amounts, first_format_amounts
from tellwhich.features.side.counted import counted_features, overlap_features
from tellwhich.features.store import FeatureStore, stored

MOST_CATEGORIES = 200
QUANTILES = 9
# A knot has two significant digits. Years or latitudes need more, and get them where several texts' rows share them.
KNOT_DIGITS, MOST_KNOT_DIGITS = 2, 5
LARGEST_KNOT = 1e300  # Some programs write the largest float for a missing value, and rounding it would overflow.
# Trees and landmarks keep values that they saw in training, so a number is seen only as one of a few between two knots.
STEPS_BETWEEN_KNOTS = 16


def _spread(values: np.ndarray, quantiles: np.ndarray, between: int = 0) -> np.ndarray:
    """Return each value's rank among the quantiles, then its share in the two nearest, then whether it is missing."""
    missing = np.isnan(values)
    steps = np.arange(len(quantiles))
    place = np.interp(np.where(missing, 0, values), quantiles, steps)
    if between:
        place = np.round(place * between) / between
    rank = place / max(1, len(quantiles) - 1) - 0.5
    spread = np.column_stack([2 * rank, np.maximum(0, 1 - np.abs(place[:, None] - steps))])
    return np.column_stack([spread * ~missing[:, None], missing])


def _quantiles(values: np.ndarray) -> np.ndarray:
    known = values[np.isfinite(values)]
    return np.unique(np.quantile(known, np.linspace(0, 1, QUANTILES))) if len(known) else np.zeros(1)


def _knots(values: np.ndarray, originals: np.ndarray) -> np.ndarray:
    """Return the quantiles, rounded as far as keeps them apart, and so that they give no one row's number away."""
    exact = _quantiles(values.clip(-LARGEST_KNOT, LARGEST_KNOT)).tolist()
    knots = [_rounded(quantile, KNOT_DIGITS) for quantile in exact]
    for digits in range(KNOT_DIGITS + 1, MOST_KNOT_DIGITS + 1):
        if len(set(knots)) == len(knots):
            break
        for place, quantile in enumerate(exact):
            finer = _rounded(quantile, digits)
            last_digit = 10.0 ** (int(f"{finer:e}".partition("e")[2]) + 1 - digits)
            if len(np.unique(originals[(values >= finer - last_digit / 2) & (values <= finer + last_digit / 2)])) > 1:
                knots[place] = finer
    return np.unique(knots)


def _rounded(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")


def _category(cell: str) -> int:
    return zlib.crc32(cell.strip().casefold().encode(errors="replace"))


def _shared_categories(cells: list[str], originals: np.ndarray) -> tuple[int, ...]:
    """Return the commonest categories among those that rows of more than one text have."""
    hashes = list(map(_category, cells))
    text_counts = Counter(category for category, _ in set(zip(hashes, originals.tolist(), strict=True)))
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
        survey = Survey.of(cells)
        if not survey.numeric:
            return cls(name, None, categories=_shared_categories(cells, originals))
        knots = _knots(amounts(cells, survey.decimal_comma), originals)
        return cls(name, knots, survey.decimal_comma, steps=STEPS_BETWEEN_KNOTS)

    def matrix(self, cells: list[str]) -> np.ndarray:
        if self.quantiles is None:
            return np.equal.outer(np.fromiter(map(self._category_of, cells), np.int64, len(cells)), self.categories)
        read = amounts if self.steps else first_format_amounts
        return _spread(read(cells, self.decimal_comma), self.quantiles, self.steps)

    def _category_of(self, cell: str) -> int:
        category = _category(cell)
        if isinstance(cell, Number) and category not in self.categories:
            # The code 12 arrives as 12.0 from a column that has gaps, and the other way round.
            return _category(cell.removesuffix(".0") if cell.endswith(".0") else f"{cell}.0")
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
        unfitted = cls(extras, store.inputs.pairs is not None, counted, word_list, parts_of_speech)
        return replace(unfitted, quantiles=tuple(map(_quantiles, unfitted._measured(store).T)))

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
            share = self.measures_weight / np.sqrt(max(4, len(self.quantiles)))
            parts += [share * _spread(*pair) for pair in zip(self._measured(store).T, self.quantiles, strict=True)]
        return np.hstack(parts, dtype=np.float32)


@stored
def _overlap(store: FeatureStore) -> np.ndarray:
    return overlap_features(store.inputs.texts, store.inputs.pairs or [])


@stored
def _counted(store: FeatureStore, counted: bool, word_list: tuple[str, ...], parts_of_speech: bool) -> np.ndarray:
    return counted_features(store.inputs.joined(), counted, word_list, parts_of_speech)
