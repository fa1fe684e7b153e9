"""Texts laid end to end as UTF-8, which is what the kernel reads."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from tellwhich.base.normalising import normalised
from tellwhich.base.threads import in_threads, thread_count
from tellwhich.features.ngrams import kernel
from tellwhich.features.ngrams.characters import character_table
from tellwhich.features.ngrams.words import words
from tellwhich.features.store import FeatureStore, stored

T = TypeVar("T")
SMALLEST_PART, LARGEST_PART = 20_000, 500_000  # In characters.
MEASURED_ROWS = 64


def encode(text: str) -> bytes:
    return normalised(text).encode(errors="replace")


def in_parts(store: FeatureStore, function: Callable[[bytes, np.ndarray], T]) -> list[T]:
    """Call `function` on the data and offsets of successive runs of texts: text i is data[offsets[i]:offsets[i + 1]].

    Each thread packs its own run, so that packing overlaps the others' work and leaves the bytes in its own cache.
    """
    pairs = store.inputs.pairs
    rows: list[Any] = store.inputs.texts if pairs is None else _encoded_pairs(store)

    def run(part: list[Any]) -> T:
        if pairs is None and all(map(str.isascii, part)):
            data = "".join(part).encode()
        else:
            part = _encode_all(part) if pairs is None else part
            data = b"".join(part)
        offsets = np.zeros(len(part) + 1, np.int64)
        np.fromiter(map(len, part), np.int64, len(part)).cumsum(out=offsets[1:])
        return function(data, offsets)

    sample = rows[:: len(rows) // MEASURED_ROWS + 1]
    size = sum(map(len, sample)) * len(rows) // max(1, len(sample))
    if size < 2 * SMALLEST_PART:
        return [run(rows)]
    threads = min(thread_count(), size // SMALLEST_PART)
    turns = max(min(3, size // (threads * SMALLEST_PART)), size // (threads * LARGEST_PART))
    step = -(-len(rows) // (threads * turns))
    return in_threads(run, [rows[start : start + step] for start in range(0, len(rows), step)])


def _encode_all(texts: list[str]) -> list[bytes]:
    try:
        return list(map(str.encode, map(normalised, texts)))
    except UnicodeEncodeError:  # Half of a surrogate pair, which the quick way cannot replace.
        return list(map(encode, texts))


@stored
def _encoded_pairs(store: FeatureStore) -> list[bytes]:
    return list(map(_encode_pair, store.inputs.texts, store.inputs.pairs or ()))


def _encode_pair(first: str, second: str) -> bytes:
    """Return five fields: each text, the words that only the first has, that only the second has, and that both do."""
    a, b = dict.fromkeys(words(first)), dict.fromkeys(words(second))
    parts = ([w for w in a if w not in b], [w for w in b if w not in a], [w for w in a if w in b])
    return bytes([kernel.FIELD_BREAK]).join(map(encode, (first, second, *map(" ".join, parts))))


@stored
def fingerprints(store: FeatureStore) -> np.ndarray:
    """Return a number per row that is equal for texts that differ only in case, spacing and punctuation."""
    texts, pairs = store.inputs.texts, store.inputs.pairs
    if pairs is not None:
        return fingerprints(FeatureStore.of_texts(texts)) * kernel.GOLDEN + fingerprints(FeatureStore.of_texts(pairs))
    table = character_table()
    return np.concatenate(in_parts(store, lambda data, offsets: kernel.fingerprint_texts(data, offsets, table)))
