"""`--rename`: old names of classes, and what each is called now."""

from collections.abc import Iterable, Mapping
from typing import Any

from tellwhich.base.errors import InputError
from tellwhich.data.cells import cell_text
from tellwhich.data.labels import Label, label_key

Renames = tuple[tuple[str, str], ...]  # No new name is also an old one, so to apply them twice changes nothing.


def renames_of(given: Mapping[Any, Any] | Iterable[tuple[Any, Any]] | None) -> Renames:
    if isinstance(given, str):
        raise InputError(f"rename cannot be the text {given!r}.", "Give a mapping from old names to new ones.")
    pairs = given.items() if isinstance(given, Mapping) else given or ()
    renames = tuple(dict.fromkeys((cell_text(old).strip(), cell_text(new).strip()) for old, new in pairs))
    new_of: dict[str, str] = {}
    for old, new in renames:
        if not old or not new:
            raise InputError(f"--rename {old}={new} lacks a name.", "Write it as OLD=NEW.")
        if new_of.setdefault(label_key(old), new) != new:
            raise InputError(f"{old!r} is renamed to both {new_of[label_key(old)]!r} and {new!r}.", "Choose one.")
    for old, new in renames:
        if label_key(new_of.get(label_key(new), new)) != label_key(new):
            raise InputError(
                f"{old!r} is renamed to {new!r}, which is itself renamed, so a file's {new!r} could mean either.",
                "Give each old name its final name, and choose one that no other class has had.",
            )
    return renames


def followed_by(earlier: Renames, later: Renames) -> Renames:
    """Return the renames that do both. A name that has come back into use is no longer an old one."""
    name_of = renamer(later)
    replaced = {label_key(name) for pair in later for name in pair}
    return (*((old, name_of(new)) for old, new in earlier if label_key(old) not in replaced), *later)


def of_both(own: Renames, other: Renames) -> Renames:
    """Return renames that give two models' classes one set of names, whichever is the older."""
    new_of = {label_key(old): (old, new) for old, new in own}

    def final(name: str) -> str:
        for _ in new_of:  # No chain is longer.
            _, name = new_of.get(label_key(name), (name, name))
        return name

    for old, new in other:
        # Where both renamed one class, the other's name for it gives way.
        source, target = (new, final(old)) if label_key(old) in new_of else (old, final(new))
        if label_key(source) not in new_of and label_key(source) != label_key(target):
            new_of[label_key(source)] = source, target
    return tuple((old, final(new)) for old, new in new_of.values())


def renamer(renames: Renames) -> Any:
    """Return a function that gives a label's new name. A class that already has that name takes its spelling."""
    new_of = {label_key(new): new for _, new in renames} | {label_key(old): new for old, new in renames}

    def renamed(label: Label | None) -> Label | None:
        if isinstance(label, tuple):
            return tuple(dict.fromkeys(new_of.get(label_key(tag), tag) for tag in label))
        return label and new_of.get(label_key(label), label)

    return renamed
