"""The verdict, and what would help most, in plain words."""

from dataclasses import dataclass

import numpy as np

from tellwhich.base.display import quantity, shorten
from tellwhich.evaluation.intervals import Estimate
from tellwhich.evaluation.metrics import METRICS, Outcome, merit, shown
from tellwhich.evaluation.mistakes import confused_pairs

SURE = 0.9
RISING_GAIN = 0.005  # Half a point, from the last doubling of the rows.
# Two labels are worth a word if they are taken for each other this often, in rows and as a share of their rows.
FEWEST_CONFUSED_ROWS = 5
LEAST_CONFUSED_SHARE = 0.05
LABEL_CHARACTERS = 40
# A rare label has under ten scored rows, and the commonest has over five times as many.
RARE_ROWS = 10
RARE_RATIO = 5

# These guesses at a step's gain serve only to put the steps in order.
GIVEAWAYS_GAIN = 1.0  # First of all, since the score itself is in doubt.
NEXT_DOUBLING_SHARE = 0.7  # Of what the last doubling gained.
WHOLLY_CONFUSED_PARTS = 3  # Once one row in so many is confused, all of those rows count as a gain.
RARE_LABELS_GAIN = 0.004


@dataclass(frozen=True, order=True)
class Step:
    gain: float  # A guess, on the scale of accuracy.
    title: str
    reason: str


def headline(estimate: Estimate, baseline: float) -> str:
    metric = estimate.metric
    if metric == "accuracy":
        sentence = f"Right about {estimate.value:.0%} of the time"
    else:
        sentence = f"Scores {shown(metric, estimate.value)} by {METRICS[metric]}"
    worst = min(merit(metric, estimate.low), merit(metric, estimate.high))
    if worst <= merit(metric, baseline):
        sentence += ", which may be no better than guessing"
    return sentence


def likely_range(estimate: Estimate, baseline: float) -> str:
    metric = estimate.metric
    low = shown(metric, estimate.low)
    high = shown(metric, estimate.high)
    return (
        f"Its {METRICS[metric]} on new texts like these is likely to lie between {low} and {high}. "
        f"Always guessing the commonest label scores {shown(metric, baseline)}."
    )


def what_would_help(outcome: Outcome, classes: list[str], learning_curve: dict[int, float], leaks: bool) -> list[Step]:
    """Return the steps that apply, first the one that could gain the most."""
    steps = [
        _check_giveaways() if leaks else None,
        _label_more_rows(learning_curve),
        _check_labels(outcome),
        _merge_confused_labels(outcome, classes),
        _add_rare_labels(outcome),
    ]
    return sorted((step for step in steps if step is not None), reverse=True)


def check_random_rows() -> Step:
    reason = "predict --to-label 100 --random draws them. Fill in their labels, and train again with that sheet too."
    return Step(1.0, "Check a hundred rows.", reason)


def _check_giveaways() -> Step:
    reason = "Some wording gives labels away, so the score may not hold on new texts. See the data, below."
    return Step(GIVEAWAYS_GAIN, "Check the giveaways.", reason)


def _label_more_rows(learning_curve: dict[int, float]) -> Step | None:
    scores = list(learning_curve.values())
    if len(scores) < 2:
        return None
    last_gain = scores[-1] - scores[-2]
    if last_gain >= RISING_GAIN:
        reason = (
            f"Doubling the rows gained a simple model {100 * last_gain:.1f} points, and it is still rising. "
            "predict --to-label picks useful ones."
        )
        return Step(NEXT_DOUBLING_SHARE * last_gain, "Label more rows.", reason)
    return Step(0.0, "More rows would add little.", "The last doubling gained a simple model under half a point.")


def _check_labels(outcome: Outcome) -> Step | None:
    if outcome.probabilities is None:
        return None
    sure_and_wrong = ~outcome.right() & (outcome.confidence() >= SURE)
    rows = int(sure_and_wrong.sum())
    if not rows:
        return None
    reason = (
        f"In {quantity(rows, 'row')} the model is at least {SURE:.0%} sure of something other than the label. "
        "--suspects writes them out, ranked."
    )
    return Step(rows / len(outcome), "Check some labels.", reason)


def _merge_confused_labels(outcome: Outcome, classes: list[str]) -> Step | None:
    if outcome.multi_label or len(classes) <= 2:
        return None
    confusion = outcome.confusion()
    pairs = confused_pairs(confusion, 1)
    if not pairs:
        return None
    first, second, rows = pairs[0]
    share = rows / confusion[[first, second]].sum()
    if rows < FEWEST_CONFUSED_ROWS or share < LEAST_CONFUSED_SHARE:
        return None
    names = f"“{shorten(classes[first], LABEL_CHARACTERS)}” and “{shorten(classes[second], LABEL_CHARACTERS)}”"
    share_of_mistakes = rows / (~outcome.right()).sum()
    reason = f"{share:.0%} of their rows are taken for each other, which is {share_of_mistakes:.0%} of all mistakes."
    gain = rows / len(outcome) * min(1, WHOLLY_CONFUSED_PARTS * share)
    return Step(gain, f"Merge {names}, or sharpen the line between them.", reason)


def _add_rare_labels(outcome: Outcome) -> Step | None:
    support = outcome.tally().support
    is_rare = (support > 0) & (support < RARE_ROWS) & (support * RARE_RATIO < support.max())
    rare = int(np.count_nonzero(is_rare))
    if not rare:
        return None
    reason = f"{quantity(rare, 'label has', 'labels have')} under ten scored rows, too few to judge by."
    return Step(RARE_LABELS_GAIN, "Add rows of the rare labels.", reason)
