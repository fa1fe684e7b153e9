"""Files and tables become a Dataset, with every row accounted for."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tellwhich.base.display import quantity
from tellwhich.base.errors import InputError, listing
from tellwhich.base.files import PathLike
from tellwhich.base.progress import say, status
from tellwhich.data.batches import Batch, concatenated
from tellwhich.data.cells import unguarded
from tellwhich.data.choosing import NamedColumns, choose_columns, choose_inputs, separate_labels
from tellwhich.data.columns import Columns
from tellwhich.data.dataset import Dataset, Datasets, Rows, contents_of
from tellwhich.data.exports import with_answers_settled
from tellwhich.data.extracting import inputs_in, labels_in
from tellwhich.data.finding import Finder
from tellwhich.data.formats import open_frame, open_table
from tellwhich.data.given import is_frame
from tellwhich.data.inputs import Inputs
from tellwhich.data.labels import label_key, tags_in, tags_or_classes
from tellwhich.data.overflow import Overflow
from tellwhich.data.own_guesses import stated_origins
from tellwhich.data.provenance import also_drawn_in, blank_label_cells, is_lopsided, provenance_of
from tellwhich.data.renaming import Renames
from tellwhich.data.sheets import coded_column
from tellwhich.data.source import can_be_read_twice
from tellwhich.data.table import Layout, Table

Frame = Any  # A pandas, Polars, Arrow or Hugging Face table.
Readable = PathLike | Sequence[PathLike] | Frame
Names = str | int | Sequence[str | int] | None
BATCH_ROWS = 20_000
BATCH_BYTES = 8_000_000
# A file past either size is trained on in shards, with a random sample standing for it in memory.
MEMORY_ROWS, MEMORY_BYTES = 500_000, 200_000_000
SAMPLE_ROWS, SAMPLE_BYTES = 200_000, 50_000_000
FEWEST_UNFINISHED_ROWS = 20  # Fewer rows in a run may have no tag by chance.
LABEL_EXAMPLES = 2_000  # They are read again with every batch, so they are few beside it.


@dataclass(frozen=True, eq=False)
class Request:
    """Files or a program's table, and all that the user said about how to read them."""

    paths: tuple[str, ...]
    named: NamedColumns
    layout: Layout
    clean: str | None = None
    frame: Any = None
    renames: Renames = ()
    held: tuple[Table, Batch] | None = None  # The rows of a pipe, so that they can be read again.

    @classmethod
    def of(
        cls,
        data: Readable,
        *,
        text: Names = None,
        label: Names = None,
        pair: Names = None,
        feature: Names = None,
        group: Names = None,
        time: Names = None,
        guesses: Names = None,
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

        named = NamedColumns(
            several(text), several(label), one(pair), several(feature), one(group), one(time), one(guesses)
        )
        layout = Layout(separator, encoding, header, sheet, labels_optional=named.guesses is not None)
        if is_frame(data):
            return cls((), named, layout, clean, frame=data)
        return cls(_paths_in(data), named, layout, clean)

    def open(self, remembered: Columns | None = None, labelled: bool = True, follow: bool = False) -> Table:
        mentioned = (*self.named.names(), *(remembered.names() if remembered else ()))
        layout = replace(
            self.layout,
            expected=tuple(name for name in mentioned if not name.isdecimal()),
            features=self.named.features or (remembered.features if remembered else ()),
            labelled=labelled,
            follow=follow,
        )
        table = self._opened(layout)
        if not labelled:
            return table
        known = remembered or Columns((), ())
        return with_answers_settled(
            table, self.named.text or known.text, (*self.named.label, *self.named.other_labels) or known.label
        )

    def _opened(self, layout: Layout) -> Table:
        if self.held:
            table, batch = self.held
            return replace(table, batches=iter([batch]), notices=list(table.notices))
        return open_table(self.paths, layout) if self.frame is None else open_frame(self.frame, layout)

    def repeatable(self) -> "Request":
        """Return a request that can be opened several times, by reading a lone pipe now."""
        if self.held or len(self.paths) != 1 or can_be_read_twice(self.paths[0]):
            return self
        table = self._opened(replace(self.layout, expected=self.named.names()))
        batch, rows_read = sampled(table)
        if rows_read > len(batch):
            raise pipe_refusal(self.paths[0])
        return replace(self, held=(table, batch))

    def for_each_label(self, columns: Sequence[str]) -> list["Request"]:
        if len(self.paths) > 1 and (pipes := [path for path in self.paths if not can_be_read_twice(path)]):
            raise InputError(f"{pipes[0]} is no file, and is read once for each label column.", "Save it to a file.")
        others = [tuple(other for other in columns if other != name) for name in columns]
        named = (
            replace(self.named, label=(name,), other_labels=own) for name, own in zip(columns, others, strict=True)
        )
        repeatable = self.repeatable()
        return [replace(repeatable, named=own) for own in named]


def pipe_refusal(path: str) -> InputError:
    name = "Standard input" if path == "-" else path
    return InputError(
        f"{name} is a pipe, and rows too many to keep in memory have to be read twice.",
        "Save them to a file, and name it.",
    )


def by_label_column(request: Request) -> tuple[Request, dict[str, Request]]:
    """Return a request for each label column, if several were named that are not of 0 and 1.

    The first request stands for the one that was given, since a pipe has then been read.
    """
    if len(request.named.label) < 2:
        return request, {}
    request = request.repeatable()
    singles = [replace(request, paths=(path,)) for path in filter(can_be_read_twice, request.paths)]
    for own in singles if len(request.paths) > 1 else [request]:
        try:
            table = own.open()
            columns = separate_labels(table, next(even_batches(table), concatenated([])), request.named)
        except InputError:  # Another file may have the labels. If none has, reading them will say so.
            continue
        return request, dict(zip(columns, request.for_each_label(columns), strict=True))
    return request, {}


def _paths_in(data: Any) -> tuple[str, ...]:
    paths = list(data) if isinstance(data, Iterable) and not isinstance(data, str | Mapping) else [data]
    if others := [path for path in paths if not isinstance(path, str | os.PathLike)]:
        raise InputError(
            f"This {type(others[0]).__name__} is neither a file's name nor a table.",
            "Give files, one pandas, Polars, Arrow or Hugging Face table, or a Dataset(texts, labels).",
        )
    return tuple(map(os.fspath, paths))


@dataclass(frozen=True)
class Sample:
    """A file's rows or, if it is larger than memory, a random few. `remainder.Remainder` reads the others."""

    data: Dataset
    label_examples: Batch | None = None  # Of a larger file: a row for each way that its label cells are filled.


def read(paths: Readable, **options: Any) -> Any:
    """Return the labelled rows in one or more files, a folder, `-` for standard input, or a table.

    Columns are found unless named: `text`, `label`, `pair`, `feature`, `group`, `time`, `guesses`. `separator`,
    `encoding`, `header` and `sheet` say how to read the format, and `clean="email"` strips replies and signatures.
    It returns a Dataset or, for several label columns that are not of 0 and 1, a mapping from each to its Dataset.
    """
    request, by_column = by_label_column(Request.of(paths, **options))
    if by_column:
        return Datasets({name: read_request(own) for name, own in by_column.items()})
    return read_request(request)


def read_request(request: Request, remembered: Columns | None = None, model_labels: Sequence[str] = ()) -> Dataset:
    request = replace(request, layout=replace(request.layout, model_labels=tuple(model_labels)))
    table = request.open(remembered)
    return _dataset_with_columns_chosen(table, table.read_all(), request, remembered)


def read_sample(request: Request, remembered: Columns | None = None) -> Sample:
    table = request.open(remembered)
    batch, rows_read = sampled(table)
    data = _dataset_with_columns_chosen(table, batch, request, remembered)
    if rows_read == len(batch):
        return Sample(data)
    account = replace(data.account, rows_read=rows_read, sampled=True)
    return Sample(data.with_account(account), _label_examples(batch, account.columns))


def _dataset_with_columns_chosen(table: Table, batch: Batch, request: Request, remembered: Columns | None) -> Dataset:
    if not len(batch):
        raise InputError(f"{table.name} has no rows of data.", "Give a file with a text and a label on each row.")
    chosen = choose_columns(table, batch, request.named, remembered, request.layout)
    columns = chosen.columns
    overflow = Overflow(table, columns)
    overflow.check(batch)
    if not request.layout.model_labels and _labelling_stopped_early(batch, columns):
        columns = replace(columns, partly_labelled=True)
    labels = labels_in(batch, columns)
    data = dataset_of(table, batch, columns, request, labels)
    notices = [*table.notices_with(columns.label), *overflow.notices(), *data.notices]
    if data.multi_label:
        if columns.flags:
            data = data.with_labels(data.labels, list(columns.label))
        notices += kept_notices(columns, data.class_counts(), len(data), data.labels.count(()))
    if coded_column(table.columns) and (own_guesses := int(stated_origins(batch).is_own_guess.sum())):
        guesses = quantity(own_guesses, "guess", "guesses")
        notices.append(f"Took tellwhich's own {guesses} for unlabelled, or the score would be too high.")
    also_drawn = also_drawn_in(table, batch, columns)
    if is_lopsided(table, batch, columns):
        data = data.with_random_as_picked()
        also_drawn = frozenset()
        notices.append(
            "The random rows that have a label are unlike those that have none, as if the sheet had been sorted. "
            "They count as picked until the rest are labelled."
        )
        if data.multi_label:
            notices.append("If you left a cell empty because no label applies, write - there.")
    account = replace(
        data.account,
        name=table.name,
        columns=columns,
        warning=chosen.warning,
        reasons=tuple(chosen.reasons),
        notices=tuple(notices),
        from_page=coded_column(table.columns) in columns.label,
        also_drawn=also_drawn,
    )
    renames = request.renames or (remembered.renames if remembered else ())
    if renames:  # An old name counts as met even in a row with no text.
        cells = filter(None, set(tags_or_classes(labels)))
        met = {label_key(tag) for cell in cells for tag in tags_in(cell)}
        account = replace(account, renamed=frozenset(met.intersection(label_key(old) for old, _ in renames)))
    return data.with_account(account).renamed(renames)


def _labelling_stopped_early(batch: Batch, columns: Columns) -> bool:
    """Say whether the later half of the rows has no tag at all, as when someone has yet to get that far."""
    if not (columns.tag_separator or columns.flags) or len(batch) < 2 * FEWEST_UNFINISHED_ROWS:
        return False
    return bool(blank_label_cells(batch.take(range(len(batch) // 2, len(batch))), columns).all())


def dataset_of(table: Table, batch: Batch, columns: Columns, request: Request, labels: list[Any]) -> Dataset:
    def texts_in(name: str | None) -> list[str] | None:
        if name is None:
            return None
        (column,) = Finder(table, batch, remembered=None).required(name)
        return batch.repeating_texts(column)

    inputs = inputs_in(batch, columns, table)
    if table.our_columns:  # tellwhich may have written it.
        inputs = inputs.reworded(unguarded(inputs.texts), None if inputs.pairs is None else unguarded(inputs.pairs))
    found = provenance_of(table, batch, columns, labels, columns.partly_labelled or bool(request.layout.classes))
    groups, times = texts_in(columns.group), texts_in(request.named.time)
    rows = Rows(inputs, batch.numbers, groups, times, origins=found.origins, guesses=found.guesses)
    return Dataset.holding(contents_of(rows, found.labels)).cleaned(request.clean)


def kept_notices(columns: Columns, class_counts: Mapping[str, int], rows: int, rows_without_tags: int) -> list[str]:
    """Point out what multi-label data keeps although it may look like a mistake."""
    notices = []
    constant = [name for name, count in class_counts.items() if count in (0, rows)]
    if constant and columns.flags:
        notices.append(f"Kept {listing(constant)}, although every row has the same value there.")
    if rows_without_tags:
        notices.append(f"Kept {quantity(rows_without_tags, 'row')} to which no label applies.")
    return notices


def _label_examples(batch: Batch, columns: Columns) -> Batch:
    """Return a row for each way that the label cells are filled, rarest first, since one odd cell can decide a form."""
    if not columns.label:
        return batch.take([])
    fillings = list(zip(*map(batch.repeating_texts, columns.label), strict=True))
    example, counts = dict(zip(fillings, range(len(batch)), strict=True)), Counter(fillings)
    return batch.take([example[filling] for filling in sorted(counts, key=counts.__getitem__)[:LABEL_EXAMPLES]])


def read_inputs(request: Request, remembered: Columns | None = None) -> Inputs:
    """Return every row of what need have no labels, and say which columns were read."""
    table = request.open(remembered, labelled=False)
    batch = table.read_all()
    chosen = choose_inputs(table, batch, request.named, remembered)
    for reason in chosen.reasons:
        say(reason)
    return inputs_in(batch, chosen.columns, table)


def read_unlabelled(request: Request, remembered: Columns) -> Dataset:
    """Return texts to learn from, whatever labels they have. Of a file that is too large, return a random sample."""
    table = request.open(remembered, labelled=False)
    batch, rows_read = sampled(table)
    if not len(batch):
        raise InputError(f"{table.name} has no rows of data.", "Give a file with a text on each row.")
    chosen = choose_inputs(table, batch, request.named, remembered)
    (group,) = Finder(table, batch, remembered).recalled(remembered.group) or (None,)
    data = dataset_of(table, batch, replace(chosen.columns, label=(), group=group), request, [None] * len(batch))
    notices = [*([] if chosen.columns.text == remembered.text else chosen.reasons[:1]), *table.notices, *data.notices]
    if rows_read > len(batch):
        notices.append(f"Kept a random {len(batch):,} of its rows, which are too many for memory.")
    return data.with_account(replace(data.account, name=table.name, rows_read=rows_read, notices=tuple(notices)))


def even_batches(table: Table) -> Iterator[Batch]:
    """Yield the rows in batches that are large enough to be quick, and small enough to keep memory flat.

    Rows that come live are yielded at once.
    """
    waiting: list[Batch] = []
    rows = size_bytes = 0
    for batch in table.batches:
        while rows + len(batch) >= BATCH_ROWS:
            room = BATCH_ROWS - rows
            yield concatenated([*waiting, batch.take(range(room))])
            waiting, rows, size_bytes = [], 0, 0
            batch = batch.take(range(room, len(batch)))
        if len(batch):
            waiting.append(batch)
            rows, size_bytes = rows + len(batch), size_bytes + batch.size_bytes()
        if waiting and (table.live or size_bytes >= BATCH_BYTES):
            yield concatenated(waiting)
            waiting, rows, size_bytes = [], 0, 0
    if waiting:
        yield concatenated(waiting)


def sampled(table: Table) -> tuple[Batch, int]:
    """Return every row if they fit in memory and otherwise an even random sample, with the number of rows."""
    batches, kept = even_batches(table), []
    rows = size_bytes = 0
    for batch in batches:
        kept.append(batch)
        rows, size_bytes = rows + len(batch), size_bytes + batch.size_bytes()
        if rows > MEMORY_ROWS or size_bytes > MEMORY_BYTES:
            break
    else:
        return concatenated(kept), rows
    reservoir = _Reservoir(max(1, min(SAMPLE_ROWS, rows * SAMPLE_BYTES // size_bytes)))
    while kept:
        reservoir.add(kept.pop(0))
    for batch in batches:
        status(f"Reading {table.name}: {rows:,} rows")
        reservoir.add(batch)
        rows += len(batch)
    return reservoir.sample(), rows


class _Reservoir:
    """Each row draws a random lot, and those with the lowest are kept, in their own order."""

    def __init__(self, size: int) -> None:
        self.size, self.chance = size, np.random.default_rng(0)
        self.batches: list[Batch] = []
        self.lots: list[np.ndarray] = []
        self.highest_lot = 1.0  # That can still be among the lowest.

    def add(self, batch: Batch) -> None:
        lots = self.chance.random(len(batch))
        hopeful = np.flatnonzero(lots <= self.highest_lot)
        self.batches.append(batch.take(hopeful))
        self.lots.append(lots[hopeful])
        if sum(map(len, self.lots)) >= 2 * self.size:
            self._drop_the_highest()

    def sample(self) -> Batch:
        self._drop_the_highest()
        return concatenated(self.batches)

    def _drop_the_highest(self) -> None:
        lots = np.concatenate(self.lots)
        if len(lots) > self.size:
            self.highest_lot = np.partition(lots, self.size - 1)[self.size - 1]
            kept = np.flatnonzero(lots <= self.highest_lot)
            self.batches, self.lots = [concatenated(self.batches).take(kept)], [lots[kept]]
