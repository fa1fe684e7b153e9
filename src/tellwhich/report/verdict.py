"""How good a model is, in plain words."""

from dataclasses import replace

from tellwhich.evaluation.metrics import METRICS, commonest_guess, merit, shown
from tellwhich.evaluation.scorecard import Scorecard

ROUNDS_TO_ALL = 0.995  # From here, a whole percentage would say that the model is never wrong.


def headline(card: Scorecard) -> str:
    """It always gives plain accuracy, and beside that any other metric that the model aims for."""
    accuracy = card.headline["accuracy"].value
    share = shown("accuracy", accuracy) if ROUNDS_TO_ALL <= accuracy < 1 else f"{accuracy:.0%}"
    right = "Every label right" if card.outcome.multi_label else "Right"
    sentence = f"{right} about {share} of the time"
    if card.metric != "accuracy":
        sentence += f", with a {METRICS[card.metric]} of {shown(card.metric, card.headline[card.metric].value)}"
    if may_be_guessing(card):
        sentence += ", which may be no better than guessing"
    return sentence


def likely_ranges(card: Scorecard) -> list[str]:
    sentences = [_likely_range(card, metric) for metric in dict.fromkeys(["accuracy", card.metric])]
    by_chance = _score_by_chance(card)
    if may_be_guessing(card) and by_chance is not None and by_chance > card.baseline:
        sentences.append(f"Its own answers, dealt out at random, would score {shown(card.metric, by_chance)}.")
    return sentences


def terms(card: Scorecard) -> list[str]:
    """Return those that the headline and the ranges use."""
    accuracy = "every label right" if card.outcome.multi_label else "accuracy"
    return [accuracy] if card.metric == "accuracy" else [accuracy, METRICS[card.metric]]


def _likely_range(card: Scorecard, metric: str) -> str:
    found = card.headline[metric]
    value, low, high = (shown(metric, number) for number in (found.value, found.low, found.high))
    baseline = commonest_guess(card.outcome.truth, card.outcome.classes).measure(metric)
    return (
        f"Its {METRICS[metric]} is {value}, and on new texts like these is likely to lie between {low} and {high}. "
        f"Always guessing the commonest label scores {shown(metric, baseline)}."
    )


def may_be_guessing(card: Scorecard) -> bool:
    """Say whether the interval reaches down to what a guesser would score."""
    found = card.headline[card.metric]
    worst = min(merit(card.metric, found.low), merit(card.metric, found.high))
    guessers = [card.baseline, _score_by_chance(card)]
    return any(worst <= merit(card.metric, score) for score in guessers if score is not None)


def _score_by_chance(card: Scorecard) -> float | None:
    """Return the F1 of the same answers on other rows. By other metrics, that never beats the commonest label."""
    outcome = card.outcome
    tally = outcome.tally()
    given = tally.tp + tally.fp
    hits = tally.support * given / len(outcome)
    by_chance = replace(tally, tp=hits, fp=given - hits, fn=tally.support - hits)
    if card.metric == "micro-f1":
        return float(by_chance.pooled().f1[0])
    if card.metric == "macro-f1":
        return float(by_chance.f1[outcome.averaged_over(tally)].mean())
    return None
