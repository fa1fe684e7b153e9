from typing import Any

import click

from tellwhich.cli import options
from tellwhich.cli.terminal import show_result


@click.command("validate")
@options.data
@click.option(
    "--method", default="kfold", show_default=True, help="holdout, kfold, leave-one-out, bootstrap or jackknife."
)
@click.option("--family", default="svm", show_default=True, metavar="NAME", help="The family to score.")
@click.option("--folds", default=10, show_default=True, help="For kfold.")
@click.option("--rounds", default=50, show_default=True, help="For bootstrap.")
@click.option("--validation-part", is_flag=True, help="For holdout: split 60/20/20, not 70/30.")
@options.learning
@options.reading
@options.as_json
@options.quiet
def command(data: tuple[str, ...], as_json: bool, seed: int | None, **given: Any) -> None:
    """Score one family on DATA by a textbook resampling method."""
    from tellwhich.workflow.validating import validate

    show_result(validate(data, seed=seed or 0, **given), as_json)
