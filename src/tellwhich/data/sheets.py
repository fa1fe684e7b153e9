"""Recognising the tables that tellwhich wrote, when they come back."""

import re
from collections.abc import Sequence

from tellwhich.data.origins import ALSO_DRAWN_COLUMN, OWN_GUESS_PREFIX, origin_column

SUSPECTS_COLUMNS = ["row", "text", "label", "suggestion", "confidence"]
SUSPECTS_LABEL_COLUMN = "column"  # From a model of several label columns: the one that each suspect is about.
ON_PREDICTIONS = (
    "Add a column of labels. If you have checked every prediction and corrected the wrong ones in place, rename that "
    "column. To learn from them unchecked, name it with --guesses."
)
# A name may end in a label column's, and in a number if it was taken.
_ANSWER = re.compile(r"(prediction|confidence|words_for|words_against|(label|probability)_\d+)(_.+)?", re.S)
_MARK = re.compile(r"(review|unfamiliar)(_\d+)?")


def _predictions(columns: Sequence[str]) -> list[str]:
    """Return the columns of predictions. Each has a confidence, although the two may have been given other numbers."""
    if not any(name.startswith("confidence") for name in columns) and origin_column(columns) is None:
        return []
    return [name for name in columns if name == "prediction" or name.startswith("prediction_")]


def has_predictions(columns: Sequence[str]) -> bool:
    return bool(_predictions(columns))


def added_by_us(columns: Sequence[str]) -> set[str]:
    """Return the columns that hold a model's answers or tellwhich's bookkeeping, and so neither texts nor labels."""
    added = set()
    if origin := origin_column(columns):
        added |= {origin, ALSO_DRAWN_COLUMN, own_guess_column(columns) or origin, "confidence"}
    if are_suspects(columns):
        added |= {"row", "suggestion", "confidence", SUSPECTS_LABEL_COLUMN}
    if predictions := _predictions(columns):
        # The user's own columns come first, and `review` and `label_1` are usual names for those.
        later = columns[columns.index(predictions[0]) :]
        added.update(name for name in later if _ANSWER.fullmatch(name))
        if any(name.startswith("unfamiliar") for name in later):
            added.update(name for name in later if _MARK.fullmatch(name))
    return added.intersection(columns)


def are_suspects(columns: Sequence[str]) -> bool:
    return set(SUSPECTS_COLUMNS) <= set(columns)


def answer_columns(columns: Sequence[str]) -> list[str]:
    """Return those in which a sheet from `predict` asks for labels. A lone one comes just before their origin."""
    origin, predictions = origin_column(columns), _predictions(columns)
    if origin is None or not predictions or columns[0] == origin:
        return []
    predicted = [name for name in columns if f"prediction_{name}" in predictions]
    if len(predicted) > 1:
        return predicted
    before = columns[columns.index(origin) - 1]
    return [] if before in added_by_us(columns) else [before]


def answer_column(columns: Sequence[str]) -> str | None:
    """Return the column in which a sheet asks for labels, if it has just one."""
    found = answer_columns(columns)
    return found[0] if len(found) == 1 else None


def own_guess_column(columns: Sequence[str]) -> str | None:
    return next((name for name in columns if name.startswith(OWN_GUESS_PREFIX)), None)


def coded_column(columns: Sequence[str]) -> str | None:
    """Return the label column of a file from the labelling page. If it has been renamed, go by its place."""
    origin, guesses = origin_column(columns), own_guess_column(columns)
    if origin is None or guesses is None or columns[0] == origin:
        return None
    if (named := guesses.removeprefix(OWN_GUESS_PREFIX)) in columns:
        return named
    before = columns[columns.index(origin) - 1]
    return None if before in added_by_us(columns) else before


def answers_about(label_column: str, columns: Sequence[str]) -> tuple[str, str]:
    """Return the names of the prediction and the confidence for a label column."""
    suffix = f"_{label_column}" if f"prediction_{label_column}" in columns else ""
    return f"prediction{suffix}", f"confidence{suffix}"
