"""The guesses in a file from the labelling page, and what a person has since done to them.

A model that had learned the file's random rows made them. They would carry those rows' answers into the models that
are scored on them, so they count as unlabelled.
"""

from dataclasses import dataclass, field
from itertools import chain

import numpy as np

from tellwhich.data.batches import Batch
from tellwhich.data.extracting import label_cells
from tellwhich.data.labels import label_key, tags_in, tags_or_classes
from tellwhich.data.origins import Origin, origin_column, origins_in
from tellwhich.data.sheets import coded_column, own_guess_column

Names = dict[str, str]  # Those in one cell, by their keys.


@dataclass(frozen=True, eq=False)
class StatedOrigins:
    origins: np.ndarray  # A guess that has been corrected is picked.
    is_own_guess: np.ndarray
    # Where a search gave some of a row's several labels and the model guessed the rest, the search's, by place.
    searched_names: dict[int, tuple[str, ...]] = field(default_factory=dict)


def stated_origins(batch: Batch) -> StatedOrigins:
    columns = batch.names()
    origins = origins_in(batch, origin_column(columns))
    label_column, guess_column = coded_column(columns), own_guess_column(columns)
    stated = StatedOrigins(origins, np.zeros(len(batch), bool))
    if label_column is None or guess_column is None:
        return stated

    labels, guesses = _names_in(batch, label_column), _names_in(batch, guess_column)
    has_lists = any(isinstance(cell, list) for cell in label_cells(batch, guess_column))
    names_in_use = set(chain.from_iterable(filter(None, labels)))
    for place, (label, guess) in enumerate(zip(labels, guesses, strict=True)):
        if guess is None:
            continue
        if origins[place] == Origin.GUESSED:
            # If no row has a name any longer, its class was renamed or merged, and nobody has read these rows.
            is_corrected = label is not None and label.keys() != guess.keys() and names_in_use >= guess.keys()
            origins[place] = Origin.PICKED if is_corrected else Origin.GUESSED
            stated.is_own_guess[place] = not is_corrected
        elif has_lists:
            stated.is_own_guess[place] = True
            if searched := tuple(sorted(name for key, name in (label or {}).items() if key not in guess)):
                stated.searched_names[place] = searched
    return stated


def _names_in(batch: Batch, column: str) -> list[Names | None]:
    """An empty cell gives None, and an empty list no names."""
    cells = tags_or_classes(label_cells(batch, column))
    names_of_cell: dict[object, Names | None] = {None: None}
    for cell in set(cells) - {None}:
        names = {label_key(name): name for name in tags_in(cell) if name.strip()}
        names_of_cell[cell] = names if names or isinstance(cell, tuple) else None
    return [names_of_cell[cell] for cell in cells]
