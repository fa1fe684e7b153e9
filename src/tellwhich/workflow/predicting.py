"""Rows in, the same rows out with a model's answers beside them, a batch at a time."""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from tellwhich.base.display import quantity
from tellwhich.base.errors import InputError, listing
from tellwhich.data.amounts import Survey
from tellwhich.data.choosing import choose_columns
from tellwhich.data.columns import Columns
from tellwhich.data.inputs import Inputs
from tellwhich.data.reading import Request, batches
from tellwhich.data.table import ArrowRow, Row, Table, Tags, tags_class, unique_names
from tellwhich.data.writing import Output
from tellwhich.features.ngrams.packing import fingerprints
from tellwhich.features.ngrams.words import spoken_words
from tellwhich.features.store import FeatureStore
from tellwhich.model.classifier import Model
from tellwhich.model.predictions import Prediction

POOL_PER_PICK = 5
DECIMALS = 6
Answers = list[list[Any]]  # For each row, a cell per answer.
CONFIDENCE, REVIEW = 1, 2  # Places among a row's answers.


@dataclass(frozen=True)
class Asked:
    """What to say about each row."""

    precision: float | None = None
    top_k: int | None = None
    explain: bool = False

    def columns(self, model: Model) -> dict[str, type]:
        """Return the name of each answer, in order, with the type of its cells."""
        columns: dict[str, type] = {"prediction": Tags if model.multi_label else str, "confidence": float}
        if self.precision is not None:
            columns.update(review=bool, unfamiliar=bool)
        for rank in range(1, min(self.top_k or 0, len(model.labels)) + 1):
            columns.update({f"label_{rank}": str, f"probability_{rank}": float})
        if self.explain:
            columns.update(words_for=str, words_against=str)
        return columns

    def answer(self, model: Model, inputs: Inputs) -> Answers:
        """Return each row's cells. An empty text gets no answer, only a mark for review."""
        unanswered = [True if name == "review" else None for name in self.columns(model)]
        answers = [unanswered] * len(inputs)
        places = _filled(inputs)
        filled = model.inputs(inputs if len(places) == len(inputs) else inputs.take(places))
        tags = tags_class(model.labels)
        found = model.classify(filled, precision=self.precision, top_k=self.top_k, explain=self.explain)
        for place, prediction in zip(places, found, strict=True):
            answers[place] = self._cells(prediction, tags)
        return answers

    def _cells(self, found: Prediction, tags: type[Tags]) -> list[Any]:
        label = found.label if isinstance(found.label, str) else tags(found.label)
        cells: list[Any] = [label, round(found.confidence, DECIMALS)]
        if self.precision is not None:
            cells += [found.review, found.unfamiliar]
        for ranked, probability in found.top:
            cells += [ranked, round(probability, DECIMALS)]
        if found.explanation:
            sides = (found.explanation.supporting, found.explanation.opposing)
            cells += [", ".join(word for word, _ in side) for side in sides]
        return cells


def _filled(inputs: Inputs) -> list[int]:
    """Return the places of the rows that have some text. Training sets the others aside, so no model knows them."""
    return [place for place, text in enumerate(inputs.joined()) if text and not text.isspace()]


@dataclass(frozen=True)
class Scored:
    """A batch of rows, what the model was given of them, and its answers."""

    rows: list[Row]
    inputs: Inputs
    answers: Answers


class Answering:
    """An open table, the columns to read from it, and the columns to add.

    `suffix` is that of the output's format.
    """

    def __init__(self, model: Model, table: Table, request: Request, asked: Asked, suffix: str = ".csv") -> None:
        self.model, self.table, self.asked, self.suffix = model, table, asked, suffix
        table.keep_arrow = suffix == ".parquet"
        rest = batches(table)
        self.first = [row for _, row in next(rest, [])]
        self.columns, self.reasons = choose_columns(table, self.first, request.wanted, model.columns, labelled=False)
        _require_used(self.columns, model.columns)
        self._batches = chain([self.first] if self.first else [], ([row for _, row in batch] for batch in rest))
        self.own = list(dict.fromkeys(chain(table.columns, *self.first)))
        self.added = unique_names(asked.columns(model), self.own)
        self.read = 0
        self.empty = 0  # Of the rows read.
        self.unread_numbers: Counter[str] = Counter()  # By extra column.
        self.answered_rows = 0  # Fewer than were read, if an earlier run's parts are kept.
        self.marked = 0  # Of the rows answered.
        self.clashes = 0  # Records that have a key with an answer's name, where the first ones had none.

    def output(self, raw: bool) -> Output:
        output = Output(self.own + self.added, raw, arrow_schema=self.table.arrow_schema)
        if self.suffix == ".parquet":
            import pyarrow as pa

            arrow = {str: pa.string(), float: pa.float64(), bool: pa.bool_(), Tags: pa.list_(pa.string())}
            kinds = self.asked.columns(self.model).values()
            output.arrow_types = {name: arrow[kind] for name, kind in zip(self.added, kinds, strict=True)}
        return output

    def unanswered(self) -> Iterator[tuple[list[Row], Inputs]]:
        for rows in self._batches:
            inputs = self.columns.inputs(self.table, rows)
            self._check_names(rows)
            self.read += len(rows)
            self.empty += len(rows) - len(_filled(inputs))
            for name in self.model.record.numeric_features:
                self.unread_numbers[name] += Survey.of(inputs.features.get(name, [])).unread
            yield rows, inputs

    def _check_names(self, rows: list[Row]) -> None:
        """Only in JSON Lines can one record's answers take other names than the rest's."""
        added = set(self.added)
        clashing = [number for number, row in enumerate(rows, self.read + 1) if not added.isdisjoint(row)]
        if clashing and self.suffix != ".jsonl":
            raise InputError(
                f"Record {clashing[0]:,} of {self.table.name} has a key named like one of the answers, "
                f"{listing(self.added)}, which the first records lack.",
                "Rename it, or write .jsonl.",
            )
        self.clashes += len(clashing)

    def scored(self) -> Iterator[Scored]:
        """Yield every batch, scored in this process."""
        for rows, inputs in self.unanswered():
            yield Scored(rows, inputs, self.asked.answer(self.model, inputs))

    def answered(self, batch: Scored) -> list[Row]:
        """Return the rows with their answers added."""
        self.answered_rows += len(batch.rows)
        if self.asked.precision is not None:
            self.marked += sum(cells[REVIEW] for cells in batch.answers)
        return with_answers(batch.rows, self.added, batch.answers)

    def to_label(self, scored: Iterable[Scored], count: int) -> list[Row]:
        """Return uncertain rows that differ from each other and were not in training, most useful first."""
        pool: dict[int, _Candidate] = {}
        for batch in scored:
            inputs = self.model.inputs(batch.inputs)
            store = FeatureStore(inputs)
            keys, seen, texts = fingerprints(store).tolist(), self.model.seen.contains(store), inputs.joined()
            for place in _filled(inputs):
                if not seen[place]:
                    pool.setdefault(keys[place], _Candidate(batch.rows[place], texts[place], batch.answers[place]))
            least_sure = heapq.nsmallest(POOL_PER_PICK * count, pool.items(), key=lambda item: item[1].confidence)
            pool = dict(least_sure)
            for candidate in pool.values():
                if isinstance(candidate.row, ArrowRow):
                    candidate.row.detach()
        found = list(pool.values())
        doubt = 1 - np.array([candidate.confidence for candidate in found])
        picked = [found[place] for place in varied([candidate.text for candidate in found], doubt, count)]
        return with_answers([own.row for own in picked], self.added, [own.cells for own in picked])

    def notices(self) -> list[str]:
        """Say what became of the rows, once they have all been read."""
        notices = []
        if self.empty:
            notices.append(f"Gave no prediction for {quantity(self.empty, 'row')} with an empty text.")
        for name, unread in (+self.unread_numbers).items():
            notices.append(
                f"Read {quantity(unread, 'cell')} of {name!r} as missing, since the model needs a number there."
            )
        if self.asked.precision is not None and self.answered_rows:
            noun = "row" if self.answered_rows == self.read else "newly predicted row"
            notices.append(f"Marked {self.marked:,} of {quantity(self.answered_rows, noun)} for review.")
        if self.clashes:
            notices.append(f"Gave an answer's name a suffix in {quantity(self.clashes, 'record')} that had such a key.")
        return notices


class _Candidate(NamedTuple):
    row: Row
    text: str
    cells: list[Any]

    @property
    def confidence(self) -> float:
        return self.cells[CONFIDENCE]


def _require_used(chosen: Columns, trained: Columns) -> None:
    """Refuse a column that was named, but that the model would not look at."""
    if chosen.pair and not trained.pair:
        raise InputError("This model was trained on single texts.", "Leave out --pair.")
    unused = [name for name in chosen.features if name not in trained.features]
    if unused and set(trained.features) <= set(chosen.features):
        raise InputError(
            f"This model was not trained with the extra column {listing(unused)}.",
            "Leave out --feature: a model finds the columns that it was trained with.",
        )


def table_of_texts(model: Model, texts: Sequence[str]) -> Table:
    """Return texts typed on the command line as a table; for a model of pairs, two make a row."""
    columns = ["text", "text_pair"] if model.columns.pair else ["text"]
    if model.columns.features:
        raise InputError("This model also reads extra columns.", "Give it a file that has them.")
    if len(texts) % len(columns):
        raise InputError("This model reads two texts at a time.", "Give --say twice.")
    cells = [texts[start : start + len(columns)] for start in range(0, len(texts), len(columns))]
    return Table("the command line", columns, enumerate((dict(zip(columns, own, strict=True)) for own in cells), 1))


def with_answers(rows: list[Row], names: list[str], answers: Answers) -> list[Row]:
    # A JSON record far down may have a key that the first ones lacked, and it must not be overwritten.
    for row, cells in zip(rows, answers, strict=True):
        row.update(zip(names if row.keys().isdisjoint(names) else unique_names(names, row), cells, strict=True))
    return rows


def varied(texts: list[str], doubt: np.ndarray, count: int) -> list[int]:
    """Pick greedily by doubt, discounted by likeness to the picks so far."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    if len(texts) < 2:
        return list(range(len(texts)))
    vectors = TfidfVectorizer(analyzer=lambda text: spoken_words(text) or [text]).fit_transform(texts)
    likeness, picks = np.zeros(len(texts)), []
    for _ in range(min(count, len(texts))):
        picks.append(int(np.argmax((doubt + 1e-6) * (1 - likeness))))
        likeness = np.maximum(likeness, (vectors @ vectors[picks[-1]].T).toarray().ravel())
        likeness[picks[-1]] = 2
    return picks
