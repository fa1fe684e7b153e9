"""Early stopping that never looks at the rows being scored, and wastes none in the last fit."""

import numpy as np

from tellwhich.data.folds import split_off
from tellwhich.families.protocol import NO_ROWS, Job

FEWEST_ROWS = 200


class Stopping:
    def __init__(self, job: Job, most_epochs: int) -> None:
        self.job, self.most_epochs = job, most_epochs
        self.best_epochs: int | None = None

    def split(self, train: np.ndarray, scored: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
        """Return the rows to learn from, those to stop by, and the most epochs.

        The last fit learns from every row, for as long as an earlier fit found best.
        """
        if not len(scored) and self.best_epochs:
            return train, NO_ROWS, self.best_epochs
        if len(train) >= FEWEST_ROWS:
            kept, validation = split_off(train, self.job.targets.labels, self.job.relations.groups, 10, self.job.seed)
            if len(kept) > len(validation):
                return kept, validation, self.most_epochs
        return train, NO_ROWS, self.most_epochs

    def found(self, best_epochs: int) -> None:
        self.best_epochs = best_epochs
