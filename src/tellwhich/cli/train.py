import time
from pathlib import Path
from typing import Any

import click

from tellwhich.base.errors import InputError
from tellwhich.cli import options
from tellwhich.cli.help import GroupedCommand
from tellwhich.cli.terminal import show, show_json

BUDGET_WITH_REPORT = 1.05  # The report's experiments may go on until this multiple of the budget is spent.


@click.command("train", cls=GroupedCommand)
@options.data
@click.option(
    "-o", "--output", metavar="MODEL", help="Where to save the model.  [default: the data's name, .tellwhich]"
)
@click.option("--budget", metavar="SECONDS", help="Time to spend.  [default: 120; none with --family]")
@click.option("--max-size", metavar="MB", help="The most that the model file may take.")
@click.option("--fast", is_flag=True, help="Train in moments: a small, less accurate model.")
@click.option("--family", multiple=True, metavar="NAME", help="One way to train, such as svm. Repeat to blend several.")
@click.option("--tune", is_flag=True, help="Search the family's settings within the budget.")
@options.encoder
@options.classes
@click.option("--unlabelled", multiple=True, metavar="DATA", help="More texts to learn from, which need no labels.")
@click.option("--guesses", metavar="COLUMN", help="Another tool's labels, used where no person has given one.")
@click.option("--distil", is_flag=True, help="Have the full model teach a fast one, on the unlabelled rows.")
@click.option(
    "--rename", multiple=True, metavar="OLD=NEW", callback=options.renames, help="Rename a class, or merge it."
)
@click.option("--time", metavar="COLUMN", help="Also score the newest fifth of the rows, from the older ones alone.")
@click.option("--plan", metavar="MODEL", help="Repeat what this model's training did.")
@click.option("--cache/--no-cache", default=True, help="Keep work between runs, to be quicker next time.")
@click.option("--no-report", is_flag=True, help="Write no report.")
@options.examples
@options.suspects
@options.learning
@options.reading
@options.cluster
@options.as_json
@options.quiet
def command(
    data: tuple[str, ...],
    unlabelled: tuple[str, ...],
    output: str | None,
    no_report: bool,
    no_examples: bool,
    suspects: str | None,
    as_json: bool,
    **given: Any,
) -> None:
    """Learn from DATA, with or without labels; save a model, and a report beside it."""
    started = time.time()
    from tellwhich.base.display import megabytes
    from tellwhich.cli.next_steps import commands_after, next_steps
    from tellwhich.cli.outputs import require_model_place, require_table_place, write_suspects
    from tellwhich.report.page import PROBE_SECONDS, free_page, write_report
    from tellwhich.workflow.suspecting import find_suspects
    from tellwhich.workflow.training import train

    path = Path(output or _default_model_name(data[0]))
    if path.suffix.lower() == ".html":
        raise InputError(f"{path} is the name that the report would take.", "End the model's name in .tellwhich.")
    inputs = [*data, *unlabelled, *filter(None, [given["classes"]])]
    require_model_place(path, [*inputs, given["plan"]])
    require_table_place(suspects, [*inputs, path])

    model = train(data, unlabelled=list(map(Path, unlabelled)), **given)
    model.save(path)
    notices = [f"Saved the model as {path} ({megabytes(path.stat().st_size)})."]
    commands = commands_after(data, str(path))
    page = None
    if not no_report:
        wanted_page = path.with_suffix(".html")
        page = free_page(wanted_page, inputs)
        report_ends = started + BUDGET_WITH_REPORT * model.per_column[0].options.budget_seconds
        seconds = min(PROBE_SECONDS, report_ends - time.time())
        write_report(model, page, examples=not no_examples, seconds=seconds, commands=commands)
        notices.append(_report_notice(page, wanted_page, scored=any(own.estimate for own in model.per_column)))
    if suspects:
        notices += write_suspects(find_suspects(model), suspects)

    if as_json:
        show([*model.by_column([own.data.blocks() for own in model.per_column]), *notices], err=True)
        show_json({**model.to_dict(), "model": str(path), "report": str(page) if page else None})
    else:
        steps = next_steps(model.per_column[0], commands)
        results = model.by_column([[*own.data.blocks(), *own.training_results()] for own in model.per_column])
        show([*results, "", *model.about_nesting(), *notices, *steps])


def _default_model_name(first_input: str) -> str:
    if first_input == "-":
        return "model.tellwhich"
    name = Path(first_input).resolve().name  # Resolved, so that "." gives the folder's name.
    stem = Path(name.removesuffix(".gz")).stem
    return f"{stem}.tellwhich"


def _report_notice(page: Path, wanted_page: Path, scored: bool) -> str:
    notice = f"See when it fails, and why, in {page}." if scored else f"See what is in the data in {page}."
    if page != wanted_page:
        notice += f" {wanted_page} is not tellwhich's, and was left alone."
    return notice
