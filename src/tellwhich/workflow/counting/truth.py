"""People's labels as arrays over the rows that are counted."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from tellwhich.base.errors import InputError, listing
from tellwhich.data.labels import label_key
from tellwhich.data.tags import TAG_SEPARATORS, split_tags
from tellwhich.evaluation.shares.answers import MarkedAnswers, adder, marks
from tellwhich.evaluation.shares.rows import Standing
from tellwhich.model.drift import stock_rows
from tellwhich.workflow.aligning import aligned_labels, require_some_known
from tellwhich.workflow.counting.labels import Answer, CheckedLabels
from tellwhich.workflow.gathering.typos import class_mistyped_as

USUAL_UNTAGGED = 0.02  # If so many training rows had no label, some checked rows should have none.
UNTAGGED_RATIO, UNTAGGED_SLACK = 2, 0.05  # With more empty cells than this allows, they are rows not yet checked.


@dataclass(frozen=True, eq=False)
class RowFacts:
    """What holds for each row that was read, whatever the label column."""

    data_name: str
    weights: np.ndarray  # Zero where it has no text.
    groups: np.ndarray | None
    texts: np.ndarray  # Each row's first copy.
    place_of: Callable[[int], str]

    @cached_property
    def is_stock(self) -> np.ndarray:
        copies = np.bincount(self.texts, self.weights > 0)
        return (copies > stock_rows(int(copies.sum())))[self.texts]


@dataclass(frozen=True, eq=False)
class Truth:
    classes: list[str]
    marks: csr_array
    standings: np.ndarray
    sources: np.ndarray
    notices: list[str]


def truth_of(labels: CheckedLabels, places: np.ndarray, facts: RowFacts, record: MarkedAnswers | None) -> Truth:
    model = labels.model
    answers = {row: labels.answers[int(places[row])] for row in np.flatnonzero(labels.are_among(places)).tolist()}
    answers |= _of_stock_copies(answers, facts.texts[places], facts.is_stock[places])
    labelled, given = np.array(list(answers), np.int64), list(answers.values())
    encoded, classes = aligned_labels([own.label for own in given], model.labels, model.multi_label)
    require_some_known(encoded, classes, model.labels, labels.sheet.account.name if labels.sheet else facts.data_name)

    standings, sources = np.zeros(len(places), np.int8), places.copy()
    standings[labelled] = [own.standing for own in given]
    sources[labelled] = [own.source for own in given]
    every_mark = adder(labelled, len(places), np.ones(len(labelled), np.float32)) @ marks(encoded, len(classes))
    truth = Truth(classes, every_mark, standings, sources, [])
    if new_classes := classes[len(model.labels) :]:
        _require_no_slip(new_classes, labels, given, facts)
        truth.notices.append(
            f"The model cannot give {listing(new_classes)}, so only checked rows show how common it is."
        )
    has_only_bare_cells = not labels.states_origins and labels.sheet is None
    if record and model.multi_label and answers and has_only_bare_cells:
        return _with_empty_cells_settled(truth, usual_untagged=float(np.mean(record.truth.sum(axis=1) == 0)))
    return truth


def _of_stock_copies(answers: dict[int, Answer], texts: np.ndarray, is_stock: np.ndarray) -> dict[int, Answer]:
    """Return answers for the unlabelled copies of each stock text that has some. They take those in turn."""
    given: dict[int, list[Answer]] = defaultdict(list)
    for row, answer in answers.items():
        if is_stock[row] and answer.standing != Standing.OPEN:
            given[int(texts[row])].append(replace(answer, standing=Standing.SETTLED))
    copies: dict[int, Answer] = {}
    for text, own in given.items():
        unlabelled = (row for row in np.flatnonzero(texts == text).tolist() if row not in answers)
        copies |= {row: own[turn % len(own)] for turn, row in enumerate(unlabelled)}
    return copies


def _require_no_slip(new_classes: list[str], labels: CheckedLabels, given: list[Answer], facts: RowFacts) -> None:
    known = labels.model.labels
    keys, texts = set(map(label_key, known)), labels.texts
    for label in new_classes:
        has_several = any(keys.issuperset(map(label_key, split_tags(label, own))) for own in TAG_SEPARATORS)
        meant = class_mistyped_as(label, known, texts)
        if not has_several and not meant:
            continue
        source = next(own.source for own in given if label_key(label) in label_key(str(own.label)))
        place = labels.place_in_sheet(source) if source < 0 else facts.place_of(source)
        problem = "several labels, and the model gives one" if has_several else f"much like the class {meant!r}"
        raise InputError(
            f"The label of {place} is {label!r}, which is {problem}.",
            "Correct it. If it is a class of its own, train a model that has it.",
        )


def _with_empty_cells_settled(truth: Truth, usual_untagged: float) -> Truth:
    """An empty cell of tags is a row to which no label applies, or one that nobody has checked."""
    is_open = truth.standings == Standing.OPEN
    shows_untagged_rows = (truth.marks.sum(axis=1)[~is_open] == 0).any()
    if usual_untagged < USUAL_UNTAGGED or not is_open.any() or shows_untagged_rows:
        return truth
    most_untagged = min(UNTAGGED_RATIO * usual_untagged, (1 + usual_untagged) / 2) + UNTAGGED_SLACK
    if is_open.mean() <= most_untagged:
        standings = np.where(is_open, Standing.DRAWN, truth.standings)
        notice = f"Took {int(is_open.sum()):,} empty cells for rows to which no label applies."
    else:
        standings = np.where(is_open, Standing.OPEN, Standing.PICKED)
        notice = (
            "Checked rows to which no label applies cannot be told from unchecked ones, so the others are no fair "
            "sample. Write - in their cells."
        )
    return replace(truth, standings=standings, notices=[*truth.notices, notice])
