"""Finding a model's labels in a file that lacks the column it was trained on."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from tellwhich.base.errors import InputError, listing
from tellwhich.data.batches import Batch
from tellwhich.data.columns import Columns
from tellwhich.data.extracting import label_cells
from tellwhich.data.guessing import PROFILED_ROWS, Profile, guess_label
from tellwhich.data.indicators import marked_rows, unnamed_width
from tellwhich.data.labels import find_tag_separator, label_key, tags_or_classes
from tellwhich.data.numbers import plain_number
from tellwhich.data.table import Table

# Predictions hold a model's labels too, and would score 100%.
_PREDICTED = re.compile(r"(pred|predicted|predictions?)([\W_].*)?|label_\d+(_\d+)?", re.I)
_ANSWERS = {"yes", "no", "y", "n", "true", "false"}
NEARLY_ALL = 0.9


def find_model_labels(
    table: Table, batch: Batch, profiles: list[Profile], trained: Columns, labels: Sequence[str]
) -> tuple[str, ...]:
    """Return the column that holds the labels, or the 0/1 columns that are named after them."""
    keys = set(map(label_key, labels))
    flags = tuple(p.name for p in profiles if p.flag and label_key(p.name) in keys)
    if len(flags) == len(keys) > 1:
        return flags
    profiles = [p for p in profiles if not _PREDICTED.fullmatch(p.name)]
    sample = batch.sample(PROFILED_ROWS)
    holders = [p for p in profiles if _holds(replace(trained, label=(p.name,)), sample, keys)]
    # Unrelated columns hold numbers or yes and no as well, so there the column must also be the evident label.
    commonplace = all(key in _ANSWERS or plain_number(key) is not None for key in keys)
    if len(holders) == 1 and not commonplace:
        return (holders[0].name,)
    evident = _evident_label(table, profiles)
    if evident in [(p.name,) for p in holders]:
        return evident
    found = f"{listing(p.name for p in holders)} may or may not hold" if holders else "no other column holds"
    raise InputError(
        f"{table.name} lacks the model's label column, {listing(trained.label)}, and {found} its labels.",
        f"Name the column of true labels with --label. Its columns are {listing(table.columns, 30)}.",
    )


def _evident_label(table: Table, profiles: list[Profile]) -> tuple[str, ...]:
    try:
        return guess_label(table, profiles)[0]
    except InputError:
        return ()


def _holds(column: Columns, batch: Batch, keys: set[str]) -> bool:
    """Say whether a column's labels are mostly these. A test file may have a few that the model never saw."""
    try:
        cells = label_cells(batch, column.label[0], column.tag_separator)
        marked = marked_rows(cells, column.vector_width or None)
    except InputError:
        return False
    if unnamed_width(marked) not in (0, len(keys)):
        return False
    parsed = tags_or_classes(marked or cells)
    separator = find_tag_separator([*keys, *(cell for cell in parsed if isinstance(cell, str))])
    counts: Counter[str] = Counter()
    for cell in filter(None, parsed):
        if isinstance(cell, str):
            cell = cell.split(separator) if separator and label_key(cell) not in keys else [cell]
        counts.update(filter(None, map(label_key, cell)))
    if not counts:
        return False
    share_of_cells = sum(counts[key] for key in keys) / counts.total()
    share_of_values = len(keys & set(counts)) / len(counts)
    return share_of_cells >= NEARLY_ALL or (share_of_cells > 0.5 and share_of_values >= 0.5)
