"""What a family is given, and what it gives back."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from tellwhich.base.deadline import Deadline
from tellwhich.base.settings import changed_settings
from tellwhich.data.inputs import Inputs
from tellwhich.data.shards import Shards
from tellwhich.features.side.columns import Side
from tellwhich.features.similarity.relations import Relations
from tellwhich.predictors import Predictor

Curves = dict[str, list[float]]  # A value per epoch for `loss`, `accuracy`, `validation_loss`, `validation_accuracy`.
NO_ROWS = np.zeros(0, np.int64)


@dataclass(frozen=True, eq=False)
class Job:
    inputs: Inputs
    targets: np.ndarray  # A class per row or, for multi-label data, a boolean per row and label.
    classes: list[str]
    relations: Relations
    seed: int = 0
    deadline: Deadline = Deadline()
    cache: bool = True
    shards: Shards | None = None

    @property
    def multi_label(self) -> bool:
        return self.targets.ndim == 2

    @property
    def outputs(self) -> int:
        return 1 if len(self.classes) == 2 and not self.multi_label else len(self.classes)

    @property
    def softmax(self) -> bool:
        """Whether the outputs compete; otherwise each has a sigmoid of its own."""
        return self.outputs > 1 and not self.multi_label

    @cached_property
    def members(self) -> np.ndarray:
        """Whether each row belongs to each output."""
        return memberships(self.targets, self.outputs)

    def without_repeats(self, rows: np.ndarray) -> np.ndarray:
        """Return the rows less those that repeat an earlier one: a near-duplicate with its label and extra columns.

        Whatever learns from whole texts leans towards each one's wording, and would lean further with every repeat.
        """
        labels = map(bytes, self.targets[rows]) if self.multi_label else self.targets[rows].tolist()
        extras = ([column[row] for row in rows] for column in self.inputs.features.values())
        keys = zip(self.relations.versions()[rows].tolist(), labels, *extras, strict=True)
        first_rows: dict[tuple[Any, ...], int] = {}
        for key, row in zip(keys, rows.tolist(), strict=True):
            first_rows.setdefault(key, row)
        return np.array(list(first_rows.values()), np.int64)

    def take(self, rows: np.ndarray) -> "Job":
        inputs, relations = self.inputs.take(rows), self.relations.take(rows)
        return replace(self, inputs=inputs, targets=self.targets[rows], relations=relations, shards=None)


def memberships(targets: np.ndarray, outputs: int) -> np.ndarray:
    if targets.ndim == 2:
        return np.ascontiguousarray(targets)
    return targets[:, None] == (np.arange(outputs) if outputs > 1 else 1)


@dataclass(frozen=True)
class Fit:
    predictor: Predictor
    scores: np.ndarray  # For the rows that it was asked to score.
    curves: Curves = field(default_factory=dict)


class Learner:
    """A family at work on one job, holding whatever its fits can share without seeing labels."""

    rows: np.ndarray | None = None  # The only rows that it can use, if not all.
    notes: tuple[str, ...] = ()
    settled: "Family | None" = None  # The settings that repeat this run, if the deadline changed them.
    threads = 1  # How many fits may run at once.

    def fit(self, train: np.ndarray, scored: np.ndarray) -> Fit:
        """Learn from the `train` rows alone. With no rows to score, this is the last fit, and its model is saved."""
        raise NotImplementedError


@dataclass(frozen=True)
class Family:
    """A way to train. Its fields are its settings."""

    name: ClassVar[str]
    slow: ClassVar[bool] = False  # Scored on one fold, not on each.
    streams: ClassVar[bool] = False  # Can learn from a job's shards.

    @property
    def trust(self) -> float:
        """Its share of a blend before there is any evidence, relative to the other members."""
        return 1.0

    def replayed(self, rows: int) -> "Family":
        """Return the family for other data, given that these settings were planned for so many rows."""
        return self

    def planned(self, job: Job, fits: int) -> list["Family"]:
        """Return the candidates to enter, set so that so many fits meet the job's deadline, or raise `Skipped`."""
        return [self]

    def learner(self, job: Job) -> Learner:
        raise NotImplementedError

    def space(self, trial: Any) -> dict[str, Any]:
        """Return settings to try, drawn from an Optuna trial."""
        return {}

    def describe(self) -> str:
        """Return the name, and the settings that make this a different model from the default."""

        def shown(value: Any) -> str:
            if isinstance(value, tuple):
                return "-".join(map(str, value)) if value and isinstance(value[0], int) else f"{len(value)} listed"
            return f"{value:.3g}" if isinstance(value, float) else str(value)

        changed = {name: value for name, value in changed_settings(self).items() if name not in ("epochs", "export")}
        details = ", ".join(f"{name}={shown(value)}" for name, value in changed.items())
        details = details.replace("words=0-0, characters=", "characters ")
        return f"{self.name} ({details})" if details else self.name


@dataclass(frozen=True)
class SideSettings:
    """The counted features that a family can join to its vector."""

    counted: bool = False
    word_list: tuple[str, ...] = ()
    parts_of_speech: bool = False

    def side(self, job: Job) -> Side:
        return Side.fit(job.inputs, job.relations.originals, self.counted, self.word_list, self.parts_of_speech)
