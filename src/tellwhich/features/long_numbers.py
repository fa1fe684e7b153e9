"""Long numbers, such as those of cards, phones and orders: finding them, and keeping one-off ones out of a model.

A long number is a run of words that each hold a digit, with three digits or more in all: `4417`, `AB12CD34` and
`06 12 34 56 78` are each one. Letters and then up to four digits, as in `mp3` and `RTX4090`, are a name instead.
"""

import random
import re
from collections import Counter, defaultdict
from functools import cache

import numpy as np
from numpy import ndarray, uint64

from tellwhich.data.inputs import Inputs
from tellwhich.features.characters import TABLE_SIZE, character_table
from tellwhich.features.kernel import ONE, _character
from tellwhich.features.packing import in_parts
from tellwhich.machine import compiled, inlined

FEWEST_DIGITS = 3  # A card's security code is the shortest number worth hiding.
NAME_DIGITS = 4  # The most that products and error codes commonly have.
WIDEST_GAP = 3  # In bytes, between the words of one number: enough for " - " and ") ".
# A word such as `404` is a code, whatever stands beside it, if so many unrelated texts use it, and such a share of
# those with long numbers. The share is well above what random groups of three digits reach.
CODE_TEXTS, CODE_SHARE = 5, 0.02
_FIRST_DIGIT_BYTE = 0xD9  # In UTF-8, no digit beyond ASCII starts with a lower byte.
_WORD = re.compile(r"\w+")


@cache
def _digit_table() -> ndarray:
    return np.strings.isdecimal(np.arange(TABLE_SIZE, dtype=np.uint32).view("U1"))


@inlined
def _is_letter(byte: int) -> bool:
    """Say whether a byte is an ASCII letter or, as in a program's names, an underscore."""
    return 97 <= byte | 32 <= 122 or byte == 95


@inlined
def _may_start_digit(byte: int) -> bool:
    return (48 <= byte <= 57) | (byte >= _FIRST_DIGIT_BYTE)


@inlined
def _after_digit(data: ndarray, at: uint64, table: ndarray, digits: ndarray) -> uint64:
    """Return the place after the digit that starts here, or the same place if none does."""
    if data[at] < _FIRST_DIGIT_BYTE:
        return at + uint64(48 <= data[at] <= 57)
    _, code, after = _character(data, at, table)
    return after if code < TABLE_SIZE and digits[code] else at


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


@compiled
def _find(data: ndarray, offsets: ndarray, table: ndarray, digits: ndarray) -> ndarray:
    """Return the row, start and end of each long number."""
    found, size = np.empty((64, 3), np.int64), 0
    for row in range(len(offsets) - 1):
        at, end = uint64(offsets[row]), uint64(offsets[row + 1])
        while at < end:
            while at < end and not _may_start_digit(data[at]):
                at += ONE
            if at == end or _after_digit(data, at, table, digits) == at:
                at += ONE
                continue
            start = at
            while start > offsets[row] and _is_letter(data[start - ONE]):
                start -= ONE
            at, count = _number_end(data, start, end, table, digits)
            if count >= FEWEST_DIGITS:
                if size == len(found):
                    found = np.concatenate((found, found))
                found[size, 0], found[size, 1], found[size, 2] = row, start, at
                size += 1
    return found[:size]


@compiled
def _blank(data: ndarray, spans: ndarray) -> None:
    for span in range(len(spans)):
        data[spans[span, 1] : spans[span, 2]] = ord(" ")
        data[spans[span, 1] + 1] = ord("#")


def without_long_numbers(data: bytes, offsets: ndarray) -> bytes:
    """Return packed texts with `#` and spaces in place of each long number."""
    spans = _find(data, offsets, character_table(), _digit_table())
    if not len(spans):
        return data
    blanked = np.frombuffer(data, np.uint8).copy()
    _blank(blanked, spans)
    return blanked.tobytes()


def _split_at_numbers(texts: list[str]) -> list[list[str] | None]:
    """Return each text in pieces, with its long numbers at the odd places; or None if it has none."""

    def split(data: bytes, offsets: ndarray) -> list[list[str] | None]:
        cuts: dict[int, list[int]] = defaultdict(list)
        for row, start, end in _find(data, offsets, character_table(), _digit_table()).tolist():
            cuts[row] += [start, end]
        pieces: list[list[str] | None] = [None] * (len(offsets) - 1)
        for row, inner in cuts.items():
            starts, ends = [offsets[row], *inner], [*inner, offsets[row + 1]]
            pieces[row] = [data[start:end].decode() for start, end in zip(starts, ends, strict=True)]
        return pieces

    return [pieces for part in in_parts(Inputs(texts), split) for pieces in part]


def with_private_numbers_replaced(inputs: Inputs, text_chains: ndarray, seed: int) -> Inputs:
    """Return the inputs with random digits in each long number that only one text and its near-duplicates have.

    `text_chains` is as in `Relations`. To a model, the new number is as unknown as the next text's will be.
    """
    texts, owners = inputs.every_text(), text_chains.T.ravel().tolist()
    split = {place: pieces for place, pieces in enumerate(_split_at_numbers(texts)) if pieces}
    if not split:
        return inputs
    uses = {(owners[place], number) for place, pieces in split.items() for number in pieces[1::2]}
    texts_with_number = Counter(number for _, number in uses)
    word_uses = {(owner, word) for owner, number in uses for word in _WORD.findall(number)}
    texts_with_word = Counter(word for _, word in word_uses)
    code_texts = max(CODE_TEXTS, CODE_SHARE * len({owner for owner, _ in uses}))
    chance = random.Random(seed)

    def replaced_word(found: re.Match[str]) -> str:
        word = found[0]
        if len(word) >= FEWEST_DIGITS and texts_with_word[word] >= code_texts:
            return word
        return "".join(_random_like(character, chance) for character in word)

    @cache  # Copies of a text must stay copies.
    def replaced(number: str) -> str:
        return number if texts_with_number[number] > 1 else _WORD.sub(replaced_word, number)

    for place, pieces in split.items():
        pieces[1::2] = map(replaced, pieces[1::2])
        texts[place] = "".join(pieces)
    return inputs.reworded(texts[: len(inputs)], None if inputs.pairs is None else texts[len(inputs) :])


def _random_like(character: str, chance: random.Random) -> str:
    """Return a random digit of the same script for a digit. Letters, such as a unit's, stay."""
    if not character.isdecimal():
        return character
    zero = ord(character) - int(character)
    return chr(zero + int(10 * chance.random()))
