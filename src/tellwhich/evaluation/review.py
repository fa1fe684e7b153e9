"""Which predictions are sure enough to go unreviewed."""

from dataclasses import dataclass

import numpy as np

from tellwhich.base.display import Block, Grid, Shown, percent
from tellwhich.base.errors import InputError
from tellwhich.evaluation.intervals import wilson, worth_of_a_row
from tellwhich.evaluation.metrics import Outcome

MOST_ROWS = 50_000  # A model keeps an even sample of a longer record.
ONE_SIDED_Z = 1.644854  # The normal distribution holds 95% below this many standard deviations.
# How many times the allowed rate of mistakes a single row may risk. Without this, an accurate model would meet the
# target on average while passing coin tosses, and those are where texts that fit no label end up.
MOST_RISK = 5


@dataclass(frozen=True, repr=False)
class Automation(Shown):
    """What to expect from marking for review every row whose confidence is under `threshold`."""

    target: float
    threshold: float | None  # None where the target is out of reach, and every row is marked.
    share: float
    precision: float | None
    labels: dict[str, tuple[float, float | None]]  # Each label's share automated, and how often those are right.
    measured: bool = True  # Whether the model has been scored at all.

    @property
    def short(self) -> list[str]:
        return [label for label, (_, right) in self.labels.items() if right is not None and right < self.target]

    def blocks(self) -> list[Block]:
        if not self.measured:
            return ["This model has no score yet, so nothing can be promised, and every row is marked for review."]
        if self.threshold is None:
            return [
                f"Being right {self.target:.1%} of the time is out of reach, or the training data has too few "
                "different texts or groups to show otherwise, so every row is marked for review. Lower the target, "
                "or label more rows."
            ]
        rows = [[label, percent(share), percent(right)] for label, (share, right) in self.labels.items()]
        short = f"Labels that fall short of the target: {', '.join(self.short)}." if self.short else ""
        return [
            f"To be right {self.target:.1%} of the time, rows with confidence under {self.threshold:.3f} need review.",
            f"On held-out rows, that automated {self.share:.1%}, and {percent(self.precision)} of those were right.",
            Grid(["predicted label", "automated", "right"], rows),
            short,
        ]


@dataclass(frozen=True, eq=False)
class TrackRecord:
    """Held-out predictions from the surest down, without their texts or row numbers."""

    confidence: np.ndarray
    right: np.ndarray
    predicted: np.ndarray  # A class per row or, for multi-label data, labels as packed bits.
    truth: np.ndarray | None = None  # Packed likewise, for multi-label data only.
    worth: float = 1.0  # Of each row as evidence. It is less than 1 where rows come in groups.

    @classmethod
    def of(cls, outcome: Outcome, confidence: np.ndarray) -> "TrackRecord":
        sample = np.arange(0, len(outcome), len(outcome) // MOST_ROWS + 1)
        rows = sample[np.argsort(-confidence[sample])]
        ranked = outcome.take(rows)
        if outcome.multi_label:
            predicted = np.packbits(ranked.predicted, axis=1)
            truth = np.packbits(ranked.truth, axis=1)
        else:
            predicted = ranked.predicted.astype(np.int16)
            truth = None
        return cls(confidence[rows], ranked.right(), predicted, truth, worth_of_a_row(ranked))

    @classmethod
    def empty(cls) -> "TrackRecord":
        return cls(np.zeros(0), np.zeros(0, bool), np.zeros(0, np.int16), worth=0.0)

    def automation(self, target: float, labels: list[str]) -> Automation:
        """Find the lowest threshold at which a one-sided 95% bound on precision meets the target."""
        if not 0 < target < 1:
            raise InputError(f"A precision of {target:g} cannot be promised.", "Give a fraction such as 0.95.")
        kept = self._most_rows_kept(target)
        if not kept:
            return Automation(
                target, threshold=None, share=0.0, precision=None, labels={}, measured=len(self.right) > 0
            )
        return Automation(
            target,
            threshold=float(self.confidence[kept - 1]),
            share=kept / len(self.right),
            precision=float(self.right[:kept].mean()),
            labels=self._per_label(labels, kept),
        )

    def _most_rows_kept(self, target: float) -> int:
        """Return how many of the surest rows can go unreviewed."""
        if not self.worth:
            return 0
        rows = np.arange(1, len(self.right) + 1)
        precision = np.cumsum(self.right) / rows
        lowest_precision, _ = wilson(precision, rows * self.worth, ONE_SIDED_Z)
        between_ties = np.diff(self.confidence, append=-1) < 0
        least_confidence = max(0, 1 - MOST_RISK * (1 - target))
        passing = rows[(lowest_precision >= target) & between_ties & (self.confidence > least_confidence)]
        return int(passing[-1]) if len(passing) else 0

    def _per_label(self, labels: list[str], kept: int) -> dict[str, tuple[float, float | None]]:
        per_label = {}
        for place, label in enumerate(labels):
            if self.truth is None:
                given = self.predicted == place
                right = self.right
            else:
                given = _packed_column(self.predicted, place)
                right = _packed_column(self.truth, place)
            if not given.any():
                continue
            automated = right[:kept][given[:kept]]
            share = len(automated) / int(given.sum())
            precision = float(automated.mean()) if len(automated) else None
            per_label[label] = (share, precision)
        return per_label


def _packed_column(packed: np.ndarray, place: int) -> np.ndarray:
    """Return one column of the booleans that `np.packbits` packed, highest bit first."""
    byte, bit = divmod(place, 8)
    return (packed[:, byte] & (0b1000_0000 >> bit)) > 0
