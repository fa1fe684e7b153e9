"""Choosing between the English encoder and the multilingual one."""

import re
from collections import Counter
from collections.abc import Sequence

from tellwhich.features.encoder.checkpoint import ENGLISH, MULTILINGUAL

_ENGLISH = frozenset(
    [
        "the",
        "and",
        "you",
        "my",
        "with",
        "that",
        "this",
        "it",
        "not",
        "have",
        "what",
        "how",
        "for",
        "are",
        "be",
        "but",
        "from",
        "can",
        "your",
        "at",
    ]
)
# Common words of other languages written in Latin letters, which are rare in English.
_OTHER = frozenset(
    [
        "de",
        "la",
        "que",
        "el",
        "los",
        "las",
        "una",
        "por",
        "con",
        "para",
        "les",
        "des",
        "est",
        "une",
        "pas",
        "je",
        "der",
        "und",
        "ist",
        "nicht",
        "ich",
        "ein",
        "het",
        "een",
        "ik",
        "niet",
        "che",
        "di",
        "não",
        "nao",
        "uma",
        "och",
        "att",
        "det",
        "og",
        "ikke",
        "ei",
        "ja",
        "nie",
        "się",
        "na",
        "je",
        "și",
        "bir",
        "ve",
        "bu",
        "yang",
        "dan",
        "tidak",
        "ini",
        "ang",
        "ng",
        "ya",
        "kwa",
        "ako",
        "hai",
    ]
)


def default_encoder(texts: Sequence[str]) -> str:
    """Return the English encoder unless over a tenth of the texts look like another language."""
    votes: Counter[bool] = Counter()
    sample = texts[:: len(texts) // 1000 + 1]
    for text in sample:
        words = re.findall(r"[^\W\d_]+", text[:600].lower())
        english = sum(word in _ENGLISH for word in words)
        other = sum(word in _OTHER or not word.isascii() for word in words)
        votes[other > english] += bool(english or other)
    return MULTILINGUAL if votes[True] > max(0.1 * votes.total(), 0.05 * len(sample)) else ENGLISH
