"""The `tellwhich` command. Each subcommand imports the library only when it runs, so that help is instant."""

import gc
import os
import sys

import click

from tellwhich.cli import cache, evaluate, explore, info, predict, serve, train, validate, vectors
from tellwhich.cli.terminal import listening
from tellwhich.errors import InputError
from tellwhich.version import VERSION


class Commands(click.Group):
    def invoke(self, context: click.Context) -> None:
        try:
            super().invoke(context)
            sys.stdout.flush()
        except BrokenPipeError:
            # The reader has all that it wants, as `head` does. Python would otherwise fail again when it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(VERSION, prog_name="tellwhich")
def cli() -> None:
    """Learn to label texts from a file of labelled examples. Start with: tellwhich train tickets.csv"""


for module in (train, predict, evaluate, explore, validate, vectors, serve, info, cache):
    cli.add_command(module.command)


def main() -> None:
    # At its usual pace, the collector takes a third of the time on a large file, and stalls the server's requests.
    gc.set_threshold(100_000)
    # Results are UTF-8 wherever they go, and CSV brings its own line ends.
    sys.stdout.reconfigure(encoding="utf-8", errors="replace", newline="")  # type: ignore[union-attr]
    try:
        with listening():
            status = cli(prog_name="tellwhich", standalone_mode=False)
    except InputError as error:
        from tellwhich.summary import printable

        click.echo(f"Error: {printable(str(error))}", err=True)
        status = 2
    except click.ClickException as error:
        error.show()
        status = error.exit_code
    except click.Abort:
        status = 130
    sys.exit(status)
