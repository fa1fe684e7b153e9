"""Charts of how far a model's confidence can be trusted."""

from tellwhich.evaluation.curves import Ranking, Reliability
from tellwhich.evaluation.scorecard import Scorecard
from tellwhich.model.classifier import Model
from tellwhich.pages.charts import Axis, Chart, Mark, lines
from tellwhich.report.opening import TARGET

MOST_OWN_CURVES = 6  # With more classes, their curves are pooled into one.
POOLED_PROBABILITIES = 500_000  # The pooled curve rests on an even sample of about so many.
DRAWN_TARGETS = [percentage / 100 for percentage in range(50, 100)]
FEWEST_BIN_ROWS = 5


def trust_charts(card: Scorecard, model: Model) -> list[Chart]:
    """The scorecard must have probabilities."""
    assert card.reliability is not None
    charts = [_automation_chart(model)] if model.automation(TARGET).measured else []
    charts.append(_calibration_chart(card.reliability))
    rankings, covered = _rankings_to_draw(card)
    if rankings:
        charts += [_roc_chart(rankings, covered), _precision_recall_chart(rankings, covered)]
    return charts


def _share_axis(title: str) -> Axis:
    return Axis(title, share=True, bounds=(0, 1))


def _automation_chart(model: Model) -> Chart:
    # Without labels, the track record gives the same share, and skips the figures for each label.
    shares = [model.track_record.automation(target, labels=[]).share for target in DRAWN_TARGETS]
    marked = model.automation(TARGET)
    figure = "out of reach" if marked.threshold is None else f"{marked.share:.1%} automated"
    return lines(
        "Automating the sure cases",
        "The share of texts that predict --precision leaves unreviewed, for each target. It allows for the luck of "
        "the rows that were scored in training, so with few rows it is cautious.",
        {"": (DRAWN_TARGETS, shares)},
        Axis("how often automatic answers must be right", share=True, bounds=(DRAWN_TARGETS[0], 1)),
        _share_axis("share automated"),
        mark=Mark(TARGET, marked.share, f"at {TARGET:.0%}: {figure}"),
    )


def _calibration_chart(reliability: Reliability) -> Chart:
    drawn = reliability.rows >= min(FEWEST_BIN_ROWS, reliability.rows.max())
    caption = (
        "Whether its confidence means what it says. On the dashed line it does; under it, the model is too sure of "
        f"itself. The mean gap is {100 * reliability.error():.1f} points."
    )
    if not drawn.all():
        caption += f" A point of under {FEWEST_BIN_ROWS} answers is not drawn."
    return lines(
        "Calibration",
        caption,
        {"": (reliability.confidence[drawn], reliability.right[drawn])},
        _share_axis("stated probability"),
        _share_axis("how often it was so"),
        diagonal=True,
    )


def _rankings_to_draw(card: Scorecard) -> tuple[dict[str, Ranking], str]:
    """Also return a sentence on what they cover."""
    rankings = {label: own for label, own in zip(card.classes, card.rankings, strict=True) if own.defined}
    if len(rankings) == len(card.classes) <= MOST_OWN_CURVES:
        return rankings, "Each label has a line."
    if len(rankings) <= MOST_OWN_CURVES:
        return rankings, "Each label has a line, unless no scored row has it or all do."
    probabilities = card.outcome.probabilities
    assert probabilities is not None
    has_label = card.outcome.has_label()
    step = probabilities.size // POOLED_PROBABILITIES + 1
    pooled = Ranking.of(has_label[::step].ravel(), probabilities[::step].ravel())
    sample = f", on a sample of {len(has_label[::step]):,} rows" if step > 1 else ""
    return {"all labels": pooled}, f"The line is of all the labels together{sample}."


def _roc_chart(rankings: dict[str, Ranking], covered: str) -> Chart:
    return lines(
        "ROC",
        "As a label is given more freely, more of its texts are found, and more others get it wrongly. Nearer the top "
        f"left is better, and the dashed line is guessing. {covered}",
        {name: ranking.roc() for name, ranking in rankings.items()},
        _share_axis("other texts that get it wrongly"),
        _share_axis("recall"),
        diagonal=True,
    )


def _precision_recall_chart(rankings: dict[str, Ranking], covered: str) -> Chart:
    return lines(
        "Precision and recall",
        f"What finding more of a label's texts costs in false alarms. Nearer the top right is better. {covered}",
        {name: ranking.precision_recall() for name, ranking in rankings.items()},
        _share_axis("recall"),
        _share_axis("precision"),
    )
