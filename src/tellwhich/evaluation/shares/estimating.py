"""Each cell's shares, from three kinds of row.

Those that people labelled count as they are. A stock text counts as the model answers it. The rest are estimated: from
a fair sample of the cell if it has one, and otherwise from the model's known errors.
"""

from dataclasses import dataclass, replace
from enum import Enum

import numpy as np
from scipy.sparse import csr_array, eye_array

from tellwhich.evaluation.intervals import Z
from tellwhich.evaluation.shares.answers import mean_taker
from tellwhich.evaluation.shares.correction import NEEDLESS_PART, Correction
from tellwhich.evaluation.shares.estimates import Estimates, SharedError
from tellwhich.evaluation.shares.evidence import Evidence, Sampled, evenly_thinned
from tellwhich.evaluation.shares.rows import Cells, CountedRows, design_effects

UNBOUNDED_VARIANCE = 1.0  # It makes an interval reach as far as the labelled rows allow.
LEAST_STOCK_RISK = 0.1  # However sure the model is of a stock text, it is taken to be wrong with this chance.
# The model errs otherwise in some cells if their errors spread so many standard deviations too far.
UNEVEN_ERRORS = 3.0


class Basis(Enum):
    """What a cell's unlabelled rows are estimated from, the safest first."""

    LABELS = "labels"  # It has none.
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
    stock_variance: float  # Of the overall shares, summed likewise. No sample takes it away.

    def rows_for_width(self, share_of_width: float) -> int | None:
        """Return how many fair rows in all would give the overall intervals so much of their width, if any would."""
        if not self.row_variance:
            return None
        low, high = self.overall.bounds()
        shares, (rows,) = self.overall.shares(), self.overall.rows
        room = ((share_of_width * (high - low) / (2 * Z)) ** 2).sum() - (shares * (1 - shares)).sum() / rows
        room -= self.stock_variance
        return round(1 / (room / self.row_variance + 1 / rows)) if room > 0 else None


def estimate_shares(evidence: Evidence) -> Counted:
    rows, cells, whole = evidence.rows, evidence.cells, evidence.whole
    as_one_cell = Cells.whole(len(rows))
    of_whole = {0: whole} if whole else {}
    samples = of_whole if cells.count == 1 else evidence.by_cell()
    by_cell, bases = _estimates(evidence, cells, samples)
    if cells.count == 1:
        overall, overall_basis = by_cell, bases[0]
    elif whole:
        overall, (overall_basis,) = _estimates(evidence, as_one_cell, of_whole)
    else:  # Some cells may have been checked more than others.
        independent_rows = as_one_cell.effective_rows(rows.weights) / design_effects(rows, as_one_cell)
        overall = replace(by_cell.mixed(mean_taker(cells.totals(rows.weights))), rows=independent_rows)
        overall_basis = max(bases, key=list(Basis).index)
    sample_rows = sum(own.answers for own in (of_whole or samples).values())
    return Counted(
        overall,
        by_cell,
        overall_basis,
        bases,
        sample_rows,
        used_record_as_sample=whole is not None and whole.is_of_record,
        sample_is_unfair=overall_basis != Basis.LABELS and not sample_rows and evidence.has_enough_drawn_rows,
        row_variance=evidence.row_variance(),
        stock_variance=float(_of_stock_texts(rows, as_one_cell)[1][0]) * rows.truth.shape[1],
    )


def _estimates(evidence: Evidence, cells: Cells, samples: dict[int, Sampled]) -> tuple[Estimates, list[Basis]]:
    rows = evidence.rows
    by_weight, effects = cells.mean_taker(rows.weights), design_effects(rows, cells)
    open_part = by_weight @ (~rows.labelled).astype(float)
    # Where people labelled every row, it does not matter how the rows were chosen.
    is_estimated = rows.estimated & (open_part > 0)[cells.of_row]
    part, weights = by_weight @ is_estimated.astype(float), rows.weights * is_estimated
    taker = cells.mean_taker(weights)
    answered, trained_part = (taker @ rows.answers.given).toarray(), taker @ rows.trained.astype(float)

    bases = [_basis(evidence, cell in samples, open_part[cell]) for cell in range(cells.count)]
    by_record = np.array([basis == Basis.RECORD for basis in bases]) & (part > 0)
    shares, variances = answered.copy(), np.full(answered.shape, UNBOUNDED_VARIANCE)
    if evidence.correction and by_record.any():
        texts = cells.effective_texts(weights, rows.texts) / effects
        shares, variances = _from_record(evidence, evidence.correction, cells, taker, texts.clip(1))
    independent_rows = (cells.effective_rows(weights) / effects).clip(1)
    if any(evidence.is_drawn_by_texts or found.is_of_record for found in samples.values()):
        # Such a sample does not allow for the texts with many copies, each of which is right or wrong as a whole.
        independent_rows = (cells.effective_texts(weights, rows.texts) / effects).clip(1)
    for cell, found in samples.items():
        shares[cell], variances[cell] = found.shares, found.variance + found.row_variance / independent_rows[cell]

    # The model hardly errs on a text that it was trained on, so about half to all of that part is not needed.
    for_trained = trained_part[:, None] * (shares - answered)
    # A sample shows the errors of the model itself, but a record only those of its stand-ins.
    for_stand_ins = (by_record * NEEDLESS_PART * (not evidence.whole))[:, None] * (shares - answered - for_trained)
    shares -= for_trained + for_stand_ins
    overcorrection = part[:, None] * (for_trained / 2 + for_stand_ins)

    counted_as_labelled = np.flatnonzero(rows.labelled & ~is_estimated)
    as_labelled = by_weight[:, counted_as_labelled] @ rows.truth[counted_as_labelled]
    stock_shares, stock_variance = _of_stock_texts(rows, cells)
    estimates = Estimates(
        raw=as_labelled.toarray() + stock_shares + part[:, None] * shares,
        own_variance=stock_variance[:, None] + part[:, None] ** 2 * variances,
        shared=_shared_error(evidence, part * by_record * (1 - trained_part), shares.clip(0, 1), overcorrection),
        floor=(by_weight @ rows.truth).toarray(),
        open_part=open_part,
        rows=cells.effective_rows(rows.weights) / effects,
        multi_label=evidence.multi_label,
    )
    return estimates, bases


def _basis(evidence: Evidence, has_sample: bool, open_part: float) -> Basis:
    if not open_part:
        return Basis.LABELS
    if has_sample:
        return Basis.SAMPLE
    return Basis.RECORD if evidence.correction else Basis.NOTHING


def _from_record(
    evidence: Evidence, correction: Correction, cells: Cells, taker: csr_array, texts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each cell's shares and their own variance. A sample of all the rows settles the level of them all."""
    answers = evidence.rows.answers
    shares = correction.reading(correction.votes(answers, taker))
    uneven = np.zeros(shares.shape)
    if evidence.whole:
        shares += evidence.whole.shares - correction.reading(correction.votes(answers, mean_taker(evidence.weights)))
        own_errors, uneven = _own_errors(evidence, correction, cells)
        shares += own_errors
    return shares, correction.row_variance(shares.clip(0, 1)) / texts[:, None] + uneven


def _own_errors(evidence: Evidence, correction: Correction, cells: Cells) -> tuple[np.ndarray, np.ndarray]:
    """Where the few checked rows of each cell show that the model errs otherwise in some, allow for that.

    Return what to add to each cell, and the variance that is left, as in a random-effects model (Fay and Herriot 1979).
    """
    rows = evidence.rows
    checked = evidence.fair_rows[evenly_thinned(len(evidence.fair_rows), rows.truth.shape[1])]
    of_checked = Cells(cells.of_row[checked], cells.count)
    sizes = of_checked.totals(np.ones(len(checked)))
    between_freedom = np.count_nonzero(sizes) - 1
    within_freedom = len(checked) - between_freedom - 1
    if between_freedom < 1 or within_freedom < 1:
        return np.zeros(1), np.zeros(1)
    votes = correction.votes(rows.answers.take(checked), eye_array(len(checked), format="csr"))
    errors = rows.truth[checked].toarray() - correction.reading(votes)
    errors -= errors.mean(axis=0)
    means = of_checked.mean_taker(np.ones(len(checked))) @ errors
    within = ((errors - means[of_checked.of_row]) ** 2).sum(axis=0) / within_freedom
    between = sizes @ means**2 / between_freedom
    is_uneven = between > within * (1 + UNEVEN_ERRORS * np.sqrt(2 / between_freedom + 2 / within_freedom))
    spread = is_uneven * (between - within) * between_freedom / (len(checked) - (sizes**2).sum() / len(checked))
    trust = sizes[:, None] * spread / (sizes[:, None] * spread + within + 1e-12)
    return trust * means, (1 - trust) * spread + trust * (1 - trust) * means**2


def _of_stock_texts(rows: CountedRows, cells: Cells) -> tuple[np.ndarray, np.ndarray]:
    """Return their part of each share, and its variance. One mistake would move all of a text's rows at once."""
    stock = np.flatnonzero(rows.is_open_stock)
    if not len(stock):
        return np.zeros(1), np.zeros(cells.count)
    parts = rows.weights[stock] / cells.totals(rows.weights)[cells.of_row[stock]]
    of_stock = Cells(cells.of_row[stock], cells.count)
    answers = rows.answers.take(stock)
    risks = np.where(rows.trained[stock], 0, np.maximum(1 - answers.confidence, LEAST_STOCK_RISK))
    shares = of_stock.totals(parts)[:, None] * (of_stock.mean_taker(parts) @ answers.given).toarray()
    return shares, of_stock.squared_totals(parts * np.sqrt(risks), rows.texts[stock])


def _shared_error(evidence: Evidence, part: np.ndarray, shares: np.ndarray, overcorrection: np.ndarray) -> SharedError:
    """`part` is how much of each cell rests on the record."""
    correction, whole = evidence.correction if part.any() else None, evidence.whole
    common_variance, totals = correction.doubt if correction else np.zeros(shares.shape[1]), part
    if whole:  # The record then says only how far each cell lies from the sample's level.
        shares, totals = shares - whole.shares.clip(0, 1), np.zeros(len(part))
        common_variance = common_variance + whole.variance
    return SharedError(
        correction,
        common_variance,
        part=part,
        shares=part[:, None] * shares,
        totals=totals,
        overcorrection=overcorrection,
    )
