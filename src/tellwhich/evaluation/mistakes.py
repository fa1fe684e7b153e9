"""Where predictions and labels disagree."""

import numpy as np

from tellwhich.evaluation.metrics import Outcome


def suspects(outcome: Outcome) -> np.ndarray:
    """Return the mistaken rows, first those whose given label the model finds least believable."""
    belief = outcome.given_truth()
    belief = belief.min(axis=1) if outcome.multi_label else belief + 1 - outcome.confidence()
    wrong = np.flatnonzero(~outcome.right())
    return wrong[np.argsort(belief[wrong], kind="stable")]


def confused_pairs(confusion: np.ndarray, most: int) -> list[tuple[int, int, int]]:
    """Return the pairs of classes most often taken for each other, with the count in both directions."""
    both_ways = np.triu(confusion + confusion.T, 1)
    first, second = np.nonzero(both_ways)
    order = np.argsort(-both_ways[first, second], kind="stable")[:most]
    return [(int(first[i]), int(second[i]), int(both_ways[first[i], second[i]])) for i in order]
