"""Putting rows in time order without guessing wrongly."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

import numpy as np

from tellwhich.base.errors import InputError

_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_SLASHED = re.compile(r"(\d\d?)[/.-](\d\d?)[/.-](\d{4}|\d\d)(?:,? (\d\d?):(\d\d)(?::(\d\d))? ?([ap]m)?)?", re.I)
_SPELLED = ("%Y/%m/%d", "%Y/%m/%d %H:%M:%S", "%Y-%m", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y")


def moments(cells: Sequence[str]) -> np.ndarray:
    """Return a number per cell that grows with time; an empty cell gives NaN."""
    distinct = {cell.strip() for cell in cells} - {""}
    numbers = sorted(filter(_NUMBER.fullmatch, distinct))
    if numbers and len(numbers) < len(distinct):
        other = min(distinct.difference(numbers))
        raise InputError(
            f"The time column holds both numbers, such as {numbers[0][:40]!r}, and {other[:40]!r}.",
            "Write every time the same way, such as 2026-03-31.",
        )
    slashed = [found for cell in sorted(distinct) if (found := _SLASHED.fullmatch(cell))]
    day_first = any(int(found[1]) > 12 or "." in found[0][:3] for found in slashed)
    if slashed and day_first == any(int(found[2]) > 12 for found in slashed):
        raise InputError(
            f"Dates such as {slashed[0][0]!r} could have the day or the month first.", "Write them as 2026-03-31."
        )
    known = {cell: _moment(cell, day_first) for cell in distinct}
    return np.array([known.get(cell.strip(), np.nan) for cell in cells])


def _moment(cell: str, day_first: bool) -> float:
    def slashed(text: str) -> datetime:
        if not (found := _SLASHED.fullmatch(text)):
            raise ValueError(text)
        first, second, year, hour, minute, seconds = (int(part or 0) for part in found.groups()[:6])
        hour = hour % 12 + 12 * (found[7].lower() == "pm") if found[7] else hour
        year += 0 if year > 99 else 2000 if year < 69 else 1900
        return datetime(year, *((second, first) if day_first else (first, second)), hour, minute, seconds)

    if _NUMBER.fullmatch(cell):
        return float(cell)
    spelled = [lambda text, pattern=pattern: datetime.strptime(text, pattern) for pattern in _SPELLED]
    for parse in (datetime.fromisoformat, slashed, *spelled, parsedate_to_datetime):
        try:
            moment = parse(cell)
        except ValueError:
            continue
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    raise InputError(f"{cell[:40]!r} in the time column is not a date or a number.", "Write dates as 2026-03-31.")
