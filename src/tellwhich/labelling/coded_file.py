"""The input's rows and columns, with each row's label and where it came from."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from tellwhich.data.cells import ListedTags, unique_names
from tellwhich.data.labels import Label, tags_in
from tellwhich.data.origins import ORIGIN_COLUMN, OWN_GUESS_PREFIX, Origin, origin_column
from tellwhich.data.sheets import coded_column, own_guess_column
from tellwhich.data.tags import written_value
from tellwhich.data.writing import Output
from tellwhich.labelling.work.coding import Coding
from tellwhich.labelling.work.draw import origins_of_texts
from tellwhich.labelling.work.source import Source
from tellwhich.labelling.work.texts import NO_TEXT
from tellwhich.workflow.predicting.answers import DECIMALS, as_written_in

FORMATS_WITH_LISTS = (".jsonl", ".parquet")


@dataclass(frozen=True)
class Guess:
    label: Label
    confidence: float

    @property
    def names(self) -> list[str]:
        return list(tags_in(self.label))


class _Cells(NamedTuple):
    names: list[str] | None = None
    origin: str | None = None
    confidence: float | None = None
    guessed_names: list[str] | None = None  # So that a correction in a spreadsheet can be told from a guess.


def write_coded_file(source: Source, coding: Coding, guesses: Mapping[int, Guess], path: Path) -> list[str]:
    """`guesses` go by the places of texts. Return what had to be done to the rows on the way."""
    added = _added_columns(source, coding, guesses, path.suffix.lower())
    own_names = [name for name in source.columns if name not in added.column_names]
    types = dict(zip(added.column_names, added.schema.types, strict=True))
    output = Output([*own_names, *added.column_names], arrow_types=types, arrow_schema=source.table.arrow_schema)
    rows = source.batch.without(added.column_names).with_columns(added)
    output.write([rows], path)
    return output.notices()


def _added_columns(source: Source, coding: Coding, guesses: Mapping[int, Guess], suffix: str) -> pa.Table:
    has_lists = coding.multi_label and suffix in FORMATS_WITH_LISTS

    def label_cell(names: list[str] | None) -> Any:
        """Several labels are written as a list, since `a, b` could also be one name."""
        if names is None or not coding.multi_label:
            return names and names[0]
        return sorted(names) if has_lists else str(ListedTags(sorted(names)))

    by_text = list(_cells_of_texts(coding, guesses))
    own_labels = source.batch.repeating_texts(source.label_column)
    by_row = [
        _cells_without_text(own, coding.multi_label) if place == NO_TEXT else by_text[place]
        for place, own in zip(source.texts.of_row.tolist(), own_labels, strict=True)
    ]
    names, origins, confidences, guessed_names = zip(*by_row, strict=True)
    label_type = pa.list_(pa.string()) if has_lists else pa.string()
    columns = [
        pa.array(list(map(label_cell, names)), label_type),
        pa.array(origins, pa.string()),
        pa.array(confidences, pa.float64()),
        pa.array(list(map(label_cell, guessed_names)), label_type),
    ]
    return as_written_in(suffix, pa.table(columns, _added_names(source)), [])


def _cells_of_texts(coding: Coding, guesses: Mapping[int, Guess]) -> Iterator[_Cells]:
    origins, is_partly_labelled = origins_of_texts(coding), coding.is_partly_labelled
    for place in range(len(coding.texts)):
        names, guess = coding.names_at(place), guesses.get(place)
        confidence = round(guess.confidence, DECIMALS) if guess else None
        if names is None:
            yield _Cells(guess.names, Origin.GUESSED.word, confidence, guess.names) if guess else _Cells()
        elif is_partly_labelled[place]:
            others = [name for name in (guess.names if guess else ()) if name not in names]
            yield _Cells([*names, *others], Origin.PICKED.word, confidence, others)
        else:
            yield _Cells(names, Origin(origins[place]).word, 1.0)


def _cells_without_text(own_label: str, multi_label: bool) -> _Cells:
    """Such a row may have been labelled already, say as `no answer`."""
    if not own_label.strip():
        return _Cells()
    written = written_value(own_label) if multi_label else None
    return _Cells([own_label] if written is None else list(map(str, written)))


def _added_names(source: Source) -> list[str]:
    """Columns that tellwhich wrote before are replaced. Any other `confidence` stays beside the new one."""
    is_own_output = coded_column(source.columns) == source.label_column
    (confidence,) = ["confidence"] if is_own_output else unique_names(["confidence"], source.columns)
    guesses = own_guess_column(source.columns) or OWN_GUESS_PREFIX + source.label_column
    return [source.label_column, origin_column(source.columns) or ORIGIN_COLUMN, confidence, guesses]
