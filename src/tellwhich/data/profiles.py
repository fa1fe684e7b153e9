"""What a sample of each column's cells shows, for guessing which is the text and which the label."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from tellwhich.data import names
from tellwhich.data.batches import ArrowBatch, Batch
from tellwhich.data.cells import Row, cell_text
from tellwhich.data.labels import FLAGS, label_key
from tellwhich.data.numbers import is_written_number
from tellwhich.data.table import Table
from tellwhich.data.tags import are_flag_records, unwrapped

# How much of a table is looked at, so that guessing stays quick however large it is.
PROFILED_ROWS = 5000
_MATCHED_CHARACTERS = 50
_CELLS_FOR_WORDS = 500
_CHARACTERS_FOR_WORDS = 2000
_MOST_NESTING = 3
_MOST_NESTED_FIELDS = 99  # The keys of a larger record are data, and not names of columns.

NEARLY_ALL = 0.9  # A few odd cells do not change what a column is.
_VARIED_SHARE = 0.6  # Texts and ids are mostly distinct, while labels repeat.
_LEAST_CODES = 5  # Fewer cells may all look like codes by chance.
_LEAST_LABELLED_SHARE = 0.05  # A column that is emptier than this is a side note, whatever it holds.
# In an export, a column called `Tags` that most rows leave empty is a side note. These names alone leave no doubt.
SURE_LABELS = ("label", "labels")
_NUMBER_LIST = re.compile(r"\[[-+\d.,e\s]*\]?")  # A long one is seen without its end.
_CODE = re.compile(r"\S*[\d@_/]\S*")
_DATE = re.compile(
    r"(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? )?"
    r"(\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|\d\d?[ /-]\w{3,9}[ /-]\d{2,4}|\w{3,9} \d\d?,? \d{4}|\d\d?:\d\d)(?:\b|T).{0,22}"
)
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u4e00-\u9fff]{1,2}|[^\s\u0e00-\u0eff\u3040-\u30ff\u4e00-\u9fff]+")


@dataclass(frozen=True)
class Profile:
    """What a sample of one column's cells shows."""

    name: str
    values: list[str]  # The cells that are filled.
    rows: int
    holds_records: bool = False  # Such cells are shown here by their labels, and are never a text.

    def _mostly(self, fits: Callable[[str], object]) -> bool:
        fitting = sum(bool(fits(value[:_MATCHED_CHARACTERS])) for value in self.values)
        return fitting > NEARLY_ALL * len(self.values)

    @cached_property
    def distinct(self) -> set[str]:
        return {label_key(value) for value in self.values}

    @cached_property
    def words(self) -> float:
        """The mean number of words in a cell."""
        counts = [len(_WORD.findall(value[:_CHARACTERS_FOR_WORDS])) for value in self.values[:_CELLS_FOR_WORDS]]
        return sum(counts) / max(1, len(counts))

    @cached_property
    def numeric(self) -> bool:
        return self._mostly(is_written_number) or self._mostly(_NUMBER_LIST.fullmatch)

    @cached_property
    def varied(self) -> bool:
        return len(self.distinct) > _VARIED_SHARE * len(self.values)

    @property
    def repeats(self) -> bool:
        """Whether it is filled as a column of labels is, with several values that recur."""
        filled_enough = len(self.values) >= _LEAST_LABELLED_SHARE * self.rows
        return filled_enough and not self.varied and len(self.distinct) > 1

    @cached_property
    def id_or_date(self) -> bool:
        if names.ends_in(self.name, names.ID) and not self.name_hints_at_label:
            return True
        distinct_words = self.varied and self.words <= 1
        if distinct_words and len(self.values) >= _LEAST_CODES and self._mostly(_CODE.fullmatch):
            return True
        return self.dates

    @property
    def dates(self) -> bool:
        return self._mostly(_DATE.fullmatch)

    @property
    def named_as_label(self) -> bool:
        return names.plain(self.name) in names.LABEL

    @property
    def name_hints_at_label(self) -> bool:
        """Whether some word of its name is a label's, as in `ticket_category`."""
        return not names.LABEL.isdisjoint(names.plain(self.name).split())

    @property
    def name_suffices(self) -> bool:
        """Whether a name that suggests a label can be believed, although other columns could be one too."""
        return len(self.values) >= self.rows / 2 or names.plain(self.name) in SURE_LABELS

    @property
    def flag(self) -> bool:
        return bool(self.values) and self.distinct <= set(FLAGS)


def all_columns(table: Table, batch: Batch) -> list[str]:
    """Return the table's columns, then any that later rows add, with nested ones under dotted names."""
    found = dict.fromkeys(table.columns)
    pending = [("", row) for row in _rows_that_may_add_columns(batch)]
    while pending:
        nested = []
        for prefix, row in pending:
            for name, cell in row.items():
                found[f"{prefix}{name}"] = None
                if type(cell) is dict and prefix.count(".") < _MOST_NESTING and len(cell) <= _MOST_NESTED_FIELDS:
                    nested.append((f"{prefix}{name}.", cell))
        pending = nested
    return list(found)


def _rows_that_may_add_columns(batch: Batch) -> list[Row]:
    if isinstance(batch, ArrowBatch) and not any(column.type.num_fields for column in batch.table.columns):
        return []
    step = max(1, len(batch) // PROFILED_ROWS)
    return batch.take(range(0, len(batch), step)).rows()


def profile_columns(table: Table, batch: Batch, taken: Sequence[str]) -> list[Profile]:
    """Describe the columns that are not yet taken and hold something. Overflow counts only if nearly all is filled."""
    columns = all_columns(table, batch)
    parents = {name.rsplit(".", 1)[0] for name in columns if name not in table.columns and "." in name}
    sample = batch.sample(PROFILED_ROWS)
    # A record is profiled either whole, if it is a label, or else field by field.
    whole = {name for name in parents.intersection(columns) if _holds_labels(name, sample.cells(name))}
    by_field = parents - whole
    profiles = []
    for name in columns:
        in_whole = name not in table.columns and any(name.startswith(f"{parent}.") for parent in whole)
        if name in taken or name in by_field or in_whole or table.is_bookkeeping(name):
            continue
        profile = _profile(name, sample.cells(name))
        is_stray = name in table.overflow and len(profile.values) <= NEARLY_ALL * len(sample)
        if profile.values and not is_stray:
            profiles.append(profile)
    return profiles


def _holds_labels(name: str, cells: list[Any]) -> bool:
    if are_flag_records(cells):
        return True
    if not names.ends_in(name, names.LABEL):
        return False
    # Scores for each label are taken whole too, to be refused, since no one of them is the label.
    left = [cell for cell in map(unwrapped, cells) if isinstance(cell, dict)]
    return all(len(record) > 1 and set(map(type, record.values())) <= {int, float} for record in left)


def _profile(name: str, cells: list[Any]) -> Profile:
    holds_records = any(map(_holds_a_record, cells))
    if are_flag_records(cells):
        cells = [_flagged_keys(cell) if isinstance(cell, dict) else cell for cell in cells]
    elif holds_records:
        cells = list(map(unwrapped, cells))
    filled = list(filter(None, map(str.strip, map(cell_text, cells))))
    return Profile(name, filled, len(cells), holds_records)


def _holds_a_record(cell: Any) -> bool:
    first = cell[0] if isinstance(cell, list) and cell else cell
    return isinstance(first, dict)


def _flagged_keys(record: Row) -> list[str]:
    return [key for key, value in record.items() if FLAGS[label_key(cell_text(value))]]
