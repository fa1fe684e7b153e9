"""Reading the files that `train` is given, whose columns may differ."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tellwhich.base.errors import InputError, listing
from tellwhich.data import names
from tellwhich.data.choosing import NamedColumns, require_real_texts
from tellwhich.data.columns import Columns
from tellwhich.data.dataset import Dataset, Rows, contents_of
from tellwhich.data.finding import find_column
from tellwhich.data.inputs import Inputs
from tellwhich.data.numbers import plain_number
from tellwhich.data.origins import Origin
from tellwhich.data.reading import Request, Sample, read_sample
from tellwhich.data.remainder import Remainder
from tellwhich.data.sheets import ON_PREDICTIONS, SUSPECTS_LABEL_COLUMN, answer_columns
from tellwhich.data.source import can_be_read_twice
from tellwhich.workflow.gathering.extras import Extras
from tellwhich.workflow.gathering.merging import merged
from tellwhich.workflow.gathering.parts import Kind, Part, parts_of


@dataclass(frozen=True, eq=False)
class Gathering:
    lead: Dataset  # The part whose columns the model remembers.
    others: list[Dataset]
    extras: Extras
    remainder: Remainder | None = None  # Of the lead, if its labelled rows are too many for memory.

    def data(self, lead: Dataset | None = None) -> Dataset:
        return merged([self.lead if lead is None else lead, *self.others], self.extras)


def gather(
    source: Dataset | Request,
    extras: Extras,
    remembered: Columns | None,
    clean: str | None,
    known_classes: Sequence[str] = (),
) -> Gathering:
    """`remembered`, `clean` and `known_classes` are those of a model."""
    remainder = None
    others = []
    if isinstance(source, Dataset):
        lead = source.cleaned(clean)
    else:
        first, *later = _lead_first(parts_of(replace(source, clean=source.clean or clean)))
        classes = (*extras.class_names, *known_classes)
        lead, remainder = _read(_expecting(first.request, classes) if classes else first.request, remembered)
        others = [_read_after(lead, first, part, extras) for part in later]
    if remainder:
        for other in others:
            if other.account.suspected_rows is None:
                remainder.relabelled_texts.update(other.take(other.origins != Origin.GUESSED).inputs.plain_texts())
    return Gathering(lead, [*extras.examples(lead), *others, *extras.pools(lead)], extras, remainder)


def _lead_first(parts: list[Part]) -> list[Part]:
    """The user's own files come before those that tellwhich wrote, unless only a later one has the labels."""
    own = [part for part in parts if part.kind in (Kind.PLAIN, Kind.WITH_ORIGINS)]
    ours = [part for part in parts if part.kind in (Kind.PREDICTED, Kind.SHEET)]
    first, *later = [*own, *ours, *(part for part in parts if part.kind == Kind.SUSPECTS)]
    with_labels = next((part for part in later if part.kind not in (Kind.PLAIN, Kind.SUSPECTS)), None)
    if first.kind == Kind.PLAIN and with_labels and not _has_column(first.request, _label_column_of(with_labels)):
        return [with_labels, *(part for part in later if part is not with_labels), first]
    return [first, *later]


def _label_column_of(part: Part) -> str | None:
    """Return the name of its label column, if that is plain from its header or from what the user said."""
    asked_in_sheet, named = answer_columns(part.columns), part.request.named.label
    if len(asked_in_sheet) == 1:
        return asked_in_sheet[0]
    called_label = [name for name in part.columns if names.plain(name) in names.LABEL]
    return next(iter([*named, *asked_in_sheet, *called_label]), None)


def _has_column(plain: Request, name: str | None) -> bool:
    """Where there is no telling, it is taken to."""
    if name is None or not can_be_read_twice(plain.paths[0]):
        return True
    table = replace(plain, paths=plain.paths[:1], layout=replace(plain.layout, labels_optional=True)).open()
    return find_column(name, table.columns) is not None


def _expecting(request: Request, classes: tuple[str, ...]) -> Request:
    return replace(request, layout=replace(request.layout, classes=classes, labels_optional=True))


def _read_after(lead: Dataset, first: Part, part: Part, extras: Extras) -> Dataset:
    """Find the lead's columns again. Its guesses, group and time may be missing, and in a sheet so may its label."""
    if part.kind == Kind.SUSPECTS:
        return _read_suspects(lead, part)
    named, columns = part.request.named, lead.account.columns

    def if_present(*wanted: str | None) -> str | None:
        return next((name for name in wanted if name and (not part.columns or find_column(name, part.columns))), None)

    guesses = None if part.kind == Kind.SHEET else if_present(named.guesses, columns.guesses)
    found = NamedColumns(
        group=if_present(named.group), time=if_present(named.time), guesses=guesses, other_labels=named.other_labels
    )
    request = _expecting(replace(part.request, named=found), (*extras.class_names, *lead.classes))
    data, remainder = _read(request, replace(columns, guesses=None))
    if remainder:
        raise InputError(f"{data.account.name} has too many labelled rows to keep in memory.", "Name that file first.")
    if data.account.columns.text != columns.text:
        require_real_texts(data.account.name, data.account.columns, data.texts or data.unlabelled, columns)
    if part.kind == Kind.PLAIN and first.kind != Kind.PLAIN:
        _require_no_other_label(data, columns.label)
    elif part.kind in (Kind.PLAIN, Kind.PREDICTED) and not (extras.class_names or named.other_labels or guesses):
        _require_label(data, part, lead)
    return _with_own_columns_said(_as_picked(data) if part.kind == Kind.PREDICTED else data, columns)


def _with_own_columns_said(data: Dataset, lead: Columns) -> Dataset:
    own = data.account.columns
    if (own.text, own.label or lead.label) == (lead.text, lead.label):
        return data
    return data.with_account(replace(data.account, notices=(*data.account.reasons, *data.notices)))


def _as_picked(data: Dataset) -> Dataset:
    """Someone who had the predictions in view chose which rows to label, and nothing says how."""
    notice = "It has predictions but no label_origin, so its labels count as picked: they teach, but do not score."
    return data.with_random_as_picked().with_account(replace(data.account, notices=(*data.notices, notice)))


def _read_suspects(lead: Dataset, part: Part) -> Dataset:
    """Its texts are as the model read them, with a pair in one cell, and without the extra columns."""
    request = replace(part.request, named=NamedColumns(text=("text",), label=("label",)), clean=None)
    remembered = Columns(tag_separator="," if lead.multi_label else None, renames=lead.account.columns.renames)
    data, _ = _read(_expecting(request, tuple(lead.classes)), remembered)
    batch = request.open().read_all()
    numbers = [int(plain_number(cell.strip()) or 0) for cell in batch.repeating_texts("row")]
    about = dict(zip(batch.numbers.tolist(), batch.repeating_texts(SUSPECTS_LABEL_COLUMN), strict=True))
    data = data.take(
        np.array([about[row] in ("", *lead.account.columns.label) for row in data.rows.ids.tolist()], bool)
    )

    empty = [""] * len(data)
    pairs = None if lead.inputs.pairs is None else empty
    inputs = Inputs(data.texts, pairs, dict.fromkeys(lead.inputs.features, empty), lead.inputs.clean)
    rows = Rows(inputs, data.rows.ids, origins=np.full(len(data), Origin.PICKED, np.int8))
    account = replace(data.account, suspected_rows=dict(zip(batch.numbers.tolist(), numbers, strict=True)))
    return Dataset.holding(contents_of(rows, data.labels)).with_account(account)


def _require_label(data: Dataset, part: Part, lead: Dataset) -> None:
    if data.account.columns.label:
        return
    remedy = "Give its labels that name. If it has none, give it with --unlabelled."
    raise InputError(
        f"{data.account.name} has the columns {listing(part.columns)}, but no {listing(lead.account.columns.label, 3)} "
        f"as {lead.account.name} has.",
        ON_PREDICTIONS if part.kind == Kind.PREDICTED else remedy,
    )


def _require_no_other_label(plain: Dataset, asked_in_sheet: tuple[str, ...]) -> None:
    """The sheet has the model's label column. If the file that it came from lacks it, another may be anyone's."""
    found = plain.account.columns.label
    if len(plain) and found and list(map(names.plain, found)) != list(map(names.plain, asked_in_sheet)):
        raise InputError(
            f"{plain.account.name} has no {listing(asked_in_sheet)}, but its {listing(found)} holds such labels.",
            "If a tool gave them, name that column with --guesses. If a person did, give both files one name for it.",
        )


def _read(request: Request, remembered: Columns | None) -> tuple[Dataset, Remainder | None]:
    sample = read_sample(request, remembered)
    data = sample.data
    if not data.account.sampled:
        return data, None
    sampled_rows = len(data) + len(data.unlabelled_rows)
    checked_share = (len(data) - data.count_of(Origin.GUESSED)) / max(1, sampled_rows)
    if checked_share * data.account.rows_read > sampled_rows:
        return data, Remainder(request, sample)
    return _with_every_checked_row(request, sample), None


def _with_every_checked_row(request: Request, sample: Sample) -> Dataset:
    """People's labels are the precious part of a large file, so only its other rows are left at a sample."""
    data, account = sample.data, sample.data.account
    pieces = [data]
    if account.columns.label:
        pieces += [more.take(more.origins != Origin.GUESSED) for more in Remainder(request, sample).batches()]
    rows = Rows.concatenated([piece.rows for piece in pieces])
    labels = [label for piece in pieces for label in piece.labels]
    whole = Dataset.holding(contents_of(rows, labels)).with_unlabelled(data.unlabelled_rows)
    others = data.count_of(Origin.GUESSED) + len(data.unlabelled_rows)
    notice = f"Kept every row that a person labelled, and a random {others:,} of the others, which are too many."
    notices = (*data.using_unlabelled().notices, notice)
    return whole.with_account(replace(account, rows_used=len(whole), sampled=False, notices=notices))
