"""The classes and the answers, as they stand."""

import copy
from collections import Counter
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from tellwhich.data.labels import label_key
from tellwhich.labelling.work.texts import Texts


class Way(IntEnum):
    """How a text came by its answer. The numbers are saved."""

    OPEN = 0  # It has none.
    ALONE = 1  # A person read it by itself, and labelled it.
    AMONG_MANY = 2  # It was labelled with other results of a search, or the input marks it as picked.
    GIVEN = 3  # The input has a person's label for it.
    SKIPPED = 4  # A person read it, and passed. It keeps any label that it had.


@dataclass(frozen=True)
class LabelClass:
    id: str  # It outlasts a change of name.
    name: str
    description: str = ""


@dataclass(frozen=True)
class Answer:
    classes: tuple[str, ...] | None  # Their ids. It is empty where no label applies, and None where none was given.
    way: Way
    action: int  # The number of the action that gave it.


class Coding:
    """Only actions change it. It also keeps the answers whose texts the file no longer has."""

    def __init__(self, texts: Texts) -> None:
        self.texts = texts
        self.multi_label = False
        self.classes: dict[str, LabelClass] = {}  # By id.
        self.answers: dict[str, Answer] = {}  # By the text's key, oldest first.
        # What became of each name that a class has had: the id of the class that it now means, if any.
        self.heirs: dict[str, str | None] = {}
        # The answers again, by place, so that no request has to go through them all.
        self.ways = np.zeros(len(texts), np.int8)
        self.is_labelled = np.zeros(len(texts), bool)
        self.texts_by_classes: Counter[tuple[str, ...]] = Counter()

    def copy(self) -> "Coding":
        twin = copy.copy(self)
        twin.classes, twin.answers, twin.heirs = dict(self.classes), dict(self.answers), dict(self.heirs)
        twin.ways, twin.is_labelled = self.ways.copy(), self.is_labelled.copy()
        twin.texts_by_classes = self.texts_by_classes.copy()
        return twin

    def answer_at(self, place: int) -> Answer | None:
        return self.answers.get(self.texts.keys[place])

    def names_at(self, place: int) -> list[str] | None:
        answer = self.answer_at(place)
        if answer is None or answer.classes is None:
            return None
        return [self.classes[own].name for own in answer.classes]

    def answered(self) -> dict[int, Answer]:
        """Return the answers of the file's texts by place, oldest first."""
        places = self.texts.place_of_key
        return {places[key]: answer for key, answer in self.answers.items() if key in places}

    def class_named(self, name: str) -> LabelClass | None:
        key = label_key(name)
        return next((own for own in self.classes.values() if label_key(own.name) == key), None)

    def put_class(self, label_class: LabelClass) -> None:
        self.classes[label_class.id] = label_class
        self.heirs[label_key(label_class.name)] = label_class.id

    def drop_class(self, class_id: str, heir: str | None) -> None:
        del self.classes[class_id]
        self.heirs = {name: heir if own == class_id else own for name, own in self.heirs.items()}

    def put_answer(self, key: str, answer: Answer | None) -> None:
        """The answer becomes the newest. None takes a text's answer away."""
        self._note(key, self.answers.pop(key, None), answer)
        if answer is not None:
            self.answers[key] = answer

    def reclass_answer(self, key: str, classes: tuple[str, ...]) -> None:
        """The answer keeps its place in the history."""
        earlier = self.answers[key]
        self.answers[key] = replace(earlier, classes=classes)
        self._note(key, earlier, self.answers[key])

    def _note(self, key: str, earlier: Answer | None, later: Answer | None) -> None:
        place = self.texts.place_of_key.get(key)
        if place is None:
            return
        self.ways[place] = later.way if later else Way.OPEN
        self.is_labelled[place] = later is not None and later.classes is not None
        if earlier and earlier.classes:
            self.texts_by_classes[earlier.classes] -= 1
        if later and later.classes:
            self.texts_by_classes[later.classes] += 1
