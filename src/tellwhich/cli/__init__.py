"""The `tellwhich` command. Each subcommand imports the library only when it runs, so that help is instant."""

import os
import sys

import click

from tellwhich.cli import cache, evaluate, explore, info, predict, serve, train, validate, vectors
from tellwhich.cli.terminal import listening
from tellwhich.errors import InputError
from tellwhich.version import VERSION


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(VERSION, prog_name="tellwhich")
def cli() -> None:
    """Learn to label texts from a file of labelled examples. Start with: tellwhich train tickets.csv"""


for module in (train, predict, evaluate, explore, validate, vectors, serve, info, cache):
    cli.add_command(module.command)


def main() -> None:
    # Results are UTF-8 wherever they go, and CSV brings its own line ends.
    sys.stdout.reconfigure(encoding="utf-8", errors="replace", newline="")  # type: ignore[union-attr]
    try:
        with listening():
            status = cli(prog_name="tellwhich", standalone_mode=False)
            sys.stdout.flush()
    except InputError as error:
        from tellwhich.summary import printable

        click.echo(f"Error: {printable(str(error))}", err=True)
        status = 2
    except click.ClickException as error:
        error.show()
        status = error.exit_code
    except click.Abort:
        status = 130
    except (BrokenPipeError, SystemExit) as error:
        # click turns a closed pipe into an exit of its own, and keeps the cause.
        if not isinstance(error.__context__ if isinstance(error, SystemExit) else error, BrokenPipeError):
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 0
    sys.exit(status)
