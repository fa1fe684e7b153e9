"""The rows of a large file that lie outside its sample, held to all that was decided from the sample."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from tellwhich.base import limits
from tellwhich.base.display import quantity
from tellwhich.base.errors import InputError
from tellwhich.base.threads import fetched_ahead
from tellwhich.data.amounts import require_one_convention, unread_notices
from tellwhich.data.batches import Batch, concatenated
from tellwhich.data.dataset import Dataset
from tellwhich.data.extracting import labels_in
from tellwhich.data.indicators import IndicatorVector
from tellwhich.data.labels import (
    Label,
    label_key,
    look_alikes,
    natural_order,
    spelling_notices,
    tags_in,
    tags_or_classes,
)
from tellwhich.data.overflow import Overflow
from tellwhich.data.reading import Request, Sample, dataset_of, even_batches, kept_notices, pipe_refusal
from tellwhich.data.source import can_be_read_twice
from tellwhich.data.tags import find_tag_separator

_ONE_FORM = "Write that row's label as the others are written, or write every row's labels as a list: ['a', 'b']."


class Remainder:
    """Reads the files a second time, and counts what it finds in them together with the sample."""

    def __init__(self, request: Request, sample: Sample) -> None:
        if pipe := next((path for path in request.paths if not can_be_read_twice(path)), None):
            raise pipe_refusal(pipe)
        assert sample.label_examples is not None
        data, account = sample.data, sample.data.account
        self.request, self.sample, self.columns = request, data, account.columns
        self.table = request.open(self.columns)
        self.overflow = Overflow(self.table, self.columns)
        self.examples = sample.label_examples
        self.example_labels = labels_in(self.examples, self.columns)
        self.classes = {label_key(label): label for label in data.classes}
        self.first_rows: dict[str, int] = {}  # Of the classes that the sample lacks.
        self.spellings = _spellings_in(self.example_labels)
        self.surveys = account.surveys
        self.class_counts = Counter(data.class_counts())
        self.rows_read, self.rows_used, self.rows_without_tags = 0, len(data), data.labels.count(())
        self.relabelled_texts: set[str] = set()  # That a later file labels again, so that rows with them are left out.
        self.rows_relabelled = 0

    def batches(self) -> Iterator[Dataset]:
        """Yield the usable rows outside the sample, with their labels in the sample's form and spelling."""
        for batch in fetched_ahead(even_batches(self.table)):
            self.rows_read += len(batch)
            self.overflow.check(batch, self.examples)
            outside = np.flatnonzero(~np.isin(batch.numbers, self._sampled_within(batch)))
            if len(outside):
                yield self._dataset(batch.take(outside))
        if self.rows_read != (rows_before := self.sample.account.rows_read):
            raise InputError(
                f"{self.table.name} had {rows_before:,} rows, and {self.rows_read:,} when it was read again.",
                "Train on a copy that nothing is writing to.",
            )
        self._require_no_tags_in_new_classes()
        require_one_convention(self.surveys)

    def _sampled_within(self, batch: Batch) -> np.ndarray:
        """Return the ids of the sample's rows in this stretch of the file. Going through them all is far slower."""
        ids = self.sample.rows.ids
        return ids[np.searchsorted(ids, batch.numbers[0]) : np.searchsorted(ids, batch.numbers[-1], "right")]

    def _dataset(self, batch: Batch) -> Dataset:
        labels = self._labels(batch)
        if labels is None:
            odd = bisect_left(
                range(len(batch)), True, key=lambda last: self._labels(batch.take(range(last + 1))) is None
            )
            raise InputError(
                f"Row {batch.numbers[odd]:,} of {self.table.name} has several labels, or writes its label in "
                "another form than nearly all rows do.",
                _ONE_FORM,
            )
        data = dataset_of(self.table, batch, self.columns, self.request, labels).renamed(self.columns.renames)
        self.spellings |= _spellings_in(labels)
        self.surveys = {name: survey.extended(data.account.surveys[name]) for name, survey in self.surveys.items()}
        if self.relabelled_texts:
            is_relabelled = np.array([key in self.relabelled_texts for key in data.inputs.plain_texts()], bool)
            self.rows_relabelled += int(is_relabelled.sum())
            data = data.take(~is_relabelled)
        self._add_classes(data)
        self.rows_used += len(data)
        return self._respelled(data)

    def _respelled(self, data: Dataset) -> Dataset:
        spelling = {label: self.classes[label_key(label)] for label in data.classes}
        labels: list[Label]
        if self.sample.multi_label:
            labels = [tuple(spelling[tag] for tag in tags_in(label)) for label in data.labels]
            self.class_counts.update(chain.from_iterable(labels))
            self.rows_without_tags += labels.count(())
        elif all(own == standard for own, standard in spelling.items()):
            return data
        else:
            labels = [spelling[str(label)] for label in data.labels]
        return data.with_labels(labels, list(spelling.values()))

    def _labels(self, batch: Batch) -> list[Any] | None:
        """Return the rows' labels, or None if any would have made the sample's labels read otherwise.

        How a cell is read depends on the cells beside it, so each batch is read together with examples from the sample.
        """
        examples = len(self.example_labels)
        try:
            together = labels_in(concatenated([self.examples, batch]), self.columns)
        except InputError:
            return None
        if together[:examples] != self.example_labels:
            return None
        all_strings = set(map(type, together)) == {str}
        if not self.sample.multi_label and not all_strings and not all(map(_is_one_class, together)):
            return None
        return together[examples:]

    def _add_classes(self, data: Dataset) -> None:
        if all(label_key(label) in self.classes for label in data.classes):
            return
        for number, label in zip(data.rows.ids.tolist(), data.labels, strict=True):
            for tag in tags_in(label):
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

    def sample_of_the_whole(self) -> Dataset:
        """Once every batch has been read, return the sample with the classes, counts and notices of the whole."""
        sample = self.sample
        if self.first_rows:
            sample = sample.with_labels(sample.labels, natural_order(self.classes.values()))
        notices = [*self.table.notices_with(self.columns.label), *self.overflow.notices()]
        standard = {spelling: self.classes.get(label_key(spelling), spelling) for spelling in sorted(self.spellings)}
        notices += spelling_notices(standard)
        if self.rows_relabelled:
            notices.append(
                f"Left out {quantity(self.rows_relabelled, 'label')} of texts that a later file labels again."
            )
        if set_aside := self.rows_read - self.rows_used - self.rows_relabelled:
            notices.append(f"Set aside {quantity(set_aside, 'row')} with no label or an empty text.")
        notices += look_alikes(sample.classes) + unread_notices(self.surveys)
        if sample.multi_label:
            notices += kept_notices(self.columns, self.class_counts, self.rows_used, self.rows_without_tags)
        return sample.with_account(replace(sample.account, rows_used=self.rows_used, notices=tuple(notices)))


def _is_one_class(cell: Any) -> bool:
    return len(cell.tags) == 1 if isinstance(cell, IndicatorVector) else not isinstance(cell, list | tuple)


def _spellings_in(labels: list[Any]) -> set[str]:
    return {tag for label in set(tags_or_classes(labels)) if label for tag in tags_in(label)}
