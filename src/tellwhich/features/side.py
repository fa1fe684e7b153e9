"""Numbers that stand beside a text's own vector: extra columns, what a pair shares, and counted features."""

import re
import zlib
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tellwhich.data.inputs import Inputs
from tellwhich.errors import InputError
from tellwhich.features.counted import counted_features, overlap_features

MOST_CATEGORIES = 200
QUANTILES = 9
MISSING = {"", "na", "n/a", "nan", "null", "none", "-", "?"}
_AMOUNT = re.compile(r"([-+]?)[$€£¥]?\s?(\d[\d.,' \xa0\u202f]*|\.\d+)([eE][-+]?\d{1,2})?\s?[$€£%]?")


def _number(cell: str, decimal_comma: bool) -> float | None:
    """Return a cell's value, NaN if it is missing, or None if it is not a number."""
    if cell.strip().lower() in MISSING:
        return np.nan
    found = _AMOUNT.fullmatch(cell.strip())
    if not found:
        return None
    digits = re.sub(r"[^\d,]" if decimal_comma else r"[^\d.]", "", found[2]).replace(",", ".")
    return float(found[1] + digits + (found[3] or "")) if digits.count(".") < 2 else None


def _spread(values: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
    """Return each value's rank among the quantiles, then its share in the two nearest, then whether it is missing."""
    missing = np.isnan(values)
    steps = np.arange(len(quantiles))
    place = np.interp(np.where(missing, 0, values), quantiles, steps)
    rank = place / max(1, len(quantiles) - 1) - 0.5
    spread = np.column_stack([2 * rank, np.maximum(0, 1 - np.abs(place[:, None] - steps))])
    return np.column_stack([spread * ~missing[:, None], missing])


def _quantiles(values: np.ndarray) -> np.ndarray:
    known = values[np.isfinite(values)]
    return np.unique(np.quantile(known, np.linspace(0, 1, QUANTILES))) if len(known) else np.zeros(1)


def _category(cell: str) -> int:
    return zlib.crc32(cell.strip().casefold().encode(errors="replace"))


@dataclass(frozen=True, eq=False)
class Extra:
    """One extra column: numeric if it has quantiles, and otherwise categorical, with hashes of its values."""

    name: str
    quantiles: np.ndarray | None
    decimal_comma: bool = False
    categories: tuple[int, ...] = ()

    @classmethod
    def fit(cls, name: str, cells: list[str]) -> "Extra":
        distinct = Counter(cells)
        comma = any(re.search(r"\d,(\d\d?|\d{4,})\D*$", cell) for cell in distinct)
        numbers = {cell: _number(cell, comma) for cell in distinct}
        wordy = sum(distinct[cell] for cell, number in numbers.items() if number is None)
        if wordy <= 0.02 * len(cells) and not any(re.match(r"0\d", cell) for cell in distinct):
            return cls(name, _quantiles(np.array([numbers[cell] for cell in cells], float)), comma)
        common = Counter(map(_category, cells)).most_common(MOST_CATEGORIES)
        return cls(name, None, categories=tuple(category for category, count in common if count > 1))

    def matrix(self, cells: list[str]) -> np.ndarray:
        if self.quantiles is None:
            return np.equal.outer(np.fromiter(map(_category, cells), np.int64, len(cells)), self.categories)
        numbers = {cell: _number(cell, self.decimal_comma) for cell in set(cells)}
        return _spread(np.array([numbers[cell] for cell in cells], float), self.quantiles)


@dataclass(frozen=True, eq=False)
class Side:
    """Fitted without labels. Each number is spread over its quantiles, so a linear model can bend with it."""

    extras: tuple[Extra, ...] = ()
    pairs: bool = False
    counted: bool = False
    word_list: tuple[str, ...] = ()
    parts_of_speech: bool = False
    quantiles: tuple[np.ndarray, ...] = ()  # One array for each number measured from the texts.

    @classmethod
    def fit(
        cls, inputs: Inputs, counted: bool = False, word_list: tuple[str, ...] = (), parts_of_speech: bool = False
    ) -> "Side":
        def fitted() -> Side:
            extras = tuple(Extra.fit(name, cells) for name, cells in inputs.features.items())
            kinds = (inputs.pairs is not None, counted, word_list, parts_of_speech)
            return cls(extras, *kinds, tuple(map(_quantiles, cls(extras, *kinds)._measured(inputs).T)))

        return inputs.derived(("side", counted, word_list, parts_of_speech), fitted)

    @cached_property
    def empty(self) -> bool:
        return not (self.extras or self.quantiles)

    def _measured(self, inputs: Inputs) -> np.ndarray:
        parts = [np.zeros((len(inputs), 0))]
        if self.pairs:
            parts.append(inputs.derived("overlap", lambda: overlap_features(inputs.texts, inputs.pairs or [])))
        if self.counted or self.word_list or self.parts_of_speech:
            wanted = (self.counted, self.word_list, self.parts_of_speech)
            parts.append(inputs.derived(wanted, lambda: counted_features(inputs.joined(), *wanted)))
        return np.hstack(parts)

    def matrix(self, inputs: Inputs) -> np.ndarray:
        parts = [np.zeros((len(inputs), 0), np.float32)]
        for extra in self.extras:
            if extra.name not in inputs.features:
                raise InputError(f"This model needs the extra column {extra.name!r}.", "Give it among the features.")
            parts.append(0.5 * extra.matrix(inputs.features[extra.name]))
        if self.quantiles:
            # The measures overlap heavily, so together they weigh about as much as the text.
            share = 0.7 / np.sqrt(max(4, len(self.quantiles)))
            parts += [share * _spread(*pair) for pair in zip(self._measured(inputs).T, self.quantiles, strict=True)]
        return np.hstack(parts, dtype=np.float32)
