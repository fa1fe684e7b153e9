"""Settings are the fields of frozen dataclasses. This reads them from `--set` and checks them."""

import dataclasses
import math
import typing
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar

from tellwhich.base.errors import InputError, listing

T = TypeVar("T")
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def setting_names(holder: Any) -> list[str]:
    return [field.name for field in dataclasses.fields(holder)]


def changed_settings(holder: Any) -> dict[str, Any]:
    """Return the settings that differ from their defaults."""
    values = ((field, getattr(holder, field.name)) for field in dataclasses.fields(holder))
    return {field.name: value for field, value in values if value != field.default}


def with_settings(holder: T, settings: Mapping[str, Any]) -> T:
    """Return a copy with those of the settings that it has, each given as its own type or as text."""
    kinds = typing.get_type_hints(type(holder)) if settings else {}
    own = {name: _parse(name, value, kinds[name]) for name, value in settings.items() if name in setting_names(holder)}
    return dataclasses.replace(holder, **own) if own else holder  # type: ignore[type-var]


def _parse(name: str, value: Any, kind: Any) -> Any:
    choices = typing.get_args(kind)
    try:
        if typing.get_origin(kind) is Literal:
            expected = f"one of {listing(choices)}"
            return choices[choices.index(value)]
        if kind is bool:
            expected = "true or false"
            return _TRUTHS[str(value).lower()]
        if kind in (int, float):
            expected = "a whole number from 0 up" if kind is int else "a number from 0 up"
            number = kind(str(value))
            if not 0 <= number < math.inf:
                raise ValueError(value)
            return number
        if kind == tuple[int, int]:
            expected = "a range such as 1-2, up to 8, or 0 for none"
            ends = [int(end) for end in (value if isinstance(value, tuple | list) else str(value).split("-"))]
            if len(ends) > 2 or not (ends[-1] == ends[0] == 0 or 1 <= ends[0] <= ends[-1] <= 8):
                raise ValueError(value)
            return ends[0], ends[-1]
        if kind == tuple[str, ...]:
            expected = "words with commas between them, or @FILE for a UTF-8 file with one to a line"
            if isinstance(value, str):
                value = Path(value[1:]).read_text("utf-8-sig").splitlines() if value[:1] == "@" else value.split(",")
            return tuple(word.strip() for word in value if word.strip())
    except (ValueError, KeyError, OSError, TypeError) as error:
        raise InputError(f"The setting {name} cannot be {value!r}.", f"Give {expected}.") from error
    return str(value)


def require_within(holder: Any, **bounds: tuple[float, float]) -> None:
    for name, (low, high) in bounds.items():
        if not low <= getattr(holder, name) <= high:
            raise InputError(f"The setting {name} cannot be {getattr(holder, name)}.", f"Give {low:g} to {high:g}.")
