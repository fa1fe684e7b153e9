"""A trained model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, fields, replace
from functools import cached_property
from typing import IO, Any

import numpy as np

from tellwhich.base import limits
from tellwhich.base.display import Block, Shown, quantity, under_headings
from tellwhich.base.errors import InputError, listing
from tellwhich.base.files import PathLike
from tellwhich.data.columns import Columns
from tellwhich.data.given import inputs_of, is_frame
from tellwhich.data.inputs import Inputs
from tellwhich.data.labels import Label
from tellwhich.evaluation.intervals import Estimate
from tellwhich.evaluation.metrics import default_metric
from tellwhich.evaluation.plain_terms import each_meaning_once
from tellwhich.evaluation.review import Automation, TrackRecord
from tellwhich.evaluation.shares.screening import FEWEST_ROWS
from tellwhich.features.side.columns import ExtraColumn
from tellwhich.features.similarity.familiarity import KnownWords
from tellwhich.features.similarity.lots import lots_of
from tellwhich.features.store import FeatureStore
from tellwhich.model.archive import read_archive, write_archive
from tellwhich.model.checked import CheckedRows
from tellwhich.model.drift import drift_in
from tellwhich.model.explaining import Explanation, explain
from tellwhich.model.first_format import SHARING_WARNING, Familiarity, SeenTexts
from tellwhich.model.predictions import Decisions, Prediction, Predictions, labels_of
from tellwhich.model.record import Record
from tellwhich.model.seen import SeenWords
from tellwhich.predictors.blend import Blend
from tellwhich.predictors.linear import Linear

BATCH_ROWS, COSTLY_BATCH_ROWS = 32_768, 2_048  # A costly member keeps a long vector for each row.
BATCH_SCORES = 2**22  # With very many classes a batch has fewer rows, so that each array of scores stays at 32 MB.
MOST_AUTOMATIONS = 100  # That are remembered. A server's clients may ask for any number of precisions.


class AnyModel(Shown, ABC):
    """A model of one label column, or of several.

    Where a method takes `texts`, it takes a list, a column, a whole table, or one bare string for one answer.
    In a table, the model finds its columns as it does in a file. Otherwise, a model of pairs or extra columns also
    needs `pairs`, or `features` as a mapping from names to columns.
    """

    columns: Columns
    clean: str | None

    @property
    @abstractmethod
    def per_column(self) -> Sequence["Model"]:
        """A model for each label column. Only `predictions_per_column` makes their answers agree."""

    @abstractmethod
    def predictions_per_column(self, batch: FeatureStore) -> list[Predictions]: ...

    @abstractmethod
    def _answer_of(self, row: tuple[Prediction, ...]) -> Any:
        """Return what `classify` gives for one text, from its Prediction in each label column."""

    @abstractmethod
    def as_saved(self) -> "AnyModel":
        """Return it with only what its file holds."""

    def save(self, path: PathLike) -> None:
        write_archive(self.as_saved(), path)

    @abstractmethod
    def to_dict(self) -> dict[str, Any]: ...

    @property
    def costly(self) -> bool:
        return any(model.blend.costly for model in self.per_column)

    def about_nesting(self) -> list[str]:
        return []

    def by_column(self, blocks_of_each: Sequence[Sequence[Block]]) -> list[Block]:
        """Join what is said of each label column, under its name where there are several."""
        if len(blocks_of_each) == 1:
            return list(blocks_of_each[0])
        return each_meaning_once(under_headings(dict(zip(self.columns.label, blocks_of_each, strict=True))))

    def inputs(self, texts: Any, pairs: Any = None, features: Any = None) -> Inputs:
        """Return the arguments of a prediction, checked and cleaned as in training."""
        if isinstance(texts, str):
            texts = [texts]
            pairs = None if pairs is None else [pairs]
            features = features and {name: [cell] for name, cell in features.items()}
        if isinstance(texts, Inputs):
            inputs = texts
        elif pairs is None and features is None and is_frame(texts):
            from tellwhich.data.reading import Request, read_inputs

            inputs = read_inputs(Request.of(texts), self.columns)
        else:
            inputs = inputs_of(texts, pairs, features)
        if self.columns.pair and inputs.pairs is None:
            raise InputError("This model was trained on pairs of texts.", "Give a second text with each.")
        if inputs.pairs is not None and not self.columns.pair:
            raise InputError("This model was trained on single texts.", "Leave out the second texts.")
        if lacking := [name for name in self.columns.features if name not in inputs.features]:
            raise InputError(f"This model also needs the columns {listing(lacking)}.", "Give them with the texts.")
        inputs.require_short_texts()
        return inputs.cleaned(self.clean)

    def batches(self, inputs: Inputs) -> Iterator[FeatureStore]:
        """Yield the rows in runs that are small enough to score at once."""
        classes = sum(len(model.labels) for model in self.per_column)
        size = min(COSTLY_BATCH_ROWS if self.costly else BATCH_ROWS, BATCH_SCORES // classes)
        for start in range(0, len(inputs), size):
            rows = range(start, min(start + size, len(inputs)))
            yield FeatureStore(inputs if len(rows) == len(inputs) else inputs.take(rows))

    def classify(
        self,
        texts: Any,
        *,
        pairs: Any = None,
        features: Any = None,
        precision: float | None = None,
        top_k: int | None = None,
        explain: bool = False,
    ) -> Any:
        """Return a Prediction per text. With `precision`, `review` marks those that a person should look at.

        The texts of one call count as a file: if their shares are not the usual ones, more of them are marked.
        With several label columns, a text has a Prediction for each. If one needs review, all of them are marked.
        """
        rows = self.classified(self.inputs(texts, pairs, features), precision, top_k, explain)
        found = list(map(self._answer_of, rows))
        return found[0] if isinstance(texts, str) else found

    def classified(
        self, inputs: Inputs, precision: float | None, top_k: int | None, explain: bool, as_one_file: bool = True
    ) -> list[tuple[Prediction, ...]]:
        """Return, for each row, a Prediction per column. `as_one_file` lets the thresholds follow the rows' shares."""
        if top_k is not None and top_k < 1:
            raise InputError(f"top_k cannot be {top_k}.", "Give a whole number from 1 up.")
        automations = [] if precision is None else [model.automation(precision) for model in self.per_column]
        rows: list[tuple[Prediction, ...]] = []
        decisions: list[list[Decisions]] = []
        for batch in self.batches(inputs):
            by_column = self.predictions_per_column(batch)
            marks = None
            if automations:
                decisions.append([found.decisions() for found in by_column])
                marks = marked_in_any(decisions[-1], automations)
            per_text = [
                found.per_text(marks, top_k, model.explanations(batch.inputs, found) if explain else None)
                for model, found in zip(self.per_column, by_column, strict=True)
            ]
            rows += zip(*per_text, strict=True)
        if precision is None or not as_one_file or len(rows) < FEWEST_ROWS:
            return rows
        whole = list(map(Decisions.concatenated, zip(*decisions, strict=True)))
        drifts = [drift_in(model, inputs, own) for model, own in zip(self.per_column, whole, strict=True)]
        raised = [
            drift.automation(precision) if drift else usual for drift, usual in zip(drifts, automations, strict=True)
        ]
        for row in np.flatnonzero(marked_in_any(whole, raised) & ~marked_in_any(whole, automations)):
            rows[row] = tuple(replace(own, review=True) for own in rows[row])
        return rows


def marked_in_any(by_column: Sequence[Decisions], automations: Sequence[Automation]) -> np.ndarray:
    return np.logical_or.reduce(
        [own.review(automation) for own, automation in zip(by_column, automations, strict=True)]
    )


@dataclass(frozen=True, eq=False, repr=False)
class Model(AnyModel):
    """A model of one label column."""

    labels: list[str]
    estimate: Estimate | None  # None where no row could score it.
    blend: Blend
    columns: Columns
    clean: str | None
    familiarity: KnownWords | Familiarity
    track_record: TrackRecord
    seen: SeenWords | SeenTexts
    record: Record
    checked: CheckedRows | None = None  # None where `seen` says as much, or the file was too large for memory.

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_shortcut"}

    @property
    def multi_label(self) -> bool:
        return self.blend.recipe.rule.multi_label

    @property
    def metric(self) -> str:
        if self.estimate:
            return self.estimate.metric
        asked = self.record.plan.metric
        return default_metric(self.multi_label) if asked == "auto" else asked

    @property
    def per_column(self) -> Sequence["Model"]:
        return (self,)

    @cached_property
    def extra_columns(self) -> dict[str, list[ExtraColumn]]:
        """Each extra column as the members read it. They may have learned it from different rows."""
        readers: dict[str, list[ExtraColumn]] = {}
        for member in filter(None, self.blend.members):
            for extra in _extra_columns_of(member):
                readers.setdefault(extra.name, []).append(extra)
        return readers

    def alone(self) -> "Model":
        """Return the model as it is without any other label column."""
        return self

    def as_saved(self) -> "Model":
        return self

    def predict(self, texts: Any, *, pairs: Any = None, features: Any = None) -> Any:
        """Return a label per text or, from a multi-label model, a tuple of labels."""
        if type(texts) is str and pairs is None and self._shortcut and len(texts) <= limits.TEXT_CHARACTERS:
            return self._shortcut(texts)
        labels: list[Label] = []
        for store in self.batches(self.inputs(texts, pairs, features)):
            labels += self.labels_for(store)
        return labels[0] if isinstance(texts, str) else labels

    def predict_proba(self, texts: Any, *, pairs: Any = None, features: Any = None) -> np.ndarray:
        """Return a row per text and a column per label, in the order of `labels`."""
        probabilities = self.predictions(self.inputs(texts, pairs, features)).probabilities
        return probabilities[0] if isinstance(texts, str) else probabilities

    def _answer_of(self, row: tuple[Prediction, ...]) -> Prediction:
        return row[0]

    def automation(self, precision: float) -> Automation:
        """Return what share of texts can go unreviewed if those must be right this often."""
        if precision not in self._automations:
            if len(self._automations) > MOST_AUTOMATIONS:
                self._automations.clear()
            self._automations[precision] = self.track_record.automation(precision, self.labels)
        return self._automations[precision]

    @cached_property
    def _automations(self) -> dict[float, Automation]:
        return {}

    def learned_label_of(self, store: FeatureStore) -> np.ndarray:
        """Say which of these texts the model was trained on with a person's label."""
        # A model also recognises near-copies of its rows, but cannot tell whether a person or a tool labelled those.
        recognised = np.zeros(len(store), bool) if self.record.guessed_rows else self.seen.contains(store)
        if self.checked is None:
            return recognised
        lots = lots_of(store)
        return recognised | np.isin(lots, self.checked.picked) | np.isin(lots, self.checked.drawn)

    def labels_for(self, batch: FeatureStore) -> list[Any]:
        return labels_of(self.blend.recipe.rule.decide(self.blend.logits(batch)), self.labels)

    def predictions_per_column(self, batch: FeatureStore) -> list[Predictions]:
        return [self.predictions_for(batch)]

    def predictions_for(self, batch: FeatureStore) -> Predictions:
        logits = self.blend.logits(batch)
        decided = self.blend.recipe.rule.decide(logits)
        probabilities, unfamiliar = self.familiarity.tempered(batch, logits, self.multi_label)
        return Predictions(self.labels, decided, probabilities, unfamiliar)

    def predictions(self, inputs: Inputs) -> Predictions:
        """Return the answers for any number of rows that have been through `inputs`."""
        if not len(inputs):
            logits = np.zeros((0, len(self.blend.recipe.rule.offsets)))
            decided = self.blend.recipe.rule.decide(logits)
            return Predictions(self.labels, decided, np.zeros((0, len(self.labels))), np.zeros(0, bool))
        return Predictions.concatenated([self.predictions_for(batch) for batch in self.batches(inputs)])

    def explanations(self, inputs: Inputs, predictions: Predictions) -> list[Explanation]:
        return [explain(self.blend, inputs.take([row]), decided) for row, decided in enumerate(predictions.decided)]

    @cached_property
    def _shortcut(self) -> Callable[[str], str] | None:
        """For one text and a lone linear member, where NumPy's overhead would outweigh the work."""
        recipe = self.blend.recipe
        member = self.blend.members[recipe.members[0]]
        if len(recipe.members) > 1 or self.multi_label or self.clean or not isinstance(member, Linear):
            return None
        if not member.side.empty:
            return None
        # The logits are a linear function of the n-grams' scores, which is found by trying zero and each unit vector.
        stage = recipe.stages[0]
        base = stage.logits(lambda _: member.bias[None])[0]
        slopes = stage.logits(lambda _: member.bias + np.eye(len(base))) - base
        return member.chooser(self.labels, slopes, base + recipe.rule.offsets)

    def training_results(self) -> list[Block]:
        """Say what was tried, how good the model is, and what the terms mean."""
        return self.record.blocks(self.estimate, self.track_record.accuracy, self.multi_label)

    def blocks(self) -> list[Block]:
        kind = "a multi-label model" if self.multi_label else "a model"
        rows = quantity(self.record.rows, "labelled row")
        blocks: list[Block] = [
            f"This is {kind} trained on {rows} by tellwhich {self.record.version}.",
            f"Labels: {listing(self.labels, 20)}.",
            f"Reads the columns {listing(name for name in self.columns.names() if name not in self.columns.label)}.",
            *self.training_results(),
        ]
        if isinstance(self.seen, SeenTexts):
            blocks.append(SHARING_WARNING)
        return blocks

    def to_dict(self) -> dict[str, Any]:
        estimate = asdict(self.estimate) if self.estimate else None
        described = {"labels": self.labels, "multi_label": self.multi_label, "estimate": estimate}
        return {**described, "columns": asdict(self.columns), "clean": self.clean, **asdict(self.record)}


def _extra_columns_of(predictor: Any) -> tuple[ExtraColumn, ...]:
    """A predictor either reads the inputs itself, or works on the scores of a source that does."""
    if hasattr(predictor, "source"):
        return _extra_columns_of(predictor.source)
    return predictor.side.extras


def saved_fields(model: Model) -> dict[str, Any]:
    return {own.name: getattr(model, own.name) for own in fields(Model)}


def load(path: PathLike | IO[bytes]) -> Any:
    """Return the Model or JointModel in a file. Loading runs none of its contents, and reads nothing outside it."""
    return read_archive(path, AnyModel)  # type: ignore[type-abstract]
