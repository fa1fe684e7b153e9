"""Finding the label columns that divide another's classes, and scoring the answers that agree."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from tellwhich.evaluation.intervals import estimate
from tellwhich.evaluation.metrics import shown
from tellwhich.evaluation.review import TrackRecord
from tellwhich.model.joint import JointModel
from tellwhich.model.nesting import Nesting, in_agreement
from tellwhich.model.predictions import Predictions
from tellwhich.search.run import TrainedModel

FEWEST_ROWS = 20  # With both labels, not counting an inner class that has only one.
# A column is nested in another if its label tells the other's in all but so many rows, and in all but so many of those
# that always guessing the commonest would miss. Real files have strays, and a few classes that several others share.
MOST_STRAYS, MOST_STRAYS_OF_GUESSING = 0.1, 0.25
# An inner class goes with an outer one that has so much of its rows, or of whose rows it makes up so much.
LEAST_OF_INNER, LEAST_OF_OUTER, FEWEST_PAIRED_ROWS = 0.1, 0.03, 3


def joined(models: Sequence[TrainedModel], places: Sequence[np.ndarray]) -> JointModel:
    """`places` gives each model's labelled rows a number, which is the same for one row in all of them."""
    finest_first = sorted(range(len(models)), key=lambda column: -len(models[column].labels))
    single = [column for column in finest_first if not models[column].multi_label]
    labels = {column: models[column].data.targets().labels for column in single}
    nestings = []
    for rank, inner in enumerate(single):
        for outer in single[rank + 1 :]:
            _, of_inner, of_outer = np.intersect1d(places[inner], places[outer], return_indices=True)
            together = np.zeros((len(models[inner].labels), len(models[outer].labels)), np.int64)
            np.add.at(together, (labels[inner][of_inner], labels[outer][of_outer]), 1)
            if _is_nested(together):
                nestings.append(Nesting(inner, outer, _goes_with(together)))
                break
    return JointModel(tuple(_scored_in_agreement(list(models), places, nestings)), tuple(nestings))


def _is_nested(together: np.ndarray) -> bool:
    """`together` counts the rows of each inner class (a row) and each outer one. A class's first row proves nothing."""
    telling = together[together.sum(axis=1) > 1]
    rows = telling.sum() - len(telling)
    if rows < FEWEST_ROWS:
        return False
    strays = (telling.sum() - telling.max(axis=1).sum()) / rows
    missed_by_guessing = 1 - telling.sum(axis=0).max() / telling.sum()
    return bool(missed_by_guessing and strays <= min(MOST_STRAYS, MOST_STRAYS_OF_GUESSING * missed_by_guessing))


def _goes_with(together: np.ndarray) -> np.ndarray:
    of_inner, of_outer = together.sum(axis=1, keepdims=True), together.sum(axis=0)
    is_usual = together >= np.minimum(LEAST_OF_INNER * of_inner, together.max(axis=1, keepdims=True))
    is_usual |= together >= np.maximum(FEWEST_PAIRED_ROWS, LEAST_OF_OUTER * of_outer)
    is_usual |= together == together.max(axis=0)
    goes_with = is_usual & (together > 0)
    goes_with[of_inner[:, 0] == 0] = of_outer > 0  # Nothing shows where it belongs.
    return goes_with


def _scored_in_agreement(
    models: list[TrainedModel], places: Sequence[np.ndarray], nestings: list[Nesting]
) -> list[TrainedModel]:
    """Decide again the held-out rows that every nested column scored, so that each figure is of the answers given."""
    columns = sorted({column for nesting in nestings for column in (nesting.inner, nesting.outer)})
    runs = {column: run for column in columns if (run := models[column].run)}
    if not columns or len(runs) < len(columns):
        return models
    scored = {column: places[column][run.blended.rows] for column, run in runs.items()}
    common = reduce(np.intersect1d, scored.values())
    rows = {column: np.intersect1d(own, common, return_indices=True)[1] for column, own in scored.items()}

    def held_out(column: int) -> Predictions:
        outcome = runs[column].blended.outcome.take(rows[column])
        assert outcome.probabilities is not None
        return Predictions(models[column].labels, outcome.predicted, outcome.probabilities, np.zeros(len(common), bool))

    # A column that is in no nesting is never looked at, so another stands in its place.
    by_column = [held_out(column if column in runs else columns[0]) for column in range(len(models))]
    agreed = in_agreement(by_column, [model.blend.recipe.rule for model in models], nestings)
    for column in columns:
        models[column] = _with_decisions(models[column], rows[column], agreed[column].decided)
    return models


def _with_decisions(model: TrainedModel, rows: np.ndarray, decided: np.ndarray) -> TrainedModel:
    run = model.run
    assert run is not None and model.estimate is not None
    predicted = run.blended.outcome.predicted.copy()
    predicted[rows] = decided
    blended = replace(run.blended, outcome=replace(run.blended.outcome, predicted=predicted))
    _, outcome = blended.evidence
    expected, alone = estimate(blended.metric, outcome), shown(blended.metric, model.estimate.value)
    note = f"The score is of answers that agree with the other columns'. By itself, this column scores {alone}."
    return replace(
        model,
        estimate=expected,
        record=replace(model.record, notes=(*model.record.notes, note)),
        track_record=TrackRecord.of(outcome, outcome.confidence() * run.familiar),
        run=replace(run, blended=blended),
    )
