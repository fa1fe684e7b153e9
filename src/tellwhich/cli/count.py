from pathlib import Path
from typing import Any

import click

from tellwhich.cli import options
from tellwhich.cli.help import GroupedCommand
from tellwhich.cli.terminal import is_quiet, show, show_result
from tellwhich.data.periods import PERIODS


@click.command("count", cls=GroupedCommand)
@click.argument("model")
@options.data
@click.option(
    "--by", multiple=True, metavar="COLUMN", help="Also count each of its values apart. Repeat to cross them."
)
@click.option("--per", type=click.Choice(list(PERIODS)), help="Also count each period apart.")
@click.option("--time", metavar="COLUMN", help="With --per, the column of dates.  [default: the only one]")
@click.option("--weight", metavar="COLUMN", help="Each row's survey weight.")
@click.option("-o", "--output", metavar="OUT", help="Write the shares to a .csv, .tsv, .jsonl, .parquet or .xlsx file.")
@options.group
@options.report
@options.examples
@options.reading
@options.as_json
@options.quiet
def command(
    model: str,
    data: tuple[str, ...],
    output: str | None,
    report: str | None,
    no_examples: bool,
    as_json: bool,
    **given: Any,
) -> None:
    """Give each label's share of DATA, with intervals that allow for MODEL's errors."""
    from tellwhich.cli.outputs import require_table_place
    from tellwhich.model.classifier import load
    from tellwhich.workflow.counting.count import count
    from tellwhich.workflow.predicting.sheet import require_no_answers_in

    require_table_place(output, [model, *data, report])
    require_no_answers_in(output)
    if report:
        from tellwhich.cli.next_steps import commands_after
        from tellwhich.report.page import require_page_place, write_report

        require_page_place(report, [model, *data])
    counts = count(load(model), list(map(Path, data)), **given)
    show_result(counts, as_json)
    written = []
    if output:
        show(counts.save(output), err=True)
        written.append(f"Wrote the shares to {output}.")
    if report:
        write_report(counts, report, examples=not no_examples, commands=commands_after(data, model))
        written.append(f"Wrote the report to {report}.")
    if not is_quiet():
        show(written, err=True)
