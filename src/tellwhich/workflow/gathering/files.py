"""Reading the files that `train` is given. One with `label_origin` may have other columns than the rest."""

from dataclasses import dataclass, replace

from tellwhich.base.errors import InputError, listing
from tellwhich.data import names
from tellwhich.data.choosing import NamedColumns
from tellwhich.data.columns import Columns
from tellwhich.data.dataset import Dataset, Rows, contents_of
from tellwhich.data.finding import find_column
from tellwhich.data.formats import open_table
from tellwhich.data.origins import ORIGIN_COLUMN, Origin, answer_column, origin_column
from tellwhich.data.reading import Request, Sample, read_sample
from tellwhich.data.remainder import Remainder
from tellwhich.data.source import can_be_read_twice
from tellwhich.data.table import Layout
from tellwhich.workflow.gathering.extras import Extras
from tellwhich.workflow.gathering.merging import merged


@dataclass(frozen=True, eq=False)
class Gathering:
    lead: Dataset  # The part whose columns the model remembers.
    others: list[Dataset]
    extras: Extras
    remainder: Remainder | None = None  # Of the lead, if its labelled rows are too many for memory.

    def data(self, lead: Dataset | None = None) -> Dataset:
        return merged([self.lead if lead is None else lead, *self.others], self.extras)


@dataclass(frozen=True)
class _Part:
    """Files that are read together."""

    request: Request
    columns: list[str] | None = None  # Of a file with `label_origin`.


def gather(source: Dataset | Request, extras: Extras, remembered: Columns | None, clean: str | None) -> Gathering:
    """`remembered` and `clean` are those of a plan's model."""
    remainder = None
    others = []
    if isinstance(source, Dataset):
        lead = source.cleaned(clean)
    else:
        first, *later = _parts(replace(source, clean=source.clean or clean))
        request = _expecting(first.request, extras.class_names) if extras.class_names else first.request
        lead, remainder = _read(request, remembered)
        others = [_read_after(lead, part, extras) for part in later]
    return Gathering(lead, [*extras.examples(lead), *others, *extras.pools(lead)], extras, remainder)


def _parts(request: Request) -> list[_Part]:
    """Return each file with `label_origin` by itself, and the others together. The first part has the labels."""
    if len(request.paths) < 2:
        return [_Part(request)]
    readable = filter(can_be_read_twice, request.paths)
    usual_columns = {path: _columns_of((path,), Layout()) for path in readable}
    by_path = {path: _with_origins(replace(request, paths=(path,)), own) for path, own in usual_columns.items()}
    sheets = [part for part in by_path.values() if part]
    plain_paths = tuple(path for path in request.paths if not by_path.get(path))
    _require_origins_in_sheets(plain_paths, usual_columns)
    if not sheets or not plain_paths:
        return sheets or [_Part(request)]
    plain = _Part(replace(request, paths=plain_paths))
    return [plain, *sheets] if _has_label_column(plain.request, sheets[0]) else [*sheets, plain]


def _require_origins_in_sheets(plain_paths: tuple[str, ...], usual_columns: dict[str, list[str]]) -> None:
    """Such files could not be read together anyway, since their columns differ."""
    predicted = [path for path in plain_paths if {"prediction", "confidence"} <= set(usual_columns.get(path, ()))]
    if 0 < len(predicted) < len(plain_paths):
        raise InputError(
            f"{predicted[0]} has predict's columns, but no {ORIGIN_COLUMN} to say how its rows were chosen.",
            "Put that column back, just after the label. Write picked in every row, unless they were drawn by chance.",
        )


def _with_origins(request: Request, columns: list[str]) -> _Part | None:
    """What the user said about the format is meant for their own files, and not for a sheet that `predict` wrote."""
    if answer_column(columns):
        layout = Layout(labels_optional=request.layout.labels_optional)
        return _Part(replace(request, named=replace(request.named, guesses=None), layout=layout), columns)
    if request.layout != Layout():
        columns = _columns_of(request.paths, request.layout)
    return _Part(request, columns) if origin_column(columns) else None


def _columns_of(paths: tuple[str, ...], layout: Layout) -> list[str]:
    try:
        return open_table(paths, layout).columns
    except InputError:
        return []  # If the fault is real, it is reported when the file is read.


def _has_label_column(plain: Request, sheet: _Part) -> bool:
    columns = sheet.columns or []
    called_label = [name for name in columns if names.plain(name) in names.LABEL]
    label = answer_column(columns) or next(iter([*plain.named.label, *called_label]), None)
    if label is None or not can_be_read_twice(plain.paths[0]):
        return True
    table = replace(plain, paths=plain.paths[:1], layout=replace(plain.layout, labels_optional=True)).open()
    return find_column(label, table.columns) is not None


def _expecting(request: Request, classes: tuple[str, ...]) -> Request:
    return replace(request, layout=replace(request.layout, classes=classes, labels_optional=True))


def _read_after(lead: Dataset, part: _Part, extras: Extras) -> Dataset:
    """Find the lead's columns again. The label may be missing, and so may the guesses."""
    named = part.request.named
    guesses = named.guesses
    if part.columns and not answer_column(part.columns):
        guesses = next((name for name in (guesses, lead.account.columns.guesses) if name in part.columns), None)
    request = replace(part.request, named=NamedColumns(group=named.group, time=named.time, guesses=guesses))
    remembered = replace(lead.account.columns, guesses=None)
    data, remainder = _read(_expecting(request, (*extras.class_names, *lead.classes)), remembered)
    if part.columns is None:
        _require_no_other_label(data, remembered.label)
    if remainder:
        raise InputError(f"{data.account.name} has too many labelled rows to keep in memory.", "Name that file first.")
    return data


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
