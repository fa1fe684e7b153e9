"""A vector for the meaning of each text, worked out in the background and in the order of the draw."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from tellwhich.base.errors import InputError
from tellwhich.features.encoder.embedding_cache import run_cached
from tellwhich.features.encoder.frozen import Encoder, load_encoder
from tellwhich.features.encoder.language import matching_encoders
from tellwhich.teaching.matching import View

MOST_TEXTS = 100_000  # Their vectors take 150 MB, and a few minutes if the texts are short.
CACHED_TEXTS = 10_000  # So many are at hand after a restart. All would crowd everything else out of the cache.
MOST_TOKENS = 128  # Of a longer text, both ends are read.
# About half a second's work. Far fewer texts would leave the encoder few of equal length to take together.
BATCH_CHARACTERS, CHARACTERS_READ = 20_000, 5 * MOST_TOKENS


@dataclass(frozen=True, eq=False)
class _Store:
    encoder: Encoder
    vectors: np.ndarray  # A row for each text. The system gives memory only to the rows that are written.

    def embedded(self, texts: Sequence[str], keeps: bool = False) -> np.ndarray:
        tokens = self.encoder.subwords.tokens(texts, min(MOST_TOKENS, self.encoder.most_tokens))
        return (run_cached(self.encoder, tokens) if keeps else self.encoder.run(tokens))[:, -1]


class Meanings:
    def __init__(self, texts: Sequence[str], encoder: str | None) -> None:
        self.texts = texts
        self.named_encoder = encoder
        self.wanted = min(len(texts), MOST_TEXTS)
        self.done = 0  # So many of the first texts have their vectors.
        self.failure = ""  # Why none ever will.
        self._stores: list[_Store] = []
        self._is_done = np.zeros(len(texts), bool)

    def work(self, may_go_on: Callable[[], bool]) -> None:
        """Load the encoders, and embed a batch for as long as `may_go_on` says."""
        try:
            encoders = list(map(load_encoder, matching_encoders(self.named_encoder, self.texts)))
        except InputError as error:
            self.failure = error.cause
            return
        self._stores = [_Store(own, np.zeros((len(self.texts), own.transformer.width), np.float16)) for own in encoders]
        while self.done < self.wanted and may_go_on():
            end = self._end_of_batch()
            self._embed(np.arange(self.done, end))
            self.done = end

    def views(self, places: np.ndarray) -> list[View]:
        """Return each encoder's vectors for these texts. Any that the work has yet to reach are embedded now."""
        self._embed(places)
        return [View(store.encoder, store.vectors[places].astype(np.float32)) for store in self._stores]

    def for_search(self, query: str) -> tuple[np.ndarray, np.ndarray]:
        """Return the query's vector and those of the texts so far, from the last encoder, which is best at topics."""
        store = self._stores[-1]
        return store.embedded([query])[0], store.vectors[: self.done]

    def _end_of_batch(self) -> int:
        end, characters = self.done, 0
        while end < self.wanted and characters < BATCH_CHARACTERS:
            characters += min(len(self.texts[end]), CHARACTERS_READ)
            end += 1
        return end

    def _embed(self, places: np.ndarray) -> None:
        """Two threads may embed one text at once. Both write the same vector, so neither waits for the other."""
        lacking = places[~self._is_done[places]]
        if not len(lacking):
            return
        texts = [self.texts[place] for place in lacking.tolist()]
        for store in self._stores:
            store.vectors[lacking] = store.embedded(texts, keeps=self.done < CACHED_TEXTS)
        self._is_done[lacking] = True
