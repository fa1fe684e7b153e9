"""Compiled passes that train every output of a linear model at once, one against the rest.

The rows are never copied. With raw values x, a per-feature scale s and true weights w, the solver holds u = s * w:
a score is then u . x, and a step along a row adds s * s * x to u. `gains` holds s * s, in one column or one per
output. `matrix` is (starts, columns, counts, values of counts, inverse row lengths, dense columns), and `targets` is
the values and weights of `Targets`.
"""

import numpy as np
from numpy import float32, ndarray, uint64

from tellwhich.base.compiling import compiled, inlined
from tellwhich.features.ngrams.instructions import prefetch

SQUARED_HINGE, LOGISTIC, PERCEPTRON = range(3)
WIDE = 8  # From this many outputs, looping over them innermost lets the compiler use vector instructions.
STARTS_AHEAD, ROWS_AHEAD = 8, 4  # How many visits before its turn a row's start, and then the rest of it, is asked for.
FETCHED_NGRAMS = 48  # In a longer row, the processor looks far enough ahead by itself.
COLUMNS_PER_LINE = 16  # Of the cache.


@inlined
def _score(matrix: tuple, row: int, weights: ndarray, dense_weights: ndarray, scores: ndarray) -> None:
    starts, columns, counts, values, inverse, dense = matrix
    start, end, outputs = uint64(starts[row]), uint64(starts[row + 1]), uint64(len(scores))
    if outputs >= WIDE:
        scores[:] = 0
        for place in range(start, end):
            value, column = values[counts[place]], columns[place]
            for output in range(outputs):
                scores[output] += value * weights[column, output]
    else:
        for output in range(outputs):
            total = float32(0)
            for place in range(start, end):
                total += values[counts[place]] * weights[columns[place], output]
            scores[output] = total
    for output in range(outputs):
        scores[output] *= inverse[row]
    for place in range(uint64(dense.shape[1])):
        value = dense[row, place]
        for output in range(outputs):
            scores[output] += value * dense_weights[place, output]


@inlined
def _step(matrix: tuple, row: int, gains: ndarray, steps: ndarray, weights: ndarray, dense_weights: ndarray) -> None:
    starts, columns, counts, values, inverse, dense = matrix
    start, end, outputs = uint64(starts[row]), uint64(starts[row + 1]), uint64(len(steps))
    moving = 0
    for output in range(outputs):
        moving += steps[output] != 0
    if not moving:
        return
    many_moving = moving > 2 + outputs // uint64(16)  # A vector instruction steps sixteen outputs at once.
    if outputs >= WIDE and many_moving:
        for place in range(start, end):
            value, column = values[counts[place]] * inverse[row], columns[place]
            if gains.shape[1] == 1:
                value *= gains[column, 0]
                for output in range(outputs):
                    weights[column, output] += value * steps[output]
            else:
                for output in range(outputs):
                    weights[column, output] += value * steps[output] * gains[column, output]
    else:
        for output in range(outputs):
            if steps[output] != 0:
                step, own = steps[output] * inverse[row], min(output, uint64(gains.shape[1] - 1))
                for place in range(start, end):
                    weights[columns[place], output] += step * values[counts[place]] * gains[columns[place], own]
    for place in range(uint64(dense.shape[1])):
        value = dense[row, place]
        for output in range(outputs):
            dense_weights[place, output] += value * steps[output]


@compiled
def score_rows(matrix: tuple, rows: ndarray, weights: ndarray, dense_weights: ndarray) -> ndarray:
    scores, own = np.empty((len(rows), weights.shape[1]), np.float32), np.empty(weights.shape[1], np.float32)
    for place in range(len(rows)):
        _score(matrix, rows[place], weights, dense_weights, own)
        for output in range(len(own)):
            scores[place, output] = own[output]
    return scores


@compiled
def squared_lengths(matrix: tuple, gains: ndarray) -> ndarray:
    """Return each row's squared length, for each column of `gains`."""
    starts, columns, counts, values, inverse, dense = matrix
    lengths = np.zeros((len(inverse), gains.shape[1]), np.float32)
    for row in range(len(inverse)):
        rest = float32(0)
        for place in range(dense.shape[1]):
            rest += dense[row, place] ** 2
        for output in range(uint64(gains.shape[1])):
            total = float32(0)
            for place in range(uint64(starts[row]), uint64(starts[row + 1])):
                total += values[counts[place]] ** 2 * gains[columns[place], output]
            lengths[row, output] = total * inverse[row] ** 2 + rest
    return lengths


@inlined
def _squared_hinge_dual(dual: float32, margin: float32, certainty: float32, length: float32, slack: float32) -> float32:
    """An uncertain label asks for a margin of just its certainty, and so pulls a score from either side."""
    if (dual == 0) & (margin >= 1) & (certainty == 1):
        return dual
    unbounded = dual + (certainty - margin - slack * dual) / (length + slack)
    return max(float32(0), unbounded) if certainty == 1 else unbounded


@inlined
def _logistic_dual(dual: float, margin: float, length: float, cost: float) -> float:
    """Solve a = cost * sigmoid(-margin - length * (a - dual)) by Newton's method on the log-odds t of a / cost."""
    share = min(max(dual / cost, 1e-30), 1 - 1e-7)
    low, high = -margin - length * (cost - dual), -margin + length * dual
    odds = min(max(np.log(share / (1 - share)) if dual > 0 else -margin, low), high)
    for _ in range(40):
        share = 1 / (1 + np.exp(-odds))
        excess = odds + margin + length * (cost * share - dual)
        if abs(excess) < 1e-3:
            break
        low, high = (low, odds) if excess > 0 else (odds, high)
        odds -= excess / (1 + length * cost * share * (1 - share))
        if not low < odds < high:
            odds = (low + high) / 2
    return cost * share


@inlined
def _fetch_ahead(matrix: tuple, order: ndarray, visit: int, by_row: tuple, weights: ndarray, gains: ndarray) -> None:
    """Rows come in a random order, so each would wait for memory three times: for its start, n-grams and weights."""
    starts, columns, counts, _, inverse, dense = matrix
    if visit + STARTS_AHEAD >= len(order):
        return
    prefetch(starts, order[visit + STARTS_AHEAD])
    row = order[visit + ROWS_AHEAD]
    for place in range(
        starts[row], min(starts[row + 1] + COLUMNS_PER_LINE, starts[row] + FETCHED_NGRAMS), COLUMNS_PER_LINE
    ):
        prefetch(columns, place)
    prefetch(counts, starts[row])
    values, row_weights, lengths, duals = by_row
    prefetch(inverse, row)
    prefetch(dense, row)
    prefetch(values, row)
    prefetch(row_weights, row)
    prefetch(lengths, row)
    prefetch(duals, row)
    row = order[visit + 1]
    for place in range(uint64(starts[row]), uint64(min(starts[row + 1], starts[row] + FETCHED_NGRAMS))):
        prefetch(weights, columns[place])
        prefetch(gains, columns[place])


@compiled
def run_epoch(
    matrix: tuple,
    order: ndarray,
    targets: tuple,
    gains: ndarray,
    lengths: ndarray,
    state: tuple,
    loss: int,
    cost: float,
    damping: float,
    visits: int,
) -> tuple[float, int]:
    """Visit the rows in `order` once, and return the summed loss and the rows right, each as it was when visited.

    The two dual methods are coordinate descent: Hsieh et al. 2008 for the squared hinge, Yu et al. 2011 for the
    logistic loss. With `damping` workers stepping at once, each sees its own steps that many times as large
    (CoCoA+, Ma et al. 2015). The perceptron keeps its steps times the `visits` before them, for the average.
    """
    weights, dense_weights, duals, timed_weights, timed_dense_weights = state
    values, row_weights = targets
    outputs, last = uint64(weights.shape[1]), uint64(lengths.shape[1] - 1)
    scores, steps = np.empty(outputs, np.float32), np.empty(outputs, np.float32)
    scaled = float32(damping)
    total, right = 0.0, 0
    for visit, row in enumerate(order):
        _fetch_ahead(matrix, order, visit, (values, row_weights, lengths, duals), weights, gains)
        if row_weights[row] == 0:
            continue
        _score(matrix, row, weights, dense_weights, scores)
        row_cost = cost * row_weights[row]
        slack, wrong, summed = float32(0.5 / row_cost), 0, float32(0)
        for output in range(outputs):
            leaning = float32(2) * float32(values[row, output]) - float32(1)
            sign, certainty = float32(1) if leaning > 0 else float32(-1), abs(leaning)
            margin, length = sign * scores[output], scaled * lengths[row, min(output, last)]
            wrong += margin <= 0
            if loss == PERCEPTRON:
                steps[output] = leaning * row_weights[row] if margin <= 0 else float32(0)
                summed += max(float32(0), -margin)
                continue
            old = duals[row, output]
            if loss == SQUARED_HINGE:
                new = _squared_hinge_dual(old, margin, certainty, length, slack)
                summed += max(float32(0), certainty - margin) ** 2
            else:
                # The share of the label that lies on the other side moves the dual's range down by as much.
                shift = row_cost * (1 - certainty) / 2
                new = float32(_logistic_dual(old + shift, margin, length, row_cost) - shift)
                summed += float32(np.logaddexp(0, -margin))
            duals[row, output] = new
            steps[output] = (new - old) * sign * scaled
        total += summed
        right += wrong == 0
        _step(matrix, row, gains, steps, weights, dense_weights)
        if loss == PERCEPTRON and wrong:
            for output in range(outputs):
                steps[output] *= visits
            _step(matrix, row, gains, steps, timed_weights, timed_dense_weights)
        visits += 1
    return total, right
