"""Finding texts: by their words, by their meaning, and by their answers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tellwhich.base.errors import InputError
from tellwhich.labelling.learning.meanings import Meanings
from tellwhich.labelling.work.coding import Coding
from tellwhich.predictors.dense import unit_length

_TERM = re.compile(r'(-?)(?:["“„]([^"“”]+)["”“]|(\S+))')
# A term must start a word, unless its script has no spaces or joins small words to the next, as Arabic does.
_STARTS_SPACED_WORD = re.compile(r"[0-9A-Za-z\u00c0-\u052f]")
MOST_TERMS = 20
BLOCK_TEXTS = 10_000  # Vectors are widened from half precision so many at a time.


@dataclass(frozen=True)
class Query:
    wanted: list[re.Pattern[str]]
    unwanted: list[re.Pattern[str]]

    @classmethod
    def of(cls, typed: str) -> "Query":
        """Take words that must all occur, phrases in quotes, and terms after a minus that must not."""
        terms = _TERM.findall(typed)
        if len(terms) > MOST_TERMS:
            raise InputError(f"A search by word takes up to {MOST_TERMS} terms.", "Use fewer, or search by meaning.")
        wanted = [_pattern_of(phrase or word) for minus, phrase, word in terms if not minus]
        return cls(wanted, [_pattern_of(phrase or word) for minus, phrase, word in terms if minus])

    def among(self, texts: Sequence[str], places: list[int]) -> list[int]:
        for pattern in self.wanted:
            places = [place for place in places if pattern.search(texts[place])]
        for pattern in self.unwanted:
            places = [place for place in places if not pattern.search(texts[place])]
        return places

    def spans_in(self, text: str) -> list[tuple[int, int]]:
        return sorted(match.span() for pattern in self.wanted for match in pattern.finditer(text))


def _pattern_of(term: str) -> re.Pattern[str]:
    start = r"\b" if _STARTS_SPACED_WORD.match(term) else ""
    words = r"\s+".join(map(re.escape, term.split() or [term]))
    return re.compile(start + re.sub("['’]", "['’]", words), re.IGNORECASE)


def nearest_first(meanings: Meanings, typed: str, places: list[int]) -> list[int]:
    """Return those of the texts whose meanings are known so far."""
    if meanings.failure:
        raise InputError(f"A search by meaning takes a pretrained encoder. {meanings.failure}", "Search by word.")
    if not meanings.done:
        raise InputError("The model has only begun to read the texts.", "Try again in a few seconds.")
    query, vectors = meanings.for_search(typed)
    blocks = np.array_split(vectors, len(vectors) // BLOCK_TEXTS + 1)
    cosines = np.concatenate([unit_length(block.astype(np.float32)) @ query for block in blocks])
    known = np.array([place for place in places if place < len(vectors)], np.int64)
    return known[np.argsort(-cosines[known], kind="stable")].tolist()


def places_among(coding: Coding, among: str) -> list[int]:
    """`among` is `all`, `unlabelled`, `answered`, `skipped`, `untagged`, or a class's id. Answers come newest first."""
    if among == "all":
        return list(range(len(coding.texts)))
    if among == "unlabelled":
        return np.flatnonzero(~coding.is_labelled).tolist()
    newest_first = reversed(coding.answered().items())
    if among == "answered":
        return [place for place, _ in newest_first]
    if among == "skipped":
        return [place for place, answer in newest_first if answer.is_skipped]
    if among == "untagged":
        return [place for place, answer in newest_first if answer.classes == ()]
    return [place for place, answer in newest_first if among in (answer.classes or ())]
