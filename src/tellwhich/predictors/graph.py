"""An ONNX graph on token ids: a sequence model or a fine-tuned transformer."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tellwhich.base.threads import MOST_THREADS, in_threads
from tellwhich.data.inputs import Inputs
from tellwhich.features.encoder.runtime import equal_length_batches, open_session
from tellwhich.features.encoder.subwords import Subwords
from tellwhich.features.side.columns import SideFeatures
from tellwhich.features.store import FeatureStore
from tellwhich.features.word_vectors.vectors import WordIndex

Sequences = list[tuple[list[int], list[int]]]  # For each row, its token ids and their types.
BATCH_TOKENS = 512
STANDARD_DOMAINS = ("", "ai.onnx")


def lengths_of(sequences: Sequences) -> np.ndarray:
    return np.array([len(ids) for ids, _ in sequences])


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
        batch = [sequences[place] for place in places]
        batch_ids = np.array([ids for ids, _ in batch], np.int64)
        batch_types = np.array([types for _, types in batch], np.int64)
        return run({"ids": batch_ids, "types": batch_types, "side": side[places]})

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
            reads_a_file = isinstance(part, onnx.TensorProto) and (part.external_data or part.data_location)
            is_custom_operator = isinstance(part, onnx.NodeProto) and part.domain not in STANDARD_DOMAINS
            if reads_a_file or is_custom_operator:
                raise ValueError("a graph may hold only standard operators and its own weights")

    @cached_property
    def _session(self) -> Any:
        return open_session(self.graph)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_session"}

    def scores(self, store: FeatureStore) -> np.ndarray:
        session = self._session
        names = [given.name for given in session.get_inputs()]  # An exporter drops inputs that go unused.

        def run(arrays: dict[str, np.ndarray]) -> np.ndarray:
            outputs = session.run(None, {name: arrays[name] for name in names})
            return outputs[0]

        sequences = self.tokens.sequences(store.inputs)
        return scores_in_batches(run, sequences, self.side.matrix(store), BATCH_TOKENS, MOST_THREADS)


def _messages(message: Any) -> Iterator[Any]:
    """Yield a protocol buffer message and every one inside it."""
    yield message
    for field in message.DESCRIPTOR.fields:
        if field.message_type is None:
            continue
        value = getattr(message, field.name)
        is_repeated = not hasattr(value, "DESCRIPTOR")
        if is_repeated:
            for inner in value:
                yield from _messages(inner)
        elif message.HasField(field.name):
            yield from _messages(value)
