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
from tellwhich.model.record import Record
from tellwhich.search.run import Options, TrainedModel, run_training

FEWEST_DATED_ROWS = 10


def split_by_time(times: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return the older rows and the newest fifth. Rows of one moment stay together, and undated ones are in neither."""
    when = moments(times)
    dated = np.sort(when[~np.isnan(when)])
    if len(dated) < FEWEST_DATED_ROWS or dated[0] == dated[-1]:
        raise InputError("The time column has too few different times to split by.", "Check it, or leave out --time.")
    cut = max(dated[len(dated) * 4 // 5], dated[dated > dated[0]][0])
    return np.flatnonzero(when < cut), np.flatnonzero(when >= cut)


def record_with_drift(model: TrainedModel, older: np.ndarray, newest: np.ndarray) -> Record:
    """Return the record of a model fresh from training, with the score on the newest rows or the reason for none."""
    record, data, relations = model.record, model.run.data, model.run.job.relations
    if undated := len(data) - len(older) - len(newest):
        note = f"The test by time leaves out {quantity(undated, 'undated row')}."
        record = replace(record, notes=(*record.notes, note))
    new = relations.unrelated(newest, to=older)
    related = "repeat an older text" if data.rows.groups is None else "repeat an older text or belong to an older group"
    left_out = f"Of the newest {quantity(len(newest), 'row')}, {len(newest) - len(new):,} {related}"
    if len(new) < min(FEWEST_DATED_ROWS, len(newest) / 2):
        return replace(record, notes=(*record.notes, f"{left_out}, which leaves too few to score."))
    notes = (f"{left_out}, and were not scored.",) if len(new) < len(newest) else ()

    say("Training again on the older rows alone, to score the newest fifth.")
    # The newest rows take no part in choosing this second model, but the plan that fitted the budget is kept.
    plan = replace(record.plan, metric=model.estimate.metric)
    try:
        rehearsal = run_training(
            data.take(older),
            Options(metric=plan.metric, seed=plan.seed, cache=model.run.options.cache, plan=plan),
            time.time(),
        )
    except InputError as error:
        return replace(record, notes=(*record.notes, f"The older rows alone give no model to score. {error}"))
    rows = new[relations.one_per_text(new)]
    scored = data.take(rows)
    found = rehearsal.predictions(scored.inputs)
    outcome = Outcome(
        scored.targets().labels, found.decided, len(data.classes), found.probabilities, relations.groupings(rows)
    )
    return replace(record, newest=estimate(plan.metric, outcome), notes=(*record.notes, *notes))
