"""All that a model may look at: texts, and any second texts and extra columns."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from tellwhich.data.table import cell_text
from tellwhich.errors import InputError, require_choice

T = TypeVar("T")
Rows = Sequence[int] | np.ndarray


@dataclass(frozen=True, eq=False)
class Inputs:
    texts: list[str]
    pairs: list[str] | None = None
    features: Mapping[str, list[str]] = field(default_factory=dict)
    clean: str | None = None  # The cleaning that the texts have had.
    _derived: dict[Hashable, Any] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, texts: Any, pairs: Any = None, features: Any = None) -> "Inputs":
        """Take lists, arrays, or pandas, Polars or Arrow columns. Missing values become empty texts."""
        texts = as_texts(texts, "texts")
        pairs = None if pairs is None else as_texts(pairs, "pairs", len(texts))
        names = () if features is None else getattr(features, "column_names", getattr(features, "columns", features))
        return cls(texts, pairs, {str(name): as_texts(features[name], f"{name} values", len(texts)) for name in names})

    @classmethod
    def concatenated(cls, parts: Sequence["Inputs"]) -> "Inputs":
        first = parts[0]
        return cls(
            [text for part in parts for text in part.texts],
            None if first.pairs is None else [text for part in parts for text in part.pairs or ()],
            {name: [cell for part in parts for cell in part.features[name]] for name in first.features},
            first.clean,
        )

    def __len__(self) -> int:
        return len(self.texts)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_derived": {}}

    def take(self, rows: Rows) -> "Inputs":
        places = rows.tolist() if isinstance(rows, np.ndarray) else rows
        return Inputs(
            [self.texts[row] for row in places],
            None if self.pairs is None else [self.pairs[row] for row in places],
            {name: [cells[row] for row in places] for name, cells in self.features.items()},
            self.clean,
        )

    def reworded(self, texts: list[str], pairs: list[str] | None) -> "Inputs":
        return Inputs(texts, pairs, self.features, self.clean)

    def uncached(self) -> "Inputs":
        """Return the same inputs with a `derived` of their own, so that what is derived can be freed with them."""
        return self.reworded(self.texts, self.pairs)

    def joined(self) -> list[str]:
        """Return one text per row, with both parts of a pair."""
        return self.texts if self.pairs is None else [f"{a}\n{b}" for a, b in zip(self.texts, self.pairs, strict=True)]

    def cleaned(self, clean: str | None) -> "Inputs":
        if clean is None or clean == self.clean:
            return self
        from tellwhich.data.mail import clean_email

        require_choice("way to clean texts", clean, ["email"])
        pairs = self.pairs and list(map(clean_email, self.pairs))
        return Inputs(list(map(clean_email, self.texts)), pairs, self.features, clean)

    def derived(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Compute something from these inputs once, however many families or members ask for it."""
        if key not in self._derived:
            self._derived[key] = compute()
        return self._derived[key]

    def forget_derived(self) -> None:
        self._derived.clear()


def as_list(column: Any, what: str, length: int | None = None) -> list[Any]:
    if isinstance(column, str | bytes | Mapping) or not isinstance(column, Iterable):
        raise InputError(f"The {what} are a single {type(column).__name__}.", "Give a list or a column, one per row.")
    if getattr(column, "shape", ())[1:] == (1,):
        column = np.asarray(column, object)[:, 0]
    elif hasattr(column, "columns"):
        raise InputError(f"The {what} are a table of several columns.", "Give just one of its columns.")
    if hasattr(column, "isna"):  # pandas has several kinds of missing value.
        column = column.astype(object).where(column.notna(), None)
    convert = next(
        (getattr(column, name) for name in ("to_pylist", "to_list", "tolist") if hasattr(column, name)), None
    )
    values = convert() if convert else list(column)
    if length is not None and len(values) != length:
        raise InputError(f"There are {length:,} texts but {len(values):,} {what}.", "Give one for each text.")
    return values


def as_texts(column: Any, what: str, length: int | None = None) -> list[str]:
    values = column if type(column) is list and length is None else as_list(column, what, length)
    return values if set(map(type, values)) <= {str} else list(map(cell_text, values))
