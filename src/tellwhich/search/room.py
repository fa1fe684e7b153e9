"""`--max-size`: how much of a model file is left for the members, and keeping candidates within that."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np

from tellwhich.base.deadline import Skipped
from tellwhich.base.display import megabytes
from tellwhich.base.errors import InputError
from tellwhich.base.settings import with_settings
from tellwhich.data.dataset import Dataset
from tellwhich.evaluation import review
from tellwhich.families.ngram import NgramFamily
from tellwhich.families.protocol import Job
from tellwhich.features.ngrams.packing import packed_store
from tellwhich.features.ngrams.weighting import most_columns
from tellwhich.features.similarity.familiarity import KnownWords
from tellwhich.model.archive import stored_bytes
from tellwhich.model.seen import SeenWords
from tellwhich.predictors import Predictor
from tellwhich.search.lineup import Candidate
from tellwhich.search.options import Options

BYTES_PER_NGRAM, BYTES_PER_WEIGHT = 8, 2
BYTES_PER_SIDE_WEIGHT, BYTES_PER_SIDE_NAME = 8, 30  # At most; and about.
NGRAM_BYTES_BESIDE_ENCODER = 500_000  # With less, an encoder is taken not to fit.
FEWEST_NGRAMS = 100  # A model with no room for so many would be of no use.
# The manifest and the zip's own entries, with each candidate's settings and each class's name, count and biases.
ACCOUNT_BYTES, ACCOUNT_BYTES_PER_CLASS = 10_000, 100
RECORD_BYTES_PER_ROW = 13  # A held-out prediction's confidence, class, true class and whether they agree.
CHECKED_BYTES_PER_ROW = 4
LINEAR_SLACK_BYTES = 3000  # For what a linear member holds beside its n-grams.


@dataclass(frozen=True)
class Room:
    most_bytes: float = math.inf  # Of the whole file.
    reserved_bytes: float = 0  # For all but the members.
    beside: tuple[object, ...] = ()  # What else is in the file. An encoder that it has too is stored once.

    @classmethod
    def of(cls, data: Dataset, options: Options) -> "Room":
        """Raise an `InputError` if there is no room for even a small member."""
        if math.isinf(options.most_bytes):
            return cls()
        room = cls(options.most_bytes, _bytes_beside_members(data) + options.reserved_bytes, options.beside)
        least_bytes = LINEAR_SLACK_BYTES + FEWEST_NGRAMS * bytes_per_ngram(len(data.classes))
        if not room.holds([], least_bytes):
            raise too_large(room.file_bytes([]) + least_bytes, options.most_bytes)
        return room

    def file_bytes(self, members: Sequence[Predictor]) -> float:
        return self.reserved_bytes + stored_bytes([*self.beside, *members])

    def holds(self, members: Sequence[Predictor], more_bytes: int = 0) -> bool:
        return math.isinf(self.most_bytes) or self.file_bytes(members) + more_bytes <= self.most_bytes

    def added_by(self, encoder_bytes: int) -> int:
        """An encoder may take no room at all, if another label column has it. The blend checks that in the end."""
        return 0 if encoder_bytes <= stored_bytes(self.beside) else encoder_bytes

    def may_hold(self, members: Sequence[Predictor], encoder_bytes: int) -> bool:
        return self.holds(members, self.added_by(encoder_bytes))

    def encoders_that_fit(self, added_bytes: Sequence[int]) -> int:
        """Return how many of the first encoders, which each add so much, leave room for some n-grams."""
        totals = accumulate(added_bytes)
        return sum(not total or self.holds([], total + NGRAM_BYTES_BESIDE_ENCODER) for total in totals)

    def with_shrunk_ngrams(self, candidates: list[Candidate], job: Job, encoders: int) -> list[Candidate]:
        """Return the candidates, with each linear one cut down to fit beside up to so many of their encoders."""
        if math.isinf(self.most_bytes):
            return candidates
        sizes = dict.fromkeys(self.added_by(candidate.family.least_bytes) for candidate in candidates)
        added_bytes = list(filter(None, sizes))[:encoders]
        encoder_bytes = sum(added_bytes[: self.encoders_that_fit(added_bytes)])
        free_bytes = int(self.most_bytes - self.file_bytes([])) - encoder_bytes
        return [_shrunk(candidate, job, free_bytes) for candidate in candidates]


UNLIMITED = Room()


def _shrunk(candidate: Candidate, job: Job, free_bytes: int) -> Candidate:
    """Return a linear candidate with only as many of the commonest n-grams as fit."""
    family, outputs = candidate.family, job.outputs
    if not isinstance(family, NgramFamily) or not family.streams:
        return candidate
    side = family.side(job)
    side_columns = side.matrix(job.store.take(range(1))).shape[1]
    side_bytes = stored_bytes(side) + side_columns * (outputs * BYTES_PER_SIDE_WEIGHT + BYTES_PER_SIDE_NAME)
    fitting = max(FEWEST_NGRAMS, (free_bytes - side_bytes - LINEAR_SLACK_BYTES) // bytes_per_ngram(outputs))
    if fitting >= (family.top_k or most_columns(outputs)):
        return candidate
    select = family.select if family.top_k else "frequency"
    return replace(candidate, family=with_settings(family, {"top_k": fitting, "select": select}))


def bytes_per_ngram(outputs: int) -> int:
    return BYTES_PER_NGRAM + BYTES_PER_WEIGHT * outputs


def enough_megabytes(size_bytes: float) -> str:
    """Return a --max-size that would do."""
    return f"{math.ceil(size_bytes / 1e4) / 100:g}"


def no_room_for(size_bytes: int, remedy: str = "Raise --max-size, or choose another family.") -> Skipped:
    return Skipped(f"its {megabytes(size_bytes)} would take the model past --max-size", remedy)


def too_large(least_bytes: float, most_bytes: float) -> InputError:
    return InputError(
        f"This model needs room for {enough_megabytes(least_bytes)} MB, and --max-size is {most_bytes / 1e6:g} MB.",
        "Raise it. The smallest models are linear ones, such as --fast's, and fewer rows make them smaller still.",
    )


def _bytes_beside_members(data: Dataset) -> int:
    """Return the most that a model takes to recognise its rows and their words, and to record how it did."""
    rows, classes = data.account.rows_used, len(data.classes)
    known_bytes = 0
    for inputs in filter(len, (data.inputs, data.unlabelled_rows.inputs)):
        known_words, _ = KnownWords.fit(packed_store(inputs), np.arange(len(inputs)), np.zeros(classes))
        known_bytes += stored_bytes(known_words)
    label_bytes = 2 * math.ceil(classes / 8) if data.multi_label else 0
    record_bytes = min(rows, review.MOST_ROWS) * (RECORD_BYTES_PER_ROW + label_bytes)
    account_bytes = ACCOUNT_BYTES + ACCOUNT_BYTES_PER_CLASS * classes
    return SeenWords.most_bytes(rows) + CHECKED_BYTES_PER_ROW * len(data) + known_bytes + record_bytes + account_bytes
