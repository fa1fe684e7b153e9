"""Charts of how far a model's confidence can be trusted."""

import numpy as np

from tellwhich.base.display import shorten
from tellwhich.evaluation.curves import Ranking, Reliability
from tellwhich.evaluation.metrics import Outcome
from tellwhich.evaluation.scorecard import Scorecard
from tellwhich.pages.charts import Axis, Chart, lines

MOST_OWN_CURVES = 6  # With more classes, their curves are pooled into one.
POOLED_PROBABILITIES = 500_000  # The pooled curve rests on an even sample of about so many.
LEGEND_CHARACTERS = 24
UNSTEADY_PARTS = 20  # The share right among the first twentieth of the rows rests on too few to be drawn.
FEWEST_BIN_ROWS = 5


def trust_charts(card: Scorecard) -> list[Chart]:
    """The scorecard must have probabilities."""
    assert card.reliability is not None
    charts = [_automation_chart(card.outcome), _calibration_chart(card.reliability)]
    rankings = _rankings_to_draw(card)
    if rankings:
        charts += [_roc_chart(rankings), _precision_recall_chart(rankings)]
    return charts


def _share_axis(title: str) -> Axis:
    return Axis(title, share=True, bounds=(0, 1))


def _automation_chart(outcome: Outcome) -> Chart:
    surest_first = np.argsort(-outcome.confidence(), kind="stable")
    rows = len(surest_first)
    accepted = np.arange(1, rows + 1)
    share_accepted = accepted / rows
    share_right = np.cumsum(outcome.right()[surest_first]) / accepted
    start = rows // UNSTEADY_PARTS
    return lines(
        "Automating the sure cases",
        "Accept the surest rows and review the rest: predict --precision does this.",
        {"": (share_accepted[start:], share_right[start:])},
        _share_axis("share of rows accepted"),
        Axis("right among them", share=True),
    )


def _calibration_chart(reliability: Reliability) -> Chart:
    drawn = reliability.rows >= min(FEWEST_BIN_ROWS, reliability.rows.max())
    return lines(
        "Calibration",
        f"On the dashed line, confidence means what it says. Mean gap: {100 * reliability.error():.1f} points.",
        {"": (reliability.confidence[drawn], reliability.right[drawn])},
        _share_axis("stated probability"),
        _share_axis("how often it was so"),
        diagonal=True,
    )


def _rankings_to_draw(card: Scorecard) -> dict[str, Ranking]:
    rankings = {}
    for label, ranking in zip(card.classes, card.rankings, strict=True):
        if ranking.defined:
            rankings[shorten(label, LEGEND_CHARACTERS)] = ranking
    if len(rankings) <= MOST_OWN_CURVES:
        return rankings
    probabilities = card.outcome.probabilities
    assert probabilities is not None
    has_label = card.outcome.has_label()
    step = probabilities.size // POOLED_PROBABILITIES + 1
    return {"all labels": Ranking.of(has_label[::step].ravel(), probabilities[::step].ravel())}


def _roc_chart(rankings: dict[str, Ranking]) -> Chart:
    return lines(
        "ROC",
        "Each label against the rest. The dashed line is chance.",
        {name: ranking.roc() for name, ranking in rankings.items()},
        _share_axis("false positive rate"),
        _share_axis("recall"),
        diagonal=True,
    )


def _precision_recall_chart(rankings: dict[str, Ranking]) -> Chart:
    return lines(
        "Precision and recall",
        "What finding more of a label costs in false alarms.",
        {name: ranking.precision_recall() for name, ranking in rankings.items()},
        _share_axis("recall"),
        _share_axis("precision"),
    )
