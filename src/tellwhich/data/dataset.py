"""Labelled rows, ready to train or score on."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from tellwhich.base import limits
from tellwhich.base.display import Block, Shown, quantity, under_headings
from tellwhich.base.errors import InputError, listing
from tellwhich.data.amounts import ColumnSurvey, require_one_convention, unread_notices
from tellwhich.data.columns import Columns
from tellwhich.data.given import as_list, as_texts, inputs_of, row_places
from tellwhich.data.indicators import indicator_vectors, names_in, numbered_width
from tellwhich.data.inputs import Inputs
from tellwhich.data.labels import Label, label_key, look_alikes, natural_order, standard_spellings, tags_or_classes
from tellwhich.data.origins import Origin, origins_of
from tellwhich.data.renaming import Renames, renamer
from tellwhich.data.targets import Targets, targets_of
from tellwhich.data.texts import items_at

# Labels are taken for ids where there are this many rows, and over this share of them have a label of their own.
FEWEST_ROWS_FOR_IDS, SHARE_FOR_IDS = 20, 0.9


@dataclass(frozen=True, eq=False)
class Rows:
    """All that some rows hold, apart from their labels."""

    inputs: Inputs
    ids: np.ndarray  # Each one's row or line number, as its owner sees it.
    groups: list[str] | None = None
    times: list[str] | None = None
    weights: np.ndarray | None = None  # How much each counts in training.
    origins: np.ndarray | None = None  # Of their labels, if any is stated.
    guesses: list[Label | None] | None = None  # What another tool took each for, whatever a person did.

    def __len__(self) -> int:
        return len(self.ids)

    @classmethod
    def concatenated(cls, parts: Sequence["Rows"]) -> "Rows":
        """Where only some parts have a column, the others get what stands for a missing cell."""

        def column(name: str, missing: Any) -> Any:
            given = [getattr(part, name) for part in parts]
            if all(cells is None for cells in given):
                return None
            filled = ([missing] * len(part) if own is None else own for part, own in zip(parts, given, strict=True))
            return list(chain.from_iterable(filled))

        weights, origins = column("weights", 1), column("origins", Origin.RANDOM)
        return cls(
            Inputs.concatenated([part.inputs for part in parts]),
            np.concatenate([part.ids for part in parts]),
            column("groups", ""),
            column("times", ""),
            None if weights is None else np.array(weights, np.float32),
            None if origins is None else np.array(origins, np.int8),
            column("guesses", None),
        )

    def take(self, places: np.ndarray) -> "Rows":
        groups = None if self.groups is None else items_at(self.groups, places)
        times = None if self.times is None else items_at(self.times, places)
        weights = None if self.weights is None else self.weights[places]
        origins = None if self.origins is None else self.origins[places]
        guesses = None if self.guesses is None else items_at(self.guesses, places)
        return Rows(self.inputs.take(places), self.ids[places], groups, times, weights, origins, guesses)


@dataclass(frozen=True, eq=False)
class Labels:
    of_rows: list[Label]
    classes: list[str]
    multi_label: bool
    descriptions: Mapping[str, str] = field(default_factory=dict)  # Of each class that was named, if only as "".

    def each(self) -> Iterable[Any]:
        """Yield each row's class or, for multi-label data, each of its labels."""
        return chain.from_iterable(self.of_rows) if self.multi_label else self.of_rows


@dataclass(frozen=True, eq=False)
class Account:
    """Where the rows came from, and what became of them."""

    columns: Columns
    rows_read: int
    rows_used: int  # In the whole file, even if only a sample is held.
    name: str = "the data"
    sampled: bool = False  # Whether the rows that are held are a sample of a larger file.
    warning: str = ""  # To be said before all else.
    reasons: tuple[str, ...] = ()  # Why the columns were chosen.
    notices: tuple[str, ...] = ()
    surveys: Mapping[str, ColumnSurvey] = field(default_factory=dict)  # Of the extra columns.
    rows_without_label: int = 0
    uses_unlabelled: bool = False  # Whether those rows are kept to learn from, rather than set aside.
    from_page: bool = False  # Whether the labelling page wrote the file.
    also_drawn: frozenset[str] = frozenset()  # As in a sheet's column of that name.
    suspected_rows: Mapping[int, int] | None = None  # Of a file of suspects: the row that each of its own is about.
    renamed: frozenset[str] = frozenset()  # The keys of the old names that were met.


@dataclass(frozen=True, eq=False)
class Contents:
    rows: Rows  # Those with a text and a label.
    labels: Labels
    unlabelled: Rows  # Those with only a text.
    account: Account


class Dataset(Shown):
    """Texts with their labels: a string per row or, for multi-label data, a list of tags or of 0 and 1.

    Rows with no label are kept apart, as `unlabelled`. Those and rows with an empty text are counted in `notices`.
    `pairs` holds second texts, `features` maps names to extra columns, rows with equal `groups` stay in one fold,
    `times` orders the rows, and `origins` says of each label whether it is `random`, `picked` or `guessed`.
    A Dataset never changes.
    """

    def __init__(
        self,
        texts: Any,
        labels: Any,
        *,
        pairs: Any = None,
        features: Any = None,
        groups: Any = None,
        times: Any = None,
        origins: Any = None,
    ) -> None:
        inputs = inputs_of(texts, pairs, features)
        ids = np.arange(1, len(inputs) + 1)
        label_cells = as_list(labels, "labels", len(inputs))
        groups = None if groups is None else as_texts(groups, "groups", len(inputs))
        times = None if times is None else as_texts(times, "times", len(inputs))
        origins = None if origins is None else origins_of(as_texts(origins, "origins", len(inputs)), ids)
        self._contents = contents_of(Rows(inputs, ids, groups, times, origins=origins), label_cells)

    @classmethod
    def holding(cls, contents: Contents) -> "Dataset":
        data = cls.__new__(cls)
        data._contents = contents
        return data

    @property
    def texts(self) -> list[str]:
        return self._text_list

    @cached_property
    def _text_list(self) -> list[str]:
        return list(self.inputs.texts)

    @property
    def labels(self) -> list[Label]:
        return self._contents.labels.of_rows

    @property
    def classes(self) -> list[str]:
        return self._contents.labels.classes

    @property
    def multi_label(self) -> bool:
        return self._contents.labels.multi_label

    @property
    def unlabelled(self) -> list[str]:
        """The texts that have no label."""
        return list(self._contents.unlabelled.inputs.texts)

    @property
    def unlabelled_rows(self) -> Rows:
        return self._contents.unlabelled

    @property
    def descriptions(self) -> Mapping[str, str]:
        return self._contents.labels.descriptions

    @property
    def origins(self) -> np.ndarray:
        """An Origin for each labelled row."""
        stated = self.rows.origins
        return np.full(len(self), Origin.RANDOM, np.int8) if stated is None else stated

    def count_of(self, origin: Origin) -> int:
        return int(np.count_nonzero(self.origins == origin))

    @property
    def notices(self) -> list[str]:
        return list(self.account.notices)

    @property
    def rows(self) -> Rows:
        return self._contents.rows

    @property
    def inputs(self) -> Inputs:
        return self.rows.inputs

    @property
    def account(self) -> Account:
        return self._contents.account

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, rows: Any) -> "Dataset":
        """Return the rows that numbers from 0, a slice or a boolean per row pick, with the same classes."""
        places = row_places(rows, len(self))
        labels = Labels(items_at(self.labels, places), list(self.classes), self.multi_label, self.descriptions)
        account = replace(
            self.account, rows_read=len(places), rows_used=len(places), sampled=False, warning="", notices=()
        )
        return Dataset.holding(
            Contents(self.rows.take(places), labels, self._contents.unlabelled.take(places[:0]), account)
        )

    def cleaned(self, clean: str | None) -> "Dataset":
        unlabelled = self._contents.unlabelled
        return self._with(
            rows=replace(self.rows, inputs=self.inputs.cleaned(clean)),
            unlabelled=replace(unlabelled, inputs=unlabelled.inputs.cleaned(clean)),
        )

    def with_labels(self, labels: list[Label], classes: list[str]) -> "Dataset":
        return self._with(labels=Labels(labels, classes, self.multi_label, self.descriptions))

    def renamed(self, renames: Renames) -> "Dataset":
        if not renames:
            return self
        name_of, account = renamer(renames), self.account
        of_label = {label: name_of(label) for label in set(self.labels)}
        classes = list(dict.fromkeys(map(name_of, self.classes)))
        if not account.columns.flags and not account.columns.vector_width:
            classes = natural_order(classes)
        changed = sum(count for label, count in Counter(self.labels).items() if of_label[label] != label)
        account = replace(
            account,
            columns=replace(account.columns, renames=renames),
            notices=(*account.notices, *([f"Renamed the label of {quantity(changed, 'row')}."] if changed else [])),
            renamed=account.renamed | {label_key(label) for label in self.classes if name_of(label) != label},
        )
        guesses = self.rows.guesses and list(map(name_of, self.rows.guesses))
        renamed = self.with_labels([of_label[label] for label in self.labels], classes)
        return renamed._with(rows=replace(self.rows, guesses=guesses), account=account)

    def with_weights(self, weights: np.ndarray) -> "Dataset":
        """Take a positive weight for each row. Only their ratios count."""
        return self._with(rows=replace(self.rows, weights=(weights / weights.mean()).astype(np.float32)))

    def with_origins(self, origins: np.ndarray) -> "Dataset":
        return self._with(rows=replace(self.rows, origins=origins))

    def with_random_as_picked(self) -> "Dataset":
        """For rows that only seem to be a random sample: they teach, but do not score."""
        return self.with_origins(np.where(self.origins == Origin.RANDOM, Origin.PICKED, self.origins).astype(np.int8))

    def with_unlabelled(self, rows: Rows) -> "Dataset":
        return self._with(unlabelled=rows)

    def using_unlabelled(self) -> "Dataset":
        """Return the same rows, with an account that no longer calls the unlabelled ones set aside."""
        notices = notices_but_for_no_label(self.account)
        return self.with_account(replace(self.account, notices=notices, uses_unlabelled=True))

    def as_untagged(self) -> "Dataset":
        """Return the unlabelled rows as rows to which no label applies, for a step that can do without labels."""
        rows = self.unlabelled_rows
        account = replace(self.account, rows_used=len(rows), notices=notices_but_for_no_label(self.account))
        return Dataset.holding(Contents(rows, Labels([()] * len(rows), [], True), rows.take(rows.ids[:0]), account))

    def with_account(self, account: Account) -> "Dataset":
        return self._with(account=account)

    def _with(self, **changes: Any) -> "Dataset":
        return Dataset.holding(replace(self._contents, **changes))

    def targets(self) -> Targets:
        targets = targets_of(self.labels, self.classes, self.multi_label)
        if self.rows.weights is not None:
            targets = replace(targets, weights=self.rows.weights)
        if self.count_of(Origin.GUESSED) == len(self):  # There is nothing for them to count less than.
            return replace(targets, origins=self.origins)
        return targets.with_origins(self.origins)

    def class_counts(self) -> dict[str, int]:
        counts = Counter(self._contents.labels.each())
        return {label: counts[label] for label in self.classes}

    def _explained(self, cause: str) -> str:
        """Add the columns that were chosen and the rows that were set aside, since either may be the cause's cause."""
        return " ".join([self.account.warning, cause, *self.account.reasons, *self.notices])

    def require_rows(self) -> None:
        if len(self):
            return
        remedy = "Check the file, and name its columns with --text and --label."
        if len(self.unlabelled_rows):
            remedy += " To train without labels, name the classes with --classes."
        raise InputError(self._explained(f"There are no rows with a text and a label in {self.account.name}."), remedy)

    def require_trainable(self) -> None:
        classes = len(self.classes)
        if not self.descriptions:
            self._require_labels_that_tell_rows_apart()
        elif classes < 2:
            raise InputError(f"The only class is {listing(self.classes)}.", "Name another, if only `other`.")
        elif not len(self) and not len(self.unlabelled_rows):
            raise InputError(self._explained(f"{self.account.name} has no texts."), "Name their column with --text.")
        if classes > limits.CLASSES:
            raise InputError(
                f"There are {classes:,} classes, and the limit is {limits.CLASSES:,}.",
                "Merge or remove the rarest, or check --label.",
            )
        require_one_convention(self.account.surveys)

    def _require_labels_that_tell_rows_apart(self) -> None:
        self.require_rows()
        classes = len(self.classes)
        different = len(set(map(frozenset, set(self.labels)))) if self.multi_label else classes
        if different < 2:
            shared = self.labels[0] if self.multi_label else self.classes
            raise InputError(
                self._explained(f"Every row of {self.account.name} has the same label, {listing(shared) or 'none'}."),
                "Add rows of at least one other class, name the others with --classes, or name another column with "
                "--label.",
            )
        if not self.multi_label and len(self) >= FEWEST_ROWS_FOR_IDS and classes > SHARE_FOR_IDS * len(self):
            raise InputError(
                f"The labels look like ids: {classes:,} different ones in {len(self):,} rows, "
                f"such as {listing(self.classes[:3])}.",
                "Name the column of classes with --label. Each class needs at least two rows to learn from.",
            )

    def blocks(self) -> list[Block]:
        account = self.account
        return list(filter(None, [account.warning, self._opening(), *account.reasons, *account.notices]))

    def _opening(self) -> str:
        account = self.account
        opening = f"Read {quantity(account.rows_read, 'row')} from {account.name}"
        if not self.classes and account.uses_unlabelled:
            return f"{opening}."
        if len(self) != account.rows_read and not account.sampled:
            opening += f", {len(self):,} with a label" if account.uses_unlabelled else f" and used {len(self):,}"
        if not self.classes:
            return f"{opening}, with no labels."
        if self.multi_label:
            return f"{opening}: {quantity(len(self.classes), 'label')}, several allowed in a row."
        return f"{opening}: {quantity(len(self.classes), 'class', 'classes')}."


class Datasets(Shown, dict[str, Dataset]):
    """The same texts with several label columns: a Dataset for each, by its name."""

    def blocks(self) -> list[Block]:
        return under_headings({name: data.blocks() for name, data in self.items()})


def contents_of(rows: Rows, label_cells: Sequence[Any]) -> Contents:
    """Read the labels, and set aside the rows that lack a label or a text."""
    rows.inputs.require_short_texts()
    vectors = indicator_vectors(label_cells)
    if vectors:
        labels, notices = _one_hot_as_classes(tags_or_classes(vectors)), list[str]()
    else:
        labels, notices = _in_standard_spellings(tags_or_classes(label_cells))
    multi_label = tuple in set(map(type, labels))
    no_label = np.array([label is None for label in labels]) if None in labels else np.zeros(len(rows), bool)
    no_text = rows.inputs.blank_rows()
    usable, unlabelled = np.flatnonzero(~no_label & ~no_text), np.flatnonzero(no_label & ~no_text)
    rows_without_label = int(no_label.sum())
    notices += set_aside(rows_without_label, "no label") + set_aside(int((no_text & ~no_label).sum()), "an empty text")
    labelled = rows
    if len(usable) < len(rows):
        labelled, labels = rows.take(usable), items_at(labels, usable)

    classes = natural_order(set(chain.from_iterable(labels) if multi_label else labels))
    if vectors and (multi_label or len(classes) > 1):
        # Every place of a vector is a class, even one without rows, so that predictions line up with the vectors.
        classes = list(names_in(vectors))
    inputs = labelled.inputs
    surveys = {name: ColumnSurvey.of(cells) for name, cells in inputs.features.items()}
    notices += look_alikes(classes) + unread_notices(surveys)
    pair = None if inputs.pairs is None else "text_pair"
    columns = Columns(pair=pair, features=tuple(inputs.features), vector_width=numbered_width(vectors))
    account = Account(
        columns,
        len(rows),
        len(labelled),
        notices=tuple(notices),
        surveys=surveys,
        rows_without_label=rows_without_label,
    )
    return Contents(labelled, Labels(labels, classes, multi_label), rows.take(unlabelled), account)


def set_aside(rows: int, lack: str) -> list[str]:
    return [f"Set aside {quantity(rows, 'row')} with {lack}."] if rows else []


def notices_but_for_no_label(account: Account) -> tuple[str, ...]:
    """Return the notices that still hold where the rows with no label are put to use."""
    outdated = set_aside(account.rows_without_label, "no label")
    return tuple(notice for notice in account.notices if notice not in outdated)


def _one_hot_as_classes(cells: list[Any]) -> list[Any]:
    if all(len(tags) == 1 for tags in set(cells) - {None}):
        return [None if tags is None else tags[0] for tags in cells]
    return cells


def _in_standard_spellings(cells: list[Any]) -> tuple[list[Any], list[str]]:
    """Return the cells with None for a missing label, and notices about the spellings that were joined."""
    counts = Counter(cells)
    if any(isinstance(cell, tuple) for cell in counts):
        standard, notices = standard_spellings(Counter(chain.from_iterable(filter(None, cells))))
        tagged = (tags for tags in counts if tags is not None)
        respelled = {tags: tuple(dict.fromkeys(standard[tag] for tag in tags if standard[tag])) for tags in tagged}
        return list(map(respelled.get, cells)), notices
    standard, notices = standard_spellings(counts)
    if notices or "" in standard.values():
        cells = [standard[cell] or None for cell in cells]
    return cells, notices
