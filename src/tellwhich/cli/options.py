"""Options that several commands share."""

from collections.abc import Callable
from typing import Any

import click

from tellwhich.base.errors import InputError
from tellwhich.cli.terminal import be_quiet

Decorator = Callable[[Any], Any]


def _together(*decorators: Decorator) -> Decorator:
    def decorate(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def _settings(context: click.Context, parameter: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    settings = {}
    for setting in given:
        if "=" not in setting:
            raise InputError(f"--set {setting} has no value.", "Write it as KEY=VALUE.")
        key, value = setting.split("=", maxsplit=1)
        name = key.strip().replace("-", "_")
        settings[name] = value
    return settings


def renames(context: click.Context, parameter: click.Parameter, given: tuple[str, ...]) -> list[tuple[str, str]]:
    for own in given:
        if "=" not in own:
            raise InputError(f"--rename {own} has no new name.", "Write it as OLD=NEW, in quotes if it has spaces.")
    return [(old, new) for old, _, new in (own.partition("=") for own in given)]


def _quiet(context: click.Context, parameter: click.Parameter, given: bool) -> None:
    if given:
        be_quiet()


quiet = click.option("-q", "--quiet", is_flag=True, expose_value=False, callback=_quiet, help="Show no progress.")
data = click.argument("data", nargs=-1, required=True)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
layout = _together(
    click.option("--separator", metavar="CHARACTER", help="What separates cells: a character, tab or none."),
    click.option("--encoding", metavar="NAME", help="The file's encoding, such as cp1252."),
    click.option("--header/--no-header", default=None, help="Whether a row names the columns."),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
)
text = click.option(
    "--text", multiple=True, metavar="COLUMN", help="The text's column, by name or number. Repeat to join."
)
reading = _together(
    text,
    click.option("--label", multiple=True, metavar="COLUMN", help="The label's column. Repeat for several."),
    click.option("--pair", metavar="COLUMN", help="The column of second texts."),
    click.option("--feature", multiple=True, metavar="COLUMN", help="An extra column, of numbers or categories."),
    layout,
)
classes = _together(
    click.option(
        "--classes", metavar="A,B,C_OR_FILE", help="The classes: names, or a table of names and descriptions."
    ),
    click.option("--multi-label", is_flag=True, help="Let a text have several of the classes, or none."),
)
encoder = click.option(
    "--encoder", metavar="NAME_OR_FOLDER", help="The model that reads meanings: a Hugging Face name, or a folder."
)
clean = click.option("--clean", type=click.Choice(["email"]), help="Strip quoted replies, signatures and HTML.")
group = click.option("--group", metavar="COLUMN", help="Rows that share this value, such as a customer, are related.")
learning = _together(
    click.option(
        "--set", "settings", multiple=True, metavar="KEY=VALUE", callback=_settings, help="A family's setting."
    ),
    click.option("--metric", metavar="NAME", help="accuracy, macro-f1, micro-f1, balanced-accuracy or log-loss."),
    group,
    click.option("--seed", type=int, help="Seeds every random choice.  [default: 0]"),
    clean,
)
report = click.option("--report", metavar="PAGE", help="Write an HTML report here.")
examples = click.option("--no-examples", is_flag=True, help="Quote no text in the report, so that it can be shared.")
suspects = click.option(
    "--suspects", metavar="FILE", help="Write the likely wrong labels here, with their row numbers."
)
cluster = _together(
    click.option("--workers", type=click.IntRange(1, 256), metavar="N", help="Run on this many local Dask workers."),
    click.option("--scheduler", metavar="ADDRESS", help="Run on an existing Dask cluster."),
)
