"""Labelled rows, ready to train or score on."""

import copy
from collections import Counter
from itertools import chain
from typing import Any

import numpy as np

from tellwhich import limits
from tellwhich.data.columns import Columns
from tellwhich.data.inputs import Inputs, Rows, as_list, as_texts
from tellwhich.data.labels import Label, look_alikes, natural_order, parse_cells, standard_spellings
from tellwhich.errors import InputError, listing
from tellwhich.summary import Block, Shown, counted


class Dataset(Shown):
    """Texts with their labels: a string per row, or a list per row for multi-label data.

    Rows with no label or an empty text are set aside and counted in `notices`. `pairs` holds second texts,
    `features` maps names to extra columns, rows with equal `groups` stay in one fold, and `times` orders the rows.
    """

    def __init__(
        self, texts: Any, labels: Any, *, pairs: Any = None, features: Any = None, groups: Any = None, times: Any = None
    ) -> None:
        inputs = Inputs.of(texts, pairs, features)
        cells = parse_cells(as_list(labels, "labels", len(inputs)))
        self.multi_label = tuple in set(map(type, cells))
        counts = Counter(chain.from_iterable(filter(None, cells)) if self.multi_label else cells)
        standard, self.notices = standard_spellings(counts)
        if self.multi_label:
            cells = [tags and tuple(filter(None, dict.fromkeys(standard[tag] for tag in tags))) for tags in cells]
        elif self.notices or "" in standard.values():
            cells = [standard[cell] or None for cell in cells]
        longest = max(map(len, chain(inputs.texts, inputs.pairs or ())), default=0)
        limits.require_short_enough("A text", longest)

        self.name = "the data"
        self.columns = Columns(pair=None if pairs is None else "text_pair", features=tuple(inputs.features))
        self.reasons: list[str] = []  # Why the columns were chosen.
        self.inputs = inputs
        self.labels: list[Label] = cells
        self.groups = None if groups is None else as_texts(groups, "groups", len(inputs))
        self.times = None if times is None else as_texts(times, "times", len(inputs))
        self.row_numbers = np.arange(1, len(inputs) + 1)
        self.rows_read = len(inputs)
        self.sampled = False  # Whether these rows are a sample of a larger file.
        self._set_aside_unusable_rows()
        self.rows_used = len(self)  # In the whole file, if they are.
        self.classes = natural_order(set(chain.from_iterable(self.labels) if self.multi_label else self.labels))  # type: ignore[arg-type]
        self.notices += look_alikes(self.classes)

    def _set_aside_unusable_rows(self) -> None:
        texts, pairs = self.inputs.texts, self.inputs.pairs
        if None not in self.labels and all(texts) and not any(map(str.isspace, texts)):
            return
        unlabelled = np.array([label is None for label in self.labels])
        empty = np.array([not text.strip() for text in (texts if pairs is None else self.inputs.joined())])
        for count, lack in ((unlabelled.sum(), "no label"), ((empty & ~unlabelled).sum(), "an empty text")):
            if count:
                self.notices.append(f"Set aside {counted(count, 'row')} with {lack}.")
        self._keep(np.flatnonzero(~unlabelled & ~empty))

    def _keep(self, rows: Rows) -> None:
        places = np.asarray(rows, int).tolist()
        self.inputs = self.inputs.take(places)
        self.labels = [self.labels[row] for row in places]
        self.groups = self.groups and [self.groups[row] for row in places]
        self.times = self.times and [self.times[row] for row in places]
        self.row_numbers = self.row_numbers[places]

    def take(self, rows: Rows) -> "Dataset":
        """Return these rows, with the same list of classes."""
        part = copy.copy(self)
        part._keep(rows)
        part.rows_read, part.rows_used, part.sampled, part.notices = len(rows), len(rows), False, []
        return part

    def with_inputs(self, inputs: Inputs) -> "Dataset":
        changed = copy.copy(self)
        changed.inputs = inputs
        return changed

    @property
    def texts(self) -> list[str]:
        return self.inputs.texts

    def __len__(self) -> int:
        return len(self.labels)

    def targets(self) -> np.ndarray:
        """Return each row's place in `classes` or, for multi-label data, a row of booleans."""
        return encode_labels(self.labels, {label: place for place, label in enumerate(self.classes)}, self.multi_label)

    def class_counts(self) -> dict[str, int]:
        counts = Counter(chain.from_iterable(self.labels) if self.multi_label else self.labels)
        return {label: counts[label] for label in self.classes}

    def require_rows(self) -> None:
        if not len(self):
            raise InputError(
                " ".join([f"There are no rows with a text and a label in {self.name}.", *self.notices]),
                "Check the file, and name its columns with --text and --label.",
            )

    def require_trainable(self) -> None:
        self.require_rows()
        classes = len(self.classes)
        if classes < 2 and (not self.multi_label or len(set(self.labels)) < 2):
            raise InputError(
                f"Every row of {self.name} has the same label, {listing(self.classes) or 'none'}.",
                "Add rows of at least one other class, or name another column with --label.",
            )
        if not self.multi_label and len(self) >= 20 and classes > 0.9 * len(self):
            raise InputError(
                f"The labels look like ids: {classes:,} different ones in {len(self):,} rows, "
                f"such as {listing(self.classes[:3])}.",
                "Name the column of classes with --label. Each class needs at least two rows to learn from.",
            )
        if classes > limits.CLASSES:
            raise InputError(
                f"There are {classes:,} classes, and the limit is {limits.CLASSES:,}.",
                "Merge or remove the rarest, or check --label.",
            )

    def blocks(self) -> list[Block]:
        kind = (
            counted(len(self.classes), "label") if self.multi_label else counted(len(self.classes), "class", "classes")
        )
        several = ", several allowed in a row" if self.multi_label else ""
        used = "" if len(self) == self.rows_read or self.sampled else f" and used {len(self):,}"
        opening = f"Read {counted(self.rows_read, 'row')} from {self.name}{used}: {kind}{several}."
        return [opening, *self.reasons, *self.notices]


def encode_labels(labels: list[Any], places: dict[str, int], multi_label: bool) -> np.ndarray:
    if not multi_label:
        return np.fromiter(map(places.__getitem__, labels), np.int32, len(labels))
    matrix = np.zeros((len(labels), max(places.values(), default=-1) + 1), bool)
    rows = np.repeat(np.arange(len(labels)), list(map(len, labels)))
    matrix[rows, [places[tag] for tags in labels for tag in tags]] = True
    return matrix
