"""What the labels of several files mean together: the classes, whether a row may have several, and which are slips."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

from tellwhich.base.display import quantity
from tellwhich.base.errors import InputError, listing
from tellwhich.data.dataset import Dataset
from tellwhich.data.labels import label_key, look_alikes, natural_order
from tellwhich.data.origins import DASHES, NO_TAGS, UNSURE_MARKS, Origin
from tellwhich.workflow.gathering.extras import Extras
from tellwhich.workflow.gathering.spelling import Spelling, Tags
from tellwhich.workflow.gathering.typos import class_mistyped_as

# Cells with several labels show that the task is multi-label if there are so many. Fewer are taken for slips.
FEWEST_WITH_SEVERAL, SHARE_WITH_SEVERAL = 3, 0.05
NO_TAG_MARKS = NO_TAGS | {"none", "n/a"}


@dataclass(frozen=True)
class Settled:
    tags: list[Tags]  # For the labelled rows of all the parts.
    usable: list[bool]  # The other rows are to be taken for unlabelled.
    classes: list[str]
    multi_label: bool
    notices: list[str]


@dataclass(frozen=True)
class _Cell:
    """One row's label."""

    tags: Tags
    by_person: bool
    part: Dataset
    row_id: int

    @property
    def place(self) -> str:
        return f"Row {self.row_id:,} of {self.part.account.name}"


def settled(parts: Sequence[Dataset], extras: Extras, spelling: Spelling) -> Settled:
    cells = [
        _Cell(spelling.tags_of(label), origin != Origin.GUESSED, part, row_id)
        for part in parts
        for label, origin, row_id in zip(part.labels, part.origins.tolist(), part.rows.ids.tolist(), strict=True)
    ]
    plain_classes = [label for part in parts if _is_plain(part) for label in part.classes]
    known = set(map(spelling.standard, extras.class_names or plain_classes))
    multi_label = _is_multi_label(parts, extras, cells)
    unknown = set(chain.from_iterable(cell.tags for cell in cells)) - known
    no_tag_marks = {tag for tag in unknown if multi_label and label_key(tag) in NO_TAG_MARKS}
    dashes_are_signs = "+" in unknown | known
    unsure_marks = unknown & (UNSURE_MARKS if multi_label or dashes_are_signs else UNSURE_MARKS | DASHES)

    tags = [tuple(tag for tag in cell.tags if tag not in no_tag_marks) for cell in cells]
    is_sound = [unsure_marks.isdisjoint(own) and (multi_label or len(own) == 1) for own in tags]
    of_people: set[str] = set()
    of_guesses: set[str] = set()
    for cell, own, sound in zip(cells, tags, is_sound, strict=True):
        if sound:
            (of_people if cell.by_person else of_guesses).update(own)
    _require_no_typo(cells, new=of_people - known, known=known, parts=parts)

    found = of_people if extras.codebook else of_people | of_guesses
    classes = _in_order(parts[0], extras, spelling, found)
    is_class = set(classes)
    usable = [sound and is_class.issuperset(own) for own, sound in zip(tags, is_sound, strict=True)]
    dropped = [cell for cell, kept in zip(cells, usable, strict=True) if not kept]
    notices = [*_notices_of_classes(extras, known, of_people, of_guesses), *_notices_of_dropped(dropped, unsure_marks)]
    return Settled(tags, usable, classes, multi_label, notices + look_alikes(classes))


def _is_plain(part: Dataset) -> bool:
    """Say whether a part is an ordinary file, rather than a sheet or a file of guesses."""
    return part.rows.origins is None


def _has_settled_form(part: Dataset) -> bool:
    account = part.account
    return _is_plain(part) or account.columns.flags or account.sampled or account.from_page


def _is_multi_label(parts: Sequence[Dataset], extras: Extras, cells: list[_Cell]) -> bool:
    """People's labels decide, where there are any. One cell of a sheet, or a few guesses, must not change the task."""
    if extras.multi_label or any(part.multi_label for part in filter(_has_settled_form, parts)):
        return True
    deciding = [cell for cell in cells if cell.by_person] or cells
    not_single = [cell for cell in deciding if len(cell.tags) != 1]
    if len(not_single) >= max(FEWEST_WITH_SEVERAL, SHARE_WITH_SEVERAL * len(deciding)):
        return True
    slip = next((cell for cell in not_single if cell.by_person), None)
    if slip:
        raise InputError(
            f"{slip.place} has the labels {listing(slip.tags) or '[]'}, but nearly all rows have one.",
            "Choose one, or empty the cell. If a text may have several, give --multi-label.",
        )
    return False


def _require_no_typo(cells: list[_Cell], new: set[str], known: set[str], parts: Sequence[Dataset]) -> None:
    deliberate = {label_key(name) for part in parts for _, name in part.account.columns.renames}
    texts = [text for part in parts for text in part.texts] if new and known else []
    for label in natural_order(new):
        if label_key(label) not in deliberate and (meant := class_mistyped_as(label, known, texts)):
            cell = next(cell for cell in cells if cell.by_person and label in cell.tags)
            raise InputError(
                f"{cell.place} has the label {label!r}, which is much like the class {meant!r}.",
                f"Correct it. If it is a class of its own, give --rename {shlex.quote(f'{label}={label}')}.",
            )


def _in_order(lead: Dataset, extras: Extras, spelling: Spelling, found: set[str]) -> list[str]:
    """Columns of 0 and 1 keep their order, and so do classes that were named. Any others follow."""
    columns = lead.account.columns
    has_own_order = (columns.flags and lead.multi_label) or columns.vector_width or lead.account.sampled
    ordered = map(spelling.standard, [*(lead.classes if has_own_order else []), *extras.class_names])
    return list(dict.fromkeys([*ordered, *natural_order(found)]))


def _notices_of_classes(extras: Extras, known: set[str], of_people: set[str], of_guesses: set[str]) -> list[str]:
    notices = []
    if known and of_people - known:
        notices.append(
            f"Added to the classes, since some rows are labelled so: {listing(natural_order(of_people - known))}."
        )
    if not extras.codebook and of_people and of_guesses - of_people:  # A language model may answer `unsure`.
        listed = listing(natural_order(of_guesses - of_people))
        notices.append(f"Only guesses have the label {listed}. If that is no class, name the real ones with --classes.")
    return notices


def _notices_of_dropped(dropped: list[_Cell], unsure_marks: set[str]) -> list[str]:
    notices = []
    if guessed := sum(not cell.by_person for cell in dropped):
        notices.append(f"Took {quantity(guessed, 'row')} for unlabelled, since the guess there is not one class.")
    if unsure := len(dropped) - guessed:
        notices.append(f"Took {quantity(unsure, 'row')} marked {listing(sorted(unsure_marks))} for unlabelled.")
        if unsure_marks & DASHES:
            notices.append("If a dash means that no label applies, give --multi-label.")
    return notices
