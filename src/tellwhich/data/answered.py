"""Whether the rows that someone answered in a half-finished sheet are still a fair draw."""

from collections import Counter

import numpy as np

from tellwhich.data.batches import Batch
from tellwhich.data.numbers import plain_number

UNFAIR_P_VALUE = 0.005  # For each of two tests, so one fair sheet in a hundred loses its score.
FEWEST_ROWS = 5  # On each side. With fewer, neither test could tell, and the few left out change little.


def answers_are_lopsided(drawn: Batch, is_answered: np.ndarray, prediction: str, confidence: str) -> bool:
    """Say whether the model's answers differ between the rows that were done and the rest, as after sorting by them."""
    if min(is_answered.sum(), (~is_answered).sum()) < FEWEST_ROWS:
        return False
    p_values = [
        _of_confidences(drawn.repeating_texts(confidence), is_answered),
        _of_predictions(drawn.repeating_texts(prediction), is_answered),
    ]
    return min(p_values) < UNFAIR_P_VALUE


def _of_confidences(written: list[str], is_answered: np.ndarray) -> float:
    from scipy.stats import mannwhitneyu

    cells = [plain_number(cell.replace(",", ".")) for cell in written]
    if None in cells:
        return 1.0
    confidences = np.array(cells, float)
    return float(mannwhitneyu(confidences[is_answered], confidences[~is_answered]).pvalue)


def _of_predictions(predictions: list[str], is_answered: np.ndarray) -> float:
    from scipy.stats import chi2_contingency

    counts = Counter(zip(predictions, is_answered.tolist(), strict=True))
    table = [[counts[prediction, answered] for answered in (True, False)] for prediction in sorted(set(predictions))]
    return float(chi2_contingency(table).pvalue)
