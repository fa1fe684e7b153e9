"""Which words pushed for and against a prediction, found by taking them out. That works for every family."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tellwhich.base.normalising import normalised
from tellwhich.data.inputs import Inputs
from tellwhich.features.ngrams.words import word_pattern
from tellwhich.features.store import FeatureStore
from tellwhich.predictors.blend import Blend

MOST_WORDS = 5
CHEAP_TRIES, COSTLY_TRIES = 128, 12  # How many versions of a text to score at once.
MOST_CHARACTERS = 20_000  # Of a longer text, only the two ends are looked at.
NEGLIGIBLE, NEGLIGIBLE_SHARE = 0.02, 0.2  # In log-odds, and as a share of the strongest word's effect.


@dataclass(frozen=True)
class Explanation:
    """Words with the change in log-odds that each is worth, strongest first."""

    supporting: tuple[tuple[str, float], ...]
    opposing: tuple[tuple[str, float], ...]


def split_words(text: str) -> list[str]:
    """Return the text in pieces: gaps at even places and words at odd ones."""
    return re.split(f"({word_pattern().pattern})", normalised(text))


def explain(blend: Blend, row: Inputs, predicted: np.ndarray) -> Explanation:
    """Explain the prediction, a class or a boolean per label, for a single row."""
    half = MOST_CHARACTERS // 2
    texts = [t if len(t) <= 2 * half else f"{t[:half]} {t[-half:]}" for t in row.every_text()]
    pieces = [split_words(text) for text in texts]
    places: dict[str, list[tuple[int, int]]] = {}
    for side, own in enumerate(pieces):
        for place in range(1, len(own), 2):
            places.setdefault(own[place].lower(), []).append((side, place))

    def drops(model: Blend) -> Callable[[list[list[str]]], np.ndarray]:
        def without(groups: list[list[str]]) -> np.ndarray:
            versions = []
            for group in [[], *groups]:
                kept = [list(own) for own in pieces]
                for side, place in (found for word in group for found in places[word]):
                    kept[side][place] = ""
                versions.append(["".join(own) for own in kept])
            seconds = None if row.pairs is None else [version[1] for version in versions]
            copies = row.take([0] * len(versions)).reworded([version[0] for version in versions], seconds)
            support = _support(model.logits(FeatureStore(copies)), predicted)
            return support[0] - support[1:]

        return without

    # The stage that decided explains throughout, or crossing a cut would pass for a word's effect.
    words, first, blend = list(places), blend.stage(0), blend.stage(blend.run(FeatureStore(row))[1][0])
    if blend.costly and not first.costly and len(words) > 2 * COSTLY_TRIES:
        effects = _effects(words, drops(first), CHEAP_TRIES)
        words = sorted(effects, key=lambda word: -abs(effects[word]))[:COSTLY_TRIES]
    effects = _effects(words, drops(blend), 2 * COSTLY_TRIES if blend.costly else CHEAP_TRIES)
    if effects and max(effects.values()) <= NEGLIGIBLE_SHARE * -min(effects.values()) + NEGLIGIBLE:
        # Where each cue is enough alone, taking out one changes nothing. Each is then weighed against no words at all.
        bare, *alone = drops(blend)([[other for other in places if other != word] for word in [None, *effects]])
        effects = {word: float(bare - drop) for word, drop in zip(effects, alone, strict=True)}
    ranked = sorted(((word, round(effect, 3)) for word, effect in effects.items()), key=lambda pair: -abs(pair[1]))
    least = max(NEGLIGIBLE, NEGLIGIBLE_SHARE * abs(ranked[0][1])) if ranked else 0
    return Explanation(
        tuple(pair for pair in ranked if pair[1] > least)[:MOST_WORDS],
        tuple(pair for pair in ranked if pair[1] < -least)[:MOST_WORDS],
    )


def _effects(words: list[str], drops: Callable[[list[list[str]]], np.ndarray], tries: int) -> dict[str, float]:
    """Take out each word or, while there are too many, each run of words, keeping the runs that matter most."""
    while len(words) > tries:
        size = -(-len(words) // tries)
        groups = [words[start : start + size] for start in range(0, len(words), size)]
        strongest = np.argsort(-np.abs(drops(groups)), kind="stable")[: max(tries // 4, tries // size)]
        words = [word for group in sorted(strongest) for word in groups[group]]
    return dict(zip(words, drops([[word] for word in words]).tolist(), strict=True))


def _support(logits: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Return the log-odds of the prediction."""
    if predicted.ndim:
        return logits[:, predicted].sum(axis=1) if predicted.any() else -logits.max(axis=1)
    if logits.shape[1] == 1:
        return logits[:, 0] if predicted else -logits[:, 0]
    return logits[:, predicted] - np.logaddexp.reduce(np.delete(logits, predicted, axis=1), axis=1)
