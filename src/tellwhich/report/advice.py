"""The verdict, and what would help most, in plain words."""

import numpy as np

from tellwhich.base.display import quantity, shorten
from tellwhich.evaluation.intervals import Estimate
from tellwhich.evaluation.metrics import METRICS, Outcome, merit, shown
from tellwhich.evaluation.mistakes import confused_pairs

SURE = 0.9


def verdict(estimate: Estimate, baseline: float) -> tuple[str, str]:
    """Return a headline, and a sentence on how far to trust it."""
    metric = estimate.metric
    value, low, high, guess = (shown(metric, n) for n in (estimate.value, estimate.low, estimate.high, baseline))
    worst = min(merit(metric, estimate.low), merit(metric, estimate.high))
    headline = (
        f"Right about {estimate.value:.0%} of the time"
        if metric == "accuracy"
        else f"Scores {value} by {METRICS[metric]}"
    )
    if worst <= merit(metric, baseline):
        headline += ", which may be no better than guessing"
    return headline, (
        f"Its {METRICS[metric]} on new texts like these is likely to lie between {low} and {high}. "
        f"Always guessing the commonest label scores {guess}."
    )


def what_would_help(
    outcome: Outcome, classes: list[str], curve: dict[int, float], leaks: bool
) -> list[tuple[str, str]]:
    """Return steps as a title and a reason, first the one that could gain the most."""
    steps: list[tuple[float, str, str]] = []
    if leaks:
        reason = "Some wording gives labels away, so the score may not hold on new texts. See the data, below."
        steps.append((1.0, "Check the giveaways.", reason))
    if len(curve) > 1:
        *_, before, last = curve.values()
        if last - before >= 0.005:
            reason = (
                f"Doubling the rows gained a simple model {100 * (last - before):.1f} points, and it is still rising."
            )
            steps.append((0.7 * (last - before), "Label more rows.", f"{reason} predict --to-label picks useful ones."))
        else:
            steps.append(
                (0.0, "More rows would add little.", "The last doubling gained a simple model under half a point.")
            )
    if outcome.probabilities is not None and (sure := int((~outcome.right() & (outcome.confidence() >= SURE)).sum())):
        reason = f"In {quantity(sure, 'row')} the model is at least {SURE:.0%} sure of something other than the label."
        steps.append((sure / len(outcome), "Check some labels.", f"{reason} --suspects writes them out, ranked."))
    if not outcome.multi_label and len(classes) > 2:
        confusion = outcome.confusion()
        for first, second, count in confused_pairs(confusion, 1):
            share = count / confusion[[first, second]].sum()
            if count >= 5 and share >= 0.05:
                names = f"“{shorten(classes[first], 40)}” and “{shorten(classes[second], 40)}”"
                of_all = count / (~outcome.right()).sum()
                reason = f"{share:.0%} of their rows are taken for each other, which is {of_all:.0%} of all mistakes."
                steps.append(
                    (
                        count / len(outcome) * min(1, 3 * share),
                        f"Merge {names}, or sharpen the line between them.",
                        reason,
                    )
                )
    support = outcome.tally().support
    if thin := int(np.count_nonzero((support > 0) & (support < 10) & (support * 5 < support.max()))):
        reason = f"{quantity(thin, 'label has', 'labels have')} under ten scored rows, too few to judge by."
        steps.append((0.004, "Add rows of the rare labels.", reason))
    return [(title, reason) for _, title, reason in sorted(steps, reverse=True)]
