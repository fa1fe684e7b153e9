"""Telling texts that are unlike anything in training: gibberish, another language, nothing at all."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tellwhich.data.inputs import Inputs
from tellwhich.features import kernel
from tellwhich.features.ngrams import Ngrams, count_ngrams, slots_for

_WORDS = Ngrams((1, 1))
SAMPLE_CHARACTERS = 1_000_000


@dataclass(frozen=True, eq=False)
class Familiarity:
    """A text's familiarity is the mean credit of its distinct words: 0 for a new word, up to 1 for a common one."""

    keys: np.ndarray
    credits: np.ndarray
    cut: float

    def __post_init__(self) -> None:
        if self.keys.dtype != np.uint32 or self.keys.ndim != 1 or self.credits.shape != self.keys.shape:
            raise ValueError("familiarity needs one credit for each 32-bit key")

    @classmethod
    def fit(cls, inputs: Inputs, distinct_rows: np.ndarray) -> "Familiarity":
        """Learn from distinct rows, and set the cut well below where nearly all of them would fall if unseen."""
        step = sum(map(len, inputs.texts + (inputs.pairs or []))) // SAMPLE_CHARACTERS + 1
        rows = distinct_rows[:: min(step, len(distinct_rows) // 2000 + 1)]
        counts = count_ngrams(inputs if len(rows) == len(inputs) else inputs.take(rows), _WORDS)
        common = np.log1p(max(1, len(rows) / 500))
        credits, unseen = (np.minimum(1, np.log1p(counts.frequencies - own) / common) for own in (0, 1))
        means = _row_means(unseen[counts.columns], np.diff(counts.starts))
        low = float(np.partition(means, len(means) // 100)[len(means) // 100])
        # Where training texts often have no word in common, only an empty text is out of the ordinary.
        return cls(counts.keys, credits.astype(np.float16), min(0.6, 0.85 * low))

    @cached_property
    def _slots(self) -> np.ndarray:
        return kernel.index_keys(self.keys, slots_for(len(self.keys)))

    @cached_property
    def _credits(self) -> np.ndarray:
        return np.concatenate([[0], self.credits]).astype(np.float32)

    def unfamiliar(self, inputs: Inputs) -> np.ndarray:
        found = []
        for lengths, keys, _ in _WORDS.keys_of(inputs):
            kernel.look_up(keys, self._slots)
            found.append((lengths == 0) | (_row_means(self._credits[keys], lengths) < self.cut))
        return np.concatenate(found)


def _row_means(values: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    rows = np.repeat(np.arange(len(lengths)), lengths)
    return np.bincount(rows, values, len(lengths)) / np.maximum(1, lengths)
