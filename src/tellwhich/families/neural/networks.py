"""The networks that are trained from scratch. Each gives raw scores, and padding never changes them."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from tellwhich.features.word_vectors.vectors import PADDING
from tellwhich.predictors.graph import Sequences

ACTIVATIONS = {"relu": nn.ReLU, "tanh": nn.Tanh, "sigmoid": nn.Sigmoid, "identity": nn.Identity}


class Perceptrons(nn.Module):
    """Dense layers on a SciPy sparse matrix, which may have no columns, and a dense one."""

    def __init__(self, sparse: Any, dense: np.ndarray, widths: list[int], activation: str, dropout: float) -> None:
        super().__init__()
        self.sparse, self.dense, self.dropout = sparse, dense, dropout
        self.first = nn.EmbeddingBag(max(1, sparse.shape[1]), widths[0], mode="sum")
        nn.init.uniform_(self.first.weight, -0.02, 0.02)
        self.first_dense = nn.Parameter(torch.randn(dense.shape[1], widths[0]) / (dense.shape[1] + 10) ** 0.5)
        self.first_bias = nn.Parameter(torch.zeros(widths[0]))
        self.later = nn.ModuleList(nn.Linear(*pair) for pair in zip(widths, widths[1:], strict=False))
        self.activation = ACTIVATIONS[activation]()

    def batch(self, rows: np.ndarray) -> tuple[Tensor, ...]:
        part = self.sparse[rows]
        return tuple(map(torch.from_numpy, (part.indices, part.indptr[:-1], part.data, self.dense[rows])))

    def forward(self, columns: Tensor, starts: Tensor, values: Tensor, dense: Tensor) -> Tensor:
        values = functional.dropout(values, self.dropout, self.training)
        hidden = self.first(columns, starts, values) + dense @ self.first_dense + self.first_bias
        for layer in self.later:
            hidden = layer(functional.dropout(self.activation(hidden), self.dropout, self.training))
        return hidden


def padded(sequences: Sequences, side: np.ndarray, padding: int) -> Callable[[np.ndarray], tuple[Tensor, ...]]:
    """Return a function from rows to their ids, types, side features and mask."""

    def batch(rows: np.ndarray) -> tuple[Tensor, ...]:
        lengths = np.array([len(sequences[row][0]) for row in rows])
        mask = np.arange(lengths.max()) < lengths[:, None]
        ids, types = np.full(mask.shape, padding), np.zeros(mask.shape, np.int64)
        ids[mask], types[mask] = (np.concatenate([sequences[row][part] for row in rows]) for part in (0, 1))
        return tuple(map(torch.from_numpy, (ids, types, side[rows], mask)))

    return batch


# The stages below take and give values of shape (texts, channels, steps), with a mask of shape (texts, 1, steps).
# No mask means no padding, as in prediction.
def _masked(values: Tensor, mask: Tensor | None) -> Tensor:
    return values if mask is None else values * mask


class Convolution(nn.Module):
    """Filters of several sizes side by side (Kim 2014)."""

    def __init__(self, channels: int, width: int, sizes: tuple[int, ...]) -> None:
        super().__init__()
        self.filters = nn.ModuleList(nn.Conv1d(channels, width, size, padding=size // 2) for size in sizes)
        self.channels = width * len(sizes)

    def forward(self, values: Tensor, mask: Tensor | None) -> tuple[Tensor, Tensor | None]:
        # A filter of even size gives one step too many.
        found = [own(values)[..., 1 - own.kernel_size[0] % 2 :] for own in self.filters]
        return _masked(torch.cat(found, 1).relu(), mask), mask


class SeparableBlock(nn.Module):
    """Two depthwise-separable convolutions (Chollet 2017), then optionally a pooling that halves the length."""

    def __init__(self, channels: int, width: int, size: int, pooled: bool) -> None:
        super().__init__()
        self.layers, self.channels, self.pooled = nn.ModuleList(), width, pooled
        for given in (channels, width):
            depthwise, pointwise = (
                nn.Conv1d(given, given, size | 1, padding=size // 2, groups=given),
                nn.Conv1d(given, width, 1),
            )
            nn.init.kaiming_normal_(depthwise.weight, nonlinearity="linear")
            nn.init.kaiming_normal_(pointwise.weight)
            nn.init.zeros_(depthwise.bias)
            self.layers.append(nn.Sequential(depthwise, pointwise, nn.ReLU()))

    def forward(self, values: Tensor, mask: Tensor | None) -> tuple[Tensor, Tensor | None]:
        for layer in self.layers:
            values = _masked(layer(values), mask)
        if not self.pooled:
            return values, mask
        mask = None if mask is None else mask[..., ::2]
        return _masked(functional.max_pool1d(values, 3, 2, 1), mask), mask


class Recurrent(nn.Module):
    """An LSTM or GRU in each direction."""

    def __init__(self, channels: int, width: int, cell: str) -> None:
        super().__init__()
        self.onward, self.backward = ({"lstm": nn.LSTM, "gru": nn.GRU}[cell](channels, width) for _ in range(2))
        self.channels = 2 * width

    def forward(self, values: Tensor, mask: Tensor | None) -> tuple[Tensor, Tensor | None]:
        def reverse(steps: Tensor) -> Tensor:
            if mask is None:
                return steps.flip(0)
            # Each text is reversed within its own length, so its padding still comes last and is never read first.
            places = (
                mask.sum(2).T - 1 - torch.arange(len(steps), device=steps.device)[:, None, None].squeeze(2)
            ) % len(steps)
            return steps.gather(0, places[..., None].expand_as(steps))

        steps = values.permute(2, 0, 1)
        both = torch.cat([self.onward(steps)[0], reverse(self.backward(reverse(steps))[0])], 2)
        return _masked(both.permute(1, 2, 0), mask), mask


class SequenceNetwork(nn.Module):
    """Embeddings, then stages, then the maximum over steps, then a linear output."""

    def __init__(
        self, vectors: np.ndarray, frozen: bool, stages: list[Any], side_width: int, outputs: int, dropout: float
    ) -> None:
        super().__init__()
        self.words = nn.Embedding.from_pretrained(torch.tensor(vectors), freeze=frozen, padding_idx=PADDING)
        self.second_text = nn.Parameter(torch.zeros(vectors.shape[1]))
        self.stages, self.dropout = nn.ModuleList(stages), nn.Dropout(dropout)
        self.output = nn.Linear(stages[-1].channels + side_width, outputs)

    def forward(self, ids: Tensor, types: Tensor, side: Tensor, mask: Tensor | None = None) -> Tensor:
        mask = None if mask is None else mask[:, None]
        values = _masked((self.words(ids) + types[..., None] * self.second_text).transpose(1, 2), mask)
        for stage in self.stages:
            values, mask = stage(self.dropout(values), mask)
        pooled = (values if mask is None else values.masked_fill(~mask, -torch.inf)).amax(2)
        return self.output(torch.cat([self.dropout(pooled), side], 1))
