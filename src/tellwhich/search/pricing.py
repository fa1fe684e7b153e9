"""How many texts a rung is worth asking about."""

import numpy as np

from tellwhich.evaluation.metrics import confidence_in
from tellwhich.evaluation.probabilities import probabilities_of
from tellwhich.predictors.recipe import Rule
from tellwhich.search.lineup import Rung

# In mistakes: a rung is asked where it mends more than this for each text. The later ones take longer over a text.
PRICES = {Rung.FIRST_ENCODER: 1 / 60, Rung.LARGER_ENCODER: 1 / 40, Rung.FINETUNING: 1 / 40}


def worthwhile_cut(rule: Rule, logits: np.ndarray, later_logits: np.ndarray, rung: Rung) -> tuple[float, float]:
    """Return the margin under which rows are best passed on, and how many mistakes that should mend among these."""
    margins = rule.margins(logits)
    least_sure_first = np.argsort(margins, kind="stable")
    mended = _expected_mends(rule, logits, later_logits)[least_sure_first].cumsum()
    profits = mended - PRICES[rung] * np.arange(1, len(mended) + 1)
    last = int(profits.argmax())
    if profits[last] <= 0:
        return 0.0, 0.0
    return float(np.nextafter(margins[least_sure_first[last]], np.inf)), float(mended[last])


def _expected_mends(rule: Rule, logits: np.ndarray, later_logits: np.ndarray) -> np.ndarray:
    """Return how much likelier each row's later answer is to be right, by the later stage's own probabilities.

    Counting the rows that really were mended would be far noisier. With several labels, it is the sum over them.
    """
    probabilities = probabilities_of(later_logits + rule.offsets, rule.multi_label)
    before, after = rule.decide(logits), rule.decide(later_logits)
    if rule.multi_label:
        return (np.abs(2 * probabilities - 1) * (before != after)).sum(axis=1)
    return confidence_in(after, probabilities) - confidence_in(before, probabilities)
