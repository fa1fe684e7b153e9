"""Doing and undoing: each action is saved before anything else knows of it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from tellwhich.data.labels import label_key
from tellwhich.labelling.work.actions import Action, AddClasses, EditClass
from tellwhich.labelling.work.coding import Answer, Coding
from tellwhich.labelling.work.journal import Journal
from tellwhich.labelling.work.source import Source
from tellwhich.labelling.work.texts import NO_TEXT

COMMAND = ""  # In place of a tab, for what came from the command line. It cannot be undone.


@dataclass(frozen=True)
class Entry:
    number: int
    tab: str
    action: Action
    description: str


class Ledger:
    """The actions that stand, and the coding that they give. One thread may use it at a time."""

    def __init__(self, journal: Journal, source: Source) -> None:
        self.journal = journal
        self.source = source
        self.revision = 0  # It rises with each change, an undoing too.
        self._replay(list(journal.standing()))

    @property
    def newest(self) -> int:
        """The number of the last action. Any answer that comes later has a higher one."""
        return self.entries[-1].number if self.entries else 0

    def do(self, tab: str, actions: Sequence[Action], **facts: Any) -> None:
        """No action may rest on another of the same call, since all are checked before any is done."""
        for action in actions:
            action.check(self.coding)
        for number, action in zip(self.journal.write(tab, actions, **facts), actions, strict=True):
            self._apply(number, tab, action)

    def last_to_undo(self, other_tabs: Collection[str]) -> Entry | None:
        """Return the last action that is not another open tab's, unless something later may rest on it."""
        for entry in reversed(self.entries):
            if entry.tab != COMMAND and entry.tab not in other_tabs:
                is_built_on = entry.action.changes_classes and entry is not self.entries[-1]
                return None if is_built_on else entry
            if entry.action.changes_classes:
                return None
        return None

    def undo(self, undone: Entry) -> None:
        self.journal.mark_undone(undone.number)
        self.entries.remove(undone)
        self.start_again()

    def start_again(self) -> None:
        self._replay([(own.number, own.tab, own.action) for own in self.entries])

    def names_ever_used(self) -> set[str]:
        """Return the key of each name that a class has had, whatever has become of it since."""
        names: list[str] = []
        for entry in self.entries:
            if isinstance(entry.action, AddClasses):
                names += entry.action.names
            elif isinstance(entry.action, EditClass):
                names.append(entry.action.name)
        return set(map(label_key, names))

    def given_ids(self) -> dict[str, str]:
        """Return the class that each of the input's labels meant when it was first seen there, by the label's key."""
        return self.journal.fact("given_ids") or {}

    def _replay(self, standing: list[tuple[int, str, Action]]) -> None:
        """The input's own labels are never saved. They lie under the actions, as the input has them today."""
        self.coding = Coding(self.source.texts)
        self.entries: list[Entry] = []
        ids, given, texts = self.given_ids(), self.source.given, self.source.texts
        for row, names in given.by_row.items():
            classes = tuple(ids.get(label_key(name), "") for name in names)
            if all(classes) and texts.of_row[row] != NO_TEXT:
                self.coding.put_answer(texts.keys[texts.of_row[row]], Answer(classes, given.way_of(row), action=0))
        self.revision += 1
        for number, tab, action in standing:
            self._apply(number, tab, action)

    def _apply(self, number: int, tab: str, action: Action) -> None:
        self.entries.append(Entry(number, tab, action, action.describe(self.coding)))
        action.apply(self.coding, number)
        self.revision += 1
