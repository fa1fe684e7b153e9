"""Several sets of rows become one Dataset, in which each text has its best label."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

import numpy as np

from tellwhich.base.display import quantity
from tellwhich.base.errors import InputError, listing
from tellwhich.data.amounts import ColumnSurvey
from tellwhich.data.columns import Columns
from tellwhich.data.dataset import Account, Contents, Dataset, Labels, Rows, notices_but_for_no_label, set_aside
from tellwhich.data.labels import Label
from tellwhich.data.origins import Origin
from tellwhich.features.similarity.lots import lots_of, written_lot
from tellwhich.features.store import FeatureStore
from tellwhich.workflow.gathering.corrections import relabelled
from tellwhich.workflow.gathering.extras import Extras
from tellwhich.workflow.gathering.settling import Settled, settled
from tellwhich.workflow.gathering.spelling import Spelling, Tags


def merged(parts: Sequence[Dataset], extras: Extras) -> Dataset:
    """The first part leads: its columns stand, and it comes first in the numbering of the rows."""
    lead = parts[0]
    if len(parts) == 1 and not extras.codebook and not extras.multi_label and lead.rows.origins is None:
        return lead
    spelling = Spelling(parts, extras.class_names)
    found = settled(parts, extras, spelling)
    if lead.account.sampled and found.multi_label != lead.multi_label:
        raise InputError(
            f"{lead.account.name} has one label to a row, and other rows have several.", "Make them alike."
        )

    rows = _joined(parts, [part.rows for part in parts])
    keys = rows.inputs.plain_texts()
    origins = _with_turns_taken(rows, np.concatenate([part.origins for part in parts]), parts)
    rows = replace(rows, guesses=_guesses(rows, keys, origins, found, spelling), origins=origins)
    is_checked = np.array(found.usable, bool) & (origins != Origin.GUESSED)
    correction = relabelled(parts, rows, found.tags, is_checked)
    rows = replace(rows, origins=correction.origins)

    checked_keys = {keys[row] for row in np.flatnonzero(is_checked)}
    superseded = ~is_checked & np.array([key in checked_keys for key in keys], bool)
    remains = ~correction.spent & ~superseded
    kept = np.flatnonzero(remains & np.array(found.usable, bool))
    unusable = np.flatnonzero(remains & ~np.array(found.usable, bool))
    pool = Rows.concatenated([_pool(parts, checked_keys), rows.take(unusable)])

    descriptions = {spelling.standard(own.name): own.description for own in extras.codebook}
    of_rows = [_as_label(correction.tags[row], found.multi_label) for row in kept]
    given = {tag for row in kept for tag in correction.tags[row]}
    corrected_away = {tag for tags in found.tags for tag in tags} - given - set(descriptions)
    is_fixed = lead.account.sampled or lead.account.columns.flags or lead.account.columns.vector_width
    classes = [label for label in found.classes if is_fixed or label not in corrected_away]
    labels = Labels(of_rows, classes, found.multi_label, descriptions)
    notices = [*found.notices, *correction.notices]
    if replaced_guesses := int((superseded & (origins == Origin.GUESSED)).sum()):
        notices.append(
            f"Left out {quantity(replaced_guesses, 'guess', 'guesses')} at texts that a person has labelled."
        )
    rows = rows.take(kept)
    return Dataset.holding(Contents(rows, labels, pool, _account(parts, rows, len(pool), found.multi_label, notices)))


def _joined(parts: Sequence[Dataset], rows_of_parts: list[Rows]) -> Rows:
    """Each part's rows are numbered on from the last one's."""
    starts = accumulate((part.account.rows_read for part in parts), initial=0)
    return Rows.concatenated([replace(own, ids=own.ids + at) for own, at in zip(rows_of_parts, starts, strict=False)])


def _as_label(tags: Tags, multi_label: bool) -> Label:
    return tags if multi_label else ", ".join(tags)


def _pool(parts: Sequence[Dataset], checked_keys: set[str]) -> Rows:
    """Return the unlabelled rows, less those that a person labelled elsewhere, or that another part has too."""
    taken, pools = set(checked_keys), []
    for part in parts:
        keys = part.unlabelled_rows.inputs.plain_texts()
        pools.append(part.unlabelled_rows.take(np.flatnonzero([key not in taken for key in keys])))
        taken.update(keys)
    return _joined(parts, pools)


def _guesses(
    rows: Rows, keys: list[str], origins: np.ndarray, found: Settled, spelling: Spelling
) -> list[Label | None] | None:
    """Return each row's guess: from a column beside its label, or else from a guessed row with the same text."""
    guess_of_text = {keys[row]: found.tags[row] for row in np.flatnonzero(origins == Origin.GUESSED).tolist()}
    if rows.guesses is None and not guess_of_text:
        return None
    beside = zip(keys, rows.guesses or [None] * len(rows), strict=True)
    guesses = [guess_of_text.get(key) if own is None else spelling.tags_of(own) for key, own in beside]
    return [None if own is None else _as_label(own, found.multi_label) for own in guesses]


def _with_turns_taken(rows: Rows, origins: np.ndarray, parts: Sequence[Dataset]) -> np.ndarray:
    """A picked row counts as drawn once the fair draw has reached it. Without it, the draw would be too easy."""
    also_drawn = frozenset().union(*(part.account.also_drawn for part in parts))
    picked = np.flatnonzero(origins == Origin.PICKED)
    if not also_drawn or not len(picked):
        return origins
    lots = lots_of(FeatureStore(rows.inputs.take(picked)))
    origins = origins.copy()
    origins[picked[[written_lot(lot) in also_drawn for lot in lots.tolist()]]] = Origin.RANDOM
    return origins


def _account(
    parts: Sequence[Dataset], rows: Rows, unlabelled_rows: int, multi_label: bool, notices: list[str]
) -> Account:
    lead, *others = (part.account for part in parts)
    of_others = [f"{other.name}: {notice}" for other in others for notice in notices_but_for_no_label(other)]
    of_empty_sheets = [
        f"{part.account.name} has no labels: nothing is written in {listing(part.account.columns.label, 4)}."
        for part in parts
        if not len(part) and part.unlabelled_rows.origins is not None and part.account.columns.label
    ]
    if of_empty_sheets:
        of_empty_sheets.append("If you corrected its predictions in place, copy them there.")
    every_notice = [*notices_but_for_no_label(lead), *of_others, *of_empty_sheets, *notices]
    return replace(
        lead,
        columns=_columns(parts, multi_label),
        name=_name(lead, others),
        rows_read=lead.rows_read + sum(other.rows_read for other in others),
        rows_used=len(rows) + lead.rows_used - len(parts[0]),
        notices=tuple(dict.fromkeys([*every_notice, *set_aside(unlabelled_rows, "no label")])),
        surveys=lead.surveys if lead.sampled else _surveys(rows, parts[0]),
        rows_without_label=unlabelled_rows,
        renamed=frozenset().union(*(part.account.renamed for part in parts)),
    )


def _name(lead: Account, others: list[Account]) -> str:
    if not others:
        return lead.name
    if len(others) == 1:
        return f"{lead.name} and {others[0].name}"
    return f"{lead.name} and {len(others)} more"


def _columns(parts: Sequence[Dataset], multi_label: bool) -> Columns:
    """Return the columns that the model is to remember. Sheets and `evaluate` need a label, even if no file has one."""
    columns = parts[0].account.columns
    guesses = next(filter(None, (part.account.columns.guesses for part in parts)), None)
    label = columns.label or ("checked_label" if str(guesses).casefold() == "label" else "label",)
    needs_separator = multi_label and not parts[0].multi_label and len(label) == 1
    return replace(
        columns, label=label, guesses=guesses, tag_separator="," if needs_separator else columns.tag_separator
    )


def _surveys(rows: Rows, lead: Dataset) -> dict[str, ColumnSurvey]:
    features = (rows if len(rows) else lead.unlabelled_rows).inputs.features
    return {name: ColumnSurvey.of(cells) for name, cells in features.items()}
