"""The commands that are suggested when one is done."""

from collections.abc import Sequence
from typing import Any

import click
from click.core import ParameterSource

from tellwhich.report.commands import Commands, Option, has_rows_to_ask, next_sheet
from tellwhich.search.run import TrainedModel

# These say what a run shows, and not what it does, so a later command need not repeat them.
PASSING_OPTIONS = ("--json", "--quiet", "--report", "--suspects")


def commands_after(data: Sequence[str], model: str | None = None) -> Commands:
    """Return the commands that can follow the one that is running."""
    context = click.get_current_context()
    options: list[Option] = []
    for parameter in context.command.params:
        is_given = context.get_parameter_source(str(parameter.name)) == ParameterSource.COMMANDLINE
        if isinstance(parameter, click.Option) and is_given and parameter.opts[-1] not in PASSING_OPTIONS:
            options += _as_typed(parameter, context.params[str(parameter.name)])
    return Commands(str(context.command.name), data, model, options)


def _as_typed(option: click.Option, value: Any) -> list[Option]:
    name = option.opts[-1]
    if option.is_flag:
        return [(name if value else option.secondary_opts[0],)]
    if not option.multiple:
        return [(name, str(value))]
    values = value.items() if isinstance(value, dict) else value
    return [(name, own if isinstance(own, str) else "=".join(own)) for own in values]


def next_steps(model: TrainedModel, commands: Commands) -> list[str]:
    then = f"Fill in its label column, and run this train command again with {next_sheet()} after the other files."
    if not model.estimate:
        on_the_page = "Or label them in your browser, with tellwhich label."
        return [f"Next, to get a score: {commands.asking(model)}", then, on_the_page]
    steps = [f"Next: {commands.using(model)}"]
    if has_rows_to_ask(model):
        steps += [f"To improve it: {commands.asking(model)}", then]
    return steps
