"""Whether two shares differ by more than chance."""

import math

import numpy as np

_erfc = np.vectorize(math.erfc, otypes=[float])
Figures = np.ndarray | np.floating | float
TINY = 1e-12  # Keeps a logarithm or a quotient finite.


def normal_p_values(differences: Figures, variances: Figures) -> np.ndarray:
    return _erfc(np.abs(differences) / np.sqrt(2 * variances + TINY))


def share_p_values(first: Figures, first_rows: Figures, second: Figures, second_rows: Figures) -> np.ndarray:
    """Compare shares of so many independent rows by the G-test, with Yates's correction.

    Unlike the normal test, that does not take two or three rows of a rare label for a finding.
    """
    first_rows, second_rows = np.maximum(first_rows, TINY), np.maximum(second_rows, TINY)
    pooled = (first * first_rows + second * second_rows) / (first_rows + second_rows)
    surplus = (first - pooled) * first_rows
    surplus = np.sign(surplus) * np.maximum(np.abs(surplus) - 0.5, 0)
    statistic = 0.0
    for rows, extra in ((first_rows, surplus), (second_rows, -surplus)):
        for expected, beyond in ((rows * pooled, extra), (rows * (1 - pooled), -extra)):
            found = expected + beyond
            statistic += 2 * found * np.log(np.maximum(found, TINY) / np.maximum(expected, TINY))
    return _erfc(np.sqrt(np.maximum(statistic, 0) / 2))


def holm(p_values: np.ndarray) -> np.ndarray:
    """Return p-values that allow for how many there are (Holm 1979)."""
    order = np.argsort(p_values, axis=None)
    raised = np.maximum.accumulate(p_values.ravel()[order] * np.arange(p_values.size, 0, -1))
    adjusted = np.empty(p_values.size)
    adjusted[order] = np.minimum(raised, 1)
    return adjusted.reshape(p_values.shape)
