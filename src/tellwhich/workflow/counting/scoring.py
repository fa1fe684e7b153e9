"""One label column's part of the work: the model's answers for every row, and then the rows as they are counted."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, vstack

from tellwhich.data.dataset import Dataset
from tellwhich.data.inputs import Inputs
from tellwhich.evaluation.shares.answers import Answers, MarkedAnswers, marks, widened
from tellwhich.evaluation.shares.rows import CountedRows, Standing, reviewed_rows
from tellwhich.features.store import FeatureStore
from tellwhich.model.classifier import Model
from tellwhich.model.drift import DriftWatch
from tellwhich.model.predictions import Predictions
from tellwhich.workflow.counting.labels import CheckedLabels
from tellwhich.workflow.counting.truth import RowFacts, truth_of

LEAST_SCORE = 0.02  # Smaller probabilities are dropped. That saves memory, and any score gives a valid count.
# Past so many rows, looking each up among the training texts would take a quick model as long as answering it.
# So one in so many is, and stands for those that follow it, unless they have labels.
LOOKED_UP_ROWS, LOOK_UP_STEP = 20_000, 100
SAME_ROWS_SHARE = 0.9  # A model's scored rows are a sample of a file that holds this much of them.


@dataclass(frozen=True, eq=False)
class _Scored:
    places: np.ndarray  # Among all the rows that are read.
    answers: Answers
    scores: csr_array
    trained: np.ndarray
    has_answer: np.ndarray

    @classmethod
    def concatenated(cls, parts: list["_Scored"]) -> "_Scored":
        return cls(
            np.concatenate([part.places for part in parts]),
            Answers.concatenated([part.answers for part in parts]),
            vstack([part.scores for part in parts], format="csr"),
            np.concatenate([part.trained for part in parts]),
            np.concatenate([part.has_answer for part in parts]),
        )

    def where(self, is_kept: np.ndarray) -> "_Scored":
        if is_kept.all():
            return self
        rows = np.flatnonzero(is_kept)
        answers, scores = self.answers.take(rows), self.scores[rows]
        return _Scored(self.places[rows], answers, scores, self.trained[rows], self.has_answer[rows])


@dataclass(frozen=True, eq=False)
class ColumnRows:
    places: np.ndarray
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
        self, inputs: Inputs, places: np.ndarray, numbers: np.ndarray, found: Predictions, keeps_scores: bool
    ) -> None:
        """Take rows that have a text, once any labels of theirs are in `labels`."""
        decisions = found.decisions()
        self.watch.add(inputs, numbers, decisions)
        scores = csr_array(found.probabilities.shape, dtype=np.float32)
        if keeps_scores:
            scores = _sparse(found.probabilities)
            self._dropped += np.ones(len(found)) @ found.probabilities - scores.sum(axis=0)
            self._scored_rows += len(found)
        answers = Answers(marks(found.decided, len(found.classes)), decisions.sureness)
        self._parts.append(_Scored(places, answers, scores, self._trained(inputs, places), decisions.has_answer))

    def _trained(self, inputs: Inputs, places: np.ndarray) -> np.ndarray:
        if places[0] < LOOKED_UP_ROWS or self.model.costly:
            return self.model.learned_label_of(FeatureStore(inputs))
        sampled = np.arange(0, len(places), LOOK_UP_STEP)
        labelled = np.flatnonzero(self.labels.are_among(places))
        found = self.model.learned_label_of(FeatureStore(inputs.take(np.r_[sampled, labelled])))
        trained = np.repeat(found[: len(sampled)], LOOK_UP_STEP)[: len(places)]
        trained[labelled] = found[len(sampled) :]
        return trained

    def rows(self, facts: RowFacts, lacking: list[int]) -> ColumnRows | None:
        """Return None if no row has a label in this column. At `lacking`, people's other labels rule one out."""
        model, scored = self.model, _Scored.concatenated(self._parts)
        may_have_label = (scored.has_answer & ~np.isin(scored.places, lacking)) | self.labels.are_among(scored.places)
        scored = scored.where(may_have_label & (facts.weights[scored.places] > 0))
        places, trained = scored.places, scored.trained
        if not len(places):
            return None

        record = MarkedAnswers.of(model.track_record, len(model.labels))
        truth = truth_of(self.labels, places, facts, record)
        width = len(truth.classes)
        rows = CountedRows(
            answers=Answers(widened(scored.answers.given, width), scored.answers.confidence),
            scores=widened(scored.scores, width),
            truth=truth.marks,
            standings=truth.standings,
            trained=trained,
            weights=facts.weights[places],
            groups=None if facts.groups is None else facts.groups[places],
            texts=facts.texts[places],
            is_stock=facts.is_stock[places],
            sources=truth.sources,
            reviewed=reviewed_rows(scored.answers.confidence, truth.standings, trained),
            dropped_scores=np.pad(self._dropped.clip(0) / max(1, self._scored_rows), (0, width - len(model.labels))),
        )
        fair_training_rows = model.record.rows - model.record.guessed_rows - model.record.picked_rows
        scored_here = np.count_nonzero(trained & (truth.standings == Standing.DRAWN))
        is_sample = bool(scored_here >= max(1, SAME_ROWS_SHARE * fair_training_rows))
        notices = [*self.labels.notices(), *truth.notices]
        return ColumnRows(places, rows, truth.classes, record and record.widened(width), is_sample, notices)


def _sparse(probabilities: np.ndarray) -> csr_array:
    kept = np.flatnonzero(probabilities >= LEAST_SCORE)
    rows, columns = np.divmod(kept.astype(np.int32), probabilities.shape[1])
    starts = np.r_[0, np.bincount(rows, minlength=len(probabilities)).cumsum()].astype(np.int32)
    return csr_array((probabilities.ravel()[kept].astype(np.float32), columns, starts), probabilities.shape)
