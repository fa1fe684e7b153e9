"""One model for several label columns."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from tellwhich.base.display import Block
from tellwhich.base.errors import InputError, require_choice
from tellwhich.data.columns import Columns
from tellwhich.evaluation.intervals import Estimate
from tellwhich.features.store import FeatureStore
from tellwhich.model.classifier import AnyModel, Model, saved_fields
from tellwhich.model.nesting import Nesting, in_agreement
from tellwhich.model.predictions import Prediction, Predictions


@dataclass(frozen=True, eq=False, repr=False)
class JointModel(AnyModel):
    """It has `Model`'s methods, with a mapping from each label column's name wherever that has one answer.

    `model[column]` is that column's `Model`.
    """

    models: tuple[Model, ...]
    nestings: tuple[Nesting, ...] = ()  # Inner columns first.

    @cached_property
    def columns(self) -> Columns:  # type: ignore[override]
        label = tuple(model.columns.label[0] for model in self.models)
        return replace(self.models[0].columns, label=label, separate=True, tag_separator=None)

    @property
    def clean(self) -> str | None:  # type: ignore[override]
        return self.models[0].clean

    @property
    def per_column(self) -> Sequence[Model]:
        return self.models

    def _named(self, values: Any) -> dict[str, Any]:
        return dict(zip(self.columns.label, values, strict=True))

    @property
    def labels(self) -> dict[str, list[str]]:
        return self._named(model.labels for model in self.models)

    @property
    def estimate(self) -> dict[str, Estimate | None]:
        return self._named(model.estimate for model in self.models)

    def __getitem__(self, column: str) -> Model:
        require_choice("label column", column, self.columns.label)
        place = self.columns.label.index(column)
        if any(place in (nesting.inner, nesting.outer) for nesting in self.nestings):
            return _NestedModel(**saved_fields(self.models[place]), joint=self, place=place)
        return self.models[place]

    def as_saved(self) -> "JointModel":
        return JointModel(tuple(model.as_saved() for model in self.models), self.nestings)

    def predictions_per_column(self, batch: FeatureStore) -> list[Predictions]:
        batch.share_embeddings()
        rules = [model.blend.recipe.rule for model in self.models]
        return in_agreement([model.predictions_for(batch) for model in self.models], rules, self.nestings)

    def predict(self, texts: Any, *, pairs: Any = None, features: Any = None) -> Any:
        """Return, for each text, its label in each column. That is None under a class that the column never divides."""
        answers: list[dict[str, Any]] = []
        for batch in self.batches(self.inputs(texts, pairs, features)):
            by_column = [found.labels() for found in self.predictions_per_column(batch)]
            answers += map(self._named, zip(*by_column, strict=True))
        return answers[0] if isinstance(texts, str) else answers

    def predict_proba(self, texts: Any, *, pairs: Any = None, features: Any = None) -> dict[str, np.ndarray]:
        parts = [[np.zeros((0, len(model.labels)))] for model in self.models]
        for batch in self.batches(self.inputs(texts, pairs, features)):
            for own, found in zip(parts, self.predictions_per_column(batch), strict=True):
                own.append(found.probabilities)
        return self._named(own[1][0] if isinstance(texts, str) else np.concatenate(own) for own in parts)

    def _answer_of(self, row: tuple[Prediction, ...]) -> dict[str, Prediction]:
        return self._named(row)

    def automation(self, precision: float) -> dict[str, Any]:
        return self._named(model.automation(precision) for model in self.models)

    def about_nesting(self) -> list[str]:
        names = self.columns.label
        return [
            f"{names[nesting.inner]!r} divides {names[nesting.outer]!r}, so their answers always agree."
            for nesting in self.nestings
        ]

    def blocks(self) -> list[Block]:
        return [*self.about_nesting(), *self.by_column([model.blocks() for model in self.models])]

    def to_dict(self) -> dict[str, Any]:
        names, described = self.columns.label, [model.to_dict() for model in self.models]
        by_column = {
            key: self._named(own[key] for own in described) for key in ("labels", "multi_label", "estimate", "rows")
        }
        return {
            **by_column,
            "columns": asdict(self.columns),
            "clean": self.clean,
            "version": described[0]["version"],
            "nested": {names[nesting.inner]: names[nesting.outer] for nesting in self.nestings},
            "models": self._named(described),
        }


@dataclass(frozen=True, eq=False, repr=False)
class _NestedModel(Model):
    """One column of a joint model, with the answers that agree with the others'."""

    joint: JointModel = field(kw_only=True)
    place: int = field(kw_only=True)

    def predictions_for(self, batch: FeatureStore) -> Predictions:
        return self.joint.predictions_per_column(batch)[self.place]

    def labels_for(self, batch: FeatureStore) -> list[Any]:
        return self.predictions_for(batch).labels()

    @property
    def _shortcut(self) -> Callable[[str], str] | None:
        return None

    def alone(self) -> Model:
        return self.joint.models[self.place]

    def as_saved(self) -> Model:
        raise InputError("This column's answers depend on the other columns'.", "Save the whole model.")
