"""A checkpoint's tensors under our own names, rounded to bytes if asked. The names are part of the file format."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from tellwhich.base.errors import InputError
from tellwhich.features.encoder.checkpoint import Checkpoint

# What each shape of checkpoint calls the parts of a layer.
BERT_NAMES = {
    "query": "attention.self.query",
    "key": "attention.self.key",
    "value": "attention.self.value",
    "merge": "attention.output.dense",
    "merge_norm": "attention.output.LayerNorm",
    "up": "intermediate.dense",
    "down": "output.dense",
    "down_norm": "output.LayerNorm",
}
DISTILBERT_NAMES = {
    "query": "attention.q_lin",
    "key": "attention.k_lin",
    "value": "attention.v_lin",
    "merge": "attention.out_lin",
    "merge_norm": "sa_layer_norm",
    "up": "ffn.lin1",
    "down": "ffn.lin2",
    "down_norm": "output_layer_norm",
}
# Each of our parts, and those that are stacked to make it.
_LAYER_PARTS = {
    "attend": ("query", "key", "value"),
    "merge": ("merge",),
    "merge_norm": ("merge_norm",),
    "up": ("up",),
    "down": ("down",),
    "down_norm": ("down_norm",),
}
_TOKENS, _TOKEN_TYPES = "embeddings.word_embeddings.weight", "embeddings.token_type_embeddings.weight"
# What stands before `embeddings.`, or before the number of a layer, differs between checkpoints.
_NAME_START = re.compile(r"^(\w+\.)?(?=embeddings\.)|^(\w+\.)?(encoder|transformer)\.layer\.")

# Without VNNI, x86 adds two byte products in 16 bits, which 8-bit weights overflow. Seven bits give equal results
# on every processor (ONNX Runtime's quantisation guide, "reduce_range").
WEIGHT_LEVELS = 63
TOKEN_LEVELS = 127  # Tokens' vectors are only looked up, so they can have all eight bits.
# In four bits there are eight levels on each side of zero, and none for zero itself.
HALF_BYTE_LEVELS = 8
HALF_BYTE_STEP = 0.37  # Of a row's root mean square. For a bell curve 0.335 loses least; these rows have longer tails.
PART_ROWS = 16_384  # Of the tokens' vectors, which together can take most of a gigabyte.
_LEAST_PEAK = np.float32(1e-12)  # Keeps the scale of a row of zeros above zero.


def read_weights(
    checkpoint: Checkpoint, names: dict[str, str], layers: int, first_position: int, quantise: bool
) -> dict[str, np.ndarray]:
    """Return the network's arrays. Beside a matrix is its `.scale`, by which each of its rows is to be multiplied.

    A tensor that is missing raises KeyError.
    """
    tensors = _Tensors(checkpoint)
    parts = [_token_weights(part, quantise, checkpoint.halves_tokens) for part in tensors.in_parts(_TOKENS)]
    weights = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    # Every token is of the first type, so that type's vector can be added here, once.
    token_types = tensors[_TOKEN_TYPES] if _TOKEN_TYPES in tensors else np.zeros(1, np.float32)
    weights["positions"] = tensors["embeddings.position_embeddings.weight"][first_position:] + token_types[0]
    weights["norm"] = tensors["embeddings.LayerNorm.weight"]
    weights["norm.bias"] = tensors["embeddings.LayerNorm.bias"]

    for layer in range(layers):
        for part, stacked in _LAYER_PARTS.items():
            name = f"{layer}.{part}"
            sources = [f"{layer}.{names[source]}" for source in stacked]
            matrix = np.concatenate([tensors[f"{source}.weight"] for source in sources])
            weights[f"{name}.bias"] = np.concatenate([tensors[f"{source}.bias"] for source in sources])
            if part.endswith("norm"):
                weights[name] = matrix
            else:
                weights |= _with_scale(name, matrix, WEIGHT_LEVELS, quantise)
    return weights


def _with_scale(name: str, matrix: np.ndarray, levels: int, quantise: bool) -> dict[str, np.ndarray]:
    if not quantise:
        return {f"{name}.scale": np.ones(len(matrix), np.float32), name: matrix}
    peak = np.maximum(matrix.max(axis=1), -matrix.min(axis=1)) + _LEAST_PEAK
    scale = peak / levels
    scaled = matrix / scale[:, None]
    np.rint(scaled, out=scaled)
    return {f"{name}.scale": scale, name: scaled.astype(np.int8)}


def _token_weights(vectors: np.ndarray, quantise: bool, in_halves: bool) -> dict[str, np.ndarray]:
    """In halves, each byte holds two values. Every token stays, so the table tells nothing about any text."""
    if not (quantise and in_halves):
        return _with_scale("tokens", vectors, TOKEN_LEVELS, quantise)
    scale = HALF_BYTE_STEP * np.sqrt(np.mean(vectors**2, axis=1)) + _LEAST_PEAK
    levels = np.floor(vectors / scale[:, None]) + HALF_BYTE_LEVELS
    first, second = np.hsplit(levels.clip(0, 2 * HALF_BYTE_LEVELS - 1).astype(np.uint8), 2)
    return {"tokens.halves": first << 4 | second, "tokens.scale": scale}


def token_vectors(weights: dict[str, np.ndarray], tokens: np.ndarray) -> np.ndarray:
    if "tokens.halves" in weights:
        halves = weights["tokens.halves"][tokens]
        levels = np.concatenate([halves >> 4, halves & 0b1111], axis=-1) - np.float32(HALF_BYTE_LEVELS - 0.5)
    else:
        levels = weights["tokens"][tokens]
    return levels * weights["tokens.scale"][tokens, None]


class _Tensors:
    """A checkpoint's tensors by their plain names. Each is read when it is asked for, so that few are held at once."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._encoder = checkpoint.name
        self._places: dict[str, tuple[Path, str]] = {}
        for path in checkpoint.weights:
            with self._opened(path) as file:
                self._places |= {_plain_name(name): (path, name) for name in file.keys()}  # noqa: SIM118  It is no dict.

    def __contains__(self, name: str) -> bool:
        return name in self._places

    def __getitem__(self, name: str) -> np.ndarray:
        path, own_name = self._places[name]
        with self._opened(path) as file:
            return file.get_tensor(own_name).astype(np.float32, copy=False)

    def in_parts(self, name: str) -> Iterator[np.ndarray]:
        """Yield its rows, `PART_ROWS` at a time."""
        path, own_name = self._places[name]
        with self._opened(path) as file:
            rows = file.get_slice(own_name).get_shape()[0]
        for start in range(0, rows, PART_ROWS):
            with self._opened(path) as file:  # What has been read stays in memory until the file is closed.
                part = file.get_slice(own_name)[start : min(start + PART_ROWS, rows)].astype(np.float32)
            yield part

    @contextmanager
    def _opened(self, path: Path) -> Iterator[Any]:
        import ml_dtypes  # noqa: F401  Teaches NumPy bfloat16, which some checkpoints are saved in.
        from safetensors import SafetensorError, safe_open

        try:
            with safe_open(path, "np") as file:
                yield file
        except SafetensorError as error:
            raise InputError(
                f"The weights of {self._encoder} are damaged ({error}).", "Download them again."
            ) from error


def _plain_name(name: str) -> str:
    """Return a name such as `embeddings.LayerNorm.weight` or `3.output.dense.bias`."""
    return _NAME_START.sub("", name).replace(".gamma", ".weight").replace(".beta", ".bias")
