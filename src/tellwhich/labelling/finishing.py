"""Finishing: the coded file, a full model, its report and the counts."""

import hashlib
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from tellwhich.base.display import quantity
from tellwhich.base.errors import InputError, listing
from tellwhich.base.files import first_free
from tellwhich.base.progress import status
from tellwhich.data.inputs import Inputs
from tellwhich.data.phrases import class_phrases
from tellwhich.data.reading import Request
from tellwhich.labelling.coded_file import Guess, write_coded_file
from tellwhich.labelling.work.caveats import caveats
from tellwhich.labelling.work.coding import Coding
from tellwhich.labelling.work.draw import Draw
from tellwhich.labelling.work.source import Source
from tellwhich.model.classifier import Model
from tellwhich.model.predictions import Predictions
from tellwhich.report.commands import Commands, command_line
from tellwhich.report.page import free_page, write_report
from tellwhich.workflow.counting.count import count_request
from tellwhich.workflow.counting.reading import Asked
from tellwhich.workflow.counting.result import Counts
from tellwhich.workflow.training import train


@dataclass
class Results:
    files: dict[Path, str] = field(default_factory=dict)  # Each with what it holds.
    notices: list[str] = field(default_factory=list)
    model: Model | None = None
    counts: Counts | None = None
    report: bytes = b""  # For the page to link to, since a browser follows no link from a server to a file.
    commands: dict[str, str] = field(default_factory=dict)  # By what each is for.


@dataclass(frozen=True)
class FinishState:
    """How far finishing has got."""

    revision: int  # Of the work that it takes in.
    step: str = ""  # Empty once it is over.
    results: Results | None = None
    failure: str = ""


@dataclass(frozen=True)
class Finishing:
    source: Source
    coding: Coding
    output: Path
    encoder: str | None
    has_encoder: bool
    own_digests: Collection[str]  # Of the files that finishing has written before, which it may replace.
    remember_digest: Callable[[str], None]

    def run(self) -> Results:
        """The person's labels are written first, so that they are there whatever becomes of the rest."""
        results = Results(notices=caveats(self.coding, Draw.of(self.coding)))
        coded = self._free_path(self.output, results)
        if coded != self.output:
            going_on = command_line("label", str(self.output))
            results.notices.append(f"No correction that you made there is in {coded}. To go on from them: {going_on}")
        status(f"Writing {coded}")
        results.notices += self._write_coded(coded, {})
        results.files[coded] = "your rows, with your labels"
        try:
            self._add_model(coded, results)
        except InputError as error:
            results.notices.append(f"Your labels are in {coded}, but the rest could not be done. {error}")
        return results

    def _add_model(self, coded: Path, results: Results) -> None:
        source = self.source
        model = results.model = train(
            coded,
            text=source.text_columns,
            label=source.label_column,
            classes=self._learnable_classes(results),
            multi_label=self.coding.multi_label,
            encoder=self.encoder,
        )
        model_path = self._free_path(coded.with_suffix(".tellwhich"), results)
        model.save(model_path)
        self._note_written(model_path)
        results.files[model_path] = "the model, for new texts"

        results.counts, guesses = self._count_and_guess(model, coded)
        if guesses:
            self._write_coded(coded, guesses)
            guessed_rows = int(source.texts.copies[list(guesses)].sum())
            results.files[coded] += f", and the model's guesses for the other {guessed_rows:,}"

        counts_path = self._free_path(coded.with_name(f"{coded.stem}-counts.csv"), results)
        results.counts.save(counts_path)
        self._note_written(counts_path)
        results.files[counts_path] = "each label's share, with its interval"

        page = free_page(coded.with_suffix(".html"), [source.path])
        write_report(model, page, commands=self._commands(coded, model_path))
        results.report = page.read_bytes()
        results.files[page] = "a report on when the model fails, and why"
        results.commands = {
            "Count by a column": command_line("count", str(model_path), str(coded), "--by", "COLUMN"),
            "Label a new file": command_line("predict", str(model_path), "new.csv", "-o", "labelled.csv"),
        }

    def _commands(self, coded: Path, model: Path) -> Commands:
        """Return the report's commands as they would be after `train` on the coded file."""
        options = [("--output", str(model)), *(("--text", name) for name in self.source.text_columns)]
        return Commands("train", [str(coded)], str(model), options)

    def _learnable_classes(self, results: Results) -> dict[str, str]:
        """A class that no text has yet is learned from its name, which takes words and an encoder."""
        coding = self.coding
        is_whole = coding.is_fully_labelled
        used = {own for place, answer in coding.answered().items() if is_whole[place] for own in answer.classes or ()}
        descriptions = coding.descriptions
        phrases = class_phrases(list(descriptions), descriptions)
        unlearnable = [
            own.name
            for own, phrase in zip(coding.classes.values(), phrases, strict=True)
            if own.id not in used and not (phrase and self.has_encoder)
        ]
        if unlearnable:
            classes = quantity(len(unlearnable), "class", "classes")
            results.notices.append(f"The model lacks {classes} that no text you have read has: {listing(unlearnable)}.")
        if len(descriptions) - len(unlearnable) < 2:
            raise InputError("A model needs two classes to tell apart.", "Label texts of another, such as “other”.")
        return {name: description for name, description in descriptions.items() if name not in unlearnable}

    def _count_and_guess(self, model: Model, coded: Path) -> tuple[Counts, dict[int, Guess]]:
        """Counting has the model answer every row, which can take minutes. So its answers serve as the guesses too."""
        written = self.source.texts.written
        unguessed = {written[place]: place for place in np.flatnonzero(~self.coding.is_fully_labelled).tolist()}
        guesses: dict[int, Guess] = {}

        def keep(inputs: Inputs, by_column: list[Predictions]) -> None:
            (found,) = by_column
            for text, guess in zip(inputs.texts, map(Guess, found.labels(), found.confidence.tolist()), strict=True):
                if text in unguessed:
                    guesses[unguessed.pop(text)] = guess

        status("Guessing the other labels, and counting")
        counts = count_request(model, Request.of(coded), Asked(), keep)
        if unguessed:  # The file's format has changed these texts a little, as by guarding a formula.
            rest = model.inputs(list(unguessed))
            keep(rest, [model.predictions(rest)])
        return counts, guesses

    def _write_coded(self, path: Path, guesses: dict[int, Guess]) -> list[str]:
        notices = write_coded_file(self.source, self.coding, guesses, path)
        self._note_written(path)
        return notices

    def _note_written(self, path: Path) -> None:
        self.remember_digest(_digest_of(path))

    def _free_path(self, wanted: Path, results: Results) -> Path:
        """Return `wanted`, or the first name like it, unless that would replace anything but finishing's own work."""
        path = first_free(wanted, may_replace=lambda own: own.is_file() and _digest_of(own) in self.own_digests)
        if path != wanted:
            results.notices.append(f"{wanted} was left alone, since it has been changed, or is from other work.")
        return path


def _digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
