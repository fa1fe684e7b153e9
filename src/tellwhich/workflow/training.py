"""`train`: from files or a Dataset to a Model."""

import contextlib
import math
import time as clock
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tellwhich.data.dataset import Dataset
from tellwhich.data.reading import Request, read_request
from tellwhich.data.times import moments
from tellwhich.errors import InputError
from tellwhich.evaluation.intervals import estimate
from tellwhich.evaluation.metrics import Outcome, metric_named
from tellwhich.features.shards import Shards, spill
from tellwhich.files import PathLike
from tellwhich.model.classifier import Model, load
from tellwhich.progress import say
from tellwhich.search.run import Options, run
from tellwhich.summary import counted
from tellwhich.workers import Disk, Workers

DEFAULT_BUDGET_SECONDS = 120
FEWEST_DATED_ROWS = 10


def options_from(
    budget: float | None = None,
    fast: bool = False,
    family: str | Sequence[str] | None = None,
    settings: Mapping[str, Any] | None = None,
    tune: bool = False,
    encoder: PathLike | None = None,
    metric: str | None = None,
    seed: int | None = None,
    plan: Model | PathLike | None = None,
    cache: bool = True,
) -> Options:
    families = (family,) if isinstance(family, str) else tuple(family or ())
    settings = {**(settings or {}), **({"encoder": str(encoder)} if encoder else {})}
    if budget is not None and not budget > 0:
        raise InputError(f"A budget of {budget} seconds leaves no time.", "Give a number above zero.")
    if seed is not None and not 0 <= seed < 2**32:
        raise InputError(f"The seed cannot be {seed}.", "Give a whole number from 0 to 4294967295.")
    if plan is not None:
        if budget or fast or families or settings or tune or metric:
            raise InputError(
                "A plan already fixes the families, settings, metric and time.", "Leave those options out."
            )
        steps = (plan if isinstance(plan, Model) else load(plan)).record.plan
        return Options(metric=steps.metric, seed=steps.seed if seed is None else seed, cache=cache, plan=steps)
    if budget is None:
        budget = math.inf if (families or fast) and not tune else DEFAULT_BUDGET_SECONDS
    metric = "auto" if metric in (None, "auto") else metric_named(str(metric))
    return Options(budget, fast, families, settings, tune, metric, seed or 0, cache)


def train(
    data: Dataset | PathLike | Sequence[PathLike],
    *,
    budget: float | None = None,
    fast: bool = False,
    family: str | Sequence[str] | None = None,
    settings: Mapping[str, Any] | None = None,
    tune: bool = False,
    encoder: PathLike | None = None,
    metric: str | None = None,
    seed: int | None = None,
    plan: Model | PathLike | None = None,
    cache: bool = True,
    clean: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    **reading: Any,
) -> Model:
    """Return the best model that `budget` seconds allow: 120, or no limit for `fast` or a named `family`.

    `data` is a Dataset, or files to read with `read`'s keywords, which may then be larger than memory.
    """
    started = clock.time()
    options = options_from(budget, fast, family, settings, tune, encoder, metric, seed, plan, cache)
    if isinstance(data, Dataset):
        if reading:
            raise InputError(f"{next(iter(reading))!r} is not an option for training on a Dataset.", "See help(train).")
        source: Dataset | Request = data.with_inputs(data.inputs.cleaned(clean))
    else:
        source = Request.of(data, clean=clean, **reading)
    return train_from(source, options, started, workers, scheduler)


def train_from(
    source: Dataset | Request,
    options: Options,
    started: float,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Model:
    data = source if isinstance(source, Dataset) else read_request(source, may_sample=True)
    data.require_trainable()
    say(f"Training on {counted(data.rows_read if data.sampled else len(data), 'row')}.")
    newest = _newest_fifth(data)
    if newest is not None:
        # The second model repeats the first one's plan, quickly if its embeddings are cached.
        options = replace(options, budget_seconds=(0.75 if options.cache else 0.55) * options.budget_seconds)
    with contextlib.ExitStack() as stack:
        cluster: Workers | None = None
        if workers or scheduler:
            from tellwhich.cluster import connect

            cluster = stack.enter_context(connect(workers, scheduler))
        shards = Shards(cluster, data) if cluster else None
        if data.sampled and isinstance(source, Request):
            disk = stack.enter_context(contextlib.closing(Disk()))
            shards, started = spill(source, data, disk, cluster or disk, options.seed), clock.time()
        model = run(data, options, started, shards, cluster)
    return model if newest is None else _with_drift(model, data, newest, options)


def _newest_fifth(data: Dataset) -> tuple[np.ndarray, np.ndarray] | None:
    """Return the older rows and the newest fifth. Rows of one moment stay together, and undated ones are in neither."""
    if data.times is None:
        return None
    when = moments(data.times)
    dated = np.sort(when[~np.isnan(when)])
    if len(dated) < FEWEST_DATED_ROWS or dated[0] == dated[-1]:
        raise InputError("The time column has too few different times to split by.", "Check it, or leave out --time.")
    cut = max(dated[len(dated) * 4 // 5], dated[dated > dated[0]][0])
    return np.flatnonzero(when < cut), np.flatnonzero(when >= cut)


def _with_drift(model: Model, data: Dataset, split: tuple[np.ndarray, np.ndarray], options: Options) -> Model:
    say("Training again on the older rows alone, to score the newest fifth.")
    older, newest = map(data.take, split)
    # The newest rows take no part in choosing this second model, but the plan that fitted the budget is kept.
    plan = replace(model.record.plan, metric=model.estimate.metric)
    rehearsal = run(older, Options(metric=plan.metric, seed=options.seed, cache=options.cache, plan=plan), clock.time())
    predicted, probabilities, _ = rehearsal.assess(newest.inputs)
    outcome = Outcome(newest.targets(), predicted, len(data.classes), probabilities)
    dated = replace(model, record=replace(model.record, newest=estimate(model.estimate.metric, outcome)))
    object.__setattr__(dated, "training", model.training)
    return dated
