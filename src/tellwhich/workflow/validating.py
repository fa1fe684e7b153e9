"""`validate`: one family's score by a textbook resampling method."""

import time
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from tellwhich.base.deadline import Skipped
from tellwhich.base.display import Block, Grid, Shown, quantity
from tellwhich.base.errors import InputError, require_choice
from tellwhich.base.progress import say, status
from tellwhich.data.dataset import Dataset
from tellwhich.data.folds import assign_folds
from tellwhich.data.reading import read_request
from tellwhich.evaluation import resampling
from tellwhich.evaluation.intervals import Estimate, Uncertainty, effective_draws, estimate, interval
from tellwhich.evaluation.metrics import Outcome, StandIns, commonest_guess, default_metric, metric_named, shown
from tellwhich.families.protocol import Family, Job
from tellwhich.features.store import FeatureStore
from tellwhich.predictors.recipe import Rule
from tellwhich.search.calibration import Calibrator
from tellwhich.search.decisions import fit_rule
from tellwhich.search.lineup import line_up
from tellwhich.search.run import job_for
from tellwhich.workflow.sources import Data, source_of

DEFAULT_FOLDS, DEFAULT_ROUNDS = 10, 50
IN_TURN = StandIns(took_turns=True)  # The score wanted is that of the method's own models, so none has more rows.


@dataclass(frozen=True, repr=False)
class Validation(Shown):
    method: str
    family: str
    estimate: Estimate
    fits: int
    baseline: float
    details: dict[str, float]

    def blocks(self) -> list[Block]:
        rows = [[name.replace("_", " "), shown(self.estimate.metric, value)] for name, value in self.details.items()]
        return [
            f"{self.family} by {self.method}, in {quantity(self.fits, 'fit')}: {self.estimate}.",
            f"Always guessing the commonest label scores {shown(self.estimate.metric, self.baseline)}.",
            *([Grid(["part", "score"], rows)] if rows else []),
        ]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


class _Validator:
    def __init__(self, family: Family, job: Job, metric: str) -> None:
        self.family, self.job, self.metric, self.fits = family, job, metric, 0
        self.learner = family.learner(job)
        self.counted = np.zeros(len(job), bool)  # One row of each set of near-duplicates is scored.
        rows = job.targets.may_score(np.arange(len(job)))
        self.counted[rows[job.relations.one_per_text(rows)]] = True

    def unrelated(self, splits: Iterable[resampling.Split]) -> Iterable[resampling.Split]:
        """Take out of each split's training rows any that are related to its held-out ones."""
        return ((self.job.relations.unrelated(train, to=held), held) for train, held in splits)

    def scores(self, splits: Iterable[resampling.Split], count: int) -> Iterable[tuple[np.ndarray, np.ndarray]]:
        """Yield the held-out rows and their scores for each split, reporting progress."""
        started = first = time.perf_counter()
        for done, (train, held) in enumerate(splits, 1):
            yield held, self._fit(train, held)
            self.fits, now = self.fits + 1, time.perf_counter()
            # The first fit may include compiling, so it stands for the others only until there is another.
            each, first = ((now - started), now) if done == 1 else ((now - first) / (done - 1), first)
            if done == min(2, count - 1):
                say(f"{count:,} fits will take about {_duration(each * count)}.")
            status(f"Fit {done:,} of {count:,}; about {_duration(each * (count - done))} left")

    def _fit(self, train: np.ndarray, held: np.ndarray) -> np.ndarray:
        if not len(train) or not len(held):
            raise _too_few_texts()
        if len(np.unique(train)) == len(train):
            return self.learner.fit(train, held).scores
        # A row drawn twice must be two rows to the learner.
        rows = np.r_[train, held]
        drawn = self.job.take(rows)
        family = replace(self.family, rows=0) if self.learner.rows is not None else self.family  # type: ignore[call-arg]
        return family.learner(drawn).fit(np.arange(len(train)), np.arange(len(train), len(rows))).scores

    def outcome(self, rows: np.ndarray, scores: np.ndarray) -> Outcome:
        """Decide by raw scores where the metric allows. Otherwise calibrate each half of the rows on the other."""
        job, truth = self.job, self.job.targets.labels[rows]
        if len(rows) < 4 or (self.metric != "log-loss" and not job.multi_label and self.family.name != "encoder"):
            return Rule(np.zeros(job.outputs), job.multi_label).outcome(truth, scores.astype(float))
        halves, logits = np.random.default_rng(job.seed).permutation(len(rows)) % 2 == 0, np.zeros(scores.shape)
        predicted = np.zeros_like(truth)
        for own in (halves, ~halves):
            softmax = job.softmax
            combination = Calibrator({0: scores[~own]}, job.targets.values[rows][~own], [1.0], softmax).fit([0])[0]
            calibrated = combination.logits(lambda _: scores)
            logits[own] = calibrated[own]
            predicted[own] = fit_rule(self.metric, calibrated[~own], truth[~own]).decide(calibrated[own])
        return replace(Rule(np.zeros(job.outputs), job.multi_label).outcome(truth, logits), predicted=predicted)

    def pooled(self, found: Iterable[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, Outcome]:
        rows, scores = map(np.concatenate, zip(*found, strict=True))
        rows, scores = rows[self.counted[rows]], scores[self.counted[rows]]
        return rows, replace(self.outcome(rows, scores), groupings=self.job.relations.groupings(rows))


def _too_few_texts() -> InputError:
    return InputError(
        "Too few rows are unrelated to each other for this method.", "Add different texts, or check --group."
    )


def _duration(seconds: float) -> str:
    return (
        f"{seconds:.0f} s"
        if seconds < 120
        else f"{seconds / 60:.0f} min"
        if seconds < 7200
        else f"{seconds / 3600:.1f} h"
    )


def validate(
    data: Data,
    method: str = "kfold",
    *,
    family: str = "svm",
    settings: Mapping[str, Any] | None = None,
    metric: str | None = None,
    folds: int = DEFAULT_FOLDS,
    rounds: int = DEFAULT_ROUNDS,
    validation_part: bool = False,
    seed: int = 0,
    **reading: Any,
) -> Validation:
    """Score one family, with fixed settings, by `holdout`, `kfold`, `leave-one-out`, `bootstrap` or `jackknife`."""
    require_choice("method", method, resampling.METHODS)
    if folds < 2 or rounds < 1 or seed < 0:
        raise InputError("Validation needs two folds or more, a round or more, and a seed from 0.", "Raise them.")
    for name, changed, needed in (
        ("--folds", folds != DEFAULT_FOLDS, "kfold"),
        ("--rounds", rounds != DEFAULT_ROUNDS, "bootstrap"),
        ("--validation-part", validation_part, "holdout"),
    ):
        if changed and method != needed:
            raise InputError(f"{name} has no effect on the method {method}.", f"Leave it out, or use {needed}.")
    source = source_of(data, reading, "validate", unused=["time"])
    data = source if isinstance(source, Dataset) else read_request(source)
    data.require_trainable()
    named = line_up(data, [family], False, settings or {})[0][0].family
    job = job_for(data, FeatureStore(data.inputs), seed)
    metric = metric_named(metric or (default_metric(data.multi_label)))
    try:
        chosen = named.planned(job, 1)[0]
        validator = _Validator(chosen, job, metric)
    except Skipped as error:
        raise InputError(f"{family} cannot be validated here: {error}.", "Choose another family.") from error
    if validator.learner.rows is not None and len(validator.learner.rows) < len(data):
        raise InputError(f"{family} would use only some of the rows.", "Validate on fewer, or raise its rows setting.")
    if method == "bootstrap":
        found, details = _bootstrap(validator, rounds)
    elif method == "holdout":
        found, details = _holdout(validator, validation_part)
    else:
        found, details = _each_in_turn(validator, method, folds)
    baseline = commonest_guess(job.targets.labels[validator.counted], len(data.classes)).measure(metric)
    return Validation(method, chosen.describe(), found, validator.fits, baseline, details)


def _holdout(validator: _Validator, validation_part: bool) -> tuple[Estimate, dict[str, float]]:
    job, metric = validator.job, validator.metric
    # Of each ten rows dealt, these places are held out, spread so that small classes are split evenly too.
    tenth = assign_folds(job.targets.labels, job.relations.groups, 10, job.seed)
    test = np.isin(tenth, (1, 6) if validation_part else (1, 4, 8))
    held = test | np.isin(tenth, (3, 8) if validation_part else ())
    if not (test & validator.counted).any():
        raise _too_few_texts()
    rows, outcome = validator.pooled(
        validator.scores(validator.unrelated([(np.flatnonzero(~held), np.flatnonzero(held))]), 1)
    )
    middle = ~test[rows]
    details = {"validation_part": outcome.take(middle).measure(metric)} if middle.any() else {}
    return estimate(metric, outcome.take(~middle)), details


def _each_in_turn(validator: _Validator, method: str, folds: int) -> tuple[Estimate, dict[str, float]]:
    job, metric = validator.job, validator.metric
    fold_of = (
        assign_folds(job.targets.labels, job.relations.groups, folds, job.seed)
        if method == "kfold"
        else job.relations.groups
    )
    names = np.unique(fold_of)
    rows, outcome = validator.pooled(validator.scores(validator.unrelated(resampling.by_folds(fold_of)), len(names)))
    names = np.unique(fold_of[rows])  # A group may hold nothing but copies of other groups' texts.
    if method == "jackknife":
        without = np.array([outcome.take(fold_of[rows] != name).measure(metric) for name in names])
        value, error = resampling.jackknife(outcome.measure(metric), without)
        value = max(0.0, value if metric == "log-loss" else min(1.0, value))
        details = {"bias": outcome.measure(metric) - value, "standard_error": error}
        uncertainty = Uncertainty(error, len(rows), effective_draws(fold_of[rows]))
        return interval(metric, value, [uncertainty], IN_TURN), details
    each = {
        f"fold_{name + 1}": outcome.take(fold_of[rows] == name).measure(metric) for name in names if method == "kfold"
    }
    return estimate(metric, replace(outcome, stand_ins=IN_TURN)), each


def _bootstrap(validator: _Validator, rounds: int) -> tuple[Estimate, dict[str, float]]:
    job, metric, everything = validator.job, validator.metric, np.arange(len(validator.job.inputs))
    apparent = validator.pooled(validator.scores([(everything, everything)], 1))[1].measure(metric)
    rows, outcome = validator.pooled(
        validator.scores(
            validator.unrelated(resampling.bootstrap_splits(job.relations.groups, rounds, job.seed)), rounds
        )
    )
    found = estimate(metric, outcome)
    return found, {"out_of_bag": found.value, "apparent": apparent, ".632": resampling.point_632(apparent, found.value)}
