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
from tellwhich.data.origins import Origin
from tellwhich.data.reading import read_request
from tellwhich.evaluation import resampling
from tellwhich.evaluation.intervals import Estimate, Uncertainty, effective_draws, estimate, interval
from tellwhich.evaluation.metrics import (
    METRICS,
    Outcome,
    StandIns,
    commonest_guess,
    default_metric,
    metric_named,
    shown,
)
from tellwhich.evaluation.plain_terms import MEANINGS, glossary
from tellwhich.families.protocol import Family, Job
from tellwhich.features.store import FeatureStore
from tellwhich.search.calibration import calibrate_alone
from tellwhich.search.decisions import fit_rule, plain_rule
from tellwhich.search.lineup import line_up
from tellwhich.search.run import can_be_scored, job_for
from tellwhich.workflow.sources import Data, source_of

DEFAULT_FOLDS = 10
DEFAULT_ROUNDS = 50
FEWEST_CALIBRATED_ROWS = 4  # Two for each half.
# Of each ten rows dealt, these places are held out, spread so that small classes are split evenly too.
TEST_TENTHS = (1, 4, 8)
TEST_TENTHS_BESIDE_VALIDATION = (1, 6)
VALIDATION_TENTHS = (3, 8)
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
        metric = self.estimate.metric
        blocks: list[Block] = [
            f"{self.family} by {self.method}, trained {quantity(self.fits, 'time')}: {self.estimate}.",
            f"Always guessing the commonest label scores {shown(metric, self.baseline)}.",
        ]
        parts = {name.replace("_", " "): shown(metric, value) for name, value in self.details.items()}
        if parts:
            blocks.append(Grid(["part", "score"], list(parts.items())))
        terms = [self.method, METRICS[metric], "95% interval", *(name for name in parts if name in MEANINGS)]
        return [*blocks, "", *glossary(*terms)]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


class _Forecast:
    """Tells the user how long the fits that are left will take."""

    def __init__(self, count: int) -> None:
        self.count = count
        self.started = time.perf_counter()
        self.first_ended = self.started

    def report(self, done: int) -> None:
        now = time.perf_counter()
        # The first fit may include compiling, so it stands for the others only until there is another.
        if done == 1:
            self.first_ended = now
            seconds_each = now - self.started
        else:
            seconds_each = (now - self.first_ended) / (done - 1)
        if done == min(2, self.count - 1):
            say(f"Training {self.count:,} times will take about {_duration(seconds_each * self.count)}.")
        status(f"Trained {done:,} of {self.count:,}; about {_duration(seconds_each * (self.count - done))} left")


class _Validator:
    def __init__(self, family: Family, job: Job, metric: str) -> None:
        self.family = family
        self.job = job
        self.metric = metric
        self.fits = 0
        self.learner = family.learner(job)
        self.is_evidence = np.zeros(len(job), bool)  # One row of each set of near-duplicates is scored.
        rows = job.targets.may_score(np.arange(len(job)))
        self.is_evidence[rows[job.relations.one_per_text(rows)]] = True

    def held_out(self, splits: Iterable[resampling.Split], count: int) -> tuple[np.ndarray, Outcome]:
        """Return the evidence among the held-out rows, and its outcome by fits that saw no related row."""
        unrelated = ((self.job.relations.unrelated(train, to=held), held) for train, held in splits)
        return self._pooled(unrelated, count)

    def apparent_score(self) -> float:
        """Return the score of one fit to all the rows, on those same rows."""
        every_row = np.arange(len(self.job))
        _, outcome = self._pooled([(every_row, every_row)], count=1)
        return outcome.measure(self.metric)

    def _pooled(self, splits: Iterable[resampling.Split], count: int) -> tuple[np.ndarray, Outcome]:
        forecast = _Forecast(count)
        rows_by_split = []
        scores_by_split = []
        for done, (train, held) in enumerate(splits, 1):
            evidence = self.is_evidence[held]
            scores_by_split.append(self._scores(train, held)[evidence])
            rows_by_split.append(held[evidence])
            self.fits += 1
            forecast.report(done)
        rows = np.concatenate(rows_by_split)
        outcome = self._outcome(rows, np.concatenate(scores_by_split))
        return rows, replace(outcome, groupings=self.job.relations.groupings(rows))

    def _scores(self, train: np.ndarray, held: np.ndarray) -> np.ndarray:
        if not len(train) or not len(held):
            raise _too_few_texts()
        if len(np.unique(train)) == len(train):
            return self.learner.fit(train, held).scores
        if self.learner.ignores_repeats:
            return self.learner.fit(np.unique(train), held).scores
        # A row drawn twice must be two rows to the learner.
        drawn = self.job.take(np.concatenate([train, held]))
        learner = self.family.learner(drawn)
        places = np.arange(len(drawn))
        return learner.fit(places[: len(train)], places[len(train) :]).scores

    def _raw_scores_will_do(self) -> bool:
        return self.metric != "log-loss" and not self.job.multi_label and not self.family.needs_calibration

    def _outcome(self, rows: np.ndarray, scores: np.ndarray) -> Outcome:
        if len(rows) < FEWEST_CALIBRATED_ROWS or self._raw_scores_will_do():
            return plain_rule(self.job).outcome(self.job.targets.labels[rows], scores.astype(float))
        return self._calibrated_outcome(rows, scores)

    def _calibrated_outcome(self, rows: np.ndarray, scores: np.ndarray) -> Outcome:
        """Calibrate and decide each half of the rows by what was fitted to the other."""
        truth = self.job.targets.labels[rows]
        logits = np.zeros(scores.shape)
        predicted = np.zeros_like(truth)
        first_half = np.random.default_rng(self.job.seed).permutation(len(rows)) % 2 == 0
        for half in (first_half, ~first_half):
            other = ~half
            calibrated = calibrate_alone(scores[other], self.job, rows[other]).logits(lambda _: scores)
            rule = fit_rule(self.metric, calibrated[other], truth[other])
            logits[half] = calibrated[half]
            predicted[half] = rule.decide(calibrated[half])
        return replace(plain_rule(self.job).outcome(truth, logits), predicted=predicted)


def _too_few_texts() -> InputError:
    return InputError(
        "Too few rows are unrelated to each other for this method.", "Add different texts, or check --group."
    )


def _duration(seconds: float) -> str:
    if seconds < 2 * 60:
        return f"{seconds:.0f} s"
    if seconds < 2 * 3600:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h"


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
    _require_sound_options(method, folds, rounds, validation_part, seed)
    source = source_of(data, reading, "validate", unused=["time"])
    data = source if isinstance(source, Dataset) else read_request(source)
    data.require_trainable()
    if not can_be_scored(data):
        raise InputError(
            f"Only rows that were drawn at random can give a score, and there are {data.count_of(Origin.RANDOM)}.",
            "Draw some with predict --to-label 100 --random, and label them.",
        )
    for line in data.blocks():
        say(str(line))
    validator = _validator_for(data, family, settings or {}, metric, seed)

    if method == "holdout":
        found, details = _holdout(validator, validation_part)
    elif method == "kfold":
        found, details = _kfold(validator, folds)
    elif method == "leave-one-out":
        found, details = _leave_one_out(validator)
    elif method == "jackknife":
        found, details = _jackknife(validator)
    else:
        found, details = _bootstrap(validator, rounds)

    truth = validator.job.targets.labels[validator.is_evidence]
    baseline = commonest_guess(truth, len(data.classes)).measure(validator.metric)
    return Validation(method, validator.family.describe(), found, validator.fits, baseline, details)


def _require_sound_options(method: str, folds: int, rounds: int, validation_part: bool, seed: int) -> None:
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


def _validator_for(
    data: Dataset, family: str, settings: Mapping[str, Any], metric: str | None, seed: int
) -> _Validator:
    (candidate,), _ = line_up(data, [family], fast=False, settings=settings)
    job = job_for(data, FeatureStore(data.inputs), seed)
    metric = metric_named(metric or default_metric(data.multi_label))
    try:
        planned = candidate.family.planned(job, 1)
        validator = _Validator(planned[0], job, metric)
    except Skipped as error:
        raise InputError(f"{family} cannot be validated here: {error}.", "Choose another family.") from error
    if validator.learner.scorable_rows is not None and len(validator.learner.scorable_rows) < len(data):
        raise InputError(
            f"{family} would use only some of the rows.", "Validate on fewer, or raise its rows and scored_rows."
        )
    return validator


def _holdout(validator: _Validator, validation_part: bool) -> tuple[Estimate, dict[str, float]]:
    job = validator.job
    tenth = assign_folds(job.targets.labels, job.relations.groups, 10, job.seed)
    if validation_part:
        is_test = np.isin(tenth, TEST_TENTHS_BESIDE_VALIDATION)
        is_held = is_test | np.isin(tenth, VALIDATION_TENTHS)
    else:
        is_test = np.isin(tenth, TEST_TENTHS)
        is_held = is_test
    if not (is_test & validator.is_evidence).any():
        raise _too_few_texts()

    split = (np.flatnonzero(~is_held), np.flatnonzero(is_held))
    rows, outcome = validator.held_out([split], count=1)
    in_test = is_test[rows]
    details = {}
    if not in_test.all():
        details["validation_part"] = outcome.take(~in_test).measure(validator.metric)
    return estimate(validator.metric, outcome.take(in_test)), details


def _each_in_turn(validator: _Validator, fold_of_row: np.ndarray) -> tuple[np.ndarray, Outcome]:
    """Hold out each fold. Return the fold of each row of the evidence, and their outcome.

    A fold that holds nothing but copies of other folds' texts may have no evidence.
    """
    count = len(np.unique(fold_of_row))
    rows, outcome = validator.held_out(resampling.by_folds(fold_of_row), count)
    return fold_of_row[rows], replace(outcome, stand_ins=IN_TURN)


def _kfold(validator: _Validator, count: int) -> tuple[Estimate, dict[str, float]]:
    job = validator.job
    metric = validator.metric
    fold_of_row = assign_folds(job.targets.labels, job.relations.groups, count, job.seed)
    folds, outcome = _each_in_turn(validator, fold_of_row)
    details = {f"fold_{fold + 1}": outcome.take(folds == fold).measure(metric) for fold in np.unique(folds)}
    return estimate(metric, outcome), details


def _leave_one_out(validator: _Validator) -> tuple[Estimate, dict[str, float]]:
    _, outcome = _each_in_turn(validator, validator.job.relations.groups)
    return estimate(validator.metric, outcome), {}


def _jackknife(validator: _Validator) -> tuple[Estimate, dict[str, float]]:
    metric = validator.metric
    groups, outcome = _each_in_turn(validator, validator.job.relations.groups)
    whole = outcome.measure(metric)
    without_each = np.array([outcome.take(groups != group).measure(metric) for group in np.unique(groups)])
    value, error = resampling.jackknife(whole, without_each)
    # Taking off the bias can carry a score beyond its possible values.
    if metric != "log-loss":
        value = min(1.0, value)
    value = max(0.0, value)
    uncertainty = Uncertainty(error, len(outcome), effective_draws(groups))
    details = {"bias": whole - value, "standard_error": error}
    return interval(metric, value, [uncertainty], IN_TURN), details


def _bootstrap(validator: _Validator, rounds: int) -> tuple[Estimate, dict[str, float]]:
    job = validator.job
    apparent = validator.apparent_score()
    splits = resampling.bootstrap_splits(job.relations.groups, rounds, job.seed)
    _, outcome = validator.held_out(splits, rounds)
    found = estimate(validator.metric, outcome)
    details = {"out_of_bag": found.value, "apparent": apparent, ".632": resampling.point_632(apparent, found.value)}
    return found, details
