"""One sitting: all that the page can ask to be done, from any of the server's threads."""

import threading
from collections.abc import Sequence

from tellwhich.base.errors import InputError, listing
from tellwhich.labelling.asking import Tabs
from tellwhich.labelling.finishing import FinishState
from tellwhich.labelling.learning.learner import Learner
from tellwhich.labelling.work.actions import Action, Clear, GiveLabels, Skip
from tellwhich.labelling.work.coding import Coding, Way
from tellwhich.labelling.work.ledger import Entry, Ledger
from tellwhich.labelling.work.source import Source


class Overtaken(InputError):
    """Another tab answered first."""


class Desk:
    """Hold `lock` to call any method, or to look at the ledger or the tabs."""

    def __init__(self, source: Source, ledger: Ledger, learner: Learner, notices: list[str]) -> None:
        self.source = source
        self.ledger = ledger
        self.learner = learner
        self.notices = notices
        self.tabs = Tabs()
        self.finish: FinishState | None = None
        self.lock = threading.Lock()
        self.changed = threading.Event()  # It wakes the learner.

    @property
    def coding(self) -> Coding:
        return self.ledger.coding

    @property
    def is_finishing(self) -> bool:
        return self.finish is not None and bool(self.finish.step)

    def do(self, tab: str, action: Action) -> None:
        self.ledger.do(tab, [action])
        self.changed.set()

    def answer(self, tab: str, place: int, classes: list[str] | None, seen: int) -> None:
        """Label the text that was asked about, or with None skip it. `seen` is the newest action that the tab knew."""
        self._require_untouched(place, seen)
        key = self.coding.texts.keys[place]
        self.do(tab, Skip(key) if classes is None else GiveLabels([key], classes, Way.READ))

    def change(self, tab: str, place: int, classes: list[str] | None, seen: int) -> None:
        """Label a text from a list, or with None take its answer away."""
        self._require_untouched(place, seen)
        key = self.coding.texts.keys[place]
        self.do(tab, Clear([key]) if classes is None else GiveLabels([key], classes, Way.READ))

    def label_many(self, tab: str, places: Sequence[int], classes: list[str], seen: int) -> int:
        """Return how many of the texts were left as they are, since another tab had answered them meanwhile."""
        keys = [self.coding.texts.keys[place] for place in places if not self._is_touched(place, seen)]
        if keys:
            self.do(tab, GiveLabels(keys, classes, Way.SEARCHED, adds=self.coding.multi_label and bool(classes)))
        return len(places) - len(keys)

    def last_to_undo(self, tab: str) -> Entry | None:
        return self.ledger.last_to_undo(self.tabs.others(tab))

    def undo(self, tab: str, number: int) -> None:
        """If it was one text's answer, the tab is asked about that text again."""
        entry = self.last_to_undo(tab)
        if entry is None or entry.number != number:
            raise InputError("Something has changed in another tab, so nothing was undone.", "Look, and try again.")
        self.ledger.undo(entry)
        self.changed.set()
        action = entry.action
        if isinstance(action, Skip):
            self.tabs.heard_from(tab).place = self.coding.texts.place_of_key.get(action.key)
        elif isinstance(action, GiveLabels) and action.way == Way.READ:
            self.tabs.heard_from(tab).place = self.coding.texts.place_of_key.get(action.keys[0])

    def ask_to_finish(self) -> None:
        if not self.coding.classes:
            raise InputError("There is nothing to finish yet.", "Add classes, and label some texts.")
        if not self.is_finishing:
            self.finish = FinishState(self.ledger.revision, step="Starting")

    def _is_touched(self, place: int, seen: int) -> bool:
        answer = self.coding.answer_at(place)
        return answer is not None and answer.action > seen

    def _require_untouched(self, place: int, seen: int) -> None:
        if self._is_touched(place, seen):
            names = self.coding.names_at(place)
            done = "skipped this text" if names is None else f"labelled this text {listing(names) or 'with no label'}"
            raise Overtaken(f"Another tab has {done} meanwhile, and that stands.", "To replace it, answer again.")
