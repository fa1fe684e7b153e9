from typing import Any

import click

from tellwhich.cli import options
from tellwhich.cli.help import GroupedCommand
from tellwhich.cli.terminal import show, show_result


@click.command("explore", cls=GroupedCommand)
@options.data
@options.report
@options.examples
@options.clean
@options.reading
@options.as_json
@options.quiet
def command(data: tuple[str, ...], report: str | None, no_examples: bool, as_json: bool, **reading: Any) -> None:
    """Describe DATA: its labels, its texts' lengths, repeats, and wording that gives a label away."""
    from tellwhich.cli.next_steps import commands_after
    from tellwhich.report.page import require_page_place, write_report
    from tellwhich.workflow.exploring import explore

    require_page_place(report, data)
    result = explore(data, **reading)
    show_result(result, as_json)
    if report:
        write_report(result, report, examples=not no_examples, commands=commands_after(data))
        show([f"Wrote the report to {report}."], err=True)
