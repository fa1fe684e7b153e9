"""Bringing the saved answers, the input and the command's options together."""

from dataclasses import asdict, dataclass

from tellwhich.base.display import quantity
from tellwhich.base.errors import InputError, listing
from tellwhich.data.codebook import NamedClass
from tellwhich.data.columns import Columns
from tellwhich.data.labels import label_key
from tellwhich.data.reading import Request
from tellwhich.labelling.work.actions import Action, AddClasses, AllowSeveral
from tellwhich.labelling.work.coding import Coding
from tellwhich.labelling.work.journal import Journal
from tellwhich.labelling.work.ledger import COMMAND, Ledger
from tellwhich.labelling.work.source import Source
from tellwhich.workflow.gathering.extras import Extras


@dataclass(frozen=True)
class Subject:
    """What the saved answers are about. Its fields are saved."""

    path: str
    sheet: str | None
    text: list[str]
    label: str
    fingerprint: str


def resume(journal: Journal, request: Request, extras: Extras) -> tuple[Source, Ledger, list[str]]:
    """Also return what the person must be told about the file."""
    saved = journal.fact("subject")
    earlier = Subject(**saved) if saved else None
    remembered = Columns(tuple(earlier.text), (earlier.label,)) if earlier else None
    source = Source.read(request, remembered, extras.multi_label)
    path, text = str(source.path.resolve()), list(source.text_columns)
    subject = Subject(path, request.layout.sheet, text, source.label_column, source.fingerprint())
    ledger = Ledger(journal, source)

    own_keys = [key for key, answer in ledger.coding.answers.items() if answer.action]
    found = sum(key in source.texts.place_of_key for key in own_keys)
    facts: dict[str, object] = {"subject": asdict(subject)}
    notices = []
    if earlier and own_keys:
        _require_same_question(subject, earlier, source, journal)
        if found < len(own_keys) / 2:
            _require_same_file(subject, earlier, journal)
        if subject.fingerprint != earlier.fingerprint:
            notices.append(_on_change(source, found, len(own_keys)))
            if found < len(own_keys):
                facts["written"] = []  # The earlier coded file has rows that a new one would lack, so it must stay.
    elif earlier and subject != earlier:
        facts["written"] = []  # With no answers to go by, this may be quite another file.
    ledger.do(COMMAND, _actions_of_options(ledger, extras))
    if source.given.by_row and subject != earlier:
        _take_in_given_labels(ledger, source)
    ledger.do(COMMAND, [], **facts)
    return source, ledger, notices + ([] if subject == earlier else _on_given_labels(source, ledger.coding))


def _require_same_question(subject: Subject, earlier: Subject, source: Source, journal: Journal) -> None:
    """A column that has merely been renamed is no other question."""
    is_other_text = subject.text != earlier.text and set(earlier.text) <= set(source.columns)
    if is_other_text or label_key(subject.label) != label_key(earlier.label):
        raise InputError(
            f"{journal.path} holds your {earlier.label!r} answers about {listing(earlier.text)}.",
            "To go on with those, leave out --text and --label. To start other work, give it its own name with -o.",
        )


def _require_same_file(subject: Subject, earlier: Subject, journal: Journal) -> None:
    if (subject.path, subject.sheet) != (earlier.path, earlier.sheet):
        sheet = f", sheet {earlier.sheet!r}" if earlier.sheet else ""
        raise InputError(
            f"{journal.path} holds your answers about {earlier.path}{sheet}, and these are other texts.",
            "Give this work its own name with -o.",
        )


def _actions_of_options(ledger: Ledger, extras: Extras) -> list[Action]:
    """A class that was renamed, merged or removed on the page stays so, although the command still names it."""
    used = ledger.names_ever_used()
    new = [named for named in extras.codebook if label_key(named.name) not in used]
    actions: list[Action] = [AddClasses.of(new)] if new else []
    if extras.multi_label and not ledger.coding.multi_label:
        actions.append(AllowSeveral(True))
    return actions


def _take_in_given_labels(ledger: Ledger, source: Source) -> None:
    """A name that is new to the input means the class that has it now, or else a new one."""
    ids, coding = ledger.given_ids(), ledger.coding
    new_names = {label_key(name): name for name in source.given.classes if label_key(name) not in ids}
    ids |= {key: found.id for key, name in new_names.items() if (found := coding.class_named(name))}
    added = AddClasses.of([NamedClass(name) for key, name in new_names.items() if key not in ids])
    ids |= zip(map(label_key, added.names), added.ids, strict=True)
    # Even if these two change nothing, no undo passes them, and so none takes away what the labels rest on.
    ledger.do(COMMAND, [added, AllowSeveral(coding.multi_label or source.given.multi_label)], given_ids=ids)
    ledger.start_again()


def _on_change(source: Source, found: int, answers: int) -> str:
    notice = (
        f"{source.path.name} has changed since you last worked on it. Answers go with their texts, not with their "
        f"rows, and {found:,} of {answers:,} have found theirs."
    )
    if found < answers:
        notice += " The others are kept, in case their texts come back."
    return notice


def _on_given_labels(source: Source, coding: Coding) -> list[str]:
    given, notices = source.given, []
    if given.by_row:
        notices.append(
            f"{quantity(len(given.by_row), 'row has', 'rows have')} a label in {source.label_column!r} already, which "
            "counts as your answer. To label afresh, name a new column with --label, and a new file with -o."
        )
    if set_aside := sum(not coding.is_labelled[source.texts.of_row[row]] for row in given.by_row):
        notices.append(f"On the page, you have since taken away the label or the class of {set_aside:,} of them.")
    if given.guessed_rows:
        guesses = quantity(given.guessed_rows, "guessed label")
        notices.append(f"The coded file will have new guesses in place of this file's {guesses}.")
    return notices
