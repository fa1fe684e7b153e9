"""What a number is: as a program writes one, and as people do."""

import math
import re

_PLAIN = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
_WRITTEN = re.compile(
    r"(?:[$€£¥]\s?(?=[-+−]))?(?P<sign>[-+−]?)[$€£¥]?\s?"
    r"(?P<digits>\d[\d.,'’ \xa0\u202f]*|[.,]\d+)(?P<exponent>[eE][-+]?\d{1,3})?\s?[$€£%]?"
)
_GAPS = re.compile(r"['’ \xa0\u202f]")
# Thousands are grouped in threes, but in India all groups before the last are twos.
_WITH_POINT = re.compile(r"(\d*|[1-9]\d{0,2}(,\d{2,3})*,\d{3})(\.\d*)?")
_WITH_COMMA = re.compile(r"(\d*|[1-9]\d{0,2}(\.\d{2,3})*\.\d{3})(,\d*)?")


def plain_number(text: str) -> float | None:
    """Return the value of a number such as `-12.5` or `1e-3`, or None for any other text."""
    return float(text) if _PLAIN.fullmatch(text) else None


def is_written_number(text: str) -> bool:
    """Say whether a text is a number as people write one, such as `$1,250.50` or `12,5 %`."""
    return _WRITTEN.fullmatch(text.strip()) is not None


def readings(text: str) -> tuple[float | None, float | None]:
    """Return a written number's value with a decimal point and with a decimal comma, or None where it is malformed."""
    found = _WRITTEN.fullmatch(text.strip())
    if not found:
        return None, None
    digits = _GAPS.sub("", found["digits"])

    def value(plain: str) -> float | None:
        number = float(found["sign"].replace("−", "-") + plain + (found["exponent"] or ""))
        return number if math.isfinite(number) else None

    with_point = value(digits.replace(",", "")) if _WITH_POINT.fullmatch(digits) else None
    with_comma = value(digits.replace(".", "").replace(",", ".")) if _WITH_COMMA.fullmatch(digits) else None
    return with_point, with_comma
