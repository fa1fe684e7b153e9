"""Which text each open tab is asked about."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from tellwhich.evaluation.shares.evidence import FEWEST_SAMPLE_ROWS
from tellwhich.labelling.learning.findings import Findings
from tellwhich.labelling.work.coding import Coding, Way
from tellwhich.labelling.work.draw import WAITING_WAYS, Draw

DRAWN_ONE_IN = 3  # Of the texts that are asked about, once enough have been drawn for a first score and shares.
MANY_COPIES, MANY_COPIES_SHARE = 8, 0.002  # With more than both, a wrong guess at one text would show in a share.
# A tab that has been silent so long is taken to be closed. A browser wakes a hidden one once a minute.
SILENT_SECONDS = 90


@dataclass
class Tab:
    heard_at: float
    place: int | None = None  # Of the text that it shows.
    only_random: bool = False
    picks_in_a_row: int = 0


class Tabs:
    """No two tabs show one text."""

    def __init__(self) -> None:
        self._tabs: dict[str, Tab] = {}

    def heard_from(self, name: str) -> Tab:
        now = time.monotonic()
        self._tabs = {own: tab for own, tab in self._tabs.items() if own == name or now - tab.heard_at < SILENT_SECONDS}
        tab = self._tabs.setdefault(name, Tab(now))
        tab.heard_at = now
        return tab

    def others(self, name: str) -> dict[str, Tab]:
        return {own: tab for own, tab in self._tabs.items() if own != name}

    def question_for(self, name: str, coding: Coding, findings: Findings) -> int | None:
        """Return the place of the tab's text, which stays until it is answered; or None if no text is left."""
        tab, draw = self.heard_from(name), Draw.of(coding)
        if tab.place is None or not _wants_answer(coding, tab.place):
            on_show = {other.place for other in self.others(name).values()}
            candidates = _in_order_of_need(tab, coding, draw, findings)
            tab.place = next((int(place) for place in candidates if place not in on_show), None)
            is_pick = tab.place is not None and tab.place >= coding.texts.reserved
            tab.picks_in_a_row = tab.picks_in_a_row + 1 if is_pick else 0
        return tab.place


def _wants_answer(coding: Coding, place: int) -> bool:
    wanting_ways = WAITING_WAYS if place < coding.texts.reserved else [Way.OPEN]
    return coding.ways[place] in wanting_ways and not coding.is_skipped[place]


def _in_order_of_need(tab: Tab, coding: Coding, draw: Draw, findings: Findings) -> Iterator[int]:
    is_draws_turn = tab.only_random or tab.picks_in_a_row >= DRAWN_ONE_IN - 1
    if is_draws_turn or len(draw.sample) < FEWEST_SAMPLE_ROWS:
        return chain(draw.waiting, _picks(coding, findings))
    return chain(draw.gaps, _picks(coding, findings), draw.waiting)


def _picks(coding: Coding, findings: Findings) -> Iterator[int]:
    """Texts with many copies come first: one answer settles many rows. The last are in no order of the model's."""
    texts, is_open = coding.texts, coding.ways == Way.OPEN
    repeated = np.flatnonzero(is_open & (texts.copies > max(MANY_COPIES, MANY_COPIES_SHARE * texts.rows)))
    yield from repeated[np.argsort(-texts.copies[repeated], kind="stable")].tolist()
    yield from (place for place in findings.suggestions if is_open[place])
    yield from map(int, texts.reserved + np.flatnonzero(is_open[texts.reserved :]))
