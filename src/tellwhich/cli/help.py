"""Help that is grouped by what people want to do."""

import click

COMMANDS = {
    "Get labels for your texts": {
        "explore": "See what is in a file.",
        "label": "Label texts on a page in your browser, while a model learns from you.",
    },
    "Make a model, and see how good it is": {
        "train": "Make a model from labelled rows, or from the names of the classes alone.",
        "evaluate": "Test a model on labelled rows that it has not seen.",
        "info": "Describe a saved model.",
    },
    "Use a model": {
        "predict": "Label new texts, and mark those that a person should check.",
        "count": "Say how common each label is: overall, by group, and over time.",
        "serve": "Answer other programs' requests over HTTP.",
    },
    "For specialists": {
        "validate": "Score one way of training by a textbook method.",
        "vectors": "Train word vectors, and find similar words or texts.",
        "cache": "Show or clear what is kept between runs.",
    },
}
USUAL_HEADING = "Options"  # For those that are not listed here.
OPTIONS = {
    "Start with few labels, or none": "--classes --multi-label --unlabelled --guesses",
    "Trade time and size for accuracy": "--budget --max-size --fast --distil",
    "Train again on newer rows": "--rename --plan",
    "Have a person check or label some rows": "--precision --only-review --to-label --random",
    "See the reasons and the mistakes": "--explain --top-k --report --no-report --no-examples --suspects",
    "Divide the rows by group or date": "--by --per --time --weight --group",
    "Say how to read the file, if it was guessed wrongly": "--text --label --pair --feature --separator --encoding "
    "--header --sheet --clean",
    "For specialists": "--family --tune --encoder --set --metric --seed --cache --workers --scheduler --parts",
}


def write_commands(formatter: click.HelpFormatter) -> None:
    width = max(len(name) for summaries in COMMANDS.values() for name in summaries)
    for heading, summaries in COMMANDS.items():
        with formatter.section(heading):
            formatter.write_dl([(name.ljust(width), summary) for name, summary in summaries.items()])


class GroupedCommand(click.Command):
    """A command with too many options for one list."""

    def format_options(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        records: dict[str, list[tuple[str, str]]] = {heading: [] for heading in (USUAL_HEADING, *OPTIONS)}
        for parameter in self.get_params(context):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(context)):
                records[_heading_of(parameter)].append(record)
        for heading, own in records.items():
            if own:
                with formatter.section(heading):
                    formatter.write_dl(own)


def _heading_of(option: click.Parameter) -> str:
    return next((heading for heading, names in OPTIONS.items() if option.opts[-1] in names.split()), USUAL_HEADING)
