"""What a page says first, after the verdict: what can be automated, the weakest labels, and what to run next."""

import numpy as np

from tellwhich.base.display import percent, quantity
from tellwhich.evaluation.review import ASSUMPTION, Automation
from tellwhich.evaluation.scorecard import Scorecard
from tellwhich.model.classifier import Model
from tellwhich.report.commands import MORE_TEXTS, NEW_TEXTS, SOME_MODEL, Commands
from tellwhich.report.layout import Panel
from tellwhich.report.names import Names
from tellwhich.search.run import TrainedModel
from tellwhich.workflow.evaluating import Evaluation

TARGET = 0.95  # The share of automated answers that must be right.
LOWER_TARGETS = (0.9, 0.8, 0.7)  # The first that is in reach is offered where that is not.
OUT_OF_REACH = "is out of reach, or there are too few rows to show otherwise."
WEAKEST_LABELS = 3
NAMED_SHORT_LABELS = 3


def automation_panel(model: Model, names: Names, commands: Commands, evaluation: Evaluation | None = None) -> Panel:
    """Its figures are those that `predict --precision` prints."""
    title = "How much can be automated"
    automation = model.automation(TARGET)
    if not automation.measured:
        return Panel(title, "Nothing can be promised yet, since the model had no score when it was trained.")
    if automation.threshold is not None:
        answer = f"{automation.share:.1%} of texts, if the automatic answers must be right {TARGET:.0%} of the time."
        details = [_on_threshold(automation)]
    else:
        answer = f"None, if the automatic answers must be right {TARGET:.0%} of the time."
        in_reach = [own for own in map(model.automation, LOWER_TARGETS) if own.threshold is not None]
        if not in_reach:
            return Panel(title, answer, [f"Even {LOWER_TARGETS[-1]:.0%} {OUT_OF_REACH}"])
        automation = in_reach[0]
        lower = f"If {automation.target:.0%} will do, {automation.share:.1%} of texts can be automated."
        details = [f"That {OUT_OF_REACH}", lower, _on_threshold(automation)]
    details += _on_short_labels(automation, names)
    if evaluation is not None:
        details.append(_on_test_rows(automation, evaluation))
    after = f"{NEW_TEXTS} stands for your new texts. {ASSUMPTION.replace('That holds', 'The figure holds')}"
    command = commands.automating(automation.target)
    return Panel(title, answer, details, command=command, after_command=after, terms=["confidence"])


def _on_threshold(automation: Automation) -> str:
    return (
        f"A person reviews the rest, whose confidence is under {automation.threshold:.3f}. Of rows that were kept "
        f"aside in training, {percent(automation.precision)} of the automatic answers were right."
    )


def _on_short_labels(automation: Automation, names: Names) -> list[str]:
    if not automation.short:
        return []
    labels = quoted([names[label] for label in automation.short])
    return [f"They fell short of {automation.target:.0%} for {labels}."]


def _on_test_rows(automation: Automation, evaluation: Evaluation) -> str:
    assert evaluation.sureness is not None
    outcome = evaluation.scorecard.outcome
    automated = ~automation.marks(outcome.predicted, evaluation.sureness)
    if not automated.any():
        return "Of the rows scored here, that rule automates none."
    right = outcome.right()[automated].mean()
    return f"Of the rows scored here, that rule automates {automated.mean():.1%}, and {right:.1%} of those are right."


def quoted(labels: list[str]) -> str:
    """Name the first few, and count the rest."""
    named = [f"“{label}”" for label in labels[:NAMED_SHORT_LABELS]]
    if more := len(labels) - len(named):
        named.append(f"{more:,} more")
    *others, last = named
    return f"{', '.join(others)} and {last}" if others else last


def weakest_first(card: Scorecard) -> list[str]:
    """Return the labels by their F1. Among equals the larger comes first, and those that no row has come last."""
    tally = card.outcome.tally()
    return [card.classes[place] for place in np.lexsort([-tally.support, tally.f1, tally.support == 0])]


def weakest_present(card: Scorecard) -> list[str]:
    """As `weakest_first`, with only the labels that some scored row has."""
    return [label for label in weakest_first(card) if card.per_class[label]["support"]]


def weakest_panel(card: Scorecard) -> Panel:
    title = "Its weakest labels"
    present = weakest_present(card)
    most = min(WEAKEST_LABELS, max(1, len(present) - 1))  # The best is not among the weakest.
    weakest = [label for label in present[:most] if card.per_class[label]["f1"] < 1]
    if not weakest:
        return Panel(title, "None stands out: it found every label of these rows.")
    points = [_on_label(label, card.per_class[label]) for label in weakest]
    return Panel(title, f"It does worst on {quoted(weakest[:1])}.", points=points)


def _on_label(label: str, figures: dict[str, float]) -> str:
    rows = quantity(int(figures["support"]), "scored row")
    if not figures["tp"]:
        return f"“{label}” is never found, in {rows}."
    return (
        f"“{label}” is found in {percent(figures['recall'])} of its {rows}. "
        f"When the model says so, it is right {percent(figures['precision'])} of the time."
    )


def next_panel(answer: str, command: str, after: str = "") -> Panel:
    return Panel("What to run next", answer, command=command, after_command=after)


def using_panel(model: Model, commands: Commands) -> Panel:
    command = commands.using(model)
    remarks = [f"{NEW_TEXTS} stands for your new texts."] if command.endswith(f" {NEW_TEXTS}") else []
    return next_panel("Try the model.", command, " ".join([*remarks, *on_saving(commands)]))


def asking_panel(model: TrainedModel, commands: Commands) -> Panel:
    answer = "To get a score, check a hundred rows that are drawn at random."
    return next_panel(answer, commands.asking(model), " ".join([on_sheet(model, commands), *on_saving(commands)]))


def on_sheet(model: TrainedModel, commands: Commands) -> str:
    """Say what the command for a sheet reads, and what to do with the sheet."""
    stand_in = f"{MORE_TEXTS} stands for your unlabelled texts."
    then = "Fill in the label column of the sheet that this writes, and train again with it after the other files."
    return f"{then} Here, {stand_in}" if f" {MORE_TEXTS} " in commands.asking(model) else then


def on_saving(commands: Commands) -> list[str]:
    return [] if commands.model else [f'Save the model first, with model.save("{SOME_MODEL}").']
