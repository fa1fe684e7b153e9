"""How another tool's guesses compare with the model, on the rows that a person checked."""

from dataclasses import replace

import numpy as np

from tellwhich.data.dataset import Dataset
from tellwhich.data.targets import encode_labels
from tellwhich.evaluation.intervals import estimate, paired_difference
from tellwhich.evaluation.metrics import Outcome, default_metric
from tellwhich.model.record import GradedGuesser
from tellwhich.search.blending import Blended


def graded_guesser(data: Dataset, blended: Blended) -> GradedGuesser | None:
    guesses = data.rows.guesses
    if guesses is None:
        return None
    rows, outcome = blended.evidence
    places = np.flatnonzero([guesses[row] is not None for row in rows])
    if not len(places):
        return None
    ours = outcome.take(places)
    theirs = _outcome_of([guesses[row] for row in rows[places]], ours, data.classes)
    metric = default_metric(data.multi_label) if blended.metric == "log-loss" else blended.metric
    p_value = paired_difference(metric, ours, theirs).p_value
    return GradedGuesser(len(places), estimate(metric, theirs), estimate(metric, ours), p_value)


def _outcome_of(guesses: list, ours: Outcome, classes: list[str]) -> Outcome:
    """Every guess that is none of the classes counts as one more, which is never right."""
    stray = len(classes)
    named = [tag for guess in guesses for tag in (guess if ours.multi_label else [guess])]
    places = dict.fromkeys(named, stray) | {label: place for place, label in enumerate(classes)}
    predicted = encode_labels(guesses, places, ours.multi_label)
    truth = ours.truth
    if ours.multi_label:
        truth = np.pad(truth, ((0, 0), (0, predicted.shape[1] - stray)))
    width = predicted.shape[1] if ours.multi_label else stray + 1
    return replace(Outcome(truth, predicted, width), groupings=ours.groupings)
