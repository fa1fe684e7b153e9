"""From logits to probabilities, and the loss that fits them."""

import numpy as np


def probabilities_of(logits: np.ndarray, multi_label: bool) -> np.ndarray:
    if multi_label or logits.shape[1] == 1:
        second = 1 / (1 + np.exp(-np.maximum(logits, -700)))
        return second if multi_label else np.hstack([1 - second, second])
    powers = np.exp(logits - logits.max(axis=1, keepdims=True))
    powers /= powers.sum(axis=1, keepdims=True)
    return powers


def log_loss(logits: np.ndarray, truth: np.ndarray, softmax: bool) -> tuple[float, np.ndarray]:
    """Return the summed log loss and its gradient. Both arrays have a row per output, and `logits` is spoiled."""
    if softmax:
        logits -= logits.max(axis=0)
        powers = np.exp(logits)
        totals = powers.sum(axis=0)
        loss = np.log(totals).sum(dtype=float) - np.einsum("kn,kn->n", logits, truth).sum(dtype=float)
        powers /= totals
    else:
        np.clip(logits, -40, 40, out=logits)
        powers = np.exp(logits)
        loss = (np.log1p(powers) - logits * truth).sum(dtype=float)
        powers /= 1 + powers
    powers -= truth
    return loss, powers
