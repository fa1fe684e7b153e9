"""What a model remembers of its training."""

from dataclasses import dataclass, field
from typing import Any

from tellwhich.base.display import Block, Grid, quantity
from tellwhich.evaluation.intervals import SIGNIFICANCE, Estimate
from tellwhich.evaluation.metrics import METRICS, shown
from tellwhich.evaluation.outlook import what_labels_would_bring
from tellwhich.evaluation.plain_terms import glossary

NO_SCORE = (
    "There is no score yet: that takes rows that were drawn at random and labelled by a person.",
    "Until then, a confidence only says which answers are surer than others, and --precision promises nothing.",
)
RARE_CLASS_NOTE = "Accuracy would have all but ignored a rare class, so this model aims for macro-F1 instead."
# Some of a candidate's outcomes.
SKIPPED = "skipped"
OF_THE_BLEND = "of the blend"
IN_EARLY_STAGE = "in an early stage"


@dataclass(frozen=True)
class PlannedCandidate:
    family: str
    settings: dict[str, Any]  # All of them, so that a change of defaults leaves a plan as it was.
    optional: bool = True  # If so, it learns from only the sample of a file that is too large for memory.
    course: str = ""  # The name of what it learned from, if not simply the labelled rows.
    rung: int = 0  # Above zero, it is asked only where those on lower rungs are unsure.


@dataclass(frozen=True)
class Plan:
    """All that the budget decided. With the same data it gives the same model."""

    steps: tuple[PlannedCandidate, ...]
    seed: int
    metric: str  # As it was asked for, so possibly `auto`.
    folds: int
    scored_folds: int
    pool_encoders: tuple[PlannedCandidate, ...] = ()  # Those that guessed at the unlabelled rows.
    distil: bool = False  # Whether the steps make only the teacher of the model.
    max_size: float | None = None  # In MB.


@dataclass(frozen=True)
class CandidateSummary:
    name: str
    outcome: str  # Its part in the model, or why it has none.
    score: float | None = None
    seconds: float = 0.0
    size_bytes: int = 0
    curves: dict[str, list[float]] = field(default_factory=dict)


@dataclass(frozen=True)
class GradedGuesser:
    """Another tool and the model, on the fairly drawn rows that both the tool and a person labelled."""

    rows: int
    guesser: Estimate
    model: Estimate
    p_value: float  # Of their difference.

    def __str__(self) -> str:
        verdict = "That difference could be chance."
        if self.p_value < SIGNIFICANCE:
            model_leads = self.model.value > self.guesser.value
            verdict = "This model really is better." if model_leads else "The guesses really are better."
        return (
            f"On the {quantity(self.rows, 'checked row')} with a guess, the guesses have {self.guesser}, and this "
            f"model has {self.model}. {verdict}"
        )


@dataclass(frozen=True)
class Record:
    version: str
    rows: int
    scored_rows: int
    class_counts: dict[str, int]
    seconds: float
    plan: Plan
    candidates: tuple[CandidateSummary, ...]
    baseline: float | None  # What always giving the commonest label scores.
    notes: tuple[str, ...] = ()
    newest: Estimate | None = None  # On the newest fifth of the rows, for a model trained on the rest.
    trials: tuple[dict[str, Any], ...] = ()
    numeric_features: tuple[str, ...] = ()
    guessed_rows: int = 0  # Of `rows`, those that another tool labelled,
    picked_rows: int = 0  # and those that a person labelled, but that were not drawn fairly.
    guesser: GradedGuesser | None = None
    teacher: Estimate | None = None  # Of the model that this one was distilled from.

    def blocks(self, estimate: Estimate | None, accuracy: float | None, multi_label: bool) -> list[Block]:
        """`accuracy` is given beside an estimate of any other metric."""
        if estimate is None or self.baseline is None:
            return [*self.notes, *NO_SCORE]
        metric = estimate.metric
        rows = []
        for candidate in self.candidates:
            score = "-" if candidate.score is None else shown(metric, candidate.score)
            rows.append([candidate.name, candidate.outcome, score, f"{candidate.seconds:.1f} s"])
        grid = Grid(["candidate", "outcome", METRICS[metric], "time"], rows, left=2)
        sentences = [
            f"Expect {estimate} on new texts like these.",
            f"Always guessing the commonest label scores {shown(metric, self.baseline)}.",
            self._why_not_accuracy(metric, accuracy, multi_label),
            *self.other_scores(),
            *(note for note in self.notes if note != RARE_CLASS_NOTE),
            what_labels_would_bring(estimate, self.rows - self.guessed_rows, len(self.class_counts), self.scored_rows),
        ]
        terms = [*self.terms_of_candidates(), METRICS[metric], "95% interval"]
        return [grid, *filter(None, sentences), "", *glossary(*terms)]

    def _why_not_accuracy(self, metric: str, accuracy: float | None, multi_label: bool) -> str:
        """It is empty where the metric is accuracy."""
        if metric == "accuracy":
            return ""
        if self.plan.metric != "auto":
            why = f"This model aims for {METRICS[metric]}, as was asked."
        elif metric == "micro-f1":
            why = "A text can have several labels, so this model aims for micro-F1, which credits each one."
        else:
            why = RARE_CLASS_NOTE
        if accuracy is None:
            return why
        counted = "every label right" if multi_label else "the right label"
        return f"{why} Its plain accuracy, the share of texts that get {counted}, is {accuracy:.1%}."

    def terms_of_candidates(self) -> list[str]:
        """Return those that their table uses."""
        outcomes = [candidate.outcome for candidate in self.candidates]
        terms = ["candidate"]
        if any(outcome.endswith(OF_THE_BLEND) for outcome in outcomes):
            terms.append("blend")
        if IN_EARLY_STAGE in outcomes:
            terms.append("early stage")
        return terms

    def other_scores(self) -> list[str]:
        sentences = []
        if self.teacher:
            sentences.append(f"The full model that taught this one scores {self.teacher}.")
        if self.guesser:
            sentences.append(str(self.guesser))
        if self.newest:
            sentences.append(f"Trained on the older rows alone, it scores {self.newest} on the newest fifth.")
        return sentences
