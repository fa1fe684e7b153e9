"""Reading the numbers in an extra column, as people write them."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tellwhich.base.display import quantity
from tellwhich.base.errors import InputError, listing
from tellwhich.data.numbers import readings

MISSING = {"", "na", "n/a", "nan", "null", "none", "-", "?"}
# What a spreadsheet or a program leaves where a sum went wrong, which is a sign of numbers and not of words.
_FAILED = re.compile(r"#[A-Z/0_]+[!?]?|[-+]?inf(inity)?", re.I)
_FIRST_FORMAT_AMOUNT = re.compile(r"([-+]?)[$€£¥]?\s?(\d[\d.,' \xa0\u202f]*|\.\d+)([eE][-+]?\d{1,2})?\s?[$€£%]?")
_PADDED = re.compile(r"0\d+")
STRAY_SHARE = 0.02  # So few cells are slips, and say nothing about their column.
NUMERIC_SHARE = 0.9  # A column with this share of numbers is numeric, whatever the rest are.
_NUMBERS_PER_WORD = 2  # Of distinct values.


class Number(str):
    """The spelling of a value that arrived as a number, so that its point is a decimal point in any column.

    It equals the plain string, so a set or a mapping of cells must not hold both kinds.
    """

    __slots__ = ()


def _typed(cell: Number) -> float | None:
    number = float(cell)
    return number if math.isfinite(number) else None


def amounts(cells: Sequence[str], decimal_comma: bool) -> np.ndarray:
    """Return each cell's value, or NaN. `decimal_comma` settles only cells like `1,234`, which read both ways."""
    written = {}
    for cell in {cell for cell in cells if not isinstance(cell, Number)}:
        with_point, with_comma = readings(cell)
        if with_point is None or (decimal_comma and with_comma is not None):
            written[cell] = with_comma
        else:
            written[cell] = with_point
    return np.array([_typed(cell) if isinstance(cell, Number) else written[cell] for cell in cells], float)


def first_format_amounts(cells: Sequence[str], decimal_comma: bool) -> np.ndarray:
    """Read written numbers as the models in format 1 learned them: with every mark but the decimal one left out."""
    other_marks = r"[^\d,]" if decimal_comma else r"[^\d.]"

    def value(cell: str) -> float | None:
        found = _FIRST_FORMAT_AMOUNT.fullmatch(cell.strip())
        if not found:
            return None
        sign, figures, exponent = found.groups(default="")
        digits = re.sub(other_marks, "", figures).replace(",", ".")
        if digits.count(".") > 1:
            return None
        return float(sign + digits + exponent)

    return np.array([_typed(cell) if isinstance(cell, Number) else value(cell) for cell in cells], float)


@dataclass(frozen=True)
class ColumnSurvey:
    """What a whole column shows about how to read it. The counts are of cells."""

    numeric: bool
    unread: int  # Neither a number nor a usual mark for a missing one.
    point_only: int  # Such as 10.25.
    comma_only: int  # Such as 10,25.
    either_way: int  # Such as 10,250.
    one_off_categories: bool = False  # Whether it is not numeric, and most of its cells are unlike all others.

    @classmethod
    def of(cls, cells: Sequence[str]) -> "ColumnSurvey":
        typed = Counter(cell for cell in cells if isinstance(cell, Number))
        numbers = Counter({str(cell): count for cell, count in typed.items() if _typed(cell) is not None})
        words: Counter[str] = Counter()
        failed = typed.total() - numbers.total()
        point_only = comma_only = either_way = 0
        for cell, count in Counter(cell.strip() for cell in cells if not isinstance(cell, Number)).items():
            with_point, with_comma = readings(cell)
            if with_point is not None or with_comma is not None:
                numbers[cell] += count
                if with_comma is None:
                    point_only += count
                elif with_point is None:
                    comma_only += count
                elif with_point != with_comma:
                    either_way += count
            elif _FAILED.fullmatch(cell):
                failed += count
            elif cell.lower() not in MISSING:
                words[cell] += count
        numeric = _is_numeric(numbers, words)
        return cls(
            numeric=numeric,
            unread=failed + words.total(),
            point_only=point_only,
            comma_only=comma_only,
            either_way=either_way,
            one_off_categories=not numeric and _mostly_occur_once(numbers + words),
        )

    def extended(self, more: "ColumnSurvey") -> "ColumnSurvey":
        """Count further rows of the column, which are read as these are."""
        return ColumnSurvey(
            self.numeric,
            self.unread + more.unread,
            self.point_only + more.point_only,
            self.comma_only + more.comma_only,
            self.either_way + more.either_way,
            self.one_off_categories,
        )

    @property
    def decimal_comma(self) -> bool:
        return self.comma_only > self.point_only and not self._stray(self.comma_only)

    @property
    def undecided(self) -> bool:
        """Whether some cells read both ways, while the others use both conventions too often to settle them."""
        rarer = min(self.point_only, self.comma_only)
        return self.numeric and self.either_way > 0 and rarer > 1 and not self._stray(rarer)

    def _stray(self, count: int) -> bool:
        return count <= STRAY_SHARE * (self.point_only + self.comma_only + self.either_way)


def unread_notices(surveys: Mapping[str, ColumnSurvey]) -> list[str]:
    """Say which cells are taken as missing although they hold something, and which readings are in doubt."""
    notices = []
    for name, survey in surveys.items():
        if survey.numeric and survey.unread:
            unread = quantity(survey.unread, "cell that holds", "cells that hold")
            notices.append(f"Read {name!r} as numbers, and {unread} something else as missing.")
        if survey.numeric and survey.either_way and not survey.point_only and not survey.comma_only:
            notices.append(
                f"Nothing in {name!r} shows its decimal mark, so 1.250 is read as one and a quarter, and 1,250 as over "
                "a thousand. If that is wrong, write its numbers with no mark between thousands."
            )
        if survey.one_off_categories:
            notices.append(
                f"Read {name!r} as categories, but most of them occur once, so it will teach little. If it holds "
                "amounts, leave out any words and brackets."
            )
    return notices


def require_one_convention(surveys: Mapping[str, ColumnSurvey]) -> None:
    if undecided := [name for name, survey in surveys.items() if survey.undecided]:
        raise InputError(
            f"The column {listing(undecided)} has both decimal points and decimal commas, so its numbers with "
            "three digits after the mark could be read either way.",
            "Write its numbers in one way throughout.",
        )


def _mostly_occur_once(counts: Counter[str]) -> bool:
    lone = list(counts.values()).count(1)
    return lone > counts.total() / 2


def _is_numeric(numbers: Counter[str], words: Counter[str]) -> bool:
    padded = sum(count for cell, count in numbers.items() if _PADDED.fullmatch(cell))
    if padded > max(1, STRAY_SHARE * numbers.total()):
        return False  # Leading zeros mark codes, such as postcodes.
    if numbers.total() >= NUMERIC_SHARE * (numbers.total() + words.total()):
        return True
    # However often `unknown` occurs, many different numbers beside a few different words are amounts.
    return len(numbers) >= _NUMBERS_PER_WORD * len(words)
