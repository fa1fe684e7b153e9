"""The random draw, which goes through the reserved texts in their order. Only its answers may test a model."""

from dataclasses import dataclass

import numpy as np

from tellwhich.data.origins import Origin
from tellwhich.labelling.work.coding import Coding, Way

# An answer counts as drawn while nearly all the texts before it have had their turn. A few may still be on show in
# other tabs. More than that, as when a class is removed or the file grows, would leave a sample with a slant.
MOST_GAPS, MOST_GAPS_PER_ANSWER = 2, 0.05


@dataclass(frozen=True, eq=False)
class Draw:
    sample: np.ndarray  # The places of the texts that were drawn and labelled.
    skipped: int  # How many others were drawn and skipped.
    # Those still to be asked, in turn. Among them are any that a search labelled: without those the sample would be
    # slanted, and nobody has read them one by one.
    waiting: np.ndarray

    @classmethod
    def of(cls, coding: Coding) -> "Draw":
        ways = coding.ways[: coding.texts.reserved]
        is_answered = ways == Way.ALONE
        is_waiting = (ways == Way.OPEN) | (ways == Way.AMONG_MANY)
        has_few_gaps = is_waiting.cumsum() <= MOST_GAPS + MOST_GAPS_PER_ANSWER * is_answered.cumsum()
        end = np.flatnonzero(is_answered & has_few_gaps).max(initial=-1) + 1
        skipped = int(np.count_nonzero(ways[:end] == Way.SKIPPED))
        return cls(np.flatnonzero(is_answered[:end]), skipped, np.flatnonzero(is_waiting))


def origins_of_texts(coding: Coding) -> np.ndarray:
    origins = np.where(coding.is_labelled, Origin.PICKED, Origin.UNLABELLED)
    origins[coding.ways == Way.GIVEN] = Origin.RANDOM
    origins[Draw.of(coding).sample] = Origin.RANDOM
    return origins
