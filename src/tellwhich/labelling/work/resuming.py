"""Bringing the saved answers, the input and the command's options together."""

import secrets
from collections import defaultdict
from collections.abc import Sequence

from tellwhich.base.display import quantity
from tellwhich.base.errors import InputError, listing
from tellwhich.data.codebook import NamedClass
from tellwhich.data.columns import Columns
from tellwhich.data.labels import label_key
from tellwhich.data.reading import Request
from tellwhich.labelling.work.actions import Action, AddClasses, AllowSeveral, Label
from tellwhich.labelling.work.coding import Coding, Way
from tellwhich.labelling.work.journal import Journal
from tellwhich.labelling.work.ledger import COMMAND, Ledger
from tellwhich.labelling.work.source import Source
from tellwhich.workflow.gathering.extras import Extras

CLASS_ID_BYTES = 6


def new_classes(classes: Sequence[NamedClass]) -> AddClasses:
    ids = [secrets.token_hex(CLASS_ID_BYTES) for _ in classes]
    return AddClasses(ids, [own.name for own in classes], [own.description for own in classes])


def resume(journal: Journal, request: Request, extras: Extras) -> tuple[Source, Ledger, list[str]]:
    """Also return what the person must be told about the file."""
    saved = journal.fact("columns")
    remembered = Columns(tuple(saved["text"]), (saved["label"],)) if saved else None
    source = Source.read(request, remembered, extras)
    ledger = Ledger(journal, source.texts)
    if remembered and ledger.coding.answers:
        _require_same_question(source, remembered, journal)

    earlier_fingerprint, fingerprint = journal.fact("fingerprint"), source.fingerprint()
    is_new_input = fingerprint != earlier_fingerprint
    notices = [_on_change(source, ledger.coding)] if is_new_input and ledger.coding.answers else []
    ledger.do(COMMAND, _class_actions(ledger.coding, source, extras))
    if is_new_input:
        columns = {"text": source.text_columns, "label": source.label_column}
        ledger.do(COMMAND, _given_answers(ledger.coding, source), columns=columns, fingerprint=fingerprint)
        notices += _on_given_labels(source)
    return source, ledger, notices


def _require_same_question(source: Source, remembered: Columns, journal: Journal) -> None:
    """A column that has merely been renamed is no other question."""
    is_other_text = source.text_columns != remembered.text and set(remembered.text) <= set(source.columns)
    if is_other_text or label_key(source.label_column) != label_key(remembered.label[0]):
        raise InputError(
            f"{journal.path} holds your {listing(remembered.label)} answers about {listing(remembered.text)}.",
            "To go on with those, leave out --text and --label. To start other work, give it its own name with -o.",
        )


def _class_actions(coding: Coding, source: Source, extras: Extras) -> list[Action]:
    """A class that was renamed, merged or removed on the page stays so, although the command still names it."""
    unknown: dict[str, NamedClass] = {}
    for named in [*extras.codebook, *map(NamedClass, source.given.classes)]:
        if label_key(named.name) not in coding.heirs:
            unknown.setdefault(label_key(named.name), named)
    actions: list[Action] = [new_classes(list(unknown.values()))] if unknown else []
    if (extras.multi_label or source.given.multi_label) and not coding.multi_label:
        actions.append(AllowSeveral(True))
    return actions


def _given_answers(coding: Coding, source: Source) -> list[Action]:
    """Return the file's labels as answers, for the texts that have none from the page."""
    keys: dict[tuple[tuple[str, ...], Way], dict[str, None]] = defaultdict(dict)
    for row, label in source.given.by_row.items():
        key = source.texts.keys[source.texts.of_row[row]]
        names = [label] if isinstance(label, str) else label
        classes = tuple(filter(None, (coding.heirs[label_key(name)] for name in names)))
        is_of_removed_class = bool(names) and not classes
        if key not in coding.answers and not is_of_removed_class:
            keys[classes, Way.AMONG_MANY if row in source.given.picked_rows else Way.GIVEN][key] = None
    return [Label(list(own), list(classes), way) for (classes, way), own in keys.items()]


def _on_change(source: Source, coding: Coding) -> str:
    found = len(coding.answered())
    notice = (
        f"{source.path.name} has changed since you last worked on it. Answers go with their texts, not with their "
        f"rows, and {found:,} of {len(coding.answers):,} have found theirs."
    )
    if found < len(coding.answers):
        notice += " The others are kept, in case their texts come back."
    return notice


def _on_given_labels(source: Source) -> list[str]:
    if not source.given.by_row:
        return []
    return [
        f"{quantity(len(source.given.by_row), 'row has', 'rows have')} a label in {source.label_column!r} already, "
        "which counts as your answer. To label afresh, name a new column with --label, and a new file with -o."
    ]
