"""The confusion matrix as a page shows it, with some of the texts behind each cell."""

from dataclasses import dataclass

import numpy as np

from tellwhich.base.display import shorten
from tellwhich.evaluation.mistakes import confused_pairs
from tellwhich.workflow.suspecting import PredictedRows

MOST_CLASSES = 12
RANKED_PAIRS = 50  # Pairs share classes, so it can take many to name enough of them.
# A cell quotes more of its texts where they are mistakes, and gives the numbers of so many further rows.
RIGHT_EXAMPLES = 5
WRONG_EXAMPLES = 20
NUMBERED_ROWS = 200
EXAMPLE_CHARACTERS = 240
# With more labels or a longer name, the columns' names are turned on their side.
MOST_LEVEL_LABELS = 5
MOST_LEVEL_CHARACTERS = 14


@dataclass(frozen=True)
class Example:
    row_id: int
    texts: list[str]  # Two for a pair.


@dataclass(frozen=True)
class Cell:
    count: int
    shade: float  # Its share of the rows that have its true label.
    right: bool
    anchor: str
    title: str
    examples: list[Example]
    other_row_ids: list[int]

    @property
    def unlisted(self) -> int:
        return self.count - len(self.examples) - len(self.other_row_ids)


@dataclass(frozen=True)
class Matrix:
    labels: list[str]
    cells: list[list[Cell]]
    suspects_command: str  # That writes out every mistake. It may be empty.

    @property
    def crowded(self) -> bool:
        return len(self.labels) > MOST_LEVEL_LABELS or max(map(len, self.labels)) > MOST_LEVEL_CHARACTERS


class _Examples:
    """Finds the surest predictions in a cell."""

    def __init__(self, predicted: PredictedRows) -> None:
        outcome = predicted.outcome
        surest_first = np.argsort(-outcome.confidence(), kind="stable")
        self._rows = predicted.rows[surest_first]
        self._truth = outcome.truth[surest_first]
        self._predictions = outcome.predicted[surest_first]
        self._inputs = predicted.data.inputs
        self._row_ids = predicted.data.rows.ids

    def in_cell(self, truth: int, prediction: int) -> tuple[list[Example], list[int]]:
        """Return the surest rows with their texts, and the numbers of the next."""
        rows = self._rows[(self._truth == truth) & (self._predictions == prediction)]
        quoted = RIGHT_EXAMPLES if truth == prediction else WRONG_EXAMPLES
        others = rows[quoted : quoted + NUMBERED_ROWS]
        return [self._example(row) for row in rows[:quoted]], sorted(self._row_ids[others].tolist())

    def _example(self, row: int) -> Example:
        texts = [shorten(text, EXAMPLE_CHARACTERS) for text in self._inputs.parts_of(row)]
        return Example(int(self._row_ids[row]), texts)


def confusion_matrix(
    confusion: np.ndarray, names: list[str], quoted: PredictedRows | None, suspects_command: str
) -> Matrix:
    """The cells have examples only if there are rows to be `quoted`."""
    finder = _Examples(quoted) if quoted else None

    def cell(truth: int, prediction: int) -> Cell:
        count = int(confusion[truth, prediction])
        examples, other_row_ids = finder.in_cell(truth, prediction) if finder and count else ([], [])
        return Cell(
            count=count,
            shade=float(count / max(1, confusion[truth].sum())),
            right=truth == prediction,
            anchor=f"cell-{truth}-{prediction}",
            title=f"Labelled “{names[truth]}”, predicted “{names[prediction]}”",
            examples=examples,
            other_row_ids=other_row_ids,
        )

    shown = _shown_places(confusion)
    cells = [[cell(truth, prediction) for prediction in shown] for truth in shown]
    return Matrix([names[place] for place in shown], cells, suspects_command)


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
