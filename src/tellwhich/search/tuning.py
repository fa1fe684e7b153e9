"""Searching a family's settings with Optuna, on rows that the estimate will never use."""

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


def tune(
    family: Family, job: Job, folds: Folds, metric: str, fixed: Collection[str], workers: Workers | None
) -> tuple[Family, list[dict[str, Any]]]:
    """Return the best settings found by the job's deadline, less the time to train with them, and every trial.

    A trial is scored on one fold first, and on the others only if it is no worse there than the median.
    """
    require_extra("tune", "optuna")
    import optuna

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(seed=job.seed, n_startup_trials=6)
    study = optuna.create_study(direction="maximize", sampler=sampler, pruner=optuna.pruners.MedianPruner(3))
    later = [] if family.slow else list(range(2, folds.count))
    sweep = TOP_K_SWEEP if "select" in setting_names(family) and "top_k" not in fixed else ()
    queued: list[dict[str, Any]] = [{}, *({"top_k": top_k} for top_k in sweep)]
    trials: list[dict[str, Any]] = []
    slowest, deadline = 0.0, job.deadline

    def scores(families: list[Family], which: list[int]) -> list[list[float] | None]:
        timed = replace(job, deadline=Deadline(deadline.at - 2 * slowest), shards=None)
        if workers is None:
            return [score_settings(own, timed, folds.of_row, which, metric) for own in families]
        shared = workers.put(timed)
        return [
            h.result()
            for h in [workers.submit(score_settings, f, shared, folds.of_row, which, metric) for f in families]
        ]

    while len(trials) < MOST_TRIALS and deadline.seconds_left > 3.5 * slowest:
        status(f"Tuning {family.name}: {len(trials)} trials, {max(0, deadline.seconds_left):.0f} s left")
        asked = [study.ask() for _ in range(workers.size if workers else 1)]
        swept = [place < len(queued) for place in range(len(asked))]
        drawn = [queued.pop(0) if queued else family.space(trial) for trial in asked]
        drawn = [{name: value for name, value in own.items() if name not in fixed} for own in drawn]
        families, started = [replace(family, **own) for own in drawn], time.perf_counter()
        firsts = scores(families, [1])
        slowest = max(slowest, time.perf_counter() - started)
        for trial, first in zip(asked, firsts, strict=True):
            trial.report(merit(metric, first[0]) if first else -np.inf, 0)
        going = [p for p, trial in enumerate(asked) if firsts[p] and (swept[p] or not trial.should_prune())]
        rest = dict(
            zip(going, scores([families[p] for p in going], later) if later else [[]] * len(going), strict=True)
        )
        for place, trial in enumerate(asked):
            first, others = firsts[place], rest.get(place)
            score = None if first is None or others is None else float(np.mean(first + others))
            if score is None:
                study.tell(trial, state=optuna.trial.TrialState.PRUNED)
            else:
                study.tell(trial, merit(metric, score))
            top_k = getattr(families[place], "top_k", None) if swept[place] and sweep else None
            trials.append(
                {"family": family.name, "settings": drawn[place], "metric": metric, "score": score, "top_k": top_k}
            )
    finished = [trial for trial in trials if trial["score"] is not None]
    best = max(finished, key=lambda trial: merit(metric, trial["score"]))["settings"] if finished else {}
    say(f"Tuned {family.name} in {len(trials)} trials, of which {len(trials) - len(finished)} were pruned.")
    return replace(family, **best), trials
