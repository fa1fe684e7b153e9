"""A frozen pretrained encoder: texts in, pooled layers out."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from tellwhich.base.threads import in_threads
from tellwhich.features.encoder.checkpoint import Checkpoint, find_checkpoint
from tellwhich.features.encoder.runtime import equal_length_batches, open_session
from tellwhich.features.encoder.subwords import Subwords
from tellwhich.features.encoder.transformer import Transformer

POOLED_QUARTERS = (2, 3, 4)  # How far up the network the pooled layers are.


@dataclass(frozen=True, eq=False)
class Encoder:
    name: str
    subwords: Subwords
    transformer: Transformer
    pooling: str
    layers: tuple[int, ...]  # Those that are pooled: the middle one, the one three quarters up, and the last.
    stated_tokens: int = 0  # The most that its checkpoint says to read, if it says.

    @cached_property
    def _session(self) -> Any:
        return open_session(self.transformer.graph(self.layers, self.pooling))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_session"}

    @cached_property
    def identity(self) -> bytes:
        """A hash of all that decides the embedding of a list of tokens."""
        network = self.transformer
        shape = (self.pooling, self.layers, network.heads, network.activation, network.epsilon)
        digest = hashlib.sha256(repr(shape).encode())
        for name in sorted(network.weights):
            digest.update(np.ascontiguousarray(network.weights[name]).data)
        return digest.digest()

    @property
    def most_tokens(self) -> int:
        return self.transformer.most_tokens

    def run(self, tokens: list[list[int]]) -> np.ndarray:
        """Return an array of shape (texts, layers, width)."""
        session = self._session  # Opened here, so that the threads share one.
        embeddings = np.empty((len(tokens), len(self.layers), self.transformer.width), np.float32)

        def run_batch(places: list[int]) -> None:
            batch = np.array([tokens[place] for place in places])
            (pooled,) = session.run(None, {"input": self.transformer.graph_input(batch)})
            embeddings[places] = pooled

        in_threads(run_batch, equal_length_batches(tokens))
        return embeddings

    def embed(self, texts: Sequence[str], max_tokens: int) -> np.ndarray:
        """As `run`, from texts. A repeated text is embedded once."""
        distinct = list(dict.fromkeys(texts))
        embeddings = self.run(self.subwords.tokens(distinct, max_tokens))
        place_of = {text: place for place, text in enumerate(distinct)}
        return embeddings[[place_of[text] for text in texts]]


def load_encoder(name: str, pooling: str = "auto", quantise: bool = True) -> Encoder:
    checkpoint = find_checkpoint(name)
    if pooling == "auto":
        pooling = checkpoint.sentence.pooling(checkpoint.name, checkpoint.prefix)
    return _built(checkpoint, pooling, quantise)


@lru_cache(maxsize=3)  # As many as one contest enters.
def _built(checkpoint: Checkpoint, pooling: str, quantise: bool) -> Encoder:
    transformer = Transformer.load(checkpoint, quantise)
    layers = {max(1, transformer.layers * quarters // 4) for quarters in POOLED_QUARTERS}
    stated_tokens = min(checkpoint.sentence.max_tokens, transformer.most_tokens)
    return Encoder(checkpoint.name, checkpoint.subwords(), transformer, pooling, tuple(sorted(layers)), stated_tokens)
