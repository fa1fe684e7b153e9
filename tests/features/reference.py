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


def word_hash(word):
    codes = map(ord, word)
    spelled = [n & 127 | 128 for code in codes for n in ([code] if code < 128 else [code >> 14, code >> 7, code])]
    state = 0xCBF29CE484222325
    for start in range(0, len(spelled) + 1, 8):
        state = (state ^ int.from_bytes(spelled[start : start + 8], "little")) * GOLDEN & MASK
        state ^= state >> 32
    return state


def counts(text, word_sizes, character_sizes, across_words=True):
    pieces = list(filter(None, "".join(prepared(text)).split(" ")))
    if across_words and pieces:
        pieces = [" ".join(pieces)]
    found = Counter()
    for units, (low, high), seed in (
        (list(map(word_hash, words(text))), word_sizes, 0),
        *((list(map(ord, f" {piece} ")), character_sizes, 0x2545F4914F6CDD1D) for piece in pieces),
    ):
        for size in range(max(low, 1), high + 1):
            found.update(key(units[start : start + size], seed) for start in range(len(units) - size + 1))
    return {own: min(count, 255) for own, count in found.items()}
