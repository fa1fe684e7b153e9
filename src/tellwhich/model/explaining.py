"""Which words pushed for and against a prediction, found by taking them out. That works for every family."""

import math
import re
from dataclasses import dataclass

import numpy as np

from tellwhich.base.normalising import normalised
from tellwhich.data.inputs import Inputs
from tellwhich.features.ngrams.words import word_pattern
from tellwhich.features.store import FeatureStore
from tellwhich.predictors.blend import Blend

MOST_WORDS = 5
# How many versions of a text to score at once, by a cheap blend and by a costly one.
CHEAP_TRIES = 128
COSTLY_TRIES = 24
SHORTLISTED_WORDS = 12  # Of more words than a costly blend can try, a cheap first stage picks so many for it.
MOST_CHARACTERS = 20_000  # Of a longer text, only the two ends are looked at.
NEGLIGIBLE = 0.02  # In log-odds.
NEGLIGIBLE_SHARE = 0.2  # Of the strongest word's effect.
EFFECT_DIGITS = 3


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
    omissions = _Omissions(row, predicted)
    # The stage that decided explains throughout, or crossing a cut would pass for a word's effect.
    _, stage_of_row = blend.run(FeatureStore(row))
    deciding = blend.stage(stage_of_row[0])
    first = blend.stage(0)

    words = omissions.words
    if deciding.costly and not first.costly and len(words) > COSTLY_TRIES:
        rough_effects = _effects_of_omitting(words, omissions, first)
        words = sorted(rough_effects, key=lambda word: -abs(rough_effects[word]))[:SHORTLISTED_WORDS]
    effects = _effects_of_omitting(words, omissions, deciding)
    if effects and _none_supports(effects):
        # Where each cue is enough alone, taking out one changes nothing. Each is then weighed against no words at all.
        effects = _effects_alone(list(effects), omissions, deciding)
    return _strongest(effects)


class _Omissions:
    """Scores versions of one row that lack some of its words."""

    def __init__(self, row: Inputs, predicted: np.ndarray) -> None:
        self._row = row
        self._predicted = predicted
        self._pieces_by_text = [split_words(_both_ends(text)) for text in row.every_text()]
        # For each word, every use of it: the place of the text, and the place of the piece in that text.
        self._uses: dict[str, list[tuple[int, int]]] = {}
        for text_place, pieces in enumerate(self._pieces_by_text):
            for piece_place in range(1, len(pieces), 2):
                word = pieces[piece_place].lower()
                self._uses.setdefault(word, []).append((text_place, piece_place))
        self.words = list(self._uses)

    def drops(self, blend: Blend, groups: list[list[str]]) -> np.ndarray:
        """Return how far the prediction's log-odds fall without each group of words."""
        whole = self._texts_without([])
        versions = [whole, *map(self._texts_without, groups)]
        firsts = [texts[0] for texts in versions]
        seconds = None if self._row.pairs is None else [texts[1] for texts in versions]
        copies = self._row.take([0] * len(versions))
        logits = blend.logits(FeatureStore(copies.reworded(firsts, seconds)))
        log_odds = _log_odds(logits, self._predicted)
        return log_odds[0] - log_odds[1:]

    def _texts_without(self, words: list[str]) -> list[str]:
        kept = [list(pieces) for pieces in self._pieces_by_text]
        for word in words:
            for text_place, piece_place in self._uses[word]:
                kept[text_place][piece_place] = ""
        return ["".join(pieces) for pieces in kept]


def _both_ends(text: str) -> str:
    if len(text) <= MOST_CHARACTERS:
        return text
    half = MOST_CHARACTERS // 2
    return f"{text[:half]} {text[-half:]}"


def _effects_of_omitting(words: list[str], omissions: _Omissions, blend: Blend) -> dict[str, float]:
    """Take out each word or, while there are too many, each run of words, keeping the runs that matter most."""
    tries = COSTLY_TRIES if blend.costly else CHEAP_TRIES
    while len(words) > tries:
        group_size = math.ceil(len(words) / tries)
        groups = [words[start : start + group_size] for start in range(0, len(words), group_size)]
        strongest_first = np.argsort(-np.abs(omissions.drops(blend, groups)), kind="stable")
        # As many groups as can then be tried word by word, but at least a quarter of them.
        kept = strongest_first[: max(tries // group_size, tries // 4)]
        words = [word for place in sorted(kept) for word in groups[place]]
    drops = omissions.drops(blend, [[word] for word in words])
    return dict(zip(words, drops.tolist(), strict=True))


def _none_supports(effects: dict[str, float]) -> bool:
    most_for = max(effects.values())
    most_against = -min(effects.values())
    return most_for <= NEGLIGIBLE_SHARE * most_against + NEGLIGIBLE


def _effects_alone(words: list[str], omissions: _Omissions, blend: Blend) -> dict[str, float]:
    """Return what each word adds to a row that has no words at all."""
    all_but_one = [[other for other in omissions.words if other != word] for word in words]
    drop_with_none, *drops_with_one = omissions.drops(blend, [omissions.words, *all_but_one])
    return {word: float(drop_with_none - drop) for word, drop in zip(words, drops_with_one, strict=True)}


def _strongest(effects: dict[str, float]) -> Explanation:
    rounded = {word: round(effect, EFFECT_DIGITS) for word, effect in effects.items()}
    ranked = sorted(rounded, key=lambda word: -abs(rounded[word]))
    strongest_effect = max(map(abs, rounded.values()), default=0)
    least = max(NEGLIGIBLE, NEGLIGIBLE_SHARE * strongest_effect)
    supporting = [(word, rounded[word]) for word in ranked if rounded[word] > least]
    opposing = [(word, rounded[word]) for word in ranked if rounded[word] < -least]
    return Explanation(tuple(supporting[:MOST_WORDS]), tuple(opposing[:MOST_WORDS]))


def _log_odds(logits: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Return the log-odds of the one prediction, by each row of logits."""
    multi_label = predicted.ndim > 0
    if multi_label:
        if predicted.any():
            return logits[:, predicted].sum(axis=1)
        return -logits.max(axis=1)  # That there is no label depends on the likeliest.
    if logits.shape[1] == 1:  # Two classes share one logit, which is the second's.
        return logits[:, 0] if predicted else -logits[:, 0]
    rivals = np.delete(logits, predicted, axis=1)
    return logits[:, predicted] - np.logaddexp.reduce(rivals, axis=1)
