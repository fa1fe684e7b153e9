"""Texts laid end to end as UTF-8, which is what the kernel reads."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import TypeVar
from unicodedata import normalize

import numpy as np

from tellwhich.data.inputs import Inputs
from tellwhich.features import kernel
from tellwhich.features.characters import character_table
from tellwhich.features.words import words
from tellwhich.machine import in_threads, thread_count

T = TypeVar("T")
SMALLEST_PART_BYTES, LARGEST_PART_BYTES = 20_000, 2_000_000


@dataclass(frozen=True)
class Packed:
    data: bytes
    offsets: np.ndarray  # Text i is data[offsets[i]:offsets[i + 1]].

    @classmethod
    def of(cls, encoded: list[bytes]) -> "Packed":
        offsets = np.zeros(len(encoded) + 1, np.int64)
        np.cumsum(np.fromiter(map(len, encoded), np.int64, len(encoded)), out=offsets[1:])
        return cls(b"".join(encoded), offsets)

    def in_parts(self, function: Callable[[np.ndarray], T]) -> list[T]:
        """Call `function` on the offsets of successive runs of texts, in threads where that pays."""
        if len(self.data) < 2 * SMALLEST_PART_BYTES:
            return [function(self.offsets)]
        parts = max(
            min(3 * thread_count(), len(self.data) // SMALLEST_PART_BYTES), len(self.data) // LARGEST_PART_BYTES
        )
        inner = np.searchsorted(self.offsets, np.arange(1, parts) * (len(self.data) // parts))
        edges = sorted({0, *inner.tolist(), len(self.offsets) - 1})
        return in_threads(function, [self.offsets[low : high + 1] for low, high in pairwise(edges)])


def encode(text: str) -> bytes:
    return normalize("NFC", text).encode(errors="replace")


def packed(inputs: Inputs) -> Packed:
    def pack() -> Packed:
        if inputs.pairs is not None:
            return Packed.of(list(map(_encode_pair, inputs.texts, inputs.pairs)))
        try:
            return Packed.of(list(map(str.encode, map(partial(normalize, "NFC"), inputs.texts))))
        except UnicodeEncodeError:  # Half of a surrogate pair, which the quick way cannot replace.
            return Packed.of(list(map(encode, inputs.texts)))

    return inputs.derived("packed", pack)


def _encode_pair(first: str, second: str) -> bytes:
    """Return five fields: each text, the words that only the first has, that only the second has, and that both do."""
    a, b = dict.fromkeys(words(first)), dict.fromkeys(words(second))
    parts = ([w for w in a if w not in b], [w for w in b if w not in a], [w for w in a if w in b])
    return bytes([kernel.FIELD_BREAK]).join(map(encode, (first, second, *map(" ".join, parts))))


def fingerprints(inputs: Inputs) -> np.ndarray:
    """Return a number per row that is equal for texts that differ only in case, spacing and punctuation."""

    def compute() -> np.ndarray:
        if inputs.pairs is not None:
            return fingerprints(Inputs(inputs.texts)) * kernel.GOLDEN + fingerprints(Inputs(inputs.pairs))
        texts, table = packed(inputs), character_table()
        return np.concatenate(texts.in_parts(lambda offsets: kernel.fingerprint_texts(texts.data, offsets, table)))

    return inputs.derived("fingerprints", compute)
