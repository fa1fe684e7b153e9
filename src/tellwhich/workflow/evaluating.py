"""`evaluate`: how good a model is on rows that are new to it, and whether another differs."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields, replace
from itertools import chain
from typing import Any

import numpy as np

from tellwhich.base.display import Block, Shown, quantity
from tellwhich.base.errors import InputError, listing
from tellwhich.data.dataset import Dataset
from tellwhich.data.inputs import Inputs
from tellwhich.data.labels import find_tag_separator, label_key, natural_order, star_values
from tellwhich.data.reading import Request, read_request
from tellwhich.data.targets import encode_labels
from tellwhich.evaluation.intervals import Difference, Estimate, paired_difference
from tellwhich.evaluation.metrics import METRICS, Outcome, merit, shown
from tellwhich.evaluation.scorecard import Scorecard
from tellwhich.features.similarity.duplicates import form_rows
from tellwhich.features.similarity.relations import Relations
from tellwhich.features.store import FeatureStore
from tellwhich.model.classifier import Model
from tellwhich.workflow.sources import Data, source_of
from tellwhich.workflow.suspecting import PredictedRows

SIGNIFICANCE = 0.05
FEWEST_NEW_ROWS = 10  # Fewer, left among training rows, are strays rather than a test.


@dataclass(frozen=True)
class Comparison:
    """Two models on the rows that neither was trained on."""

    rows: int
    seen_rows: int
    difference: Difference | None  # None where too few rows are left.
    one_sided_labels: tuple[str, ...]  # Labels of those rows that only one of the models can give.

    def verdict(self) -> str:
        difference = self.difference
        if difference is None:
            return "No verdict against the other model: too few rows are known to be new to both. Test on new rows."
        metric, scale = difference.metric, 1 if difference.metric == "log-loss" else 100
        unit, digits = ("", 3) if metric == "log-loss" else (" points", 1)
        value, low, high = (f"{scale * n:+.{digits}f}" for n in (difference.value, difference.low, difference.high))
        where = f", on the {quantity(self.rows, 'row')} that neither was trained on" if self.seen_rows else ""
        doubt = f"{low} to {high}, p = {difference.p_value:.2g}"
        sentences = [f"Against the other model{where}, {METRICS[metric]} differs by {value}{unit} ({doubt})."]
        if difference.p_value >= SIGNIFICANCE:
            sentences.append("That could be chance: these rows do not show that either is better.")
        else:
            side = "better" if merit(metric, difference.value) > 0 else "worse"
            sentences.append(f"The difference is real: this model is {side}.")
        if self.one_sided_labels:
            labels = listing(self.one_sided_labels)
            sentences.append(f"One of the two cannot give {labels}, so those rows count as its misses.")
        return " ".join(sentences)

    def to_dict(self) -> dict[str, Any]:
        figures = asdict(self.difference) if self.difference else dict.fromkeys(own.name for own in fields(Difference))
        return {**figures, "rows": self.rows, "one_sided_labels": self.one_sided_labels, "verdict": self.verdict()}


@dataclass(frozen=True, repr=False)
class Evaluation(Shown):
    scorecard: Scorecard  # Of the rows that are new to the model; or of all of them, if the score is withheld.
    notices: tuple[str, ...] = ()
    unseen_labels: tuple[str, ...] = ()
    seen_rows: int | None = None  # Rows that were in training, or are near-copies of rows that were.
    withheld: str | None = None  # Why there is no score.
    against: Comparison | None = None
    model: Model | None = None
    every_row: PredictedRows | None = None
    scored: PredictedRows | None = None

    @property
    def estimate(self) -> Estimate | None:
        return None if self.withheld else self.scorecard.headline[self.scorecard.metric]

    @property
    def with_seen(self) -> float | None:
        """Where some rows were in training, the score on all rows, as other tools would give it."""
        return self.every_row.outcome.measure(self.scorecard.metric) if self.seen_rows and self.every_row else None

    @property
    def without_seen(self) -> Estimate | None:
        return self.estimate if self.seen_rows else None

    def verdict(self) -> list[str]:
        lines = []
        if self.withheld:
            lines.append(self.withheld)
            if self.model and self.model.columns.features and self.with_seen is not None:
                lines.append(
                    "A row is recognised by its text alone. If these are new cases with old texts, "
                    f"{METRICS[self.scorecard.metric]} on them is {shown(self.scorecard.metric, self.with_seen)}."
                )
        elif self.seen_rows and self.with_seen is not None:
            metric, new = self.scorecard.metric, quantity(len(self.scorecard.outcome), "row")
            lines.append(
                f"Left out {quantity(self.seen_rows, 'row')} that the model was trained on, or near-copies of those, "
                f"and scored the other {new}. With them, {METRICS[metric]} would be {shown(metric, self.with_seen)}."
            )
        if self.unseen_labels:
            lines.append(f"The model has never seen {listing(self.unseen_labels)}, so those rows count as misses.")
        if self.against:
            lines.append(self.against.verdict())
        return lines

    def blocks(self) -> list[Block]:
        return [*self.notices, *([] if self.withheld else self.scorecard.blocks()), *self.verdict()]

    def to_dict(self) -> dict[str, Any]:
        figures = self.scorecard.to_dict()
        if self.withheld:
            figures = dict.fromkeys(figures) | {"rows": 0, "labels": figures["labels"], "intervals": {}}
        return {
            **figures,
            "withheld": self.withheld,
            "notices": self.notices,
            "unseen_labels": self.unseen_labels,
            "seen_rows": self.seen_rows,
            "with_seen": self.with_seen,
            "without_seen": self.without_seen and asdict(self.without_seen),
            "against": self.against and self.against.to_dict(),
        }


def evaluate(model: Model, data: Data, *, against: Model | None = None, **reading: Any) -> Evaluation:
    """Score a model on the labelled rows that are new to it, and with `against`, test whether another differs."""
    source = source_of(data, reading, "evaluate", unused=["time"])
    data = source if isinstance(source, Dataset) else read_request(source, model.columns, model_labels=model.labels)
    data.require_rows()
    if against and against.multi_label != model.multi_label:
        raise InputError("Only one of these models is multi-label.", "Compare models that were trained for one task.")
    own = set(map(label_key, model.labels))
    known = model.labels + [label for label in (against.labels if against else ()) if label_key(label) not in own]
    truth, classes = aligned_labels(data.labels, known, model.multi_label)

    store, everything = FeatureStore(model.inputs(data.inputs)), np.arange(len(data))
    relations = Relations.of(store, data.rows.groups)
    outcome = replace(_outcome(model, store.inputs, truth, classes), groupings=relations.groupings(everything))
    seen = _seen_rows(model, store, relations)
    in_form = form_rows(store)
    withheld = _reason_to_withhold(model, seen, in_form)
    rows = everything if withheld else np.flatnonzero(~seen)
    scored = outcome.take(rows)

    comparison = None
    if against:
        other_inputs = against.inputs(_inputs_for(against, model, source, data))
        seen_by_other = _seen_rows(against, FeatureStore(other_inputs), relations)
        new = np.flatnonzero(~seen & ~seen_by_other)
        difference = None
        if not (withheld or _reason_to_withhold(against, seen_by_other, in_form) or _too_few(new, len(data))):
            other = _outcome(against, other_inputs.take(new), truth[new], classes)
            difference = paired_difference(model.estimate.metric, outcome.take(new), other)
        lacking = [set(_labels_beyond(either, outcome.take(new), classes)) for either in (model, against)]
        comparison = Comparison(len(new), len(data) - len(new), difference, tuple(sorted(lacking[0] ^ lacking[1])))

    return Evaluation(
        scorecard=Scorecard(scored, classes, star_values(classes), model.estimate.metric),
        notices=tuple(map(str, data.blocks())),
        unseen_labels=_labels_beyond(model, scored, classes),
        seen_rows=int(seen.sum()),
        withheld=withheld,
        against=comparison,
        model=model,
        every_row=PredictedRows(data, everything, outcome, classes),
        scored=PredictedRows(data, rows, scored, classes),
    )


def _seen_rows(model: Model, store: FeatureStore, relations: Relations) -> np.ndarray:
    """Say which rows the model recognises, or are near-duplicates of one that it does."""
    versions = relations.versions()
    return np.isin(versions, versions[model.seen.contains(store)])


def _too_few(new_rows: np.ndarray, total: int) -> bool:
    return len(new_rows) < min(FEWEST_NEW_ROWS, total / 2)


def _reason_to_withhold(model: Model, seen: np.ndarray, in_form: np.ndarray) -> str | None:
    remedy = "Test on rows that it was not trained on."
    # A model cannot tell whether it saw a form's row. Where it saw all the others, it will have seen those too.
    telling = ~in_form if seen.sum() >= FEWEST_NEW_ROWS else np.ones(len(seen), bool)
    if _too_few(np.flatnonzero(~seen & telling), int((seen | telling).sum())):
        return (
            f"No score: the model was trained on at least {seen.sum():,} of these {quantity(len(seen), 'row')}, or on "
            f"near-copies of them, so they say nothing of new texts. {remedy}"
        )
    if seen.any() and model.seen.rows < model.record.rows:
        return (
            f"No score: the model was trained on at least {seen.sum():,} of these rows, and its file knows only a "
            f"sample of its training rows, so it cannot tell which of the others are new. {remedy} Or train it again."
        )
    return None


def _inputs_for(other: Model, model: Model, source: Dataset | Request, data: Dataset) -> Inputs:
    """Return the rows as the other model reads them, since it may have been trained on other columns."""

    def columns_read(reader: Model) -> tuple[Any, ...]:
        return reader.columns.text, reader.columns.pair, reader.columns.features

    if isinstance(source, Dataset) or columns_read(other) == columns_read(model):
        return data.inputs
    labelled_alike = replace(source, named=replace(source.named, label=data.account.columns.label))
    theirs = read_request(labelled_alike, other.columns)
    if not np.array_equal(theirs.rows.ids, data.rows.ids):
        raise InputError(
            f"The models read different columns of {data.account.name}, and some rows have a text in only one of them.",
            "Remove those rows, or name one column for both with --text.",
        )
    return theirs.inputs


def _labels_beyond(model: Model, outcome: Outcome, classes: list[str]) -> tuple[str, ...]:
    """Return the true labels of these rows that the model cannot give."""
    own, present = set(map(label_key, model.labels)), outcome.tally().support > 0
    return tuple(label for label, there in zip(classes, present, strict=True) if there and label_key(label) not in own)


def aligned_labels(labels: list[Any], known: Sequence[str], multi_label: bool) -> tuple[np.ndarray, list[str]]:
    """Encode labels by their place in `known`, however they are spelled, and add any others at the end."""
    if multi_label:
        # A model trained on lists may be tested on cells of tags, which its own labels show how to split.
        mark = find_tag_separator([*known, *(label for label in labels if isinstance(label, str))])
        labels = [own if isinstance(own, tuple) else tuple(own.split(mark) if mark else [own]) for own in labels]
        labels = [tuple(tag for tag in tags if tag.strip()) for tags in labels]
    elif any(isinstance(label, tuple) for label in labels):
        if any(len(label) != 1 for label in labels):
            raise InputError("These rows have several labels, but the model gives one.", "Train on multi-label data.")
        labels = [label[0] for label in labels]
    classes, places = list(known), {label_key(label): place for place, label in enumerate(known)}
    exact = {label: place for place, label in enumerate(known)}
    for label in natural_order(set(chain.from_iterable(labels) if multi_label else labels) - set(known)):
        exact[label] = places.setdefault(label_key(label), len(classes))
        classes += [label.strip()] * (exact[label] == len(classes))
    return encode_labels(labels, exact, multi_label), classes


def _outcome(model: Model, inputs: Inputs, truth: np.ndarray, classes: list[str]) -> Outcome:
    found = model.predictions(inputs)
    keys = {label_key(label): place for place, label in enumerate(classes)} | {c: p for p, c in enumerate(classes)}
    places = np.array([keys.get(label, keys[label_key(label)]) for label in model.labels])
    probabilities = np.zeros((len(inputs), len(classes)))
    probabilities[:, places] = found.probabilities
    predicted = np.zeros(truth.shape, bool) if model.multi_label else places[found.decided]
    if model.multi_label:
        predicted[:, places] = found.decided
    return Outcome(truth, predicted, len(classes), probabilities)
