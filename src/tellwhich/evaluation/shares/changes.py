"""Which differences between cells are more than chance."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from tellwhich.evaluation.intervals import SIGNIFICANCE
from tellwhich.evaluation.shares.chance import holm, normal_p_values, share_p_values
from tellwhich.evaluation.shares.estimates import Estimates


@dataclass(frozen=True)
class Finding:
    comparison: int
    label: int
    first: float
    second: float
    p_value: float  # It allows for every comparison that was made.


def real_differences(estimates: Estimates, firsts: csr_array, seconds: csr_array) -> tuple[list[Finding], int]:
    """Return the differences that are real, surest first, and how many were tested.

    Each comparison has a row in both matrices, which gives the mean of cells on that side.
    """
    first, second = estimates.mixed(firsts), estimates.mixed(seconds)
    first_shares, second_shares = first.shares(), second.shares()
    first_rows, second_rows = first.rows[:, None], second.rows[:, None]
    pooled = (first_shares * first_rows + second_shares * second_rows) / (first_rows + second_rows)
    variances = pooled * (1 - pooled) * (1 / first_rows + 1 / second_rows)
    variances += first.own_variance + second.own_variance + estimates.shared.mixed(firsts - seconds).variance()
    # The first test allows for the model's errors, and the second for cells too small for the first.
    p_values = np.maximum(
        normal_p_values(first_shares - second_shares, variances),
        share_p_values(first_shares, first_rows, second_shares, second_rows),
    )
    labels = np.arange(p_values.shape[1])
    if len(labels) == 2 and not estimates.multi_label:  # One share is the rest of the other, so the rarer is tested.
        labels = labels[[estimates.shares().mean(axis=0).argmin()]]
    adjusted = holm(p_values[:, labels])
    findings = []
    for comparison, place in np.argwhere(adjusted < SIGNIFICANCE).tolist():
        label = int(labels[place])
        shares = float(first_shares[comparison, label]), float(second_shares[comparison, label])
        findings.append(Finding(comparison, label, *shares, float(adjusted[comparison, place])))
    return sorted(findings, key=lambda finding: finding.p_value), adjusted.size
