"""The guesses in a file from the labelling page, and those of them that a person has since corrected.

A model that had learned the file's random rows made them. They would carry those rows' answers into the models that
are scored on them, so they count as unlabelled.
"""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from tellwhich.data.batches import Batch
from tellwhich.data.cells import unguarded
from tellwhich.data.labels import label_key
from tellwhich.data.origins import OWN_GUESS_COLUMN, Origin, origin_column, origins_in
from tellwhich.data.sheets import coded_column

# If so many rows of one guess were changed to one label, and nearly all that had it, a class was only renamed.
FEWEST_RENAMED_ROWS, RENAMED_SHARE = 10, 0.9


@dataclass(frozen=True, eq=False)
class StatedOrigins:
    origins: np.ndarray  # A guess that has been corrected is picked.
    is_own_guess: np.ndarray


def stated_origins(batch: Batch) -> StatedOrigins:
    columns = batch.names()
    origins = origins_in(batch, origin_column(columns))
    if OWN_GUESS_COLUMN not in columns:
        return StatedOrigins(origins, np.zeros(len(batch), bool))
    guesses = _keys(batch, OWN_GUESS_COLUMN)
    labels = _keys(batch, coded_column(columns) or OWN_GUESS_COLUMN)
    was_guessed = np.array(list(map(bool, guesses)), bool)
    is_corrected = _are_corrected(guesses, labels) & was_guessed
    # Where a search gave one of several labels, the row is picked although the model guessed the others.
    is_confirmed = (origins != Origin.GUESSED) & np.array([not own.startswith("[") for own in guesses], bool)
    origins[is_corrected & (origins == Origin.GUESSED)] = Origin.PICKED
    return StatedOrigins(origins, was_guessed & ~is_corrected & ~is_confirmed)


def _keys(batch: Batch, column: str) -> list[str]:
    cells = batch.repeating_texts(column)
    distinct = list(set(cells))
    key_of_cell = dict(zip(distinct, map(label_key, unguarded(distinct)), strict=True))
    return [key_of_cell[cell] for cell in cells]


def _are_corrected(guesses: list[str], labels: list[str]) -> np.ndarray:
    pairs = list(zip(guesses, labels, strict=True))
    rows_of_guess = Counter(guesses)
    corrections = {
        (guess, label)
        for (guess, label), rows in Counter(pairs).items()
        if label and label != guess and rows < max(FEWEST_RENAMED_ROWS, RENAMED_SHARE * rows_of_guess[guess])
    }
    return np.array([pair in corrections for pair in pairs], bool)
