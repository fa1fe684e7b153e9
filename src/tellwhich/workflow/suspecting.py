"""Rows whose labels are probably wrong."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tellwhich.data.cells import Tags
from tellwhich.data.dataset import Dataset
from tellwhich.data.sheets import SUSPECTS_LABEL_COLUMN
from tellwhich.evaluation.metrics import Outcome
from tellwhich.evaluation.mistakes import suspects
from tellwhich.families import family_named
from tellwhich.model.classifier import AnyModel, Model
from tellwhich.search.blending import blend_candidates
from tellwhich.search.contest import run_candidate
from tellwhich.search.lineup import CONTEST_EPOCHS
from tellwhich.search.run import Run, fresh


@dataclass(frozen=True)
class PredictedRows:
    """Rows of a data set, with predictions by models that had not seen them."""

    data: Dataset
    rows: np.ndarray
    outcome: Outcome
    classes: list[str]

    def label(self, decided: np.ndarray) -> str | Tags:
        """Return the label for one row of the outcome's truth or predictions."""
        if self.outcome.multi_label:
            return Tags(self.classes[place] for place in np.flatnonzero(decided))
        return self.classes[decided]

    def suspects(self) -> list[dict[str, Any]]:
        confidence = self.outcome.confidence()
        texts = self.data.inputs.joined()
        return [
            {
                "row": int(self.data.rows.ids[self.rows[place]]),
                "text": texts[self.rows[place]],
                "label": self.label(self.outcome.truth[place]),
                "suggestion": self.label(self.outcome.predicted[place]),
                "confidence": round(float(confidence[place]), 6),
            }
            for place in suspects(self.outcome)
        ]


def find_suspects(model: AnyModel) -> list[dict[str, Any]]:
    """Return the training rows that held-out predictions disagree with, likeliest wrong labels first."""
    by_column = list(map(_suspects_in_training, model.per_column))
    if len(by_column) == 1:
        return by_column[0]
    return of_several_columns(dict(zip(model.columns.label, by_column, strict=True)))


def of_several_columns(by_column: Mapping[str, list[dict[str, Any]]]) -> list[dict[str, Any]]:
    return [{SUSPECTS_LABEL_COLUMN: name, **row} for name, rows in by_column.items() for row in rows]


def _suspects_in_training(model: Model) -> list[dict[str, Any]]:
    run = fresh(model, "Ask the model that train returned.").run
    if run is None:
        return []
    rows, outcome = _cross_validate(run)
    return PredictedRows(run.data, rows, outcome, model.labels).suspects()


def _cross_validate(run: Run) -> tuple[np.ndarray, Outcome]:
    """Return every row that may score, each with a prediction made without it.

    Where the blend has none, a linear model stands in, which is trained on the same folds if need be.
    """
    job = run.job
    blended = run.blended
    rows = job.targets.may_score(np.arange(len(job)))
    if len(blended.rows) == len(rows):
        return blended.rows, blended.outcome
    stand_ins = [candidate for candidate in run.candidates if not candidate.rung and candidate.scored[rows].all()]
    if not stand_ins:
        every_fold = replace(run.folds, scored=run.folds.count)
        stand_ins = [run_candidate(family_named("svm", {"epochs": CONTEST_EPOCHS}), job, every_fold)]
    outcome = blend_candidates(stand_ins, job, run.folds.of_row, blended.metric).outcome
    assert outcome.probabilities is not None
    places = np.searchsorted(rows, blended.rows)
    outcome.predicted[places] = blended.outcome.predicted
    outcome.probabilities[places] = blended.outcome.probabilities
    return rows, outcome
