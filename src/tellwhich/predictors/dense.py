"""Heads on dense vectors: a stack of layers, or a kernel head."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tellwhich.features.encoder.frozen import Encoder
from tellwhich.features.side.columns import SideFeatures
from tellwhich.features.store import FeatureStore, stored
from tellwhich.features.word_vectors.vectors import WordVectors
from tellwhich.predictors import Predictor

ACTIVATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "relu": lambda values: np.maximum(values, 0),
    "tanh": np.tanh,
    "sigmoid": lambda values: 0.5 + 0.5 * np.tanh(values / 2),
    "identity": lambda values: values,
}
# As `paired` takes them. A file that names none was trained with these, so other weights must be passed in.
PAIR_WEIGHTS = (0.3, 0.7, 0.2)
LEAST_LENGTH = 1e-9  # So that a vector of zeros is not divided by zero.
LEAST_STEP = 1e-12  # Likewise for a row of zeros that is rounded.
HIGHEST_LEVEL = 127  # Of a signed byte.

Layer = tuple[str, np.ndarray, np.ndarray]  # The name of the activation before it, then its weights and its bias.


def unit_length(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), LEAST_LENGTH)


def paired(first: np.ndarray, second: np.ndarray, weights: tuple[float, float, float]) -> np.ndarray:
    """Return one vector for two of unit length: how they agree, how they differ, and a little of each."""
    agreeing, differing, each = weights
    product = first * second
    cosine = product.sum(axis=1, keepdims=True)
    agreement = agreeing * np.sqrt(first.shape[1]) * product
    difference = differing * np.abs(first - second)
    return np.hstack([cosine, agreement, difference, each * first, each * second], dtype=first.dtype)


@stored
def _pooled_layers(store: FeatureStore, encoder: Encoder, max_tokens: int) -> np.ndarray:
    """The heads on one encoder share this."""
    texts = store.inputs.every_text()
    if store.embeddings is None:
        return encoder.embed(texts, max_tokens)
    known = store.embeddings.setdefault((encoder, max_tokens), {})
    if new := [text for text in texts if text not in known]:
        known.update(zip(new, encoder.embed(new, max_tokens), strict=True))
    return np.array([known[text] for text in texts])


@dataclass(frozen=True, eq=False)
class EncoderVectors:
    """An encoder's pooled layers, each centred and scaled, then joined. Its scores are that vector."""

    encoder: Encoder
    max_tokens: int
    centres: np.ndarray  # One per pooled layer.
    shares: tuple[float, ...]  # Each layer's share of the squared length; zero leaves it out.
    side: SideFeatures
    pair_weights: tuple[float, float, float] = PAIR_WEIGHTS

    @property
    def cost(self) -> int:
        transformer = self.encoder.transformer
        layer_weights = 12 * transformer.width**2  # Four squares for attention, and usually eight for the rest.
        return transformer.layers * layer_weights

    def scores(self, store: FeatureStore) -> np.ndarray:
        return self.vectors(_pooled_layers(store, self.encoder, self.max_tokens), self.side.matrix(store))

    def vectors(self, pooled: np.ndarray, side: np.ndarray) -> np.ndarray:
        """`pooled` holds the texts and then any second texts."""
        layers = [layer for layer, share in enumerate(self.shares) if share]
        parts = [self.shares[layer] ** 0.5 * unit_length(pooled[:, layer] - self.centres[layer]) for layer in layers]
        vectors = np.hstack(parts)
        if self.side.pairs:
            first, second = np.split(vectors, 2)
            vectors = paired(first, second, self.pair_weights)
        return np.hstack([vectors, side])


@dataclass(frozen=True, eq=False)
class Pooled:
    """The sum, mean or maximum of a text's word vectors, standardised. Its scores are that vector."""

    vectors: WordVectors
    pooling: str
    centre: np.ndarray
    spread: np.ndarray
    side: SideFeatures
    pair_weights: tuple[float, float, float] = PAIR_WEIGHTS
    cost = 0

    def scores(self, store: FeatureStore) -> np.ndarray:
        vectors = self._standardised(store.inputs.texts)
        if store.inputs.pairs is not None:
            first = unit_length(vectors)
            second = unit_length(self._standardised(store.inputs.pairs))
            usual_length = np.sqrt(len(self.centre))  # Of a standardised vector.
            vectors = paired(first, second, self.pair_weights) * usual_length
        return np.hstack([vectors, self.side.matrix(store)], dtype=np.float32)

    def _standardised(self, texts: Sequence[str]) -> np.ndarray:
        return (self.vectors.pooled(texts, self.pooling) - self.centre) / self.spread


@dataclass(frozen=True, eq=False)
class Layers:
    """Dense layers on another predictor's scores."""

    source: Predictor
    layers: tuple[Layer, ...]

    @property
    def cost(self) -> int:
        return self.source.cost

    def scores(self, store: FeatureStore) -> np.ndarray:
        return self.apply(self.source.scores(store))

    def apply(self, values: np.ndarray) -> np.ndarray:
        values = values.astype(float)  # In single precision, rounding would depend on the size of the batch.
        for activation, weights, bias in self.layers:
            values = ACTIVATIONS[activation](values) @ weights + bias
        return values


def likeness(vectors: np.ndarray, landmarks: np.ndarray, gamma: float) -> np.ndarray:
    """Return the radial basis function between each vector and each landmark."""
    exponents = vectors @ landmarks.T
    exponents -= (vectors**2).sum(axis=1, keepdims=True) / 2
    exponents -= (landmarks**2).sum(axis=1) / 2
    exponents *= 2 * gamma
    return np.exp(exponents, out=exponents)


@dataclass(frozen=True, eq=False)
class Rounded:
    """A matrix in eight bits, with a step for each row."""

    levels: np.ndarray
    steps: np.ndarray

    @classmethod
    def of(cls, matrix: np.ndarray) -> "Rounded":
        steps = np.abs(matrix).max(axis=1, keepdims=True) / HIGHEST_LEVEL + LEAST_STEP
        return cls(np.rint(matrix / steps).astype(np.int8), steps.astype(np.float32))

    def values(self) -> np.ndarray:
        return self.levels * self.steps


@dataclass(frozen=True, eq=False)
class KernelHead:
    """Weights on a text's likeness to landmarks and then on its vector."""

    source: Predictor
    landmarks: Rounded
    gamma: float
    weights: np.ndarray
    bias: np.ndarray

    @property
    def cost(self) -> int:
        return self.source.cost

    @cached_property
    def _precise(self) -> tuple[np.ndarray, np.ndarray]:
        return self.landmarks.values().astype(float), self.weights.astype(float)

    def scores(self, store: FeatureStore) -> np.ndarray:
        landmarks, weights = self._precise
        vectors = self.source.scores(store).astype(float)
        features = np.hstack([likeness(vectors, landmarks, self.gamma), vectors])
        return features @ weights + self.bias
