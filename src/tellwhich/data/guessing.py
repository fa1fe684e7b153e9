"""Finding the text and label columns from their names and contents."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from tellwhich.base.errors import InputError, listing
from tellwhich.data import names
from tellwhich.data.batches import ArrowBatch, Batch
from tellwhich.data.cells import Row
from tellwhich.data.labels import FLAGS, label_key
from tellwhich.data.numbers import is_written_number
from tellwhich.data.table import Table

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
_NAMED_TEXT_SHORTFALL = 3  # A column with a text's name is passed over for one with this many times its words.
_TITLE_WORDS = 2  # A `subject` of single words that repeat is a category.
_UNNAMED_TITLE_WORDS = 3
_MOST_LABEL_WORDS = 12
_LEAST_LABELLED_SHARE = 0.05  # A column that is emptier than this is a side note, whatever it holds.
# In an export, a column called `Tags` that most rows leave empty is a side note. These names alone leave no doubt.
_SURE_LABELS = ("label", "labels")
_NUMBER_LIST = re.compile(r"\[[-+\d.,e\s]*\]?")  # A long one is seen without its end.
_CODE = re.compile(r"\S*[\d@_/]\S*")
_DATE = re.compile(
    r"(\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|\d\d?[ -]\w{3,9}[ -]\d{2,4}|\w{3,9} \d\d?, \d{4}|\d\d?:\d\d)(?:\b|T).{0,22}"
)
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u4e00-\u9fff]{1,2}|[^\s\u0e00-\u0eff\u3040-\u30ff\u4e00-\u9fff]+")


class Choice(NamedTuple):
    columns: tuple[str, ...]
    reason: str


@dataclass(frozen=True)
class Profile:
    """What a sample of one column's cells shows."""

    name: str
    values: list[str]  # The cells that are filled.
    rows: int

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
        return len(self.values) >= self.rows / 2 or names.plain(self.name) in _SURE_LABELS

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
    profiles = []
    for name in columns:
        if name in taken or name in parents:
            continue
        filled = list(filter(None, map(str.strip, sample.texts(name))))
        is_stray = name in table.overflow and len(filled) <= NEARLY_ALL * len(sample)
        if filled and not is_stray:
            profiles.append(Profile(name, filled, len(sample)))
    return profiles


def guess_text(table: Table, profiles: list[Profile]) -> Choice:
    """Return the column or columns that hold the text, and the reason."""
    usable = [p for p in profiles if not p.numeric and not p.id_or_date and not p.named_as_label]
    if named := _named_as_text(profiles, usable):
        body = max(named, key=_wordiness)
        reason = "by its name"
    elif usable or len(profiles) == 1:
        body = max(usable or profiles, key=_wordiness)
        reason = "it has the longest texts"
    else:
        raise InputError(
            f"No column of {table.name} is filled with texts. Its columns are {listing(table.columns)}.",
            "Name one with --text.",
        )
    parts = _with_named_title(body, usable) if table.named else _with_unnamed_titles(body, usable, profiles)
    if len(parts) > 1:
        reason = "a title and a body, joined"
    return Choice(tuple(p.name for p in parts), reason)


def _named_as_text(profiles: list[Profile], usable: list[Profile]) -> list[Profile]:
    """Return the columns called `text`, or else those with a name like `message` whose texts are not too short."""
    if called_text := [p for p in profiles if names.plain(p.name) == "text" and not p.numeric]:
        return called_text
    least_words = max((p.words for p in usable), default=0) / _NAMED_TEXT_SHORTFALL
    return [p for p in usable if names.ends_in(p.name, names.TEXT) and p.words >= least_words]


def _wordiness(profile: Profile) -> tuple[float, int]:
    """Rank by words, which count double where the cells differ from each other, and then by characters."""
    words = 2 * profile.words if profile.varied else profile.words
    return words, sum(map(len, profile.values))


def _with_named_title(body: Profile, usable: list[Profile]) -> list[Profile]:
    for title in usable:
        is_named = title is not body and names.ends_in(title.name, names.TITLE)
        if is_named and (title.varied or title.words >= _TITLE_WORDS):
            return [title, body]
    return [body]


def _with_unnamed_titles(body: Profile, usable: list[Profile], profiles: list[Profile]) -> list[Profile]:
    """Without a header, every column of varied phrases is part of the text, in the table's order."""
    titles = [p for p in usable if p is not body and p.varied and p.words >= _UNNAMED_TITLE_WORDS]
    return sorted([*titles, body], key=profiles.index)


def guess_pair(columns: Sequence[str]) -> tuple[str, str] | None:
    by_plain = {names.plain(name): name for name in columns}
    for first, second in names.PAIRS:
        if first in by_plain and second in by_plain:
            return by_plain[first], by_plain[second]
    return None


def guess_label(table: Table, profiles: list[Profile]) -> Choice:
    """Return the column that holds the label, or the 0/1 columns that do, and the reason."""
    named = [p for p in profiles if p.named_as_label]
    if len(named) == 1 and named[0].name_suffices:
        return Choice((named[0].name,), "by its name")

    possible = [p for p in profiles if not p.id_or_date and p.words <= _MOST_LABEL_WORDS]
    likely = _likely_labels(named, possible)

    hinted = [p for p in likely if p.name_hints_at_label and not p.flag]
    if len(hinted) == 1 and (hinted[0].name_suffices or len(likely) == 1):
        return Choice((hinted[0].name,), "by its name")

    flags = [p for p in possible if p.flag]
    if len(flags) > 1 and all(p.flag for p in likely):
        return Choice(tuple(p.name for p in flags), "each holds only 0 and 1")

    if len(likely) == 1:
        return Choice((likely[0].name,), "the only column whose values repeat")

    ratings = [p for p in likely if names.ends_in(p.name, names.RATING)]
    if len(ratings) == 1 and all(p.numeric for p in likely):
        return Choice((ratings[0].name,), "by its name")

    if likely:
        raise InputError(
            f"Several columns of {table.name} could be the label: {listing(p.name for p in likely)}.",
            "Name one with --label.",
        )
    raise InputError(
        f"No column of {table.name} looks like a label. Its columns are {listing(table.columns)}.",
        "Name one with --label. If the columns were split wrongly, give --separator, and put double quotes around "
        "texts that hold it.",
    )


def _likely_labels(named: list[Profile], possible: list[Profile]) -> list[Profile]:
    """Return the columns among which the label is to be found, where no one name has settled it."""
    if len(named) > 1:
        return named
    repeating = [p for p in possible if p.repeats]
    if named:
        return named + [p for p in repeating if p is not named[0]]
    if len(possible) == 1:
        return possible
    return repeating
