"""The textbook ways to split rows for validation. Each keeps a group's rows together."""

from collections.abc import Iterator

import numpy as np

METHODS = ("holdout", "kfold", "leave-one-out", "bootstrap", "jackknife")
Split = tuple[np.ndarray, np.ndarray]  # The rows to learn from, and those held out.


def by_folds(fold_of_row: np.ndarray) -> Iterator[Split]:
    """Hold each fold out in turn. With groups as the folds, this leaves one out."""
    for fold in np.unique(fold_of_row):
        yield np.flatnonzero(fold_of_row != fold), np.flatnonzero(fold_of_row == fold)


def bootstrap_splits(groups: np.ndarray, rounds: int, seed: int) -> Iterator[Split]:
    """Draw as many groups as there are, with replacement, and hold out those that were never drawn."""
    random = np.random.default_rng(seed)
    _, numbered = np.unique(groups, return_inverse=True)
    size = numbered.max() + 1
    while rounds:
        draws_of_group = np.bincount(random.integers(size, size=size), minlength=size)
        draws = draws_of_group[numbered]
        if not draws.all():
            rounds -= 1
            yield np.repeat(np.arange(len(groups)), draws), np.flatnonzero(draws == 0)


def point_632(apparent: float, out_of_bag: float) -> float:
    """Return Efron's (1983) compromise between the score on the training rows and on those left out."""
    return 0.368 * apparent + 0.632 * out_of_bag


def jackknife(whole: float, without_each: np.ndarray) -> tuple[float, float]:
    """Return a statistic less its jackknife bias, and its standard error (Efron and Tibshirani 1993, chapter 11)."""
    size = len(without_each)
    mean = without_each.mean()
    unbiased = size * whole - (size - 1) * mean
    variance = (size - 1) * ((without_each - mean) ** 2).mean()
    return float(unbiased), float(np.sqrt(variance))
