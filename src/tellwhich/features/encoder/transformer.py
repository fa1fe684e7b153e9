"""A BERT-shaped network: its weights from a checkpoint, and an ONNX graph that runs them."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from tellwhich.base.errors import InputError, listing
from tellwhich.features.encoder.checkpoint import Checkpoint

SHAPES = ("bert", "distilbert", "roberta", "xlm-roberta", "camembert")
_BERT_NAMES = {
    "query": "attention.self.query",
    "key": "attention.self.key",
    "value": "attention.self.value",
    "merge": "attention.output.dense",
    "merge_norm": "attention.output.LayerNorm",
    "up": "intermediate.dense",
    "down": "output.dense",
    "down_norm": "output.LayerNorm",
}
_DISTILBERT_NAMES = {
    "query": "attention.q_lin",
    "key": "attention.k_lin",
    "value": "attention.v_lin",
    "merge": "attention.out_lin",
    "merge_norm": "sa_layer_norm",
    "up": "ffn.lin1",
    "down": "ffn.lin2",
    "down_norm": "output_layer_norm",
}
_ACTIVATIONS = {"gelu": "Gelu", "gelu_new": "FastGelu", "gelu_pytorch_tanh": "FastGelu", "relu": "Relu"}
# Without VNNI, x86 adds two byte products in 16 bits, which 8-bit weights overflow. Seven bits give equal results
# on every processor (ONNX Runtime's quantisation guide, "reduce_range").
WEIGHT_LEVELS = 63


@dataclass(frozen=True, eq=False)
class Transformer:
    weights: dict[str, np.ndarray]
    layers: int
    heads: int
    epsilon: float
    activation: str

    @classmethod
    def load(cls, checkpoint: Checkpoint, quantise: bool) -> "Transformer":
        config = checkpoint.config
        shape, activation = config.get("model_type"), config.get("hidden_act", config.get("activation", "gelu"))
        absolute = config.get("position_embedding_type", "absolute") == "absolute"
        if shape not in SHAPES or activation not in _ACTIVATIONS or not absolute or config.get("is_decoder"):
            raise InputError(
                f"{checkpoint.name} is a {shape!r} model, which cannot run as a frozen encoder.",
                f"Use one of the shapes {listing(SHAPES)}, or try --family finetune, which takes more.",
            )
        # RoBERTa numbers its positions from after the padding token's id.
        first_position = 0 if shape.endswith("bert") and shape != "camembert" else config.get("pad_token_id", 1) + 1
        names = _DISTILBERT_NAMES if shape == "distilbert" else _BERT_NAMES
        try:
            layers = config.get("num_hidden_layers") or config["n_layers"]
            heads = config.get("num_attention_heads") or config["n_heads"]
            weights = _renamed(_tensors(checkpoint), names, layers, first_position, quantise)
        except KeyError as error:
            raise InputError(f"{checkpoint.name} has no {error}.", "Download or save it again.") from error
        return cls(weights, layers, heads, config.get("layer_norm_eps", 1e-12), _ACTIVATIONS[activation])

    @property
    def width(self) -> int:
        return self.weights["positions"].shape[1]

    def embedded(self, tokens: np.ndarray) -> np.ndarray:
        """Return the graph's input for a batch of token ids of one length."""
        rows = self.weights["tokens"][tokens] * self.weights["tokens.scale"][tokens, None]
        return rows + self.weights["positions"][: tokens.shape[1]]

    def graph(self, pooled_layers: tuple[int, ...], pooling: str) -> bytes:
        """Return a graph whose output, of shape (texts, layers, width), pools each of these layers, counted from 1."""
        graph, pooled = _Graph(self), []
        state = graph.norm("input", "norm")
        for layer in range(max(pooled_layers)):
            parts = graph.op("Split", graph.linear(state, f"{layer}.attend"), outputs=3, axis=-1).split()
            attended = graph.op("MultiHeadAttention", *parts, num_heads=self.heads, domain="com.microsoft")
            state = graph.norm(graph.op("Add", graph.linear(attended, f"{layer}.merge"), state), f"{layer}.merge_norm")
            domain = {"Gelu": "com.microsoft", "FastGelu": "com.microsoft", "Relu": ""}[self.activation]
            inner = graph.op(self.activation, graph.linear(state, f"{layer}.up"), domain=domain)
            state = graph.norm(graph.op("Add", graph.linear(inner, f"{layer}.down"), state), f"{layer}.down_norm")
            if layer + 1 in pooled_layers:
                pooled.append(graph.pooled(state, pooling))
        return graph.finished(graph.op("Concat", *pooled, axis=1))


def _tensors(checkpoint: Checkpoint) -> dict[str, np.ndarray]:
    import ml_dtypes  # noqa: F401  Teaches NumPy bfloat16, which some checkpoints are saved in.
    from safetensors import SafetensorError
    from safetensors.numpy import load_file

    try:
        tensors = {name: tensor for path in checkpoint.weights for name, tensor in load_file(path).items()}
    except SafetensorError as error:
        raise InputError(f"The weights of {checkpoint.name} are damaged ({error}).", "Download them again.") from error

    def plain(name: str) -> str:
        name = re.sub(r"^(\w+\.)?(?=embeddings\.)|^(\w+\.)?(encoder|transformer)\.layer\.", "", name)
        return name.replace(".gamma", ".weight").replace(".beta", ".bias")

    return {plain(name): tensor.astype(np.float32, copy=False) for name, tensor in tensors.items()}


def _renamed(
    tensors: dict[str, np.ndarray], names: dict[str, str], layers: int, first_position: int, quantise: bool
) -> dict[str, np.ndarray]:
    weights = {}

    def put(name: str, matrix: np.ndarray, levels: int) -> None:
        peak = np.maximum(matrix.max(axis=1), -matrix.min(axis=1)) + np.float32(1e-12)
        scale = weights[f"{name}.scale"] = peak / levels if quantise else np.ones_like(peak)
        scaled = matrix / scale[:, None]
        weights[name] = np.rint(scaled, out=scaled).astype(np.int8) if quantise else scaled

    put("tokens", tensors["embeddings.word_embeddings.weight"], 127)
    first_type = tensors.get("embeddings.token_type_embeddings.weight", np.zeros(1, np.float32))[0]
    weights["positions"] = tensors["embeddings.position_embeddings.weight"][first_position:] + first_type
    weights["norm"], weights["norm.bias"] = (tensors[f"embeddings.LayerNorm.{part}"] for part in ("weight", "bias"))
    for layer in range(layers):
        for name in ("attend", "merge", "merge_norm", "up", "down", "down_norm"):
            sources = [f"{layer}.{names[own]}" for own in (("query", "key", "value") if name == "attend" else (name,))]
            matrix, bias = (np.concatenate([tensors[f"{s}.{part}"] for s in sources]) for part in ("weight", "bias"))
            weights[f"{layer}.{name}.bias"] = bias
            if name.endswith("norm"):
                weights[f"{layer}.{name}"] = matrix
            else:
                put(f"{layer}.{name}", matrix, WEIGHT_LEVELS)
    return weights


class _Graph:
    def __init__(self, transformer: Transformer) -> None:
        import onnx

        self.onnx, self.transformer = onnx, transformer
        self.model = onnx.helper.make_model(
            onnx.helper.make_graph([], "encoder", [], []),
            opset_imports=[onnx.helper.make_opsetid("", 17), onnx.helper.make_opsetid("com.microsoft", 1)],
            ir_version=9,
        )
        self.graph = self.model.graph

    def constant(self, array: Any) -> str:
        name = f"constant{len(self.graph.initializer)}"
        self.graph.initializer.append(self.onnx.numpy_helper.from_array(np.asarray(array), name))
        return name

    def op(self, kind: str, *inputs: str, outputs: int = 1, **attributes: Any) -> str:
        names = [f"value{len(self.graph.node)}.{place}" for place in range(outputs)]
        self.graph.node.append(self.onnx.helper.make_node(kind, inputs, names, **attributes))
        return " ".join(names)

    def norm(self, value: str, name: str) -> str:
        gain, bias = (self.constant(self.transformer.weights[part]) for part in (name, f"{name}.bias"))
        return self.op("LayerNormalization", value, gain, bias, epsilon=self.transformer.epsilon)

    def linear(self, value: str, name: str) -> str:
        weights = self.transformer.weights
        matrix, bias = self.constant(weights[name].T), self.constant(weights[f"{name}.bias"])
        if weights[name].dtype != np.int8:
            return self.op("Add", self.op("MatMul", value, matrix), bias)
        # Each token has its own scale. One scale for the batch would make a text's score depend on its neighbours.
        peak = self.op("ReduceMax", self.op("Abs", value), axes=[-1])
        step, middle = self.constant(np.float32(1 / 127)), self.constant(np.uint8(128))
        rounded = self.op("QuantizeLinear", self.op("Div", value, peak), step, middle)
        scale = self.constant(weights[f"{name}.scale"])
        product = self.op("MatMulIntegerToFloat", rounded, matrix, step, scale, middle, domain="com.microsoft")
        return self.op("Add", self.op("Mul", product, peak), bias)

    def pooled(self, value: str, pooling: str) -> str:
        if pooling in ("mean", "max"):
            return self.op({"mean": "ReduceMean", "max": "ReduceMax"}[pooling], value, axes=[1])
        place = {"cls": 0, "lasttoken": -1}[pooling]
        return self.op("Gather", value, self.constant(np.array([place], np.int64)), axis=1)

    def finished(self, output: str) -> bytes:
        describe, kind = self.onnx.helper.make_tensor_value_info, self.onnx.TensorProto.FLOAT
        self.graph.input.append(describe("input", kind, ["texts", "tokens", self.transformer.width]))
        self.graph.output.append(describe(output, kind, None))
        return self.model.SerializeToString()
