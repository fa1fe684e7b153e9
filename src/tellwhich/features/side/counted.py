"""Things to count in a text."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from tellwhich.base.errors import require_extra
from tellwhich.base.normalising import normalised
from tellwhich.features.ngrams.words import between_spaces, spoken_words

PARTS_OF_SPEECH = ("NN", "VB", "JJ", "RB", "PR", "DT", "IN", "CD", "MD", "UH")  # Penn Treebank tags, by first letters.
_SENTENCE = re.compile(r"[^\s.!?。！？।][^.!?。！？।]*")

Tagger = Callable[[str], list[tuple[str, str]]]  # From a text to its words, each with its tag.


def counted_features(
    texts: Sequence[str], counted: bool, word_list: tuple[str, ...], parts_of_speech: bool
) -> np.ndarray:
    """Return, as asked: words, sentences, exclamation marks and share of capitals; each listed word; each tag."""
    phrases = [between_spaces(spoken_words(phrase)) for phrase in word_list]
    tagger = _tagger() if parts_of_speech else None

    def row(text: str) -> list[float]:
        words = spoken_words(text)
        values: list[float] = []
        if counted:
            values += _plain_counts(normalised(text), words)
        spaced = between_spaces(words)
        values += [phrase in spaced for phrase in phrases]
        if tagger is not None:
            values += _tag_counts(text, tagger)
        return values

    if not texts:
        return np.zeros((0, len(row(""))))
    return np.array([row(text) for text in texts], float)


def _plain_counts(text: str, words: list[str]) -> list[float]:
    sentences = len(_SENTENCE.findall(text))
    exclamation_marks = text.count("!") + text.count("！")
    capitals = sum(map(str.isupper, text))
    letters = sum(map(str.isalpha, text))
    return [len(words), sentences, exclamation_marks, capitals / max(1, letters)]


def _tagger() -> Tagger:
    require_extra("tagger", "textblob")
    from textblob.en import tag

    return tag


def _tag_counts(text: str, tagger: Tagger) -> list[float]:
    counts = Counter(tag[:2] for _, tag in tagger(text))
    return [counts[part] for part in PARTS_OF_SPEECH]
