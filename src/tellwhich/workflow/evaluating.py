"""`evaluate` and `score`: how good predictions are, from a model or from any other tool."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from tellwhich.data.choosing import require_column
from tellwhich.data.columns import Columns, texts_in
from tellwhich.data.dataset import Dataset, encode_labels
from tellwhich.data.guessing import guess_label, profile_columns
from tellwhich.data.inputs import as_list
from tellwhich.data.labels import find_tag_separator, label_key, natural_order, parse_cells, star_values
from tellwhich.data.reading import Request, read_request
from tellwhich.errors import InputError, listing
from tellwhich.evaluation.intervals import Difference, estimate, paired_difference
from tellwhich.evaluation.metrics import METRICS, Outcome, merit
from tellwhich.evaluation.scorecard import Scorecard
from tellwhich.files import PathLike
from tellwhich.model.classifier import Model
from tellwhich.summary import Block, Shown, counted

SIGNIFICANCE = 0.05


@dataclass(frozen=True, repr=False)
class Evaluation(Shown):
    scorecard: Scorecard
    notices: tuple[str, ...] = ()
    unseen_labels: tuple[str, ...] = ()
    seen_rows: int | None = None  # Rows that were also in training.
    without_seen: Any = None  # The Estimate on the others.
    difference: Difference | None = None
    model: Model | None = None
    data: Dataset | None = None

    def verdict(self) -> list[str]:
        lines = []
        if self.unseen_labels:
            lines.append(f"The model has never seen {listing(self.unseen_labels)}, so those rows count as misses.")
        if self.seen_rows:
            others = f" Without them: {self.without_seen}." if self.without_seen else " Test on new rows."
            seen = counted(self.seen_rows, "row was", "rows were")
            lines.append(f"{seen} also in training, which makes these scores too high.{others}")
        if self.difference:
            lines.append(_in_words(self.difference))
        return lines

    def blocks(self) -> list[Block]:
        return [*self.notices, *self.scorecard.blocks(), *self.verdict()]

    def to_dict(self) -> dict[str, Any]:
        return {
            **self.scorecard.to_dict(),
            "notices": self.notices,
            "unseen_labels": self.unseen_labels,
            "seen_rows": self.seen_rows,
            "without_seen": self.without_seen and asdict(self.without_seen),
            "against": self.difference and {**asdict(self.difference), "verdict": _in_words(self.difference)},
        }


def _in_words(difference: Difference) -> str:
    metric, scale = difference.metric, 1 if difference.metric == "log-loss" else 100
    unit, digits = ("", 3) if metric == "log-loss" else (" points", 1)
    value, low, high = (f"{scale * part:+.{digits}f}" for part in (difference.value, difference.low, difference.high))
    doubt = f"{low} to {high}, p = {difference.p_value:.2g}"
    opening = f"Against the other model, {METRICS[metric]} differs by {value}{unit} ({doubt})."
    if difference.p_value >= SIGNIFICANCE:
        return f"{opening} That could be chance: these rows do not show that either is better."
    side = "better" if merit(metric, difference.value) > 0 else "worse"
    return f"{opening} The difference is real: this model is {side}."


def _aligned(labels: list[Any], known: Sequence[str], multi_label: bool) -> tuple[np.ndarray, list[str]]:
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


def _outcome(model: Model, data: Dataset, known: Sequence[str]) -> tuple[Outcome, list[str]]:
    truth, classes = _aligned(data.labels, known, model.multi_label)
    decided, own, _ = model.assess(model.inputs(data.inputs))
    keys = {label_key(label): place for place, label in enumerate(classes)} | {c: p for p, c in enumerate(classes)}
    places = np.array([keys.get(label, keys[label_key(label)]) for label in model.labels])
    probabilities = np.zeros((len(data), len(classes)))
    probabilities[:, places] = own
    predicted = np.zeros(truth.shape, bool) if model.multi_label else places[decided]
    if model.multi_label:
        predicted[:, places] = decided
    return Outcome(truth, predicted, len(classes), probabilities), classes


def evaluate(
    model: Model, data: Dataset | PathLike | Sequence[PathLike], *, against: Model | None = None, **reading: Any
) -> Evaluation:
    """Score a model on labelled rows, and with `against`, test whether it differs from another."""
    if not isinstance(data, Dataset):
        data = read_request(Request.of(data, **reading), model.columns)
    data.require_rows()
    if against and against.multi_label != model.multi_label:
        raise InputError("Only one of these models is multi-label.", "Compare models that were trained for one task.")
    own = {label_key(label) for label in model.labels}
    known = model.labels + [label for label in (against.labels if against else ()) if label_key(label) not in own]
    outcome, classes = _outcome(model, data, known)
    metric, seen = model.estimate.metric, model.seen.contains(model.inputs(data.inputs))
    supported = outcome.tally().support > 0
    return Evaluation(
        Scorecard(outcome, classes, star_values(classes), metric),
        tuple(map(str, data.blocks())),
        tuple(
            label for label, present in zip(classes, supported, strict=True) if present and label_key(label) not in own
        ),
        int(seen.sum()),
        estimate(metric, outcome.take(~seen)) if 0 < seen.sum() < len(seen) else None,
        paired_difference(metric, outcome, _outcome(against, data, known)[0]) if against else None,
        model,
        data,
    )


def score(truth: Any, predicted: Any) -> Evaluation:
    """Score any tool's predictions. Each is a label per row or, for multi-label data, a list per row."""
    true_cells = parse_cells(as_list(truth, "true labels"))
    said_cells = parse_cells(as_list(predicted, "predictions", len(true_cells)))
    multi_label = any(isinstance(cell, tuple) for cell in true_cells + said_cells)
    kept = [
        row for row, cell in enumerate(true_cells) if cell is not None and (isinstance(cell, tuple) or cell.strip())
    ]
    if not kept:
        raise InputError("No row has a true label.", "Name the column of true labels with --label.")

    def tidy(cell: Any) -> Any:
        if isinstance(cell, tuple):
            return tuple(tag for tag in cell if tag.strip())
        return cell if cell and cell.strip() else () if multi_label else "(no prediction)"

    both = [tidy(cells[row]) for cells in (true_cells, said_cells) for row in kept]
    encoded, classes = _aligned(both, [], multi_label)
    outcome = Outcome(encoded[: len(kept)], encoded[len(kept) :], len(classes))
    dropped = len(true_cells) - len(kept)
    scorecard = Scorecard(outcome, classes, star_values(classes), "micro-f1" if multi_label else "accuracy")
    return Evaluation(scorecard, (f"Set aside {counted(dropped, 'row')} with no true label.",) * bool(dropped))


def score_file(request: Request, predicted: str) -> Evaluation:
    """Score a file that has a column of true labels and a column of predicted ones."""
    table = replace(request, wanted=replace(request.wanted, text=(predicted,))).open()
    rows = [row for _, row in table.rows]
    said = require_column(predicted, table.columns, table)
    true = tuple(require_column(name, table.columns, table) for name in request.wanted.label)
    true = true or guess_label(table, profile_columns(table, rows, [said, "confidence", "review", "unfamiliar"]))[0]
    separator = find_tag_separator(texts_in(rows, true[0]) + texts_in(rows, said))
    result = score(*(Columns(label=names, tag_separator=separator).labels(rows) for names in (true, (said,))))
    opening = f"Scored {listing([said])} against {listing(true)} in {counted(len(rows), 'row')} of {table.name}."
    return replace(result, notices=(opening, *table.notices, *result.notices))
