"""A quick test of whether a model answers some rows as it answered its held-out rows in training."""

from dataclasses import dataclass

import numpy as np

from tellwhich.evaluation.review import STAND_IN_WORTH, TrackRecord
from tellwhich.evaluation.shares.chance import normal_p_values, share_p_values

FEWEST_ROWS = 20  # Fewer could show only the grossest change.
ALARM_P_VALUE = 0.01  # For each of three tests, which leaves room under one false alarm in twenty files.


@dataclass(frozen=True)
class Screening:
    rows: float  # How many independent rows were tested.
    given_p_values: np.ndarray  # Of how often each label is given. They allow for the number of labels.
    unfamiliar_p_value: float
    sureness_p_value: float
    sureness_lost: float  # In the mean confidence of familiar texts.

    @property
    def finds_something(self) -> bool:
        return min(self.given_p_values.min(), self.unfamiliar_p_value, self.sureness_p_value) < ALARM_P_VALUE


def screened(
    record: TrackRecord, classes: int, decided: np.ndarray, confidence: np.ndarray, different_texts: int
) -> Screening | None:
    """Return None if there are too few rows to tell. They are taken to be as related to each other as the record's."""
    if min(different_texts, len(record.right)) < FEWEST_ROWS or not record.worth:
        return None
    rows, record_rows = different_texts * record.worth, len(record.right) * record.worth * STAND_IN_WORTH
    usually_decided = record.predicted if decided.ndim == 1 else np.unpackbits(record.predicted, axis=1, count=classes)
    given = share_p_values(_shares(decided, classes), rows, _shares(usually_decided, classes), record_rows)
    tests = 1 if classes == 2 and decided.ndim == 1 else classes
    unfamiliar = share_p_values(np.mean(confidence == 0), rows, np.mean(record.confidence == 0), record_rows)

    sure, usually_sure = confidence[confidence > 0], record.confidence[record.confidence > 0]
    lost = variance = 0.0
    if len(sure) and len(usually_sure):
        lost = max(0.0, float(usually_sure.mean() - sure.mean()))
        variance = max(sure.var(), usually_sure.var()) * (1 / rows + 1 / record_rows)
    return Screening(
        rows, np.minimum(1, tests * given), float(unfamiliar), float(normal_p_values(lost, variance)), lost
    )


def _shares(decided: np.ndarray, classes: int) -> np.ndarray:
    return decided.mean(axis=0) if decided.ndim == 2 else np.bincount(decided, minlength=classes) / len(decided)
