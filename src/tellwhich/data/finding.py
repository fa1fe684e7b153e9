"""Finding columns in a table: by what the user typed, by what a model remembers, or by a guess."""

from collections import Counter
from collections.abc import Sequence

from tellwhich.base.errors import InputError, listing
from tellwhich.data import names
from tellwhich.data.batches import Batch
from tellwhich.data.cells import is_filled
from tellwhich.data.columns import Columns
from tellwhich.data.guessing import Choice, guess_label, guess_pair, guess_text
from tellwhich.data.matching import find_model_labels, find_named_classes
from tellwhich.data.profiles import PROFILED_ROWS, Profile, all_columns, profile_columns
from tellwhich.data.table import Layout, Table

_MOST_POSITION_DIGITS = 5  # A longer number is not taken for a column's position.


def find_column(name: str, columns: Sequence[str]) -> str | None:
    """Match a name exactly, then loosely, then as a position counted from 1."""
    if name in columns:
        return name
    plain_name = names.plain(name)
    alike = [column for column in columns if names.plain(column) == plain_name]
    if plain_name and len(alike) == 1:
        return alike[0]
    is_position = name.isdecimal() and len(name) <= _MOST_POSITION_DIGITS
    if is_position and 1 <= int(name) <= len(columns):
        return columns[int(name) - 1]
    return None


def require_column(name: str, columns: Sequence[str], table: Table) -> str:
    found = find_column(name, columns)
    if found is None:
        raise InputError(f"{table.name} has no column named {name!r}.", f"Choose one of: {listing(columns, 30)}.")
    return found


class Finder:
    """The ways to find columns in one table. Each gives a tuple of names, which is empty if it finds none."""

    def __init__(self, table: Table, batch: Batch, remembered: Columns | None) -> None:
        self.table = table
        self.batch = batch
        self.remembered = remembered
        self.known = remembered or Columns()
        self.present = all_columns(table, batch)

    def required(self, *asked: str | None) -> tuple[str, ...]:
        """Return these columns, each once, and refuse a table that lacks one."""
        found = [
            self._found(name) or self._by_other_name(name) or require_column(name, self.present, self.table)
            for name in asked
            if name is not None
        ]
        return tuple(dict.fromkeys(found))

    def _found(self, name: str) -> str | None:
        if column := find_column(name, self.present):
            return column
        # The fields of records in lists are not listed as columns, but a dotted name reaches them.
        is_reached = "." in name and any(map(is_filled, self.batch.sample(PROFILED_ROWS).cells(name)))
        return name if is_reached else None

    def _by_other_name(self, name: str) -> str | None:
        """Find the one column that has this for its question, or for a part of its dotted name."""
        asking = [
            column for column, caption in self.table.captions.items() if names.plain(caption) == names.plain(name)
        ]
        for columns in (self.table.answers, self.present):
            having = [own for own in columns if name in own.split(".") and not self.table.is_bookkeeping(own)]
            if len(asking + having) == 1:
                return (asking + having)[0]
        return None

    def recalled(self, *trained: str | None) -> tuple[str, ...]:
        """Return the columns that a model was trained on, if the table has them all."""
        if self.remembered is None:
            return ()
        if self.remembered.unnamed_width not in (0, self.table.width):
            return ()  # They went by position, in a table of another width.
        found = []
        for name in trained:
            if not name or name.isdecimal():
                return ()
            column = self._found(name)
            if not column:
                return ()
            found.append(column)
        return tuple(found)

    def asked_or_recalled_label(self, asked: tuple[str, ...]) -> Choice:
        if len(asked) == 1:
            return self._asked_label(asked[0])
        if asked:
            columns = [column for name in asked for column in self._asked_label(name).columns]
            return Choice(tuple(dict.fromkeys(columns)), "as asked")
        if spread := self.known.spread:
            recalled = self._fitting(spread) or self.table.repeats.get(spread) or self.recalled(spread)
            return Choice(self._without_free_text(recalled), "as in training", spread)
        return self._with_repeats(Choice(self.recalled(*self.known.label), "as in training"))

    def _asked_label(self, name: str) -> Choice:
        """A name that no column has may be a pattern, or a question whose options each have a column."""
        for pattern in () if name in self.present else (name, f"{name} - *"):
            if fitting := self._fitting(pattern):
                columns = self._without_free_text(fitting)
                left_out = [column for column in fitting if column not in columns]
                reason = f"as asked, but not the free text in {listing(left_out)}" if left_out else "as asked"
                return Choice(columns, reason, spread=pattern)
        choice = Choice(self.required(name), "as asked")
        return choice if name.isdecimal() else self._with_repeats(choice)

    def _fitting(self, pattern: str) -> tuple[str, ...]:
        if "*" not in pattern:
            return ()
        ours = self.table.our_columns
        return tuple(name for name in names.matching(pattern, self.present) if name not in ours)

    def _without_free_text(self, columns: tuple[str, ...]) -> tuple[str, ...]:
        """Leave out a column such as `Other (please specify)`, whose cells differ and are in none of the others."""
        profiles = self._profiles_of(columns)
        columns_with = Counter(value for profile in profiles for value in profile.distinct)
        free = [
            profile.name
            for profile in profiles
            if profile.varied and len(profile.distinct) > 1 and all(columns_with[own] == 1 for own in profile.distinct)
        ]
        if len(free) == len(profiles):
            return columns
        return tuple(name for name in columns if name not in free)

    def _with_repeats(self, label: Choice) -> Choice:
        """A label column stands for all the columns of its name."""
        repeats = self.table.repeats.get(label.columns[0], ()) if len(label.columns) == 1 else ()
        if not repeats or self._are_different_kinds(repeats):
            return label
        return Choice(repeats, label.reason, spread=label.columns[0])

    def _are_different_kinds(self, columns: Sequence[str]) -> bool:
        """Say whether columns are like a label's name beside its number: both are always given, and never the same."""
        profiles = self._profiles_of(columns)
        if len(profiles) < len(columns) or not profiles[0].repeats:
            return False
        first, second = profiles[:2]
        return len(first.values) == len(second.values) and first.distinct.isdisjoint(second.distinct)

    def _profiles_of(self, columns: Sequence[str]) -> list[Profile]:
        if not columns:
            return []
        return profile_columns(self.table, self.batch, taken=[name for name in self.present if name not in columns])

    def asked_or_recalled(self, asked: tuple[str, ...], trained: tuple[str, ...]) -> Choice:
        if asked:
            return Choice(asked, "as asked")
        return Choice(self.recalled(*trained), "as in training")

    def with_pair(self, text: Choice, asked_pair: tuple[str, ...]) -> tuple[Choice, tuple[str, ...]]:
        """Return the text and the second text. Names such as `premise` and `hypothesis` settle both."""
        pair = asked_pair or self.recalled(self.known.pair)
        model_takes_one_text = self.remembered is not None and not self.remembered.pair
        if pair or model_takes_one_text:
            return text, pair
        if both := guess_pair(self.present):
            first, second = both
            if text.columns in ((), (first,)):
                return Choice((first,), "by its name"), (second,)
        if self.known.pair:
            raise InputError(
                f"This model needs two texts, and {self.table.name} has no {self.known.pair!r}.", "Name it with --pair."
            )
        return text, ()

    def guessed_text(self, taken: Sequence[str]) -> Choice:
        profiles = profile_columns(self.table, self.batch, taken)
        if not profiles:
            return Choice(tuple(self.table.columns[:1]), "the only column")
        return guess_text(self.table, profiles)

    def guessed_label(self, rows: Batch, layout: Layout, taken: Sequence[str]) -> Choice:
        others = [name for name in self.present if name not in self.table.answers] if self.table.answers else []
        left_out = (*taken, *others, *self.table.later_repeats())
        profiles = profile_columns(self.table, rows, left_out)
        if layout.model_labels:
            found = find_model_labels(self.table, rows, profiles, self.known, layout.model_labels)
            return self._with_repeats(Choice(found, "it holds the model's labels"))
        if layout.classes and len(self.table.answers) != 1:
            found = find_named_classes(self.table, rows, profiles, layout.classes)
            return self._with_repeats(Choice(tuple(name for name in found if name not in taken), "for those classes"))
        return self._with_repeats(guess_label(self.table, profiles, left_out))
