"""Files become a Dataset, with every row accounted for."""

import os
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from tellwhich.data.choosing import Wanted, choose_columns, require_column
from tellwhich.data.columns import Columns, texts_in
from tellwhich.data.dataset import Dataset
from tellwhich.data.formats import open_table
from tellwhich.data.guessing import all_columns
from tellwhich.data.table import Layout, Row, Table, cell_text
from tellwhich.errors import InputError, listing
from tellwhich.files import PathLike
from tellwhich.progress import status
from tellwhich.summary import counted

Names = str | int | Sequence[str | int] | None
BATCH_ROWS = 20_000
BATCH_CHARACTERS = 8_000_000
# A file past either size is trained on in shards, with a random sample standing for it in memory.
MEMORY_ROWS, MEMORY_CHARACTERS = 500_000, 200_000_000
SAMPLE_ROWS, SAMPLE_CHARACTERS = 200_000, 50_000_000


@dataclass(frozen=True)
class Request:
    """Files, and all that the user said about how to read them."""

    paths: tuple[str, ...]
    wanted: Wanted
    layout: Layout
    clean: str | None = None

    @classmethod
    def of(
        cls,
        paths: PathLike | Sequence[PathLike],
        *,
        text: Names = None,
        label: Names = None,
        pair: Names = None,
        feature: Names = None,
        group: Names = None,
        time: Names = None,
        clean: str | None = None,
        separator: str | None = None,
        encoding: str | None = None,
        header: bool | None = None,
        sheet: str | None = None,
    ) -> "Request":
        def several(given: Names) -> tuple[str, ...]:
            return tuple(map(str, [given] if isinstance(given, str | int) else given or ()))

        def one(given: Names) -> str | None:
            return next(iter(several(given)), None)

        wanted = Wanted(several(text), several(label), one(pair), several(feature), one(group), one(time))
        files = tuple(os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths))
        return cls(files, wanted, Layout(separator, encoding, header, sheet), clean)

    def open(self, remembered: Columns | None = None, labelled: bool = True) -> Table:
        mentioned = (*self.wanted.names(), *(remembered.names() if remembered else ()))
        expected = tuple(name for name in mentioned if not name.isdecimal())
        return open_table(self.paths, replace(self.layout, expected=expected, labelled=labelled))


def read(paths: PathLike | Sequence[PathLike], **options: Any) -> Dataset:
    """Return the labelled rows in one or more files, a folder, or `-` for standard input.

    Columns are found unless named: `text`, `label`, `pair`, `feature`, `group`, `time`. `separator`, `encoding`,
    `header` and `sheet` override guesses about the format, and `clean="email"` strips replies and signatures.
    """
    return read_request(Request.of(paths, **options))


def read_request(request: Request, remembered: Columns | None = None, may_sample: bool = False) -> Dataset:
    table = request.open(remembered)
    numbered, total = _sampled(table) if may_sample else (everything := list(table.rows), len(everything))
    if not numbered:
        raise InputError(f"{table.name} has no rows of data.", "Give a file with a text and a label on each row.")
    rows = [row for _, row in numbered]
    columns, reasons = choose_columns(table, rows, request.wanted, remembered)
    data = dataset_of(table, rows, columns, request)
    data.row_numbers = np.array([number for number, _ in numbered])[data.row_numbers - 1]
    data.reasons, data.rows_read, data.sampled = reasons, total, total > len(rows)
    data.notices[:0] = [*table.notices, *_spill_notices(table, numbered, columns)]
    if len(columns.label) > 1 and data.multi_label:
        data.classes = list(columns.label)
        if constant := [name for name, count in data.class_counts().items() if count in (0, len(data))]:
            data.notices.append(f"Kept {listing(constant)}, although every row has the same value there.")
    if bare := data.labels.count(()):
        data.notices.append(f"Kept {counted(bare, 'row')} to which no label applies.")
    return data


def read_texts(request: Request) -> list[str]:
    """Return the texts of files that need have no labels."""
    table = request.open(labelled=False)
    rows = [row for _, row in table.rows]
    return choose_columns(table, rows, request.wanted, labelled=False)[0].inputs(table, rows).joined()


def dataset_of(table: Table, rows: Sequence[Row], columns: Columns, request: Request) -> Dataset:
    def cells(name: str | None) -> list[str] | None:
        return None if name is None else texts_in(rows, require_column(name, all_columns(table, rows), table))

    inputs = columns.inputs(table, rows)
    groups, times = cells(request.wanted.group), cells(request.wanted.time)
    labels = columns.labels(rows)
    data = Dataset(inputs.texts, labels, pairs=inputs.pairs, features=inputs.features, groups=groups, times=times)
    data.name, data.columns, data.inputs = table.name, columns, data.inputs.cleaned(request.clean)
    return data


def batches(table: Table) -> Iterator[list[tuple[int, Row]]]:
    """Yield the rows in lists small enough to keep memory flat."""
    batch: list[tuple[int, Row]] = []
    characters = 0
    while step := list(islice(table.rows, 100)):
        batch += step
        characters += 10 * sum(_characters(row) for _, row in step[::10])
        if len(batch) >= BATCH_ROWS or characters >= BATCH_CHARACTERS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch


def _characters(row: Row) -> int:
    return sum(len(cell_text(cell)) for cell in row.values())


def _sampled(table: Table) -> tuple[list[tuple[int, Row]], int]:
    """Return every row if they fit in memory and otherwise an even random sample, with the number of rows."""
    kept: list[tuple[int, Row]] = []
    total, characters, room = 0, 0.0, 0
    chance = random.Random(0)
    for batch in batches(table):
        if room:
            status(f"Reading {table.name}: {total:,} rows")
            for seen, numbered in enumerate(batch, total + 1):
                if (place := int(chance.random() * seen)) < room:
                    kept[place] = numbered
        else:
            kept += batch
            characters += 10 * sum(_characters(row) for _, row in batch[::10])
            if len(kept) > MEMORY_ROWS or characters > MEMORY_CHARACTERS:
                room = max(1, min(SAMPLE_ROWS, int(len(kept) * SAMPLE_CHARACTERS / (characters + 1))))
                kept = chance.sample(kept, min(room, len(kept)))
        total += len(batch)
    return sorted(kept, key=lambda numbered: numbered[0]), total


def _spill_notices(table: Table, numbered: list[tuple[int, Row]], columns: Columns) -> list[str]:
    unused = [name for name in table.spill if name not in columns.names()]
    overflow = {
        number: cells[-1]
        for number, row in (numbered if unused else ())
        if (cells := [text for name in unused if (text := cell_text(row.get(name)).strip())])
    }
    if not overflow:
        return []
    found = f"{counted(len(overflow), 'row')}, from row {min(overflow):,}, spilled into unnamed columns"
    if columns.takes_spill(table):
        return [f"{found}; those cells were joined back to the text."]
    # A label among the overflow shows that a separator inside the text pushed the row's cells along.
    labels = {cell_text(row.get(columns.label[0])).strip() for number, row in numbered if number not in overflow}
    repeats = Counter(overflow.values())
    if shifted := [n for n, cell in overflow.items() if cell in labels or (not labels and repeats[cell] > 1)]:
        raise InputError(
            f"Row {shifted[0]:,} of {table.name} has more cells than there are columns, so its label is out of place.",
            f"Put double quotes around any text that holds {table.separator!r}.",
        )
    return [f"{found}; those cells were not used."]
