"""The confusion matrix as a page shows it, with some of the texts behind each cell."""

from dataclasses import dataclass

import numpy as np

from tellwhich.base.display import shorten
from tellwhich.evaluation.mistakes import confused_pairs
from tellwhich.workflow.suspecting import PredictedRows

MOST_CLASSES = 12
RANKED_PAIRS = 50  # Pairs share classes, so it can take many to name enough of them.
CELL_EXAMPLES = 5
EXAMPLE_CHARACTERS = 240
HEADING_CHARACTERS = 28
TITLE_LABEL_CHARACTERS = 60


@dataclass(frozen=True)
class Example:
    row_id: int
    text: str


@dataclass(frozen=True)
class Cell:
    count: int
    shade: float  # Its share of the rows that have its true label.
    right: bool
    anchor: str
    title: str
    examples: list[Example]


@dataclass(frozen=True)
class Matrix:
    labels: list[str]
    cells: list[list[Cell]]


class _Examples:
    """Finds the surest predictions in a cell."""

    def __init__(self, predicted: PredictedRows) -> None:
        outcome = predicted.outcome
        surest_first = np.argsort(-outcome.confidence(), kind="stable")
        self._rows = predicted.rows[surest_first]
        self._truth = outcome.truth[surest_first]
        self._predictions = outcome.predicted[surest_first]
        self._texts = predicted.data.inputs.joined()
        self._row_ids = predicted.data.rows.ids

    def in_cell(self, truth: int, prediction: int) -> list[Example]:
        inside = (self._truth == truth) & (self._predictions == prediction)
        rows = self._rows[inside][:CELL_EXAMPLES]
        return [Example(int(self._row_ids[row]), shorten(self._texts[row], EXAMPLE_CHARACTERS)) for row in rows]


def confusion_matrix(confusion: np.ndarray, classes: list[str], quoted: PredictedRows | None) -> Matrix:
    """The cells have examples only if there are rows to be `quoted`."""
    examples = _Examples(quoted) if quoted else None

    def cell(truth: int, prediction: int) -> Cell:
        count = int(confusion[truth, prediction])
        true_label = shorten(classes[truth], TITLE_LABEL_CHARACTERS)
        predicted_label = shorten(classes[prediction], TITLE_LABEL_CHARACTERS)
        return Cell(
            count=count,
            shade=float(count / max(1, confusion[truth].sum())),
            right=truth == prediction,
            anchor=f"cell-{truth}-{prediction}",
            title=f"Labelled “{true_label}”, predicted “{predicted_label}”",
            examples=examples.in_cell(truth, prediction) if examples and count else [],
        )

    shown = _shown_places(confusion)
    labels = [shorten(classes[place], HEADING_CHARACTERS) for place in shown]
    cells = [[cell(truth, prediction) for prediction in shown] for truth in shown]
    return Matrix(labels, cells)


def _shown_places(confusion: np.ndarray) -> list[int]:
    """Return every class's place if there are few, and otherwise the places of those most often confused."""
    every_place = list(range(len(confusion)))
    if len(every_place) <= MOST_CLASSES:
        return every_place
    most_confused = []
    for first, second, _ in confused_pairs(confusion, RANKED_PAIRS):
        most_confused += [first, second]
    without_repeats = list(dict.fromkeys(most_confused + every_place))
    return without_repeats[:MOST_CLASSES]
