"""Explaining each term where a page first uses it."""

from collections.abc import Iterable

from tellwhich.evaluation.plain_terms import MEANINGS, RESTS_ON

# The terms that only a page explains.
PAGE_MEANINGS = {
    "every label right": "the share of texts that get all of their labels and no other, which is accuracy here",
    "epoch": "one pass through the training rows",
    "loss": "the penalty for mistakes that training tries to lower",
    "n-grams": "words, and short runs of words or letters",
    "giveaway": (
        "wording that is in many of a label's rows and in hardly any others. The first share is of the label's rows "
        "that hold it, and the second of the rows holding it that have the label"
    ),
    "median": "the middle value, with half of the others above it and half below",
}


class Glossary:
    """Remembers what one page has explained so far."""

    def __init__(self) -> None:
        self._explained: set[str] = set()

    def new_among(self, terms: Iterable[str]) -> dict[str, str]:
        """Return the meanings that are new to the page: of these terms, and of any that those meanings use."""
        meanings = PAGE_MEANINGS | MEANINGS
        new = {}
        for term in terms:
            if term in meanings and term not in self._explained:
                self._explained.add(term)
                new[term] = meanings[term]
                new |= self.new_among(RESTS_ON.get(term, ()))
        return new
