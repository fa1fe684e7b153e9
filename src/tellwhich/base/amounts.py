"""Times and sizes as people give them: a bare number, or one with a unit."""

import re
from collections.abc import Mapping
from datetime import timedelta

from tellwhich.base.errors import InputError

_SECONDS_IN = {
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1),
    **dict.fromkeys(["m", "min", "mins", "minute", "minutes"], 60),
    **dict.fromkeys(["h", "hour", "hours"], 3600),
}
_MEGABYTES_IN = {
    **dict.fromkeys(["k", "kb"], 1e-3),
    **dict.fromkeys(["m", "mb"], 1),
    **dict.fromkeys(["g", "gb"], 1e3),
    "kib": 2**10 / 1e6,
    "mib": 2**20 / 1e6,
    "gib": 2**30 / 1e6,
}
MOST_MEGABYTES = 100_000  # No model comes near this, so such a number was meant as bytes.


def budget_seconds(given: float | str | timedelta) -> float:
    remedy = "Give a number of seconds above zero, such as 600, or a time such as 10min."
    seconds = given.total_seconds() if isinstance(given, timedelta) else _amount(given, _SECONDS_IN)
    if seconds is None or not seconds > 0:
        raise InputError(f"The budget cannot be {given}.", remedy)
    return seconds


def max_megabytes(given: float | str) -> float:
    remedy = f"Give a number of megabytes above zero and under {MOST_MEGABYTES:,}, such as 50, or a size such as 500kB."
    megabytes = _amount(given, _MEGABYTES_IN)
    if megabytes is None or not 0 < megabytes < MOST_MEGABYTES:
        raise InputError(f"--max-size cannot be {given}.", remedy)
    return megabytes


def _amount(given: object, units: Mapping[str, float]) -> float | None:
    """Return None if it is no number, or its unit is not one of these."""
    written = str(given).strip().lower()
    with_unit = re.fullmatch(rf"(.*[\d.])\s*({'|'.join(units)})", written)
    try:
        return float(with_unit[1]) * units[with_unit[2]] if with_unit else float(written)
    except ValueError:
        return None
