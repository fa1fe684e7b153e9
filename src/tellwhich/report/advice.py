"""What would help a model most, in plain words."""

from dataclasses import dataclass, replace

import numpy as np

from tellwhich.base.display import quantity
from tellwhich.evaluation.mistakes import confused_pairs
from tellwhich.evaluation.outlook import gain_from_doubling, what_labels_would_bring
from tellwhich.evaluation.scorecard import Scorecard
from tellwhich.model.classifier import Model
from tellwhich.report.commands import SOME_DATA, Commands
from tellwhich.report.layout import Step
from tellwhich.report.names import Names
from tellwhich.report.opening import on_sheet, quoted, weakest_first, weakest_present
from tellwhich.report.verdict import may_be_guessing
from tellwhich.search.run import TrainedModel

SURE = 0.9
# Two labels are worth a word if they are taken for each other this often, in rows and as a share of their rows.
FEWEST_CONFUSED_ROWS = 5
LEAST_CONFUSED_SHARE = 0.05
# A rare label has under ten scored rows, and the commonest has over five times as many.
RARE_ROWS = 10
RARE_RATIO = 5
LEAST_RECALL = 0.1  # A label that is found less often is of no use to anyone.

# These guesses at a step's gain serve only to put the steps in order.
DOUBTFUL_SCORE_GAIN = 1.0  # First of all, since the score itself is in doubt.
UNFOUND_LABELS_GAIN = 0.5  # Next, since whoever needs those labels gets nothing.
FULL_MODEL_SHARE = 0.25  # Of a fast model's mistakes.
WHOLLY_CONFUSED_PARTS = 3  # Once one row in so many is confused, all of those rows count as a gain.
RARE_LABELS_GAIN = 0.004


@dataclass(frozen=True)
class Adviser:
    card: Scorecard  # With the page's names for the labels.
    names: Names
    commands: Commands
    model: Model | None = None  # None for another tool's predictions.
    leaks: bool = False

    def after_training(self, model: TrainedModel) -> list[Step]:
        """Return the steps that apply, first the one that could gain the most."""
        steps = self._steps(suspects_call="tellwhich.find_suspects(model)")
        return self._in_order([*steps, self._train_in_full(model), self._label_more_rows(model)])

    def after_evaluating(self) -> list[Step]:
        return self._in_order(self._steps(suspects_call="The result's .suspects()"))

    def _in_order(self, steps: list[Step | None]) -> list[Step]:
        return sorted((self._with_stand_in(step) for step in steps if step is not None), reverse=True)

    def _with_stand_in(self, step: Step) -> Step:
        if SOME_DATA in step.command.split() and SOME_DATA not in self.commands.data:
            return replace(step, reason=f"{step.reason} Here, {SOME_DATA} stands for your rows.")
        return step

    def _steps(self, suspects_call: str) -> list[Step | None]:
        """`suspects_call` is what stands for `--suspects` in Python."""
        if may_be_guessing(self.card):  # Its mistakes are then chance, and say nothing of any label.
            return [self._check_the_task()]
        return [
            self._check_giveaways(),
            self._teach_unfound_labels(),
            self._check_labels(suspects_call),
            self._merge_confused_labels(),
            self._add_rare_labels(),
        ]

    def _check_the_task(self) -> Step:
        reason = (
            "These rows do not show that it beats a guess. Check that the right columns were read, that each label is "
            "beside its own text, and that a person could tell the label from the text alone."
        )
        command = self.commands.exploring(self.model) if self.model else ""
        return Step(DOUBTFUL_SCORE_GAIN, "Check that the labels follow from the texts.", reason, command)

    def _check_giveaways(self) -> Step | None:
        if not self.leaks:
            return None
        reason = "Some wording gives labels away, so the score may not hold on new texts. See “The data”, below."
        return Step(DOUBTFUL_SCORE_GAIN, "Check the wording that gives labels away.", reason)

    def _train_in_full(self, model: TrainedModel) -> Step | None:
        if not model.options.fast:
            return None
        gain = FULL_MODEL_SHARE * (1 - self.card.headline["accuracy"].value)
        reason = "This is a fast model. Without --fast, training tries several kinds, which often do better."
        return Step(gain, "Train the full model.", reason, self.commands.again(without="--fast"))

    def _label_more_rows(self, model: TrainedModel) -> Step:
        assert model.estimate is not None
        record = model.record
        labels, classes = record.rows - record.guessed_rows, len(record.class_counts)
        outlook = what_labels_would_bring(model.estimate, labels, classes, record.scored_rows)
        gain = float(np.mean(gain_from_doubling(self.card.headline["accuracy"].value, labels, classes)))
        if may_be_guessing(self.card):  # The outlook is for a model that is known to learn.
            outlook = "More rows would show whether there is anything to learn."
        reason = f"{outlook} {on_sheet(model, self.commands)}".strip()
        return Step(gain, "Label more rows.", reason, self.commands.asking(model))

    def _unfound_labels(self) -> list[str]:
        figures = self.card.per_class
        return [label for label in weakest_present(self.card) if figures[label]["recall"] < LEAST_RECALL]

    def _teach_unfound_labels(self) -> Step | None:
        unfound = self._unfound_labels()
        if not unfound:
            return None
        found, rows = (sum(self.card.per_class[label][count] for label in unfound) for count in ("tp", "support"))
        reason = (
            f"It found {found:,} of {quantity(rows, 'such row')}. Label more rows of that kind, merge the label with "
            "one that is like it, or correct it if it is a slip."
        )
        how_often = "seldom" if found else "never"
        return Step(UNFOUND_LABELS_GAIN, f"Look at {quoted(unfound)}, which it {how_often} finds.", reason)

    def _check_labels(self, suspects_call: str) -> Step | None:
        outcome = self.card.outcome
        if outcome.probabilities is None:
            return None
        rows = int(np.count_nonzero(~outcome.right() & (outcome.confidence() >= SURE)))
        if not rows:
            return None
        reason = f"In {quantity(rows, 'row')} the model is at least {SURE:.0%} sure of something other than the label. "
        command = self.commands.suspects()
        giving = "This writes out" if command else f"{suspects_call} gives"
        reason += f"{giving} every row that it disagrees with, the likeliest wrong labels first."
        return Step(rows / len(outcome), "Check some labels.", reason, command)

    def _merge_confused_labels(self) -> Step | None:
        outcome, classes = self.card.outcome, self.card.classes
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
        share_of_mistakes = rows / (~outcome.right()).sum()
        reason = (
            f"{share:.0%} of their rows are taken for each other, which is {share_of_mistakes:.0%} of all mistakes."
        )
        command = self._merging(classes[first], classes[second])
        if command:
            reason += " If you need not tell them apart, this trains with the two as one."
        gain = rows / len(outcome) * min(1, WHOLLY_CONFUSED_PARTS * share)
        title = f"Sharpen the line between {quoted([classes[first], classes[second]])}, or merge them."
        return Step(gain, title, reason, command)

    def _merging(self, kept_name: str, merged_name: str) -> str:
        label_of = {name: label for label, name in self.names.of_label.items()}
        kept, merged = label_of[kept_name], label_of[merged_name]
        can_be_typed = "=" not in merged and self.names.withheld.isdisjoint([kept, merged])
        if self.commands.verb != "train" or not can_be_typed:
            return ""
        return self.commands.again("--rename", f"{merged}={kept}")

    def _add_rare_labels(self) -> Step | None:
        sizes = {label: figures["support"] for label, figures in self.card.per_class.items()}
        largest, unfound = max(sizes.values()), set(self._unfound_labels())
        is_rare = {label: 0 < rows < RARE_ROWS and rows * RARE_RATIO < largest for label, rows in sizes.items()}
        rare = [label for label in weakest_first(self.card) if is_rare[label] and label not in unfound]
        if not rare:
            return None
        reason = f"{quoted(rare)} {'has' if len(rare) == 1 else 'have'} under ten scored rows, too few to judge by."
        return Step(RARE_LABELS_GAIN, "Add rows of the rare labels.", reason)
