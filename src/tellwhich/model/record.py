"""What a model remembers of its training."""

from dataclasses import dataclass, field
from typing import Any

from tellwhich.base.display import Block, Grid
from tellwhich.evaluation.intervals import Estimate
from tellwhich.evaluation.metrics import METRICS, shown


@dataclass(frozen=True)
class PlannedCandidate:
    family: str
    settings: dict[str, Any]  # All of them, so that a change of defaults leaves a plan as it was.
    optional: bool = True  # If so, it learns from only the sample of a file that is too large for memory.


@dataclass(frozen=True)
class Plan:
    """All that the budget decided. With the same data it gives the same model."""

    steps: tuple[PlannedCandidate, ...]
    seed: int
    metric: str  # As it was asked for, so possibly `auto`.
    folds: int
    scored_folds: int


@dataclass(frozen=True)
class CandidateSummary:
    name: str
    outcome: str  # Its part in the model, or why it has none.
    score: float | None = None
    seconds: float = 0.0
    size_bytes: int = 0
    curves: dict[str, list[float]] = field(default_factory=dict)


@dataclass(frozen=True)
class Record:
    version: str
    rows: int
    scored_rows: int
    class_counts: dict[str, int]
    seconds: float
    plan: Plan
    candidates: tuple[CandidateSummary, ...]
    baseline: float  # What always giving the commonest label scores.
    notes: tuple[str, ...] = ()
    newest: Estimate | None = None  # On the newest fifth of the rows, for a model trained on the rest.
    trials: tuple[dict[str, Any], ...] = ()
    numeric_features: tuple[str, ...] = ()

    def blocks(self, estimate: Estimate) -> list[Block]:
        metric = estimate.metric
        rows = []
        for candidate in self.candidates:
            score = "-" if candidate.score is None else shown(metric, candidate.score)
            rows.append([candidate.name, candidate.outcome, score, f"{candidate.seconds:.1f} s"])
        blocks: list[Block] = [
            Grid(["candidate", "outcome", METRICS[metric], "time"], rows, left=2),
            f"Expect {estimate} on new texts like these.",
            f"Always guessing the commonest label scores {shown(metric, self.baseline)}.",
        ]
        if self.newest:
            blocks.append(f"Trained on the older rows alone, it scores {self.newest} on the newest fifth.")
        return [*blocks, *self.notes]
