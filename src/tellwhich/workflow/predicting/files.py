"""Sending a table's rows, with their answers, to where they are wanted."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from tellwhich.base.cluster import Cluster
from tellwhich.base.display import quantity
from tellwhich.data.batches import Batch
from tellwhich.data.writing import Output
from tellwhich.workflow.predicting.answering import Answered, Answering
from tellwhich.workflow.predicting.picking import rows_to_label


@dataclass(frozen=True)
class Destination:
    path: str | None  # None is standard output.
    suffix: str  # That of its format.
    in_parts: bool = False  # Whether the path is a folder of files in that format.
    raw: bool = False  # Leave cells that a spreadsheet would run as formulas as they are.
    to_label: int | None = None  # Give only so many rows, the ones most worth labelling.


@dataclass(frozen=True)
class Written:
    rows: int
    notices: list[str]


def predict_here(answering: Answering, destination: Destination) -> Written:
    output = answering.output(destination.raw)
    _write(answering, answering.answered(), output, destination)
    return Written(output.rows, _notices(answering, output, destination))


def predict_on_cluster(answering: Answering, destination: Destination, cluster: Cluster, model_path: Path) -> Written:
    from tellwhich.workflow.predicting.parts import PartedRun

    output = answering.output(destination.raw)
    run = PartedRun(cluster, answering, model_path)
    if destination.in_parts:
        run.write_folder(Path(str(destination.path)), output)
    else:
        with run.answered(destination.path) as answered:
            _write(answering, answered, output, destination)
    parts = f"Predicted {quantity(run.computed, 'part')}, and kept {run.reused:,} from an earlier run."
    return Written(output.rows, [parts, *_notices(answering, output, destination)])


def _notices(answering: Answering, output: Output, destination: Destination) -> list[str]:
    notices = [*answering.notices(), *output.notices()]
    if destination.to_label and output.rows < destination.to_label:
        notices.append(
            f"Found {quantity(output.rows, 'row')} to label. The rest are copies, empty, or were trained on."
        )
    return notices


def _write(answering: Answering, answered: Iterable[Answered], output: Output, destination: Destination) -> None:
    batches: Iterator[Batch]
    if destination.to_label:
        picked = rows_to_label(answering.model, answered, destination.to_label)
        batches = iter([answering.with_answers(picked)] if picked else [])
    else:
        batches = map(answering.finished, answered)
    if destination.path is None:
        output.print(batches, destination.suffix)
    else:
        output.write(batches, destination.path)
