"""`--to-label`: a sheet of the rows that are most worth labelling."""

import numpy as np

from tellwhich.base.display import quantity
from tellwhich.data.batches import Batch
from tellwhich.data.origins import Origin
from tellwhich.data.provenance import blank_label_cells
from tellwhich.features.similarity.lots import written_lot
from tellwhich.workflow.predicting.answering import Answering
from tellwhich.workflow.predicting.answers import answer
from tellwhich.workflow.predicting.picking import Gatherer, Selection, select
from tellwhich.workflow.predicting.sheet import Sheet, origins_of_rows
from tellwhich.workflow.predicting.watching import Answered


def sheet_to_label(
    answering: Answering, count: int, only_drawn: bool, raw: bool
) -> tuple[Sheet, list[Batch], list[str]]:
    """Return the sheet, its rows, and what to tell the user."""
    selection, keeps_labels = _selection(answering, count, only_drawn)
    sheet = Sheet(answering, raw, lists_lots=selection is not None and any(selection.also_drawn))
    if selection is None:
        return sheet, [], _notices(sheet, None, count)

    rows = selection.rows
    answers = answer(answering.model, rows.inputs, answering.options)
    answered = answering.with_answers(Answered(rows.batch, rows.inputs, answers))
    is_fair = selection.drawn
    if keeps_labels:  # A fair draw from picked rows is still a pick.
        is_fair = is_fair & (origins_of_rows(rows.batch) == Origin.RANDOM)
    origins = [Origin.RANDOM if fair else Origin.PICKED for fair in is_fair]
    lots = [" ".join(map(written_lot, own)) for own in selection.also_drawn]
    return sheet, [sheet.rows(answered, rows.inputs, origins, lots)], _notices(sheet, selection, count)


def _selection(answering: Answering, count: int, only_drawn: bool) -> tuple[Selection | None, bool]:
    """Rows that the file already labels are passed over, unless it labels all. Also say whether that was so."""
    finest = max(answering.model.per_column, key=lambda model: len(model.labels))
    open_rows, labelled_rows = Gatherer(finest, count), Gatherer(finest, count)
    labels_all = True
    for batch, inputs in answering.unanswered():
        is_open = blank_label_cells(batch, answering.label_columns) | (origins_of_rows(batch) == Origin.GUESSED)
        opened, labelled = np.flatnonzero(is_open), np.flatnonzero(~is_open)
        labels_all = labels_all and bool(inputs.blank_rows()[opened].all())
        open_rows.note_picks(inputs)
        open_rows.add(batch.take(opened), inputs.take(opened))
        if labels_all:
            labelled_rows.add(batch.take(labelled), inputs.take(labelled))
    labelled_rows.picked_lots = open_rows.picked_lots
    return select(labelled_rows if labels_all else open_rows, count, only_drawn), labels_all


def _notices(sheet: Sheet, selection: Selection | None, count: int) -> list[str]:
    answering, found = sheet.answering, len(selection.rows) if selection else 0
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
    how = (
        f"{sheet.what_to_write()}, from the top down and without sorting, as far as you like. "
        "Then give this sheet to train, after the earlier files."
    )
    return [*notices, f"{purpose}.", how]
