"""A PyTorch network as a predictor: directly while it is being judged, and as a checked ONNX graph to be saved."""

import contextlib
import io
import logging
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from tellwhich.base.errors import InputError
from tellwhich.data.inputs import Inputs
from tellwhich.features.side.columns import SideFeatures
from tellwhich.features.store import FeatureStore
from tellwhich.predictors.graph import Graph, Tokens, scores_in_batches

NAMES = ("ids", "types", "side")
CHECKED_ROWS, TOLERANCE = 16, 2e-3


@dataclass(frozen=True, eq=False)
class Live:
    network: Any
    tokens: Tokens
    side: SideFeatures
    cost: int

    def scores(self, store: FeatureStore) -> np.ndarray:
        device = next(self.network.parameters()).device

        def run(feed: dict[str, np.ndarray]) -> np.ndarray:
            with torch.no_grad():
                return self.network(*(torch.from_numpy(feed[name]).to(device) for name in NAMES)).cpu().numpy()

        return scores_in_batches(run, self.tokens.sequences(store.inputs), self.side.matrix(store), 2048, 1)

    def exported(self, inputs: Inputs, traced: bool) -> Graph:
        """Return the same network as a graph, having checked that the two agree on some of these inputs."""
        self.network.cpu()
        sample = FeatureStore(inputs.take(range(0, len(inputs), len(inputs) // CHECKED_ROWS + 1)))
        ids = torch.tensor([(self.tokens.sequences(sample.inputs)[0][0] * 8)[:8]] * 2)
        example = (ids, torch.zeros_like(ids), torch.from_numpy(self.side.matrix(sample.take([0, 0]))))
        logging.getLogger("torch.onnx").setLevel(logging.ERROR)
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
            graph = Graph((_traced if traced else _captured)(self.network, example), self.tokens, self.side, self.cost)
        expected = self.scores(sample)
        gap = np.abs(graph.scores(sample) - expected).max()
        if not gap <= TOLERANCE * max(1, np.abs(expected).max()):
            raise InputError(
                f"Saved as ONNX, this network's scores differ from PyTorch's by {gap:.3g}.",
                "Lower the learning rate if training diverged, or use another architecture.",
            )
        return graph


def _traced(network: Any, example: tuple) -> bytes:
    """Only the tracing exporter writes a recurrent layer as one operator of any length."""
    file = io.BytesIO()
    axes = {"ids": {0: "texts", 1: "steps"}, "types": {0: "texts", 1: "steps"}, "side": {0: "texts"}}
    torch.onnx.export(
        network, example, file, input_names=list(NAMES), dynamic_axes=axes, opset_version=18, dynamo=False
    )
    return file.getvalue()


def _captured(network: Any, example: tuple) -> bytes:
    free = torch.export.Dim.DYNAMIC
    shapes = ({0: free, 1: free}, {0: free, 1: free}, {0: free})
    model = torch.onnx.export(
        network, example, input_names=list(NAMES), dynamic_shapes=shapes, verbose=False
    ).model_proto
    # The exporter notes the source lines behind each node, with this machine's paths.
    for part in (*model.graph.node, *model.graph.input, *model.graph.output, *model.graph.value_info, model.graph):
        part.ClearField("metadata_props")
    return model.SerializeToString()
