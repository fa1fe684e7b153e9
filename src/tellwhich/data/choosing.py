"""Settling the columns: what the user asks for, then what a model remembers, then a guess."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from tellwhich.data import names
from tellwhich.data.columns import Columns, texts_in
from tellwhich.data.guessing import all_columns, guess_label, guess_pair, guess_text, profile_columns
from tellwhich.data.labels import find_tag_separator
from tellwhich.data.table import Row, Table
from tellwhich.errors import InputError, listing


@dataclass(frozen=True)
class Wanted:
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
    table: Table, rows: Sequence[Row], wanted: Wanted, remembered: Columns | None = None, labelled: bool = True
) -> tuple[Columns, list[str]]:
    """Return the columns to use, and sentences that say why."""
    present = all_columns(table, rows)

    def required(asked: Sequence[str | None]) -> tuple[str, ...]:
        return tuple(require_column(name, present, table) for name in asked if name is not None)

    def recalled(asked: Sequence[str | None]) -> tuple[str, ...]:
        if remembered is None or remembered.unnamed_width not in (0, len(table.columns) - len(table.spill)):
            return ()
        found = [name and not name.isdecimal() and find_column(name, present) for name in asked]
        return tuple(map(str, found)) if all(found) else ()

    known = remembered or Columns()
    text, label, pair = required(wanted.text), required(wanted.label), required([wanted.pair])
    why_text, why_label = ("as asked" if text else "as in training"), ("as asked" if label else "as in training")
    features = required(wanted.features or known.features)
    text, pair = text or recalled(known.text), pair or recalled([known.pair])
    label = label or recalled(known.label)
    if not pair and (remembered is None or known.pair) and (both := guess_pair(present)) and text in ((), both[:1]):
        text, pair, why_text = both[:1], both[1:], "by its name"
    if known.pair and not pair:
        raise InputError(f"This model needs two texts, and {table.name} has no {known.pair!r}.", "Name it with --pair.")
    group = required([wanted.group])
    if labelled and not group:
        group = recalled([known.group])
    aside = (*pair, *features, *group, *required([wanted.time]))
    if not text:
        profiles = profile_columns(table, rows, (*label, *aside))
        text, why_text = guess_text(table, profiles) if profiles else (tuple(table.columns[:1]), "the only column")
    if labelled and not label:
        label, why_label = guess_label(table, profile_columns(table, rows, (*text, *aside)))
    if shared := set(label) & {*text, *pair, *features}:
        raise InputError(
            f"{listing(shared)} is both the label and an input, which would give the answer away.",
            "Name different columns.",
        )
    width = 0 if table.named else len(table.columns) - len(table.spill)
    columns = Columns(text, label, pair[0] if pair else None, features, known.tag_separator, known.one_hot, width)
    columns = replace(columns, group=group[0] if group else None)
    reasons = [f"Text: {listing(text)} ({why_text})." + (f" Second text: {listing(pair)}." if pair else "")]
    if labelled:
        columns = _with_label_form(columns, rows, guess=remembered is None)
        split = f", split at {columns.tag_separator!r} since its parts also occur alone" * bool(columns.tag_separator)
        reasons.append(f"Label: {listing(label)} ({why_label}){split}.")
    if features:
        reasons.append(f"Extra columns: {listing(features)}.")
    return columns, reasons


def _with_label_form(columns: Columns, rows: Sequence[Row], guess: bool) -> Columns:
    if len(columns.label) > 1:
        marked = [tags for tags in columns.labels(rows) if tags is not None] if guess else []
        return replace(columns, one_hot=all(len(tags) == 1 for tags in marked)) if guess else columns
    if not guess or not all(isinstance(cell, str) for cell in columns.labels(rows)):
        return columns
    return replace(columns, tag_separator=find_tag_separator(texts_in(rows, columns.label[0])))
