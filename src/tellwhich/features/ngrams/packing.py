"""Texts laid end to end as UTF-8, which is what the kernel reads."""

import math
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from tellwhich.base.normalising import normalised
from tellwhich.base.threads import in_threads, thread_count
from tellwhich.data.inputs import Inputs
from tellwhich.data.texts import PackedTexts, packed_in_nfc
from tellwhich.features.ngrams import kernel
from tellwhich.features.ngrams.characters import character_table
from tellwhich.features.ngrams.words import words
from tellwhich.features.store import FeatureStore, stored

T = TypeVar("T")
SMALLEST_PART, LARGEST_PART = 20_000, 500_000  # In characters: worth waking a thread for, and still in its cache.
MEASURED_ROWS = 64  # Enough to tell about how long the texts are.
EVENING_TURNS = 3  # With several parts each, threads finish at about the same time.


def encode(text: str) -> bytes:
    return normalised(text).encode(errors="replace")


def in_parts(store: FeatureStore, function: Callable[[np.ndarray, np.ndarray], T]) -> list[T]:
    """Call `function` on the data and offsets of successive runs of the rows, as `PackedTexts` holds them.

    Of many texts, each thread packs its own run, which overlaps the others' work and leaves the bytes in its cache.
    """
    texts = store.inputs.texts if store.inputs.pairs is None else _pair_fields(store)

    def run(part: Sequence[str]) -> T:
        packed = packed_in_nfc(part)
        return function(packed.data, packed.offsets)

    size = _rough_size(texts)
    if size < 2 * SMALLEST_PART:
        return [run(texts)]
    if size < 2 * LARGEST_PART:  # Threads would lose more by taking turns at the interpreter lock than they gain.
        texts = packed_in_nfc(texts)
    threads = min(thread_count(), size // SMALLEST_PART)
    share = size // threads
    fewest_turns = share // LARGEST_PART
    turns = max(fewest_turns, min(EVENING_TURNS, share // SMALLEST_PART))
    step = math.ceil(len(texts) / (threads * turns))
    return in_threads(run, [texts[start : start + step] for start in range(0, len(texts), step)])


def _rough_size(texts: Sequence[str]) -> int:
    if isinstance(texts, PackedTexts):
        return len(texts.data)
    measured = texts[:: len(texts) // MEASURED_ROWS + 1]
    return sum(map(len, measured)) * len(texts) // max(1, len(measured))


def packed_store(inputs: Inputs) -> FeatureStore:
    """Return a store for texts that the kernel will read several times, and that are therefore packed at the outset."""
    return FeatureStore(inputs if inputs.pairs is not None else inputs.reworded(packed_in_nfc(inputs.texts), None))


@stored
def _pair_fields(store: FeatureStore) -> PackedTexts:
    """These are for the kernel alone. The breaks between fields make them no UTF-8."""
    return PackedTexts.of_bytes(list(map(_encode_pair, store.inputs.texts, store.inputs.pairs or ())), known_nfc=True)


def _encode_pair(first: str, second: str) -> bytes:
    """Return five fields: each text, the words that only the first has, that only the second has, and that both do."""
    in_first, in_second = dict.fromkeys(words(first)), dict.fromkeys(words(second))
    only_first = " ".join(word for word in in_first if word not in in_second)
    only_second = " ".join(word for word in in_second if word not in in_first)
    in_both = " ".join(word for word in in_first if word in in_second)
    return bytes([kernel.FIELD_BREAK]).join(map(encode, (first, second, only_first, only_second, in_both)))


@stored
def fingerprints(store: FeatureStore) -> np.ndarray:
    """Return a number per row that is equal for texts that differ only in case, spacing and punctuation."""
    texts, pairs = store.inputs.texts, store.inputs.pairs
    if pairs is not None:
        return fingerprints(FeatureStore.of_texts(texts)) * kernel.GOLDEN + fingerprints(FeatureStore.of_texts(pairs))
    table = character_table()
    return np.concatenate(in_parts(store, lambda data, offsets: kernel.fingerprint_texts(data, offsets, table)))
