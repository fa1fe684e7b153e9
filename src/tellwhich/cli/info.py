import click

from tellwhich.cli import options
from tellwhich.cli.terminal import show_result


@click.command("info")
@click.argument("model")
@options.as_json
def command(model: str, as_json: bool) -> None:
    """Describe MODEL: its labels, columns, members and estimate."""
    from tellwhich.model.classifier import load

    show_result(load(model), as_json)
