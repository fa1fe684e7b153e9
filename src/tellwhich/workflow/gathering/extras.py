"""What `train` is given beside its data: the classes, and more texts."""

import os
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tellwhich.base.errors import InputError
from tellwhich.data.codebook import NamedClass, codebook_of
from tellwhich.data.columns import Columns
from tellwhich.data.dataset import Account, Dataset, Rows, contents_of
from tellwhich.data.given import as_list, is_frame, names_a_file
from tellwhich.data.inputs import Inputs
from tellwhich.data.origins import Origin
from tellwhich.data.reading import Request, read_unlabelled


@dataclass(frozen=True, eq=False)
class Extras:
    codebook: list[NamedClass]
    unlabelled: Any
    multi_label: bool

    @classmethod
    def of(cls, classes: Any, unlabelled: Any, multi_label: bool) -> "Extras":
        return cls([] if classes is None else codebook_of(classes), unlabelled, multi_label)

    @property
    def class_names(self) -> tuple[str, ...]:
        return tuple(own.name for own in self.codebook)

    def examples(self, like: Dataset) -> list[Dataset]:
        """Return the codebook's examples as labelled rows. Someone chose them, so they never score."""
        texts = [text for own in self.codebook for text in own.examples]
        if not texts:
            return []
        if like.inputs.pairs is not None:
            raise InputError("The classes have examples, but each is one text, and the rows are pairs.", "Remove them.")
        labels = [own.name for own in self.codebook for _ in own.examples]
        inputs = Inputs(texts, features={name: [""] * len(texts) for name in like.inputs.features})
        origins = np.full(len(texts), Origin.PICKED, np.int8)
        data = Dataset.holding(contents_of(Rows(inputs, np.arange(1, len(texts) + 1), origins=origins), labels))
        return [_named(data, "the classes' examples").cleaned(like.inputs.clean)]

    def pools(self, like: Dataset) -> list[Dataset]:
        """Return the unlabelled texts, read as `like` was. Any labels that they have are ignored."""
        given = self.unlabelled
        if isinstance(given, Dataset):
            rows = Rows.concatenated([given.rows, given.unlabelled_rows])
            pools = [_named(Dataset.holding(contents_of(rows, [None] * len(rows))), given.account.name)]
        elif given is None:
            pools = []
        else:
            pools = self._read(given, like.account.columns)
        for pool in pools:
            _require_same_inputs(pool, like)
        return [pool.cleaned(like.inputs.clean) for pool in pools]

    def _read(self, given: Any, columns: Columns) -> list[Dataset]:
        if is_frame(given) or isinstance(given, str | os.PathLike):
            return [read_unlabelled(Request.of(given), columns)]
        items = as_list(given, "unlabelled texts")
        if all(map(names_a_file, items)):
            return [read_unlabelled(Request.of(path), columns) for path in items]
        return [_named(Dataset(items, [None] * len(items)), "the unlabelled texts")]


def _named(data: Dataset, name: str) -> Dataset:
    account: Account = replace(data.account, name=name)
    return data.with_account(account)


def _require_same_inputs(pool: Dataset, like: Dataset) -> None:
    same_pairs = (pool.inputs.pairs is None) == (like.inputs.pairs is None)
    if not same_pairs or set(pool.inputs.features) != set(like.inputs.features):
        raise InputError(
            f"{pool.account.name} and {like.account.name} differ in their second texts or extra columns.",
            "Give the unlabelled rows as a table or a Dataset with the same columns.",
        )
