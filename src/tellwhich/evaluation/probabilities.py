"""From logits to probabilities, and the loss that fits them."""

import numpy as np

# Logits are kept within these, so that their exponentials cannot overflow.
DOUBLE_PRECISION_LOGIT = 700
SINGLE_PRECISION_LOGIT = 40


def _sigmoid(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-np.maximum(logits, -DOUBLE_PRECISION_LOGIT)))


def probabilities_of(logits: np.ndarray, multi_label: bool) -> np.ndarray:
    if multi_label:
        return _sigmoid(logits)
    if logits.shape[1] == 1:
        second = _sigmoid(logits)
        return np.hstack([1 - second, second])
    powers = np.exp(logits - logits.max(axis=1, keepdims=True))
    powers /= powers.sum(axis=1, keepdims=True)
    return powers


def log_loss(
    logits: np.ndarray, truth: np.ndarray, softmax: bool, weights: np.ndarray | None = None
) -> tuple[float, np.ndarray]:
    """Return the summed log loss and its gradient. Both arrays have a row per output, and `logits` is spoiled."""
    if softmax:
        logits -= logits.max(axis=0)
        powers = np.exp(logits)
        totals = powers.sum(axis=0)
        losses = np.log(totals) - np.einsum("kn,kn->n", logits, truth)
        powers /= totals
    else:
        np.clip(logits, -SINGLE_PRECISION_LOGIT, SINGLE_PRECISION_LOGIT, out=logits)
        powers = np.exp(logits)
        losses = np.log1p(powers) - logits * truth
        powers /= 1 + powers
    gradient = np.subtract(powers, truth, out=powers)
    if weights is not None:
        losses *= weights
        gradient *= weights
    return losses.sum(dtype=float), gradient
