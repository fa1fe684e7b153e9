"""An ONNX graph on token ids: a sequence model or a fine-tuned transformer."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tellwhich.base.threads import in_threads
from tellwhich.data.inputs import Inputs
from tellwhich.features.encoder.runtime import equal_length_batches, open_session
from tellwhich.features.encoder.subwords import Subwords
from tellwhich.features.side.columns import SideFeatures
from tellwhich.features.store import FeatureStore
from tellwhich.features.word_vectors.vectors import WordIndex

Sequences = list[tuple[list[int], list[int]]]


@dataclass(frozen=True, eq=False)
class Tokens:
    """How inputs become token ids, each with a type that tells a pair's second text from its first."""

    source: WordIndex | Subwords
    max_tokens: int

    def sequences(self, inputs: Inputs) -> Sequences:
        if inputs.pairs is not None:
            return self.source.pair_tokens(inputs.texts, inputs.pairs, self.max_tokens)
        return [(ids, [0] * len(ids)) for ids in self.source.tokens(inputs.texts, self.max_tokens)]


def scores_in_batches(
    run: Callable[[dict[str, np.ndarray]], np.ndarray],
    sequences: Sequences,
    side: np.ndarray,
    batch_tokens: int,
    threads: int,
) -> np.ndarray:
    """Call `run` on unpadded batches of `ids`, `types` and `side`, and put the scores back in order."""

    def run_batch(places: list[int]) -> np.ndarray:
        ids, types = (np.array([sequences[place][part] for place in places], np.int64) for part in (0, 1))
        return run({"ids": ids, "types": types, "side": side[places]})

    batches = equal_length_batches([ids for ids, _ in sequences], batch_tokens)
    scores = np.concatenate(in_threads(run_batch, batches, threads))
    return scores[np.argsort(np.concatenate(batches))]


@dataclass(frozen=True, eq=False)
class Graph:
    graph: bytes
    tokens: Tokens
    side: SideFeatures
    cost: int

    def __post_init__(self) -> None:
        import onnx

        for part in _messages(onnx.load_from_string(self.graph)):
            outside = isinstance(part, onnx.TensorProto) and (part.external_data or part.data_location)
            if outside or (isinstance(part, onnx.NodeProto) and part.domain not in ("", "ai.onnx")):
                raise ValueError("a graph may hold only standard operators and its own weights")

    @cached_property
    def _session(self) -> Any:
        return open_session(self.graph)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_session"}

    def scores(self, store: FeatureStore) -> np.ndarray:
        session = self._session
        names = [given.name for given in session.get_inputs()]  # An exporter drops inputs that go unused.

        def run(feed: dict[str, np.ndarray]) -> np.ndarray:
            return session.run(None, {name: feed[name] for name in names})[0]

        return scores_in_batches(run, self.tokens.sequences(store.inputs), self.side.matrix(store), 512, 64)


def _messages(message: Any) -> Iterator[Any]:
    """Yield a protocol buffer message and every one inside it."""
    yield message
    for field in message.DESCRIPTOR.fields:
        if field.message_type is not None:
            value = getattr(message, field.name)
            repeated = not hasattr(value, "DESCRIPTOR")
            for inner in value if repeated else [value] * message.HasField(field.name):
                yield from _messages(inner)
