import time
from pathlib import Path
from typing import Any

import click

from tellwhich.base.errors import InputError
from tellwhich.cli import options
from tellwhich.cli.terminal import show, show_json


@click.command("train")
@options.data
@click.option(
    "-o", "--output", metavar="MODEL", help="Where to save the model.  [default: the data's name, .tellwhich]"
)
@click.option("--budget", type=float, metavar="SECONDS", help="Time to spend.  [default: 120; none with --family]")
@click.option("--fast", is_flag=True, help="Train one linear model, in moments.")
@click.option("--family", multiple=True, metavar="NAME", help="Train this family, or `guide`. Repeat to blend several.")
@click.option("--tune", is_flag=True, help="Search the family's settings within the budget.")
@click.option("--encoder", metavar="NAME_OR_FOLDER", help="The pretrained model: a Hugging Face name, or a folder.")
@click.option("--time", metavar="COLUMN", help="Also score the newest fifth of the rows, from the older ones alone.")
@click.option("--plan", metavar="MODEL", help="Repeat what this model's training did.")
@click.option("--cache/--no-cache", default=True, help="Keep embeddings and checkpoints between runs.")
@click.option("--no-report", is_flag=True, help="Write no report.")
@options.examples
@options.suspects
@options.learning
@options.reading
@options.cluster
@options.as_json
@options.quiet
def command(
    data: tuple[str, ...],
    output: str | None,
    no_report: bool,
    no_examples: bool,
    suspects: str | None,
    as_json: bool,
    **given: Any,
) -> None:
    """Learn from the labelled rows in DATA; save a model, and a report beside it."""
    started = time.time()
    import shlex

    from tellwhich.cli.outputs import require_model_place, require_table_place, write_suspects
    from tellwhich.report.page import free_page, write_report
    from tellwhich.workflow.suspecting import find_suspects
    from tellwhich.workflow.training import train

    stem = "model" if data[0] == "-" else Path(Path(data[0]).resolve().name.removesuffix(".gz")).stem
    path = Path(output or f"{stem}.tellwhich")
    if path.suffix.lower() == ".html":
        raise InputError(f"{path} is the name that the report would take.", "End the model's name in .tellwhich.")
    require_model_place(path, [*data, given["plan"]])
    require_table_place(suspects, [*data, path])
    model = train(data, **given)
    model.save(path)
    saved = [f"Saved the model as {path} ({path.stat().st_size / 1e6:.1f} MB)."]
    page = None if no_report else free_page(path.with_suffix(".html"), data)
    if page:
        write_report(
            model,
            page,
            examples=not no_examples,
            seconds=started + 1.05 * model.run.options.budget_seconds - time.time(),
        )
        taken = f" {path.with_suffix('.html')} is not tellwhich's, and was left alone." * (page.stem != path.stem)
        saved.append(f"See when it fails, and why, in {page}.{taken}")
    if suspects:
        saved += write_suspects(find_suspects(model), suspects)
    if as_json:
        show([*model.run.data.blocks()[1:], *saved], err=True)
        return show_json({**model.to_dict(), "model": str(path), "report": page and str(page)})
    needs_more = model.columns.pair or model.columns.features
    following = f"Next: tellwhich predict {shlex.quote(str(path))} " + (
        "new.csv" if needs_more else '--say "a text to label"'
    )
    return show([*model.run.data.blocks(), *model.record.blocks(model.estimate), "", *saved, following])
