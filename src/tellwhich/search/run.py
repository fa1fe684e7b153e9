"""One training run, from a Dataset to a Model."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from tellwhich.base.deadline import Deadline
from tellwhich.base.errors import InputError
from tellwhich.base.progress import say, status
from tellwhich.base.threads import single_threaded_blas
from tellwhich.base.workers import Workers
from tellwhich.data.dataset import Dataset
from tellwhich.data.folds import assign_folds, firsts, regrouped
from tellwhich.data.origins import Origin
from tellwhich.data.shards import Shards
from tellwhich.evaluation.intervals import effective_draws, paired_difference
from tellwhich.evaluation.metrics import default_metric
from tellwhich.families import family_named
from tellwhich.families.protocol import Job
from tellwhich.features.ngrams.packing import packed_store
from tellwhich.features.privacy.private_numbers import with_private_numbers_replaced
from tellwhich.features.similarity.duplicates import exact_copies
from tellwhich.features.similarity.relations import Relations
from tellwhich.features.store import FeatureStore
from tellwhich.model.classifier import Model, saved_fields
from tellwhich.model.record import Plan
from tellwhich.predictors.blend import Blend
from tellwhich.search.assembling import FEW_ROWS, assemble, notes_on_members
from tellwhich.search.blending import Blended, blend_candidates
from tellwhich.search.contest import FOLDS, Contest, Folds, TrainedCandidate
from tellwhich.search.ladder import Ladder
from tellwhich.search.lineup import Candidate, Rung, line_up
from tellwhich.search.options import Options
from tellwhich.search.recipes import EVIDENCE_ROWS
from tellwhich.search.room import Room
from tellwhich.search.rowless import rowless_classes
from tellwhich.search.students import Students, students_for
from tellwhich.search.tuning import tune_candidates
from tellwhich.search.untested import train_untested, withdrawn_score
from tellwhich.teaching.course import WithoutGuesses, WithPool

FEWEST_FAIR_ROWS = 10  # Among labels of other origins, fewer give no score worth stating.
FEWEST_COMPARED_ROWS = 10  # With fewer, no difference between two models could be clear.
CLEAR_P_VALUE = 0.1  # Of a test on both sides, so a model that is no better wins one time in twenty at most.
STUDENTS_SHARE = 0.7  # Of the time, where the other candidates follow them.
HOLDOUT_ROWS = 1000  # With fewer, one holdout says too little.
HOLDOUT_RARE_ROWS = 50  # Likewise with fewer of a rare class.
RARE_RATIO = 10  # A class is rare if the largest is over this many times its size.
ONE_FOLD_ROWS = 100_000  # From this many, one holdout says enough.
HOLDOUT_GROUPS = 150  # With fewer, one fold holds too few groups to tell how much they differ.


@dataclass(frozen=True, eq=False)
class Run:
    """What training knew beyond what a model keeps: the rows, the folds, and every candidate's held-out scores."""

    data: Dataset
    options: Options
    job: Job
    folds: Folds
    candidates: list[TrainedCandidate]
    copies: np.ndarray  # As `exact_copies` gives them.
    blended: Blended
    familiar: np.ndarray  # Whether each row of the evidence would have been, had it been new.

    def without(self, fold: int) -> Blend | None:
        """Return the model as it was when it had not seen this fold, if every member was trained that way."""
        recipe = self.blended.recipe
        if any(fold not in self.candidates[member].by_fold for member in recipe.members):
            return None
        members = [
            candidate.by_fold[fold] if place in recipe.members else None
            for place, candidate in enumerate(self.candidates)
        ]
        return Blend(tuple(members), recipe)


@dataclass(frozen=True, eq=False, repr=False)
class TrainedModel(Model):
    """A model with what it was made from. That holds the training texts, so it is never saved or pickled."""

    data: Dataset = field(kw_only=True)
    options: Options = field(kw_only=True)
    run: Run | None = field(kw_only=True)  # None where the model has no score.

    @classmethod
    def of(cls, model: Model, data: Dataset, options: Options, run: Run | None) -> "TrainedModel":
        return cls(**saved_fields(model), data=data, options=options, run=run)

    def as_saved(self) -> Model:
        return Model(**saved_fields(self))

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return Model, tuple(saved_fields(self).values())


def fresh(model: Model, remedy: str) -> TrainedModel:
    model = model.alone()
    if not isinstance(model, TrainedModel):
        raise InputError("A model that was saved or copied keeps no training texts.", remedy)
    return model


def job_for(data: Dataset, store: FeatureStore, seed: int) -> Job:
    """Relate the rows to each other, and replace their private numbers. `store` is for the rows as they were read."""
    relations = Relations.of(store, data.rows.groups)
    _require_rows_to_hold_out(relations)
    store = with_private_numbers_replaced(store, relations.text_chains, seed)
    return Job(store, data.targets(), relations, seed, descriptions=data.descriptions)


def _require_rows_to_hold_out(relations: Relations) -> None:
    if not relations.originals.any():
        raise InputError(
            "All the rows are copies of one text, so none can be held out to test on.",
            "Add different texts, or check --text.",
        )
    if not relations.groups.any():
        raise InputError("All the rows are in one group, so none can be held out to test on.", "Check --group.")


def make_folds(job: Job, options: Options) -> Folds:
    groups = job.relations.groups
    group_count = len(firsts(groups))
    if options.plan:
        count = options.plan.folds
        scored = options.plan.scored_folds
    else:
        count = FOLDS
        scored = 1 if options.tune or _one_fold_will_do(job, options.fast) else FOLDS
    count = min(count, group_count)
    scored = min(scored, group_count)
    return Folds(assign_folds(job.targets.strata(), groups, count, job.seed), count, scored)


def _one_fold_will_do(job: Job, fast: bool) -> bool:
    fair = job.targets.may_score(np.arange(len(job)))
    distinct = fair[firsts(regrouped(job.relations.originals[fair]))]
    if effective_draws(job.relations.groups[distinct]) < HOLDOUT_GROUPS:
        return False
    if job.shards or len(distinct) >= ONE_FOLD_ROWS:
        return True
    return fast and len(distinct) >= HOLDOUT_ROWS and not _has_a_rare_class(job)


def _has_a_rare_class(job: Job) -> bool:
    """Say whether a class is large enough to be learned, but too small for one holdout to score."""
    sizes = job.targets.class_sizes()
    small = (sizes >= FEW_ROWS) & (sizes < HOLDOUT_RARE_ROWS)
    return bool((small & (sizes * RARE_RATIO < sizes.max())).any())


def can_be_scored(data: Dataset) -> bool:
    fair_rows = data.count_of(Origin.RANDOM)
    return fair_rows >= FEWEST_FAIR_ROWS or (fair_rows == len(data) and not data.descriptions)


def run_training(
    data: Dataset, options: Options, started: float, shards: Shards | None = None, workers: Workers | None = None
) -> TrainedModel:
    """`started` is the moment, by `time.time`, from which the budget counts."""
    data.require_trainable()
    usual, reasons = ([], []) if options.plan else line_up(data, options.families, options.fast, options.settings)
    for reason in reasons:
        say(reason)
    runner = Runner(data, options, started, shards, workers, reasons)
    # With too few labels to choose by, the students are the safer bet. Only they can give a class that has no rows.
    has_rowless = bool(rowless_classes(data))
    students_suffice = has_rowless or (len(data) < EVIDENCE_ROWS and not options.tune)
    deadline = options.deadline(data, started)
    for_students = deadline if students_suffice else Deadline.after(STUDENTS_SHARE * deadline.seconds_left)
    with single_threaded_blas():
        students = students_for(runner.choosing, options, usual, for_students, runner.room)
        if not students.course or not students_suffice:
            return runner.contest(students, usual)
        if has_rowless or options.plan or len(data) < FEWEST_COMPARED_ROWS:
            return runner.students_alone(students)
        return runner.students_unless_worse(students, usual)


@dataclass(frozen=True, eq=False)
class Runner:
    """The ways to make a model of one run's rows."""

    data: Dataset
    options: Options
    started: float
    shards: Shards | None = None
    workers: Workers | None = None
    notes: Sequence[str] = ()

    @cached_property
    def choosing(self) -> Dataset:
        """The rows as the contest sees them. Where none may score, the others still choose between the candidates."""
        data = self.data
        if can_be_scored(data) or not len(data):
            return data
        return data.with_weights(data.targets().weights).with_origins(np.full(len(data), Origin.RANDOM, np.int8))

    @cached_property
    def room(self) -> Room:
        return Room.of(self.data, self.options)

    def students_alone(self, students: Students) -> TrainedModel:
        if can_be_scored(self.data) or len(self.data) >= EVIDENCE_ROWS:
            return self.contest(students)
        return self.untested(students)

    def students_unless_worse(self, students: Students, usual: list[Candidate]) -> TrainedModel:
        """A teacher groups texts by meaning. If the classes are about something else, such as spelling, it misleads."""
        trial = replace(self, data=self.choosing)
        taught = trial.contest(students)
        linear = trial.contest(Students(), [candidate for candidate in usual if candidate.family.streams])
        if _is_clearly_better(linear, than=taught):
            return self.contest(
                Students(notes=["Did not learn from the unlabelled rows, since that did worse."]), usual
            )
        return taught if can_be_scored(self.data) else self.untested(students)

    def untested(self, students: Students) -> TrainedModel:
        # With nothing to choose by, every student is kept, so they must all fit at once.
        assert students.course is not None
        candidates = self.room.with_shrunk_ngrams(students.candidates, students.course.job, len(students.candidates))
        students = replace(students, candidates=candidates, notes=[*self.notes, *students.notes])
        model = train_untested(self.data, self.options, students, self.started)
        return TrainedModel.of(model, self.data.using_unlabelled(), self.options, run=None)

    def contest(self, students: Students, others: Sequence[Candidate] = (), folds: Folds | None = None) -> TrainedModel:
        options = self.options
        store = options.shared.store() if options.shared else packed_store(self.data.inputs)
        contest = self._finished_contest(store, students, list(others), folds)
        job = contest.job
        status("Blending")
        blended = blend_candidates(contest.trained, job, contest.folds.of_row, options.metric, self.room)
        model, familiar = assemble(self.choosing, store, contest, students, blended, options.metric, self.started)

        data = self.data.using_unlabelled() if students.course else self.data
        if not can_be_scored(data):
            notes = notes_on_members(data, contest, blended, options.metric)
            return TrainedModel.of(withdrawn_score(model, data, job, notes), data, options, run=None)
        # The features would hold far more memory than the model does.
        finished_job = replace(job, store=FeatureStore(job.inputs), shards=None, deadline=Deadline(), wider=None)
        run = Run(data, options, finished_job, contest.folds, contest.trained, exact_copies(store), blended, familiar)
        return TrainedModel.of(model, data, options, run)

    def _finished_contest(
        self, store: FeatureStore, students: Students, others: list[Candidate], folds: Folds | None
    ) -> Contest:
        options, shards = self.options, self.shards
        status("Looking for near-duplicates")
        job = options.shared.job(self.choosing) if options.shared else job_for(self.choosing, store, options.seed)
        _require_rows_to_hold_out(job.relations)
        job = replace(job, deadline=options.deadline(self.data, self.started), cache=options.cache, shards=shards)
        folds = folds or make_folds(job, options)
        if shards:
            job = replace(job, shards=replace(shards, held_out=np.flatnonzero(folds.of_row < folds.scored)))
        if options.plan and not rowless_classes(self.data):
            others = _planned_candidates(options.plan, job, taught=students.course is not None)
        notes = [*self.notes, *students.notes]
        contest = Contest(job, folds, self.workers, follows_plan=options.plan is not None, notes=notes)
        if options.tune and others:
            others, contest.trials = tune_candidates(others, contest, options.metric, options.settings)
        # The first encoder is worth more than the rarest n-grams.
        candidates = self.room.with_shrunk_ngrams([*students.candidates, *others], job, encoders=1)
        Ladder(contest, options, self.room).run(candidates)
        return contest


def _is_clearly_better(model: TrainedModel, than: TrainedModel) -> bool:
    """Compare two models of the same rows, on those that both scored."""
    assert model.run and than.run
    (rows, outcome), (other_rows, other) = model.run.blended.evidence, than.run.blended.evidence
    _, places, other_places = np.intersect1d(rows, other_rows, return_indices=True)
    outcome, other = outcome.take(places), other.take(other_places)
    metric = default_metric(model.multi_label)
    leads = outcome.measure(metric) > other.measure(metric)
    return leads and paired_difference(metric, outcome, other).p_value < CLEAR_P_VALUE


def _planned_candidates(plan: Plan, job: Job, taught: bool) -> list[Candidate]:
    """Return the steps that are not students. Where there are none to teach, those too learn from the labels alone."""
    steps = [step for step in plan.steps if step.course != WithPool.name]
    if not steps and not taught:
        steps = list(plan.steps)
    candidates: list[Candidate] = []
    for step in steps:
        family = family_named(step.family, step.settings)
        candidate = Candidate(family, optional=bool(candidates) and step.optional, rung=Rung(step.rung))
        if step.course != WithoutGuesses.name:
            candidates.append(candidate)
        elif job.rows_of(Origin.GUESSED) and not job.shards:
            candidates.append(replace(candidate, course=WithoutGuesses(job)))
    return candidates
