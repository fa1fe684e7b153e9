"""Settling the columns: what the user asks for, then what a model remembers, then a guess."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from tellwhich.base.errors import InputError, listing
from tellwhich.data import names
from tellwhich.data.batches import Batch
from tellwhich.data.columns import Columns
from tellwhich.data.extracting import label_cells, labels_in
from tellwhich.data.guessing import all_columns, guess_label, guess_pair, guess_text, profile_columns
from tellwhich.data.indicators import marked_rows, unnamed_width
from tellwhich.data.labels import find_tag_separator
from tellwhich.data.matching import find_model_labels
from tellwhich.data.table import Table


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
    alike = [column for column in columns if names.plain(column) == names.plain(name) != ""]
    if name in columns or len(alike) == 1:
        return name if name in columns else alike[0]
    return columns[int(name) - 1] if name.isdecimal() and len(name) < 6 and 0 < int(name) <= len(columns) else None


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
    present = all_columns(table, batch)

    def required(asked: Sequence[str | None]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(require_column(name, present, table) for name in asked if name is not None))

    def recalled(asked: Sequence[str | None]) -> tuple[str, ...]:
        if remembered is None or remembered.unnamed_width not in (0, len(table.columns) - len(table.overflow)):
            return ()
        found = [name and not name.isdecimal() and find_column(name, present) for name in asked]
        return tuple(map(str, found)) if all(found) else ()

    known = remembered or Columns()
    text, label, pair = required(named.text), required(named.label), required([named.pair])
    why_text, why_label = ("as asked" if text else "as in training"), ("as asked" if label else "as in training")
    features = required(named.features or known.features)
    text, pair = text or recalled(known.text), pair or recalled([known.pair])
    label = label or recalled(known.label)
    if not pair and (remembered is None or known.pair) and (both := guess_pair(present)) and text in ((), both[:1]):
        text, pair, why_text = both[:1], both[1:], "by its name"
    if known.pair and not pair:
        raise InputError(f"This model needs two texts, and {table.name} has no {known.pair!r}.", "Name it with --pair.")
    group = required([named.group])
    if labelled and not group:
        group = recalled([known.group])
    aside = (*pair, *features, *group, *required([named.time]))
    if not text:
        profiles = profile_columns(table, batch, (*label, *aside))
        text, why_text = guess_text(table, profiles) if profiles else (tuple(table.columns[:1]), "the only column")
    if labelled and not label:
        profiles = profile_columns(table, batch, (*text, *aside))
        if model_labels:
            label = find_model_labels(table, batch, profiles, known, model_labels)
            why_label = "it holds the model's labels"
        else:
            label, why_label = guess_label(table, profiles)
    if set(group) & set(label):
        raise InputError(
            f"{listing(group)} is both the label and the group, so no class could be both learned and tested.",
            "Name another column with --group.",
        )
    if shared := set(label) & {*text, *pair, *features}:
        raise InputError(
            f"{listing(shared)} is both the label and an input, which would give the answer away.",
            "Name different columns.",
        )
    width = 0 if table.named else len(table.columns) - len(table.overflow)
    columns = Columns(text, label, pair[0] if pair else None, features, known.tag_separator, known.one_hot, width)
    columns = replace(columns, group=group[0] if group else None)
    reasons = [f"Text: {listing(text)} ({why_text})." + (f" Second text: {listing(pair)}." if pair else "")]
    if labelled:
        columns = _with_label_form(columns, batch, remembered)
        reasons.append(f"Label: {listing(label)} ({why_label}){_about_form(columns)}.")
    if features:
        reasons.append(f"Extra columns: {listing(features)}.")
    return columns, reasons


def _with_label_form(columns: Columns, batch: Batch, remembered: Columns | None) -> Columns:
    """Settle how the labels are written, so that every later batch of rows is read in the same way."""
    if len(columns.label) > 1:
        if remembered:
            return columns
        return replace(columns, one_hot=all(len(tags) == 1 for tags in labels_in(batch, columns) if tags is not None))
    cells = label_cells(batch, columns.label[0], columns.tag_separator)
    trained_width = remembered.vector_width if remembered else None
    width = unnamed_width(marked_rows(cells, trained_width or None))
    if width and trained_width and width != trained_width:
        raise InputError(
            f"{listing(columns.label)} has {width:,} values in a row, and the model has {trained_width:,} labels.",
            "Give a 0 or a 1 for each of the model's labels, in the order used in training.",
        )
    if not remembered and not width and set(map(type, cells)) <= {str}:
        columns = replace(columns, tag_separator=find_tag_separator(cells))
    return replace(columns, vector_width=width)


def _about_form(columns: Columns) -> str:
    if columns.vector_width:
        return f", read as a 0 or a 1 for each of {columns.vector_width:,} labels, which are numbered from 0"
    if columns.tag_separator:
        return f", split at {columns.tag_separator!r} since its parts also occur alone"
    return ""
