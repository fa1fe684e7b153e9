"""Which predictions are sure enough to go unreviewed."""

from dataclasses import dataclass, field, replace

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
# The held-out answers came from stand-ins for the model, which err a little otherwise than it does. On public sets,
# intervals for shares held as often as they should if each such row counted for this much.
STAND_IN_WORTH = 0.5
ASSUMPTION = "That holds for texts like the training data, in which each label is about as common as it was there."


def least_confidence(target: float) -> float:
    return max(0, 1 - MOST_RISK * (1 - target))


def sureness_of(confidence: np.ndarray, unfamiliar: np.ndarray) -> np.ndarray:
    """Return the confidences, with zero for the unfamiliar texts and for no others."""
    return np.where(unfamiliar, 0, np.maximum(confidence, np.finfo(np.float32).tiny))


@dataclass(frozen=True, repr=False)
class Automation(Shown):
    """What to expect from marking for review every row whose confidence is under `threshold`."""

    target: float
    threshold: float | None  # None where the target is out of reach, and every row is marked.
    share: float
    precision: float | None
    labels: dict[str, tuple[float, float | None]]  # Each label's share automated, and how often those are right.
    measured: bool = True  # Whether the model has been scored at all.
    follows_file: bool = False  # Whether it was worked out for a file that is unlike the training data.
    thresholds: dict[str, float] = field(default_factory=dict)  # For every label, if some are above `threshold`.

    @property
    def short(self) -> list[str]:
        return [label for label, (_, right) in self.labels.items() if right is not None and right < self.target]

    def marks(self, decided: np.ndarray, sureness: np.ndarray) -> np.ndarray:
        """Say which rows need review."""
        if self.thresholds:
            return sureness < np.array(list(self.thresholds.values()))[decided]
        return sureness < (self.threshold or np.inf)

    def blocks(self) -> list[Block]:
        return [*self.expectations(), ASSUMPTION] if self.threshold and not self.follows_file else self.expectations()

    def expectations(self) -> list[Block]:
        if not self.measured:
            return ["This model has no score yet, so nothing can be promised, and every row is marked for review."]
        if self.threshold is None and self.follows_file:
            return [
                f"In a file like this, the training data cannot show that any rows are right {self.target:.1%} of the "
                "time, so every row is marked for review. Label some of them, and train again."
            ]
        if self.threshold is None:
            return [
                f"Being right {self.target:.1%} of the time is out of reach, or the training data has too few "
                "different texts or groups to show otherwise, so every row is marked for review. Lower the target, "
                "or label more rows."
            ]
        head = ["predicted label", "need no review", "of those, right"]
        rows = [[label, percent(share), percent(right)] for label, (share, right) in self.labels.items()]
        under = f"under {self.threshold:.3f}"
        if self.thresholds:
            under = "under their label's threshold, in the table below,"
            head.append("threshold")
            rows = [[*row, f"{self.thresholds[row[0]]:.4f}"] for row in rows]
        where, tested_on = "", "rows that were kept aside in training"
        if self.follows_file:
            where = " in this file"
            tested_on += ", weighted to be like this file"
        short = f"Labels that fall short of the target: {', '.join(self.short)}." if self.short else ""
        return [
            f"To be right {self.target:.1%} of the time{where}, rows with confidence {under} need review.",
            f"Of {tested_on}, {self.share:.1%} needed no review, and {percent(self.precision)} of those were right.",
            Grid(head, rows),
            short,
        ]


@dataclass(frozen=True, eq=False)
class TrackRecord:
    """Held-out predictions from the surest down, without their texts or row numbers."""

    confidence: np.ndarray
    right: np.ndarray
    predicted: np.ndarray  # A class per row or, for multi-label data, labels as packed bits.
    truth: np.ndarray | None = None  # Likewise. Files in format 1 have it for multi-label data only.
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
            truth = ranked.truth.astype(np.int16)
        return cls(confidence[rows], ranked.right(), predicted, truth, worth_of_a_row(ranked))

    @classmethod
    def empty(cls) -> "TrackRecord":
        return cls(np.zeros(0), np.zeros(0, bool), np.zeros(0, np.int16), worth=0.0)

    @property
    def accuracy(self) -> float | None:
        """The share of rows that were right in every label, if any were scored."""
        return float(self.right.mean()) if len(self.right) else None

    def automation(self, target: float, labels: list[str]) -> Automation:
        if not 0 < target < 1:
            raise InputError(f"A precision of {target:g} cannot be promised.", "Give a fraction such as 0.95.")
        threshold = self._threshold(target)
        if threshold is None:
            return Automation(target, None, share=0.0, precision=None, labels={}, measured=len(self.right) > 0)
        return self._with_figures(Automation(target, threshold, 0.0, None, {}), labels, np.ones(len(self.right)))

    def automation_with(
        self, thresholds: np.ndarray, target: float, labels: list[str], weights: np.ndarray
    ) -> Automation:
        """Return what to expect from a threshold for each label, in a file like these rows with these weights."""
        each = dict(zip(labels, thresholds.tolist(), strict=True)) if np.ptp(thresholds) else {}
        automation = Automation(target, float(thresholds.min()), 0.0, None, {}, follows_file=True, thresholds=each)
        return self._with_figures(automation, labels, weights)

    def _threshold(self, target: float) -> float | None:
        """Find the lowest at which a one-sided 95% bound on precision meets the target."""
        if not self.worth:
            return None
        rows = np.arange(1, len(self.right) + 1)
        lowest_precision, _ = wilson(np.cumsum(self.right) / rows, rows * self.worth, ONE_SIDED_Z)
        between_ties = np.diff(self.confidence, append=-1) < 0
        is_sure = self.confidence > least_confidence(target)
        passing = self.confidence[(lowest_precision >= target) & between_ties & is_sure]
        return float(passing[-1]) if len(passing) else None

    def _with_figures(self, automation: Automation, labels: list[str], weights: np.ndarray) -> Automation:
        automated = weights * ~automation.marks(self.predicted, self.confidence)

        def figures(rows: np.ndarray, right: np.ndarray) -> tuple[float, float | None]:
            total = float(automated[rows].sum())
            return total / float(weights[rows].sum()), float(automated[rows & right].sum()) / total if total else None

        per_label = {}
        for place, label in enumerate(labels):
            if self.truth is None or self.truth.ndim == 1:
                given, right = self.predicted == place, self.right
            else:
                given, right = _packed_column(self.predicted, place), _packed_column(self.truth, place)
            if given.any():
                per_label[label] = figures(given, right)
        share, precision = figures(np.ones(len(weights), bool), self.right)
        return replace(automation, share=share, precision=precision, labels=per_label)


def _packed_column(packed: np.ndarray, place: int) -> np.ndarray:
    """Return one column of the booleans that `np.packbits` packed, highest bit first."""
    byte, bit = divmod(place, 8)
    return (packed[:, byte] & (0b1000_0000 >> bit)) > 0
