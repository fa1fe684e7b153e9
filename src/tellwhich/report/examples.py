"""Rows to quote: those behind each cell of the confusion matrix, and the surest mistakes."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tellwhich.base.deadline import Deadline
from tellwhich.base.display import shorten
from tellwhich.evaluation.mistakes import confused_pairs
from tellwhich.model.explaining import Explanation, split_words
from tellwhich.workflow.suspecting import PredictedRows

MATRIX_CLASSES, CELL_EXAMPLES, MISTAKES = 12, 5, 12
CELL_CHARACTERS, MISTAKE_CHARACTERS = 240, 700


@dataclass(frozen=True)
class Cell:
    count: int
    shade: float  # Its share of the row's rows.
    right: bool
    anchor: str
    title: str
    examples: list[tuple[int, str]]


@dataclass(frozen=True)
class Matrix:
    labels: list[str]
    cells: list[list[Cell]]
    partial: bool


def confusion_matrix(confusion: np.ndarray, classes: list[str], judged: PredictedRows | None) -> Matrix:
    """Return every class if there are few, and otherwise those most often confused."""
    shown = list(range(len(classes)))
    if len(classes) > MATRIX_CLASSES:
        worst = [label for first, second, _ in confused_pairs(confusion, 50) for label in (first, second)]
        shown = list(dict.fromkeys(worst + shown))[:MATRIX_CLASSES]
    texts = judged.data.inputs.joined() if judged else []
    order = np.argsort(-judged.outcome.confidence(), kind="stable") if judged else None

    def cell(true: int, said: int) -> Cell:
        examples = []
        if judged and order is not None and confusion[true, said]:
            inside = order[(judged.outcome.truth[order] == true) & (judged.outcome.predicted[order] == said)]
            rows = judged.rows[inside[:CELL_EXAMPLES]]
            examples = [(int(judged.data.rows.ids[row]), shorten(texts[row], CELL_CHARACTERS)) for row in rows]
        share = confusion[true, said] / max(1, confusion[true].sum())
        title = f"Labelled “{shorten(classes[true], 60)}”, predicted “{shorten(classes[said], 60)}”"
        return Cell(int(confusion[true, said]), float(share), true == said, f"cell-{true}-{said}", title, examples)

    labels = [shorten(classes[label], 28) for label in shown]
    return Matrix(labels, [[cell(true, said) for said in shown] for true in shown], len(shown) < len(classes))


@dataclass(frozen=True)
class Mistake:
    row: int
    label: str
    prediction: str
    confidence: float
    pieces: list[tuple[str, str]]  # Each with `for`, `against` or nothing.


def surest_mistakes(
    judged: PredictedRows, explain: Callable[[int, np.ndarray], Explanation | None], deadline: Deadline
) -> list[Mistake]:
    """`explain` takes a row of the data and its prediction. Once time is up, mistakes go unhighlighted."""
    outcome, texts, found = judged.outcome, judged.data.inputs.joined(), []
    confidence, wrong = outcome.confidence(), np.flatnonzero(~outcome.right())
    for place in wrong[np.argsort(-confidence[wrong], kind="stable")[:MISTAKES]]:
        row, sides = judged.rows[place], {}
        if deadline.seconds_left > 0 and (explanation := explain(row, outcome.predicted[place])):
            sides = {word: "for" for word, _ in explanation.supporting} | {
                word: "against" for word, _ in explanation.opposing
            }
        pieces = [
            (piece, sides.get(piece.lower(), "")) for piece in split_words(" ".join(texts[row][:100_000].split()))
        ]
        label, said = (
            shorten(str(judged.label(own[place])), 80) or "no label" for own in (outcome.truth, outcome.predicted)
        )
        found.append(Mistake(int(judged.data.rows.ids[row]), label, said, float(confidence[place]), _excerpt(pieces)))
    return found


def _excerpt(pieces: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """Return a long text's stretch with the most highlighted words."""
    ends = np.cumsum([len(piece) for piece, _ in pieces])
    if ends[-1] <= MISTAKE_CHARACTERS:
        return pieces
    marked = np.r_[0, np.cumsum([bool(side) for _, side in pieces])]
    lasts = np.searchsorted(ends, np.r_[0, ends[:-1]] + MISTAKE_CHARACTERS)
    first = int(np.argmax(marked[lasts] - marked[:-1]))
    first = min(first + 10, int(np.argmax(marked[1:] > marked[first]))) if first else 0
    kept = [(piece[:MISTAKE_CHARACTERS], side) for piece, side in pieces[first : max(first + 2, lasts[first])]]
    return [*[("… ", "")] * (first > 0), *kept, *[(" …", "")] * int(lasts[first] < len(pieces))]
