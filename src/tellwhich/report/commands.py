"""The commands that can follow a run. `train` prints some of them, and a page shows the same ones."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from tellwhich.base.files import first_free
from tellwhich.data.origins import Origin
from tellwhich.model.classifier import Model
from tellwhich.search.run import TrainedModel

SHEET_ROWS = 100
# These stand for files whose names are not known.
SOME_MODEL = "model.tellwhich"
SOME_DATA = "data.csv"
NEW_TEXTS = "new.csv"
MORE_TEXTS = "texts.csv"

FILE_OPTIONS = ("--output", "--unlabelled", "--classes", "--plan", "--against")
READING_OPTIONS = ("--text", "--pair", "--separator", "--encoding", "--header", "--no-header", "--sheet")

Option = tuple[str, ...]  # Its name, and its value unless it is a flag.


@dataclass(frozen=True)
class Commands:
    """What a run was given. From Python nothing is known, and the commands have stand-ins for the files' names."""

    verb: str = ""  # Such as `train`.
    data: Sequence[str] = ()
    model: str | None = None
    options: Sequence[Option] = ()

    @property
    def from_python(self) -> bool:
        return not self.verb

    def values_of(self, name: str) -> list[str]:
        return [option[1] for option in self.options if option[0] == name]

    def to_pass_around(self) -> "Commands":
        """Leave out what a page to share should not tell: where files are kept, and labels that were renamed."""

        def discreet(option: Option) -> Option:
            if option[0] == "--rename":
                return ("--rename", "OLD=NEW")
            if option[0] in FILE_OPTIONS:
                return (option[0], _without_home(option[1]))
            return option

        return replace(
            self,
            data=[_without_home(name) for name in self.data],
            model=self.model and _without_home(self.model),
            options=[discreet(option) for option in self.options],
        )

    def using(self, model: Model) -> str:
        needs_more_than_a_text = model.columns.pair or model.columns.features
        if needs_more_than_a_text:
            return self._predict(NEW_TEXTS)
        return f'{self._predict()} --say "a text to label"'

    def automating(self, precision: float) -> str:
        return self._predict(NEW_TEXTS, "--precision", f"{precision:g}", "-o", _free_name("answers.csv"))

    def asking(self, model: TrainedModel) -> str:
        """Return the command for a sheet of rows to label. For a model with no score, they are drawn at random."""
        files = [name for name in (*self.values_of("--unlabelled"), *self.data) if name != "-"]
        texts = files[0] if files and has_rows_to_ask(model) else MORE_TEXTS
        at_random = [] if model.estimate else ["--random"]
        return self._predict(texts, "--to-label", str(SHEET_ROWS), *at_random, "-o", next_sheet())

    def drawing(self, rows: int) -> str:
        """Return the command for a sheet of random rows of the run's own data."""
        return self._predict(*self._files, *self._reading, "--to-label", str(rows), "--random", "-o", next_sheet())

    def suspects(self) -> str:
        return self.again("--suspects", _free_name("suspects.csv"))

    def again(self, *added: str, without: str = "") -> str:
        """Return the run's own command, with a change. It is empty from Python."""
        if self.from_python:
            return ""
        model = [self.model] if self.model and self.verb != "train" else []
        return command_line(self.verb, *model, *self._files, *self._words(without), *added)

    def exploring(self, model: Model) -> str:
        """`explore` takes one label column, so of several it is given this model's."""
        labels = self.values_of("--label")
        if len(labels) > 1:
            labels = list(model.columns.label)
        return command_line("explore", *self._files, *self._reading, *(f"--label={name}" for name in labels))

    def training(self, has_labels: bool) -> str:
        """Return what follows `explore`, all of whose options `train` takes too."""
        classes = [] if has_labels else ["--classes", "one,another"]
        return command_line("train", *self._files, *self._words(), *classes)

    @property
    def _files(self) -> list[str]:
        """Standard input cannot be read again."""
        return [SOME_DATA if name == "-" else name for name in self.data] or [SOME_DATA]

    @property
    def _reading(self) -> list[str]:
        return [word for option in self.options if option[0] in READING_OPTIONS for word in option]

    def _words(self, without: str = "") -> list[str]:
        return [word for option in self.options if option[0] != without for word in option]

    def _predict(self, *words: str) -> str:
        return command_line("predict", self.model or SOME_MODEL, *words)


def has_rows_to_ask(model: TrainedModel) -> bool:
    """Say whether the model's own data has rows that no person has labelled."""
    return bool(len(model.data.unlabelled_rows) or model.data.count_of(Origin.GUESSED))


def next_sheet() -> str:
    return next(name for number in count(1) if not Path(name := f"to-label-{number}.xlsx").exists())


def _free_name(name: str) -> str:
    """A suggested command must not write over a file that is there."""
    return str(first_free(Path(name)))


def _without_home(name: str) -> str:
    return Path(name).name if Path(name).is_absolute() else name


def command_line(*words: str) -> str:
    return shlex.join(["tellwhich", *words])
