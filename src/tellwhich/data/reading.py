"""Files become a Dataset, with every row accounted for."""

import os
import random
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from tellwhich.base.display import quantity
from tellwhich.base.errors import InputError, listing
from tellwhich.base.files import PathLike
from tellwhich.base.progress import status
from tellwhich.data.choosing import NamedColumns, choose_columns, require_column
from tellwhich.data.columns import Columns, texts_in
from tellwhich.data.dataset import Dataset
from tellwhich.data.formats import open_table
from tellwhich.data.guessing import all_columns
from tellwhich.data.overflow import Overflow
from tellwhich.data.table import Layout, Row, Table, cell_text

Names = str | int | Sequence[str | int] | None
BATCH_ROWS = 20_000
BATCH_CHARACTERS = 8_000_000
# A file past either size is trained on in shards, with a random sample standing for it in memory.
MEMORY_ROWS, MEMORY_CHARACTERS = 500_000, 200_000_000
SAMPLE_ROWS, SAMPLE_CHARACTERS = 200_000, 50_000_000
LABEL_EXAMPLES = 2_000  # They are read again with every batch, so they are few beside it.


@dataclass(frozen=True)
class Request:
    """Files, and all that the user said about how to read them."""

    paths: tuple[str, ...]
    wanted: NamedColumns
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

        wanted = NamedColumns(several(text), several(label), one(pair), several(feature), one(group), one(time))
        files = tuple(os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths))
        return cls(files, wanted, Layout(separator, encoding, header, sheet), clean)

    def open(self, remembered: Columns | None = None, labelled: bool = True) -> Table:
        mentioned = (*self.wanted.names(), *(remembered.names() if remembered else ()))
        expected = tuple(name for name in mentioned if not name.isdecimal())
        return open_table(self.paths, replace(self.layout, expected=expected, labelled=labelled))


class Sample(Dataset):
    """Random rows of a file that is larger than memory. `remainder.Remainder` reads the others."""

    def __init__(self, data: Dataset, label_examples: list[Row]) -> None:
        vars(self).update(vars(data))
        self.label_examples = label_examples


def read(paths: PathLike | Sequence[PathLike], **options: Any) -> Dataset:
    """Return the labelled rows in one or more files, a folder, or `-` for standard input.

    Columns are found unless named: `text`, `label`, `pair`, `feature`, `group`, `time`. `separator`, `encoding`,
    `header` and `sheet` override guesses about the format, and `clean="email"` strips replies and signatures.
    """
    return read_request(Request.of(paths, **options))


def read_request(
    request: Request, remembered: Columns | None = None, may_sample: bool = False, model_labels: Sequence[str] = ()
) -> Dataset:
    table = request.open(remembered)
    numbered, total = _sampled(table) if may_sample else (everything := list(table.rows), len(everything))
    if not numbered:
        raise InputError(f"{table.name} has no rows of data.", "Give a file with a text and a label on each row.")
    rows = [row for _, row in numbered]
    columns, reasons = choose_columns(table, rows, request.wanted, remembered, model_labels=model_labels)
    overflow = Overflow(table, columns)
    overflow.check(numbered)
    data = dataset_of(table, rows, columns, request)
    if total > len(rows):
        data = Sample(data, _label_examples(rows, columns))
    data.row_numbers = np.array([number for number, _ in numbered])[data.row_numbers - 1]
    data.reasons, data.rows_read, data.sampled = reasons, total, total > len(rows)
    data.notices[:0] = [*table.notices, *overflow.notices()]
    if len(columns.label) > 1 and data.multi_label:
        data.classes = list(columns.label)
    if data.multi_label:
        data.notices += kept_notices(columns, data.class_counts(), len(data), data.labels.count(()))
    return data


def kept_notices(columns: Columns, class_counts: Mapping[str, int], rows: int, rows_without_tags: int) -> list[str]:
    """Point out what multi-label data keeps although it may look like a mistake."""
    notices = []
    constant = [name for name, count in class_counts.items() if count in (0, rows)]
    if constant and len(columns.label) > 1:
        notices.append(f"Kept {listing(constant)}, although every row has the same value there.")
    if rows_without_tags:
        notices.append(f"Kept {quantity(rows_without_tags, 'row')} to which no label applies.")
    return notices


def _label_examples(rows: Sequence[Row], columns: Columns) -> list[Row]:
    """Return a row for each way that the label cells are filled, rarest first, since one odd cell can decide a form."""
    fillings = list(zip(*(texts_in(rows, name) for name in columns.label), strict=True))
    example, counts = dict(zip(fillings, rows, strict=True)), Counter(fillings)
    return [example[filling] for filling in sorted(counts, key=counts.__getitem__)[:LABEL_EXAMPLES]]


def read_texts(request: Request) -> list[str]:
    """Return the texts of files that need have no labels."""
    table = request.open(labelled=False)
    rows = [row for _, row in table.rows]
    return choose_columns(table, rows, request.wanted, labelled=False)[0].inputs(table, rows).joined()


def dataset_of(
    table: Table, rows: Sequence[Row], columns: Columns, request: Request, labels: list[Any] | None = None
) -> Dataset:
    def cells(name: str | None) -> list[str] | None:
        return None if name is None else texts_in(rows, require_column(name, all_columns(table, rows), table))

    inputs = columns.inputs(table, rows)
    groups, times = cells(columns.group), cells(request.wanted.time)
    labels = columns.labels(rows) if labels is None else labels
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
