"""A course says what a family learns from in each fit, given the rows that the fit may see."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from tellwhich.data.origins import Origin
from tellwhich.families.protocol import NO_ROWS, Family, Fit, Job, Learner

# From the labelled rows that a fit may see, and those that it will be scored on, to a probability per class for each
# row of the pool. Nothing about a held-out row's label may reach the answer.
Teacher = Callable[[np.ndarray, np.ndarray], np.ndarray]
FITS_AT_ONCE = 2


@dataclass(frozen=True)
class Lesson:
    job: Job
    rows: np.ndarray  # To learn from.


class Course(Protocol):
    @property
    def name(self) -> str:
        """What follows a candidate's name. A plan saves it."""

    @property
    def job(self) -> Job:
        """The labelled rows come first, in the places that they have in the contest."""

    def lesson(self, train: np.ndarray, held_out: np.ndarray) -> Lesson: ...


@dataclass(frozen=True)
class WithoutGuesses:
    """Only the labels that people gave. Beside a model of all the rows, it shows how far another tool's labels help."""

    job: Job
    name = "without guesses"

    def lesson(self, train: np.ndarray, held_out: np.ndarray) -> Lesson:
        return Lesson(self.job, train[self.job.targets.origins[train] != Origin.GUESSED])


class WithPool:
    """The labelled rows, and a teacher's guesses at a pool of unlabelled ones, each of which has a weight."""

    name = "with unlabelled rows"

    def __init__(self, job: Job, pool: np.ndarray, teacher: Teacher, weights: np.ndarray) -> None:
        self.job = job
        self.pool = pool
        self.teacher = teacher
        self.weights = weights
        self._guesses: dict[bytes, np.ndarray] = {}  # By the held-out rows, since every student has the same folds.
        self._lock = threading.Lock()

    def guesses(self, train: np.ndarray, held_out: np.ndarray) -> np.ndarray:
        key = train.tobytes() + b"|" + held_out.tobytes()
        with self._lock:
            if key not in self._guesses:
                self._guesses[key] = self.teacher(train, held_out)
            return self._guesses[key]

    def lesson(self, train: np.ndarray, held_out: np.ndarray) -> Lesson:
        targets = self.job.targets.with_guesses(self.pool, self.guesses(train, held_out), self.weights)
        unrelated_pool = self.job.relations.unrelated(self.pool, to=held_out)
        return Lesson(replace(self.job, targets=targets), np.concatenate([train, unrelated_pool]))


class Student(Learner):
    """A family on a course. To the contest it is a learner of the labelled rows alone."""

    def __init__(self, family: Family, course: Course) -> None:
        self.family = family
        self.course = course
        self.untaught = family.learner(course.job)
        is_labelled = course.job.targets.origins != Origin.UNLABELLED
        if self.untaught.rows is not None:
            self.rows = self.untaught.rows[is_labelled[self.untaught.rows]]
        self.scorable_rows = self.untaught.scorable_rows
        self.notes = self.untaught.notes
        self.settled = self.untaught.settled
        self.threads = min(self.untaught.threads, FITS_AT_ONCE)

    def fit(self, train: np.ndarray, scored: np.ndarray) -> Fit:
        learner, rows = self._prepared(self.course.lesson(train, scored))
        return learner.fit(rows, scored)

    def final_fit(self, train: np.ndarray) -> Fit:
        learner, rows = self._prepared(self.course.lesson(train, NO_ROWS))
        return learner.final_fit(rows)

    def _prepared(self, lesson: Lesson) -> tuple[Learner, np.ndarray]:
        """A new learner finds its features in the job's store, so only the targets are new."""
        learner = self.untaught if lesson.job is self.course.job else self.family.learner(lesson.job)
        return learner, lesson.rows if learner.rows is None else lesson.rows[np.isin(lesson.rows, learner.rows)]
