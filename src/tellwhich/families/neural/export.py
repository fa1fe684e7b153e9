"""A PyTorch network as a predictor: directly while it is being judged, and as a checked ONNX graph to be saved."""

import contextlib
import io
import logging
import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from tellwhich.base.errors import InputError
from tellwhich.data.inputs import Inputs
from tellwhich.features.side.columns import SideFeatures
from tellwhich.features.store import FeatureStore
from tellwhich.predictors.graph import Graph, Tokens, scores_in_batches

NAMES = ("ids", "types", "side")  # Of the network's arguments, in order.
CHECKED_ROWS = 16
TOLERANCE = 2e-3  # A share of the largest score, or of 1 if all are smaller.
EXAMPLE_TOKENS = 8
BATCH_TOKENS = 2048

Exporter = Callable[[nn.Module, tuple[Tensor, ...]], bytes]


@dataclass(frozen=True, eq=False)
class Live:
    network: nn.Module
    tokens: Tokens
    side: SideFeatures
    cost: int

    def scores(self, store: FeatureStore) -> np.ndarray:
        device = next(self.network.parameters()).device

        def run(arrays: dict[str, np.ndarray]) -> np.ndarray:
            arguments = [torch.from_numpy(arrays[name]).to(device) for name in NAMES]
            with torch.no_grad():
                return self.network(*arguments).cpu().numpy()

        sequences = self.tokens.sequences(store.inputs)
        return scores_in_batches(run, sequences, self.side.matrix(store), BATCH_TOKENS, threads=1)

    def exported(self, inputs: Inputs, exporter: Exporter) -> Graph:
        """Return the same network as a graph, having checked that the two agree on some of these inputs."""
        self.network.cpu()
        stride = len(inputs) // CHECKED_ROWS + 1
        sample = FeatureStore(inputs.take(range(0, len(inputs), stride)))
        example = self._example(sample)
        logging.getLogger("torch.onnx").setLevel(logging.ERROR)
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
            graph = Graph(exporter(self.network, example), self.tokens, self.side, self.cost)
        self._require_agreement(graph, sample)
        return graph

    def _example(self, sample: FeatureStore) -> tuple[Tensor, ...]:
        """Return arguments for an exporter to follow: the first row twice, repeated or cut to a few tokens."""
        first_ids, _ = self.tokens.sequences(sample.inputs)[0]
        example_ids = (first_ids * EXAMPLE_TOKENS)[:EXAMPLE_TOKENS]
        ids = torch.tensor([example_ids, example_ids])
        side = torch.from_numpy(self.side.matrix(sample.take([0, 0])))
        return ids, torch.zeros_like(ids), side

    def _require_agreement(self, graph: Graph, sample: FeatureStore) -> None:
        expected = self.scores(sample)
        gap = np.abs(graph.scores(sample) - expected).max()
        if not gap <= TOLERANCE * max(1, np.abs(expected).max()):  # A gap of NaN fails too.
            raise InputError(
                f"Saved as ONNX, this network's scores differ from PyTorch's by {gap:.3g}.",
                "Lower the learning rate if training diverged, or use another architecture.",
            )


def export_by_tracing(network: nn.Module, example: tuple[Tensor, ...]) -> bytes:
    """Only the tracing exporter writes a recurrent layer as one operator of any length."""
    file = io.BytesIO()
    axes = {"ids": {0: "texts", 1: "steps"}, "types": {0: "texts", 1: "steps"}, "side": {0: "texts"}}
    torch.onnx.export(
        network, example, file, input_names=list(NAMES), dynamic_axes=axes, opset_version=18, dynamo=False
    )
    return file.getvalue()


def export_by_capture(network: nn.Module, example: tuple[Tensor, ...]) -> bytes:
    free = torch.export.Dim.DYNAMIC
    shapes = ({0: free, 1: free}, {0: free, 1: free}, {0: free})
    program = torch.onnx.export(network, example, input_names=list(NAMES), dynamic_shapes=shapes, verbose=False)
    model = program.model_proto
    # The exporter notes the source lines behind each node, with this machine's paths.
    for part in (*model.graph.node, *model.graph.input, *model.graph.output, *model.graph.value_info, model.graph):
        part.ClearField("metadata_props")
    return model.SerializeToString()
