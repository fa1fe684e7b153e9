"""What `count` is given: rows to count, and sheets that label some of them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from tellwhich.base.errors import InputError
from tellwhich.data.dataset import Dataset, Datasets, Rows
from tellwhich.data.given import as_list, inputs_of, is_frame, names_a_file
from tellwhich.data.origins import ORIGIN_COLUMN, Origin
from tellwhich.data.reading import Request
from tellwhich.data.writers.form import encodable
from tellwhich.model.classifier import AnyModel, Model
from tellwhich.workflow.gathering.extras import Extras
from tellwhich.workflow.gathering.files import gather
from tellwhich.workflow.gathering.parts import Kind, parts_of
from tellwhich.workflow.sources import any_source_of

LABEL, TIME, GROUP = "label", "time", "group"  # What a Dataset's columns are called, besides its features.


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
    parts = parts_of(request)
    files = [part.request for part in parts if part.kind != Kind.SHEET]
    sheets = tuple(path for part in parts if part.kind == Kind.SHEET for path in part.request.paths)
    if not files or not sheets:
        return [part.request for part in parts], [None] * len(model.per_column)
    return files, [_labels_in(sheets, own) for own in model.per_column]


def _labels_in(sheets: tuple[str, ...], model: Model) -> Dataset:
    remembered = replace(model.columns, guesses=None, group=None)
    extras = Extras.of(None, None, model.multi_label)
    return gather(Request.of(sheets), extras, remembered, model.clean, known_classes=model.labels).data()
