"""Early stopping that never looks at the rows being scored, and wastes none in the final fit."""

from dataclasses import dataclass

import numpy as np

from tellwhich.data.folds import split_off
from tellwhich.families.protocol import NO_ROWS, Job

FEWEST_ROWS = 200  # With fewer, none are held back to stop by.
VALIDATION_PARTS = 10  # One part in so many is held back.


@dataclass(frozen=True, eq=False)
class Schedule:
    train: np.ndarray  # The rows to learn from.
    validation: np.ndarray  # The rows to stop by, which may be none.
    epochs: int  # At most.


class Stopping:
    def __init__(self, job: Job, most_epochs: int) -> None:
        self.job = job
        self.most_epochs = most_epochs
        self.best_epochs: int | None = None

    def schedule(self, train: np.ndarray) -> Schedule:
        """Hold back some of the rows to stop by, if enough are left to learn from."""
        if len(train) >= FEWEST_ROWS:
            job = self.job
            kept, validation = split_off(train, job.targets.labels, job.relations.groups, VALIDATION_PARTS, job.seed)
            if len(kept) > len(validation):
                return Schedule(kept, validation, self.most_epochs)
        return Schedule(train, NO_ROWS, self.most_epochs)

    def final_schedule(self, train: np.ndarray) -> Schedule:
        """Learn from every row for as long as an earlier fit found best or, if none did, as any other fit would."""
        if self.best_epochs:
            return Schedule(train, NO_ROWS, self.best_epochs)
        return self.schedule(train)

    def found(self, best_epochs: int) -> None:
        self.best_epochs = best_epochs
