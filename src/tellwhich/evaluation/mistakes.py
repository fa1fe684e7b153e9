"""Where predictions and labels disagree."""

import numpy as np

from tellwhich.evaluation.metrics import Outcome


def suspects(outcome: Outcome) -> np.ndarray:
    """Return the mistaken rows, first those whose given label the model finds least believable."""
    if outcome.multi_label:
        belief = outcome.given_truth().min(axis=1)
    else:
        # The given label loses by however much the prediction leads it.
        belief = outcome.given_truth() + 1 - outcome.confidence()
    wrong = np.flatnonzero(~outcome.right())
    return wrong[np.argsort(belief[wrong], kind="stable")]


def confused_pairs(confusion: np.ndarray, most: int) -> list[tuple[int, int, int]]:
    """Return the pairs of classes most often taken for each other, with the count in both directions."""
    both_ways = np.triu(confusion + confusion.T, 1)
    first, second = np.nonzero(both_ways)
    counts = both_ways[first, second]
    order = np.argsort(-counts, kind="stable")[:most]
    return [(int(first[place]), int(second[place]), int(counts[place])) for place in order]
