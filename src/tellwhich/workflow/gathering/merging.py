"""Several sets of rows become one Dataset, in which each class has one spelling and each text its best label."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, chain

import numpy as np

from tellwhich.base.display import quantity
from tellwhich.base.errors import InputError, listing
from tellwhich.data.amounts import ColumnSurvey
from tellwhich.data.dataset import Account, Contents, Dataset, Labels, Rows, notices_but_for_no_label, set_aside
from tellwhich.data.labels import Label, label_key, look_alikes, natural_order
from tellwhich.data.origins import NO_TAGS, Origin
from tellwhich.data.tags import TAG_SEPARATORS, split_tags
from tellwhich.data.texts import items_at
from tellwhich.features.similarity.lots import lots_of, written_lot
from tellwhich.features.store import FeatureStore
from tellwhich.workflow.gathering.extras import Extras

Tags = tuple[str, ...]


def merged(parts: Sequence[Dataset], extras: Extras) -> Dataset:
    """The first part leads: its columns stand, and it comes first in the numbering of the rows."""
    lead = parts[0]
    if len(parts) == 1 and not extras.codebook and not extras.multi_label and lead.rows.origins is None:
        return lead
    starts = [0, *accumulate(part.account.rows_read for part in parts)]
    rows = Rows.concatenated([_renumbered(part.rows, start) for part, start in zip(parts, starts, strict=False)])
    pool = Rows.concatenated([_renumbered(own.unlabelled_rows, at) for own, at in zip(parts, starts, strict=False)])
    origins = np.concatenate([part.origins for part in parts])

    spelling = _Spelling(parts, extras)
    tags = list(map(spelling.tags_of, chain.from_iterable(part.labels for part in parts)))
    by_people = [own for own, origin in zip(tags, origins, strict=True) if origin != Origin.GUESSED]
    multi_label = extras.multi_label or any(part.multi_label for part in parts) or any(len(own) > 1 for own in tags)
    if multi_label:
        tags, by_people = _without_marks_of_none(tags), _without_marks_of_none(by_people)
    if lead.account.sampled and multi_label != lead.multi_label:
        raise InputError(
            f"{lead.account.name} has one label to a row, and other rows have several.", "Make them alike."
        )
    classes = _classes(lead, extras, spelling, by_people if extras.codebook else tags)

    def in_form(own: Tags) -> Label:
        return own if multi_label else ", ".join(own)

    guesses = None
    if rows.guesses is not None or (origins == Origin.GUESSED).any():
        given = _guesses(rows, origins, tags, spelling)
        guesses = [None if own is None else in_form(own) for own in given]
    rows = replace(rows, origins=_with_turns_taken(rows, origins, parts), guesses=guesses)

    known = set(classes)
    stray = np.array([not known.issuperset(own) for own in tags], bool)
    superseded = _has_checked_copy(rows, rows, origins) & (origins == Origin.GUESSED)
    kept = np.flatnonzero(~stray & ~superseded)
    pool = Rows.concatenated([pool, rows.take(np.flatnonzero(stray))])
    pool = pool.take(np.flatnonzero(~_has_checked_copy(pool, rows, origins)))

    descriptions = {spelling.standard(own.name): own.description for own in extras.codebook}
    labels = Labels([in_form(own) for own in items_at(tags, kept)], classes, multi_label, descriptions)
    rows = rows.take(kept)
    notices = _notices(extras, classes, descriptions, int(stray.sum()), int(superseded.sum()))
    notices += _notices_of_guessed_classes(classes, by_people) if not extras.codebook else []
    return Dataset.holding(Contents(rows, labels, pool, _account(parts, rows, len(pool), notices)))


def _renumbered(rows: Rows, start: int) -> Rows:
    return replace(rows, ids=rows.ids + start)


class _Spelling:
    """Each label is spelled as it first is: among the named classes, and then in the parts."""

    def __init__(self, parts: Sequence[Dataset], extras: Extras) -> None:
        # The rows of a large file that are not in memory keep that file's spelling.
        settled = parts[0].classes if parts[0].account.sampled else []
        in_parts = [label for part in parts for label in part.classes]
        self._standard: dict[str, str] = {}
        for label in [*settled, *extras.class_names, *in_parts]:
            self._standard.setdefault(label_key(label), label)
        # A sheet's few cells cannot show whether a comma joins two labels, but the classes that are known can.
        leading = parts[0].classes if len(parts) > 1 and not extras.codebook else []
        self._whole = set(map(label_key, [*settled, *extras.class_names, *leading]))
        self._tags: dict[Label, Tags] = {}

    def standard(self, label: str) -> str:
        return self._standard.setdefault(label_key(label), label.strip())

    def tags_of(self, label: Label) -> Tags:
        if label not in self._tags:
            pieces = [piece for tag in ([label] if isinstance(label, str) else label) for piece in self._split(tag)]
            self._tags[label] = tuple(dict.fromkeys(self.standard(piece) for piece in pieces if piece.strip()))
        return self._tags[label]

    def _split(self, tag: str) -> list[str]:
        if label_key(tag) not in self._whole:
            for separator in TAG_SEPARATORS:
                pieces = list(filter(None, split_tags(tag, separator)))
                if len(pieces) > 1 and self._whole.issuperset(map(label_key, pieces)):
                    return pieces
        return [tag]


def _without_marks_of_none(tags: list[Tags]) -> list[Tags]:
    return [tuple(tag for tag in own if tag not in NO_TAGS) for own in tags]


def _classes(lead: Dataset, extras: Extras, spelling: _Spelling, tags: list[Tags]) -> list[str]:
    """Columns of 0 and 1 keep their order, and so do classes that were named. Any others follow."""
    columns = lead.account.columns
    has_own_order = (columns.flags and lead.multi_label) or columns.vector_width or lead.account.sampled
    ordered = list(map(spelling.standard, [*(lead.classes if has_own_order else []), *extras.class_names]))
    return list(dict.fromkeys([*ordered, *natural_order(set(chain.from_iterable(tags)))]))


def _text_keys(rows: Rows) -> list[str]:
    """A spreadsheet may change a text's line ends and spaces."""
    return [" ".join(text.split()) for text in rows.inputs.joined()]


def _has_checked_copy(rows: Rows, labelled: Rows, origins: np.ndarray) -> np.ndarray:
    checked = set(_text_keys(labelled.take(np.flatnonzero(origins != Origin.GUESSED))))
    return np.array([key in checked for key in _text_keys(rows)], bool)


def _guesses(rows: Rows, origins: np.ndarray, tags: list[Tags], spelling: _Spelling) -> list[Tags | None]:
    """Return each row's guess: from a column beside its label, or else from a guessed row with the same text."""
    keys = _text_keys(rows)
    guess_of_text = {keys[row]: tags[row] for row in np.flatnonzero(origins == Origin.GUESSED).tolist()}
    beside = rows.guesses or [None] * len(rows)
    return [
        guess_of_text.get(key) if own is None else spelling.tags_of(own) for key, own in zip(keys, beside, strict=True)
    ]


def _with_turns_taken(rows: Rows, origins: np.ndarray, parts: Sequence[Dataset]) -> np.ndarray:
    """A picked row counts as drawn once the fair draw has reached it. Without it, the draw would be too easy."""
    also_drawn = frozenset().union(*(part.account.also_drawn for part in parts))
    picked = np.flatnonzero(origins == Origin.PICKED)
    if not also_drawn or not len(picked):
        return origins
    lots = lots_of(FeatureStore(rows.inputs.take(picked)))
    origins = origins.copy()
    origins[picked[[written_lot(lot) in also_drawn for lot in lots.tolist()]]] = Origin.RANDOM
    return origins


def _notices(extras: Extras, classes: list[str], named: dict[str, str], stray: int, superseded: int) -> list[str]:
    notices = []
    if extras.codebook and (added := [label for label in classes if label not in named]):
        notices.append(f"Kept {listing(added)}, which some rows have although the classes do not name it.")
    if stray:
        notices.append(f"Took {quantity(stray, 'row')} for unlabelled, since the guess there is none of the classes.")
    if superseded:
        notices.append(f"A person's label replaced the guess in {quantity(superseded, 'row')}.")
    return notices + look_alikes(classes)


def _notices_of_guessed_classes(classes: list[str], by_people: list[Tags]) -> list[str]:
    """A language model may answer `unsure`, or invent a class."""
    only_guessed = set(classes).difference(*by_people)
    if not by_people or not only_guessed:
        return []
    listed = listing(natural_order(only_guessed))
    return [f"Only guesses have the label {listed}. If that is no class, name the real ones with --classes."]


def _account(parts: Sequence[Dataset], rows: Rows, unlabelled_rows: int, notices: list[str]) -> Account:
    lead, *others = (part.account for part in parts)
    of_others = [f"{other.name}: {notice}" for other in others for notice in notices_but_for_no_label(other)]
    every_notice = [*notices_but_for_no_label(lead), *of_others, *notices, *set_aside(unlabelled_rows, "no label")]
    return replace(
        lead,
        columns=lead.columns if lead.columns.label else replace(lead.columns, label=("label",)),
        name=lead.name + (f" and {len(others)} more" if others else ""),
        rows_read=lead.rows_read + sum(other.rows_read for other in others),
        rows_used=len(rows) + lead.rows_used - len(parts[0]),
        notices=tuple(dict.fromkeys(every_notice)),
        surveys=lead.surveys if lead.sampled else _surveys(rows, parts[0]),
        rows_without_label=unlabelled_rows,
    )


def _surveys(rows: Rows, lead: Dataset) -> dict[str, ColumnSurvey]:
    features = (rows if len(rows) else lead.unlabelled_rows).inputs.features
    return {name: ColumnSurvey.of(cells) for name, cells in features.items()}
