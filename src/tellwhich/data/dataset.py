"""Labelled rows, ready to train or score on."""

import copy
from collections import Counter
from collections.abc import Iterable
from itertools import chain
from typing import Any

import numpy as np

from tellwhich.base import limits
from tellwhich.base.display import Block, Shown, quantity
from tellwhich.base.errors import InputError, listing
from tellwhich.data.amounts import Survey, require_one_convention, unread_notices
from tellwhich.data.columns import Columns
from tellwhich.data.indicators import marked_rows, names_in, unnamed_width
from tellwhich.data.inputs import Inputs, as_list, as_texts, row_places
from tellwhich.data.labels import Label, look_alikes, natural_order, standard_spellings, tags_or_classes
from tellwhich.data.targets import Targets


class Dataset(Shown):
    """Texts with their labels: a string per row or, for multi-label data, a list of tags or of 0 and 1.

    Rows with no label or an empty text are set aside and counted in `notices`. `pairs` holds second texts,
    `features` maps names to extra columns, rows with equal `groups` stay in one fold, and `times` orders the rows.
    """

    def __init__(
        self, texts: Any, labels: Any, *, pairs: Any = None, features: Any = None, groups: Any = None, times: Any = None
    ) -> None:
        inputs = Inputs.of(texts, pairs, features)
        given = as_list(labels, "labels", len(inputs))
        marked = marked_rows(given)
        if marked:
            cells, self.notices = _one_hot_as_classes(tags_or_classes(marked)), list[str]()
        else:
            cells, self.notices = _in_standard_spellings(tags_or_classes(given))
        self.multi_label = tuple in set(map(type, cells))
        longest = max(map(len, chain(inputs.texts, inputs.pairs or ())), default=0)
        limits.require_short_enough("A text", longest)

        self.name = "the data"
        pair = None if pairs is None else "text_pair"
        self.columns = Columns(pair=pair, features=tuple(inputs.features), vector_width=unnamed_width(marked))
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
        self.classes = natural_order(set(self._each_label()))
        if marked and (self.multi_label or len(self.classes) > 1):
            # Every place of a vector is a class, even one without rows, so that predictions line up with the vectors.
            self.classes = list(names_in(marked))
        self.notices += look_alikes(self.classes)
        self.surveys = {name: Survey.of(cells) for name, cells in self.inputs.features.items()}
        self.notices += unread_notices(self.surveys)

    def _each_label(self) -> Iterable[Any]:
        return chain.from_iterable(self.labels) if self.multi_label else self.labels

    def _set_aside_unusable_rows(self) -> None:
        texts, pairs = self.inputs.texts, self.inputs.pairs
        if None not in self.labels and all(texts) and not any(map(str.isspace, texts)):
            return
        unlabelled = np.array([label is None for label in self.labels])
        empty = np.array([not text.strip() for text in (texts if pairs is None else self.inputs.joined())])
        for count, lack in ((unlabelled.sum(), "no label"), ((empty & ~unlabelled).sum(), "an empty text")):
            if count:
                self.notices.append(f"Set aside {quantity(count, 'row')} with {lack}.")
        self._keep(np.flatnonzero(~unlabelled & ~empty))

    def _keep(self, rows: Any) -> None:
        places = row_places(rows, len(self))
        self.inputs = self.inputs.take(places)
        self.labels = [self.labels[row] for row in places]
        self.groups = self.groups and [self.groups[row] for row in places]
        self.times = self.times and [self.times[row] for row in places]
        self.row_numbers = self.row_numbers[places]

    def take(self, rows: Any) -> "Dataset":
        """Return the rows that numbers from 0, a slice or a boolean per row pick, with the same classes."""
        part = copy.copy(self)
        part._keep(rows)
        part.classes = list(self.classes)
        part.rows_read, part.rows_used, part.sampled, part.notices = len(part), len(part), False, []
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

    def targets(self) -> Targets:
        return targets_of(self.labels, self.classes, self.multi_label)

    def class_counts(self) -> dict[str, int]:
        counts = Counter(self._each_label())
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
        alike = len(set(map(frozenset, set(self.labels)))) < 2 if self.multi_label else classes < 2
        if alike:
            shared = self.labels[0] if self.multi_label else self.classes
            raise InputError(
                f"Every row of {self.name} has the same label, {listing(shared) or 'none'}.",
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
        require_one_convention(self.surveys)

    def blocks(self) -> list[Block]:
        kind = (
            quantity(len(self.classes), "label")
            if self.multi_label
            else quantity(len(self.classes), "class", "classes")
        )
        several = ", several allowed in a row" if self.multi_label else ""
        used = "" if len(self) == self.rows_read or self.sampled else f" and used {len(self):,}"
        opening = f"Read {quantity(self.rows_read, 'row')} from {self.name}{used}: {kind}{several}."
        return [opening, *self.reasons, *self.notices]


def _one_hot_as_classes(cells: list[Any]) -> list[Any]:
    if all(len(tags) == 1 for tags in set(cells) - {None}):
        return [tags and tags[0] for tags in cells]
    return cells


def _in_standard_spellings(cells: list[Any]) -> tuple[list[Any], list[str]]:
    """Return the cells with None for a missing label, and notices about the spellings that were joined."""
    if tuple in set(map(type, cells)):
        standard, notices = standard_spellings(Counter(chain.from_iterable(filter(None, cells))))
        return [tags and tuple(filter(None, dict.fromkeys(standard[tag] for tag in tags))) for tags in cells], notices
    standard, notices = standard_spellings(Counter(cells))
    if notices or "" in standard.values():
        cells = [standard[cell] or None for cell in cells]
    return cells, notices


def targets_of(labels: list[Label], classes: list[str], multi_label: bool) -> Targets:
    places = {label: place for place, label in enumerate(classes)}
    return Targets.of(classes, encode_labels(labels, places, multi_label))


def encode_labels(labels: list[Any], places: dict[str, int], multi_label: bool) -> np.ndarray:
    if not multi_label:
        return np.fromiter(map(places.__getitem__, labels), np.int32, len(labels))
    matrix = np.zeros((len(labels), max(places.values(), default=-1) + 1), bool)
    rows = np.repeat(np.arange(len(labels)), list(map(len, labels)))
    matrix[rows, [places[tag] for tags in labels for tag in tags]] = True
    return matrix
