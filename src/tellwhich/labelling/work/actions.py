"""Each thing that a person can do. The work is a list of these, and undoing one is doing the others again."""

import secrets
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from tellwhich.base import limits
from tellwhich.base.display import quantity, shorten
from tellwhich.base.errors import InputError
from tellwhich.data.codebook import NamedClass
from tellwhich.data.labels import label_key
from tellwhich.data.origins import NO_TAGS, UNSURE_MARKS
from tellwhich.labelling.work.coding import Answer, Coding, LabelClass, Way

SHOWN_CHARACTERS = 40
CLASS_ID_BYTES = 6  # Ids are random, so that an undone class's never passes to another.


class Action(ABC):
    """Its kind and its fields are saved, so neither may be renamed."""

    kind: ClassVar[str]
    changes_classes: ClassVar[bool] = True

    @abstractmethod
    def check(self, coding: Coding) -> None:
        """Raise InputError unless it can be done."""

    @abstractmethod
    def describe(self, coding: Coding) -> str:
        """Say what it did, given how things stood before."""

    @abstractmethod
    def apply(self, coding: Coding, number: int) -> None: ...


@dataclass(frozen=True)
class GiveLabels(Action):
    kind = "label"
    changes_classes = False
    keys: list[str]
    classes: list[str]
    way: int
    adds: bool = False  # Whether the texts keep the labels that they have.

    def check(self, coding: Coding) -> None:
        _require_classes(coding, *self.classes)
        if not coding.multi_label and (len(self.classes) != 1 or self.adds):
            raise InputError("Each text takes one label here.", "To allow several, or none, go to Classes.")

    def describe(self, coding: Coding) -> str:
        return f"Labelled {quantity(len(self.keys), 'text')} {_quoted(coding, *self.classes) or 'with no label'}"

    def apply(self, coding: Coding, number: int) -> None:
        classes = tuple(dict.fromkeys(self.classes))
        for key in self.keys:
            earlier = coding.answers.get(key)
            if earlier is None or earlier.classes is None:
                answer = Answer(classes, Way(self.way), number)
            elif self.way == Way.SEARCHED:
                answer = self._over(earlier, classes, number)
            else:
                searched_as = earlier.classes if earlier.way == Way.SEARCHED else earlier.searched_as
                answer = Answer(classes, Way(self.way), number, searched_as)
            coding.put_answer(key, answer)

    def _over(self, earlier: Answer, classes: tuple[str, ...], number: int) -> Answer:
        """Return a search's answer for a labelled text. One that was read on the page keeps its place in the draw."""
        if self.adds:
            return replace(earlier, classes=tuple(dict.fromkeys([*(earlier.classes or ()), *classes])), action=number)
        if earlier.way == Way.READ or earlier.classes == classes:
            return replace(earlier, classes=classes, action=number)
        return Answer(classes, Way.SEARCHED, number)


@dataclass(frozen=True)
class Skip(Action):
    """A text that the draw asked about afresh keeps the label that it had."""

    kind = "skip"
    changes_classes = False
    key: str

    def check(self, coding: Coding) -> None:
        """Any text can be skipped."""

    def describe(self, coding: Coding) -> str:
        return "Skipped a text"

    def apply(self, coding: Coding, number: int) -> None:
        earlier = coding.answers.get(self.key) or Answer(None, Way.SKIPPED, number)
        coding.put_answer(self.key, replace(earlier, action=number, is_skipped=True))


@dataclass(frozen=True)
class Clear(Action):
    kind = "clear"
    changes_classes = False
    keys: list[str]

    def check(self, coding: Coding) -> None:
        """Any answer can be taken away."""

    def describe(self, coding: Coding) -> str:
        return f"Took away the answer of {quantity(len(self.keys), 'text')}"

    def apply(self, coding: Coding, number: int) -> None:
        for key in self.keys:
            coding.put_answer(key, None)


@dataclass(frozen=True)
class AddClasses(Action):
    kind = "add classes"
    ids: list[str]
    names: list[str]
    descriptions: list[str]

    @classmethod
    def of(cls, classes: Sequence[NamedClass]) -> "AddClasses":
        ids = [secrets.token_hex(CLASS_ID_BYTES) for _ in classes]
        return cls(ids, [own.name for own in classes], [own.description for own in classes])

    def check(self, coding: Coding) -> None:
        if len(coding.classes) + len(self.names) > limits.LABELLING_CLASSES:
            raise InputError(f"The page takes up to {limits.LABELLING_CLASSES:,} classes.", "Merge or remove some.")
        taken = {label_key(own.name) for own in coding.classes.values()}
        for name in self.names:
            _require_free_name(name, taken)
            taken.add(label_key(name))

    def describe(self, coding: Coding) -> str:
        if len(self.names) == 1:
            return f"Added the class “{shorten(self.names[0], SHOWN_CHARACTERS)}”"
        return f"Added {len(self.names):,} classes"

    def apply(self, coding: Coding, number: int) -> None:
        for label_class in map(LabelClass, self.ids, self.names, self.descriptions):
            coding.classes[label_class.id] = label_class


@dataclass(frozen=True)
class EditClass(Action):
    kind = "edit class"
    id: str
    name: str
    description: str

    def check(self, coding: Coding) -> None:
        _require_classes(coding, self.id)
        _require_free_name(self.name, {label_key(own.name) for own in coding.classes.values() if own.id != self.id})

    def describe(self, coding: Coding) -> str:
        verb = "Described" if coding.classes[self.id].name == self.name else "Renamed"
        return f"{verb} {_quoted(coding, self.id)}"

    def apply(self, coding: Coding, number: int) -> None:
        coding.classes[self.id] = LabelClass(self.id, self.name, self.description)


@dataclass(frozen=True)
class MergeClass(Action):
    kind = "merge class"
    id: str
    into: str

    def check(self, coding: Coding) -> None:
        _require_classes(coding, self.id, self.into)
        if self.id == self.into:
            raise InputError("A class cannot be merged into itself.", "Choose another.")

    def describe(self, coding: Coding) -> str:
        return f"Merged {_quoted(coding, self.id)} into {_quoted(coding, self.into)}"

    def apply(self, coding: Coding, number: int) -> None:
        del coding.classes[self.id]
        for key, answer in coding.answers.items():
            if self.id in (*(answer.classes or ()), *(answer.searched_as or ())):
                merged = replace(answer, classes=self._merged(answer.classes))
                coding.amend_answer(key, replace(merged, searched_as=self._merged(answer.searched_as)))

    def _merged(self, classes: tuple[str, ...] | None) -> tuple[str, ...] | None:
        return classes and tuple(dict.fromkeys(self.into if own == self.id else own for own in classes))


@dataclass(frozen=True)
class RemoveClass(Action):
    """A text that had no other label is asked about again."""

    kind = "remove class"
    id: str

    def check(self, coding: Coding) -> None:
        _require_classes(coding, self.id)

    def describe(self, coding: Coding) -> str:
        return f"Removed the class {_quoted(coding, self.id)}"

    def apply(self, coding: Coding, number: int) -> None:
        del coding.classes[self.id]
        for key, answer in list(coding.answers.items()):
            if answer.classes == (self.id,):
                coding.put_answer(key, None)
            elif answer.classes and self.id in answer.classes:
                others = tuple(own for own in answer.classes if own != self.id)
                coding.amend_answer(key, replace(answer, classes=others))


@dataclass(frozen=True)
class AllowSeveral(Action):
    kind = "allow several"
    allowed: bool

    def check(self, coding: Coding) -> None:
        not_single = sum(own.classes is not None and len(own.classes) != 1 for own in coding.answers.values())
        if not_single and not self.allowed:
            raise InputError(
                f"{quantity(not_single, 'text has', 'texts have')} several labels, or none.",
                "Give each one label first, in History.",
            )

    def describe(self, coding: Coding) -> str:
        return "Allowed several labels to a text" if self.allowed else "Allowed only one label to a text"

    def apply(self, coding: Coding, number: int) -> None:
        coding.multi_label = self.allowed


ACTIONS: dict[str, type[Action]] = {
    own.kind: own for own in (GiveLabels, Skip, Clear, AddClasses, EditClass, MergeClass, RemoveClass, AllowSeveral)
}


def _require_classes(coding: Coding, *ids: str) -> None:
    if not coding.classes.keys() >= set(ids):
        raise InputError("That class has been merged or removed meanwhile, so nothing was saved.", "Choose another.")


def _require_free_name(name: str, taken: set[str]) -> None:
    if not name:
        raise InputError("A class needs a name.", "Type one.")
    if name in NO_TAGS | UNSURE_MARKS:
        raise InputError(f"In a file, “{name}” stands for no label.", "Choose another name.")
    if label_key(name) in taken:
        raise InputError(f"There is already a class “{name}”.", "Choose another name, or merge the two.")


def _quoted(coding: Coding, *ids: str) -> str:
    return " and ".join(f"“{shorten(coding.classes[own].name, SHOWN_CHARACTERS)}”" for own in ids)
