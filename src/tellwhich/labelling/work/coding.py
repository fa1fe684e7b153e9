"""The classes and the answers, as they stand."""

import copy
from collections import Counter
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from tellwhich.data.labels import label_key
from tellwhich.labelling.work.texts import Texts


class Way(IntEnum):
    """How a text came by its answer. The numbers are saved."""

    OPEN = 0  # It has none.
    READ = 1  # A person read it by itself, and labelled it.
    SEARCHED = 2  # It was labelled with other results of a search, perhaps unread.
    GIVEN = 3  # The input has a person's label for it.
    SKIPPED = 4  # A person read it and passed, and it has no label.
    GIVEN_AS_PICKED = 5  # The input's label is marked so, and may have followed a suggestion or a search.


@dataclass(frozen=True)
class LabelClass:
    id: str  # It outlasts a change of name.
    name: str
    description: str = ""


@dataclass(frozen=True)
class Answer:
    classes: tuple[str, ...] | None  # Their ids. It is empty where no label applies, and None where none was given.
    way: Way
    action: int  # The number of the action that gave it, or 0 for the input's own labels.
    searched_as: tuple[str, ...] | None = None  # What a search had said of it, before a person read it.
    is_skipped: bool = False


class Coding:
    """Only actions change it. It also keeps the answers whose texts the file no longer has."""

    def __init__(self, texts: Texts) -> None:
        self.texts = texts
        self.multi_label = False
        self.classes: dict[str, LabelClass] = {}  # By id.
        self.answers: dict[str, Answer] = {}  # By the text's key, oldest first.
        # The answers again, by place, so that no request has to go through them all.
        self.ways = np.zeros(len(texts), np.int8)
        self.is_labelled = np.zeros(len(texts), bool)
        self.has_class = np.zeros(len(texts), bool)  # As above, but not where no label applies.
        self.is_skipped = np.zeros(len(texts), bool)
        self.was_answered = np.zeros(len(texts), bool)  # Also where the answer has since been taken away.
        self.texts_by_classes: Counter[tuple[str, ...]] = Counter()

    def copy(self) -> "Coding":
        twin = copy.copy(self)
        for name, held in vars(self).items():
            if isinstance(held, dict | np.ndarray):
                setattr(twin, name, held.copy())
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

    @property
    def descriptions(self) -> dict[str, str]:
        """Each class's, by its name."""
        return {own.name: own.description for own in self.classes.values()}

    @property
    def is_partly_labelled(self) -> np.ndarray:
        """Where a text may have several labels, a search says that it has one, and nothing about the others."""
        return (self.ways == Way.SEARCHED) & self.has_class & self.multi_label

    @property
    def is_fully_labelled(self) -> np.ndarray:
        return self.is_labelled & ~self.is_partly_labelled

    def put_answer(self, key: str, answer: Answer | None) -> None:
        """The answer becomes the newest. None takes a text's answer away."""
        self._note(key, self.answers.pop(key, None), answer)
        if answer is not None:
            self.answers[key] = answer

    def amend_answer(self, key: str, answer: Answer) -> None:
        """The answer keeps its place in the history."""
        self._note(key, self.answers[key], answer)
        self.answers[key] = answer

    def _note(self, key: str, earlier: Answer | None, later: Answer | None) -> None:
        place = self.texts.place_of_key.get(key)
        if place is None:
            return
        self.ways[place] = later.way if later else Way.OPEN
        self.is_labelled[place] = later is not None and later.classes is not None
        self.has_class[place] = bool(later and later.classes)
        self.is_skipped[place] = bool(later and later.is_skipped)
        self.was_answered[place] = True
        if earlier and earlier.classes:
            self.texts_by_classes[earlier.classes] -= 1
        if later and later.classes:
            self.texts_by_classes[later.classes] += 1
