"""Choosing, for all the rows and for each cell, the evidence that corrects the model's count.

Rows that people labelled count as they are. The others are corrected by a fair sample of the cell, if it has one, and
otherwise by the model's known errors.
"""

from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, eye_array, vstack

from tellwhich.evaluation.intervals import Z, effective_draws
from tellwhich.evaluation.shares.answers import Answers, MarkedAnswers, effective_rows, mean_taker
from tellwhich.evaluation.shares.chance import share_p_values
from tellwhich.evaluation.shares.correction import Correction, as_sure_as, can_correct, correction_for, needless_part
from tellwhich.evaluation.shares.estimates import Estimates, SharedError
from tellwhich.evaluation.shares.rows import Cells, CountedRows, Standing, design_effects
from tellwhich.evaluation.shares.sample import Sample

FEWEST_SAMPLE_ROWS, FEWEST_SAMPLE_DRAWS = 20, 5  # With fewer, a sample cannot show how far it may be off.
UNFAIR_P_VALUE = 0.002  # So a fair sample is seldom set aside.
UNSURE_QUANTILE = 0.2
MATCHED_ROWS = 20_000  # So many rows say how sure the model is of a file.
MOST_RECORD_CELLS = 2e7  # Of rows times labels, where the record serves as a sample.
UNBOUNDED_VARIANCE = 1.0  # It makes an interval reach as far as the labelled rows allow.


class Basis(Enum):
    LABELS = "labels"  # People labelled every row.
    SAMPLE = "checked rows"
    RECORD = "known errors"
    NOTHING = "nothing"


@dataclass(frozen=True, eq=False)
class Counted:
    overall: Estimates  # Of one cell.
    by_cell: Estimates
    overall_basis: Basis
    bases: list[Basis]
    sample_rows: int  # The fair rows that served, among them any that the record stands for.
    used_record_as_sample: bool
    sample_is_unfair: bool
    row_variance: float | None  # Of one checked row's errors, summed over the labels.

    def rows_for_width(self, share_of_width: float) -> int | None:
        """Return how many fair rows in all would give the overall intervals so much of their width, if any would."""
        if self.row_variance is None:
            return None
        low, high = self.overall.bounds()
        shares, (rows,) = self.overall.shares(), self.overall.rows
        room = ((share_of_width * (high - low) / (2 * Z)) ** 2).sum() - (shares * (1 - shares)).sum() / rows
        return round(1 / (room / self.row_variance + 1 / rows)) if room > 0 and self.row_variance else None


@dataclass(frozen=True)
class _Anchor:
    """What a fair sample says of all the rows that are not known."""

    shares: np.ndarray
    variance: np.ndarray
    sample: Sample
    is_of_record: bool = False


def estimate_shares(
    rows: CountedRows, cells: Cells, record: MarkedAnswers | None, record_is_of_these_rows: bool, multi_label: bool
) -> Counted:
    """`record_is_of_these_rows` says that the model was scored on the drawn rows here, and on hardly any others."""
    counter = _Counter(rows, cells, record, record_is_of_these_rows, multi_label)
    whole = Cells.whole(len(rows))
    overall, (overall_basis,) = counter.estimates(whole, {0: counter.anchor} if counter.anchor else {})
    by_cell, bases = overall, [overall_basis]
    sample_rows = len(counter.anchor.sample) if counter.anchor else 0
    if cells.count > 1:
        samples = counter.samples_by_cell()
        by_cell, bases = counter.estimates(cells, samples)
        if not counter.anchor:  # Some cells may have been checked more than others.
            overall = replace(by_cell.mixed(mean_taker(cells.totals(rows.weights))), rows=overall.rows)
            overall_basis = max(bases, key=list(Basis).index)
            sample_rows = sum(len(own.sample) for own in samples.values())
    is_unfair = overall_basis != Basis.LABELS and not sample_rows and counter.has_enough_drawn_rows
    used_record = counter.anchor is not None and counter.anchor.is_of_record
    return Counted(overall, by_cell, overall_basis, bases, sample_rows, used_record, is_unfair, counter.row_variance())


@dataclass(frozen=True, eq=False)
class _Counter:
    rows: CountedRows
    cells: Cells
    model_record: MarkedAnswers | None
    record_is_of_these_rows: bool
    multi_label: bool

    @cached_property
    def _other_weights(self) -> np.ndarray:
        """The weights of the rows that are not known, and zero for the rest."""
        return self.rows.weights * ~self.rows.known

    @cached_property
    def _some_others(self) -> np.ndarray:
        others = np.flatnonzero(~self.rows.known)
        if len(others) <= MATCHED_ROWS:
            return others
        return np.sort(np.random.default_rng(0).choice(others, MATCHED_ROWS, replace=False))

    @cached_property
    def _fair(self) -> np.ndarray:
        return np.flatnonzero(self.rows.fair)

    @cached_property
    def _sample(self) -> Sample:
        return self.rows.sample(self._fair)

    @property
    def has_enough_drawn_rows(self) -> bool:
        return _is_large_enough(self._sample)

    @cached_property
    def _sample_is_fair(self) -> bool:
        sample, answers = self._sample, self.rows.answers
        if not _is_large_enough(sample) or not len(self._some_others) or not self._is_evenly_spread(self.rows.fair):
            return False
        return not _differ(answers.take(self._fair), sample.draws, answers.take(self._some_others))

    @cached_property
    def _record(self) -> MarkedAnswers | None:
        """The model's record, or the file's own fair rows if they say more, made as sure as the other rows."""
        record, rows, sample = self.model_record, self.rows, self._sample
        if self._sample_is_fair and (record is None or sample.draws > record.independent_rows):
            worth = sample.draws / effective_rows(sample.weights)
            record = MarkedAnswers(rows.answers.take(self._fair), sample.truth, sample.weights, worth, self.multi_label)
        if record is None or not can_correct(record) or not len(self._some_others):
            return None
        return as_sure_as(record, rows.answers.take(self._some_others), rows.weights[self._some_others])

    @cached_property
    def _correction(self) -> Correction | None:
        return correction_for(self._record) if self._record else None

    @cached_property
    def anchor(self) -> _Anchor | None:
        if not len(self._some_others):
            return None
        return self._anchor_with_record() or self._anchor_of_new_rows()

    def _anchor_of_new_rows(self) -> _Anchor | None:
        if not self._sample_is_fair:
            return None
        sample = self._sample
        taker = mean_taker(self._other_weights)
        (mean_scores,), (doubts,) = self._score_means(taker)
        return _Anchor(*sample.corrected(sample.fitted_scale(), mean_scores, doubts), sample)

    def _anchor_with_record(self) -> _Anchor | None:
        """The model has learned these rows' labels, but its record says how it did on them before it had."""
        rows, record, correction = self.rows, self.model_record, self._correction
        if not self.record_is_of_these_rows or record is None or correction is None or np.ptp(rows.weights):
            return None
        is_drawn = (rows.standings == Standing.DRAWN) & ~rows.reviewed
        has_better_sample = len(self._fair) > len(record)
        if rows.reviewed.any() or has_better_sample or not self._is_evenly_spread(is_drawn):
            return None
        answers = Answers.concatenated([record.answers, rows.answers.take(self._fair)])
        truth = vstack([record.truth, self._sample.truth], format="csr")
        sample = self._sample_of_votes(answers, truth, record.own_worth)
        others = rows.answers.take(self._some_others)
        if not _is_large_enough(sample) or _differ(answers, sample.draws, others):
            return None
        (mean_votes,) = correction.votes(rows.answers, mean_taker(self._other_weights))
        return _Anchor(
            *sample.corrected(sample.fitted_scale(), mean_votes, _doubts_of(sample)), sample, is_of_record=True
        )

    def _sample_of_votes(self, answers: Answers, truth: csr_array, worth: float) -> Sample:
        assert self._correction is not None
        kept = np.arange(0, len(answers), int(len(answers) * truth.shape[1] // MOST_RECORD_CELLS) + 1)
        votes = self._correction.votes(answers.take(kept), eye_array(len(kept), format="csr"))
        return Sample(truth[kept], csr_array(votes), np.ones(len(kept)), kept, worth)

    def _is_evenly_spread(self, is_drawn: np.ndarray) -> bool:
        """Say whether each cell has about its due of the drawn rows."""
        if self.cells.count == 1:
            return True
        drawn, others = self.cells.totals(is_drawn), self.cells.totals(~self.rows.known)
        draws = effective_draws(self.rows.clusters[is_drawn])
        p_values = share_p_values(drawn / drawn.sum(), draws, others / others.sum(), others.sum())
        return bool(p_values.min() * self.cells.count >= UNFAIR_P_VALUE)

    def _score_means(self, taker: csr_array) -> tuple[np.ndarray, np.ndarray]:
        means = (taker @ self.rows.scores).toarray()
        return means, (means - (taker @ self.rows.scores**2).toarray()).clip(0) + self.rows.dropped_scores

    def samples_by_cell(self) -> dict[int, _Anchor]:
        """Return what its own fair rows say of each cell that has enough of them, and some rows that are not known."""
        cells, rows = self.cells, self.rows
        has_others = cells.totals(self._other_weights) > 0
        wanted = np.flatnonzero((cells.totals(rows.fair) >= FEWEST_SAMPLE_ROWS) & has_others)
        if not len(wanted):
            return {}
        mean_scores, doubts = self._score_means(cells.mean_taker(self._other_weights))
        others_by_cell = cells.mean_taker((~rows.known).astype(float))
        scale, found = self._sample.fitted_scale(), {}
        for cell in wanted.tolist():
            places = np.flatnonzero(cells.of_row[self._fair] == cell)
            sample = self._sample.take(places)
            if not _is_large_enough(sample):
                continue
            others = rows.answers.take(others_by_cell[[cell]].nonzero()[1])
            if self.anchor or not _differ(rows.answers.take(self._fair[places]), sample.draws, others):
                found[cell] = _Anchor(*sample.corrected(scale, mean_scores[cell], doubts[cell]), sample)
        return found

    def estimates(self, cells: Cells, sampled: dict[int, _Anchor]) -> tuple[Estimates, list[Basis]]:
        rows = self.rows
        by_weight = cells.mean_taker(rows.weights)
        open_part = by_weight @ (~rows.labelled).astype(float)
        # Where people labelled every row, it does not matter how the rows were chosen.
        is_other = ~rows.known & (open_part > 0)[cells.of_row]
        other_part, other_weights = by_weight @ is_other.astype(float), rows.weights * is_other
        other_rows = cells.effective_rows(other_weights).clip(1)
        taker = cells.mean_taker(other_weights)
        answered = (taker @ rows.answers.given).toarray()

        basis = Basis.RECORD if self._correction else Basis.NOTHING
        bases = [
            Basis.LABELS if not part else Basis.SAMPLE if cell in sampled else basis
            for cell, part in enumerate(other_part)
        ]
        shares, variances = answered.copy(), np.full(answered.shape, UNBOUNDED_VARIANCE)
        is_corrected = np.array([own == Basis.RECORD for own in bases])
        if is_corrected.any():
            assert self._correction is not None
            shares = self._correction.reading(self._correction.votes(rows.answers, taker)) + self._offset
            variances = self._correction.row_variance(shares.clip(0, 1)) / other_rows[:, None]
        for cell, found in sampled.items():
            shares[cell] = found.shares
            variances[cell] = found.variance * (1 + found.sample.draws / other_rows[cell])

        needless = taker @ rows.trained.astype(float)
        if not self.anchor:
            needless = np.where(is_corrected, needless_part(needless), needless)
        overcorrection = needless[:, None] * (shares - answered)
        shares -= overcorrection

        known = (cells.mean_taker(rows.weights * ~is_other) @ rows.truth).toarray()
        estimates = Estimates(
            raw=(1 - other_part[:, None]) * known + other_part[:, None] * shares,
            own_variance=other_part[:, None] ** 2 * variances,
            shared=self._shared_error(other_part * is_corrected, shares, other_part[:, None] * overcorrection),
            floor=(by_weight @ rows.truth).toarray(),
            open_part=open_part,
            rows=cells.effective_rows(rows.weights) / design_effects(rows, cells),
            multi_label=self.multi_label,
        )
        return estimates, bases

    @cached_property
    def _offset(self) -> np.ndarray | float:
        """What the sample adds to the correction's reading of all rows. Cells with no sample get it too."""
        if not self.anchor or not self._correction:
            return 0.0
        votes = self._correction.votes(self.rows.answers, mean_taker(self._other_weights))
        return self.anchor.shares - self._correction.reading(votes)

    def _shared_error(self, corrected: np.ndarray, shares: np.ndarray, overcorrection: np.ndarray) -> SharedError:
        shares = shares.clip(0, 1)
        if not corrected.any():
            return SharedError(None, np.zeros(shares.shape[1]), corrected, 0 * shares, corrected, overcorrection)
        correction = self._correction
        assert correction is not None
        if not self.anchor:
            leaning = corrected[:, None] * shares
            return SharedError(correction, correction.doubt, corrected, leaning, corrected, overcorrection)
        # The sample settles the level, and the record only how far each cell lies from it.
        leaning = corrected[:, None] * (shares - self.anchor.shares.clip(0, 1))
        common = correction.doubt + self.anchor.variance
        return SharedError(correction, common, corrected, leaning, 0 * corrected, overcorrection)

    def row_variance(self) -> float | None:
        if self.anchor:
            return float(self.anchor.variance.sum() * self.anchor.sample.draws)
        if self._record is None:
            return None
        sample = self._sample_of_votes(self._record.answers, self._record.truth, worth=1.0)
        _, variance = sample.corrected(sample.fitted_scale(), np.zeros(1), _doubts_of(sample))
        return float(variance.sum() * sample.draws)


def _doubts_of(sample: Sample) -> np.ndarray:
    """Hard votes expect no errors, so each label is taken to have errors in proportion to its share of the votes."""
    mean_scores = sample.scores.mean(axis=0)
    doubts = mean_scores - (sample.scores**2).mean(axis=0)
    return doubts if doubts.any() else mean_scores * (1 - mean_scores)


def _is_large_enough(sample: Sample) -> bool:
    return len(sample) >= FEWEST_SAMPLE_ROWS and sample.draws >= FEWEST_SAMPLE_DRAWS


def _differ(drawn: Answers, draws: float, others: Answers) -> bool:
    """Say whether the model answers these rows so differently that they cannot have been drawn by chance."""
    unsure = np.quantile(others.confidence, UNSURE_QUANTILE)

    def profile(answers: Answers) -> np.ndarray:
        return np.r_[answers.given.sum(axis=0) / len(answers), np.mean(answers.confidence < unsure)]

    p_values = share_p_values(profile(drawn), draws, profile(others), len(others))
    return bool(p_values.min() * len(p_values) < UNFAIR_P_VALUE)
