"""The kernel's definition in plain Python, written from the Unicode database and not from its table."""

import unicodedata
from collections import Counter

MASK, GOLDEN = 2**64 - 1, 0x9E3779B97F4A7C15
UNSPACED = ("CJK", "HIRAGANA", "KATAKANA", "THAI")
FOLDED = str.maketrans("’‘“”ς", "''\"\"σ")


def prepared(text):
    text = unicodedata.normalize("NFC", text)
    kept = [c for c in text if c == "\u200b" or (unicodedata.category(c) != "Cf" and not "\ufe00" <= c <= "\ufe0f")]
    return [
        " " if c == "\u200b" or unicodedata.category(c) in ("Zs", "Zl", "Zp", "Cc") else c.lower()[0].translate(FOLDED)
        for c in kept
    ]


def words(text):
    found, open_word, after_space = [], False, True
    for character in prepared(text):
        category = unicodedata.category(character)[0]
        letter = category in "LN" and not unicodedata.name(character, "").startswith(UNSPACED)
        if character == " ":
            open_word = False
        elif category == "M" and not after_space or letter and open_word:
            found[-1] += character
        else:
            found.append(character)
            open_word = letter or category == "M"
        after_space = character == " "
    return found


def key(units, state=0):
    for unit in units:
        state = (state + unit) * GOLDEN & MASK
    return max(1, ((state ^ state >> 29) * GOLDEN & MASK) >> 32)


def fnv(word):
    state = 0xCBF29CE484222325
    for character in word:
        state = (state ^ ord(character)) * 0x100000001B3 & MASK
    return state


def counts(text, word_sizes, character_sizes):
    squeezed = " ".join(filter(None, "".join(prepared(text)).split(" ")))
    characters = list(map(ord, f" {squeezed} ")) if squeezed else []
    found = Counter()
    for units, (low, high), seed in (
        (list(map(fnv, words(text))), word_sizes, 0),
        (characters, character_sizes, 0x2545F4914F6CDD1D),
    ):
        for size in range(max(low, 1), high + 1):
            found.update(key(units[start : start + size], seed) for start in range(len(units) - size + 1))
    return {own: min(count, 255) for own, count in found.items()}
