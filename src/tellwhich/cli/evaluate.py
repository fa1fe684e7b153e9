from typing import Any

import click

from tellwhich.base.errors import InputError
from tellwhich.cli import options
from tellwhich.cli.help import GroupedCommand
from tellwhich.cli.terminal import show, show_result


@click.command("evaluate", cls=GroupedCommand)
@click.argument("files", nargs=-1, required=True, metavar="MODEL DATA...")
@click.option("--against", metavar="OTHER_MODEL", help="Test whether MODEL really differs from this one.")
@click.option("--predicted", metavar="COLUMN", help="With no MODEL, score this column of another tool's predictions.")
@options.group
@options.report
@options.examples
@options.suspects
@options.reading
@options.as_json
@options.quiet
def command(
    files: tuple[str, ...],
    against: str | None,
    predicted: str | None,
    report: str | None,
    no_examples: bool,
    suspects: str | None,
    as_json: bool,
    **reading: Any,
) -> None:
    """Score MODEL on the labelled rows in DATA."""
    from tellwhich.cli.next_steps import commands_after
    from tellwhich.cli.outputs import require_table_place, write_suspects
    from tellwhich.data.reading import Request
    from tellwhich.model.classifier import load
    from tellwhich.report.page import require_page_place, write_report
    from tellwhich.workflow.evaluating import evaluate
    from tellwhich.workflow.scoring import score_file

    _require_one_way_to_score(files, predicted, against, suspects)
    require_page_place(report, [*files, against])
    require_table_place(suspects, [*files, against, report])
    if predicted:
        result = score_file(Request.of(files, **reading), predicted)
        commands = commands_after(files)
    else:
        model_file, *data = files
        model = load(model_file)
        other_model = load(against) if against else None
        result = evaluate(model, data, against=other_model, **reading)
        commands = commands_after(data, model_file)
    show_result(result, as_json)
    if report:
        write_report(result, report, examples=not no_examples, commands=commands)
        show([f"Wrote the report to {report}."], err=True)
    if suspects:
        show(write_suspects(result.suspects(), suspects), err=True)


def _require_one_way_to_score(
    files: tuple[str, ...], predicted: str | None, against: str | None, suspects: str | None
) -> None:
    lacks_model_or_data = not predicted and len(files) < 2
    needs_absent_model = predicted and (against or suspects)
    if lacks_model_or_data or needs_absent_model:
        raise InputError("Give a model and a labelled file,", "or just a file of predictions, with --predicted COLUMN.")
