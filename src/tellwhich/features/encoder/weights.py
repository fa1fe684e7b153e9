"""A checkpoint's tensors under our own names, rounded to bytes if asked. The names are part of the file format."""

import re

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
# What stands before `embeddings.`, or before the number of a layer, differs between checkpoints.
_NAME_START = re.compile(r"^(\w+\.)?(?=embeddings\.)|^(\w+\.)?(encoder|transformer)\.layer\.")

# Without VNNI, x86 adds two byte products in 16 bits, which 8-bit weights overflow. Seven bits give equal results
# on every processor (ONNX Runtime's quantisation guide, "reduce_range").
WEIGHT_LEVELS = 63
TOKEN_LEVELS = 127  # Tokens' vectors are only looked up, so they can have all eight bits.
_LEAST_PEAK = np.float32(1e-12)  # Keeps the scale of a row of zeros above zero.


def read_weights(
    checkpoint: Checkpoint, names: dict[str, str], layers: int, first_position: int, quantise: bool
) -> dict[str, np.ndarray]:
    """Return the network's arrays. Beside a matrix is its `.scale`, by which each of its rows is to be multiplied.

    A tensor that is missing raises KeyError.
    """
    tensors = _tensors(checkpoint)
    weights = _with_scale("tokens", tensors["embeddings.word_embeddings.weight"], TOKEN_LEVELS, quantise)

    # Every token is of the first type, so that type's vector can be added here, once.
    token_types = tensors.get("embeddings.token_type_embeddings.weight", np.zeros(1, np.float32))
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


def _tensors(checkpoint: Checkpoint) -> dict[str, np.ndarray]:
    import ml_dtypes  # noqa: F401  Teaches NumPy bfloat16, which some checkpoints are saved in.
    from safetensors import SafetensorError
    from safetensors.numpy import load_file

    tensors: dict[str, np.ndarray] = {}
    try:
        for path in checkpoint.weights:
            tensors |= load_file(path)
    except SafetensorError as error:
        raise InputError(f"The weights of {checkpoint.name} are damaged ({error}).", "Download them again.") from error
    return {_plain_name(name): tensor.astype(np.float32, copy=False) for name, tensor in tensors.items()}


def _plain_name(name: str) -> str:
    """Return a name such as `embeddings.LayerNorm.weight` or `3.output.dense.bias`."""
    return _NAME_START.sub("", name).replace(".gamma", ".weight").replace(".beta", ".bias")
