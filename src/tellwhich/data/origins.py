"""Where each label came from, as a file or a program says it."""

from collections.abc import Sequence
from enum import IntEnum

import numpy as np

from tellwhich.base.errors import InputError
from tellwhich.data import names
from tellwhich.data.batches import Batch

ORIGIN_COLUMN = "label_origin"
# In a sheet of rows to label: the lots of rows that were picked earlier, and whose turn in the fair draw has now come.
ALSO_DRAWN_COLUMN = "also_drawn"
# In a file from the labelling page, this and the label column's name head what the model guessed.
OWN_GUESS_PREFIX = "tellwhich_guess_"
UNSURE_MARKS = {"?", "??", "???"}
DASHES = {"-", "--", "–", "—"}
# What a person writes where no label applies, since an empty cell is a row not yet labelled.
NO_TAGS = DASHES | {"[]"}


class Origin(IntEnum):
    """Every labelled row trains, but only a fair draw can say how good a model is."""

    RANDOM = 0  # A person labelled a row that was drawn fairly.
    PICKED = 1  # A person labelled a row that was chosen, for instance as uncertain.
    GUESSED = 2  # A model or a rule labelled it.
    UNLABELLED = 3  # Nobody has. It trains only once a teacher has guessed at it.

    @property
    def word(self) -> str:
        return self.name.lower()


_ORIGIN_OF_WORD = {"": Origin.RANDOM} | {own.word: own for own in (Origin.RANDOM, Origin.PICKED, Origin.GUESSED)}


def origins_of(cells: Sequence[str], row_ids: np.ndarray) -> np.ndarray:
    """Return an Origin per cell. An empty one is `random`, as it is where there is no such column."""
    origin_of_cell = {cell: _ORIGIN_OF_WORD.get(cell.strip().casefold()) for cell in set(cells)}
    if None in origin_of_cell.values():
        place = next(place for place, cell in enumerate(cells) if origin_of_cell[cell] is None)
        raise InputError(
            f"The {ORIGIN_COLUMN} of row {row_ids[place]:,} is {cells[place][:40]!r}.",
            "Write random if a person labelled a row that was drawn by chance, picked if a person labelled one that "
            "was chosen, or guessed if a model or a rule labelled it.",
        )
    return np.array([origin_of_cell[cell] for cell in cells], np.int8)


def origins_in(batch: Batch, column: str | None) -> np.ndarray:
    if column is None:
        return np.full(len(batch), Origin.RANDOM, np.int8)
    return origins_of(batch.repeating_texts(column), batch.numbers)


def counted_others(origins: np.ndarray) -> str:
    """Count the labels that may not score, as in `3 picked and 40 guessed`. It is empty if there are none."""
    counts = {origin.word: np.count_nonzero(origins == origin) for origin in (Origin.PICKED, Origin.GUESSED)}
    return " and ".join(f"{count:,} {word}" for word, count in counts.items() if count)


def origin_column(columns: Sequence[str]) -> str | None:
    return next((name for name in columns if names.plain(name) == names.plain(ORIGIN_COLUMN)), None)
