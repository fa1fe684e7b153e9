"""`train`: from files or a Dataset to a Model."""

import contextlib
import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from datetime import timedelta
from functools import partial
from typing import Any

from tellwhich.base.amounts import budget_seconds, max_megabytes
from tellwhich.base.deadline import Deadline
from tellwhich.base.display import quantity
from tellwhich.base.errors import InputError, listing
from tellwhich.base.files import PathLike
from tellwhich.base.progress import say
from tellwhich.base.workers import Disk, Workers
from tellwhich.data.columns import Columns
from tellwhich.data.dataset import Dataset
from tellwhich.data.renaming import renames_of
from tellwhich.data.shards import Shard, Shards, deal_into_shards
from tellwhich.evaluation.metrics import metric_named
from tellwhich.families import family_named
from tellwhich.model.archive import file_bytes
from tellwhich.model.classifier import AnyModel, Model, load
from tellwhich.model.joint import JointModel
from tellwhich.model.record import Plan, Record
from tellwhich.search.distilling import run_distilling
from tellwhich.search.nesting import joined
from tellwhich.search.options import Options
from tellwhich.search.room import too_large
from tellwhich.search.run import TrainedModel, run_training
from tellwhich.search.sharing import SharedRows
from tellwhich.workflow.by_time import record_with_newest, split_by_time
from tellwhich.workflow.gathering.extras import Extras
from tellwhich.workflow.gathering.files import Gathering
from tellwhich.workflow.gathering.label_columns import columns_to_train, require_old_names
from tellwhich.workflow.sources import Data, any_source_of

DEFAULT_BUDGET_SECONDS = 120
FURTHER_COLUMN_EFFORT = 0.25  # Of the first label column's time, since the embeddings serve them all.
LEAST_COLUMN_SECONDS = 0.1  # The first linear candidate finishes whatever the time.
LATER_COLUMN_BYTES = 5_000_000
# Of the budget, for the second model that `time` asks for, which has four fifths of the rows.
SECOND_MODEL_SHARE = 0.45


def train(
    data: Data,
    *,
    budget: float | str | timedelta | None = None,
    max_size: float | str | None = None,
    fast: bool = False,
    family: str | Sequence[str] | None = None,
    settings: Mapping[str, Any] | None = None,
    tune: bool = False,
    encoder: PathLike | None = None,
    metric: str | None = None,
    seed: int | None = None,
    plan: AnyModel | PathLike | None = None,
    cache: bool = True,
    classes: Any = None,
    unlabelled: Any = None,
    multi_label: bool = False,
    distil: bool = False,
    rename: Any = None,
    clean: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    **reading: Any,
) -> Any:
    """Return the best Model that `budget` seconds allow: 120, or no limit for `fast` or a named `family`.

    `data` is a Dataset, or a table or files to read with `read`'s keywords. Files may be larger than memory.
    `classes` are names, a mapping from names to descriptions, or a table of both; with them no row needs a label.
    `unlabelled` is more texts to learn from: a list, a table or files. With `distil`, a fast model learns from the
    full one's labels for those. `rename` maps old names of classes to new ones. Several `label` columns that are not
    of 0 and 1 give a JointModel. `max_size` is the most megabytes that the saved file may take. It and `budget`
    may have a unit, as in "500kB" or "10min".
    """
    started = time.time()
    families = (family,) if isinstance(family, str) else tuple(family or ())
    settings = {**(settings or {}), **({"encoder": str(encoder)} if encoder else {})}
    asked_seconds = None if budget is None else budget_seconds(budget)
    most_megabytes = None if max_size is None else max_megabytes(max_size)
    if seed is not None and not 0 <= seed < 2**32:
        raise InputError(f"The seed cannot be {seed}.", "Give a whole number from 0 to 4294967295.")
    if distil and fast:
        raise InputError("--distil makes a fast model from the full one, which --fast would skip.", "Leave out --fast.")
    if plan is not None and (budget or fast or families or settings or tune or metric):
        raise InputError("A plan already fixes the families, settings, metric and time.", "Leave those options out.")
    earlier = plan if plan is None or isinstance(plan, AnyModel) else load(plan)
    columns = columns_to_train(any_source_of(data, {**reading, "clean": clean}, "train"), earlier)
    if len(columns) > 1 and (classes is not None or multi_label or reading.get("guesses")):
        raise InputError(
            "--classes, --multi-label and --guesses are about one label column, and there are several.",
            "Leave them out, or train a model for each column.",
        )

    def options_for(planned: Model | None) -> Options:
        if planned:
            options = _options_of_plan(planned, seed, cache, most_megabytes)
            return replace(options, distil=distil or options.distil)
        is_unlimited = (families or fast) and not tune
        seconds = asked_seconds or (math.inf if is_unlimited else DEFAULT_BUDGET_SECONDS * _effort(len(columns)))
        asked_metric = "auto" if metric in (None, "auto") else metric_named(str(metric))
        options = Options(seconds, fast, families, settings, tune, asked_metric, seed or 0, cache)
        return replace(options, distil=distil, max_size=most_megabytes)

    options = [options_for(column.planned) for column in columns]
    renames, extras = renames_of(rename), Extras.of(classes, unlabelled, multi_label)
    gatherings = [column.gathered(extras, renames) for column in columns]
    datasets = [gathering.data() for gathering in gatherings]
    require_old_names(renames, columns, datasets, extras.class_names)
    for column, own in zip(columns, datasets, strict=True):
        if column.planned:
            _require_as_planned(own, column.planned.columns)
        own.require_trainable()
    runs = [
        partial(_train, gathering, own, workers=workers, scheduler=scheduler)
        for gathering, own in zip(gatherings, datasets, strict=True)
    ]
    model: AnyModel
    if len(runs) == 1:
        model = runs[0](options[0], started)
    else:
        model = _train_jointly(runs, datasets, options, started, may_share=not (workers or scheduler))
    if options[0].max_size and (size_bytes := file_bytes(model.as_saved())) > options[0].most_bytes:
        raise too_large(size_bytes, options[0].most_bytes)
    return model


def _effort(columns: int) -> float:
    return 1 + FURTHER_COLUMN_EFFORT * (columns - 1)


def _train_jointly(
    runs: Sequence[Callable[[Options, float], TrainedModel]],
    datasets: list[Dataset],
    options: list[Options],
    started: float,
    may_share: bool,
) -> JointModel:
    """The column with the most classes goes first. It embeds the rows, and so has most of the time."""
    shared = SharedRows.of(datasets, options[0].seed)
    ending = Deadline(started + options[0].budget_seconds)
    models: dict[int, TrainedModel] = {}
    for place in sorted(range(len(runs)), key=lambda own: (shared.column(own) is None, -len(datasets[own].classes))):
        columns_left = len(runs) - len(models)
        seconds = max(ending.seconds_left, LEAST_COLUMN_SECONDS) / (columns_left if models else _effort(columns_left))
        own = replace(options[place], budget_seconds=seconds, shared=shared.column(place) if may_share else None)
        model = runs[place](_with_room_shared(own, list(models.values()), columns_left - 1), time.time())
        # What was shared would hold far more memory than the model does.
        run = model.run and replace(model.run, options=options[place])
        models[place] = replace(model, options=options[place], run=run)
    return joined([models[place] for place in range(len(runs))], shared.places)


def _with_room_shared(options: Options, earlier: list[TrainedModel], later_columns: int) -> Options:
    """All the columns' models go in one file. Each later one is kept an equal part of it, or enough for n-grams."""
    columns = len(earlier) + 1 + later_columns
    reserved_bytes = later_columns * min(options.most_bytes / columns, LATER_COLUMN_BYTES)
    return replace(options, beside=tuple(model.as_saved() for model in earlier), reserved_bytes=reserved_bytes)


def _options_of_plan(earlier: Model, seed: int | None, cache: bool, max_size: float | None) -> Options:
    plan = _replayed(earlier.record)
    seed = plan.seed if seed is None else seed
    if max_size and plan.max_size and max_size > plan.max_size:
        say(f"The plan has only what fitted in {plan.max_size:g} MB. To make use of more room, train without it.")
    max_size = max_size or plan.max_size
    return Options(metric=plan.metric, seed=seed, cache=cache, plan=plan, distil=plan.distil, max_size=max_size)


def _replayed(record: Record) -> Plan:
    """Return a model's plan without the settings that merely fitted the size of its data."""
    steps = [
        replace(step, settings=asdict(family_named(step.family, step.settings).replayed(record.rows)))
        for step in record.plan.steps
    ]
    return replace(record.plan, steps=tuple(steps))


def _train(
    gathering: Gathering, data: Dataset, options: Options, started: float, workers: int | None, scheduler: str | None
) -> TrainedModel:
    remainder = gathering.remainder
    _announce(data)
    if options.distil and (remainder or workers or scheduler):
        raise InputError("--distil works in memory, on one machine.", "Leave it out, or give fewer labelled rows.")
    by_time = None if data.rows.times is None else split_by_time(data.rows.times)
    if by_time:
        options = replace(options, reserved_share=SECOND_MODEL_SHARE)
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
    model = replace(model, record=replace(model.record, plan=replace(model.record.plan, max_size=options.max_size)))
    if not by_time:
        return model
    return replace(model, record=record_with_newest(model, *by_time))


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
