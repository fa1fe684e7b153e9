"""Unicode normalisation in linear time.

`unicodedata.normalize` orders a stack of combining marks by insertion sort, which takes 18 seconds for 80,000 of them.
It is quick on marks that are already in order, so tall stacks are sorted first. That changes no result.
"""

import re
import unicodedata
from functools import cache
from typing import Literal

import numpy as np

SHORT_CHARACTERS = 256  # At worst, a text this long takes a microsecond a character.
TALL_STACK_MARKS = 31  # Unicode's stream-safe format (UAX #15) allows 30, which is more than any language needs.
LAST_MARK = 0x1FFFF  # Later planes hold ideographs, tags and private characters.
FIRST_COMBINING_BYTE = 0xCC  # In UTF-8, it starts U+0300. NFC changes nothing before that.
_DECOMPOSED: dict[str, Literal["NFD", "NFKD"]] = {"NFC": "NFD", "NFKC": "NFKD"}


def normalised(text: str, form: Literal["NFC", "NFKC"] = "NFC") -> str:
    """Return exactly what `unicodedata.normalize` would."""
    if len(text) <= SHORT_CHARACTERS:
        return unicodedata.normalize(form, text)
    if unicodedata.is_normalized(form, text):  # This stops at the first mark that is out of order.
        return text
    stacks, decompositions = _stacking_marks(form)
    return unicodedata.normalize(form, stacks.sub(lambda stack: _in_order(stack[0].translate(decompositions)), text))


def is_surely_nfc(data: np.ndarray) -> bool:
    """Say whether some texts, end to end in UTF-8, are each in NFC. Now and then it says no of texts that are."""
    if data.max(initial=0) < FIRST_COMBINING_BYTE:
        return True
    # An ASCII character matters only as what the next one may combine with.
    matters = data >= 0x80
    matters[:-1] |= data[1:] >= 0x80
    return unicodedata.is_normalized("NFC", data[matters].tobytes().decode())


@cache
def _stacking_marks(form: str) -> tuple[re.Pattern[str], dict[int, str]]:
    """Return a pattern for tall stacks, and the marks that each character in one decomposes into."""
    decompositions = {}
    for character in map(chr, range(LAST_MARK + 1)):
        if unicodedata.combining(character) or unicodedata.decomposition(character):
            marks = unicodedata.normalize(_DECOMPOSED[form], character)
            if all(map(unicodedata.combining, marks)):
                decompositions[ord(character)] = marks
    listed = "".join(map(chr, decompositions))
    # `re` tries characters past U+FFFF one by one, so the lookahead turns most others away first.
    basic = "".join(mark for mark in listed if mark <= "\uffff")
    return re.compile(f"(?=[{basic}\U00010000-\U0010ffff])[{listed}]{{{TALL_STACK_MARKS},}}"), decompositions


def _in_order(marks: str) -> str:
    classes = np.fromiter(map(unicodedata.combining, marks), np.uint8, len(marks))
    codes = np.frombuffer(marks.encode("utf-32-le"), np.uint32)
    return codes[np.argsort(classes, kind="stable")].tobytes().decode("utf-32-le")
