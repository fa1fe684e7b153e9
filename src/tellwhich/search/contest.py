"""Training candidates on shared folds, each within its share of the time."""

import operator
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from tellwhich.base.deadline import Deadline, Skipped
from tellwhich.base.errors import InputError
from tellwhich.base.progress import say, status
from tellwhich.base.threads import in_threads
from tellwhich.base.workers import Handle, Workers
from tellwhich.data.folds import distinct
from tellwhich.data.origins import Origin
from tellwhich.families.protocol import Curves, Family, Focus, Job, Learner
from tellwhich.predictors import Predictor
from tellwhich.search.decisions import plain_rule
from tellwhich.search.lineup import Candidate, Rung
from tellwhich.teaching.course import Course, Student, WithoutGuesses

FOLDS = 5
# A candidate this near a perfect macro-F1, on this many rows, leaves the optional ones nothing to add.
SOLVED_ERROR = 0.002
SOLVED_ROWS = 1000
HOLDOUT_FITS = 2  # One that is scored, and the final one.


@dataclass(frozen=True)
class Folds:
    of_row: np.ndarray
    count: int
    scored: int  # How many are held out in turn. One makes it a single holdout.

    def split(self, job: Job, rows: np.ndarray, fold: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows to learn from, and those of this fold that may score.

        A row that may not score is learned from in every fold, unless it is related to one that is held out.
        """
        is_held_out = (self.of_row[rows] == fold) & (job.targets.origins[rows] == Origin.RANDOM)
        held_out = rows[is_held_out]
        return job.relations.unrelated(rows[~is_held_out], to=held_out), held_out

    def with_rows_to_score(self, job: Job) -> list[int]:
        return distinct(self.of_row[job.targets.origins == Origin.RANDOM]).tolist()


@dataclass(frozen=True)
class TrainedCandidate:
    """A candidate that has finished."""

    family: Family
    scores: np.ndarray  # Out of fold; NaN in rows that it did not score.
    predictor: Predictor
    by_fold: dict[int, Predictor]
    seconds: float
    curves: Curves
    notes: tuple[str, ...]
    trust: float
    course: str = ""  # Its name.
    optional: bool = False  # As the `Candidate` was.
    rung: Rung = Rung.NONE
    spared: np.ndarray | None = None  # On a rung: whether each row was too sure to need its score.

    @property
    def name(self) -> str:
        return f"{self.family.describe()} {self.course}".strip()

    @property
    def scored(self) -> np.ndarray:
        return ~np.isnan(self.scores[:, 0])

    @property
    def covered(self) -> np.ndarray:
        """Whether a blend that it is in can be scored on each row."""
        return self.scored if self.spared is None else self.scored | self.spared

    def evidence(self, job: Job) -> np.ndarray:
        """Return the rows that it scored, with only one of each set of near-duplicates."""
        rows = np.flatnonzero(self.scored)
        return rows[job.relations.one_per_text(rows)]


@dataclass(frozen=True)
class SkippedCandidate:
    name: str
    reason: str
    remedy: str  # As a `Skipped` has it.


@dataclass(frozen=True)
class _Submitted:
    """A candidate that a worker is training."""

    candidate: Candidate
    handle: Handle


def usable_rows(learner: Learner, job: Job) -> np.ndarray:
    return np.arange(len(job)) if learner.rows is None else np.sort(learner.rows)


def split_for(learner: Learner, job: Job, folds: Folds, rows: np.ndarray, fold: int) -> tuple[np.ndarray, np.ndarray]:
    """As `Folds.split`, with only the held-out rows that the learner can score. Raises `Skipped` if either is empty."""
    train, scored = folds.split(job, rows, fold)
    if not len(train) or not len(scored):
        raise Skipped("it has too few unrelated rows to fill the folds", "Add different texts, or check --group.")
    if learner.scorable_rows is not None:
        scored = scored[np.isin(scored, learner.scorable_rows)]
        if not len(scored):
            raise Skipped("its scored_rows are too few to fill the folds")
    return train, scored


def run_candidate(family: Family, job: Job, folds: Folds, course: Course | None = None) -> TrainedCandidate:
    started = time.perf_counter()
    learner = Student(family, course) if course else family.learner(job)
    rows = usable_rows(learner, job)
    scored_folds = folds.with_rows_to_score(job)[: 1 if family.slow else folds.scored]
    splits = [split_for(learner, job, folds, rows, fold) for fold in scored_folds]

    work = [partial(learner.fit, train, scored) for train, scored in splits]
    work.append(partial(learner.final_fit, rows))
    *fits, final = in_threads(operator.call, work, learner.threads)

    scores = np.full((len(job), job.outputs), np.nan, np.float32)
    for (_, scored), fit in zip(splits, fits, strict=True):
        if not np.isfinite(fit.scores).all():
            raise InputError(f"Training {family.name} diverged.", "Lower its learning rate, or normalise its values.")
        scores[scored] = fit.scores
    return TrainedCandidate(
        family=learner.settled or family,
        scores=scores,
        predictor=final.predictor,
        by_fold={fold: fit.predictor for fold, fit in zip(scored_folds, fits, strict=True)},
        seconds=time.perf_counter() - started,
        curves=fits[0].curves,
        notes=learner.notes,
        trust=family.trust,
        course=course.name if course else "",
    )


@dataclass
class Contest:
    job: Job
    folds: Folds
    workers: Workers | None = None
    follows_plan: bool = False  # Whether the candidates come from an earlier model's plan, and run exactly as they are.
    trained: list[TrainedCandidate] = field(default_factory=list)
    skipped: list[SkippedCandidate] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    trials: list[dict[str, Any]] = field(default_factory=list)  # Of any tuning beforehand.
    _submitted: list[_Submitted] = field(default_factory=list)
    one_was_unavailable: bool = False

    def collect(self) -> None:
        """Wait for the candidates that workers are training."""
        while self._submitted:
            submitted = self._submitted.pop(0)
            self._finish(submitted.candidate, submitted.handle.result)

    def none_finished(self) -> InputError:
        reasons = " ".join(f"{skipped.name}: {skipped.reason}" for skipped in self.skipped)
        remedies = (skipped.remedy for skipped in self.skipped if skipped.remedy)
        remedy = next(remedies, "Raise --budget, or choose another family.")
        return InputError(f"No candidate could finish. {reasons}", remedy)

    def can_do_without(self, candidate: Candidate) -> bool:
        return candidate.optional and not self.follows_plan

    def enter(self, candidate: Candidate, focus: Focus | None = None) -> None:
        """Train the candidate, or note why it was skipped."""
        family = candidate.family
        if candidate.course:  # It was planned with its course.
            if focus:
                candidate = replace(candidate, course=WithoutGuesses(self.focused_job(focus)))
            self._train_here(candidate, self.job)
            return
        first = not self._submitted and all(trained.course for trained in self.trained)
        job = self._job_for(candidate, first, focus)
        status(f"Trying {family.describe()}")
        try:
            if first and family.streams:
                # The first linear candidate always finishes, so that there is a model.
                self._use_one_holdout_if_short(family, job)
                families = [family]
                deadline = Deadline()
            else:
                families = self._within_share(family, job)
                # A forecast keeps a candidate within its share; only the run's deadline stops one that is under way.
                # One with a focus goes on until it is stopped.
                deadline = job.deadline if focus else Deadline(max(job.deadline.at, self.job.deadline.at))
        except (Skipped, InputError) as error:
            self.bow_out(candidate, error)
            return
        settled = [replace(candidate, family=own) for own in families]
        job = replace(job, deadline=deadline)
        self._train(settled + self._without_guesses(settled, job), job)

    def bow_out(self, candidate: Candidate, error: Skipped | InputError) -> None:
        """Note why a candidate could not even begin."""
        self.one_was_unavailable |= isinstance(error, InputError)
        self._skip(candidate.family, error, candidate.optional)

    def focused_job(self, focus: Focus) -> Job:
        """Another label column would have another focus, so nothing is embedded for both."""
        return replace(self.job, focus=focus, shards=None, wider=None)

    def _without_guesses(self, candidates: list[Candidate], job: Job) -> list[Candidate]:
        """Where another tool's labels may mislead, some learn from people's alone, and the blend chooses."""
        if job.shards or not job.rows_of(Origin.GUESSED):
            return []
        suitable = [own for own in candidates if own.tests_guesses and own.family.suits_few_rows]
        return [replace(own, course=WithoutGuesses(job), optional=True) for own in suitable]

    def _job_for(self, candidate: Candidate, first: bool, focus: Focus | None) -> Job:
        """Return the job with this candidate's share of the time, and with the shards only if it is to read them."""
        reads_shards = candidate.family.streams and (first or not candidate.optional)
        deadline = Deadline.after(self.job.deadline.seconds_left * candidate.share)
        if focus:
            return replace(self.focused_job(focus), deadline=deadline)
        return replace(self.job, deadline=deadline, shards=self.job.shards if reads_shards else None)

    def _use_one_holdout_if_short(self, family: Family, job: Job) -> None:
        if self.folds.scored > 1:
            try:
                family.planned(job, self.folds.scored + 1)
            except Skipped:
                self.folds = replace(self.folds, scored=1)

    def _within_share(self, family: Family, job: Job) -> list[Family]:
        """Return the family as it fits the job's deadline. It may become several, such as an encoder's heads."""
        if self.follows_plan:
            return [family]
        fits = HOLDOUT_FITS if family.slow else self.folds.scored + 1
        return family.planned(job, fits)

    def _train(self, candidates: list[Candidate], job: Job) -> None:
        for candidate in candidates:
            # Several candidates share work through the job, which would be lost between workers.
            is_alone = len(candidates) == 1 and not candidate.course and not candidate.rung
            if self.workers and job.shards is None and is_alone:
                handle = self.workers.submit(run_candidate, candidate.family, self.workers.put(job), self.folds)
                self._submitted.append(_Submitted(candidate, handle))
            else:
                self._train_here(candidate, job)

    def _train_here(self, candidate: Candidate, job: Job) -> None:
        status(f"Training {candidate.family.describe()}")
        self._finish(candidate, partial(run_candidate, candidate.family, job, self.folds, candidate.course))

    def _finish(self, candidate: Candidate, train: Callable[[], TrainedCandidate]) -> None:
        try:
            trained = train()
        except (Skipped, InputError) as error:
            self._skip(candidate.family, error, self.can_do_without(candidate))
            return
        trust = candidate.trust or trained.trust
        self.trained.append(replace(trained, optional=candidate.optional, trust=trust, rung=candidate.rung))
        say(f"Trained {trained.name} in {trained.seconds:.1f} s.")

    def _skip(self, family: Family, error: Skipped | InputError, dispensable: bool) -> None:
        """Any candidate may bow out, but an `InputError` ends the run unless the candidate is dispensable."""
        if isinstance(error, InputError) and not dispensable:
            raise error
        reason = str(error).removesuffix(".") + "."
        remedy = error.remedy if isinstance(error, Skipped) else ""  # An `InputError`'s is in its message.
        self.skipped.append(SkippedCandidate(family.describe(), reason, remedy))
        say(f"Skipped {family.describe()}.")

    def is_solved(self) -> bool:
        rule = plain_rule(self.job)
        for trained in self.trained:
            rows = trained.evidence(self.job)
            outcome = rule.outcome(self.job.targets.labels[rows], trained.scores[rows], with_probabilities=False)
            if len(rows) >= SOLVED_ROWS and outcome.measure("macro-f1") >= 1 - SOLVED_ERROR:
                return True
        return False
