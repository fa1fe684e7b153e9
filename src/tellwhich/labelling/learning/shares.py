"""Each class's share of the file so far, by the method of `count`."""

import numpy as np
from scipy.sparse import csr_array

from tellwhich.evaluation.metrics import confidence_in
from tellwhich.evaluation.shares.answers import Answers, marks
from tellwhich.evaluation.shares.estimating import Basis, estimate_shares
from tellwhich.evaluation.shares.evidence import Evidence
from tellwhich.evaluation.shares.rows import Cells, CountedRows, Standing
from tellwhich.labelling.learning.pool import Pool
from tellwhich.labelling.work.coding import Coding, Way
from tellwhich.model.drift import stock_rows
from tellwhich.pages.share_charts import Range
from tellwhich.workflow.counting.labels import MOST_DRAWN_COPIES
from tellwhich.workflow.counting.scoring import LEAST_SCORE

MOST_FREQUENT_TEXTS = 1_000


def frequent_texts(copies: np.ndarray) -> np.ndarray:
    """Return those with so many copies that a pool's shares would swing with whether it had them. All pools do."""
    commonest = np.argsort(-copies, kind="stable")[:MOST_FREQUENT_TEXTS]
    return commonest[copies[commonest] > MOST_DRAWN_COPIES]


def shares_so_far(
    coding: Coding, sample: np.ndarray, pool: Pool, probabilities: np.ndarray, decided: np.ndarray, truth: np.ndarray
) -> list[Range] | None:
    """Return a share for each class, or None while too few texts have been drawn.

    The arrays have a row for each text of the pool. No label went into its own text's probabilities.
    """
    texts = coding.texts
    weights = _weights(pool, texts.copies)
    copies = np.where(weights > 0, texts.copies[pool.places], 0)
    of_row = np.repeat(np.arange(len(pool)), copies)  # Each copy gets a row of its own, as in the file.
    standings = _standings(coding, sample)[pool.places]
    truth = truth & (standings != Standing.OPEN)[:, None]
    standings = standings[of_row]
    first_rows = copies.cumsum() - copies
    is_surplus_copy = np.arange(len(of_row)) - first_rows[of_row] >= MOST_DRAWN_COPIES
    standings[(standings == Standing.DRAWN) & is_surplus_copy] = Standing.SETTLED

    answers = Answers(marks(decided, truth.shape[1]), confidence_in(decided, probabilities))
    scores = np.where(probabilities >= LEAST_SCORE, probabilities, 0)
    none = np.zeros(len(of_row), bool)
    rows = CountedRows(
        answers=answers.take(of_row),
        scores=csr_array(scores)[of_row],
        truth=marks(truth, truth.shape[1])[of_row],
        standings=standings,
        trained=none,
        weights=weights[of_row],
        groups=None,
        texts=of_row,
        is_stock=(copies > stock_rows(texts.rows))[of_row],
        sources=of_row,
        reviewed=none,
        dropped_scores=(probabilities - scores).mean(axis=0),
    )
    whole = Cells.whole(len(rows))
    evidence = Evidence(rows, whole, None, False, coding.multi_label, is_drawn_by_texts=True, is_known_fair=True)
    counted = estimate_shares(evidence)
    if counted.overall_basis == Basis.NOTHING:
        return None
    (shares,), ((lows,), (highs,)) = counted.overall.shares(), counted.overall.bounds()
    return list(map(Range, shares.tolist(), lows.tolist(), highs.tolist()))


def _weights(pool: Pool, copies: np.ndarray) -> np.ndarray:
    """Return how many of the file's rows each row of a text stands for. A text that was only added stands for none."""
    is_frequent = np.zeros(len(copies), bool)
    is_frequent[frequent_texts(copies)] = True
    other_copies = np.where(is_frequent, 0, copies)
    stretch = other_copies.sum() / max(1, other_copies[: pool.fair_texts].sum())
    return np.select([is_frequent[pool.places], pool.places < pool.fair_texts], [1.0, stretch], 0.0)


def _standings(coding: Coding, sample: np.ndarray) -> np.ndarray:
    """A search's labels may be unread or partial, so they set no floor. The sample speaks for those texts too."""
    standings = np.where(coding.is_labelled & (coding.ways != Way.SEARCHED), Standing.PICKED, Standing.OPEN)
    standings[sample] = Standing.DRAWN
    return standings
