"""`--to-label`: a sheet of the rows that are most worth labelling."""

from dataclasses import dataclass, replace

import numpy as np

from tellwhich.base.display import quantity
from tellwhich.data.batches import Batch
from tellwhich.data.choosing import NamedColumns, choose_inputs
from tellwhich.data.columns import Columns
from tellwhich.data.extracting import inputs_in
from tellwhich.data.origins import Origin
from tellwhich.data.provenance import blank_label_cells
from tellwhich.data.reading import Request
from tellwhich.data.sheets import answer_columns
from tellwhich.features.similarity.lots import lots_of, written_lot
from tellwhich.features.store import FeatureStore
from tellwhich.model.classifier import AnyModel
from tellwhich.workflow.gathering.parts import Kind, part_of
from tellwhich.workflow.predicting.answering import Answering
from tellwhich.workflow.predicting.answers import answer
from tellwhich.workflow.predicting.picking import Gatherer, Selection, select
from tellwhich.workflow.predicting.sheet import Sheet, origins_of_rows
from tellwhich.workflow.predicting.watching import Answered


@dataclass(frozen=True, eq=False)
class ToLabel:
    count: int
    only_drawn: bool
    done: np.ndarray  # The lots of the drawn rows that earlier sheets have labels for.

    @classmethod
    def of(cls, model: AnyModel, request: Request, count: int, only_drawn: bool) -> tuple["ToLabel", Request]:
        """Also return the request without its earlier sheets, whose rows are in the other files."""
        singles = [part_of(request, path) for path in request.paths] if len(request.paths) > 1 else []
        sheets = [part.request for part in singles if part.kind == Kind.SHEET]
        done = [np.zeros(0, np.uint32)]
        if len(sheets) < len(singles):
            done += [_drawn_lots(model, sheet) for sheet in sheets]
            request = replace(request, paths=tuple(own.request.paths[0] for own in singles if own.kind != Kind.SHEET))
        return cls(count, only_drawn, np.concatenate(done)), request


def _drawn_lots(model: AnyModel, sheet: Request) -> np.ndarray:
    table = sheet.open(model.columns, labelled=False)
    batch = table.read_all()
    columns = choose_inputs(table, batch, NamedColumns(), model.columns).columns
    is_done = ~blank_label_cells(batch, Columns(label=tuple(answer_columns(table.columns))))
    done = batch.take(np.flatnonzero(is_done & (origins_of_rows(batch) == Origin.RANDOM)))
    return lots_of(FeatureStore(model.inputs(inputs_in(done, columns, table)))) if len(done) else np.zeros(0, np.uint32)


def sheet_to_label(answering: Answering, wanted: ToLabel, raw: bool) -> tuple[Sheet, list[Batch], list[str]]:
    """Return the sheet, its rows, and what to tell the user."""
    count = wanted.count
    selection, keeps_labels = _selection(answering, wanted)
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


def _selection(answering: Answering, wanted: ToLabel) -> tuple[Selection | None, bool]:
    """Rows that the file already labels are passed over, unless it labels all. Also say whether that was so."""
    finest = max(answering.model.per_column, key=lambda model: len(model.labels))
    open_rows, labelled_rows = (Gatherer(finest, wanted.count, wanted.done) for _ in range(2))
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
    return select(labelled_rows if labels_all else open_rows, wanted.count, wanted.only_drawn), labels_all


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
        "Then give this sheet to train or to count, after the earlier files."
    )
    return [*notices, f"{purpose}.", how]
