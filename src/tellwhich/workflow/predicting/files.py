"""Sending a table's rows, with their answers, to where they are wanted."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from tellwhich.base.cluster import Cluster
from tellwhich.base.display import quantity
from tellwhich.data.batches import Batch
from tellwhich.data.writing import Output
from tellwhich.workflow.predicting.answering import Answering
from tellwhich.workflow.predicting.sheet import require_no_answers_lost, sheet_to_label


@dataclass(frozen=True)
class Destination:
    path: str | None  # None is standard output.
    suffix: str  # That of its format.
    in_parts: bool = False  # Whether the path is a folder of files in that format.
    raw: bool = False  # Leave cells that a spreadsheet would run as formulas as they are.


@dataclass(frozen=True)
class Written:
    rows: int
    notices: list[str]


def predict_here(answering: Answering, destination: Destination) -> Written:
    output = answering.output(destination.raw)
    _write(map(answering.finished, answering.answered()), output, destination)
    return Written(output.rows, [*answering.notices(), *output.notices()])


def write_sheet(answering: Answering, destination: Destination, count: int, only_drawn: bool) -> Written:
    """Write only so many rows, for a person to label. Few are predicted, so this needs no cluster."""
    sheet = sheet_to_label(answering, count, only_drawn, destination.raw)
    if destination.path and Path(destination.path).is_file():
        require_no_answers_lost(sheet, destination.path)
    _write(sheet.batches, sheet.output, destination)
    return Written(sheet.output.rows, [*sheet.output.notices(), *sheet.notices])


def predict_on_cluster(answering: Answering, destination: Destination, cluster: Cluster, model_path: Path) -> Written:
    from tellwhich.workflow.predicting.parts import PartedRun

    output = answering.output(destination.raw)
    run = PartedRun(cluster, answering, model_path)
    if destination.in_parts:
        run.write_folder(Path(str(destination.path)), output)
    else:
        with run.answered(destination.path) as answered:
            _write(map(answering.finished, answered), output, destination)
    parts = f"Predicted {quantity(run.computed, 'part')}, and kept {run.reused:,} from an earlier run."
    return Written(output.rows, [parts, *answering.notices(), *output.notices()])


def _write(batches: Iterable[Batch], output: Output, destination: Destination) -> None:
    if destination.path is None:
        output.print(batches, destination.suffix)
    else:
        output.write(batches, destination.path)
