"""Long numbers, such as those of cards, phones and orders: finding them, and overwriting them.

A long number is a run of words that each hold a digit, with three digits or more in all: `4417`, `AB12CD34` and
`06 12 34 56 78` are each one. Letters and then up to four digits, as in `mp3` and `RTX4090`, are a name instead.
"""

from functools import cache

import numpy as np
from numpy import ndarray, uint64

from tellwhich.base.compiling import compiled, inlined
from tellwhich.data.texts import read_only
from tellwhich.features.ngrams.characters import TABLE_SIZE, character_table
from tellwhich.features.ngrams.instructions import VECTOR_BYTES, bytes_above, trailing_zeros
from tellwhich.features.ngrams.kernel import GOLDEN, ONE, character_at
from tellwhich.features.ngrams.sparse import scrambled

FEWEST_DIGITS = 3  # A card's security code is the shortest number worth hiding.
NAME_DIGITS = 4  # The most that products and error codes commonly have.
WIDEST_GAP = 3  # In bytes, between the words of one number: enough for " - " and ") ".
USUAL_BYTES_PER_NUMBER = 24  # At the least. Texts that are fuller of numbers are searched twice.
_FIRST_DIGIT_BYTE = 0xD9  # In UTF-8, no digit beyond ASCII starts with a lower byte.
_SPACE, _NUMBER_SIGN = b" #"
_BELOW_DIGITS = _FIRST_DIGIT_BYTE - 1
_JUDGED_BYTES = uint64(VECTOR_BYTES - NAME_DIGITS)  # The last few of a vector depend on bytes that follow it.


@cache
def _digit_table() -> ndarray:
    """Return each code point's value as a digit, or -1."""
    codes = np.flatnonzero(np.strings.isdecimal(np.arange(TABLE_SIZE, dtype=np.uint32).view("U1")))
    values = np.full(TABLE_SIZE, -1, np.int8)
    values[codes] = [int(chr(code)) for code in codes.tolist()]
    return values


@inlined
def _is_letter(byte: int) -> bool:
    """Say whether a byte is an ASCII letter or, as in a program's names, an underscore."""
    return 97 <= byte | 32 <= 122 or byte == 95


@inlined
def _after_digit(data: ndarray, at: uint64, table: ndarray, digits: ndarray) -> uint64:
    """Return the place after the digit that starts here, or the same place if none does."""
    if data[at] < _FIRST_DIGIT_BYTE:
        return at + uint64(48 <= data[at] <= 57)
    _, code, after = character_at(data, at, table)
    return after if code < TABLE_SIZE and digits[code] >= 0 else at


@inlined
def _word_end(data: ndarray, at: uint64, end: uint64, table: ndarray, digits: ndarray) -> tuple[uint64, int]:
    """Return the place after the digits and letters that start here, and how many are digits; none, for a name."""
    count, like_a_name = 0, at < end and _is_letter(data[at])
    while at < end:
        after = _after_digit(data, at, table, digits)
        if after > at:
            at, count = after, count + 1
        elif _is_letter(data[at]):
            at, like_a_name = at + ONE, like_a_name and count == 0
        else:
            break
    return at, 0 if like_a_name and count <= NAME_DIGITS else count


@inlined
def _number_end(data: ndarray, at: uint64, end: uint64, table: ndarray, digits: ndarray) -> tuple[uint64, int]:
    """Return the place after the run of words with digits that starts here, and how many digits it has."""
    at, total = _word_end(data, at, end, table, digits)
    ahead = at
    while total and ahead < end and ahead - at <= WIDEST_GAP:
        after, count = _word_end(data, ahead, end, table, digits)
        if count:
            at, ahead, total = after, after, total + count
        elif after > ahead or data[ahead] >= 0xE3:  # A word of letters, or a character of an Asian script.
            break
        else:
            ahead += ONE
    return at, total


@inlined
def _skip_to_a_possible_digit(data: ndarray, at: uint64, end: uint64) -> uint64:
    """Pass over text that has no digits but those of names. The place returned may be past the end."""
    while at < end and at + uint64(VECTOR_BYTES) <= len(data):
        # A bit for each byte, the first byte's lowest.
        digit = bytes_above(data, at, 0x2F) & ~bytes_above(data, at, 0x39)
        capital = bytes_above(data, at, 0x40) & ~bytes_above(data, at, 0x5A)
        small = bytes_above(data, at, 0x60) & ~bytes_above(data, at, 0x7A)
        letter = capital | small | bytes_above(data, at, 0x5E) & ~bytes_above(data, at, 0x5F)
        opens_a_word = ~((digit | letter) << ONE)
        too_many_for_a_name = digit
        for step in range(ONE, uint64(NAME_DIGITS + 1)):
            too_many_for_a_name &= digit >> step
        telling = digit & (opens_a_word | letter >> ONE | too_many_for_a_name) | bytes_above(data, at, _BELOW_DIGITS)
        if trailing_zeros(telling) < _JUDGED_BYTES:
            return at + trailing_zeros(telling)
        at += _JUDGED_BYTES
    return at


@compiled
def _find(data: ndarray, offsets: ndarray, table: ndarray, digits: ndarray, found: ndarray) -> int:
    """Return how many long numbers there are, and put the row, start and end of as many as fit in `found`."""
    size = 0
    for row in range(len(offsets) - 1):
        at, end = uint64(offsets[row]), uint64(offsets[row + 1])
        while True:
            at = _skip_to_a_possible_digit(data, at, end)
            while at < end and data[at] >= 0x80 and _after_digit(data, at, table, digits) == at:
                at += ONE
            if at >= end:
                break
            if _after_digit(data, at, table, digits) == at:
                at += ONE
                continue
            start = at
            while start > offsets[row] and (_is_letter(data[start - ONE]) or 48 <= data[start - ONE] <= 57):
                start -= ONE
            at, count = _number_end(data, start, end, table, digits)
            if count >= FEWEST_DIGITS:
                if size < len(found):
                    found[size, 0], found[size, 1], found[size, 2] = row, start, at
                size += 1
    return size


@compiled
def _blank(data: ndarray, spans: ndarray) -> None:
    for span in range(len(spans)):
        start, end = spans[span, 1], spans[span, 2]
        for at in range(start, end):
            data[at] = _NUMBER_SIGN if at == start + 1 else _SPACE


def find_numbers(data: ndarray, offsets: ndarray) -> ndarray:
    """Return the row, start and end of each long number in some packed texts."""
    room = len(data) // USUAL_BYTES_PER_NUMBER
    while True:
        found = np.empty((room, 3), np.int64)
        count = _find(data, offsets, character_table(), _digit_table(), found)
        if count <= room:
            return found[:count]
        room = count


def without_long_numbers(data: ndarray, offsets: ndarray) -> ndarray:
    """Return packed texts with `#` and spaces in place of each long number."""
    spans = find_numbers(data, offsets)
    if not len(spans):
        return data
    blanked = data.copy()
    _blank(blanked, spans)
    return read_only(blanked)


@compiled
def _words(data: ndarray, numbers: ndarray, most_words: int, table: ndarray, digits: ndarray) -> ndarray:
    words, size = np.empty((most_words, 3), np.int64), 0
    for number in range(len(numbers)):
        at, end = uint64(numbers[number, 1]), uint64(numbers[number, 2])
        while at < end:
            after = _word_end(data, at, end, table, digits)[0]
            if after > at:
                words[size, 0], words[size, 1], words[size, 2] = number, at, after
                size += 1
            at = max(after, at + ONE)
    return words[:size]


def find_words(data: ndarray, numbers: ndarray) -> ndarray:
    """Return, for each word of these long numbers, the number's place among them, and the word's start and end."""
    most_words = (numbers[:, 2] - numbers[:, 1] + 1).sum() // 2
    return _words(data, numbers, most_words, character_table(), _digit_table())


@compiled
def _redraw(data: ndarray, spans: ndarray, seeds: ndarray, table: ndarray, digits: ndarray) -> None:
    for span in range(len(spans)):
        at, end, state = uint64(spans[span, 1]), uint64(spans[span, 2]), seeds[span]
        while at < end:
            _, code, after = character_at(data, at, table)
            if code < TABLE_SIZE and digits[code] >= 0:
                state = scrambled(state + GOLDEN)
                # In UTF-8, the ten digits of any script differ only in their last byte.
                data[after - ONE] += np.int64(state % uint64(10)) - digits[code]
            at = after


def with_random_digits(data: ndarray, spans: ndarray, seeds: ndarray) -> ndarray:
    """Return packed texts with each digit in the spans drawn anew, in its own script. Equal seeds draw alike."""
    redrawn = data.copy()
    _redraw(redrawn, spans, seeds.astype(np.uint64), character_table(), _digit_table())
    return read_only(redrawn)
