"""A mistake as a page quotes it: a stretch of its text, with the words that decided it highlighted."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from tellwhich.model.explaining import Explanation, split_words
from tellwhich.report.names import Names
from tellwhich.workflow.probes import Mistake

SEARCHED_CHARACTERS = 100_000  # An excerpt comes from so many at the start of a text.
EXCERPT_CHARACTERS = 700
MOST_SHIFTED_PIECES = 10

Highlight = Literal["for", "against", ""]  # The first two are classes in page.css.


class Piece(NamedTuple):
    """A word, or what lies between two."""

    text: str
    highlight: Highlight = ""


@dataclass(frozen=True)
class QuotedMistake:
    row_id: int
    label: str
    prediction: str
    confidence: float
    texts: list[list[Piece]]  # Two for a pair.

    @classmethod
    def of(cls, mistake: Mistake, names: Names) -> "QuotedMistake":
        highlights = _highlights(mistake.explanation)
        return cls(
            row_id=mistake.row_id,
            label=names.of_row(mistake.label),
            prediction=names.of_row(mistake.prediction),
            confidence=mistake.confidence,
            texts=[_excerpt(_pieces(text, highlights)) for text in mistake.texts],
        )


def _pieces(text: str, highlights: dict[str, Highlight]) -> list[Piece]:
    on_one_line = " ".join(text[:SEARCHED_CHARACTERS].split())
    return [Piece(piece, highlights.get(piece.lower(), "")) for piece in split_words(on_one_line)]


def _highlights(explanation: Explanation | None) -> dict[str, Highlight]:
    highlights: dict[str, Highlight] = {}
    if explanation is not None:
        for word, _ in explanation.supporting:
            highlights[word] = "for"
        for word, _ in explanation.opposing:
            highlights[word] = "against"
    return highlights


def _excerpt(pieces: list[Piece]) -> list[Piece]:
    """Return a long text's stretch with the most highlighted words."""
    ends = np.cumsum([len(piece.text) for piece in pieces])
    if ends[-1] <= EXCERPT_CHARACTERS:
        return pieces

    # A stretch could start at any piece. These say where each such stretch would stop, and what it would hold.
    starts = np.r_[0, ends[:-1]]
    stops = np.searchsorted(ends, starts + EXCERPT_CHARACTERS)
    highlights_before = np.r_[0, np.cumsum([bool(piece.highlight) for piece in pieces])]
    highlights_inside = highlights_before[stops] - highlights_before[:-1]
    first = int(np.argmax(highlights_inside))
    if first > 0:
        # The earliest of the best stretches ends on a highlight. A little later, some context follows that word.
        first_highlight = int(np.argmax(highlights_before[1:] > highlights_before[first]))
        first = min(first + MOST_SHIFTED_PIECES, first_highlight)

    stop = max(first + 2, stops[first])  # At least a gap and a word, however long they are.
    excerpt = [Piece(piece.text[:EXCERPT_CHARACTERS], piece.highlight) for piece in pieces[first:stop]]
    if first > 0:
        excerpt.insert(0, Piece("… "))
    if stops[first] < len(pieces):
        excerpt.append(Piece(" …"))
    return excerpt
