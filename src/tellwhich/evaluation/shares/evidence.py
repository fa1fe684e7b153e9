"""What can show how a model errs on the rows that nobody labelled: a fair sample of them, or its track record."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, eye_array, vstack

from tellwhich.evaluation.intervals import effective_draws
from tellwhich.evaluation.shares.answers import Answers, MarkedAnswers, effective_rows, mean_taker
from tellwhich.evaluation.shares.chance import share_p_values
from tellwhich.evaluation.shares.correction import Correction, as_sure_as, can_correct, correction_for
from tellwhich.evaluation.shares.rows import Cells, CountedRows, Standing
from tellwhich.evaluation.shares.sample import FairSample

FEWEST_SAMPLE_ROWS, FEWEST_SAMPLE_DRAWS = 20, 5  # With fewer, a sample cannot show how far it may be off.
UNFAIR_P_VALUE = 0.002  # So a fair sample is seldom set aside.
UNSURE_QUANTILE = 0.2
MATCHED_ROWS = 20_000  # So many rows say how sure the model is of a file.
MOST_DENSE_CELLS = 2e7  # Of rows times labels, where each row's votes are written out.


@dataclass(frozen=True)
class Sampled:
    """What a fair sample says of the rows that it stands for."""

    shares: np.ndarray
    variance: np.ndarray
    sample: FairSample
    answers: int  # How many labels people gave for it.
    is_of_record: bool = False

    @property
    def row_variance(self) -> np.ndarray:
        return self.variance * self.sample.draws


@dataclass(frozen=True, eq=False)
class Evidence:
    rows: CountedRows
    cells: Cells
    model_record: MarkedAnswers | None
    record_is_of_these_rows: bool  # Whether the model was scored on the drawn rows here, and on hardly any others.
    multi_label: bool
    is_drawn_by_texts: bool = False  # Whether a text had one chance of being drawn, however many copies it has.
    is_known_fair: bool = False  # Whether the caller drew the sample itself, so that no test need doubt it.

    @cached_property
    def weights(self) -> np.ndarray:
        """Those of the rows that are to be estimated, and zero for the rest."""
        return self.rows.weights * self.rows.estimated

    @cached_property
    def _some_estimated(self) -> np.ndarray:
        rows = np.flatnonzero(self.rows.estimated)
        if len(rows) <= MATCHED_ROWS:
            return rows
        return np.sort(np.random.default_rng(0).choice(rows, MATCHED_ROWS, replace=False))

    @cached_property
    def fair_rows(self) -> np.ndarray:
        return np.flatnonzero(self.rows.fair)

    @cached_property
    def _sample(self) -> FairSample:
        return self.rows.sample(self.fair_rows)

    @property
    def has_enough_drawn_rows(self) -> bool:
        return _is_large_enough(self._sample)

    @cached_property
    def _sample_is_fair(self) -> bool:
        if not self.has_enough_drawn_rows or not len(self._some_estimated):
            return False
        if self.is_known_fair:
            return True
        drawn, others = (self.rows.answers.take(own) for own in (self.fair_rows, self._some_estimated))
        return self._is_evenly_spread(self.rows.fair) and not _differ(drawn, self._sample.draws, others)

    def _is_evenly_spread(self, is_drawn: np.ndarray) -> bool:
        """Say whether each cell has about its due of the drawn rows."""
        if self.cells.count == 1 or not is_drawn.any():
            return True
        drawn, others = self.cells.totals(is_drawn), self.cells.totals(self.rows.estimated)
        draws = effective_draws(self.rows.clusters[is_drawn])
        p_values = share_p_values(drawn / drawn.sum(), draws, others / others.sum(), others.sum())
        return bool(p_values.min() * self.cells.count >= UNFAIR_P_VALUE)

    @cached_property
    def _record(self) -> MarkedAnswers | None:
        """The model's record, or the file's own fair rows if they say more, made as sure as the estimated rows."""
        record, rows, sample = self.model_record, self.rows, self._sample
        if self._sample_is_fair and (record is None or sample.draws > record.independent_rows):
            answers, worth = rows.answers.take(self.fair_rows), sample.draws / effective_rows(sample.weights)
            record = MarkedAnswers(answers, sample.truth, sample.weights, worth, self.multi_label)
        if record is None or not can_correct(record) or not len(self._some_estimated):
            return None
        return as_sure_as(record, rows.answers.take(self._some_estimated), rows.weights[self._some_estimated])

    @cached_property
    def correction(self) -> Correction | None:
        return correction_for(self._record) if self._record else None

    @cached_property
    def whole(self) -> Sampled | None:
        """What a sample says of all the estimated rows together."""
        if not len(self._some_estimated):
            return None
        return self._sampled_with_record() or self._sampled_by_new_rows()

    def _sampled_by_new_rows(self) -> Sampled | None:
        if not self._sample_is_fair:
            return None
        sample = self._sample
        (mean_scores,), (doubts,) = self._score_means(mean_taker(self.weights))
        shares, variance = sample.estimate(sample.fitted_scale(), mean_scores, doubts)
        return Sampled(shares, variance, sample, self.rows.answers_among(self.fair_rows))

    def _sampled_with_record(self) -> Sampled | None:
        """The model has learned these rows' labels, but its record says how it did on them before it had."""
        rows, record, correction = self.rows, self.model_record, self.correction
        if not self.record_is_of_these_rows or record is None or correction is None:
            return None
        # The record knows no weights, and cannot leave out the rows that a review took.
        is_comparable = not np.ptp(rows.weights) and not rows.reviewed.any()
        has_better_sample = len(self.fair_rows) > len(record)
        if not is_comparable or has_better_sample or not self._is_evenly_spread(rows.standings == Standing.DRAWN):
            return None
        _, first_copies = np.unique(rows.sources[self.fair_rows], return_index=True)
        new = self.fair_rows[first_copies]
        answers = Answers.concatenated([record.answers, rows.answers.take(new)])
        sample = self._sample_of_votes(answers, vstack([record.truth, rows.truth[new]], format="csr"), record.own_worth)
        if not _is_large_enough(sample) or _differ(answers, sample.draws, rows.answers.take(self._some_estimated)):
            return None
        (mean_votes,) = correction.votes(rows.answers, mean_taker(self.weights))
        shares, variance = sample.estimate(sample.fitted_scale(), mean_votes, _doubts_of(sample))
        return Sampled(shares, variance, sample, len(answers), is_of_record=True)

    def _sample_of_votes(self, answers: Answers, truth: csr_array, worth: float) -> FairSample:
        assert self.correction is not None
        kept = evenly_thinned(len(answers), truth.shape[1])
        votes = self.correction.votes(answers.take(kept), eye_array(len(kept), format="csr"))
        return FairSample(truth[kept], csr_array(votes), np.ones(len(kept)), kept, worth)

    def _score_means(self, taker: csr_array) -> tuple[np.ndarray, np.ndarray]:
        """Return the mean scores, and the squared errors that the model expects of them."""
        means = (taker @ self.rows.scores).toarray()
        return means, (means - (taker @ self.rows.scores**2).toarray()).clip(0) + self.rows.dropped_scores

    def by_cell(self) -> dict[int, Sampled]:
        """Return what its own fair rows say of each cell that has enough of them."""
        cells, rows = self.cells, self.rows
        wanted = np.flatnonzero((cells.totals(rows.fair) >= FEWEST_SAMPLE_ROWS) & (cells.totals(self.weights) > 0))
        if not len(wanted):
            return {}
        taker, scale = cells.mean_taker(self.weights), self._sample.fitted_scale()
        mean_scores, doubts = self._score_means(taker)
        # A small sample may have none of some label's errors by luck, so it is never taken to do better than all do.
        _, pooled_variance = self._sample.estimate(scale, mean_scores[0], doubts[wanted].mean(axis=0))
        found = {}
        for cell in wanted.tolist():
            own = self.fair_rows[cells.of_row[self.fair_rows] == cell]
            sample, others = rows.sample(own), rows.answers.take(taker[[cell]].nonzero()[1])
            if _is_large_enough(sample) and (self.whole or not _differ(rows.answers.take(own), sample.draws, others)):
                shares, variance = sample.estimate(scale, mean_scores[cell], doubts[cell])
                least_variance = pooled_variance * self._sample.draws / sample.draws
                found[cell] = Sampled(shares, np.maximum(variance, least_variance), sample, rows.answers_among(own))
        return found

    def row_variance(self) -> float | None:
        """Return the variance of one checked row's errors, summed over the labels."""
        if self.whole:
            return float(self.whole.row_variance.sum())
        if self._record is None:
            return None
        sample = self._sample_of_votes(self._record.answers, self._record.truth, worth=1.0)
        _, variance = sample.estimate(sample.fitted_scale(), np.zeros(1), _doubts_of(sample))
        return float(variance.sum() * sample.draws)


def evenly_thinned(rows: int, labels: int) -> np.ndarray:
    return np.arange(0, rows, int(rows * labels // MOST_DENSE_CELLS) + 1)


def _doubts_of(sample: FairSample) -> np.ndarray:
    """Hard votes expect no errors, so each label is taken to have errors in proportion to its share of the votes."""
    mean_scores = sample.scores.mean(axis=0)
    doubts = mean_scores - (sample.scores**2).mean(axis=0)
    return doubts if doubts.any() else mean_scores * (1 - mean_scores)


def _is_large_enough(sample: FairSample) -> bool:
    return len(sample) >= FEWEST_SAMPLE_ROWS and sample.draws >= FEWEST_SAMPLE_DRAWS


def _differ(drawn: Answers, draws: float, others: Answers) -> bool:
    """Say whether the model answers these rows so differently that they cannot have been drawn by chance."""
    unsure = np.quantile(others.confidence, UNSURE_QUANTILE)

    def profile(answers: Answers) -> np.ndarray:
        return np.r_[answers.given.sum(axis=0) / len(answers), np.mean(answers.confidence < unsure)]

    p_values = share_p_values(profile(drawn), draws, profile(others), len(others))
    return bool(p_values.min() * len(p_values) < UNFAIR_P_VALUE)
