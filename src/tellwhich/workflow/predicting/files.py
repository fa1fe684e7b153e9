"""Sending a table's rows, with their answers, to where they are wanted."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tellwhich.base.cluster import Cluster
from tellwhich.base.display import quantity
from tellwhich.data.arrays import numpy_of
from tellwhich.data.batches import Batch
from tellwhich.data.origins import Origin
from tellwhich.data.writing import Output
from tellwhich.workflow.predicting.answering import Answering
from tellwhich.workflow.predicting.sheet import Sheet, keeping_answers
from tellwhich.workflow.predicting.to_label import ToLabel, sheet_to_label
from tellwhich.workflow.predicting.watching import Answered


@dataclass(frozen=True)
class Destination:
    path: str | None  # None is standard output.
    in_parts: bool = False  # Whether the path is a folder of files.
    raw: bool = False  # Leave cells that a spreadsheet would run as formulas as they are.
    only_review: bool = False


@dataclass(frozen=True)
class Written:
    rows: int
    notices: list[str]


def predict_here(answering: Answering, destination: Destination) -> Written:
    return _write_answered(answering, answering.answered(), destination)


def write_sheet(answering: Answering, destination: Destination, wanted: ToLabel) -> Written:
    """Write only so many rows, for a person to label. Few are predicted, so this needs no cluster."""
    sheet, batches, notices = sheet_to_label(answering, wanted, destination.raw)
    _write(answering, batches, sheet.output, destination)
    return Written(sheet.output.rows, [*sheet.output.notices(), *notices])


def predict_on_cluster(answering: Answering, destination: Destination, cluster: Cluster, model_path: Path) -> Written:
    from tellwhich.workflow.predicting.parts import PartedRun

    run = PartedRun(cluster, answering, model_path)
    if destination.in_parts:
        output = answering.output(destination.raw)
        run.write_folder(Path(str(destination.path)), output)
        written = Written(output.rows, [*answering.notices(), *output.notices()])
    else:
        with run.answered(destination.path) as answered:
            written = _write_answered(answering, answered, destination)
    parts = f"Predicted {quantity(run.computed, 'part')}, and kept {run.reused:,} from an earlier run."
    return Written(written.rows, [parts, *written.notices])


def _write_answered(answering: Answering, batches: Iterator[Answered], destination: Destination) -> Written:
    watching = answering.watching
    batches = watching.watched(batches) if answering.table.live else watching.followed(batches, answering.inputs_of)
    if destination.only_review:
        return _write_review_sheet(answering, batches, destination)
    output = answering.output(destination.raw)
    _write(answering, map(answering.finished, batches), output, destination)
    return Written(output.rows, [*answering.notices(), *output.notices()])


def _write_review_sheet(answering: Answering, batches: Iterator[Answered], destination: Destination) -> Written:
    sheet = Sheet(answering, destination.raw)

    def rows_to_check(answered: Answered) -> Batch:
        rows = np.flatnonzero(numpy_of(answered.answers["review"]) & ~answered.inputs.blank_rows())
        picked = [Origin.PICKED] * len(rows)
        return sheet.rows(answering.finished(answered).take(rows), answered.inputs.take(rows), picked)

    _write(answering, filter(len, map(rows_to_check, batches)), sheet.output, destination)
    notices = [*answering.notices(of_sheet=True), *sheet.output.notices()]
    if sheet.output.rows:
        notices.append(
            f"{sheet.what_to_write()}, also where the prediction is right: an empty cell is a row that nobody has "
            "checked. Then give this sheet to train, after the earlier files."
        )
    return Written(sheet.output.rows, notices)


def _write(answering: Answering, batches: Iterable[Batch], output: Output, destination: Destination) -> None:
    if destination.path is None:
        output.print(batches, answering.suffix)
    else:
        output.write(keeping_answers(batches, destination.path, answering), destination.path)
