"""Settling the columns: what the user asks for, then what a model remembers, then a guess."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from tellwhich.base.errors import InputError, listing
from tellwhich.data import names
from tellwhich.data.batches import Batch
from tellwhich.data.columns import Columns
from tellwhich.data.extracting import label_cells, labels_in
from tellwhich.data.guessing import Choice, all_columns, guess_label, guess_pair, guess_text, profile_columns
from tellwhich.data.indicators import indicator_vectors, numbered_width
from tellwhich.data.labels import find_tag_separator
from tellwhich.data.matching import find_model_labels
from tellwhich.data.table import Table

_MOST_POSITION_DIGITS = 5  # A longer number is not taken for a column's position.


@dataclass(frozen=True)
class NamedColumns:
    """The columns that the user named."""

    text: tuple[str, ...] = ()
    label: tuple[str, ...] = ()
    pair: str | None = None
    features: tuple[str, ...] = ()
    group: str | None = None
    time: str | None = None

    def names(self) -> tuple[str, ...]:
        return (*self.text, *self.label, *self.features, *filter(None, [self.pair, self.group, self.time]))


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


def choose_columns(
    table: Table,
    batch: Batch,
    named: NamedColumns,
    remembered: Columns | None = None,
    labelled: bool = True,
    model_labels: Sequence[str] = (),
) -> tuple[Columns, list[str]]:
    """Return the columns to use, and sentences that say why.

    With `model_labels`, a column stands in for the remembered label column only if it holds them.
    """
    chooser = _Chooser(table, batch, remembered)
    asked_text = chooser.required(*named.text)
    asked_label = chooser.required(*named.label)
    asked_pair = chooser.required(named.pair)
    features = chooser.required(*(named.features or chooser.known.features))

    text = chooser.asked_or_recalled(asked_text, chooser.known.text)
    label = chooser.asked_or_recalled(asked_label, chooser.known.label)
    text, pair = chooser.with_pair(text, asked_pair)
    group = chooser.required(named.group)
    if labelled and not group:
        group = chooser.recalled(chooser.known.group)
    time = chooser.required(named.time)

    set_aside = (*pair, *features, *group, *time)
    if not text.columns:
        text = chooser.guessed_text(taken=(*label.columns, *set_aside))
    if labelled and not label.columns:
        label = chooser.guessed_label(model_labels, taken=(*text.columns, *set_aside))
    _require_label_apart(label.columns, group, inputs=(*text.columns, *pair, *features))

    columns = Columns(
        text=text.columns,
        label=label.columns,
        pair=pair[0] if pair else None,
        features=features,
        tag_separator=chooser.known.tag_separator,
        one_hot=chooser.known.one_hot,
        unnamed_width=0 if table.named else _width(table),
        group=group[0] if group else None,
    )
    reasons = [_about_text(text, pair)]
    if labelled:
        columns = _with_label_form(columns, batch, remembered)
        reasons.append(_about_label(label, columns))
    if features:
        reasons.append(f"Extra columns: {listing(features)}.")
    return columns, reasons


class _Chooser:
    """The ways to find columns in one table. Each gives a tuple of names, which is empty if it finds none."""

    def __init__(self, table: Table, batch: Batch, remembered: Columns | None) -> None:
        self.table = table
        self.batch = batch
        self.remembered = remembered
        self.known = remembered or Columns()
        self.present = all_columns(table, batch)

    def required(self, *asked: str | None) -> tuple[str, ...]:
        """Return these columns, each once, and refuse a table that lacks one."""
        found = [require_column(name, self.present, self.table) for name in asked if name is not None]
        return tuple(dict.fromkeys(found))

    def recalled(self, *trained: str | None) -> tuple[str, ...]:
        """Return the columns that a model was trained on, if the table has them all."""
        if self.remembered is None:
            return ()
        if self.remembered.unnamed_width not in (0, _width(self.table)):
            return ()  # They went by position, in a table of another width.
        found = []
        for name in trained:
            if not name or name.isdecimal():
                return ()
            column = find_column(name, self.present)
            if not column:
                return ()
            found.append(column)
        return tuple(found)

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

    def guessed_label(self, model_labels: Sequence[str], taken: Sequence[str]) -> Choice:
        profiles = profile_columns(self.table, self.batch, taken)
        if not model_labels:
            return guess_label(self.table, profiles)
        found = find_model_labels(self.table, self.batch, profiles, self.known, model_labels)
        return Choice(found, "it holds the model's labels")


def _width(table: Table) -> int:
    return len(table.columns) - len(table.overflow)


def _require_label_apart(label: Sequence[str], group: Sequence[str], inputs: Sequence[str]) -> None:
    if set(group) & set(label):
        raise InputError(
            f"{listing(group)} is both the label and the group, so no class could be both learned and tested.",
            "Name another column with --group.",
        )
    if shared := set(label) & set(inputs):
        raise InputError(
            f"{listing(shared)} is both the label and an input, which would give the answer away.",
            "Name different columns.",
        )


def _with_label_form(columns: Columns, batch: Batch, remembered: Columns | None) -> Columns:
    """Settle how the labels are written, so that every later batch of rows is read in the same way."""
    if remembered is None:
        return _with_form_of_cells(columns, batch)
    return _with_form_of_model(columns, batch, remembered.vector_width)


def _with_form_of_cells(columns: Columns, batch: Batch) -> Columns:
    if len(columns.label) > 1:
        one_hot = all(len(tags) == 1 for tags in labels_in(batch, columns) if tags is not None)
        return replace(columns, one_hot=one_hot)
    cells = label_cells(batch, columns.label[0], columns.tag_separator)
    width = numbered_width(indicator_vectors(cells))
    if not width and set(map(type, cells)) <= {str}:
        columns = replace(columns, tag_separator=find_tag_separator(cells))
    return replace(columns, vector_width=width)


def _with_form_of_model(columns: Columns, batch: Batch, trained_width: int | None) -> Columns:
    if len(columns.label) > 1:
        return columns
    cells = label_cells(batch, columns.label[0], columns.tag_separator)
    width = numbered_width(indicator_vectors(cells, trained_width or None))
    if width and trained_width and width != trained_width:
        raise InputError(
            f"{listing(columns.label)} has {width:,} values in a row, and the model has {trained_width:,} labels.",
            "Give a 0 or a 1 for each of the model's labels, in the order used in training.",
        )
    return replace(columns, vector_width=width)


def _about_text(text: Choice, pair: Sequence[str]) -> str:
    about = f"Text: {listing(text.columns)} ({text.reason})."
    if pair:
        about += f" Second text: {listing(pair)}."
    return about


def _about_label(label: Choice, columns: Columns) -> str:
    about = f"Label: {listing(label.columns)} ({label.reason})"
    if columns.vector_width:
        about += f", read as a 0 or a 1 for each of {columns.vector_width:,} labels, which are numbered from 0"
    elif columns.tag_separator:
        about += f", split at {columns.tag_separator!r} since its parts also occur alone"
    return f"{about}."
