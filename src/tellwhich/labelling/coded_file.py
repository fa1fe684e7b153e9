"""The input's rows and columns, with each row's label and where it came from."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from tellwhich.data.cells import ListedTags, unique_names
from tellwhich.data.labels import Label
from tellwhich.data.origins import GUESSER_COLUMN, ORIGIN_COLUMN, OWN_GUESS, Origin, origin_column
from tellwhich.data.sheets import coded_column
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
    origins = origins_of_texts(coding)

    def cell_of(names: list[str]) -> Any:
        """Several labels are written as a list, since `a, b` could also be one name."""
        if not coding.multi_label:
            return names[0]
        return names if has_lists else str(ListedTags(names))

    def cells_of_text(place: int) -> tuple[Any, ...]:
        if (names := coding.names_at(place)) is not None:
            return cell_of(names), Origin(origins[place]).word, 1.0, None
        if guess := guesses.get(place):
            guessed = [guess.label] if isinstance(guess.label, str) else list(guess.label)
            return cell_of(guessed), Origin.GUESSED.word, round(guess.confidence, DECIMALS), OWN_GUESS
        return None, None, None, None

    types = [pa.list_(pa.string()) if has_lists else pa.string(), pa.string(), pa.float64(), pa.string()]
    columns = zip(*map(cells_of_text, range(len(source.texts))), strict=True)
    by_text = pa.table(list(map(pa.array, columns, types)), _added_names(source))
    of_row = source.texts.of_row
    return as_written_in(suffix, by_text.take(pa.array(of_row, mask=np.equal(of_row, NO_TEXT))), [])


def _added_names(source: Source) -> list[str]:
    """Columns that tellwhich wrote before are replaced. Any other `confidence` stays beside the new one."""
    is_own_output = coded_column(source.columns) == source.label_column
    (confidence,) = ["confidence"] if is_own_output else unique_names(["confidence"], source.columns)
    return [source.label_column, origin_column(source.columns) or ORIGIN_COLUMN, confidence, GUESSER_COLUMN]
