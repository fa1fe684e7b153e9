import sys
from pathlib import Path
from typing import Any

import click

from tellwhich.base.errors import InputError
from tellwhich.cli import options
from tellwhich.cli.help import GroupedCommand
from tellwhich.cli.terminal import is_quiet, show


@click.command("predict", cls=GroupedCommand)
@click.argument("model")
@click.argument("data", nargs=-1)
@click.option("--say", multiple=True, metavar="TEXT", help="Label this text. For a model of pairs, give it twice.")
@click.option(
    "-o", "--output", metavar="OUT", help="A .csv, .tsv, .jsonl, .parquet or .xlsx file.  [default: CSV, printed]"
)
@click.option("--top-k", type=click.IntRange(1), metavar="K", help="Also give the K likeliest labels.")
@click.option(
    "--precision", type=float, metavar="P", help="Mark rows for review, so that the rest are right this often."
)
@click.option("--only-review", is_flag=True, help="With --precision, write a sheet of just the rows to check.")
@click.option("--explain", is_flag=True, help="Give the words for and against each label.")
@click.option("--to-label", type=click.IntRange(1), metavar="N", help="Write a sheet of N rows to label next.")
@click.option("--random", "only_drawn", is_flag=True, help="With --to-label, draw all of them at random, to score.")
@click.option("--raw", is_flag=True, help="Leave cells that a spreadsheet would run as formulas as they are.")
@click.option(
    "--parts", type=click.Choice(["csv", "tsv", "jsonl", "parquet"]), help="On Dask, make OUT a folder of parts."
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON Lines.")
@options.reading
@options.cluster
@options.quiet
def command(
    model: str,
    data: tuple[str, ...],
    say: tuple[str, ...],
    output: str | None,
    top_k: int | None,
    precision: float | None,
    only_review: bool,
    explain: bool,
    to_label: int | None,
    only_drawn: bool,
    raw: bool,
    parts: str | None,
    as_json: bool,
    workers: int | None,
    scheduler: str | None,
    **reading: Any,
) -> None:
    """Label the rows of DATA, or of standard input, with MODEL."""
    from tellwhich.base.cluster import connect
    from tellwhich.base.display import quantity
    from tellwhich.data.reading import Request
    from tellwhich.model.classifier import load
    from tellwhich.workflow.predicting.answering import Answering, table_of_texts
    from tellwhich.workflow.predicting.answers import AnswerOptions
    from tellwhich.workflow.predicting.files import Destination, predict_here, predict_on_cluster, write_sheet
    from tellwhich.workflow.predicting.to_label import ToLabel

    if only_drawn and not to_label:
        raise InputError("--random says how to choose rows to label.", "Add --to-label with a number of rows.")
    if only_review and (precision is None or to_label):
        raise InputError(
            "--only-review writes the rows that --precision marks.", "Give --precision 0.95, say, and no --to-label."
        )
    paths, label = _paths_to_read(data, say), reading.pop("label")
    _require_reading_to_apply(reading, bool(say))
    on_cluster = workers is not None or scheduler is not None
    parts = _format_of_parts(parts, output, on_cluster, is_sheet=bool(to_label) or only_review)
    suffix = _suffix_of_output(output, parts, as_json)
    destination = Destination(output, bool(parts), raw, only_review)
    _require_place(output, bool(parts), [model, *paths])

    loaded, request = _for_label_column(load(model), label, on_cluster), Request.of(paths, **reading)
    wanted = None
    if to_label:
        wanted, request = ToLabel.of(loaded, request, to_label, only_drawn)
    if precision is not None:
        loaded.per_column[0].automation(precision)  # An impossible one is refused before any row is read.
    follow = output is None and not to_label and not on_cluster
    table = table_of_texts(loaded, say) if say else request.open(loaded.columns, labelled=False, follow=follow)
    answering = Answering(loaded, table, request, AnswerOptions(precision, top_k, explain), suffix)
    reasons = [] if say or is_quiet() else answering.reasons
    if table.live:  # The end may never come.
        show(reasons, err=True)
        reasons = []
    if wanted:
        written = write_sheet(answering, destination, wanted)
    elif on_cluster:
        with connect(workers, scheduler) as cluster:
            written = predict_on_cluster(answering, destination, cluster, Path(model))
    else:
        written = predict_here(answering, destination)
    sys.stdout.flush()
    expectations = [] if is_quiet() else answering.watching.expectations()
    if any(own.estimate is None for own in loaded.per_column) and not (expectations or to_label or is_quiet()):
        expectations = ["This model has no score yet, so a confidence only says which answers are surer than others."]
    meanings = [] if is_quiet() else _meanings_of_columns(loaded, precision, explain)
    drift = answering.watching.warnings(quoting=not is_quiet())
    show([*reasons, *table.notices, *meanings, *drift, *expectations, *written.notices], err=True)
    if output and not is_quiet():
        show([f"Wrote {quantity(written.rows, 'row')} to {output}."], err=True)


def _meanings_of_columns(model: Any, precision: float | None, explain: bool) -> list[str]:
    """The confidence of a model with no score is no probability, so it is not explained as one."""
    from tellwhich.evaluation.plain_terms import glossary

    terms = []
    if all(own.estimate for own in model.per_column):
        terms.append("confidence")
    if precision is not None:
        terms.append("unfamiliar")
    if explain:
        terms.append("words for and against")
    return glossary(*terms)


def _paths_to_read(data: tuple[str, ...], say: tuple[str, ...]) -> tuple[str, ...]:
    nothing_given = not say and not data and sys.stdin.isatty()
    if (say and data) or nothing_given:
        raise InputError(
            "Give either a file to label or --say with a text.", 'For example: --say "Where is my parcel?"'
        )
    if say:
        return ()
    return data or ("-",)


def _require_place(output: str | None, in_parts: bool, inputs: list[str]) -> None:
    from tellwhich.base.files import require_printable
    from tellwhich.cli.outputs import require_parts_place, require_table_place

    if output is None:
        require_printable(inputs)
    elif in_parts:
        require_parts_place(Path(output), inputs)
    else:
        require_table_place(output, inputs)


def _suffix_of_output(output: str | None, parts: str | None, as_json: bool) -> str:
    if as_json and output:
        raise InputError(
            "--json is for printed output, and -o names a file.", "End its name in .jsonl, and leave out --json."
        )
    if parts:
        return f".{parts}"
    if output:
        return Path(output).suffix.lower()
    return ".jsonl" if as_json else ".csv"


def _for_label_column(model: Any, label: tuple[str, ...], on_cluster: bool) -> Any:
    if not label:
        return model
    if not model.columns.separate:
        raise InputError(
            "predict reads no labels, so --label has no effect.",
            "Leave it out: that column is written out with the rest. To score against it, use evaluate.",
        )
    if len(label) > 1 or on_cluster:
        raise InputError("--label picks one of the model's columns, and not on Dask.", "Give it once, or not at all.")
    return model[label[0]]


def _require_reading_to_apply(reading: dict[str, Any], said: bool) -> None:
    given = [name for name, value in reading.items() if value is not None and value != ()]
    if said and given:
        option = "no-header" if given[0] == "header" and not reading["header"] else given[0]
        raise InputError(f"--{option} says how to read a file, and --say reads none.", "Leave it out.")


def _format_of_parts(parts: str | None, output: str | None, on_cluster: bool, is_sheet: bool) -> str | None:
    """Return the format of the parts, if the output is a folder of them."""
    if parts and is_sheet:
        raise InputError(
            "--to-label and --only-review give one sheet, not parts.", "Leave out --parts, and name a file with -o."
        )
    if parts and not (output and on_cluster):
        raise InputError(
            "--parts needs a folder to write to, and Dask.", "Add -o FOLDER, and --workers or --scheduler."
        )
    if parts or is_sheet or not output or not on_cluster:
        return parts
    names_a_folder = Path(output).is_dir() or not Path(output).suffix
    return "csv" if names_a_folder else None
