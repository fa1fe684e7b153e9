"""`evaluate`: how good a model is on rows that are new to it, and whether another differs."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

import numpy as np

from tellwhich.base.display import Block, Shown, quantity, under_headings
from tellwhich.base.errors import InputError, listing
from tellwhich.data.dataset import Dataset, Datasets
from tellwhich.data.finding import find_column
from tellwhich.data.inputs import Inputs
from tellwhich.data.labels import label_key, star_values
from tellwhich.data.origins import Origin, counted_others
from tellwhich.data.reading import Request, read_request
from tellwhich.data.renaming import of_both, renamer
from tellwhich.evaluation.intervals import SIGNIFICANCE, Difference, Estimate, paired_difference
from tellwhich.evaluation.metrics import METRICS, Outcome, merit, shown
from tellwhich.evaluation.plain_terms import each_meaning_once, explained
from tellwhich.evaluation.scorecard import Scorecard
from tellwhich.features.similarity.duplicates import form_rows
from tellwhich.features.similarity.lots import lots_of
from tellwhich.features.similarity.relations import Relations
from tellwhich.features.store import FeatureStore
from tellwhich.model.classifier import AnyModel, Model
from tellwhich.model.joint import JointModel
from tellwhich.model.predictions import Predictions
from tellwhich.workflow.aligning import aligned_labels, require_some_known
from tellwhich.workflow.sources import Data, any_source_of, asked_labels, source_of
from tellwhich.workflow.suspecting import PredictedRows, of_several_columns

FEWEST_NEW_ROWS = 10  # Fewer, left among training rows, are strays rather than a test.
NO_SCORE_FOR_COLUMN = " has no score."  # Between its name and the reason.


@dataclass(frozen=True)
class Comparison:
    """Two models on the rows that neither was trained on."""

    rows: int
    seen_rows: int
    difference: Difference | None  # None where too few rows are left.
    one_sided_labels: tuple[str, ...]  # Labels of those rows that only one of the models can give.
    picks_removed: bool = False  # Whether rows of this file were picked to teach one of them.

    def verdict(self) -> str:
        difference = self.difference
        if difference is None:
            return "No verdict against the other model: too few rows are known to be new to both. Test on new rows."
        metric = difference.metric
        where = f", on the {quantity(self.rows, 'row')} that neither was trained on" if self.seen_rows else ""
        sentences = [f"Against the other model{where}, {METRICS[metric]} differs by {_described(difference)}."]
        if difference.p_value >= SIGNIFICANCE:
            sentences.append("That could be chance: these rows do not show that either is better.")
        else:
            side = "better" if merit(metric, difference.value) > 0 else "worse"
            sentences.append(f"The difference is real: this model is {side}.")
        if self.picks_removed:
            sentences.append(
                "The hard rows of this file were picked to learn from, and models differ least on the rest. "
                "Another file is a fairer test."
            )
        if self.one_sided_labels:
            labels = listing(self.one_sided_labels)
            sentences.append(f"One of the two cannot give {labels}, so those rows count as its misses.")
        return " ".join(sentences)

    def to_dict(self) -> dict[str, Any]:
        if self.difference:
            figures = asdict(self.difference)
        else:
            figures = dict.fromkeys(field.name for field in fields(Difference))
        return {**figures, "rows": self.rows, "one_sided_labels": self.one_sided_labels, "verdict": self.verdict()}


def _described(difference: Difference) -> str:
    numbers = (difference.value, difference.low, difference.high)
    if difference.metric == "log-loss":
        value, low, high = (f"{number:+.3f}" for number in numbers)
    else:
        value, low, high = (f"{100 * number:+.1f}" for number in numbers)
        value += " points"
    return f"{value} ({low} to {high}, p = {difference.p_value:.2g})"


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
    sureness: np.ndarray | None = None  # Of each scored row.
    other_model: Model | None = None
    data_name: str = "predictions"

    @property
    def estimate(self) -> Estimate | None:
        return None if self.withheld else self.scorecard.headline[self.scorecard.metric]

    @property
    def with_seen(self) -> float | None:
        """Where some rows were in training, the score on all rows, as other tools would give it."""
        if not self.seen_rows or self.every_row is None:
            return None
        return self.every_row.outcome.measure(self.scorecard.metric)

    @property
    def without_seen(self) -> Estimate | None:
        return self.estimate if self.seen_rows else None

    def suspects(self) -> list[dict[str, Any]]:
        return self.every_row.suspects() if self.every_row else []

    def renamed(self, names: Mapping[str, str]) -> "Evaluation":
        """Return it with another name for each label that its verdict gives."""
        against = self.against
        if against:
            against = replace(against, one_sided_labels=tuple(names[label] for label in against.one_sided_labels))
        return replace(self, unseen_labels=tuple(names[label] for label in self.unseen_labels), against=against)

    def verdict(self) -> list[str]:
        metric = self.scorecard.metric
        lines = []
        if self.withheld:
            lines.append(self.withheld)
            if self.model and self.model.columns.features and self.with_seen is not None:
                lines.append(
                    "A row is recognised by its text alone. If these are new cases with old texts, "
                    f"{METRICS[metric]} on them is {shown(metric, self.with_seen)}."
                )
        elif self.seen_rows and self.with_seen is not None:
            new = quantity(len(self.scorecard.outcome), "row")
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
        scores = [] if self.withheld else self.scorecard.blocks()
        meanings = [explained("p-value")] if self.against and self.against.difference else []
        return [*self.notices, *scores, *self.verdict(), *meanings]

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
            "without_seen": asdict(self.without_seen) if self.without_seen else None,
            "against": self.against.to_dict() if self.against else None,
        }


@dataclass(frozen=True)
class _Test:
    """Labelled rows, and what is known of them before any model predicts."""

    truth: np.ndarray
    classes: list[str]
    relations: Relations
    in_form: np.ndarray  # Whether each row follows a form that differs only in its numbers.
    name_of: Callable[[str], str]  # A label's newest name.


@dataclass(frozen=True)
class _Tested:
    """A model, and how a test's rows stand to it."""

    model: Model
    inputs: Inputs  # As it reads them.
    seen: np.ndarray  # Whether each row was in its training, or is a near-copy of one that was.
    withheld: str | None
    picked_rows: int  # That it was trained on as picks.

    @classmethod
    def of(cls, model: Model, store: FeatureStore, test: _Test) -> "_Tested":
        seen = _seen_rows(model, store, test.relations)
        picked_rows = int(np.isin(lots_of(store), model.checked.picked).sum()) if model.checked else 0
        return cls(model, store.inputs, seen, _reason_to_withhold(model, seen, test.in_form), picked_rows)


@dataclass(frozen=True, repr=False)
class Evaluations(Shown):
    """Those of a model's several label columns."""

    columns: dict[str, Evaluation]
    notices: tuple[str, ...] = ()

    def __getitem__(self, column: str) -> Evaluation:
        return self.columns[column]

    @property
    def estimate(self) -> dict[str, Estimate | None]:
        return {name: own.estimate for name, own in self.columns.items()}

    def suspects(self) -> list[dict[str, Any]]:
        return of_several_columns({name: own.suspects() for name, own in self.columns.items()})

    def blocks(self) -> list[Block]:
        by_column = under_headings({name: own.blocks() for name, own in self.columns.items()})
        return [*self.notices, *each_meaning_once(by_column)]

    def to_dict(self) -> dict[str, Any]:
        return {"columns": {name: own.to_dict() for name, own in self.columns.items()}, "notices": self.notices}


def evaluate(model: AnyModel, data: Data, *, against: AnyModel | None = None, **reading: Any) -> Any:
    """Score a model on the labelled rows that are new to it, and with `against`, test whether another differs.

    It returns an Evaluation or, for a JointModel, one for each label column.
    """
    source = any_source_of(data, reading, "evaluate", unused=["time"])
    if isinstance(model, JointModel):
        return _evaluate_columns(model, source, against)
    assert isinstance(model, Model)
    other = _rival(model, against, must_be_namesake=False)
    if against and not other:
        raise InputError(f"The other model has no {listing(model.columns.label)}.", "Compare models of one column.")
    return _evaluate(model, source_of(source, {}, "evaluate") if isinstance(source, Datasets) else source, other)


def _evaluate_columns(model: JointModel, source: Dataset | Datasets | Request, against: AnyModel | None) -> Evaluations:
    names = model.columns.label
    if isinstance(source, Dataset):
        raise InputError(
            f"This model has the label columns {listing(names)}, and a Dataset has one.",
            f"Give evaluate the file or the table, or give it model[{names[0]!r}].",
        )
    sources: Mapping[str, Dataset | Request]
    if isinstance(source, Datasets):
        asked = asked_labels(model, tuple(source))
        sources = {name: source[own[0]] for name, own in zip(names, asked, strict=True) if own}
    else:
        asked = asked_labels(model, source.named.label)
        requests = source.for_each_label([own[0] if own else name for name, own in zip(names, asked, strict=True)])
        sources = {
            name: replace(request, named=replace(request.named, label=own))
            for name, own, request in zip(names, asked, requests, strict=True)
            if own or not any(asked)
        }
    rivals = {name: _rival(model[name], against, must_be_namesake=True) for name in sources}
    if against and not any(rivals.values()):
        raise InputError(f"The other model has none of {listing(sources)}.", "Compare models that share a column.")
    columns, errors = {}, {}
    for name, own in sources.items():
        try:
            columns[name] = _evaluate(model[name], own, rivals[name])
        except InputError as error:  # A file may well have only some of the columns.
            errors[name] = error
    if not columns:
        raise next(iter(errors.values()))
    return Evaluations(columns, tuple(f"{name!r}{NO_SCORE_FOR_COLUMN} {error}" for name, error in errors.items()))


def _rival(model: Model, against: AnyModel | None, must_be_namesake: bool) -> Model | None:
    """Return the other model's own model for this one's label column, if it has one."""
    if against is None:
        return None
    namesake = find_column(model.columns.label[0], against.columns.label)
    if isinstance(against, JointModel):
        return against[namesake] if namesake else None
    return against.per_column[0] if namesake or not must_be_namesake else None


def _evaluate(model: Model, source: Dataset | Request, against: Model | None) -> Evaluation:
    # Both models' answers and the labels are all given their newest names.
    renames = of_both(model.columns.renames, against.columns.renames if against else ())
    name_of = renamer(renames)
    if isinstance(source, Dataset):
        data = source.renamed(renames)
    else:
        source = replace(source, renames=renames)
        data = read_request(source, model.columns, model_labels=[*model.labels, *(old for old, _ in renames)])
    data.require_rows()
    data = fairly_drawn(data)
    if against and against.multi_label != model.multi_label:
        raise InputError("Only one of these models is multi-label.", "Compare models that were trained for one task.")
    known_classes = _classes_of_either(model, against, name_of)
    truth, classes = aligned_labels(data.labels, known_classes, model.multi_label)
    require_some_known(truth, classes, known_classes, data.account.name)
    store = FeatureStore(model.inputs(data.inputs))
    test = _Test(truth, classes, Relations.of(store, data.rows.groups), form_rows(store), name_of)

    every_row = np.arange(len(data))
    found = model.predictions(store.inputs)
    outcome = replace(_outcome(model, found, truth, test), groupings=test.relations.groupings(every_row))
    tested = _Tested.of(model, store, test)
    rows = every_row if tested.withheld else np.flatnonzero(~tested.seen)
    scored = outcome.take(rows)

    comparison = None
    if against:
        other_store = FeatureStore(against.inputs(_inputs_for(against, model, source, data)))
        comparison = _compare(test, tested, outcome, _Tested.of(against, other_store, test))

    return Evaluation(
        scorecard=Scorecard(scored, classes, star_values(classes), model.metric),
        notices=tuple(map(str, data.blocks())),
        unseen_labels=_labels_beyond(model, scored, test),
        seen_rows=int(tested.seen.sum()),
        withheld=tested.withheld,
        against=comparison,
        model=model,
        every_row=PredictedRows(data, every_row, outcome, classes),
        scored=PredictedRows(data, rows, scored, classes),
        sureness=found.decisions().sureness[rows],
        other_model=against,
        data_name=data.account.name,
    )


def fairly_drawn(data: Dataset) -> Dataset:
    """Return the rows that may score, with a notice of the others."""
    fair = data.origins == Origin.RANDOM
    if fair.all():
        return data
    notice = left_out_notice(data.origins)
    return data.take(fair).with_account(replace(data.account, notices=(*data.notices, notice)))


def left_out_notice(origins: np.ndarray) -> str:
    """Say how many rows may not score. Raises InputError if none may."""
    others = counted_others(origins)
    if not (origins == Origin.RANDOM).any():
        raise InputError(
            f"These are {others} rows, and only rows that were drawn at random can give a score.",
            "Draw some with predict --to-label 100 --random, and label them.",
        )
    return f"Left out the {others} rows, since only rows that were drawn at random can give a score."


def _classes_of_either(model: Model, other: Model | None, name_of: Callable[[str], str]) -> list[str]:
    own = list(dict.fromkeys(map(name_of, model.labels)))
    keys = set(map(label_key, own))
    others = dict.fromkeys(map(name_of, other.labels if other else []))
    return own + [label for label in others if label_key(label) not in keys]


def _compare(test: _Test, first: _Tested, first_outcome: Outcome, second: _Tested) -> Comparison:
    """`first_outcome` is of every row."""
    total = len(test.truth)
    new = np.flatnonzero(~first.seen & ~second.seen)
    on_new = first_outcome.take(new)
    difference = None
    if not first.withheld and not second.withheld and not _too_few(len(new), total):
        second_on_new = _outcome(second.model, second.model.predictions(second.inputs.take(new)), test.truth[new], test)
        difference = paired_difference(first.model.metric, on_new, second_on_new)
    beyond_first = set(_labels_beyond(first.model, on_new, test))
    beyond_second = set(_labels_beyond(second.model, on_new, test))
    one_sided = tuple(sorted(beyond_first ^ beyond_second))
    picks_removed = first.picked_rows + second.picked_rows >= FEWEST_NEW_ROWS
    return Comparison(len(new), total - len(new), difference, one_sided, picks_removed)


def _seen_rows(model: Model, store: FeatureStore, relations: Relations) -> np.ndarray:
    """Say which rows the model recognises, or are near-duplicates of one that it does."""
    versions = relations.versions()
    return np.isin(versions, versions[model.seen.contains(store)])


def _too_few(new_rows: int, total: int) -> bool:
    return new_rows < min(FEWEST_NEW_ROWS, total / 2)


def _reason_to_withhold(model: Model, seen: np.ndarray, in_form: np.ndarray) -> str | None:
    remedy = "Test on rows that it was not trained on."
    # A model cannot tell whether it saw a form's row. Where it saw all the others, it will have seen those too.
    telling = ~in_form if seen.sum() >= FEWEST_NEW_ROWS else np.ones(len(seen), bool)
    if _too_few(int((~seen & telling).sum()), int((seen | telling).sum())):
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
    theirs = fairly_drawn(read_request(labelled_alike, other.columns))
    if not np.array_equal(theirs.rows.ids, data.rows.ids):
        raise InputError(
            f"The models read different columns of {data.account.name}, and some rows have a text in only one of them.",
            "Remove those rows, or name one column for both with --text.",
        )
    return theirs.inputs


def _labels_beyond(model: Model, outcome: Outcome, test: _Test) -> tuple[str, ...]:
    """Return the true labels of these rows that the model cannot give."""
    keys = {label_key(test.name_of(label)) for label in model.labels}
    present = [test.classes[place] for place in np.flatnonzero(outcome.tally().support)]
    return tuple(label for label in present if label_key(label) not in keys)


def _outcome(model: Model, found: Predictions, truth: np.ndarray, test: _Test) -> Outcome:
    """Classes that have since been merged share a place."""
    places = _places_among(test.classes, list(map(test.name_of, model.labels)))
    probabilities = np.zeros((len(found), len(test.classes)))
    predicted = np.zeros(truth.shape, bool) if model.multi_label else places[found.decided]
    for own, place in enumerate(places.tolist()):
        if model.multi_label:
            predicted[:, place] |= found.decided[:, own]
            probabilities[:, place] = np.maximum(probabilities[:, place], found.probabilities[:, own])
        else:
            probabilities[:, place] += found.probabilities[:, own]
    return Outcome(truth, predicted, len(test.classes), probabilities)


def _places_among(classes: list[str], labels: list[str]) -> np.ndarray:
    """Return each label's place: that of the same spelling if there is one, or else that of another spelling."""
    places = {label_key(label): place for place, label in enumerate(classes)}
    places.update({label: place for place, label in enumerate(classes)})
    return np.array([places[label] if label in places else places[label_key(label)] for label in labels])
