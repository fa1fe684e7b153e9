"""tellwhich as a scikit-learn estimator."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from tellwhich.base.errors import InputError
from tellwhich.data.cells import cell_text
from tellwhich.data.dataset import Dataset
from tellwhich.data.given import as_list, one_column
from tellwhich.data.indicators import IndicatorVector, indicator_vectors, names_in, numbered
from tellwhich.data.labels import Label, label_key
from tellwhich.data.numbers import plain_number
from tellwhich.workflow.training import train


class TextClassifier(ClassifierMixin, BaseEstimator):
    """Takes `train`'s options. `y` is a label per text, of any type, or a 0/1 matrix. The Model is `model_`."""

    def __init__(
        self,
        budget: float | None = None,
        fast: bool = False,
        family: str | Sequence[str] | None = None,
        settings: Mapping[str, Any] | None = None,
        tune: bool = False,
        encoder: str | None = None,
        metric: str | None = None,
        seed: int = 0,
        max_size: float | None = None,
    ) -> None:
        self.budget = budget
        self.fast = fast
        self.family = family
        self.settings = settings
        self.tune = tune
        self.encoder = encoder
        self.metric = metric
        self.seed = seed
        self.max_size = max_size

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.one_d_array = True
        tags.input_tags.two_d_array = False
        tags.classifier_tags.multi_label = True
        return tags

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        """Only the ratios of `sample_weight` count. A row of weight zero is left out."""
        texts = _texts(X)
        cells = _label_cells(y)
        if any(map(_is_row, cells)):
            classes, data = _from_matrix(texts, cells, groups)
        else:
            typed = np.asarray(y if hasattr(y, "__array__") else cells)  # So that `classes_` has the type of `y`.
            classes, data = _from_column(texts, typed, cells, groups)
        if sample_weight is not None:
            data = _weighted(data, sample_weight, len(texts))
        self.model_ = train(data, **self.get_params())
        self.classes_ = classes
        return self

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        decided = self.model_.predictions(self.model_.inputs(one_column(X, "texts"))).decided
        return decided.astype(int) if self.model_.multi_label else self.classes_[decided]

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.model_.predictions(self.model_.inputs(one_column(X, "texts"))).probabilities


def _is_row(cell: Any) -> bool:
    return isinstance(cell, IndicatorVector | Collection) and not isinstance(cell, str | bytes)


def _label_cells(y: Any) -> list[Any]:
    """Return a cell per text. As in scikit-learn, a matrix of one column is that column."""
    cells = as_list(y, "labels")
    if all(isinstance(cell, list | tuple) and len(cell) == 1 for cell in cells):
        return as_list([cell[0] for cell in cells], "labels")
    return cells


def _from_matrix(texts: list[Any], cells: list[Any], groups: Any) -> tuple[np.ndarray, Dataset]:
    """Return the classes and the rows. They stay multi-label even if one-hot, since a matrix is expected back."""
    rows = indicator_vectors(cells, width=2)  # Here [0, 1] is never a list of ids.
    if rows is None:
        raise InputError(
            "The labels have several values in a row, but are not a matrix of 0 and 1.",
            "Give one label for each text, or the matrix that MultiLabelBinarizer makes. tellwhich.train takes lists.",
        )
    _require_complete(None not in rows)
    columns = names_in(rows)
    places = dict(zip(columns, numbered(len(columns)), strict=True))
    labels = [tuple(places[tag] for tag in row.tags) for row in rows if row]
    data = Dataset(texts, labels, groups=groups)
    return np.arange(len(columns)), data.with_labels(data.labels, list(places.values()))


def _from_column(texts: list[Any], typed: np.ndarray, cells: list[Any], groups: Any) -> tuple[np.ndarray, Dataset]:
    _require_complete(all(cell_text(cell).strip() for cell in cells))
    if len({isinstance(cell, str) for cell in cells}) > 1:
        raise InputError("Some labels are strings and some are not.", "Give labels of one type.")
    classes, places = np.unique(typed.ravel(), return_inverse=True)
    names = [cell_text(label).strip() for label in classes]
    # To scikit-learn, labels that differ only by case are different classes.
    if len(set(map(label_key, names))) < len(names):
        names = [f"{name} {place}" for place, name in enumerate(names)]
    # The names come afterwards, so that a Dataset reads nothing into their spelling.
    data = Dataset(texts, places, groups=groups)
    name_of = dict(zip(numbered(len(names)), names, strict=True))
    labels: list[Label] = [name_of[str(place)] for place in data.labels]
    data = data.with_labels(labels, [name_of[place] for place in data.classes])
    data.require_trainable()
    return classes, data.with_labels(data.labels, names)


def _weighted(data: Dataset, sample_weight: Any, rows: int) -> Dataset:
    numbers = [plain_number(cell_text(cell)) for cell in one_column(sample_weight, "weights", rows)]
    weights = np.array(numbers, float)
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError("Some weights are missing, negative or not numbers.", "Give each row a number from 0 up.")
    weights = weights[data.rows.ids - 1]  # Rows with an empty text have been set aside.
    if not weights.any():
        raise InputError("All of the weights are zero.", "Give some rows a weight above zero.")
    return data.take(weights > 0).with_weights(weights[weights > 0])


def _require_complete(complete: bool) -> None:
    if not complete:
        raise InputError("Some labels are missing.", "Drop those rows first, or use tellwhich.train.")


def _texts(X: Any) -> list[Any]:
    """Return the texts, and refuse the one column of measurements that an earlier step of a pipeline may leave."""
    cells = one_column(X, "texts")
    if cells and all(isinstance(cell, int | float) for cell in cells):
        raise InputError("The texts are all numbers.", "Give them as they were written, with no vectorizer before.")
    return cells
