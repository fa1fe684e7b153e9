"""Charts of how a model gained from more rows, more epochs and more n-grams."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tellwhich.evaluation.metrics import METRICS, shown
from tellwhich.evaluation.scorecard import Scorecard
from tellwhich.model.record import CandidateSummary, Record
from tellwhich.pages.charts import Axis, Chart, lines


def learning_charts(record: Record, card: Scorecard, learning_curve: dict[int, float]) -> list[Chart]:
    charts = []
    if len(learning_curve) > 1:
        charts.append(_learning_curve_chart(learning_curve))
    for candidate in _candidates_to_draw(record.candidates):
        charts.append(_epoch_chart(candidate, "loss", card.metric))
        charts.append(_epoch_chart(candidate, "accuracy", card.metric))
    for family in dict.fromkeys(trial["family"] for trial in record.trials):
        chart = _top_k_chart(family, record.trials)
        if chart is not None:
            charts.append(chart)
    return charts


def _learning_curve_chart(curve: dict[int, float]) -> Chart:
    return lines(
        "Learning curve",
        "How a quick, simple model scores on unseen rows as it learns from more. While the line still rises, more "
        "labels should help. It only stands in for your model, whose score differs.",
        {"": (list(curve), list(curve.values()))},
        Axis("training rows", bounds=(0, max(curve))),
        Axis("score on unseen rows", share=True),
    )


def _candidates_to_draw(candidates: Sequence[CandidateSummary]) -> list[CandidateSummary]:
    """Return those that were validated after each epoch or, failing that, the first with any curve."""
    with_curves = [candidate for candidate in candidates if candidate.curves]
    validated = [candidate for candidate in with_curves if "validation_loss" in candidate.curves]
    return validated or with_curves[:1]


def _epoch_chart(candidate: CandidateSummary, measure: str, metric: str) -> Chart:
    series = {}
    for name, key in (("training rows", measure), ("rows held back", f"validation_{measure}")):
        values = candidate.curves.get(key)
        if values:
            epochs = np.arange(1, len(values) + 1)
            series[name] = (epochs, values)
    title = f"{measure.capitalize()} per epoch"
    if len(series) == 1:
        title = f"Training {measure} per epoch"
    caption = f"{candidate.name}. The training rows flatter it, since it learns from them."
    if candidate.score is not None:
        caption += f" On unseen rows, its {METRICS[metric]} is {shown(metric, candidate.score)}."
    return lines(
        title,
        caption,
        series,
        Axis("epoch", whole=True),
        Axis(measure if len(series) > 1 else f"{measure} on training rows", share=measure == "accuracy"),
    )


def _top_k_chart(family: str, trials: Sequence[dict[str, Any]]) -> Chart | None:
    """Return None unless tuning scored the family with several limits. A `top_k` of zero is no limit."""
    scored = [trial for trial in trials if trial["family"] == family and trial["score"] is not None]
    swept = [trial for trial in scored if trial["top_k"] is not None]
    points = sorted((trial["top_k"], trial["score"]) for trial in swept if trial["top_k"])
    if len(points) < 2:
        return None
    metric = swept[0]["metric"]
    caption = f"{family}, while tuning."
    for trial in swept:
        if trial["top_k"] == 0:
            caption += f" Keeping them all scores {shown(metric, trial['score'])}."
    limits, scores = zip(*points, strict=True)
    return lines(
        "Score by the number of n-grams kept",
        caption,
        {"": (limits, scores)},
        Axis("n-grams kept", log=True),
        Axis(METRICS[metric], share=metric != "log-loss"),
    )
