"""One training run, from a Dataset to a Model."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tellwhich.base.deadline import Deadline
from tellwhich.base.errors import InputError
from tellwhich.base.progress import say, status
from tellwhich.base.threads import single_threaded_blas
from tellwhich.base.workers import Workers
from tellwhich.data.columns import Columns
from tellwhich.data.dataset import Dataset
from tellwhich.data.folds import assign_folds
from tellwhich.data.shards import Shards
from tellwhich.evaluation.intervals import effective_draws
from tellwhich.evaluation.metrics import Outcome
from tellwhich.families import family_named
from tellwhich.families.protocol import Job
from tellwhich.features.privacy.plain_words import share_plain_counts
from tellwhich.features.privacy.private_numbers import with_private_numbers_replaced
from tellwhich.features.similarity.duplicates import exact_copies
from tellwhich.features.similarity.relations import Relations
from tellwhich.model.classifier import Model
from tellwhich.model.record import Plan
from tellwhich.predictors.blend import Blend
from tellwhich.search.assembling import assemble
from tellwhich.search.blending import Blended, blend_entries
from tellwhich.search.contest import Contest, Entry, Folds, run_candidate
from tellwhich.search.lineup import Entrant, line_up
from tellwhich.search.tuning import tune_entrants

FOLDS = 5
HOLDOUT_ROWS, HOLDOUT_RARE_ROWS = 1000, 50  # With fewer, in all or of a rare class, one holdout says too little.
ONE_FOLD_ROWS = 100_000  # From this many, one holdout says enough.
HOLDOUT_GROUPS = 150  # With fewer, one fold holds too few groups to tell how much they differ.


@dataclass(frozen=True)
class Options:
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


@dataclass(frozen=True)
class Training:
    """What the report needs from a run, beyond what the model keeps."""

    data: Dataset
    job: Job
    folds: Folds
    entries: list[Entry]
    copies: np.ndarray
    blended: Blended

    def without(self, fold: int) -> Blend | None:
        """Return the model as it was when it had not seen this fold, if every member was trained that way."""
        recipe = self.blended.recipe
        members = tuple(
            e.by_fold.get(fold) if place in recipe.members else None for place, e in enumerate(self.entries)
        )
        return Blend(members, recipe) if sum(member is not None for member in members) == len(recipe.members) else None

    def every_row(self) -> tuple[np.ndarray, Outcome]:
        """Return the rows in order, each with a prediction made without it.

        Where the blend has none, a linear model stands in, trained on the same folds.
        """
        job, blended = self.job, self.blended
        if len(blended.rows) == len(job.inputs):
            return blended.rows, blended.outcome
        job, folds = replace(job, deadline=Deadline()), replace(self.folds, scored=self.folds.count)
        others = [entry for entry in self.entries if entry.scored.all()]
        others = others or [run_candidate(family_named("svm", {"epochs": 4}), job, folds)]
        every = blend_entries(others, job, folds.of_row, blended.metric)
        assert every.outcome.probabilities is not None
        every.outcome.predicted[blended.rows] = blended.outcome.predicted
        every.outcome.probabilities[blended.rows] = blended.outcome.probabilities
        return every.rows, every.outcome


def job_for(data: Dataset, seed: int) -> Job:
    """Relate the rows to each other, and replace their private numbers."""
    relations = Relations.of(data.inputs, data.groups)
    if not relations.originals.any():
        raise InputError(
            "All the rows are copies of one text, so none can be held out to test on.",
            "Add different texts, or check --text.",
        )
    if not relations.groups.any():
        raise InputError("All the rows are in one group, so none can be held out to test on.", "Check --group.")
    inputs = with_private_numbers_replaced(data.inputs, relations.text_chains, seed)
    share_plain_counts(data.inputs, inputs)
    return Job(inputs, data.targets(), data.classes, relations, seed)


def make_folds(job: Job, options: Options) -> Folds:
    groups = job.relations.groups
    most = int(np.count_nonzero(groups == np.arange(len(groups))))
    if options.plan:
        count, scored = options.plan.folds, options.plan.scored_folds
    else:
        count = FOLDS
        scored = 1 if options.tune or _one_fold_will_do(job, options.fast) else FOLDS
    return Folds(assign_folds(job.targets, groups, min(count, most), job.seed), min(count, most), min(scored, most))


def _one_fold_will_do(job: Job, fast: bool) -> bool:
    texts = np.flatnonzero(job.relations.originals == np.arange(len(job.inputs)))
    if effective_draws(job.relations.groups[texts]) < HOLDOUT_GROUPS:
        return False
    sizes = job.targets.sum(axis=0) if job.multi_label else np.bincount(job.targets)
    rare = ((sizes >= 5) & (sizes < HOLDOUT_RARE_ROWS) & (sizes * 10 < sizes.max())).any()
    return bool(job.shards) or len(texts) >= ONE_FOLD_ROWS or (fast and len(texts) >= HOLDOUT_ROWS and not rare)


def _entrants(data: Dataset, options: Options) -> tuple[list[Entrant], list[str]]:
    if options.plan is None:
        return line_up(data, options.families, options.fast, options.settings)
    steps = enumerate(options.plan.steps)
    return [Entrant(family_named(s.family, s.settings), optional=place > 0 and s.optional) for place, s in steps], []


def run(
    data: Dataset, options: Options, started: float, shards: Shards | None = None, workers: Workers | None = None
) -> Model:
    """`started` is the moment, by `time.time`, from which the budget counts."""
    data.require_trainable()
    entrants, reasons = _entrants(data, options)
    for reason in reasons:
        say(reason)
    # Blending, saving and the report need time too, and more of it the more rows and classes there are.
    finishing = min(0.25 * options.budget_seconds, 6 + 4e-6 * len(data) * len(data.classes))
    deadline = Deadline(started + options.budget_seconds - finishing)
    working = data.with_inputs(data.inputs.uncached())
    status("Looking for near-duplicates")
    with single_threaded_blas():
        job = replace(job_for(working, options.seed), deadline=deadline, cache=options.cache, shards=shards)
        contest = Contest(job, make_folds(job, options), workers, notes=reasons)
        if options.tune:
            entrants, contest.trials = tune_entrants(entrants, contest, options.metric, options.settings)
        contest.run(entrants, planned=options.plan is not None)
        status("Blending")
        blended = blend_entries(contest.entries, job, contest.folds.of_row, options.metric)
        model = assemble(working, contest, blended, options.metric, started)
    copies = exact_copies(working.inputs)
    training = Training(data, replace(job, shards=None), contest.folds, contest.entries, copies, blended)
    job.inputs.forget_derived()
    object.__setattr__(model, "training", training)
    return model
