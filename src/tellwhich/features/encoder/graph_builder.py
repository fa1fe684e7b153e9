"""Building an ONNX graph from a transformer's weights, one operation at a time."""

from typing import Any

import numpy as np

STANDARD_DOMAIN = ""
RUNTIME_DOMAIN = "com.microsoft"  # ONNX Runtime's own operations.
OPSET_VERSIONS = {STANDARD_DOMAIN: 17, RUNTIME_DOMAIN: 1}
IR_VERSION = 9
# A token's values are rounded to an unsigned byte, with so many levels on each side of the one for zero.
VALUE_LEVELS = 127
ZERO_LEVEL = 128
_POOLED_PLACES = {"cls": 0, "lasttoken": -1}


class GraphBuilder:
    """Methods take and return the names of values in the graph. The graph's own input is named `input`."""

    def __init__(self, weights: dict[str, np.ndarray], epsilon: float) -> None:
        import onnx

        self._onnx = onnx
        self._weights = weights
        self._epsilon = epsilon
        self._model = onnx.helper.make_model(
            onnx.helper.make_graph([], "encoder", [], []),
            opset_imports=[onnx.helper.make_opsetid(domain, version) for domain, version in OPSET_VERSIONS.items()],
            ir_version=IR_VERSION,
        )
        self._graph = self._model.graph

    def op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        (output,) = self._node(kind, inputs, 1, attributes)
        return output

    def split(self, value: str, parts: int) -> list[str]:
        return self._node("Split", (value,), parts, {"axis": -1})

    def norm(self, value: str, name: str) -> str:
        gain = self._constant(self._weights[name])
        bias = self._constant(self._weights[f"{name}.bias"])
        return self.op("LayerNormalization", value, gain, bias, epsilon=self._epsilon)

    def linear(self, value: str, name: str) -> str:
        matrix = self._constant(self._weights[name].T)
        bias = self._constant(self._weights[f"{name}.bias"])
        if self._weights[name].dtype == np.int8:
            product = self._product_in_bytes(value, matrix, self._weights[f"{name}.scale"])
        else:
            product = self.op("MatMul", value, matrix)
        return self.op("Add", product, bias)

    def pooled(self, value: str, pooling: str) -> str:
        if pooling == "mean":
            # The order of the sum depends on the size of the batch, which in single precision would show.
            precise = self.op("Cast", value, to=self._onnx.TensorProto.DOUBLE)
            return self.op("Cast", self.op("ReduceMean", precise, axes=[1]), to=self._onnx.TensorProto.FLOAT)
        if pooling == "max":
            return self.op("ReduceMax", value, axes=[1])
        place = self._constant(np.array([_POOLED_PLACES[pooling]], np.int64))
        return self.op("Gather", value, place, axis=1)

    def finished(self, output: str, input_width: int) -> bytes:
        describe = self._onnx.helper.make_tensor_value_info
        float32 = self._onnx.TensorProto.FLOAT
        self._graph.input.append(describe("input", float32, ["texts", "tokens", input_width]))
        self._graph.output.append(describe(output, float32, None))
        return self._model.SerializeToString()

    def _product_in_bytes(self, value: str, matrix: str, matrix_scale: np.ndarray) -> str:
        # Each token has its own scale. One scale for the batch would make a text's score depend on its neighbours.
        peak = self.op("ReduceMax", self.op("Abs", value), axes=[-1])
        step = self._constant(np.float32(1 / VALUE_LEVELS))
        zero = self._constant(np.uint8(ZERO_LEVEL))
        rounded = self.op("QuantizeLinear", self.op("Div", value, peak), step, zero)
        scale = self._constant(matrix_scale)
        product = self.op("MatMulIntegerToFloat", rounded, matrix, step, scale, zero, domain=RUNTIME_DOMAIN)
        return self.op("Mul", product, peak)

    def _constant(self, array: np.ndarray | np.generic) -> str:
        name = f"constant{len(self._graph.initializer)}"
        self._graph.initializer.append(self._onnx.numpy_helper.from_array(np.asarray(array), name))
        return name

    def _node(self, kind: str, inputs: tuple[str, ...], outputs: int, attributes: dict[str, Any]) -> list[str]:
        names = [f"value{len(self._graph.node)}.{place}" for place in range(outputs)]
        self._graph.node.append(self._onnx.helper.make_node(kind, inputs, names, **attributes))
        return names
