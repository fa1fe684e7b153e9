"""Settings are the fields of frozen dataclasses. This reads them from `--set` and checks them."""

import dataclasses
import math
import typing
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, Literal, TypeVar

from tellwhich.base.errors import InputError, listing

T = TypeVar("T")
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_HIGHEST_IN_RANGE = 8  # Ranges are lengths of n-grams.


def setting_names(holder: Any) -> list[str]:
    return [field.name for field in dataclasses.fields(holder)]


def changed_settings(holder: Any) -> dict[str, Any]:
    """Return the settings that differ from their defaults."""
    changed = {}
    for field in dataclasses.fields(holder):
        value = getattr(holder, field.name)
        if value != field.default:
            changed[field.name] = value
    return changed


def with_settings(holder: T, settings: Mapping[str, Any]) -> T:
    """Return a copy with those of the settings that it has, each given as its own type or as text."""
    kinds = typing.get_type_hints(type(holder)) if settings else {}
    own = {name: _parse(name, value, kinds[name]) for name, value in settings.items() if name in setting_names(holder)}
    return dataclasses.replace(holder, **own) if own else holder  # type: ignore[type-var]


@dataclasses.dataclass(frozen=True)
class _Parser:
    read: Callable[[Any], Any]
    expected: str  # Completes the remedy "Give ...".


def _parse(name: str, value: Any, kind: Any) -> Any:
    parser = _parser_for(kind)
    try:
        return parser.read(value)
    except (ValueError, KeyError, OSError, TypeError) as error:
        raise InputError(f"The setting {name} cannot be {value!r}.", f"Give {parser.expected}.") from error


def _parser_for(kind: Any) -> _Parser:
    if typing.get_origin(kind) is Literal:
        choices = typing.get_args(kind)
        return _Parser(partial(_choice, choices), f"one of {listing(choices)}")
    if kind is bool:
        return _Parser(_truth, "true or false")
    if kind is int:
        return _Parser(partial(_number, int), "a whole number from 0 up")
    if kind is float:
        return _Parser(partial(_number, float), "a number from 0 up")
    if kind == tuple[int, int]:
        return _Parser(_range, f"a range such as 1-2, up to {_HIGHEST_IN_RANGE}, or 0 for none")
    if kind == tuple[str, ...]:
        return _Parser(_words, "words with commas between them, or @FILE for a UTF-8 file with one to a line")
    return _Parser(str, "text")


def _choice(choices: tuple[Any, ...], value: Any) -> Any:
    return choices[choices.index(value)]


def _truth(value: Any) -> bool:
    return _TRUTHS[str(value).lower()]


def _number(kind: Callable[[str], float], value: Any) -> float:
    number = kind(str(value))
    if not 0 <= number < math.inf:
        raise ValueError(value)
    return number


def _range(value: Any) -> tuple[int, int]:
    parts = value if isinstance(value, tuple | list) else str(value).split("-")
    if len(parts) not in (1, 2):
        raise ValueError(value)
    low, high = int(parts[0]), int(parts[-1])
    is_none = low == high == 0
    if not is_none and not 1 <= low <= high <= _HIGHEST_IN_RANGE:
        raise ValueError(value)
    return low, high


def _words(value: Any) -> tuple[str, ...]:
    if not isinstance(value, str):
        words = value
    elif value.startswith("@"):
        words = Path(value.removeprefix("@")).read_text("utf-8-sig").splitlines()
    else:
        words = value.split(",")
    return tuple(word.strip() for word in words if word.strip())


def require_within(holder: Any, **bounds: tuple[float, float]) -> None:
    for name, (low, high) in bounds.items():
        if not low <= getattr(holder, name) <= high:
            raise InputError(f"The setting {name} cannot be {getattr(holder, name)}.", f"Give {low:g} to {high:g}.")
