"""Running the command without the cost of a new process."""

from click.testing import CliRunner

from tellwhich.cli import cli


def call(*arguments, **options):
    """Return the result, with its `stdout` and `stderr`. A mistake raises InputError."""
    result = CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False, **options)
    assert result.exit_code == 0, result.stderr
    return result
