"""The rows that a step works on, given as a Dataset, a table or files."""

from collections.abc import Collection, Mapping
from inspect import signature
from typing import Any

from tellwhich.base.errors import InputError, listing
from tellwhich.data.dataset import Dataset, Datasets
from tellwhich.data.finding import find_column
from tellwhich.data.reading import Readable, Request
from tellwhich.model.classifier import AnyModel

Data = Dataset | Datasets | Readable


def source_of(data: Data, reading: Mapping[str, Any], step: str, unused: Collection[str] = ()) -> Dataset | Request:
    """As `any_source_of`, for a step that takes one label column."""
    source = any_source_of(data, reading, step, unused)
    if isinstance(source, Datasets):
        raise InputError(f"{step} takes one label column.", f"Give it one, such as data[{next(iter(source))!r}].")
    return source


def any_source_of(
    data: Data, reading: Mapping[str, Any], step: str, unused: Collection[str] = ()
) -> Dataset | Datasets | Request:
    """Apply `read`'s keywords, and refuse any that would have no effect on this step."""
    if unknown := [name for name in reading if name not in signature(Request.of).parameters]:
        raise InputError(f"{step} has no option {unknown[0]!r}.", f"See help(tellwhich.{step}) for those that it has.")
    given = {name: value for name, value in reading.items() if value is not None and value != ()}
    if ignored := [name for name in given if name in unused]:
        raise InputError(f"{step} makes no use of {ignored[0]!r}.", "Leave it out.")
    if not isinstance(data, Dataset | Datasets):
        return Request.of(data, **reading)
    clean = given.pop("clean", None)
    if given:
        raise InputError(
            f"{next(iter(given))!r} is not an option for {step} on a Dataset, whose columns are already settled.",
            f"Give it to read, or give {step} the file. Dataset itself takes pairs=, features=, groups= and times=.",
        )
    if isinstance(data, Datasets):
        return Datasets({name: own.cleaned(clean) for name, own in data.items()})
    return data.cleaned(clean)


def asked_labels(model: AnyModel, named: tuple[str, ...]) -> list[tuple[str, ...]]:
    """Share out what `--label` names among a model's label columns: by their names, or else in their order."""
    columns = model.columns.label
    if not model.columns.separate:
        return [named]
    found = {find_column(name, columns): name for name in named if not name.isdecimal()}
    if None not in found and len(found) == len(named):
        return [(found[column],) if column in found else () for column in columns]
    if len(named) != len(columns):
        raise InputError(
            f"This model has the label columns {listing(columns)}, and --label names {listing(named)}.",
            "Give --label once for each, in that order.",
        )
    return [(name,) for name in named]
