"""One training run, from a Dataset to a Model."""

import math
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from tellwhich.data.dataset import Dataset
from tellwhich.data.folds import assign_folds, regrouped
from tellwhich.errors import InputError
from tellwhich.evaluation.intervals import estimate
from tellwhich.evaluation.metrics import Outcome, commonest_guess
from tellwhich.evaluation.review import TrackRecord
from tellwhich.families import family_named
from tellwhich.families.protocol import Deadline, Job
from tellwhich.features.duplicates import exact_copies, merged, near_duplicates
from tellwhich.features.familiarity import Familiarity
from tellwhich.features.shards import Shards
from tellwhich.machine import in_threads, single_threaded_blas
from tellwhich.model.archive import stored_bytes
from tellwhich.model.classifier import Model
from tellwhich.model.record import Candidate, Plan, Record, Step
from tellwhich.model.seen import SeenTexts
from tellwhich.predictors.blend import Blend
from tellwhich.progress import say, status
from tellwhich.search.blending import Blended, Blender, blend_entries
from tellwhich.search.contest import Contest, Entry, Folds, run_candidate
from tellwhich.search.lineup import Entrant, line_up
from tellwhich.search.tuning import tune_entrants
from tellwhich.version import VERSION
from tellwhich.workers import Workers

FOLDS = 5
HOLDOUT_ROWS, HOLDOUT_RARE_ROWS = 1000, 50  # With fewer, in all or of a rare class, one holdout says too little.
ONE_FOLD_ROWS = 100_000  # From this many, one holdout says enough.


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


def groups_of(data: Dataset) -> np.ndarray:
    """Return, for each row, the first row that it must share a fold with."""
    groups = near_duplicates(data.inputs)
    if data.groups is None:
        return groups
    names = np.array([name.strip() or f"\0{row}" for row, name in enumerate(data.groups)], object)
    return merged(groups, regrouped(names))


def make_folds(job: Job, options: Options) -> Folds:
    distinct = int((job.groups == np.arange(len(job.groups))).sum())
    if distinct < 2:
        raise InputError(
            "All the rows are copies of one text, or in one group, so none can be held out to test on.",
            "Add different texts, or check --text and --group.",
        )
    count = options.plan.folds if options.plan else min(FOLDS, distinct)
    sizes = job.targets.sum(axis=0) if job.multi_label else np.bincount(job.targets)
    rare = ((sizes >= 5) & (sizes < HOLDOUT_RARE_ROWS) & (sizes * 10 < sizes.max())).any()
    single = (options.fast and distinct >= HOLDOUT_ROWS and not rare) or distinct >= ONE_FOLD_ROWS
    scored = options.plan.scored_folds if options.plan else 1 if single or options.tune or job.shards else count
    return Folds(assign_folds(job.targets, job.groups, count, job.seed), min(count, distinct), min(scored, distinct))


def run(
    data: Dataset, options: Options, started: float, shards: Shards | None = None, workers: Workers | None = None
) -> Model:
    """`started` is the moment, by `time.time`, from which the budget counts."""
    data.require_trainable()
    notes: list[str]
    if options.plan:
        entrants, notes = (
            [Entrant(family_named(s.family, s.settings), optional=n > 0) for n, s in enumerate(options.plan.steps)],
            [],
        )
    else:
        entrants, notes = line_up(data, options.families, options.fast, options.settings)
    for reason in notes:
        say(reason)
    # Blending, saving and the report need time too, and more of it the more rows and classes there are.
    finishing = min(0.25 * options.budget_seconds, 6 + 4e-6 * len(data) * len(data.classes))
    inputs = data.inputs.uncached()
    status("Looking for near-duplicates")
    with single_threaded_blas():
        grouped = data.with_inputs(inputs)
        deadline = Deadline(started + options.budget_seconds - finishing)
        job = Job(
            inputs, data.targets(), data.classes, groups_of(grouped), options.seed, deadline, options.cache, shards
        )
        contest = Contest(job, make_folds(job, options), workers)
        trials: list[dict[str, Any]] = []
        if options.tune:
            entrants, trials = tune_entrants(entrants, contest, options.metric, options.settings)
        contest.run(entrants, planned=options.plan is not None)
        status("Blending")
        blended = blend_entries(contest.entries, job, contest.folds.of_row, options.metric)
        model = _assemble(data, contest, blended, options, notes, trials, started)
    training = Training(data, replace(job, shards=None), contest.folds, contest.entries, exact_copies(inputs), blended)
    inputs.forget_derived()
    object.__setattr__(model, "training", training)
    return model


def _assemble(
    data: Dataset,
    contest: Contest,
    blended: Blended,
    options: Options,
    notes: list[str],
    trials: list[dict[str, Any]],
    started: float,
) -> Model:
    job, entries, outcome, metric = contest.job, contest.entries, blended.outcome, blended.metric
    used = blended.recipe.members
    blend = Blend(tuple(e.predictor if member in used else None for member, e in enumerate(entries)), blended.recipe)
    expected = estimate(metric, outcome, job.groups[blended.rows])
    blender = Blender(entries, job, contest.folds.of_row, metric)
    alone = in_threads(blender.alone, range(len(entries))) if len(entries) > 1 else [expected.value]
    candidates = [
        Candidate(
            e.family.describe(), _part(member, blended), alone[member], e.seconds, stored_bytes(e.predictor), e.curves
        )
        for member, e in enumerate(entries)
    ]
    candidates += [Candidate(name, "skipped") for name, _ in contest.skipped]
    notes = [*notes, *contest.notes, *(f"Skipped {name}: {reason}" for name, reason in contest.skipped)]
    notes += dict.fromkeys(note for member in used for note in entries[member].notes)
    if blended.asked:
        slowest = f", and the slowest about {blended.asked[-1]:.0%}" * (len(blended.asked) > 1)
        notes.append(f"The slow members are asked about only the least sure {blended.asked[0]:.0%} of texts{slowest}.")
    if options.metric == "auto" and metric == "macro-f1":
        notes.append("Accuracy would have all but ignored a rare class, so this model aims for macro-F1 instead.")
    if data.sampled:
        streamed = "The linear model learned from every row; any other members" if entries[0].family.streams else "It"
        notes.append(f"The file is too large for memory. {streamed} learned from a random {len(data):,}.")
    steps = tuple(Step(entry.family.name, asdict(entry.family)) for entry in entries)
    plan = Plan(steps, options.seed, options.metric, contest.folds.count, contest.folds.scored)
    familiarity = Familiarity.fit(job.inputs, np.flatnonzero(exact_copies(job.inputs) == np.arange(len(data))))
    track_record, seen = TrackRecord.of(outcome, outcome.confidence()), SeenTexts.of(job.inputs)
    baseline = commonest_guess(outcome.truth, outcome.classes).measure(metric)
    sizes = job.targets.sum(axis=0) if job.multi_label else np.bincount(job.targets, minlength=len(job.classes))
    record = Record(
        version=VERSION,
        rows=data.rows_used,
        scored_rows=len(outcome),
        class_counts=dict(zip(job.classes, sizes.tolist(), strict=True)),
        seconds=time.time() - started,
        plan=plan,
        candidates=tuple(candidates),
        baseline=baseline,
        notes=tuple(notes),
        trials=tuple(trials),
    )
    return Model(
        list(job.classes), expected, blend, data.columns, data.inputs.clean, familiarity, track_record, seen, record
    )


def _part(member: int, blended: Blended) -> str:
    if member not in blended.shares:
        return "in an early stage" if member in blended.recipe.members else "added nothing"
    return (
        f"{blended.shares[member] / sum(blended.shares.values()):.0%} of the blend"
        if len(blended.shares) > 1
        else "chosen"
    )
