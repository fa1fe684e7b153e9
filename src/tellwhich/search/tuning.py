"""Searching a family's settings with Optuna, on rows that the estimate will never use."""

import contextlib
import time
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from tellwhich.errors import require_extra
from tellwhich.evaluation.calibration import Calibrator
from tellwhich.evaluation.decisions import fit_rule
from tellwhich.evaluation.metrics import merit
from tellwhich.families.protocol import Deadline, Family, Job, Skipped
from tellwhich.machine import in_threads
from tellwhich.progress import say, status
from tellwhich.search.contest import Folds
from tellwhich.settings import setting_names
from tellwhich.workers import Workers

MOST_TRIALS = 60
TOP_K_SWEEP = (500, 2_000, 20_000, 100_000)


def score_settings(
    family: Family, job: Job, fold_of_row: np.ndarray, folds: list[int], metric: str
) -> list[float] | None:
    """Return the score on each of these folds, leaving fold 0 out of everything; or None if time ran out."""
    try:
        learner = family.learner(job)
        rows = np.arange(len(job.inputs)) if learner.rows is None else np.sort(learner.rows)
        rows = rows[fold_of_row[rows] != 0]

        def score(fold: int) -> float:
            scored = rows[fold_of_row[rows] == fold]
            scores, truth = learner.fit(rows[fold_of_row[rows] != fold], scored).scores, job.targets[scored]
            calibrator = Calibrator({0: scores}, job.members[scored], [1.0], job.softmax)
            logits = calibrator.fit([0])[0].logits(lambda _: scores)
            return fit_rule(metric, logits, truth).outcome(truth, logits).measure(metric)

        return in_threads(score, folds, learner.threads)
    except Skipped:
        return None


class Tuner:
    """A trial is scored on one fold first, and on the others only if it is no worse there than the median."""

    def __init__(
        self, family: Family, job: Job, folds: Folds, metric: str, fixed: Collection[str], workers: Workers | None
    ) -> None:
        require_extra("tune", "optuna")
        import optuna

        optuna.logging.set_verbosity(optuna.logging.WARNING)
        sampler = optuna.samplers.TPESampler(seed=job.seed, n_startup_trials=6)
        self.study = optuna.create_study(direction="maximize", sampler=sampler, pruner=optuna.pruners.MedianPruner(3))
        self.family, self.job, self.folds, self.metric, self.fixed = family, job, folds, metric, fixed
        self.workers, self.slowest_seconds = workers, 0.0
        self.sweeps = "select" in setting_names(family) and "top_k" not in fixed
        self.queued: list[dict[str, Any]] = [{}, *({"top_k": top_k} for top_k in TOP_K_SWEEP if self.sweeps)]
        self.trials: list[dict[str, Any]] = []

    def best(self) -> Family:
        """Search until Ctrl-C or the job's deadline, less the time to train with what is found."""
        deadline = self.job.deadline
        with contextlib.suppress(KeyboardInterrupt):
            while len(self.trials) < MOST_TRIALS and deadline.seconds_left > 3.5 * self.slowest_seconds:
                status(
                    f"Tuning {self.family.name}: {len(self.trials)} trials, {max(0, deadline.seconds_left):.0f} s left"
                )
                self._round()
        finished = [trial for trial in self.trials if trial["score"] is not None]
        say(
            f"Tuned {self.family.name} in {len(self.trials)} trials, {len(self.trials) - len(finished)} of them pruned."
        )
        best = max(finished, key=lambda trial: merit(self.metric, trial["score"]))["settings"] if finished else {}
        return replace(self.family, **best)

    def _scores(self, drawn: list[dict[str, Any]], folds: list[int]) -> list[list[float] | None]:
        job = replace(self.job, deadline=Deadline(self.job.deadline.at - 2 * self.slowest_seconds), shards=None)
        families, rest = [replace(self.family, **own) for own in drawn], (self.folds.of_row, folds, self.metric)
        if self.workers is None or not folds:
            return [score_settings(family, job, *rest) if folds else [] for family in families]
        shared = self.workers.put(job)
        return [own.result() for own in [self.workers.submit(score_settings, f, shared, *rest) for f in families]]

    def _round(self) -> None:
        from optuna.trial import TrialState

        asked = [self.study.ask() for _ in range(self.workers.size if self.workers else 1)]
        queued = len(self.queued)  # The first trials are the defaults and the sweep, which are never pruned.
        drawn = [self.queued.pop(0) if self.queued else self.family.space(trial) for trial in asked]
        drawn = [{name: value for name, value in own.items() if name not in self.fixed} for own in drawn]
        started = time.perf_counter()
        firsts = self._scores(drawn, [1])
        self.slowest_seconds = max(self.slowest_seconds, time.perf_counter() - started)
        for trial, first in zip(asked, firsts, strict=True):
            trial.report(merit(self.metric, first[0]) if first else -np.inf, 0)
        going = [
            place for place, own in enumerate(asked) if firsts[place] and (place < queued or not own.should_prune())
        ]
        later = [] if self.family.slow else list(range(2, self.folds.count))
        rest = dict(zip(going, self._scores([drawn[place] for place in going], later), strict=True))
        for place, (trial, settings, first) in enumerate(zip(asked, drawn, firsts, strict=True)):
            others = rest.get(place)
            score = None if first is None or others is None else float(np.mean(first + others))
            if score is None:
                self.study.tell(trial, state=TrialState.PRUNED)
            else:
                self.study.tell(trial, merit(self.metric, score))
            top_k = settings.get("top_k", getattr(self.family, "top_k", 0)) if self.sweeps and place < queued else None
            described = {"family": self.family.name, "settings": settings, "metric": self.metric}
            self.trials.append({**described, "score": score, "top_k": top_k})
