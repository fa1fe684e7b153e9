"""Label cells become classes: each is a class or some tags, and spellings of one label are joined."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import compress
from typing import Any

import numpy as np

from tellwhich.base.errors import InputError, listing
from tellwhich.data.cells import cell_text
from tellwhich.data.indicators import IndicatorVector, indicator_vectors, names_in, numbered_width
from tellwhich.data.numbers import plain_number

Label = str | tuple[str, ...]
FLAGS = {"1": True, "true": True, "0": False, "false": False, "": False}
_LISTS = (list, tuple, set, frozenset, np.ndarray)
_MOST_LOOK_ALIKE_NOTICES = 5
_SCALE_STEPS = range(3, 12)  # From a scale of three to one from 0 to 10.
# What a slip of typing adds or drops: spaces, underscores, a hyphen within a word, a full stop at the end.
_SLIPS = re.compile(r"[\s_]+|(?<=\w)-(?=\w)|\.$")


def tags_in(label: Label) -> tuple[str, ...]:
    """Return a row's classes, whether it has one or several."""
    return (label,) if isinstance(label, str) else label


def label_key(label: str) -> str:
    """Return what all spellings of a label share: case, outer spaces and a whole number's `.0` do not count."""
    key = unicodedata.normalize("NFC", label.strip().casefold())
    return re.sub(r"^(-?(?:0|[1-9]\d*))\.0$", r"\1", key) if key.endswith(".0") else key


def parse_both(truth: Sequence[Any], predicted: Sequence[Any]) -> tuple[list[Any], list[Any]]:
    """Parse true and predicted labels so that they name the classes alike, or refuse if they cannot."""
    width = _shared_width(truth, predicted)
    true_rows = indicator_vectors(truth, width)
    said_rows = indicator_vectors(predicted, width)
    if true_rows and said_rows and (numbered_width(true_rows) or numbered_width(said_rows)):
        true_rows, said_rows = _matched_by_place(true_rows, said_rows)
    true_cells = tags_or_classes(true_rows or truth)
    said_cells = tags_or_classes(said_rows or predicted)
    true_names = names_in(true_rows)
    said_names = names_in(said_rows)
    if true_names or said_names:
        _require_shared_names(true_names or _labels_in(true_cells), said_names or _labels_in(said_cells))
    return true_cells, said_cells


def _shared_width(truth: Sequence[Any], predicted: Sequence[Any]) -> int | None:
    """Return the `width` for `indicator_vectors`: what either column shows alone, or else what they show together."""
    for cells in (truth, predicted):
        if names := names_in(indicator_vectors(cells, width=0)):
            return len(names)
    if _holds_lists(truth) and _holds_lists(predicted):
        return len(names_in(indicator_vectors([*truth, *predicted])))
    return None


def _holds_lists(cells: Sequence[Any]) -> bool:
    return any(issubclass(kind, _LISTS) for kind in set(map(type, cells)))


def _matched_by_place(
    true_rows: list[IndicatorVector | None], said_rows: list[IndicatorVector | None]
) -> tuple[list[IndicatorVector | None], list[IndicatorVector | None]]:
    """Give vectors whose places go by number the names of the other column's places."""
    true_names = names_in(true_rows)
    said_names = names_in(said_rows)
    if len(true_names) != len(said_names):
        raise InputError(
            f"The true labels have {len(true_names):,} values in a row, and the predictions {len(said_names):,}.",
            "Give both a 0 or a 1 for each label, in the same order.",
        )
    if set(true_names) == set(said_names):
        return true_rows, said_rows
    names = said_names if numbered_width(true_rows) else true_names
    return _renamed(true_rows, names), _renamed(said_rows, names)


def _renamed(rows: list[IndicatorVector | None], names: tuple[str, ...]) -> list[IndicatorVector | None]:
    renamed: list[IndicatorVector | None] = []
    for row in rows:
        if row is None:
            renamed.append(None)
        else:
            is_marked = map(row.tags.__contains__, row.names)
            renamed.append(IndicatorVector(names, tuple(compress(names, is_marked))))
    return renamed


def _labels_in(cells: Sequence[Any]) -> list[str]:
    found: set[str] = set()
    for cell in set(cells):
        if isinstance(cell, tuple):
            found.update(cell)
        elif cell:
            found.add(cell)
    return natural_order(label for label in found if label.strip())


def _require_shared_names(true: Sequence[str], said: Sequence[str]) -> None:
    if true and said and set(map(label_key, true)).isdisjoint(map(label_key, said)):
        raise InputError(
            f"The true labels are called {listing(true, 4)}, but the predictions {listing(said, 4)}.",
            "Give both in one form, or name the columns of 0 and 1 after the labels.",
        )


def tags_or_classes(cells: Sequence[Any]) -> list[Any]:
    """Return a string per cell or, if any is a list of tags or is IndicatorVector, a tuple of tags per cell.

    A missing label is None or empty.
    """
    kinds = set(map(type, cells))
    if kinds <= {str}:
        return list(cells)
    if IndicatorVector in kinds:
        return [cell and cell.tags for cell in cells]
    if not any(issubclass(kind, _LISTS) for kind in kinds):
        return list(map(cell_text, cells))
    return list(map(_tags_of, cells))


def _tags_of(cell: Any) -> tuple[str, ...] | None:
    if isinstance(cell, _LISTS):
        tags = map(cell_text, cell)
        return tuple(sorted(tags) if isinstance(cell, set | frozenset) else tags)
    text = cell_text(cell)
    return (text,) if text.strip() else None


def standard_spellings(counts: Counter[str]) -> tuple[dict[str, str], list[str]]:
    """Map each spelling to its label's commonest one, and say which were joined."""
    trimmed: Counter[str] = Counter()
    for spelling, count in counts.items():
        trimmed[spelling.strip()] += count
    commonest: dict[str, str] = {}
    for spelling, _ in trimmed.most_common():
        commonest.setdefault(label_key(spelling), spelling)
    standard = {spelling: commonest[label_key(spelling)] for spelling in counts}
    return standard, spelling_notices(standard)


def spelling_notices(standard: dict[str, str]) -> list[str]:
    changed = [spelling for spelling, label in standard.items() if label and label != spelling]
    kept = dict.fromkeys(standard[spelling] for spelling in changed)
    return [f"Read {listing(changed, 6)} as other spellings of {listing(kept, 6)}."] if changed else []


def look_alikes(classes: Sequence[str]) -> list[str]:
    """Point out labels that may be one label mistyped. They stay apart, since `A` and `A.` can be meant."""
    alike = defaultdict(list)
    for label in classes:
        folded = unicodedata.normalize("NFKC", label.casefold())
        alike[_SLIPS.sub("", folded)].append(label)
    found = [labels for labels in alike.values() if len(labels) > 1]
    shown = found[:_MOST_LOOK_ALIKE_NOTICES]
    return [f"{listing(labels)} look alike, but are kept as different labels." for labels in shown]


def natural_order(labels: Iterable[str]) -> list[str]:
    """Sort labels, putting numbers in numeric order."""
    return sorted(labels, key=_numbers_first)


def _numbers_first(label: str) -> tuple[int, float, str]:
    number = plain_number(label)
    if number is None:
        return 1, 0, label
    return 0, number, label


def star_values(classes: Sequence[str]) -> list[float] | None:
    """Return the classes as numbers if they read as a rating scale: three to eleven evenly spaced steps."""
    values = [plain_number(re.sub(r"\s*stars?$", "", label, flags=re.I)) for label in classes]
    numbers = [value for value in values if value is not None]
    if len(numbers) < len(classes) or len(classes) not in _SCALE_STEPS:
        return None
    gaps = set(np.diff(sorted(numbers)))
    return numbers if len(gaps) == 1 else None
