"""A BERT-shaped network: its weights from a checkpoint, and an ONNX graph that runs them."""

from dataclasses import dataclass

import numpy as np

from tellwhich.base.errors import InputError, listing
from tellwhich.features.encoder.checkpoint import Checkpoint
from tellwhich.features.encoder.graph_builder import RUNTIME_DOMAIN, STANDARD_DOMAIN, GraphBuilder
from tellwhich.features.encoder.weights import BERT_NAMES, DISTILBERT_NAMES, read_weights, token_vectors

SHAPES = ("bert", "distilbert", "roberta", "xlm-roberta", "camembert")
_ROBERTA_SHAPES = ("roberta", "xlm-roberta", "camembert")
_ACTIVATIONS = {"gelu": "Gelu", "gelu_new": "FastGelu", "gelu_pytorch_tanh": "FastGelu", "relu": "Relu"}
_DEFAULT_EPSILON = 1e-12  # BERT's, which DistilBERT uses without stating it.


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
        shape = config.get("model_type")
        activation = config.get("hidden_act", config.get("activation", "gelu"))
        absolute = config.get("position_embedding_type", "absolute") == "absolute"
        if shape not in SHAPES or activation not in _ACTIVATIONS or not absolute or config.get("is_decoder"):
            raise InputError(
                f"{checkpoint.name} is a {shape!r} model, which cannot run as a frozen encoder.",
                f"Use one of the shapes {listing(SHAPES)}, or try --family finetune, which takes more.",
            )
        # RoBERTa numbers its positions from after the padding token's id.
        first_position = config.get("pad_token_id", 1) + 1 if shape in _ROBERTA_SHAPES else 0
        names = DISTILBERT_NAMES if shape == "distilbert" else BERT_NAMES
        try:
            layers = config.get("num_hidden_layers") or config["n_layers"]
            heads = config.get("num_attention_heads") or config["n_heads"]
            weights = read_weights(checkpoint, names, layers, first_position, quantise)
        except KeyError as error:
            raise InputError(f"{checkpoint.name} has no {error}.", "Download or save it again.") from error
        epsilon = config.get("layer_norm_eps", _DEFAULT_EPSILON)
        return cls(weights, layers, heads, epsilon, _ACTIVATIONS[activation])

    @property
    def width(self) -> int:
        return self.weights["positions"].shape[1]

    @property
    def most_tokens(self) -> int:
        return len(self.weights["positions"])

    def graph_input(self, tokens: np.ndarray) -> np.ndarray:
        """Return a vector for each token in a batch of token ids of one length."""
        return token_vectors(self.weights, tokens) + self.weights["positions"][: tokens.shape[1]]

    def graph(self, pooled_layers: tuple[int, ...], pooling: str) -> bytes:
        """Return a graph whose output, of shape (texts, layers, width), pools each of these layers, counted from 1."""
        graph = GraphBuilder(self.weights, self.epsilon)
        state = graph.norm("input", "norm")
        pooled = []
        for layer in range(max(pooled_layers)):
            state = self._attention(graph, state, layer)
            state = self._feed_forward(graph, state, layer)
            if layer + 1 in pooled_layers:
                pooled.append(graph.pooled(state, pooling))
        return graph.finished(graph.op("Concat", *pooled, axis=1), self.width)

    def _attention(self, graph: GraphBuilder, state: str, layer: int) -> str:
        query, key, value = graph.split(graph.linear(state, f"{layer}.attend"), parts=3)
        attended = graph.op("MultiHeadAttention", query, key, value, num_heads=self.heads, domain=RUNTIME_DOMAIN)
        merged = graph.linear(attended, f"{layer}.merge")
        return graph.norm(graph.op("Add", merged, state), f"{layer}.merge_norm")

    def _feed_forward(self, graph: GraphBuilder, state: str, layer: int) -> str:
        widened = graph.linear(state, f"{layer}.up")
        domain = STANDARD_DOMAIN if self.activation == "Relu" else RUNTIME_DOMAIN
        activated = graph.op(self.activation, widened, domain=domain)
        narrowed = graph.linear(activated, f"{layer}.down")
        return graph.norm(graph.op("Add", narrowed, state), f"{layer}.down_norm")
