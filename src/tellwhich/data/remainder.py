"""The rows of a large file that lie outside its sample, held to all that was decided from the sample."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np

from tellwhich.base import limits
from tellwhich.base.display import quantity
from tellwhich.base.errors import InputError, listing
from tellwhich.data.amounts import require_one_convention, unread_notices
from tellwhich.data.dataset import Dataset
from tellwhich.data.indicators import Marked
from tellwhich.data.labels import find_tag_separator, label_key, look_alikes, natural_order, tags_or_classes
from tellwhich.data.overflow import Overflow
from tellwhich.data.reading import Request, Sample, batches, dataset_of, kept_notices
from tellwhich.data.source import can_be_read_twice
from tellwhich.data.table import Row

_ONE_FORM = "Write that row's label as the others are written, or write every row's labels as a list: ['a', 'b']."


class Remainder:
    """Reads the files a second time, and counts what it finds in them together with the sample."""

    def __init__(self, request: Request, sample: Sample) -> None:
        if pipe := next((path for path in request.paths if not can_be_read_twice(path)), None):
            name = "Standard input" if pipe == "-" else pipe
            raise InputError(
                f"{name} is a pipe, and rows too many to keep in memory have to be read twice.",
                "Save them to a file, and name it.",
            )
        self.request, self.sample, self.columns = request, sample, sample.columns
        self.table = request.open(self.columns)
        self.overflow = Overflow(self.table, self.columns)
        self.example_labels = self.columns.labels(sample.label_examples)
        self.classes = {label_key(label): label for label in sample.classes}
        self.first_rows: dict[str, int] = {}  # Of the classes that the sample lacks.
        self.spellings = _spellings_in(self.example_labels)
        self.surveys = sample.surveys
        self.class_counts = Counter(sample.class_counts())
        self.rows_read, self.rows_used, self.rows_without_tags = 0, len(sample), sample.labels.count(())

    def batches(self) -> Iterator[Dataset]:
        """Yield the usable rows outside the sample, with their labels in the sample's form and spelling."""
        for batch in batches(self.table):
            self.rows_read += len(batch)
            self.overflow.check(batch, self.sample.label_examples)
            numbers = np.array([number for number, _ in batch])
            outside = np.flatnonzero(~np.isin(numbers, self.sample.row_numbers))
            if len(outside):
                yield self._dataset([batch[place][1] for place in outside.tolist()], numbers[outside])
        if self.rows_read != self.sample.rows_read:
            raise InputError(
                f"{self.table.name} had {self.sample.rows_read:,} rows, and {self.rows_read:,} when it was read again.",
                "Train on a copy that nothing is writing to.",
            )
        self._require_no_tags_in_new_classes()
        require_one_convention(self.surveys)

    def _dataset(self, rows: list[Row], numbers: np.ndarray) -> Dataset:
        labels = self._labels(rows)
        if labels is None:
            odd = bisect_left(range(len(rows)), True, key=lambda last: self._labels(rows[: last + 1]) is None)
            raise InputError(
                f"Row {numbers[odd]:,} of {self.table.name} has several labels, or writes its label in another form "
                "than nearly all rows do.",
                _ONE_FORM,
            )
        data = dataset_of(self.table, rows, self.columns, self.request, labels)
        data.row_numbers = numbers[data.row_numbers - 1]
        self.spellings |= _spellings_in(labels)
        self.surveys = {name: survey.extended(data.surveys[name]) for name, survey in self.surveys.items()}
        self._add_classes(data)
        spelling = {label: self.classes[label_key(label)] for label in data.classes}
        if self.sample.multi_label:
            data.labels = [tuple(spelling[tag] for tag in _tags(label)) for label in data.labels]
            self.class_counts.update(chain.from_iterable(data.labels))
            self.rows_without_tags += data.labels.count(())
        else:
            data.labels = [spelling[str(label)] for label in data.labels]
        self.rows_used += len(data)
        return data

    def _labels(self, rows: list[Row]) -> list[Any] | None:
        """Return the rows' labels, or None if any would have made the sample's labels read otherwise.

        How a cell is read depends on the cells beside it, so each batch is read together with examples from the sample.
        """
        examples = len(self.example_labels)
        try:
            together = self.columns.labels([*self.sample.label_examples, *rows])
        except InputError:
            return None
        if together[:examples] != self.example_labels:
            return None
        if not self.sample.multi_label and not all(map(_is_one_class, together)):
            return None
        return together[examples:]

    def _add_classes(self, data: Dataset) -> None:
        if all(label_key(label) in self.classes for label in data.classes):
            return
        for number, label in zip(data.row_numbers.tolist(), data.labels, strict=True):
            for tag in _tags(label):
                if label_key(tag) not in self.classes:
                    self.classes[label_key(tag)], self.first_rows[tag] = tag, number
            if len(self.classes) > limits.CLASSES:
                raise InputError(
                    f"By row {number:,}, {self.table.name} has more classes than the limit of {limits.CLASSES:,}.",
                    "Merge or remove the rarest, or check --label.",
                )

    def _require_no_tags_in_new_classes(self) -> None:
        if self.sample.multi_label or len(self.columns.label) > 1:
            return
        separator = find_tag_separator(self.classes.values())
        for label, number in self.first_rows.items():
            if separator and separator in label:
                raise InputError(
                    f"Row {number:,} of {self.table.name} has several labels, {label[:60]!r}, but nearly all rows "
                    "have one.",
                    _ONE_FORM,
                )

    def update_sample(self) -> None:
        """Once every batch has been read, make the sample's classes, counts and notices those of the whole."""
        sample = self.sample
        if self.first_rows:
            sample.classes = natural_order(self.classes.values())
        sample.rows_used = self.rows_used
        notices = [*self.table.notices, *self.overflow.notices()]
        standard = {spelling: self.classes.get(label_key(spelling), spelling) for spelling in sorted(self.spellings)}
        if changed := [spelling for spelling, label in standard.items() if label != spelling]:
            targets = dict.fromkeys(standard[spelling] for spelling in changed)
            notices.append(f"Read {listing(changed, 6)} as other spellings of {listing(targets, 6)}.")
        if set_aside := self.rows_read - self.rows_used:
            notices.append(f"Set aside {quantity(set_aside, 'row')} with no label or an empty text.")
        notices += look_alikes(sample.classes) + unread_notices(self.surveys)
        if sample.multi_label:
            notices += kept_notices(self.columns, self.class_counts, self.rows_used, self.rows_without_tags)
        sample.notices = notices


def _is_one_class(cell: Any) -> bool:
    return len(cell.tags) == 1 if isinstance(cell, Marked) else not isinstance(cell, list | tuple)


def _tags(label: str | tuple[str, ...]) -> tuple[str, ...]:
    return (label,) if isinstance(label, str) else label


def _spellings_in(labels: list[Any]) -> set[str]:
    return {tag for label in set(tags_or_classes(labels)) if label for tag in _tags(label)}
