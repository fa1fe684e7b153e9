"""Small experiments for the report: speed, typos, length, and what more labels would bring."""

import random
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from tellwhich.base.deadline import Deadline
from tellwhich.data.inputs import Inputs
from tellwhich.evaluation.metrics import Outcome, default_metric
from tellwhich.families import family_named
from tellwhich.features.ngrams.words import spoken_words
from tellwhich.features.store import FeatureStore
from tellwhich.predictors import Predictor
from tellwhich.predictors.recipe import Rule
from tellwhich.search.run import Run

TYPO_RATES = (0.0, 0.1, 0.3)
CURVE_CHARACTERS = 12_000_000


def texts_per_second(predictor: Predictor, inputs: Inputs) -> float:
    characters = 3_000 if predictor.cost else 300_000
    rows = np.random.default_rng(0).permutation(len(inputs))[:2000]
    rows = rows[: max(2, np.searchsorted(np.cumsum([len(inputs.texts[row]) for row in rows]), characters))]
    predictor.scores(FeatureStore(inputs.take(rows[:1])))
    sample, started = FeatureStore(inputs.take(rows)), time.perf_counter()
    predictor.scores(sample)
    return len(rows) / (time.perf_counter() - started)


def with_typos(text: str, rate: float, chance: random.Random) -> str:
    """Drop, double or swap a character in this share of the words; in unspaced text, of each six characters."""

    def mistyped(word: str) -> str:
        if len(word) > 24:
            return "".join(mistyped(word[start : start + 6]) for start in range(0, len(word), 6))
        if len(word) < 2 or chance.random() >= rate:
            return word
        place = chance.randrange(len(word) - 1)
        first, second = word[place], word[place + 1]
        return word[:place] + chance.choice([first, first + second * 2, second + first]) + word[place + 2 :]

    return " ".join(map(mistyped, text.split(" ")))


def accuracy_under_typos(
    decide: Callable[[Inputs], np.ndarray], inputs: Inputs, truth: np.ndarray, deadline: Deadline
) -> tuple[dict[float, float], int]:
    """Return the share right at each rate of typos, and the number of rows that there was time for."""
    chance, right, done, size = random.Random(0), np.zeros(len(TYPO_RATES)), 0, 8
    order = np.random.default_rng(0).permutation(len(inputs))[:1000]
    while done < len(order) and deadline.seconds_left > 0:
        started, rows = time.perf_counter(), order[done : done + size]
        part = inputs.take(rows)
        for place, rate in enumerate(TYPO_RATES):
            same = (
                decide(part.reworded([with_typos(text, rate, chance) for text in part.texts], part.pairs))
                == truth[rows]
            )
            right[place] += same.reshape(len(rows), -1).all(axis=1).sum()
        done += len(rows)
        size = int(np.clip(len(rows) * deadline.seconds_left / (time.perf_counter() - started) / 2, 4, 4 * size))
    return dict(zip(TYPO_RATES, (right / max(1, done)).tolist(), strict=True)), done


def accuracy_by_length(texts: Sequence[str], right: np.ndarray) -> dict[str, float]:
    """Return the share right in each fifth of the texts by their number of words."""
    step = max(len(texts) // 5000, sum(map(len, texts)) // 3_000_000) + 1
    lengths, right = np.array([len(spoken_words(text)) for text in texts[::step]]), right[::step]
    bins = np.searchsorted(np.unique(np.quantile(lengths, [0.2, 0.4, 0.6, 0.8])), lengths)
    spans = {number: (lengths[bins == number].min(), lengths[bins == number].max()) for number in np.unique(bins)}
    return {
        f"{low:,} words" if low == high else f"{low:,}–{high:,} words": float(right[bins == number].mean())
        for number, (low, high) in spans.items()
    }


def learning_curve(run: Run) -> dict[int, float]:
    """Return a quick linear model's held-out score when it learns from an eighth, a quarter, a half and all."""
    job, fold_of = run.job, run.folds.of_row
    order = np.random.default_rng(job.seed).permutation(len(job))
    order = order[
        : max(10, np.searchsorted(np.cumsum([len(job.inputs.texts[row]) for row in order]), CURVE_CHARACTERS))
    ]
    job = job.take(order)
    learner, folds = family_named("svm", {"epochs": 3}).learner(job), replace(run.folds, of_row=fold_of[order])
    scored = np.unique(folds.of_row)[: None if len(order) < 3000 else 1]
    splits = [folds.split(job, np.arange(len(order)), fold) for fold in scored]
    splits = [(train, held[job.relations.one_per_text(held)]) for train, held in splits]
    metric = run.blended.metric
    if job.multi_label or metric == "log-loss":  # Other metrics would need the scores to be calibrated.
        metric = default_metric(job.multi_label)
    rule, curve = Rule(np.zeros(job.outputs), job.multi_label), {}
    for parts in (8, 4, 2, 1):
        size = len(splits[0][0]) // parts
        if size >= max(4, len(job.classes)):
            held = np.concatenate([held for _, held in splits])
            scores = np.concatenate([learner.fit(train[:size], held).scores for train, held in splits])
            outcome: Outcome = rule.outcome(job.targets.labels[held], scores, with_probabilities=False)
            curve[size] = outcome.measure(metric)
    return curve
