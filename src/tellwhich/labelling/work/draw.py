"""The random draw, which goes through the reserved texts in their order. Only its answers may test a model."""

from dataclasses import dataclass

import numpy as np

from tellwhich.data.origins import Origin
from tellwhich.labelling.work.coding import Coding, Way

# The sample may pass over so many texts that nobody has answered yet: those on show in other tabs, and a few new rows.
PASSED_TEXTS, PASSED_TEXTS_PER_ANSWER = 2, 0.05
# The draw asks about a label that may not have been read, or that may have followed a suggestion.
WAITING_WAYS = (Way.OPEN, Way.SEARCHED, Way.GIVEN_AS_PICKED)


@dataclass(frozen=True, eq=False)
class Draw:
    """Each array holds the places of texts."""

    sample: np.ndarray  # Those that have had their turn, and have a label. One that the input gave counts too.
    skipped: int  # How many others have had their turn.
    waiting: np.ndarray  # Those still to be asked about, in turn.
    gaps: np.ndarray  # Those of them that stand among texts that are answered.
    held_back: int  # How many answers would be in the sample but for those.

    @classmethod
    def of(cls, coding: Coding) -> "Draw":
        reserved = slice(coding.texts.reserved)
        ways = coding.ways[reserved]
        is_read = ways == Way.READ
        is_answered = is_read | (ways == Way.GIVEN)
        is_waiting = np.isin(ways, WAITING_WAYS) & ~coding.is_skipped[reserved]

        # A text that a search labelled, or whose class was removed, is waiting because of what it says. To pass over
        # even a few of those could leave a whole class out of the sample.
        may_not_be_passed = is_waiting & coding.was_answered[reserved]
        may_be_passed = PASSED_TEXTS + PASSED_TEXTS_PER_ANSWER * is_read.cumsum()
        is_fair_so_far = (may_not_be_passed.cumsum() == 0) & (is_waiting.cumsum() <= may_be_passed)
        end = _after_last(is_answered & is_fair_so_far)

        mostly_read_end = _after_last(is_read & (is_read.cumsum() > is_waiting.cumsum()))
        return cls(
            sample=np.flatnonzero(is_answered[:end]),
            skipped=int(np.count_nonzero(coding.is_skipped[:end])),
            waiting=np.flatnonzero(is_waiting),
            gaps=np.flatnonzero(is_waiting[:mostly_read_end]),
            held_back=int(np.count_nonzero(is_read[end:mostly_read_end])),
        )


def _after_last(marks: np.ndarray) -> int:
    return int(np.flatnonzero(marks).max(initial=-1)) + 1


def origins_of_texts(coding: Coding) -> np.ndarray:
    origins = np.where(coding.is_labelled, Origin.PICKED, Origin.UNLABELLED)
    origins[Draw.of(coding).sample] = Origin.RANDOM
    return origins
