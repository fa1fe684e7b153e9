"""One training run, from a Dataset to a Model."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from tellwhich.base.deadline import Deadline
from tellwhich.base.errors import InputError
from tellwhich.base.files import PathLike
from tellwhich.base.progress import say, status
from tellwhich.base.threads import single_threaded_blas
from tellwhich.base.workers import Workers
from tellwhich.data.columns import Columns
from tellwhich.data.dataset import Dataset
from tellwhich.data.folds import assign_folds, firsts
from tellwhich.data.shards import Shards
from tellwhich.evaluation.intervals import effective_draws
from tellwhich.families import family_named
from tellwhich.families.protocol import Job
from tellwhich.features.ngrams.packing import packed_store
from tellwhich.features.privacy.private_numbers import with_private_numbers_replaced
from tellwhich.features.similarity.duplicates import exact_copies
from tellwhich.features.similarity.relations import Relations
from tellwhich.features.store import FeatureStore
from tellwhich.model.classifier import Model
from tellwhich.model.record import Plan
from tellwhich.predictors.blend import Blend
from tellwhich.search.assembling import FEW_ROWS, assemble
from tellwhich.search.blending import Blended, blend_candidates
from tellwhich.search.contest import Contest, Folds, TrainedCandidate
from tellwhich.search.lineup import Candidate, line_up
from tellwhich.search.tuning import tune_candidates

FOLDS = 5
HOLDOUT_ROWS = 1000  # With fewer, one holdout says too little.
HOLDOUT_RARE_ROWS = 50  # Likewise with fewer of a rare class.
RARE_RATIO = 10  # A class is rare if the largest is over this many times its size.
ONE_FOLD_ROWS = 100_000  # From this many, one holdout says enough.
HOLDOUT_GROUPS = 150  # With fewer, one fold holds too few groups to tell how much they differ.
# The time that is kept back from the contest, and the most of the budget that this may be.
FINISHING_SECONDS = 6
FINISHING_SECONDS_PER_SCORE = 4e-6
MOST_FINISHING_SHARE = 0.25


@dataclass(frozen=True)
class Options:
    """What `train` was asked for, checked and with its defaults settled."""

    budget_seconds: float = math.inf
    fast: bool = False
    families: tuple[str, ...] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)
    tune: bool = False
    metric: str = "auto"
    seed: int = 0
    cache: bool = True
    plan: Plan | None = None
    columns: Columns | None = None  # Those that the plan's model read, and how it cleaned them.
    clean: str | None = None
    reserved_share: float = 0.0  # Of the budget, for work that follows the run.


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
    """A model with the run that made it. The run holds the training texts, so it is never saved or pickled."""

    run: Run

    @classmethod
    def of(cls, model: Model, run: Run) -> "TrainedModel":
        return cls(**_saved_fields(model), run=run)

    def save(self, path: PathLike) -> None:
        Model(**_saved_fields(self)).save(path)

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return Model, tuple(_saved_fields(self).values())


def _saved_fields(model: Model) -> dict[str, Any]:
    return {own.name: getattr(model, own.name) for own in fields(Model)}


def run_of(model: Model, remedy: str) -> Run:
    if not isinstance(model, TrainedModel):
        raise InputError("A model that was saved or copied keeps no training texts.", remedy)
    return model.run


def job_for(data: Dataset, store: FeatureStore, seed: int) -> Job:
    """Relate the rows to each other, and replace their private numbers. `store` is for the rows as they were read."""
    relations = Relations.of(store, data.rows.groups)
    if not relations.originals.any():
        raise InputError(
            "All the rows are copies of one text, so none can be held out to test on.",
            "Add different texts, or check --text.",
        )
    if not relations.groups.any():
        raise InputError("All the rows are in one group, so none can be held out to test on.", "Check --group.")
    return Job(with_private_numbers_replaced(store, relations.text_chains, seed), data.targets(), relations, seed)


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
    return Folds(assign_folds(job.targets.labels, groups, count, job.seed), count, scored)


def _one_fold_will_do(job: Job, fast: bool) -> bool:
    distinct = job.targets.may_score(job.relations.distinct_rows())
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


def _candidates(data: Dataset, options: Options) -> tuple[list[Candidate], list[str]]:
    if options.plan is None:
        return line_up(data, options.families, options.fast, options.settings)
    candidates = [
        Candidate(family_named(planned.family, planned.settings), optional=place > 0 and planned.optional)
        for place, planned in enumerate(options.plan.steps)
    ]
    return candidates, []


def run_training(
    data: Dataset, options: Options, started: float, shards: Shards | None = None, workers: Workers | None = None
) -> TrainedModel:
    """`started` is the moment, by `time.time`, from which the budget counts."""
    data.require_trainable()
    candidates, reasons = _candidates(data, options)
    for reason in reasons:
        say(reason)
    store = packed_store(data.inputs)
    status("Looking for near-duplicates")
    with single_threaded_blas():
        job = job_for(data, store, options.seed)
        job = replace(job, deadline=_contest_deadline(data, options, started), cache=options.cache, shards=shards)
        folds = make_folds(job, options)
        if shards:
            job = replace(job, shards=replace(shards, held_out=np.flatnonzero(folds.of_row < folds.scored)))
        contest = Contest(job, folds, workers, follows_plan=options.plan is not None, notes=reasons)
        if options.tune:
            candidates, contest.trials = tune_candidates(candidates, contest, options.metric, options.settings)
        contest.run(candidates)
        status("Blending")
        blended = blend_candidates(contest.trained, job, contest.folds.of_row, options.metric)
        model = assemble(data, store, contest, blended, options.metric, started)
    # The features would hold far more memory than the model does.
    finished_job = replace(job, store=FeatureStore(job.inputs), shards=None, deadline=Deadline())
    run = Run(data, options, finished_job, contest.folds, contest.trained, exact_copies(store), blended)
    return TrainedModel.of(model, run)


def _contest_deadline(data: Dataset, options: Options, started: float) -> Deadline:
    """Blending, saving and the report need time too, and more of it the more rows and classes there are."""
    budget_seconds = options.budget_seconds * (1 - options.reserved_share)
    finishing_seconds = FINISHING_SECONDS + FINISHING_SECONDS_PER_SCORE * len(data) * len(data.classes)
    return Deadline(started + budget_seconds - min(finishing_seconds, MOST_FINISHING_SHARE * budget_seconds))
