"""A trained model."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from tellwhich.base import limits
from tellwhich.base.display import Block, Shown, counted
from tellwhich.base.errors import InputError, listing
from tellwhich.base.files import PathLike
from tellwhich.data.columns import Columns
from tellwhich.data.inputs import Inputs
from tellwhich.data.labels import Label
from tellwhich.evaluation.intervals import Estimate
from tellwhich.evaluation.metrics import confidence_in
from tellwhich.evaluation.review import Automation, TrackRecord
from tellwhich.features.similarity.familiarity import KnownWords
from tellwhich.model.archive import read_archive, write_archive
from tellwhich.model.explaining import Explanation, explain
from tellwhich.model.first_format import SHARING_WARNING, Familiarity, SeenTexts
from tellwhich.model.record import Record
from tellwhich.model.seen import SeenWords
from tellwhich.predictors.blend import Blend
from tellwhich.predictors.linear import Linear

BATCH_ROWS, COSTLY_BATCH_ROWS = 32_768, 2_048
BATCH_SCORES = 2**22  # With very many classes a batch has fewer rows, so that each array of scores stays at 32 MB.


@dataclass(frozen=True)
class Prediction:
    label: Label
    confidence: float
    unfamiliar: bool  # Unlike anything in training.
    review: bool | None = None
    top: tuple[tuple[str, float], ...] = ()
    explanation: Explanation | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Model(Shown):
    """Where a method takes `texts`, it takes a list or a column, or one bare string for one answer.

    A model trained on pairs or extra columns also needs `pairs`, or `features` as a mapping from names to columns.
    """

    labels: list[str]
    estimate: Estimate
    blend: Blend
    columns: Columns
    clean: str | None
    familiarity: KnownWords | Familiarity
    track_record: TrackRecord
    seen: SeenWords | SeenTexts
    record: Record
    # What the training run knew and the file does not keep, for the report.
    training: Any = field(default=None, init=False)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("training", "_shortcut")}

    @property
    def multi_label(self) -> bool:
        return self.blend.recipe.rule.multi_label

    def save(self, path: PathLike) -> None:
        write_archive(self, path)

    def predict(self, texts: Any, *, pairs: Any = None, features: Any = None) -> Any:
        """Return a label per text or, from a multi-label model, a tuple of labels."""
        if type(texts) is str and pairs is None and self._shortcut and len(texts) <= limits.TEXT_CHARACTERS:
            return self._shortcut(texts)
        labels = []
        for part in self._batches(self.inputs(texts, pairs, features)):
            labels += self.named(self.blend.recipe.rule.decide(self.blend.logits(part)))
        return labels[0] if isinstance(texts, str) else labels

    def predict_proba(self, texts: Any, *, pairs: Any = None, features: Any = None) -> np.ndarray:
        """Return a row per text and a column per label, in the order of `labels`."""
        probabilities = self.assess(self.inputs(texts, pairs, features))[1]
        return probabilities[0] if isinstance(texts, str) else probabilities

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
        """Return a Prediction per text. With `precision`, `review` marks those that a person should look at."""
        found = self.predictions(self.inputs(texts, pairs, features), precision, top_k, explain)
        return found[0] if isinstance(texts, str) else found

    def automation(self, precision: float) -> Automation:
        """Return what share of texts can go unreviewed if those must be right this often."""
        if precision not in self._automations:
            if len(self._automations) > 100:
                self._automations.clear()
            self._automations[precision] = self.track_record.automation(precision, self.labels)
        return self._automations[precision]

    @cached_property
    def _automations(self) -> dict[float, Automation]:
        return {}

    def inputs(self, texts: Any, pairs: Any = None, features: Any = None) -> Inputs:
        """Return the arguments of a prediction, checked and cleaned as in training."""
        if isinstance(texts, str):
            texts, pairs = [texts], None if pairs is None else [pairs]
            features = features and {name: [cell] for name, cell in features.items()}
        inputs = texts if isinstance(texts, Inputs) else Inputs.of(texts, pairs, features)
        if (inputs.pairs is None) != (self.columns.pair is None):
            raise InputError(
                f"This model was trained on {'pairs of' if self.columns.pair else 'single'} texts.",
                "Give a second text with each." if self.columns.pair else "Leave out the second texts.",
            )
        if lacking := [name for name in self.columns.features if name not in inputs.features]:
            raise InputError(f"This model also needs the columns {listing(lacking)}.", "Give them with the texts.")
        for column in filter(None, (inputs.texts, inputs.pairs)):
            limits.require_short_enough("A text", max(map(len, column)))
        return inputs.cleaned(self.clean)

    def assess(self, inputs: Inputs) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the decisions as numbers, the probabilities, and which rows are unfamiliar."""
        shape = (len(inputs), len(self.labels))
        decided = np.empty(shape, bool) if self.multi_label else np.empty(len(inputs), np.int64)
        probabilities, unfamiliar, start = np.empty(shape), np.empty(len(inputs), bool), 0
        for part in self._batches(inputs):
            rows, logits = slice(start, start + len(part)), self.blend.logits(part)
            decided[rows] = self.blend.recipe.rule.decide(logits)
            probabilities[rows], unfamiliar[rows] = self.familiarity.tempered(part, logits, self.multi_label)
            start = rows.stop
        return decided, probabilities, unfamiliar

    def predictions(
        self, inputs: Inputs, precision: float | None = None, top_k: int | None = None, explained: bool = False
    ) -> list[Prediction]:
        if top_k is not None and top_k < 1:
            raise InputError(f"top_k cannot be {top_k}.", "Give a whole number from 1 up.")
        threshold = None if precision is None else self.automation(precision).threshold or np.inf
        return [own for part in self._batches(inputs) for own in self._predictions(part, threshold, top_k, explained)]

    def _predictions(
        self, inputs: Inputs, threshold: float | None, top_k: int | None, explained: bool
    ) -> list[Prediction]:
        decided, probabilities, unfamiliar = self.assess(inputs)
        confidence = confidence_in(decided, probabilities)
        columns: list[Any] = [self.named(decided), confidence.tolist(), unfamiliar.tolist()]
        blank = [None] * len(inputs)
        columns.append(blank if threshold is None else (unfamiliar | (confidence < threshold)).tolist())
        order = (
            np.argsort(-probabilities, axis=1, kind="stable")[:, :top_k] if top_k else np.zeros((len(inputs), 0), int)
        )
        ranked = zip(order.tolist(), np.take_along_axis(probabilities, order, 1).tolist(), strict=True)
        columns.append([tuple(zip(map(self.labels.__getitem__, places), odds, strict=True)) for places, odds in ranked])
        columns.append(
            [explain(self.blend, inputs.take([r]), decided[r]) for r in range(len(inputs))] if explained else blank
        )
        return list(map(Prediction, *columns))

    def named(self, decided: np.ndarray) -> list[Any]:
        if self.multi_label:
            return [tuple(self.labels[place] for place in np.flatnonzero(row)) for row in decided]
        return np.array(self.labels, object)[decided].tolist()

    def _batches(self, inputs: Inputs) -> Iterator[Inputs]:
        size = min(COSTLY_BATCH_ROWS if self.blend.costly else BATCH_ROWS, BATCH_SCORES // len(self.labels))
        for start in range(0, len(inputs), size):
            yield inputs if len(inputs) <= size else inputs.take(range(start, min(start + size, len(inputs))))

    @cached_property
    def _shortcut(self) -> Callable[[str], str] | None:
        """For one text and a lone linear member, where NumPy's overhead would outweigh the work."""
        recipe = self.blend.recipe
        member = self.blend.members[recipe.members[0]]
        if len(recipe.members) > 1 or self.multi_label or self.clean or not isinstance(member, Linear):
            return None
        if not member.side.empty:
            return None
        base = recipe.stages[0].logits(lambda _: member.bias[None])[0]
        slopes = recipe.stages[0].logits(lambda _: member.bias + np.eye(len(base))) - base
        return member.chooser(self.labels, slopes, base + recipe.rule.offsets)

    def blocks(self) -> list[Block]:
        kind = "a multi-label" if self.multi_label else "a"
        return [
            f"This is {kind} model trained on {counted(self.record.rows, 'row')} by tellwhich {self.record.version}.",
            f"Labels: {listing(self.labels, 20)}.",
            f"Reads the columns {listing(name for name in self.columns.names() if name not in self.columns.label)}.",
            *self.record.blocks(self.estimate),
            *([SHARING_WARNING] if isinstance(self.seen, SeenTexts) else []),
        ]

    def to_dict(self) -> dict[str, Any]:
        described = {"labels": self.labels, "multi_label": self.multi_label, "estimate": asdict(self.estimate)}
        return {**described, "columns": asdict(self.columns), "clean": self.clean, **asdict(self.record)}


def load(path: PathLike) -> Model:
    """Return the model in a file. Loading runs none of the file's contents, and reads nothing outside it."""
    return read_archive(path, Model)
