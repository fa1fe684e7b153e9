"""`train`: from files or a Dataset to a Model."""

import contextlib
import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

from tellwhich.base.display import quantity
from tellwhich.base.errors import InputError, listing
from tellwhich.base.files import PathLike
from tellwhich.base.progress import say
from tellwhich.base.workers import Disk, Workers
from tellwhich.data.columns import Columns
from tellwhich.data.dataset import Dataset
from tellwhich.data.shards import Shard, Shards, deal_into_shards
from tellwhich.evaluation.metrics import metric_named
from tellwhich.families import family_named
from tellwhich.model.classifier import Model, load
from tellwhich.model.record import Plan, Record
from tellwhich.search.distilling import run_distilling
from tellwhich.search.options import Options
from tellwhich.search.run import TrainedModel, run_training
from tellwhich.workflow.drift import record_with_drift, split_by_time
from tellwhich.workflow.gathering.extras import Extras
from tellwhich.workflow.gathering.files import Gathering, gather
from tellwhich.workflow.sources import Data, source_of

DEFAULT_BUDGET_SECONDS = 120
DRIFT_SHARE = 0.45  # Of the budget, for the second model that `time` asks for, which has four fifths of the rows.


def train(
    data: Data,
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
    classes: Any = None,
    unlabelled: Any = None,
    multi_label: bool = False,
    distil: bool = False,
    clean: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    **reading: Any,
) -> TrainedModel:
    """Return the best model that `budget` seconds allow: 120, or no limit for `fast` or a named `family`.

    `data` is a Dataset, or a table or files to read with `read`'s keywords. Files may be larger than memory.
    `classes` are names, a mapping from names to descriptions, or a table of both; with them no row needs a label.
    `unlabelled` is more texts to learn from: a list, a table or files. With `distil`, a fast model learns from the
    full one's labels for those.
    """
    started = time.time()
    families = (family,) if isinstance(family, str) else tuple(family or ())
    settings = {**(settings or {}), **({"encoder": str(encoder)} if encoder else {})}
    if budget is not None and not budget > 0:
        raise InputError(f"A budget of {budget} seconds leaves no time.", "Give a number above zero.")
    if seed is not None and not 0 <= seed < 2**32:
        raise InputError(f"The seed cannot be {seed}.", "Give a whole number from 0 to 4294967295.")
    if distil and fast:
        raise InputError("--distil makes a fast model from the full one, which --fast would skip.", "Leave out --fast.")
    if plan is None:
        unlimited = (families or fast) and not tune
        budget = budget or (math.inf if unlimited else DEFAULT_BUDGET_SECONDS)
        metric = "auto" if metric in (None, "auto") else metric_named(str(metric))
        options = Options(budget, fast, families, settings, tune, metric, seed or 0, cache, distil=distil)
    elif budget or fast or families or settings or tune or metric:
        raise InputError("A plan already fixes the families, settings, metric and time.", "Leave those options out.")
    else:
        options = _options_of_plan(plan if isinstance(plan, Model) else load(plan), seed, cache)
        options = replace(options, distil=distil or options.distil)
    source = source_of(data, {**reading, "clean": clean}, "train")
    gathering = gather(source, Extras.of(classes, unlabelled, multi_label), options.columns, options.clean)
    return _train(gathering, options, started, workers, scheduler)


def _options_of_plan(earlier: Model, seed: int | None, cache: bool) -> Options:
    plan = _replayed(earlier.record)
    seed = plan.seed if seed is None else seed
    options = Options(metric=plan.metric, seed=seed, cache=cache, plan=plan, distil=plan.distil)
    return replace(options, columns=earlier.columns, clean=earlier.clean)


def _replayed(record: Record) -> Plan:
    """Return a model's plan without the settings that merely fitted the size of its data."""
    steps = [
        replace(step, settings=asdict(family_named(step.family, step.settings).replayed(record.rows)))
        for step in record.plan.steps
    ]
    return replace(record.plan, steps=tuple(steps))


def _train(
    gathering: Gathering, options: Options, started: float, workers: int | None, scheduler: str | None
) -> TrainedModel:
    data, remainder = gathering.data(), gathering.remainder
    if options.columns:
        _require_as_planned(data, options.columns)
    data.require_trainable()
    _announce(data)
    if options.distil and (remainder or workers or scheduler):
        raise InputError("--distil works in memory, on one machine.", "Leave it out, or give fewer labelled rows.")
    by_time = None if data.rows.times is None else split_by_time(data.rows.times)
    if by_time:
        options = replace(options, reserved_share=DRIFT_SHARE)
    with contextlib.ExitStack() as stack:
        cluster: Workers | None = None
        if workers or scheduler:
            from tellwhich.base.cluster import connect

            cluster = stack.enter_context(connect(workers, scheduler))
        shards = Shards(cluster, Shard.of(data)) if cluster else None
        if remainder:
            disk = stack.enter_context(contextlib.closing(Disk()))
            rest = deal_into_shards(remainder, disk, cluster or disk, options.seed)
            data = gathering.data(remainder.sample_of_the_whole())
            shards = Shards(cluster or disk, Shard.of(data), rest)
            started = time.time()  # The budget is for what follows the reading.
        if options.distil:
            model = run_distilling(data, options, started)
        else:
            model = run_training(data, options, started, shards, cluster)
    if not by_time:
        return model
    return replace(model, record=record_with_drift(model, *by_time))


def _announce(data: Dataset) -> None:
    """Name the columns before the time is spent, so that a wrong choice can be stopped."""
    account = data.account
    if account.warning:
        say(account.warning)
    if not len(data):
        say(f"Matching {quantity(len(data.unlabelled_rows), 'text')} to {listing(data.classes, 6)}.")
        return
    opening = f"Training on {quantity(account.rows_read if account.sampled else len(data), 'row')}"
    if account.reasons:
        opening += f", to tell {listing(account.columns.label, 3)} from {listing(account.columns.text)}"
    say(f"{opening}.")


def _require_as_planned(data: Dataset, planned: Columns) -> None:
    lacking = [] if data.inputs.features else list(planned.features)
    if planned.pair and data.inputs.pairs is None:
        lacking.append(planned.pair)
    if planned.group and data.rows.groups is None:
        lacking.append(planned.group)
    if lacking:
        raise InputError(
            f"The plan also used {listing(lacking)}, which {data.account.name} lacks.",
            "Add that, name what stands for it with --feature, --pair or --group, or train without the plan.",
        )
