"""What `count` is given: rows to count, and sheets that label some of them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from tellwhich.base.errors import InputError
from tellwhich.data.choosing import NamedColumns, choose_inputs
from tellwhich.data.dataset import Dataset, Datasets, Rows
from tellwhich.data.extracting import inputs_in
from tellwhich.data.finding import find_column
from tellwhich.data.folds import distinct
from tellwhich.data.given import as_list, inputs_of, is_frame, names_a_file
from tellwhich.data.origins import ORIGIN_COLUMN, Origin
from tellwhich.data.reading import Request, even_batches
from tellwhich.data.writers.form import encodable
from tellwhich.features.ngrams.packing import fingerprints
from tellwhich.features.store import FeatureStore
from tellwhich.model.classifier import AnyModel, Model
from tellwhich.workflow.gathering.extras import Extras
from tellwhich.workflow.gathering.files import gather
from tellwhich.workflow.gathering.parts import Kind, Part, part_of, parts_of
from tellwhich.workflow.sources import any_source_of

LABEL, TIME, GROUP = "label", "time", "group"  # What a Dataset's columns are called, besides its features.
# A labelled file is an extract if it has so many different texts, and a larger file has this share of them.
FEWEST_EXTRACTED_TEXTS, EXTRACTED_SHARE = 10, 0.9


def request_for(model: AnyModel, data: Any, reading: Mapping[str, Any]) -> Request:
    if not isinstance(data, Dataset | Datasets | str) and not is_frame(data) and not names_a_file(data):
        items = as_list(data, "texts")
        if not items or not all(map(names_a_file, items)):
            data = Dataset(inputs_of(items).texts, [None] * len(items))
    source = any_source_of(data, reading, "count", unused=["guesses", "clean"])
    if isinstance(source, Request):
        return source
    if isinstance(source, Dataset):
        return _request_of_datasets({"" if model.columns.separate else LABEL: source})
    if not model.columns.separate:
        raise InputError("This model has one label column.", f"Give it one, such as data[{next(iter(source))!r}].")
    return _request_of_datasets(source)


def _request_of_datasets(by_label: Mapping[str, Dataset]) -> Request:
    """Put the rows back in one table. The labels of a Dataset with no name are left out."""
    first = next(iter(by_label.values()))
    rows = Rows.concatenated([first.rows, first.unlabelled_rows])
    rows = rows.take(np.argsort(rows.ids, kind="stable"))
    texts = {"text": rows.inputs.texts, "text_pair": rows.inputs.pairs, GROUP: rows.groups, TIME: rows.times}
    texts |= rows.inputs.features
    columns: dict[str, Any] = {name: list(map(encodable, cells)) for name, cells in texts.items() if cells is not None}
    labelled = {name: data for name, data in by_label.items() if name and len(data)}
    origins: dict[int, str] = {}
    for name, data in labelled.items():
        ids = data.rows.ids.tolist()
        columns[name] = list(map(dict(zip(ids, data.labels, strict=True)).get, rows.ids.tolist()))
        origins |= zip(ids, (Origin(own).word for own in data.origins), strict=True)
        columns[ORIGIN_COLUMN] = list(map(origins.get, rows.ids.tolist()))
    pair, group = (name if name in columns else None for name in ("text_pair", GROUP))
    return Request.of(pa.table(columns), text="text", label=list(labelled), pair=pair, group=group)


def files_and_sheets(model: AnyModel, request: Request) -> tuple[list[Request], Sequence[Dataset | None]]:
    """Return the files whose rows are counted, and for each label column the labels that sheets give to those rows."""
    no_sheets = [None] * len(model.per_column)
    if len(request.paths) < 2:
        return [request], no_sheets
    singles = [part_of(request, path) for path in request.paths]
    if suspects := next((part for part in singles if part.kind == Kind.SUSPECTS), None):
        raise InputError(
            f"{suspects.request.paths[0]} lists suspected labels, and its rows would be counted twice.",
            "Make its corrections in the file itself, and leave it out.",
        )
    sheets = [part for part in singles if part.kind == Kind.SHEET]
    sheets += _extracts(model, [part for part in singles if part.kind != Kind.SHEET])
    sheet_paths = {part.request.paths[0] for part in sheets}
    counted = tuple(path for path in request.paths if path not in sheet_paths)
    if not counted:
        return [part.request for part in parts_of(request)], no_sheets
    files = [part.request for part in parts_of(replace(request, paths=counted))]
    sheets.sort(key=lambda part: request.paths.index(part.request.paths[0]))
    return files, [_labels_in(sheets, own, must_have_column=model.columns.separate) for own in model.per_column]


def _extracts(model: AnyModel, singles: list[Part]) -> list[Part]:
    """Return the labelled files that only repeat some rows of a larger one, as a sheet does without its own columns."""
    readable = [part for part in singles if part.columns]
    wanted = (*model.columns.label, *(name for part in readable for name in part.request.named.label))
    labelled = [part for part in readable[1:] if any(find_column(name, part.columns) for name in wanted)]
    if not labelled:
        return []
    prints = {part.request.paths[0]: _fingerprints(model, part.request) for part in readable}
    extracts = []
    for part in labelled:
        own = prints[part.request.paths[0]]
        larger = [other for other in prints.values() if len(other) > len(own)]
        if (
            len(own) >= FEWEST_EXTRACTED_TEXTS
            and larger
            and np.isin(own, np.concatenate(larger)).mean() >= EXTRACTED_SHARE
        ):
            extracts.append(part)
    return extracts


def _fingerprints(model: AnyModel, request: Request) -> np.ndarray:
    """Return one for each different text. A file that cannot be read has none here, and is refused in its turn."""
    found = [np.zeros(0, np.uint64)]
    with suppress(InputError):
        table = replace(request, layout=replace(request.layout, labels_optional=True)).open(model.columns)
        columns = choose_inputs(
            table, table.first_batch(), NamedColumns(text=request.named.text), model.columns
        ).columns
        found += [fingerprints(FeatureStore(inputs_in(batch, columns, table))) for batch in even_batches(table)]
    return distinct(np.concatenate(found))


def _labels_in(sheets: list[Part], model: Model, must_have_column: bool) -> Dataset | None:
    if must_have_column:
        sheets = [part for part in sheets if find_column(model.columns.label[0], part.columns)]
    if not sheets:
        return None
    remembered = replace(model.columns, guesses=None, group=None)
    named = sheets[0].request.named
    own_label = named.label if not must_have_column and sheets[0].kind != Kind.SHEET else ()
    request = Request.of([part.request.paths[0] for part in sheets], label=own_label)
    return gather(request, Extras.of(None, None, model.multi_label), remembered, model.clean, model.labels).data()
