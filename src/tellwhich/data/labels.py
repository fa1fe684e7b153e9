"""Label cells become classes: lists and tags are split, and spellings of one label are joined."""

import ast
import re
import unicodedata
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import compress
from typing import Any

import numpy as np

from tellwhich.base.errors import InputError, listing
from tellwhich.data.cells import cell_text
from tellwhich.data.indicators import Marked, marked_rows, names_in, unnamed_width
from tellwhich.data.numbers import plain_number

Label = str | tuple[str, ...]
TAG_SEPARATORS = ",;|"
FLAGS = {"1": True, "true": True, "0": False, "false": False, "": False}
_LISTS = (list, tuple, set, frozenset, np.ndarray)


def label_key(label: str) -> str:
    """Return what all spellings of a label share: case, outer spaces and a whole number's `.0` do not count."""
    key = unicodedata.normalize("NFC", label.strip().casefold())
    return re.sub(r"^(-?(?:0|[1-9]\d*))\.0$", r"\1", key) if key.endswith(".0") else key


def parse_both(truth: Sequence[Any], predicted: Sequence[Any]) -> tuple[list[Any], list[Any]]:
    """Parse true and predicted labels so that they name the classes alike, or refuse if they cannot."""
    width = len(names_in(marked_rows(truth, 0)) or names_in(marked_rows(predicted, 0))) or None
    if width is None and all(any(isinstance(cell, _LISTS) for cell in side) for side in (truth, predicted)):
        width = len(names_in(marked_rows([*truth, *predicted])))
    true_rows, said_rows = marked_rows(truth, width), marked_rows(predicted, width)
    true_names, said_names = names_in(true_rows), names_in(said_rows)
    if true_rows and said_rows and (unnamed_width(true_rows) or unnamed_width(said_rows)):
        if len(true_names) != len(said_names):
            raise InputError(
                f"The true labels have {len(true_names):,} values in a row, and the predictions {len(said_names):,}.",
                "Give both a 0 or a 1 for each label, in the same order.",
            )
        if set(true_names) != set(said_names):
            true_names = said_names = said_names if unnamed_width(true_rows) else true_names
            true_rows, said_rows = _renamed(true_rows, true_names), _renamed(said_rows, true_names)
    true_cells, said_cells = tags_or_classes(true_rows or truth), tags_or_classes(said_rows or predicted)
    if true_names or said_names:
        _require_shared_names(true_names or _labels_in(true_cells), said_names or _labels_in(said_cells))
    return true_cells, said_cells


def _renamed(rows: list[Marked | None], names: tuple[str, ...]) -> list[Marked | None]:
    return [row and Marked(names, tuple(compress(names, map(row.tags.__contains__, row.names)))) for row in rows]


def _labels_in(cells: Sequence[Any]) -> list[str]:
    found = {label for cell in set(cells) if cell for label in (cell if isinstance(cell, tuple) else [cell])}
    return natural_order(label for label in found if label.strip())


def _require_shared_names(true: Sequence[str], said: Sequence[str]) -> None:
    if true and said and set(map(label_key, true)).isdisjoint(map(label_key, said)):
        raise InputError(
            f"The true labels are called {listing(true, 4)}, but the predictions {listing(said, 4)}.",
            "Give both in one form, or name the columns of 0 and 1 after the labels.",
        )


def tags_or_classes(cells: Sequence[Any]) -> list[Any]:
    """Return a string per cell or, if any is a list of tags or is Marked, a tuple of tags per cell.

    A missing label is None or empty.
    """
    kinds = set(map(type, cells))
    if kinds <= {str}:
        return list(cells)
    if Marked in kinds:
        return [cell and cell.tags for cell in cells]
    if not any(issubclass(kind, _LISTS) for kind in kinds):
        return list(map(cell_text, cells))

    def tags(cell: Any) -> tuple[str, ...] | None:
        if isinstance(cell, _LISTS):
            parts = map(cell_text, cell)
            return tuple(sorted(parts) if isinstance(cell, set | frozenset) else parts)
        return (text,) if (text := cell_text(cell)).strip() else None

    return list(map(tags, cells))


def find_tag_separator(cells: Iterable[str]) -> str | None:
    """Return the separator, if cells hold several tags and most of those tags also occur alone."""
    distinct = {label_key(cell) for cell in set(cells)}
    for separator in TAG_SEPARATORS:
        several = [cell for cell in distinct if separator in cell]
        parts = {label_key(part) for cell in several for part in cell.split(separator)} - {""}
        half_stars = all(re.fullmatch(r"\d+,[05]", cell) for cell in several)
        if not half_stars and not _are_prose(several) and len(parts & distinct) > len(parts) / 2:
            return separator
    return None


def _are_prose(cells: Sequence[str]) -> bool:
    """Say whether most cells are names such as `Payday loan, title loan, or personal loan`."""
    return sum(bool(re.search(r"[,;] (and|or|&) ", cell)) for cell in cells) > len(cells) / 2


def written_list(cell: str) -> list[Any] | None:
    """Return the list in a cell such as `['billing', 'login']`, or None if it holds something else."""
    if not (cell.startswith("[") and cell.endswith("]")) or len(cell) > 100_000:
        return None
    cell = re.sub(r"np\.\w+\(([^()]*)\)", r"\1", cell)  # A list of NumPy's scalars prints their types.
    # A NumPy array prints no commas.
    gaps = r"(?<=')\s+(?=')" if "'" in cell or '"' in cell else r"(?<=[\d.])\s+(?=[-\d])"
    try:
        with warnings.catch_warnings(action="ignore"):
            value = ast.literal_eval(re.sub(gaps, ",", cell))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None
    return value if isinstance(value, list) else None


def standard_spellings(counts: Counter[str]) -> tuple[dict[str, str], list[str]]:
    """Map each spelling to its label's commonest one, and say which were joined."""
    trimmed: Counter[str] = Counter()
    for spelling, count in counts.items():
        trimmed[spelling.strip()] += count
    commonest: dict[str, str] = {}
    for spelling, _ in trimmed.most_common():
        commonest.setdefault(label_key(spelling), spelling)
    standard = {spelling: commonest[label_key(spelling)] for spelling in counts}
    changed = [spelling for spelling, label in standard.items() if label and label != spelling]
    if not changed:
        return standard, []
    targets = dict.fromkeys(standard[spelling] for spelling in changed)
    return standard, [f"Read {listing(changed, 6)} as other spellings of {listing(targets, 6)}."]


def look_alikes(classes: Sequence[str]) -> list[str]:
    """Point out labels that may be one label mistyped. They stay apart, since `A` and `A.` can be meant."""
    alike = defaultdict(list)
    for label in classes:
        alike[re.sub(r"[\s_]+|(?<=\w)-(?=\w)|\.$", "", unicodedata.normalize("NFKC", label.casefold()))].append(label)
    found = [labels for labels in alike.values() if len(labels) > 1]
    return [f"{listing(labels)} look alike, but are kept as different labels." for labels in found[:5]]


def natural_order(labels: Iterable[str]) -> list[str]:
    """Sort labels, putting numbers in numeric order."""
    return sorted(labels, key=lambda label: (0, n, label) if (n := plain_number(label)) is not None else (1, 0, label))


def star_values(classes: Sequence[str]) -> list[float] | None:
    """Return the classes as numbers if they read as a rating scale: three to eleven evenly spaced steps."""
    values = [plain_number(re.sub(r"\s*stars?$", "", label, flags=re.I)) for label in classes]
    numbers = [value for value in values if value is not None]
    if len(numbers) == len(classes) and 3 <= len(classes) <= 11 and len(set(np.diff(sorted(numbers)))) == 1:
        return numbers
    return None
