"""What a user can mend, and how to say so."""

from collections.abc import Iterable
from importlib.util import find_spec

from tellwhich.base.display import short_names

_LONGEST_NAME = 60  # A text that was taken for a name must not flood a message.


class InputError(ValueError):
    """A mistake in the data, options or set-up, with its cause and a remedy. Each of the `choices` gets a line."""

    def __init__(self, cause: str, remedy: str = "", choices: Iterable[str] = ()) -> None:
        self.cause = cause
        self.remedy = remedy
        self.choices = list(choices)
        self.lines = [f"{cause} {remedy}".strip(), *(f"  {choice}" for choice in self.choices)]
        super().__init__("\n".join(self.lines))


def listing(names: Iterable[object], most: int = 12) -> str:
    """Quote the first few names for a message, and count the rest."""
    every = list(names)
    first_few = [str(name) for name in every[:most]]
    short = short_names(first_few, _LONGEST_NAME)
    listed = ", ".join(repr(short[name]) for name in first_few)
    if len(every) > most:
        listed += f" and {len(every) - most:,} more"
    return listed


def require_choice(what: str, value: object, choices: Iterable[object]) -> None:
    known = list(choices)
    if value not in known:
        raise InputError(f"{value!r} is not a known {what}.", f"Choose one of: {listing(known, 40)}.")


def require_extra(extra: str, *packages: str) -> None:
    for package in packages:
        if find_spec(package) is None:
            raise InputError(
                f"This needs the {extra!r} extra, and {package} is not installed.",
                f'In your copy of tellwhich, run: pip install ".[{extra}]"',
            )
