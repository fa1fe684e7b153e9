"""`--time`: how well a model of the older rows does on the newest."""

import time
from dataclasses import replace

import numpy as np

from tellwhich.base.display import quantity
from tellwhich.base.errors import InputError
from tellwhich.base.progress import say
from tellwhich.data.times import moments
from tellwhich.evaluation.intervals import estimate
from tellwhich.evaluation.metrics import Outcome
from tellwhich.model.classifier import Model
from tellwhich.model.record import Record
from tellwhich.search.distilling import run_distilling
from tellwhich.search.options import Options
from tellwhich.search.run import Run, TrainedModel, run_training

FEWEST_DATED_ROWS = 10
FEWEST_SCORED_ROWS = 10  # Unless that is over half of the newest rows.


def split_by_time(times: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return the older rows and the newest fifth. Rows of one moment stay together, and undated ones are in neither."""
    when = moments(times)
    dated = np.sort(when[~np.isnan(when)])
    if len(dated) < FEWEST_DATED_ROWS or dated[0] == dated[-1]:
        raise InputError("The time column has too few different times to split by.", "Check it, or leave out --time.")
    start_of_newest_fifth = dated[len(dated) * 4 // 5]
    second_moment = dated[dated > dated[0]][0]  # Cutting no earlier leaves some older rows.
    cut = max(start_of_newest_fifth, second_moment)
    return np.flatnonzero(when < cut), np.flatnonzero(when >= cut)


def record_with_newest(model: TrainedModel, older: np.ndarray, newest: np.ndarray) -> Record:
    """Return the record of a model fresh from training, with the score on the newest rows or the reason for none."""
    record = model.record
    run = model.run
    if run is None:
        return _with_note(record, "The test by time needs rows that were drawn at random.")
    if undated := len(run.data) - len(older) - len(newest):
        record = _with_note(record, f"The test by time leaves out {quantity(undated, 'undated row')}.")
    newest = run.job.targets.may_score(newest)
    if not len(newest):
        return _with_note(record, "None of the newest rows was drawn at random, so there is no test by time.")
    new = run.job.relations.unrelated(newest, to=older)
    left_out = _on_related_rows(run, len(newest), len(newest) - len(new))
    if len(new) < min(FEWEST_SCORED_ROWS, len(newest) / 2):
        return _with_note(record, f"{left_out}, which leaves too few to score.")

    say("Training again on the older rows alone, to score the newest fifth.")
    # The newest rows take no part in choosing this second model, but the plan that fitted the budget is kept.
    plan = replace(record.plan, metric=model.metric)
    options = Options(metric=plan.metric, seed=plan.seed, cache=run.options.cache, plan=plan, max_size=plan.max_size)
    older_data = run.data.take(older).with_unlabelled(run.data.unlabelled_rows)
    try:
        older_model = (run_distilling if plan.distil else run_training)(older_data, options, time.time())
    except InputError as error:
        return _with_note(record, f"The older rows alone give no model to score. {error}")
    if len(new) < len(newest):
        record = _with_note(record, f"{left_out}, and were not scored.")
    return replace(record, newest=estimate(plan.metric, _outcome(older_model, run, new)))


def _with_note(record: Record, note: str) -> Record:
    return replace(record, notes=(*record.notes, note))


def _on_related_rows(run: Run, newest_rows: int, related_rows: int) -> str:
    opening = f"Of the newest {quantity(newest_rows, 'row')}, {related_rows:,} repeat an older text"
    if run.data.rows.groups is None:
        return opening
    return f"{opening} or belong to an older group"


def _outcome(model: Model, run: Run, rows: np.ndarray) -> Outcome:
    """Return a model's outcome on some of a run's rows, with only one of each set of near-duplicates."""
    relations = run.job.relations
    evidence = rows[relations.one_per_text(rows)]
    scored = run.data.take(evidence)
    found = model.predictions(scored.inputs)
    groupings = relations.groupings(evidence)
    return Outcome(scored.targets().labels, found.decided, len(run.data.classes), found.probabilities, groupings)
