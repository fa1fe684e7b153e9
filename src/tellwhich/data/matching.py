"""Finding the column that holds labels which are known already: a model's, or those that the user named."""

import re
from collections import Counter
from collections.abc import Sequence

from tellwhich.base.errors import InputError, listing
from tellwhich.data import names
from tellwhich.data.batches import Batch
from tellwhich.data.columns import Columns
from tellwhich.data.extracting import label_cells
from tellwhich.data.guessing import guess_label
from tellwhich.data.indicators import indicator_vectors, numbered_width
from tellwhich.data.labels import label_key, tags_or_classes
from tellwhich.data.numbers import plain_number
from tellwhich.data.profiles import NEARLY_ALL, PROFILED_ROWS, SURE_LABELS, Profile
from tellwhich.data.sheets import answer_column, coded_column
from tellwhich.data.table import Table
from tellwhich.data.tags import find_tag_separator, split_tags

# Predictions hold a model's labels too, and would score 100%.
_PREDICTED = re.compile(r"(pred|predicted|predictions?)([\W_].*)?|label_\d+(_\d+)?", re.I)
_ANSWERS = {"yes", "no", "y", "n", "true", "false"}


def find_model_labels(
    table: Table, batch: Batch, profiles: list[Profile], trained: Columns, labels: Sequence[str]
) -> tuple[str, ...]:
    """Return the column that holds the labels, or the 0/1 columns that are named after them."""
    keys = set(map(label_key, labels))
    if flags := _flags_named_after(keys, profiles):
        return flags
    profiles = [p for p in profiles if not _PREDICTED.fullmatch(p.name)]
    sample = batch.sample(PROFILED_ROWS)
    holders = [p for p in profiles if _is_mostly(_label_counts(sample, p.name, trained, keys), keys)]
    if len(holders) == 1 and not _are_commonplace(keys):
        return (holders[0].name,)
    evident = _evident_label(table, profiles)
    if evident in [(p.name,) for p in holders]:
        return evident
    found = f"{listing(p.name for p in holders)} may or may not hold" if holders else "no other column holds"
    raise InputError(
        f"{table.name} lacks the model's label column, {listing(trained.label)}, and {found} its labels.",
        f"Name the column of true labels with --label. Its columns are {listing(table.columns, 30)}.",
    )


def find_named_classes(table: Table, batch: Batch, profiles: list[Profile], classes: Sequence[str]) -> tuple[str, ...]:
    """Return the column of labels in a file that may have none, but many other columns whose values repeat."""
    keys = set(map(label_key, classes))
    if flags := _flags_named_after(keys, profiles):
        return flags
    ours = answer_column(table.columns) or coded_column(table.columns)
    if plainly := ours or next(filter(_is_called_label, table.columns), None):
        return (plainly,)
    holders = []
    for profile in profiles:
        if _PREDICTED.fullmatch(profile.name) or (_are_commonplace(keys) and not profile.name_hints_at_label):
            continue
        counts = _label_counts(batch, profile.name, Columns(), keys)
        if _is_mostly(counts, keys) or (profile.name_hints_at_label and not keys.isdisjoint(counts)):
            holders.append(profile.name)
    if len(holders) > 1:
        raise InputError(
            f"Several columns of {table.name} hold those classes: {listing(holders)}.",
            "Name a person's labels with --label, and any other tool's with --guesses.",
        )
    return tuple(holders)


def _is_called_label(column: str) -> bool:
    return names.plain(column) in SURE_LABELS


def _flags_named_after(keys: set[str], profiles: list[Profile]) -> tuple[str, ...]:
    flags = tuple(p.name for p in profiles if p.flag and label_key(p.name) in keys)
    return flags if len(flags) == len(keys) > 1 else ()


def _are_commonplace(keys: set[str]) -> bool:
    """Unrelated columns hold numbers or yes and no as well, so holding such labels shows little."""
    return all(key in _ANSWERS or plain_number(key) is not None for key in keys)


def _evident_label(table: Table, profiles: list[Profile]) -> tuple[str, ...]:
    try:
        return guess_label(table, profiles).columns
    except InputError:
        return ()


def _label_counts(batch: Batch, name: str, trained: Columns, keys: set[str]) -> Counter[str]:
    """Count a column's labels by key. There are none if it cannot be read as the model's labels were."""
    try:
        cells = label_cells(batch, name, trained.tag_separator)
        marked = indicator_vectors(cells, trained.vector_width or None)
    except InputError:
        return Counter()
    if numbered_width(marked) not in (0, len(keys)):
        return Counter()
    parsed = tags_or_classes(marked or cells)
    strings = [cell for cell in parsed if isinstance(cell, str)]
    separator = find_tag_separator([*keys, *strings])
    counts: Counter[str] = Counter()
    for cell in filter(None, parsed):
        if not isinstance(cell, str):
            labels = cell
        elif separator and label_key(cell) not in keys:
            labels = split_tags(cell, separator)
        else:
            labels = [cell]
        counts.update(filter(None, map(label_key, labels)))
    return counts


def _is_mostly(counts: Counter[str], keys: set[str]) -> bool:
    """Say whether a column's labels are mostly these. A test file may have a few that the model never saw."""
    if not counts:
        return False
    known_cells = sum(counts[key] for key in keys)
    if known_cells / counts.total() >= NEARLY_ALL:
        return True
    known_values = len(keys & set(counts))
    return known_cells > counts.total() / 2 and known_values >= len(counts) / 2
