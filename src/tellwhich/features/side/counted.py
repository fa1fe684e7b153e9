"""Things to count in a text, or between two."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from tellwhich.base.errors import require_extra
from tellwhich.features.ngrams.words import spoken_words

PARTS_OF_SPEECH = ("NN", "VB", "JJ", "RB", "PR", "DT", "IN", "CD", "MD", "UH")  # Penn Treebank tags, by first letters.
_SENTENCE = re.compile(r"[^\s.!?。！？।][^.!?。！？।]*")
_NEGATIONS = {"no", "not", "never", "t", "nobody", "nothing", "none", "without"}


def counted_features(
    texts: Sequence[str], counted: bool, word_list: tuple[str, ...], parts_of_speech: bool
) -> np.ndarray:
    """Return, as asked: words, sentences, exclamation marks and share of capitals; each listed word; each tag."""
    phrases = [f" {' '.join(spoken_words(phrase))} " for phrase in word_list]
    if parts_of_speech:
        require_extra("tagger", "textblob")
        from textblob.en import tag

    def row(text: str) -> list[float]:
        found = spoken_words(text)
        values: list[float] = []
        if counted:
            capitals = sum(map(str.isupper, text)) / max(1, sum(map(str.isalpha, text)))
            values += [len(found), len(_SENTENCE.findall(text)), text.count("!") + text.count("！"), capitals]
        spaced = f" {' '.join(found)} "
        values += [phrase in spaced for phrase in phrases]
        if parts_of_speech:
            tags = Counter(found_tag[:2] for _, found_tag in tag(text))
            values += [tags[part] for part in PARTS_OF_SPEECH]
        return values

    width = 4 * counted + len(phrases) + len(PARTS_OF_SPEECH) * parts_of_speech
    return np.array(list(map(row, texts)), float).reshape(len(texts), width)


def overlap_features(firsts: Sequence[str], seconds: Sequence[str]) -> np.ndarray:
    """Return how much of each text the other holds, in several units, and how their lengths and numbers differ."""

    def units(found: list[str]) -> list[set[object]]:
        spaced = " ".join(found)
        runs = [set(zip(*(found[start:] for start in range(size)), strict=False)) for size in (1, 2, 3)]
        trigrams = {spaced[start : start + 3] for start in range(len(spaced) - 2)}
        return [*runs, trigrams, {word[:5] for word in found if len(word) > 3}]  # type: ignore[list-item]

    def row(first: str, second: str) -> list[float]:
        a, b = spoken_words(first), spoken_words(second)
        values: list[float] = []
        for x, y in zip(units(a), units(b), strict=True):
            shared = len(x & y)
            values += [shared / max(1, len(x)), shared / max(1, len(y)), shared / max(1, len(x | y))]
        numbers_a, numbers_b = ({word for word in found if word[0].isdigit()} for found in (a, b))
        negated = bool(_NEGATIONS.intersection(a)) != bool(_NEGATIONS.intersection(b))
        lengths = [len(a) - len(b), abs(len(a) - len(b)), min(len(a), len(b)), len(set(a) ^ set(b))]
        return [*values, *lengths, len(numbers_a ^ numbers_b), len(numbers_a & numbers_b), negated]

    return np.array(list(map(row, firsts, seconds)), float).reshape(len(firsts), 22)
