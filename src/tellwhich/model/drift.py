"""Noticing that some rows are unlike a model's training data, and saying how."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from tellwhich.base.display import LABEL_CHARACTERS, short_names
from tellwhich.base.errors import listing
from tellwhich.data.inputs import Inputs
from tellwhich.evaluation.review import Automation, TrackRecord
from tellwhich.evaluation.shares.screening import Screening, screened
from tellwhich.features.ngrams.words import spoken_words
from tellwhich.features.privacy.plain_words import bags, plain_keys
from tellwhich.features.similarity.familiarity import KnownWords
from tellwhich.features.store import FeatureStore
from tellwhich.model.first_format import Familiarity
from tellwhich.model.predictions import Decisions
from tellwhich.model.record import Record

if TYPE_CHECKING:
    from tellwhich.evaluation.shares.shift import Shift

WATCHED_ROWS = 5_000  # More would say little, since a model's own record is seldom larger.
KEPT_CHARACTERS, SEARCHED_CHARACTERS, SHOWN_CHARACTERS = 10_000, 1_000, 110  # Of each text.
SHOWN_LABELS, SHOWN_WORDS, SHOWN_EXAMPLES = 4, 8, 3
FEWEST_STOCK_COPIES, STOCK_SHARE = 10, 0.01
# A word is new if it was rare in training, although at its rate here it would have been in so many texts.
FEWEST_NEW_USES, LEAST_NEW_SHARE, MISSED_USES = 5, 0.01, 10


def stock_rows(rows: int) -> int:
    """Return how many copies make a text a stock one, such as `no comment`, among so many rows."""
    return max(FEWEST_STOCK_COPIES, int(STOCK_SHARE * rows))


class Watched(Protocol):
    """What is needed here of a `Model`."""

    @property
    def labels(self) -> list[str]: ...
    @property
    def clean(self) -> str | None: ...
    @property
    def familiarity(self) -> KnownWords | Familiarity: ...
    @property
    def track_record(self) -> TrackRecord: ...
    @property
    def record(self) -> Record: ...
    def automation(self, precision: float) -> Automation: ...
    def learned_label_of(self, store: FeatureStore) -> np.ndarray: ...


@dataclass(frozen=True, eq=False)
class Drift:
    model: Watched
    shift: "Shift"
    new_words: list[str]
    examples: list[tuple[int, str]]  # Each with its row's number.

    def automation(self, precision: float) -> Automation:
        model = self.model
        return self.shift.automation(model.track_record, model.automation(precision), model.labels)

    def sentences(self, quoting: bool) -> list[str]:
        shift, sentences = self.shift, ["These texts are unlike the training data."]
        if shift.shares:
            names = list(short_names(self.model.labels, LABEL_CHARACTERS).values())
            changes = [
                f"{names[place]!r} from {before:.0%} to about {after:.0%}"
                for place, (before, after) in list(shift.shares.items())[:SHOWN_LABELS]
            ]
            more = len(shift.shares) - len(changes)
            sentences.append(f"- Shares have changed: {'; '.join(changes)}{f'; and {more:,} more' if more else ''}.")
        if shift.unfamiliar:
            before, after = shift.unfamiliar
            sentences.append(f"- {after:.0%} of them are unfamiliar, against {before:.0%} in training.")
        if shift.accuracy:
            before, after = shift.accuracy
            sentences.append(f"- Expect accuracy to fall from {before:.0%} to about {after:.0%}, or lower.")
        if quoting and self.new_words:
            sentences.append(f"- Words that were rare or absent in training: {listing(self.new_words)}.")
        if quoting:
            sentences += [f"- For example, row {number:,}: {text}" for number, text in self.examples]
        return sentences

    def to_dict(self) -> dict[str, Any]:
        def named(change: tuple[float, float] | None) -> dict[str, float] | None:
            return None if change is None else {"training": change[0], "now": change[1]}

        return {
            "shares": {self.model.labels[place]: named(change) for place, change in self.shift.shares.items()},
            "unfamiliar": named(self.shift.unfamiliar),
            "accuracy": named(self.shift.accuracy),
            "new_words": self.new_words,
            "examples": [{"row": number, "text": text} for number, text in self.examples],
        }


class _KeptRows(NamedTuple):
    draws: np.ndarray  # The rows with the lowest are kept.
    numbers: np.ndarray
    decided: np.ndarray
    sureness: np.ndarray
    texts: np.ndarray  # With a second column for pairs.


class DriftWatch:
    """Keeps an even sample of the rows that pass, with the model's answers."""

    def __init__(self, model: Watched) -> None:
        self.model = model
        self._chance = np.random.default_rng(0)
        self._kept: _KeptRows | None = None
        self._highest_draw = 1.0  # That can still be among the lowest.

    def add(self, inputs: Inputs, numbers: np.ndarray, decisions: Decisions) -> None:
        draws = self._chance.random(len(inputs))
        rows = np.flatnonzero((draws <= self._highest_draw) & decisions.has_answer)
        rows = np.sort(rows[np.argsort(draws[rows])[:WATCHED_ROWS]])
        if not len(rows) or not self.model.track_record.worth:
            return
        taken = inputs.take(rows)
        columns = [taken.texts] if taken.pairs is None else [taken.texts, taken.pairs]
        texts = np.array([[text[:KEPT_CHARACTERS] for text in column] for column in columns], object).T
        new = _KeptRows(draws[rows], numbers[rows], decisions.decided[rows], decisions.sureness[rows], texts)
        if self._kept:
            new = _KeptRows(*map(np.concatenate, zip(self._kept, new, strict=True)))
        if len(new.draws) > WATCHED_ROWS:
            self._highest_draw = np.partition(new.draws, WATCHED_ROWS - 1)[WATCHED_ROWS - 1]
            new = _KeptRows(*(column[new.draws <= self._highest_draw] for column in new))
        self._kept = new

    def drift(self) -> Drift | None:
        kept, model = self._kept, self.model
        # Most files are cleared at once, without finding out which of their texts are copies.
        if kept is None or self._screening(kept, len(kept.draws)) is None:
            return None
        store = FeatureStore(Inputs(*kept.texts.T.tolist()).cleaned(model.clean))
        # The model's one answer for a stock text says little about the shares, however often it comes.
        rows = _with_few_copies(bags(store), stock_rows(len(store)))
        kept, store = _KeptRows(*(column[rows] for column in kept)), store.take(rows)
        _, different = np.unique(bags(store), return_index=True)
        screening = self._screening(kept, len(different))
        if screening is None:
            return None
        from tellwhich.evaluation.shares.shift import shift_of  # It takes longer to import than to screen a file.

        counts = np.array([model.record.class_counts.get(label, 0) for label in model.labels])
        shares = counts / max(1, model.record.rows)
        trained_share = float(model.learned_label_of(store).mean())
        shift = shift_of(model.track_record, shares, screening, kept.decided, kept.sureness, trained_share)
        if not shift.is_notable:
            return None
        texts = store.inputs.joined()
        words = [set(spoken_words(texts[row][:SEARCHED_CHARACTERS])) for row in different]
        new_words = self._new_words(words)
        novelty = np.array([len(own.intersection(new_words)) for own in words])
        shown = different[_most_telling(kept, shift, different, novelty)[:SHOWN_EXAMPLES]]
        examples = [(int(kept.numbers[row]), store.inputs.quoted(row, SHOWN_CHARACTERS)) for row in shown]
        return Drift(model, shift, new_words, examples)

    def _screening(self, kept: _KeptRows, different_texts: int) -> Screening | None:
        """Return it only if it finds something."""
        model = self.model
        found = screened(model.track_record, len(model.labels), kept.decided, kept.sureness, different_texts)
        return found if found and found.finds_something else None

    def _new_words(self, words_of_texts: list[set[str]]) -> list[str]:
        uses = Counter(word for words in words_of_texts for word in sorted(words))
        least_share = max(LEAST_NEW_SHARE, MISSED_USES / max(1, self.model.record.rows))
        fewest = max(FEWEST_NEW_USES, least_share * len(words_of_texts))
        common = [word for word, count in uses.most_common() if count >= fewest and word.isalpha() and len(word) > 1]
        if not common:
            return []
        keyed = plain_keys(FeatureStore.of_texts(common))
        lengths, keys = np.concatenate([own.lengths for own in keyed]), np.concatenate([own.keys for own in keyed])
        familiarity = self.model.familiarity
        was_common = np.isin(keys, familiarity.keys[familiarity.credits >= 1])
        known = np.bincount(np.repeat(np.arange(len(common)), lengths), was_common, len(common))
        return [word for word, is_known in zip(common, known, strict=True) if not is_known][:SHOWN_WORDS]


def _with_few_copies(keys: np.ndarray, most_copies: int) -> np.ndarray:
    """Return the rows, with only the first so many of each key."""
    order = np.argsort(keys, kind="stable")
    earlier_copies = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return np.sort(order[earlier_copies < most_copies])


def _most_telling(kept: _KeptRows, shift: "Shift", rows: np.ndarray, novelty: np.ndarray) -> np.ndarray:
    """Put first the rows with new words; then the surest of a label that has grown, or else the least sure."""
    decided, order = kept.decided[rows], kept.sureness[rows]
    grown = [place for place, (before, after) in shift.shares.items() if after > before]
    if grown and not shift.unfamiliar:
        has_label = decided[:, grown[0]] if decided.ndim == 2 else decided == grown[0]
        order = -order * has_label
    return np.lexsort([order, -novelty])


def drift_in(model: Watched, inputs: Inputs, decisions: Decisions) -> Drift | None:
    """As `DriftWatch`, for rows that are all at hand, and of which some may have no text."""
    watch = DriftWatch(model)
    has_answer = decisions.has_answer & ~inputs.blank_rows()
    watch.add(inputs, np.arange(len(inputs)) + 1, replace(decisions, has_answer=has_answer))
    return watch.drift()
