"""Rows in, the same rows out with a model's answers beside them, a batch at a time."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from tellwhich.data.choosing import choose_columns
from tellwhich.data.inputs import Inputs
from tellwhich.data.reading import Request, batches
from tellwhich.data.table import Row, Table, Tags, unique_names
from tellwhich.data.writing import Output
from tellwhich.errors import InputError
from tellwhich.features.packing import fingerprints
from tellwhich.features.words import spoken_words
from tellwhich.model.classifier import Model, Prediction

POOL_PER_PICK = 5


@dataclass(frozen=True)
class Asked:
    """What to say about each row."""

    precision: float | None = None
    top_k: int | None = None
    explain: bool = False

    def columns(self, model: Model) -> list[str]:
        ranks = range(1, min(self.top_k or 0, len(model.labels)) + 1)
        return [
            "prediction",
            "confidence",
            *["review", "unfamiliar"] * (self.precision is not None),
            *(f"{name}_{rank}" for rank in ranks for name in ("label", "probability")),
            *["words_for", "words_against"] * self.explain,
        ]

    def cells(self, found: Prediction) -> list[Any]:
        cells: list[Any] = [
            found.label if isinstance(found.label, str) else Tags(found.label),
            round(found.confidence, 6),
        ]
        if self.precision is not None:
            cells += [found.review, found.unfamiliar]
        for label, probability in found.top:
            cells += [label, round(probability, 6)]
        if found.explanation:
            sides = (found.explanation.supporting, found.explanation.opposing)
            cells += [", ".join(word for word, _ in side) for side in sides]
        return cells

    def answer(self, model: Model, inputs: Inputs) -> list[list[Any]]:
        return list(map(self.cells, model.predictions(model.inputs(inputs), self.precision, self.top_k, self.explain)))


class Answering:
    """An open table, the columns to read from it, and the columns to add."""

    def __init__(self, model: Model, table: Table, request: Request, asked: Asked) -> None:
        self.model, self.table, self.asked = model, table, asked
        rest = batches(table)
        first = [row for _, row in next(rest, [])]
        self.columns, self.reasons = choose_columns(table, first, request.wanted, model.columns, labelled=False)
        self._batches = chain([first] if first else [], ([row for _, row in batch] for batch in rest))
        self.own = list(dict.fromkeys(chain(table.columns, *first)))
        self.added = unique_names(asked.columns(model), self.own)
        self.marked = 0

    def output(self, raw: bool) -> Output:
        schema = self.table.arrow_schema
        return Output(self.own + self.added, raw, dict(zip(schema.names, schema.types, strict=True)) if schema else {})

    def unanswered(self) -> Iterator[tuple[list[Row], Inputs]]:
        return ((rows, self.columns.inputs(self.table, rows)) for rows in self._batches)

    def answered(self) -> Iterator[list[Row]]:
        for rows, inputs in self.unanswered():
            answers = self.asked.answer(self.model, inputs)
            self.marked += sum(cells[2] for cells in answers) if self.asked.precision is not None else 0
            yield with_answers(rows, self.added, answers)

    def to_label(self, count: int) -> list[Row]:
        """Return uncertain rows that differ from each other and were not in training, most useful first."""
        pool: dict[int, tuple[float, Row, str]] = {}
        for rows, given in self.unanswered():
            inputs = self.model.inputs(given)
            answers, fresh = self.asked.answer(self.model, inputs), ~self.model.seen.contains(inputs)
            described = zip(with_answers(rows, self.added, answers), answers, inputs.joined(), strict=True)
            for key, new, (row, cells, text) in zip(fingerprints(inputs).tolist(), fresh, described, strict=True):
                if new and text.strip():
                    pool.setdefault(key, (cells[1], row, text))
            pool = dict(heapq.nsmallest(POOL_PER_PICK * count, pool.items(), key=lambda item: item[1][0]))
        found = list(pool.values())
        picks = varied([text for *_, text in found], 1 - np.array([confidence for confidence, *_ in found]), count)
        return [found[place][1] for place in picks]


def table_of_texts(model: Model, texts: Sequence[str]) -> Table:
    """Return texts typed on the command line as a table; for a model of pairs, two make a row."""
    columns = ["text", "text_pair"] if model.columns.pair else ["text"]
    if model.columns.features:
        raise InputError("This model also reads extra columns.", "Give it a file that has them.")
    if len(texts) % len(columns):
        raise InputError("This model reads two texts at a time.", "Give --say twice.")
    cells = [texts[start : start + len(columns)] for start in range(0, len(texts), len(columns))]
    return Table("the command line", columns, enumerate((dict(zip(columns, own, strict=True)) for own in cells), 1))


def with_answers(rows: list[Row], names: list[str], answers: list[list[Any]]) -> list[Row]:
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
