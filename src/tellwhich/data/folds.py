"""Splitting rows into folds that keep groups whole and classes in proportion."""

import numpy as np


def strata_of(targets: np.ndarray) -> np.ndarray:
    """Return each row's class or, for multi-label rows, its rarest label."""
    if targets.ndim == 1:
        return targets
    order = np.argsort(targets.sum(axis=0), kind="stable")
    return np.where(targets.any(axis=1), targets[:, order].argmax(axis=1), len(order))


def assign_folds(targets: np.ndarray, groups: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """Return a fold for each row. `groups` gives each row's group as one of its rows."""
    sizes = np.bincount(groups, minlength=len(groups))
    leaders = np.random.default_rng(seed).permutation(np.flatnonzero(sizes))
    strata, sizes = strata_of(targets)[leaders], sizes[leaders]
    # Dealing the groups out like cards, class by class and largest first, balances both classes and sizes.
    dealt = leaders[np.argsort(strata.astype(np.int64) * (len(groups) + 1) - sizes, kind="stable")]
    fold_of = np.zeros(len(groups), np.int64)
    fold_of[dealt] = np.arange(len(dealt)) % folds
    return _with_evenest_first(fold_of, dealt, np.bincount(groups, minlength=len(groups)))[groups]


def _with_evenest_first(fold_of: np.ndarray, leaders: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Swap two folds, so that fold 0, which is often the only one scored, is the least swayed by large groups."""
    rows, squares = (np.bincount(fold_of[leaders], sizes[leaders].astype(float) ** power) for power in (1, 2))
    evenest = int(np.argmax(rows**2 / squares))
    return np.select([fold_of == evenest, fold_of == 0], [0, evenest], fold_of)


def split_off(
    rows: np.ndarray, targets: np.ndarray, groups: np.ndarray, parts: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Split rows into the most of them and one part in `parts`."""
    folds = assign_folds(targets[rows], regrouped(groups[rows]), parts, seed)
    return rows[folds != 0], rows[folds == 0]


def regrouped(values: np.ndarray) -> np.ndarray:
    """Return, for each value, the place of the first one equal to it."""
    # `np.unique` would sort stably, which takes several times as long.
    order = np.argsort(values)
    starts = _run_starts(values[order])
    first_places = np.empty(len(values), np.int64)
    first_places[order] = np.repeat(np.minimum.reduceat(order, starts), np.diff(starts, append=len(values)))
    return first_places


def firsts(first_of_each: np.ndarray) -> np.ndarray:
    """Given the first row of each row's set, as `regrouped` gives it, return the rows that are first."""
    return np.flatnonzero(first_of_each == np.arange(len(first_of_each)))


def distinct(values: np.ndarray) -> np.ndarray:
    """Return what `np.unique` does, by sorting. It hashes, which takes ten times as long where most values differ."""
    ordered = np.sort(values)
    return ordered[_run_starts(ordered)]


def _run_starts(ordered: np.ndarray) -> np.ndarray:
    starts_a_run = np.ones(len(ordered), bool)
    starts_a_run[1:] = ordered[1:] != ordered[:-1]
    return np.flatnonzero(starts_a_run)
