"""The labels that people gave to some of the rows that are counted, in the files themselves or in sheets."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

import numpy as np

from tellwhich.base.display import quantity
from tellwhich.base.errors import listing
from tellwhich.data.batches import Batch
from tellwhich.data.columns import Columns
from tellwhich.data.dataset import Dataset, Rows, contents_of
from tellwhich.data.extracting import labels_in
from tellwhich.data.inputs import Inputs
from tellwhich.data.label_form import with_label_form
from tellwhich.data.labels import Label
from tellwhich.data.origins import UNSURE_MARKS, Origin, origin_column
from tellwhich.data.own_guesses import stated_origins
from tellwhich.data.provenance import blank_label_cells, is_lopsided
from tellwhich.data.renaming import renamer
from tellwhich.data.sheets import answer_columns
from tellwhich.data.table import Table
from tellwhich.evaluation.shares.rows import Standing
from tellwhich.features.ngrams.packing import fingerprints
from tellwhich.features.store import FeatureStore
from tellwhich.model.classifier import Model
from tellwhich.workflow.gathering.corrections import RowKey, row_keys

# A sheet's label holds for every copy of its text. So many of them stand for other rows too, and no more, or one stock
# answer would outweigh the rest of the sample.
MOST_DRAWN_COPIES = 10
KEPT_TEXTS = 2_000  # Enough to tell a real word from a mistyped one.


@dataclass(frozen=True)
class Answer:
    label: Label
    standing: Standing
    source: int  # The place of the row in which a person wrote it; for a sheet's rows, these count down from -1.


@dataclass
class CheckedLabels:
    """Gathers those of one label column. Rows go by their places among all that are read."""

    model: Model
    sheet: Dataset | None
    answers: dict[int, Answer] = field(default_factory=dict)
    guessed_rows: int = 0
    has_column: bool = False
    states_origins: bool = False

    def __post_init__(self) -> None:
        self._copies: Counter[RowKey] = Counter()  # That have been met of each of the sheet's rows.
        self._sheet_rows: dict[RowKey, list[int]] = defaultdict(list)
        self._has_label = bytearray()  # By place. It is far quicker to ask than `answers`.
        self.texts: list[str] = []  # Some of those that have a label.
        if self.sheet is not None and len(self.sheet):
            self._fingerprints = fingerprints(FeatureStore(self.sheet.inputs))
            self.texts += self.sheet.texts
            for row, key in enumerate(row_keys(self.sheet.inputs)):
                if self.sheet.origins[row] != Origin.GUESSED:
                    self._sheet_rows[key].append(row)

    def add_from_column(self, table: Table, batch: Batch, inputs: Inputs, columns: Columns, start: int) -> None:
        self.has_column = True
        origin = origin_column(table.columns)
        self.states_origins |= origin is not None
        is_filled = ~blank_label_cells(batch, columns)
        if origin and self.model.multi_label and not answer_columns(table.columns):
            is_filled |= _has_origin_of_its_own(batch, origin)
        stated = stated_origins(batch)
        self.guessed_rows += int(stated.is_own_guess.sum())
        for row, names in stated.searched_names.items():  # They set a floor, and the row's other labels are estimated.
            self._keep(start + row, Answer(renamer(self.model.columns.renames)(names), Standing.OPEN, start + row))
        filled = np.flatnonzero(is_filled & ~stated.is_own_guess)
        if not len(filled):
            return
        rows = batch.take(filled)
        columns = with_label_form(columns, columns.spread, rows, self.model.columns)
        cells = zip(labels_in(rows, columns), blank_label_cells(rows, columns).tolist(), strict=True)
        held = Rows(inputs.take(filled), filled, origins=stated.origins[filled])
        data = Dataset.holding(contents_of(held, [[] if is_blank else cell for cell, is_blank in cells]))
        data = data.renamed(self.model.columns.renames)
        is_unfair = is_lopsided(table, batch, columns)
        places = start + data.rows.ids
        if len(self.texts) < KEPT_TEXTS:
            self.texts += data.texts[:KEPT_TEXTS]
        self.guessed_rows += data.count_of(Origin.GUESSED)
        for place, label, own in zip(places.tolist(), data.labels, data.origins.tolist(), strict=True):
            if own != Origin.GUESSED and label not in UNSURE_MARKS:
                is_drawn = own == Origin.RANDOM and not is_unfair
                self._keep(place, Answer(label, Standing.DRAWN if is_drawn else Standing.PICKED, place))

    def add_from_sheet(self, inputs: Inputs, prints: np.ndarray, places: np.ndarray) -> None:
        """`inputs` are cleaned, as the sheet's are. A row's copies take the sheet's labels for it in turn."""
        if self.sheet is None or not self._sheet_rows:
            return
        hopeful = np.flatnonzero(np.isin(prints, self._fingerprints))
        for key, place in zip(row_keys(inputs.take(hopeful)), places[hopeful].tolist(), strict=True):
            rows = self._sheet_rows.get(key)
            if not rows:
                continue
            rounds, turn = divmod(self._copies[key], len(rows))
            self._copies[key] += 1
            row, earlier = rows[turn], self.answers.get(place)
            standing = max(earlier.standing, Standing.PICKED) if earlier else Standing.PICKED
            if self.sheet.origins[row] == Origin.RANDOM:
                standing = Standing.DRAWN if rounds < MOST_DRAWN_COPIES else Standing.SETTLED
            self._keep(place, Answer(self.sheet.labels[row], standing, source=-1 - row))

    def place_in_sheet(self, source: int) -> str:
        assert self.sheet is not None
        return f"row {self.sheet.rows.ids[-1 - source]:,} of {self.sheet.account.name}"

    def _keep(self, place: int, answer: Answer) -> None:
        self.answers[place] = answer
        self._has_label.extend(bytes(max(0, place + 1 - len(self._has_label))))
        self._has_label[place] = True

    def are_among(self, places: np.ndarray) -> np.ndarray:
        """Say which of these rows have a label."""
        self._has_label.extend(bytes(max(0, int(places.max(initial=0)) + 1 - len(self._has_label))))
        return np.frombuffer(self._has_label, bool)[places]

    def notices(self) -> list[str]:
        notices = []
        if self.sheet is not None:
            notices += self.sheet.using_unlabelled().notices
            notices.append(f"Took the labels of {quantity(len(self._copies), 'text')} from {self.sheet.account.name}.")
            if strays := len(self._sheet_rows) - len(self._copies):
                notices.append(f"Left out {quantity(strays, 'label')} there, whose texts the other files lack.")
        if self.guessed_rows:
            notices.append(f"Took {quantity(self.guessed_rows, 'row')} with a guessed label for unchecked.")
        if not self.has_column and self.sheet is None:
            notices.append(
                f"There is no column {listing(self.model.columns.label, 3)}. If another has people's labels for some "
                "rows, name it with --label."
            )
        return notices


def _has_origin_of_its_own(batch: Batch, column: str) -> np.ndarray:
    """Where only some rows are marked as a person's, an empty cell of tags in one says that no label applies."""
    words = [cell.strip().casefold() for cell in batch.repeating_texts(column)]
    is_marked = np.isin(words, [Origin.RANDOM.word, Origin.PICKED.word])
    return is_marked & ~is_marked.all()
