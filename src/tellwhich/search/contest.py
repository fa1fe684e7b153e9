"""Running candidates on shared folds, cheapest first, until the time is up."""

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
from tellwhich.families.protocol import Curves, Family, Job
from tellwhich.predictors import Predictor
from tellwhich.predictors.recipe import Rule
from tellwhich.search.lineup import Candidate

SOLVED_ROWS, SOLVED_ERROR = 1000, 0.002
TOO_RELATED = "it has too few unrelated rows to fill the folds"


@dataclass(frozen=True)
class Folds:
    of_row: np.ndarray
    count: int
    scored: int  # How many are held out in turn. One makes it a single holdout.

    def split(self, job: Job, rows: np.ndarray, fold: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows to learn from, and those of this fold that may score.

        Rows of other folds are left out only where groups share a text.
        """
        inside = self.of_row[rows] == fold
        return job.relations.unrelated(rows[~inside], to=rows[inside]), job.targets.may_score(rows[inside])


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
    optional: bool = False  # As its entrant was.

    @property
    def scored(self) -> np.ndarray:
        return ~np.isnan(self.scores[:, 0])


def run_candidate(family: Family, job: Job, folds: Folds) -> TrainedCandidate:
    started = time.perf_counter()
    learner = family.learner(job)
    rows = np.arange(len(job)) if learner.rows is None else np.sort(learner.rows)
    held = range(1 if family.slow else folds.scored)
    splits = [folds.split(job, rows, fold) for fold in held]
    if not all(len(part) for split in splits for part in split):
        raise Skipped(TOO_RELATED)
    work = [*(partial(learner.fit, train, scored) for train, scored in splits), partial(learner.final_fit, rows)]
    *fits, final = in_threads(operator.call, work, learner.threads)
    scores = np.full((len(job), job.outputs), np.nan, np.float32)
    for (_, scored), fit in zip(splits, fits, strict=True):
        if not np.isfinite(fit.scores).all():
            raise InputError(f"Training {family.name} diverged.", "Lower its learning rate, or normalise its values.")
        scores[scored] = fit.scores
    by_fold = {fold: fit.predictor for fold, fit in enumerate(fits)}
    seconds = time.perf_counter() - started
    return TrainedCandidate(
        learner.settled or family, scores, final.predictor, by_fold, seconds, fits[0].curves, learner.notes
    )


@dataclass
class Contest:
    job: Job
    folds: Folds
    workers: Workers | None = None
    entries: list[TrainedCandidate] = field(default_factory=list)
    skipped: list[tuple[str, str]] = field(default_factory=list)  # A name and a reason.
    notes: list[str] = field(default_factory=list)
    trials: list[dict[str, Any]] = field(default_factory=list)  # Of any tuning beforehand.
    _running: list[tuple[Family, Handle, Candidate]] = field(default_factory=list)
    _unavailable: bool = False

    def run(self, entrants: list[Candidate], planned: bool = False) -> None:
        """Ctrl-C ends the contest with the entries that it has. `planned` entrants run exactly as they are."""
        try:
            for entrant in entrants:
                if entrant.optional and not planned and self._solved():
                    self.notes.append("Stopped early, since nearly every held-out row was already right.")
                    break
                if not entrant.least_seconds or self._worth_trying(entrant):
                    self._enter(entrant, planned)
            for family, handle, entrant in self._running:
                self._finish(family, handle.result, entrant, planned)
        except KeyboardInterrupt:
            if not self.entries:
                raise
            self.notes.append("Interrupted: this is the best model found until then.")
        if not self.entries:
            reasons = " ".join(f"{name}: {reason}" for name, reason in self.skipped)
            remedy = "Raise --budget, or choose another family."
            if TOO_RELATED in reasons:
                remedy = "Add different texts, or check --group."
            raise InputError(f"No candidate could finish. {reasons}", remedy)

    def _worth_trying(self, entrant: Candidate) -> bool:
        """A late extra is pointless where the encoder before it was not to be had, or could not cover every row."""
        short = any(entry.scored.sum() < self.entries[0].scored.sum() for entry in self.entries)
        return self.job.deadline.seconds_left >= entrant.least_seconds and not self._unavailable and not short

    def _enter(self, entrant: Candidate, planned: bool) -> None:
        family, first = entrant.family, not (self.entries or self._running)
        shards = self.job.shards if family.streams and (first or not entrant.optional) else None
        job = replace(self.job, deadline=Deadline.after(self.job.deadline.seconds_left * entrant.share), shards=shards)
        status(f"Trying {family.describe()}")
        try:
            if first and family.streams:
                variants, job = self._make_sure(family, job), replace(job, deadline=Deadline())
            else:
                variants = [family] if planned else family.planned(job, 2 if family.slow else self.folds.scored + 1)
        except (Skipped, InputError) as error:
            self._unavailable |= isinstance(error, InputError)
            return self._skip(family, error, entrant.optional)
        # A forecast keeps a candidate within its share; only the whole run's deadline stops one that is under way.
        job = replace(job, deadline=max(job.deadline, self.job.deadline, key=lambda deadline: deadline.at))
        for variant in variants:
            # Variants share work through the job, which would be lost between workers.
            if self.workers and shards is None and len(variants) == 1:
                handle = self.workers.submit(run_candidate, variant, self.workers.put(job), self.folds)
                self._running.append((variant, handle, entrant))
                continue
            status(f"Training {variant.describe()}")
            self._finish(variant, partial(run_candidate, variant, job, self.folds), entrant, planned)
        return None

    def _make_sure(self, family: Family, job: Job) -> list[Family]:
        """The first linear candidate always finishes, so that there is a model; if need be, on one holdout."""
        if self.folds.scored > 1:
            try:
                family.planned(job, self.folds.scored + 1)
            except Skipped:
                self.folds = replace(self.folds, scored=1)
        return [family]

    def _finish(self, family: Family, train: Callable[[], TrainedCandidate], entrant: Candidate, planned: bool) -> None:
        try:
            entry = train()
        except (Skipped, InputError) as error:
            self._skip(family, error, entrant.optional and not planned)
            return
        self.entries.append(replace(entry, optional=entrant.optional))
        say(f"Trained {entry.family.describe()} in {entry.seconds:.1f} s.")

    def _skip(self, family: Family, error: Skipped | InputError, dispensable: bool) -> None:
        """Any candidate may bow out, but an `InputError` ends the run unless the candidate is dispensable."""
        if isinstance(error, InputError) and not dispensable:
            raise error
        self.skipped.append((family.describe(), str(error).removesuffix(".") + "."))
        say(f"Skipped {family.describe()}.")

    def _solved(self) -> bool:
        rule = Rule(np.zeros(self.job.outputs), self.job.multi_label)
        for entry in self.entries:
            rows = np.flatnonzero(entry.scored)
            rows = rows[self.job.relations.one_per_text(rows)]
            outcome = rule.outcome(self.job.targets.labels[rows], entry.scores[rows], with_probabilities=False)
            if len(rows) >= SOLVED_ROWS and outcome.measure("macro-f1") >= 1 - SOLVED_ERROR:
                return True
        return False
