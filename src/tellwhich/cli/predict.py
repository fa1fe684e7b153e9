from pathlib import Path
from typing import Any

import click

from tellwhich.cli import options
from tellwhich.cli.terminal import clear_progress, show
from tellwhich.errors import InputError


@click.command("predict")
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
@click.option("--explain", is_flag=True, help="Give the words for and against each label.")
@click.option("--to-label", type=click.IntRange(1), metavar="N", help="Give only the N rows most worth labelling next.")
@click.option("--raw", is_flag=True, help="Leave cells that a spreadsheet would run as formulas as they are.")
@click.option(
    "--parts", type=click.Choice(["csv", "tsv", "jsonl", "parquet"]), help="On Dask, make OUT a folder of parts."
)
@options.reading
@options.cluster
def command(
    model: str,
    data: tuple[str, ...],
    say: tuple[str, ...],
    output: str | None,
    top_k: int | None,
    precision: float | None,
    explain: bool,
    to_label: int | None,
    raw: bool,
    parts: str | None,
    workers: int | None,
    scheduler: str | None,
    **reading: Any,
) -> None:
    """Label the rows of DATA, or of standard input, with MODEL."""
    import sys

    from tellwhich.cli.outputs import require_table_place
    from tellwhich.data.reading import Request
    from tellwhich.model.classifier import load
    from tellwhich.summary import counted
    from tellwhich.workflow.predicting import Answering, Asked, table_of_texts

    if (say and data) or (not say and not data and sys.stdin.isatty()):
        raise InputError(
            "Give either a file to label or --say with a text.", 'For example: --say "Where is my parcel?"'
        )
    on_cluster = bool(workers or scheduler) and not to_label
    if output and on_cluster and not parts and (Path(output).is_dir() or not Path(output).suffix):
        parts = "csv"
    if parts and not (output and on_cluster):
        raise InputError(
            "--parts needs a folder to write to, and Dask.", "Add -o FOLDER, and --workers or --scheduler."
        )
    if not parts:
        require_table_place(output, [model, *data])
    elif any(Path(str(output)).resolve() in (Path(name).resolve(), *Path(name).resolve().parents) for name in data):
        raise InputError(f"{output} holds an input.", "Name a new folder.")
    loaded, request = load(model), Request.of(data or "-", **reading)
    expectations = [] if precision is None else loaded.automation(precision).blocks()
    table = table_of_texts(loaded, say) if say else request.open(loaded.columns, labelled=False)
    answering = Answering(loaded, table, request, Asked(precision, top_k, explain))
    writer, notices = answering.output(raw), []
    if on_cluster:
        from tellwhich.cluster import connect
        from tellwhich.deploy.parts import PartedRun

        with connect(workers, scheduler) as cluster:
            run = PartedRun(cluster, answering, Path(model))
            if parts:
                run.write_folder(Path(str(output)), f".{parts}", writer)
            else:
                run.write_file(Path(output) if output else None, writer)
        notices.append(f"Predicted {counted(run.computed, 'part')}, and kept {run.reused:,} from an earlier run.")
    else:
        clear_progress()
        writer.write([answering.to_label(to_label)] if to_label else answering.answered(), output)
    sys.stdout.flush()
    if precision is not None and not on_cluster and not to_label:
        notices.append(f"Marked {answering.marked:,} of {counted(writer.rows, 'row')} for review.")
    written = [f"Wrote {counted(writer.rows, 'row')} to {output}."] if output else []
    show(
        [*([] if say else answering.reasons), *table.notices, *expectations, *notices, *writer.notices(), *written],
        err=True,
    )
