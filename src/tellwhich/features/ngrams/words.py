"""The kernel's words as Python strings, for showing to people and for looking up word vectors."""

import re
import unicodedata
from functools import cache
from typing import Any, TypeVar

import numpy as np

from tellwhich.base.normalising import normalised
from tellwhich.features.ngrams.characters import IGNORED, LETTER, MARK, PUNCTUATION, SOLO, character_table

Run = TypeVar("Run", str, list[Any])


@cache
def word_pattern() -> re.Pattern[str]:
    kinds = character_table() >> 24

    def ranges(*wanted: int) -> str:
        edges = np.flatnonzero(np.diff(np.isin(kinds, wanted), prepend=False, append=False)).reshape(-1, 2)
        return "".join(f"\\U{low:08x}-\\U{high - 1:08x}" for low, high in edges)

    word = f"[{ranges(LETTER, MARK)}][{ranges(LETTER, MARK, IGNORED)}]*"
    return re.compile(f"{word}|[{ranges(PUNCTUATION, SOLO)}\\U00020000-\\U000dffff][{ranges(MARK, IGNORED)}]*")


_ASCII_WORD = re.compile(r"[a-z0-9]+|[!-~]")


def words(text: str) -> list[str]:
    """Return the words and punctuation marks of a text, in lower case."""
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    return word_pattern().findall(normalised(text).lower())


def is_punctuation(word: str) -> bool:
    return not word[0].isalnum() and unicodedata.category(word[0]) != "So"


def spoken_words(text: str) -> list[str]:
    """Return the words without the punctuation marks."""
    return [word for word in words(text) if word.isalnum() or not is_punctuation(word)]


def between_spaces(words: tuple[str, ...] | list[str]) -> str:
    """With a space at each end too, one such string is found in another only as whole words."""
    return f" {' '.join(words)} "


def both_ends(tokens: Run, most: int) -> Run:
    return tokens if len(tokens) <= most else tokens[: most - most // 2] + tokens[len(tokens) - most // 2 :]
