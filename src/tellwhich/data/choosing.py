"""Settling the columns: what the user asks for, then what a model remembers, then a guess."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tellwhich.base.errors import InputError, listing
from tellwhich.data.batches import Batch
from tellwhich.data.columns import Columns
from tellwhich.data.extracting import holds_mostly_flags, inputs_in
from tellwhich.data.finding import Finder, find_column
from tellwhich.data.guessing import ONLY_OTHER, Choice, NoLabel
from tellwhich.data.label_form import with_label_form
from tellwhich.data.profiles import PROFILED_ROWS, Profile
from tellwhich.data.provenance import with_guesses_found
from tellwhich.data.table import Layout, Table

_NO_LABEL = "Label: none found. If a column has some labels, name it with --label."


@dataclass(frozen=True)
class NamedColumns:
    """The columns that the user named."""

    text: tuple[str, ...] = ()
    label: tuple[str, ...] = ()
    pair: str | None = None
    features: tuple[str, ...] = ()
    group: str | None = None
    time: str | None = None
    guesses: str | None = None
    other_labels: tuple[str, ...] = ()  # Those of the same model's other columns. The table need not have them.

    def names(self) -> tuple[str, ...]:
        single = filter(None, [self.pair, self.group, self.time, self.guesses])
        return (*self.text, *self.label, *self.other_labels, *self.features, *single)


@dataclass(frozen=True)
class Chosen:
    columns: Columns
    reasons: list[str]  # Sentences that say why.
    warning: str = ""  # To be said before all else.


def choose_inputs(table: Table, batch: Batch, named: NamedColumns, remembered: Columns | None = None) -> Chosen:
    """Return the columns that a model reads, in a table whose labels play no part."""
    finder = Finder(table, batch, remembered)
    label = finder.asked_or_recalled_label(named.label)
    return _inputs(finder, named, label.columns, group=finder.required(named.group))


def choose_columns(
    table: Table, batch: Batch, named: NamedColumns, remembered: Columns | None, layout: Layout
) -> Chosen:
    """Return the inputs and the label. A column stands in for a model's own only if it holds the model's labels."""
    finder = Finder(table, batch, remembered)
    label = finder.asked_or_recalled_label(named.label)
    group = finder.required(named.group) or finder.recalled(finder.known.group)
    inputs = _inputs(finder, named, label.columns, group)
    recalled_guesses = tuple(name for name in finder.recalled(finder.known.guesses) if name not in label.columns)
    guesses = finder.required(named.guesses) or recalled_guesses
    labels_optional = layout.labels_optional or bool(guesses)
    columns = replace(inputs.columns, guesses=guesses[0] if guesses else None)
    about_text, *about_features = inputs.reasons
    with_texts, warning = _rows_with_texts(table, batch, columns)

    if not label.columns:
        taken = (*columns.names(), *named.other_labels, *group, *guesses, *finder.required(named.time))
        try:
            label = finder.guessed_label(with_texts, layout, taken)
        except NoLabel as error:
            if not labels_optional:
                raise InputError(f"{warning} {error.cause}", error.remedy, error.choices) from None
        if labels_optional and (not label.columns or label.reason == ONLY_OTHER):
            return Chosen(columns, [about_text, _NO_LABEL, *_about_guesses(columns), *about_features], warning)
    columns = with_label_form(replace(columns, label=label.columns), label.spread, batch, remembered)
    columns = with_guesses_found(columns, table, batch)
    if columns.guesses in columns.label:
        raise InputError(f"{columns.guesses!r} is both the label and the guesses.", "Leave out --label.")
    reasons = [about_text, _about_label(label, columns), *_about_guesses(columns), *about_features]
    return Chosen(columns, reasons, warning)


def separate_labels(table: Table, batch: Batch, named: NamedColumns) -> tuple[str, ...]:
    """Return the label columns that were named, if each is a question of its own rather than a 0 or a 1 for one tag."""
    finder = Finder(table, batch, None)
    choices = [finder.asked_or_recalled_label((name,)) for name in named.label]
    columns = tuple(dict.fromkeys(name for choice in choices for name in choice.columns))
    if len(columns) < 2 or any(choice.spread for choice in choices):
        return ()
    return () if all(holds_mostly_flags(batch, name) for name in columns) else columns


def require_real_texts(name: str, guessed: Columns, texts: Sequence[str], lacking: Columns) -> None:
    """Refuse a later file whose column of texts has been deleted, so that its ids were taken instead."""
    some = [text for text in texts[:PROFILED_ROWS] if text.strip()]
    profile = Profile(guessed.text[-1], some, len(some))
    if profile.numeric or profile.id_or_date:
        raise InputError(
            f"{name} has no {listing(lacking.text)}, and no other column of texts.",
            "Put that column back: rows are matched by their texts.",
        )


def _rows_with_texts(table: Table, batch: Batch, columns: Columns) -> tuple[Batch, str]:
    """Return a sample of the rows, or of just those with a text if they are the fewer, and then a sentence on that."""
    sample = batch.sample(PROFILED_ROWS)
    if inputs_in(sample, columns, table).blank_rows().mean() <= 0.5:
        return sample, ""
    blank = inputs_in(batch, columns, table).blank_rows()
    warning = f"Most rows have no text: {listing(columns.text)} is empty in {blank.mean():.1%} of them."
    return sample if blank.all() else batch.take(np.flatnonzero(~blank)), warning


def _inputs(finder: Finder, named: NamedColumns, label: tuple[str, ...], group: tuple[str, ...]) -> Chosen:
    every_label = (*label, *filter(None, (find_column(name, finder.present) for name in named.other_labels)))
    asked_text = finder.required(*named.text)
    asked_pair = finder.required(named.pair)
    features = finder.required(*(named.features or finder.known.features))
    text, pair = finder.with_pair(finder.asked_or_recalled(asked_text, finder.known.text), asked_pair)
    if not text.columns:
        others = finder.required(named.time, named.guesses)
        text = finder.guessed_text(taken=(*every_label, *pair, *features, *group, *others))
    _require_label_apart(every_label, group, inputs=(*text.columns, *pair, *features))
    columns = Columns(
        text=text.columns,
        label=label,
        pair=pair[0] if pair else None,
        features=features,
        tag_separator=finder.known.tag_separator,
        one_hot=finder.known.one_hot,
        unnamed_width=0 if finder.table.named else finder.table.width,
        group=group[0] if group else None,
    )
    reasons = [_about_text(text, pair)]
    if features:
        reasons.append(f"Extra columns: {listing(features)}.")
    return Chosen(columns, reasons)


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


def _about_text(text: Choice, pair: Sequence[str]) -> str:
    about = f"Text: {listing(text.columns)} ({text.reason})."
    if pair:
        about += f" Second text: {listing(pair)}."
    return about


def _about_guesses(columns: Columns) -> list[str]:
    return [f"Another tool's guesses: {columns.guesses!r}."] if columns.guesses else []


def _about_label(label: Choice, columns: Columns) -> str:
    about = f"Label: {listing(label.columns)} ({label.reason})"
    if columns.vector_width:
        about += f", read as a 0 or a 1 for each of {columns.vector_width:,} labels, which are numbered from 0"
    elif columns.spread:
        about += ", each of which may hold one of a row's labels"
    elif columns.tag_separator:
        place = {"\n": "line ends", " ": "spaces"}.get(columns.tag_separator, repr(columns.tag_separator))
        about += f", split into tags at {place}"
    return f"{about}."
