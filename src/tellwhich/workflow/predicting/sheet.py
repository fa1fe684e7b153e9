"""`--to-label`: a sheet of rows for a person to label, which `train` takes back as it is."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from tellwhich.base.display import quantity
from tellwhich.base.errors import InputError, listing
from tellwhich.data.batches import Batch
from tellwhich.data.columns import Columns
from tellwhich.data.formats import open_table
from tellwhich.data.origins import ALSO_DRAWN_COLUMN, ORIGIN_COLUMN, Origin, answer_column, origin_column, origins_in
from tellwhich.data.provenance import blank_label_cells
from tellwhich.data.table import Layout
from tellwhich.data.writing import Output
from tellwhich.features.similarity.lots import written_lot
from tellwhich.workflow.predicting.answering import Answered, Answering
from tellwhich.workflow.predicting.answers import answer
from tellwhich.workflow.predicting.picking import Gatherer, Selection, select


@dataclass(frozen=True)
class Sheet:
    output: Output
    batches: list[Batch]
    notices: list[str]


def sheet_to_label(answering: Answering, count: int, only_drawn: bool, raw: bool) -> Sheet:
    selection, keeps_labels = _selection(answering, count, only_drawn)
    output = answering.output(raw)
    if selection is None:
        return Sheet(output, [], _notices(answering, None, count))

    rows = selection.rows
    answers = answer(answering.model, rows.inputs, answering.options)
    answered = answering.with_answers(Answered(rows.batch, rows.inputs, answers))
    added = {**_renamed_texts(answering, selection), **_asking_columns(answering, selection, keeps_labels)}
    output.columns = _in_order(output.columns, list(added), _label_columns(answering).label)
    output.arrow_types |= dict.fromkeys(added, pa.string())
    return Sheet(output, [answered.rearranged(output.columns, added)], _notices(answering, selection, count))


def _label_columns(answering: Answering) -> Columns:
    """Return the model's label columns as this file spells them, if it has them."""
    return answering.columns if answering.columns.label else answering.model.columns


def _selection(answering: Answering, count: int, only_drawn: bool) -> tuple[Selection | None, bool]:
    """Rows that the file already labels are passed over, unless it labels all. Also say whether that was so."""
    open_rows, labelled_rows = Gatherer(answering.model, count), Gatherer(answering.model, count)
    labels_all = True
    for batch, inputs in answering.unanswered():
        is_open = blank_label_cells(batch, _label_columns(answering)) | (_origins(batch) == Origin.GUESSED)
        opened, labelled = np.flatnonzero(is_open), np.flatnonzero(~is_open)
        labels_all = labels_all and bool(inputs.blank_rows()[opened].all())
        open_rows.note_picks(inputs)
        open_rows.add(batch.take(opened), inputs.take(opened))
        if labels_all:
            labelled_rows.add(batch.take(labelled), inputs.take(labelled))
    labelled_rows.picked_lots = open_rows.picked_lots
    return select(labelled_rows if labels_all else open_rows, count, only_drawn), labels_all


def _origins(batch: Batch) -> np.ndarray:
    column = origin_column(batch.names())
    return origins_in(batch, column)


def require_no_answers_lost(sheet: Sheet, path: str) -> None:
    """Refuse to write over an earlier sheet that someone has filled in."""
    try:
        earlier = open_table([path], Layout()).read_all()
    except InputError:  # It is no table, and so no sheet.
        return
    column = answer_column(earlier.names())
    answers = earlier.repeating_texts(column) if column else []
    new_answers = [cell for batch in sheet.batches for cell in batch.repeating_texts(column or "")]
    if any(map(str.strip, answers)) and answers != new_answers:
        raise InputError(
            f"{path} is a sheet with labels in {column!r}, which would be lost.",
            "Give the new sheet another name, and then give both to train.",
        )


def _renamed_texts(answering: Answering, selection: Selection) -> dict[str, list[Any]]:
    """Return the texts under the names that `train` will look for, if this file has them under others."""
    trained, inputs = answering.model.columns, selection.rows.inputs
    columns: dict[str, list[Any]] = {}
    if not set(trained.text) <= set(answering.own_names):
        *titles, body = trained.text
        columns = {name: [None] * len(inputs) for name in titles} | {body: list(inputs.texts)}
    if trained.pair and trained.pair not in answering.own_names:
        columns[trained.pair] = list(inputs.pairs or ())
    return {name: cells for name, cells in columns.items() if name not in answering.own_names}


def _asking_columns(answering: Answering, selection: Selection, keeps_labels: bool) -> dict[str, list[Any]]:
    """A guess is taken out of the label's cell, or it would come back as a person's answer."""
    empty = [None] * len(selection.rows)
    columns: dict[str, list[Any]] = {} if keeps_labels else dict.fromkeys(_label_columns(answering).label, empty)
    is_fair = selection.drawn
    if keeps_labels:  # A fair draw from picked rows is still a pick.
        is_fair = is_fair & (_origins(selection.rows.batch) == Origin.RANDOM)
    origins = [(Origin.RANDOM if fair else Origin.PICKED).word for fair in is_fair]
    columns[origin_column(answering.own_names) or ORIGIN_COLUMN] = origins
    if any(selection.also_drawn) or ALSO_DRAWN_COLUMN in answering.own_names:
        columns[ALSO_DRAWN_COLUMN] = [" ".join(map(written_lot, lots)) for lots in selection.also_drawn]
    return columns


def _in_order(columns: list[str], added: list[str], label: tuple[str, ...]) -> list[str]:
    """The origin comes just after the label, which is how `train` tells where the answers are."""
    every = list(dict.fromkeys([*columns, *added]))
    origin = origin_column(every) or ORIGIN_COLUMN
    others = [name for name in every if name != origin]
    place = others.index(label[-1]) + 1 if label[-1] in others else len(others)
    return [*others[:place], origin, *others[place:]]


def _notices(answering: Answering, selection: Selection | None, count: int) -> list[str]:
    found = len(selection.rows) if selection else 0
    notices = []
    if answering.empty_rows:
        notices.append(f"Left out {quantity(answering.empty_rows, 'row')} with an empty text.")
    if found < count:
        notices.append(f"Found {quantity(found, 'row')} to label. The rest are copies, gibberish, empty or labelled.")
    if selection is None:
        return notices
    if selection.sampled_rows:
        notices.append(f"Looked at a random {selection.sampled_rows:,} of the {answering.rows_read:,} rows.")
    drawn = int(selection.drawn.sum())
    purpose = f"{drawn:,} rows were drawn at random, to test the model"
    if drawn < found:
        purpose += f", and {found - drawn:,} were picked, to teach it"
    return [*notices, f"{purpose}.", _how_to_fill_in(answering)]


def _how_to_fill_in(answering: Answering) -> str:
    model, columns = answering.model, _label_columns(answering)
    what = "one label"
    if columns.flags:
        what = "1 or 0"
    elif model.multi_label:
        what = f"every label that applies, with {columns.tag_separator or ','!r} between them, or - for none,"
    return (
        f"Write {what} in {listing(columns.label, 4)}, from the top down and without sorting, as far as you like. "
        "Then give this sheet to train, after the earlier files."
    )
