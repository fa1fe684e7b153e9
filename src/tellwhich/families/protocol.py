"""What a family is given, and what it gives back."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np

from tellwhich.base.deadline import Deadline
from tellwhich.base.settings import changed_settings
from tellwhich.data.inputs import Inputs
from tellwhich.data.origins import Origin
from tellwhich.data.phrases import class_phrases
from tellwhich.data.shards import Shards
from tellwhich.data.targets import Targets
from tellwhich.features.side.columns import SideFeatures
from tellwhich.features.similarity.relations import Relations
from tellwhich.features.store import FeatureStore, stored
from tellwhich.predictors import Predictor

Curves = dict[str, list[float]]  # A value per epoch for `loss`, `accuracy`, `validation_loss`, `validation_accuracy`.
NO_ROWS = np.zeros(0, np.int64)
LEAST_NOTED_SHARE = 0.001  # If fewer of the texts are shortened, no note says so: it shows tenths of a percent.
UNDESCRIBED_SETTINGS = ("epochs", "export")  # They say how long to train and where to write, not which model it is.


@dataclass(frozen=True, eq=False)
class Wider:
    """The rows of all of a model's label columns. They are embedded once, for the jobs of each."""

    job: "Job"
    places: np.ndarray  # Of one job's rows among them.
    embeddings: dict[Any, Any]  # That have been made of them, by encoder.


@dataclass(frozen=True, eq=False)
class Focus:
    """The rows that matter to a candidate which will be asked only where the members before it are unsure."""

    learning: np.ndarray  # Every row, starting with those that teach most.
    unsure: np.ndarray  # The only ones that it need score, in a random order.


@dataclass(frozen=True, eq=False)
class Job:
    """The rows of a run, with all that its candidates share."""

    store: FeatureStore
    targets: Targets
    relations: Relations
    seed: int = 0
    deadline: Deadline = Deadline()
    cache: bool = True
    shards: Shards | None = None
    descriptions: Mapping[str, str] = field(default_factory=dict)  # Of the classes.
    wider: Wider | None = None
    focus: Focus | None = None

    def __len__(self) -> int:
        return len(self.targets)

    @property
    def inputs(self) -> Inputs:
        return self.store.inputs

    @property
    def classes(self) -> list[str]:
        return self.targets.classes

    @property
    def multi_label(self) -> bool:
        return self.targets.multi_label

    @property
    def outputs(self) -> int:
        return self.targets.outputs

    @property
    def softmax(self) -> bool:
        return self.targets.softmax

    def phrases(self) -> list[str]:
        return class_phrases(self.classes, self.descriptions)

    def rows_of(self, *origins: Origin) -> int:
        return int(np.isin(self.targets.origins, origins).sum())

    def without_repeats(self, rows: np.ndarray) -> np.ndarray:
        """Return the rows less those that repeat an earlier one: a near-duplicate with its label and extra columns.

        Whatever learns from whole texts leans towards each one's wording, and would lean further with every repeat.
        """
        labels = map(bytes, self.targets.values[rows])
        extras = ([column[row] for row in rows] for column in self.inputs.features.values())
        keys = zip(self.relations.versions()[rows].tolist(), labels, *extras, strict=True)
        first_rows: dict[tuple[Any, ...], int] = {}
        for key, row in zip(keys, rows.tolist(), strict=True):
            first_rows.setdefault(key, row)
        return np.array(list(first_rows.values()), np.int64)

    def take(self, rows: np.ndarray) -> "Job":
        return replace(
            self,
            store=self.store.take(rows),
            targets=self.targets.take(rows),
            relations=self.relations.take(rows),
            shards=None,
            wider=None,
            focus=None,
        )


@dataclass(frozen=True)
class Fit:
    predictor: Predictor
    scores: np.ndarray  # For the rows that it was asked to score.
    curves: Curves = field(default_factory=dict)


class Learner:
    """A family at work on one job, holding whatever its fits can share without seeing labels."""

    rows: np.ndarray | None = None  # The only rows that it can use, if not all.
    scorable_rows: np.ndarray | None = None  # The only ones of those that it can score, if not all.
    notes: tuple[str, ...] = ()
    settled: "Family | None" = None  # The settings that repeat this run, if the deadline changed them.
    finishing_seconds = 0.0  # About how long it takes to make the final predictor, beyond the fit.
    ignores_repeats = False  # Whether a row that it is given twice counts once.
    threads = 1  # How many fits may run at once.

    def fit(self, train: np.ndarray, scored: np.ndarray) -> Fit:
        """Learn from the `train` rows alone, and score the others. The predictor need not be one that can be saved."""
        raise NotImplementedError

    def final_fit(self, train: np.ndarray) -> Fit:
        """Learn the model that is saved. Where fits run one at a time, this comes last."""
        return self.fit(train, NO_ROWS)


@dataclass(frozen=True)
class Family:
    """A way to train. Its fields are its settings."""

    name: ClassVar[str]
    slow: ClassVar[bool] = False  # Scored on one fold, not on each.
    needs_calibration: ClassVar[bool] = False  # Its raw scores do not decide between classes well.
    streams: ClassVar[bool] = False  # Can learn from a job's shards.

    @property
    def trust(self) -> float:
        """Its share of a blend before there is any evidence, relative to the other members."""
        return 1.0

    @property
    def suits_few_rows(self) -> bool:
        """Whether it is worth fitting to just the few rows that a person checked, among many guessed ones."""
        return True

    @property
    def least_bytes(self) -> int:
        """What it is known to add to a model file, whatever it learns from."""
        return 0

    def seconds_for_every_row(self, job: Job) -> float | None:
        """Return about how long it would take with no deadline, or None if it cannot choose to do less."""
        return None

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
        changed = changed_settings(self)
        shown = [f"{name}={_shown(value)}" for name, value in changed.items() if name not in UNDESCRIBED_SETTINGS]
        if not shown:
            return self.name
        details = ", ".join(shown)
        details = details.replace("words=0-0, characters=", "characters ")  # Character n-grams alone.
        return f"{self.name} ({details})"


def _shown(setting: object) -> str:
    if isinstance(setting, float):
        return f"{setting:.3g}"
    if not isinstance(setting, tuple):
        return str(setting)
    is_range = len(setting) > 0 and isinstance(setting[0], int)
    if is_range:
        return "-".join(map(str, setting))
    return f"{len(setting)} listed"


@dataclass(frozen=True)
class SideSettings:
    """The counted features that a family can join to its vector."""

    counted: bool = False
    word_list: tuple[str, ...] = ()
    parts_of_speech: bool = False

    def side(self, job: Job) -> SideFeatures:
        return _side(job.store, job.relations, self.counted, self.word_list, self.parts_of_speech)


@stored
def _side(
    store: FeatureStore, relations: Relations, counted: bool, word_list: tuple[str, ...], parts_of_speech: bool
) -> SideFeatures:
    return SideFeatures.fit(store, relations.originals, counted, word_list, parts_of_speech)
