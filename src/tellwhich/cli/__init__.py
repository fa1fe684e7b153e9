"""The `tellwhich` command. Each subcommand imports the library only when it runs, so that help is instant."""

import atexit
import errno
import gc
import glob
import os
import sys
from contextlib import suppress

import click

from tellwhich.base.errors import InputError
from tellwhich.base.signals import unwinding_on_sigterm
from tellwhich.base.version import VERSION
from tellwhich.cli import cache, count, evaluate, explore, info, label, predict, serve, train, validate, vectors
from tellwhich.cli.help import write_commands
from tellwhich.cli.terminal import listening

OUT_OF_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
MISTAKE_STATUS = 2  # As click gives for a mistake in the arguments.
INTERRUPTED_STATUS = 130  # As a shell gives after Ctrl-C.
# At its usual pace, the collector takes a third of the time on a large file, and stalls the server's requests.
ALLOCATIONS_PER_COLLECTION = 100_000


class Commands(click.Group):
    def format_commands(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        write_commands(formatter)

    def invoke(self, context: click.Context) -> None:
        try:
            super().invoke(context)
            sys.stdout.flush()
        except BrokenPipeError:
            _abandon_output()  # The reader has all that it wants, as `head` does.


def _abandon_output() -> None:
    """Drop what standard output could not take, at which Python would otherwise fail again when it exits."""
    with suppress(OSError):
        sys.stdout.flush()
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _with_wildcards(context: click.Context, parameter: click.Parameter, names: tuple[str, ...]) -> tuple[str, ...]:
    """Expand patterns in a list of files on Windows, whose shells leave that to the program."""
    if os.name != "nt":
        return names
    expanded = []
    for name in map(os.path.expanduser, names):
        if os.path.exists(name):  # noqa: PTH110
            expanded.append(name)
        else:
            matches = sorted(glob.glob(name, recursive=True))  # noqa: PTH207
            expanded += matches or [name]
    return tuple(expanded)


def _expand_wildcards_in(command: click.Command) -> None:
    """Make the lists of files in a command, and in those under it, take patterns."""
    for parameter in command.params:
        if parameter.name in ("data", "files"):
            parameter.callback = _with_wildcards
    if isinstance(command, click.Group):
        for subcommand in command.commands.values():
            _expand_wildcards_in(subcommand)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(VERSION, prog_name="tellwhich")
def cli() -> None:
    """Sort texts into classes of your own, such as the themes of survey answers or the teams for tickets.

    \b
    With no labels yet, start with:  tellwhich label answers.csv
    With labelled rows, start with:  tellwhich train tickets.csv
    """


for module in (label, train, predict, count, evaluate, explore, validate, vectors, serve, info, cache):
    cli.add_command(module.command)
_expand_wildcards_in(cli)


def _run() -> int | None:
    try:
        with listening():
            # On Windows, click would otherwise expand %NAME% and wildcards in every argument, texts included.
            return cli(prog_name="tellwhich", standalone_mode=False, windows_expand_args=False)
    except OSError as error:
        if error.errno not in OUT_OF_SPACE:
            raise
        _abandon_output()
        raise InputError(
            f"Could not write {error.filename or 'all of the output'}: {error.strerror}.",
            "Free some space, or send it somewhere else.",
        ) from error


def main() -> None:
    gc.set_threshold(ALLOCATIONS_PER_COLLECTION)
    atexit.register(gc.freeze)  # Python's last collections would spend up to half a second on numba's objects.
    # Results are UTF-8 wherever they go, and CSV brings its own line ends.
    sys.stdout.reconfigure(encoding="utf-8", errors="replace", newline="")  # type: ignore[union-attr]
    try:
        with unwinding_on_sigterm():
            status = _run()
    except InputError as error:
        from tellwhich.base.display import printable

        click.echo("Error: " + "\n".join(map(printable, error.lines)), err=True)
        status = MISTAKE_STATUS
    except click.ClickException as error:
        error.show()
        status = error.exit_code
    except click.Abort:
        status = INTERRUPTED_STATUS
    sys.exit(status)
