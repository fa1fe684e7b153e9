"""Columns whose cells repeat, kept as a number for each row."""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tellwhich.base.errors import InputError
from tellwhich.data.amounts import ColumnSurvey, amounts, require_one_convention
from tellwhich.data.arrays import numpy_of
from tellwhich.data.texts import PackedTexts

_CLOCK = r"\d\d?:\d\d(:\d\d([.,]\d+)?)?"
_ANY_HOUR = "11:00"  # It reads with or without AM or PM.


class Coded:
    """Gathers a column, a batch at a time."""

    def __init__(self) -> None:
        self._code_of: dict[str, int] = {}
        self._codes: list[np.ndarray] = [np.zeros(0, np.int32)]

    def add(self, cells: Sequence[str]) -> None:
        self._add(PackedTexts.of(cells).to_arrow())

    def add_days(self, cells: Sequence[str]) -> None:
        """Times of day are made equal, so that each day is parsed once and not for every row."""
        self._add(pc.replace_substring_regex(PackedTexts.of(cells).to_arrow(), _CLOCK, _ANY_HOUR, max_replacements=1))

    def add_empty(self, rows: int) -> None:
        self._codes.append(np.full(rows, self._code_of.setdefault("", len(self._code_of)), np.int32))

    def _add(self, cells: pa.Array) -> None:
        encoded = cells.dictionary_encode()
        codes = [self._code_of.setdefault(cell, len(self._code_of)) for cell in encoded.dictionary.to_pylist()]
        self._codes.append(np.array(codes, np.int32)[numpy_of(encoded.indices)])

    @property
    def values(self) -> list[str]:
        return list(self._code_of)

    def codes(self) -> np.ndarray:
        """Return each row's place in `values`."""
        return np.concatenate(self._codes)

    def joined(self, key: Callable[[str], str]) -> tuple[np.ndarray, list[str]]:
        """Return codes and values in which those with one key are one, spelled as most rows have it."""
        codes, values = self.codes(), self.values
        spelling: dict[str, str] = {}
        for code in np.argsort(-np.bincount(codes, minlength=len(values)), kind="stable").tolist():
            spelling.setdefault(key(values[code]), values[code].strip())
        place_of = {own: place for place, own in enumerate(spelling)}
        return np.array([place_of[key(value)] for value in values], np.int32)[codes], list(spelling.values())


def groups_in(column: Coded) -> np.ndarray:
    """Return a number per row that is equal for related rows. One whose cell is empty stands alone."""
    codes, names = column.joined(str.strip)
    if "" not in names:
        return codes
    return np.where(codes == names.index(""), len(names) + np.arange(len(codes)), codes)


def weights_in(column: Coded, name: str, counted: np.ndarray, place_of: Callable[[int], str]) -> np.ndarray:
    """Return a weight for each row. Those that are not `counted` need none."""
    codes, cells = column.codes(), column.values
    try:
        values = np.array(cells, float)
    except ValueError:
        survey = ColumnSurvey.of(cells)
        require_one_convention({name: survey})
        values, otherwise = (amounts(cells, own) for own in (survey.decimal_comma, not survey.decimal_comma))
        ratios = values[otherwise > 0] / otherwise[otherwise > 0]
        if not survey.point_only and not survey.comma_only and len(ratios) and not np.allclose(ratios, ratios[0]):
            example = cells[int(np.nanargmax(np.abs(values - otherwise)))]
            raise InputError(
                f"Nothing in {name!r} shows whether the mark in {example!r} is for thousands or for decimals.",
                "Write its numbers with a decimal point, and no mark between thousands.",
            ) from None
    weights = values[codes]
    if len(odd := np.flatnonzero(counted & ~(np.isfinite(weights) & (weights >= 0)))):
        raise InputError(
            f"The {name!r} of {place_of(int(odd[0]))} is {cells[codes[odd[0]]][:40]!r}, which is no weight.",
            "Give each row with a text a number from 0 up. A row with 0 is left out.",
        )
    return np.where(counted, weights, 0)
