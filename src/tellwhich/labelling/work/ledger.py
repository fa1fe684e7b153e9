"""Doing and undoing: each action is saved before anything else knows of it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from tellwhich.labelling.work.actions import Action
from tellwhich.labelling.work.coding import Coding
from tellwhich.labelling.work.journal import Journal
from tellwhich.labelling.work.texts import Texts

COMMAND = ""  # In place of a tab, for what came from the command line or the input. It cannot be undone.


@dataclass(frozen=True)
class Entry:
    number: int
    tab: str
    action: Action
    description: str


class Ledger:
    """The actions that stand, and the coding that they give. One thread may use it at a time."""

    def __init__(self, journal: Journal, texts: Texts) -> None:
        self.journal = journal
        self.coding = Coding(texts)
        self.entries: list[Entry] = []
        self.revision = 0  # It rises with each change, an undoing too.
        for number, tab, action in journal.standing():
            self._apply(number, tab, action)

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
        self.revision += 1
        self.coding = Coding(self.coding.texts)
        for entry in self.entries:
            entry.action.apply(self.coding, entry.number)

    def _apply(self, number: int, tab: str, action: Action) -> None:
        self.entries.append(Entry(number, tab, action, action.describe(self.coding)))
        action.apply(self.coding, number)
        self.revision += 1
