"""Searching a family's settings with Optuna, on rows that the estimate will never use."""

import time
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from tellwhich.base.deadline import Deadline, Skipped
from tellwhich.base.errors import InputError, require_extra
from tellwhich.base.progress import say, status
from tellwhich.base.settings import setting_names, with_settings
from tellwhich.base.threads import in_threads
from tellwhich.base.workers import Workers
from tellwhich.evaluation.metrics import default_metric, merit
from tellwhich.families.neural.base import NeuralLearner
from tellwhich.families.protocol import Family, Job
from tellwhich.search.calibration import Calibrator
from tellwhich.search.contest import TOO_RELATED, Contest, Folds
from tellwhich.search.decisions import fit_rule
from tellwhich.search.lineup import Candidate

MOST_TRIALS = 60
TOP_K_SWEEP = (500, 2_000, 20_000, 100_000)
NAMED_SHARE, CONTEST_SHARE = 0.9, 0.4  # Of the time, for tuning: with named families, and in the default contest.
PLANNED_SHARE = 0.5  # A family is cut down until training it once takes this much of its tuning time, at most.
FINAL_TRIALS = 3  # A trial learns from three fifths of the rows, and the final two fits from nine fifths.
SPARE_SECONDS = 4  # An encoder does not start with much less.

Trials = list[dict[str, Any]]


def tune_entrants(
    entrants: list[Candidate], contest: Contest, metric: str, fixed: Collection[str]
) -> tuple[list[Candidate], Trials]:
    """Return the entrants, with the best settings found for those that are not optional, and every trial.

    The `fixed` settings stay as they are. Enough time is left to train the entrants; one that is too slow to be both
    tuned and trained is returned as it came, and the contest's notes say so.
    """
    require_extra("tune", "optuna")
    job = contest.job
    if contest.folds.count < 3:
        raise InputError("There are too few rows to tune on.", "Label more, or leave out --tune.")
    if metric == "auto":
        metric = default_metric(job.multi_label)
    required = [place for place, entrant in enumerate(entrants) if not entrant.optional]
    share = NAMED_SHARE if len(required) == len(entrants) else CONTEST_SHARE
    tuned = list(entrants)
    trials: Trials = []
    reserved_seconds = 0.0
    for turn, place in enumerate(required):
        family = entrants[place].family
        seconds = (job.deadline.seconds_left - reserved_seconds) * share / (len(required) - turn)
        try:
            tuner = Tuner(family, replace(job, deadline=Deadline.after(seconds)), contest, metric, fixed)
        except Skipped as reason:
            contest.notes.append(f"{family.name} was not tuned: {reason}.")
            reserved_seconds += seconds
            continue
        tuned[place] = replace(entrants[place], family=tuner.best())
        trials += tuner.trials
        if not tuner.finished():
            contest.notes.append(f"{family.name} was not tuned: no trial finished in the time.")
        # The contest gives each named family an equal part of what is left.
        reserved_seconds = max(reserved_seconds, len(required) * tuner.final_seconds())
    return tuned, trials


def score_settings(family: Family, job: Job, folds: Folds, held_out: list[int], metric: str) -> list[float] | None:
    """Return the score on each held-out fold, leaving fold 0 out of everything; or None if time ran out."""
    try:
        learner = family.learner(job)
        rows = np.arange(len(job)) if learner.rows is None else np.sort(learner.rows)
        rows = folds.split(job, rows, 0)[0]

        def score(fold: int) -> float:
            train, scored = folds.split(job, rows, fold)
            if not len(train) or not len(scored):
                raise Skipped(TOO_RELATED)
            scored = scored[job.relations.one_per_text(scored)]
            scores, truth = learner.fit(train, scored).scores, job.targets.labels[scored]
            calibrator = Calibrator({0: scores}, job.targets.values[scored], [1.0], job.softmax)
            logits = calibrator.fit([0])[0].logits(lambda _: scores)
            return fit_rule(metric, logits, truth).outcome(truth, logits).measure(metric)

        return in_threads(score, held_out, learner.threads)
    except Skipped:
        return None


class Tuner:
    """A trial is scored on one fold first, and on the others only if it is no worse there than the median."""

    def __init__(self, family: Family, job: Job, contest: Contest, metric: str, fixed: Collection[str]) -> None:
        """Raise `Skipped` if the job's deadline leaves no time for trials."""
        import optuna

        optuna.logging.set_verbosity(optuna.logging.WARNING)
        sampler = optuna.samplers.TPESampler(seed=job.seed, n_startup_trials=6)
        self.study = optuna.create_study(direction="maximize", sampler=sampler, pruner=optuna.pruners.MedianPruner(3))
        self.job, self.metric, self.fixed = replace(job, shards=None), metric, fixed
        self.folds: Folds = contest.folds
        self.workers: Workers | None = contest.workers
        if job.shards and family.streams and "select" not in fixed:
            family = with_settings(family, {"select": "frequency"})  # The only kind that the sharded fit can repeat.
        self.family, self.overhead_seconds = self._prepared(family)
        self.slowest_seconds = 0.0
        self.sweeps = "select" in setting_names(family) and "top_k" not in fixed
        self.queued: list[dict[str, Any]] = [{}, *({"top_k": top_k} for top_k in TOP_K_SWEEP if self.sweeps)]
        self.trials: Trials = []

    def _prepared(self, family: Family) -> tuple[Family, float]:
        """Return the family as it fits the time, and the seconds that training it will take beyond its fits."""
        started = time.perf_counter()
        planning = replace(self.job, deadline=Deadline.after(PLANNED_SHARE * self.job.deadline.seconds_left))
        family = family.planned(planning, 2)[0]
        if family.streams:
            return family, 0.0
        overhead_seconds = SPARE_SECONDS + time.perf_counter() - started  # The contest makes its own forecast.
        # Work that all trials share, such as embedding, is done now, so that it is not taken for a trial's cost.
        started = time.perf_counter()
        learner = family.learner(self.job)
        if self.workers:
            overhead_seconds += time.perf_counter() - started  # A worker has to repeat it.
        if isinstance(learner, NeuralLearner):
            overhead_seconds += learner.finishing_seconds
        return family, overhead_seconds

    def final_seconds(self) -> float:
        """Return about how long it will take to train with the settings that are found."""
        return self.overhead_seconds + FINAL_TRIALS * self.slowest_seconds

    def finished(self) -> Trials:
        return [trial for trial in self.trials if trial["score"] is not None]

    def best(self) -> Family:
        """Search until Ctrl-C or the job's deadline, less the time to train with what is found."""
        name, deadline = self.family.name, self.job.deadline
        try:
            while len(self.trials) < MOST_TRIALS:
                if deadline.seconds_left < self.slowest_seconds + self.final_seconds():
                    break
                status(f"Tuning {name}: {len(self.trials)} trials, {deadline.seconds_left:.0f} s left")
                self._round()
        except KeyboardInterrupt:
            pass
        except InputError as error:  # Such as settings that are too large for the GPU.
            if not self.finished():
                raise
            say(f"Stopped tuning {name} at a trial that failed. {error}")
        finished = self.finished()
        say(f"Tuned {name} in {len(self.trials)} trials, {len(self.trials) - len(finished)} of them pruned.")
        if not finished:
            return self.family
        return replace(self.family, **max(finished, key=lambda trial: merit(self.metric, trial["score"]))["settings"])

    def _scores(self, drawn: list[dict[str, Any]], folds: list[int]) -> list[list[float] | None]:
        seconds = self.job.deadline.seconds_left - self.final_seconds()
        if not self.slowest_seconds and not self.family.streams:
            seconds /= 2  # Should the first trial overrun, there must still be time to train.
        # A trial is never resumed, so a slow family keeps no checkpoints of it.
        job = replace(self.job, deadline=Deadline.after(seconds), cache=self.job.cache and not self.family.slow)
        families, rest = [replace(self.family, **own) for own in drawn], (self.folds, folds, self.metric)
        if self.workers is None or not folds:
            return [score_settings(family, job, *rest) if folds else [] for family in families]
        shared = self.workers.put(job)
        return [own.result() for own in [self.workers.submit(score_settings, f, shared, *rest) for f in families]]

    def _draw(self) -> tuple[Any, dict[str, Any]]:
        """Return Optuna's trial, and the settings to try.

        The defaults and the sweep come first, with no trial. Optuna samples jointly only the parameters that all its
        trials share, so a single trial without any would end that.
        """
        if self.queued:
            return None, self.queued.pop(0)
        trial = self.study.ask()
        return trial, {name: value for name, value in self.family.space(trial).items() if name not in self.fixed}

    def _promising(self, trial: Any, first: list[float] | None) -> bool:
        if first is None:
            return False
        if trial is None:
            return True
        trial.report(merit(self.metric, first[0]), 0)
        return not trial.should_prune()

    def _round(self) -> None:
        """Run as many trials as there are workers."""
        asked, drawn = zip(*(self._draw() for _ in range(self.workers.size if self.workers else 1)), strict=True)
        started = time.perf_counter()
        firsts = self._scores(list(drawn), [1])
        self.slowest_seconds = max(self.slowest_seconds, time.perf_counter() - started)
        going = [place for place, trial in enumerate(asked) if self._promising(trial, firsts[place])]
        later = [] if self.family.slow else list(range(2, self.folds.count))
        rest = dict(zip(going, self._scores([drawn[place] for place in going], later), strict=True))
        for place, first in enumerate(firsts):
            others = rest.get(place)
            score = None if first is None or others is None else float(np.mean(first + others))
            self._record(asked[place], drawn[place], score)

    def _record(self, trial: Any, settings: dict[str, Any], score: float | None) -> None:
        from optuna.trial import TrialState

        top_k = None
        if trial is None:
            top_k = settings.get("top_k", getattr(self.family, "top_k", 0)) if self.sweeps else None
        elif score is None:
            self.study.tell(trial, state=TrialState.PRUNED)
        else:
            self.study.tell(trial, merit(self.metric, score))
        self.trials.append(
            {"family": self.family.name, "settings": settings, "metric": self.metric, "score": score, "top_k": top_k}
        )
