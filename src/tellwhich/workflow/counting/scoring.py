"""One label column's share of the work: the model's answers for every row, and then the rows as they are counted."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, vstack

from tellwhich.base.errors import listing
from tellwhich.data.dataset import Dataset
from tellwhich.data.inputs import Inputs
from tellwhich.evaluation.shares.answers import Answers, MarkedAnswers, adder, marks, widened
from tellwhich.evaluation.shares.rows import CountedRows, Standing
from tellwhich.features.store import FeatureStore
from tellwhich.model.classifier import Model
from tellwhich.model.drift import DriftWatch
from tellwhich.model.predictions import Predictions
from tellwhich.workflow.aligning import aligned_labels, require_some_known
from tellwhich.workflow.counting.labels import CheckedLabels

LEAST_SCORE = 0.02  # Smaller probabilities are dropped. That saves memory, and any score gives a valid count.
# Past so many rows, only every tenth unlabelled one is looked up among the training texts, and stands for the others.
LOOKED_UP_ROWS, LOOK_UP_STEP = 50_000, 10
SAME_ROWS_SHARE = 0.9  # A model's scored rows are a sample of a file that holds this much of them.
USUAL_UNTAGGED = 0.02  # If so many training rows had no label, some checked rows should have none.
UNTAGGED_RATIO, UNTAGGED_SLACK = 2, 0.05  # With more empty cells than this allows, they are rows not yet checked.


@dataclass(frozen=True, eq=False)
class _Scored:
    places: np.ndarray
    answers: Answers
    scores: csr_array
    trained: np.ndarray
    applies: np.ndarray


@dataclass(frozen=True, eq=False)
class ColumnRows:
    places: np.ndarray  # Among all the rows that were read.
    rows: CountedRows
    classes: list[str]  # The model's, and then any others that people gave.
    record: MarkedAnswers | None
    record_is_of_these_rows: bool
    notices: list[str]


class ColumnScoring:
    def __init__(self, model: Model, sheet: Dataset | None) -> None:
        self.model = model
        self.labels = CheckedLabels(model, sheet)
        self.watch = DriftWatch(model)
        self._parts: list[_Scored] = []
        self._dropped, self._scored_rows = np.zeros(len(model.labels)), 0  # The sum of the small probabilities.

    def add(
        self, inputs: Inputs, places: np.ndarray, numbers: np.ndarray, found: Predictions, needs_scores: bool
    ) -> None:
        """Take rows that have a text, once any labels of theirs are in `labels`."""
        decisions = found.decisions()
        self.watch.add(inputs, numbers, decisions)
        scores = csr_array(found.probabilities.shape, dtype=np.float32)
        if needs_scores:
            scores = _sparse(found.probabilities)
            self._dropped += found.probabilities.sum(axis=0) - scores.sum(axis=0)
            self._scored_rows += len(found)
        answers = Answers(marks(found.decided, len(found.classes)), decisions.sureness)
        self._parts.append(_Scored(places, answers, scores, self._trained(inputs, places), decisions.has_answer))

    def _trained(self, inputs: Inputs, places: np.ndarray) -> np.ndarray:
        if places[0] < LOOKED_UP_ROWS:
            return self.model.learned_label_of(FeatureStore(inputs))
        sampled = np.arange(0, len(places), LOOK_UP_STEP)
        labelled = np.flatnonzero(self.labels.are_among(places))
        found = self.model.learned_label_of(FeatureStore(inputs.take(np.r_[sampled, labelled])))
        trained = np.repeat(found[: len(sampled)], LOOK_UP_STEP)[: len(places)]
        trained[labelled] = found[len(sampled) :]
        return trained

    def rows(self, weights: np.ndarray, groups: np.ndarray | None, data_name: str) -> ColumnRows:
        """`weights` and `groups` are of all the rows that were read."""
        model, parts = self.model, self._parts
        places, trained, applies = (
            np.concatenate([getattr(own, name) for own in parts]) for name in ("places", "trained", "applies")
        )
        answers = Answers.concatenated([part.answers for part in parts])
        scores = vstack([part.scores for part in parts], format="csr")
        kept = np.flatnonzero((applies | self.labels.are_among(places)) & (weights[places] > 0))
        if len(kept) < len(places):
            places, trained, answers, scores = places[kept], trained[kept], answers.take(kept), scores[kept]

        labelled = np.flatnonzero(self.labels.are_among(places))
        given = [self.labels.answers[place] for place in places[labelled].tolist()]
        encoded, classes = aligned_labels([own.label for own in given], model.labels, model.multi_label)
        require_some_known(encoded, classes, model.labels, data_name)
        truth = adder(labelled, len(places), np.ones(len(labelled), np.float32)) @ marks(encoded, len(classes))
        standings, copies = np.zeros(len(places), np.int8), np.zeros(len(places), np.int64)
        standings[labelled] = [own.standing for own in given]
        copies[labelled] = [own.source for own in given]

        record = MarkedAnswers.of(model.track_record, len(model.labels))
        notices = self.labels.notices()
        if new_classes := classes[len(model.labels) :]:
            notices.append(
                f"The model cannot give {listing(new_classes)}, so only checked rows show how common that is."
            )
        if (
            record
            and model.multi_label
            and len(labelled)
            and not self.labels.states_origins
            and self.labels.sheet is None
        ):
            notices += _settle_empty_cells(standings, truth, record)
            copies = np.arange(len(places))

        rows = CountedRows(
            Answers(widened(answers.given, len(classes)), answers.confidence),
            widened(scores, len(classes)),
            truth,
            standings,
            trained,
            weights[places],
            None if groups is None else groups[places],
            copies,
            np.pad(self._dropped.clip(0) / max(1, self._scored_rows), (0, len(new_classes))),
        )
        fair_training_rows = model.record.rows - model.record.guessed_rows - model.record.picked_rows
        scored_here = np.count_nonzero(trained & (standings == Standing.DRAWN))
        is_sample = bool(scored_here >= max(1, SAME_ROWS_SHARE * fair_training_rows))
        return ColumnRows(places, rows, classes, record and record.widened(len(classes)), is_sample, notices)


def _sparse(probabilities: np.ndarray) -> csr_array:
    is_kept = probabilities >= LEAST_SCORE
    kept = np.flatnonzero(is_kept)
    starts = np.r_[0, is_kept.sum(axis=1).cumsum()]
    values, columns = probabilities.ravel()[kept].astype(np.float32), (kept % is_kept.shape[1]).astype(np.int32)
    return csr_array((values, columns, starts), probabilities.shape)


def _settle_empty_cells(standings: np.ndarray, truth: csr_array, record: MarkedAnswers) -> list[str]:
    """An empty cell of tags is a row with no label, or one that nobody has checked. This changes `standings`."""
    is_open = standings == Standing.OPEN
    usual_untagged = float(np.mean(record.truth.sum(axis=1) == 0))
    if usual_untagged < USUAL_UNTAGGED or not is_open.any() or (truth.sum(axis=1)[~is_open] == 0).any():
        return []
    most_untagged = min(UNTAGGED_RATIO * usual_untagged, (1 + usual_untagged) / 2) + UNTAGGED_SLACK
    if is_open.mean() <= most_untagged:
        standings[is_open] = Standing.DRAWN
        return [f"Took {int(is_open.sum()):,} empty cells for rows to which no label applies."]
    standings[~is_open] = Standing.PICKED
    return [
        "Checked rows to which no label applies cannot be told from unchecked ones, so the others are no fair sample. "
        "Write - in their cells."
    ]
