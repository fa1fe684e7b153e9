"""From logits to probabilities, and the loss that fits them."""

import numpy as np


def probabilities_of(logits: np.ndarray, multi_label: bool) -> np.ndarray:
    if multi_label or logits.shape[1] == 1:
        second = 1 / (1 + np.exp(-np.maximum(logits, -700)))
        return second if multi_label else np.hstack([1 - second, second])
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
        np.clip(logits, -40, 40, out=logits)  # Further out, single precision overflows.
        powers = np.exp(logits)
        losses = np.log1p(powers) - logits * truth
        powers /= 1 + powers
    gradient = np.subtract(powers, truth, out=powers)
    if weights is not None:
        losses *= weights
        gradient *= weights
    return losses.sum(dtype=float), gradient
