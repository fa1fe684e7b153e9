"""The rows that are most worth labelling next: some drawn fairly, which test a model, and others that teach it most."""

from dataclasses import dataclass

import numpy as np

from tellwhich.data.batches import Batch, concatenated
from tellwhich.data.inputs import Inputs
from tellwhich.features.ngrams.words import spoken_words
from tellwhich.features.similarity.duplicates import find_duplicates
from tellwhich.features.similarity.familiarity import FAMILIAR, FOREIGN, KnownWords
from tellwhich.features.similarity.lots import LOTS, lots_of
from tellwhich.features.store import FeatureStore
from tellwhich.model.classifier import Model

DRAWN_SHARE = 0.25  # Of a sheet. The same share of all lots is never picked from, so the draw stays fair as it is.
FEWEST_DRAWN_ROWS = 10  # So many give a first score. They are never more than half of a sheet.
# So many rows are looked at, from each end of the order of lots. A model with an encoder reads them slowly.
LOOKED_AT_ROWS, COSTLY_LOOKED_AT_ROWS, LOOKED_AT_PER_ROW = 100_000, 5_000, 10
SHORTLIST_PER_PICK = 5  # The picks are the most varied among so many times as many of the least sure rows.


@dataclass(frozen=True)
class OpenRows:
    """Rows that nobody has labelled, one for each lot, in the order of their lots."""

    batch: Batch
    inputs: Inputs  # As the model reads them.
    lots: np.ndarray

    def __len__(self) -> int:
        return len(self.lots)

    def take(self, places: np.ndarray) -> "OpenRows":
        return OpenRows(self.batch.take(places), self.inputs.take(places), self.lots[places])

    def followed_by(self, other: "OpenRows") -> "OpenRows":
        inputs = Inputs.concatenated([self.inputs, other.inputs])
        return OpenRows(concatenated([self.batch, other.batch]), inputs, np.concatenate([self.lots, other.lots]))


@dataclass(frozen=True)
class Selection:
    rows: OpenRows  # In the order in which to label them.
    drawn: np.ndarray  # Whether each was drawn fairly.
    also_drawn: list[list[int]]  # For each, the lots of earlier picks that the draw passed on its way to it.
    sampled_rows: int | None  # How many rows the picks were chosen among, if not all.


class Gatherer:
    """Keeps the open rows with the lowest lots, which are drawn first, and those with the highest, to pick among."""

    def __init__(self, model: Model, count: int, done_lots: np.ndarray) -> None:
        self.model, self.done_lots = model, done_lots
        usual_rows = COSTLY_LOOKED_AT_ROWS if model.blend.costly else LOOKED_AT_ROWS
        self.from_each_end = max(usual_rows, LOOKED_AT_PER_ROW * count)
        self.rows: OpenRows | None = None
        self.picked_lots: set[int] = set()  # Of the file's rows that were picked before.
        self.sampled = False

    def add(self, batch: Batch, inputs: Inputs) -> None:
        if not len(batch):
            return
        inputs = self.model.inputs(inputs)
        store = FeatureStore(inputs)
        lots = lots_of(store)
        is_open = ~inputs.blank_rows() & ~self.model.learned_label_of(store) & ~np.isin(lots, self.done_lots)
        new = OpenRows(batch, inputs, lots).take(np.flatnonzero(is_open))
        if self.rows is not None:
            new = self.rows.followed_by(new)
        _, places = np.unique(new.lots, return_index=True)
        if len(places) > 2 * self.from_each_end:
            self.sampled = True
            places = np.r_[places[: self.from_each_end], places[-self.from_each_end :]]
        self.rows = new.take(places)

    def note_picks(self, inputs: Inputs) -> None:
        """Take note of the rows that were picked before, since the draw may pass them."""
        checked = self.model.checked
        if checked and len(checked.picked):
            lots = lots_of(FeatureStore(self.model.inputs(inputs)))
            self.picked_lots.update(lots[np.isin(lots, checked.picked)].tolist())


def select(gatherer: Gatherer, count: int, only_drawn: bool) -> Selection | None:
    rows = gatherer.rows
    if rows is None or not len(rows):
        return None
    if only_drawn:
        return _in_turn(gatherer, rows, np.arange(min(count, len(rows))), picks=[], sampled_rows=None)

    store = FeatureStore(rows.inputs)
    gibberish, odd = _strangeness(gatherer.model, store)
    is_first_copy = find_duplicates(store).originals == np.arange(len(rows))
    in_draw = np.flatnonzero(~gibberish & is_first_copy)
    to_pick_among = np.flatnonzero(~odd & is_first_copy & (rows.lots >= DRAWN_SHARE * LOTS))
    drawn_rows = max(round(DRAWN_SHARE * count), min(FEWEST_DRAWN_ROWS, count // 2))
    picks = _most_useful(gatherer.model, rows.inputs, to_pick_among, count - drawn_rows)

    # The draw goes on until the sheet is full. A pick that it reaches on the way is drawn too.
    adds_a_row = ~np.isin(in_draw, picks)
    added_before = adds_a_row.cumsum() - adds_a_row
    drawn = in_draw[added_before < count - len(picks)]
    only_picked = [row for row in picks if row not in drawn]
    return _in_turn(gatherer, rows, drawn, only_picked, len(rows) if gatherer.sampled else None)


def _in_turn(
    gatherer: Gatherer, rows: OpenRows, drawn: np.ndarray, picks: list[int], sampled_rows: int | None
) -> Selection:
    """Spread the drawn rows evenly among the picks, so that a sheet is of use however far someone gets with it."""
    passed: list[list[int]] = [[] for _ in range(len(drawn) + len(picks))]
    for lot in sorted(gatherer.picked_lots):
        following = int(np.searchsorted(rows.lots[drawn], lot))
        if following < len(drawn):
            passed[following].append(lot)
    progress = np.r_[np.arange(len(drawn)) / max(1, len(drawn)), np.arange(len(picks)) / max(1, len(picks))]
    order = np.argsort(progress, kind="stable")
    places = np.r_[drawn, picks].astype(np.int64)[order]
    return Selection(rows.take(places), order < len(drawn), [passed[place] for place in order], sampled_rows)


def _strangeness(model: Model, store: FeatureStore) -> tuple[np.ndarray, np.ndarray]:
    """Say which rows are gibberish, and which are at least odd, to both the model and the rest of the file.

    A text on a new subject is strange only to the model, and is well worth labelling.
    """
    own_words, to_the_file = KnownWords.fit(store, np.arange(len(store)), shares=np.zeros(0))
    judges = [to_the_file] if own_words.cut else []  # Where few texts share any words, none can stand out.
    if isinstance(model.familiarity, KnownWords) and (model.familiarity.cut or not judges):
        judges.append(model.familiarity.strangeness(store))
    strangeness = np.min(judges or [to_the_file], axis=0)
    return _if_unusual(strangeness == FOREIGN), _if_unusual(strangeness != FAMILIAR)


def _if_unusual(marked: np.ndarray) -> np.ndarray:
    """Where most rows seem strange, the file is only unlike the training texts, and none is marked."""
    return marked & (marked.mean() <= 0.5)


def _most_useful(model: Model, inputs: Inputs, rows: np.ndarray, count: int) -> list[int]:
    """Return rows on which two answers are nearly tied, and which differ from each other, most useful first."""
    if not len(rows) or not count:
        return []
    rule = model.blend.recipe.rule
    margins = np.concatenate([rule.margins(model.blend.logits(store)) for store in model.batches(inputs.take(rows))])
    shortlist = rows[np.argsort(margins, kind="stable")[: SHORTLIST_PER_PICK * count]]
    doubt = falling_doubt(len(shortlist))
    return shortlist[varied(list(inputs.take(shortlist).joined()), doubt, count)].tolist()


def falling_doubt(texts: int) -> np.ndarray:
    """The last of a shortlist is worth as much as the first would be if it were half like an earlier pick."""
    return np.linspace(1, 0.5, texts)


def varied(texts: list[str], doubt: np.ndarray, count: int) -> list[int]:
    """Pick greedily by doubt, discounted by likeness to the picks so far."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    if len(texts) < 2:
        return list(range(len(texts)))
    vectors = TfidfVectorizer(analyzer=lambda text: spoken_words(text) or [text]).fit_transform(texts)
    likeness, picks = np.zeros(len(texts)), list[int]()
    for _ in range(min(count, len(texts))):
        worth = doubt * (1 - likeness)
        worth[picks] = -np.inf
        picks.append(int(np.argmax(worth)))
        likeness = np.maximum(likeness, (vectors @ vectors[picks[-1]].T).toarray().ravel())
    return picks
