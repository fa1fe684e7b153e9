from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tellwhich.cli import options
from tellwhich.cli.help import GroupedCommand
from tellwhich.cli.terminal import show

if TYPE_CHECKING:
    from tellwhich.labelling.desk import Desk
    from tellwhich.labelling.finishing import Results


@click.command("label", cls=GroupedCommand)
@click.argument("file", metavar="DATA")
@options.classes
@click.option("-o", "--output", metavar="OUT", help="The labelled file to finish with.  [default: DATA-labelled]")
@options.text
@click.option("--label", metavar="COLUMN", help="The column to fill, which may be new.  [default: label]")
@options.layout
@options.encoder
@click.option("--port", default=0, type=click.IntRange(0, 65535), metavar="N", help="Where to listen.  [default: any]")
@click.option("--no-browser", is_flag=True, help="Only print the page's address.")
def command(
    file: str,
    classes: str | None,
    multi_label: bool,
    output: str | None,
    encoder: str | None,
    port: int,
    no_browser: bool,
    **reading: Any,
) -> None:
    """Label the texts in DATA on a page in your browser, while a model learns from you."""
    from tellwhich.data.reading import Request
    from tellwhich.labelling.background import finish_when_asked
    from tellwhich.labelling.sitting import in_browser, sitting, usual_output
    from tellwhich.workflow.gathering.extras import Extras

    path = Path(output) if output else usual_output(file)
    extras = Extras.of(classes, None, multi_label)
    with sitting(Request.of(file, **reading), extras, path, port, encoder) as sat, ExitStack() as stack:
        show(_opening(sat.desk), err=True)
        show([sat.address])
        if not no_browser:
            stack.enter_context(in_browser(sat.address, path))
        with suppress(KeyboardInterrupt):
            while True:
                if results := finish_when_asked(sat.desk, path):
                    show(_finished(results))
        if sat.desk.is_finishing:
            show([f"Finishing was cut short, so {path} may lack the model's guesses. Finish again."], err=True)
        show(
            ["", f"Your answers are in {sat.desk.ledger.journal.path}. The same command goes on from there."], err=True
        )


def _opening(desk: "Desk") -> list[str]:
    from tellwhich.base.display import quantity

    source, answers, journal = desk.source, len(desk.coding.answered()), desk.ledger.journal.path
    opening = f"Read {quantity(len(source.batch), 'row')} from {source.path}"
    empty_rows = source.texts.empty_rows
    saving = f"Going on from {quantity(answers, 'answer')} in" if answers else "Each answer will be saved in"
    return [
        f"{opening}, with {quantity(len(source.texts), 'different text')}.",
        *([f"{quantity(empty_rows, 'row has', 'rows have')} no text, and will get no label."] if empty_rows else []),
        *source.notices,
        *desk.notices,
        f"{saving} {journal}.",
        "The page is at this address, which is for you alone. Ctrl-C stops it.",
    ]


def _finished(results: "Results") -> list[str]:
    return [*(f"Wrote {path}: {about}." for path, about in results.files.items()), *results.notices]
