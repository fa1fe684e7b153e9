"""Write the table that tells the kernel each character's kind and lower case.

The table ships with the package, so that a model reads a text alike under every Python. It is part of the model
format: running this under a newer Unicode version than 14.0 (Python 3.11) changes how a few new characters are read.
"""

import unicodedata
from pathlib import Path

import numpy as np

SPACE, LETTER, MARK, PUNCTUATION, SOLO, IGNORED = range(6)
# Thai and Lao, Tibetan, Myanmar, Khmer, kana, Han and Yi: scripts that put no spaces between words.
UNSPACED = [
    (0x0E00, 0x0FFF),
    (0x1000, 0x109F),
    (0x1780, 0x17FF),
    (0x3005, 0x30FF),
    (0x31F0, 0x31FF),
    (0x3400, 0xA4CF),
    (0xF900, 0xFAFF),
    (0xFF66, 0xFF9F),
]


def kind(code):
    category = unicodedata.category(chr(code))
    if code == 0x200B or category[0] == "Z" or category == "Cc":
        return SPACE
    if category == "Cf" or 0xFE00 <= code <= 0xFE0F:
        return IGNORED
    if category[0] == "M" or 0x1F3FB <= code <= 0x1F3FF:  # Skin tones belong to the emoji before them.
        return MARK
    if category[0] in "LN":
        return SOLO if any(low <= code <= high for low, high in UNSPACED) else LETTER
    return PUNCTUATION if category[0] == "P" or category in ("Sm", "Sc", "Sk") else SOLO


def lower(code):
    same = {"’": "'", "‘": "'", "“": '"', "”": '"', "ς": "σ"}
    return ord(same.get(chr(code), chr(code).lower()[0]))


if __name__ == "__main__":
    codes = range(0x20000)
    np.savez_compressed(
        Path(__file__).parent.parent / "src/tellwhich/features/ngrams/characters.npz",
        kinds=np.array([kind(code) for code in codes], np.uint8),
        shifts=np.array([lower(code) - code for code in codes], np.int32),
    )
