"""Rows whose labels are probably wrong."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tellwhich.base.errors import InputError
from tellwhich.data.dataset import Dataset
from tellwhich.data.table import Tags
from tellwhich.evaluation.metrics import Outcome
from tellwhich.evaluation.mistakes import suspects
from tellwhich.model.classifier import Model

COLUMNS = ["row", "text", "label", "suggestion", "confidence"]


@dataclass(frozen=True)
class Judged:
    """Rows of a data set, with predictions by models that had not seen them."""

    data: Dataset
    rows: np.ndarray
    outcome: Outcome
    classes: list[str]

    def label(self, decided: np.ndarray) -> Any:
        return Tags(self.classes[place] for place in np.flatnonzero(decided)) if decided.ndim else self.classes[decided]

    def suspects(self) -> list[dict[str, Any]]:
        confidence, texts = self.outcome.confidence(), self.data.inputs.joined()
        return [
            {
                "row": int(self.data.row_numbers[self.rows[place]]),
                "text": texts[self.rows[place]],
                "label": self.label(self.outcome.truth[place]),
                "suggestion": self.label(self.outcome.predicted[place]),
                "confidence": round(float(confidence[place]), 6),
            }
            for place in suspects(self.outcome)
        ]


def find_suspects(model: Model) -> list[dict[str, Any]]:
    """Return the training rows that held-out predictions disagree with, likeliest wrong labels first."""
    training = model.training
    if training is None:
        raise InputError("A model file keeps no training texts.", "Ask the model that train returned.")
    rows, outcome = training.every_row()
    return Judged(training.data, rows, outcome, model.labels).suspects()
