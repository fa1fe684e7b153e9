"""tellwhich as a scikit-learn estimator."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from tellwhich.data.dataset import Dataset
from tellwhich.data.inputs import as_list
from tellwhich.data.labels import label_key
from tellwhich.data.table import cell_text
from tellwhich.errors import InputError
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
    ) -> None:
        self.budget = budget
        self.fast = fast
        self.family = family
        self.settings = settings
        self.tune = tune
        self.encoder = encoder
        self.metric = metric
        self.seed = seed

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array, tags.input_tags.one_d_array = True, False, True
        tags.classifier_tags.multi_label = True
        return tags

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        targets = np.asarray(y)
        if targets.ndim == 2 and targets.shape[1] > 1:
            self.classes_ = np.arange(targets.shape[1])
            names = list(map(str, self.classes_))
            labels: list[Any] = [[names[place] for place in np.flatnonzero(row)] for row in targets]
        else:
            if not all(cell_text(label).strip() for label in as_list(y, "labels")):
                raise InputError("Some labels are missing.", "Drop those rows first, or use tellwhich.train.")
            self.classes_, places = np.unique(targets.ravel(), return_inverse=True)
            names = [cell_text(label).strip() for label in self.classes_]
            # To scikit-learn, labels that differ only by case are different classes.
            if len(set(map(label_key, names))) < len(names):
                names = [f"{name} {place}" for place, name in enumerate(names)]
            labels = [names[place] for place in places]
        data = Dataset(X, labels, groups=groups)
        if len(data.classes) > 1:
            data.classes = names
        self.model_ = train(data, **self.get_params())
        return self

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        decided = self.model_.assess(self.model_.inputs(X))[0]
        return decided.astype(int) if self.model_.multi_label else self.classes_[decided]

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.model_.assess(self.model_.inputs(X))[1]
