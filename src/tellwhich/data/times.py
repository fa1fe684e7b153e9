"""Putting rows in time order without guessing wrongly.

dateutil reads the dates. It makes one of nearly anything, so it is given only cells that plainly hold a month, and
nothing is left for it to take from today's date or from this machine's time zone.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

import numpy as np
from dateutil import parser

from tellwhich.base.errors import InputError
from tellwhich.data.numbers import plain_number

QUOTED_CHARACTERS = 40  # Of a cell, in a message.
MONTHS = 12
_SHEET_DAY_ZERO, _SHEET_DAYS = date(1899, 12, 30), range(25_569, 73_051)  # From 1970 to 2099.
_SECONDS_PER_UNIT = {10: 1.0, 13: 0.001}  # By the number of digits that a time since 2001 has.

_YEAR_FIRST = re.compile(r"\d{4}[/.-](0?[1-9]|1[0-2])(?!\d)")
_YEAR_LAST = re.compile(r"(?P<first>\d\d?)(?P<mark>[/.-])(?P<second>\d\d?)[/.-](\d{4}|\d\d)(?=$|[ ,T])")
_WORD = re.compile(r"[A-Za-z]+")
# dateutil reads GMT+0100 as an hour behind GMT, and fails at the closing remark in brackets that mail may have.
_MISREAD = re.compile(r"(GMT|UTC)(?=[-+]\d)|\([^()]*\)$")

# Supplies what a cell lacks. A missing day is the first; a missing year shows, since no date of ours is so early.
_FILLER = datetime(1, 1, 1)
_EARLIEST_YEAR = 1000

# The named zones of mail's dates (RFC 5322), in hours from UTC.
_ZONE_HOURS = {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}


class _Calendar(parser.parserinfo):
    def convertyear(self, year: int, century_specified: bool = False) -> int:
        """Put a two-digit year between 1969 and 2068, as POSIX does. dateutil's own span moves with today's date."""
        if century_specified or year >= 100:
            return year
        return 1900 + year if year >= 69 else 2000 + year


_CALENDAR = _Calendar()
_PARSER = parser.parser(_CALENDAR)


def moments(cells: Sequence[str]) -> np.ndarray:
    """Return a number per cell that grows with time; an empty cell gives NaN."""
    distinct = sorted({cell.strip() for cell in cells} - {""})
    moment_of = _numbers(distinct)
    if not moment_of:
        day_first = _is_day_first(distinct)
        moment_of = {cell: _timestamp(cell, day_first) for cell in distinct}
    return np.array([moment_of.get(cell.strip(), np.nan) for cell in cells])


def days(cells: Sequence[str]) -> list[date | None]:
    """Return each cell's day as it is written, whatever its zone. An empty cell gives None."""
    distinct = sorted({cell.strip() for cell in cells} - {""})
    if numbers := _numbers(distinct):
        day_of = {cell: _day_of_number(cell, number) for cell, number in numbers.items()}
    else:
        day_first = _is_day_first(distinct)
        day_of = {cell: _checked_date(cell, day_first).date() for cell in distinct}
    return [day_of.get(cell.strip()) for cell in cells]


def _day_of_number(cell: str, number: float) -> date:
    """Read a year, a date such as 20260331, a spreadsheet's number for a day, or a time since 1970."""
    digits = str(int(number)) if abs(number) < 10**15 else ""
    with suppress(ValueError):
        if len(digits) == len("2026") and number.is_integer():
            return date(int(number), 1, 1)
        if number > 0 and int(number) in _SHEET_DAYS:
            return _SHEET_DAY_ZERO + timedelta(int(number))
        if len(digits) == len("20260331") and number.is_integer():
            return date.fromisoformat(digits)
        if len(digits) in _SECONDS_PER_UNIT and number > 0:
            return datetime.fromtimestamp(number * _SECONDS_PER_UNIT[len(digits)], UTC).date()
    raise InputError(
        f"{_quoted(cell)} in the time column is a number, and not a date.",
        "Write dates as 2026-03-31. To count by the column as it is, name it with --by.",
    )


def _numbers(cells: Sequence[str]) -> dict[str, float]:
    """Return each cell's value if all are numbers, and nothing if none is."""
    values = {}
    others = []
    for cell in cells:
        value = plain_number(cell)
        if value is None:
            others.append(cell)
        else:
            values[cell] = value
    if values and others:
        raise InputError(
            f"The time column holds both numbers, such as {_quoted(min(values))}, and {_quoted(others[0])}.",
            "Write every time the same way, such as 2026-03-31.",
        )
    return values


def _is_day_first(cells: Sequence[str]) -> bool:
    """Settle from the whole column how to read dates such as 01/02/2026."""
    dates = [found for found in map(_YEAR_LAST.match, cells) if found]
    # Those who write dates with points put the day first.
    day_first = any(int(found["first"]) > MONTHS or found["mark"] == "." for found in dates)
    month_first = any(int(found["second"]) > MONTHS for found in dates)
    if dates and day_first == month_first:
        raise InputError(
            f"Dates such as {_quoted(dates[0].string)} could have the day or the month first.",
            "Write them as 2026-03-31.",
        )
    return day_first


def _timestamp(cell: str, day_first: bool) -> float:
    return _checked_date(cell, day_first).timestamp()


def _checked_date(cell: str, day_first: bool) -> datetime:
    try:
        moment = _date(cell, day_first)
        moment = moment.replace(tzinfo=moment.tzinfo or UTC)
        moment.utcoffset()  # It fails for a zone that is a day or more from UTC.
        return moment
    except (ValueError, ArithmeticError):  # dateutil raises the second at very long numbers.
        raise InputError(
            f"{_quoted(cell)} in the time column is not a date or a number.", "Write dates as 2026-03-31."
        ) from None


def _date(cell: str, day_first: bool) -> datetime:
    """Return the date in a cell, or raise ValueError."""
    with suppress(ValueError):
        return datetime.fromisoformat(cell)  # Far quicker than dateutil.
    if found := _YEAR_LAST.match(cell):
        moment = _parsed(cell, day_first)
        written_day = int(found["first"] if day_first else found["second"])
        if moment.day != written_day:
            raise ValueError("dateutil tried another order, since the column's gives no date")
        return moment
    if _YEAR_FIRST.match(cell) or _names_a_month(cell):
        return _parsed(cell, day_first=False)
    raise ValueError("no month")


def _names_a_month(cell: str) -> bool:
    return any(_CALENDAR.month(word) for word in _WORD.findall(cell))


def _parsed(cell: str, day_first: bool) -> datetime:
    moment = _PARSER.parse(_MISREAD.sub("", cell), default=_FILLER, dayfirst=day_first, tzinfos=_zone_seconds)
    if moment.year < _EARLIEST_YEAR:
        raise ValueError("no year")
    return moment


def _zone_seconds(name: str | None, offset_seconds: int | None) -> int:
    """Return how far a zone is ahead of UTC. An unknown or missing one is taken for UTC."""
    if offset_seconds is not None:
        return offset_seconds
    return _ZONE_HOURS.get(name or "", 0) * 3600


def _quoted(cell: str) -> str:
    return repr(cell[:QUOTED_CHARACTERS])
