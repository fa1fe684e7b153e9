"""The networks that are trained from scratch. Each gives raw scores, and padding never changes them."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from tellwhich.features.word_vectors.vectors import PADDING
from tellwhich.predictors.dense import Layer

ACTIVATIONS = {"relu": nn.ReLU, "tanh": nn.Tanh, "sigmoid": nn.Sigmoid, "identity": nn.Identity}
CELLS = {"lstm": nn.LSTM, "gru": nn.GRU}
FIRST_NGRAM_WEIGHT = 0.02  # Each starts within this of zero.


class Perceptrons(nn.Module):
    """Dense layers on the rows of a sparse matrix, which may have no columns, and of a dense one."""

    def __init__(self, sparse_width: int, dense_width: int, widths: list[int], activation: str, dropout: float) -> None:
        super().__init__()
        self.sparse_width = sparse_width
        self.dropout = dropout
        self.first = nn.EmbeddingBag(max(1, sparse_width), widths[0], mode="sum")
        nn.init.uniform_(self.first.weight, -FIRST_NGRAM_WEIGHT, FIRST_NGRAM_WEIGHT)
        self.first_dense = nn.Parameter(torch.randn(dense_width, widths[0]) / (dense_width + 10) ** 0.5)
        self.first_bias = nn.Parameter(torch.zeros(widths[0]))
        self.later = nn.ModuleList(nn.Linear(given, width) for given, width in pairwise(widths))
        self.activation_name = activation
        self.activation = ACTIVATIONS[activation]()

    def forward(self, columns: Tensor, starts: Tensor, values: Tensor, dense: Tensor) -> Tensor:
        values = functional.dropout(values, self.dropout, self.training)
        hidden = self.first(columns, starts, values) + dense @ self.first_dense + self.first_bias
        for layer in self.later:
            hidden = layer(functional.dropout(self.activation(hidden), self.dropout, self.training))
        return hidden

    def first_layer(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the weights of the sparse columns, those of the dense ones, and the bias."""
        return _array(self.first.weight)[: self.sparse_width], _array(self.first_dense), _array(self.first_bias)

    def later_layers(self) -> tuple[Layer, ...]:
        return tuple((self.activation_name, _array(layer.weight).T, _array(layer.bias)) for layer in self.later)


def _array(parameter: Tensor) -> np.ndarray:
    return parameter.detach().cpu().numpy()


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
        found = []
        for filters in self.filters:
            surplus_steps = 1 if filters.kernel_size[0] % 2 == 0 else 0  # An even size gives one step too many.
            found.append(filters(values)[..., surplus_steps:])
        return _masked(torch.cat(found, 1).relu(), mask), mask


class SeparableBlock(nn.Module):
    """Two depthwise-separable convolutions (Chollet 2017), then optionally a pooling that halves the length."""

    def __init__(self, channels: int, width: int, size: int, pooled: bool) -> None:
        super().__init__()
        self.layers = nn.ModuleList()
        self.channels = width
        self.pooled = pooled
        odd_size = size if size % 2 else size + 1
        for given in (channels, width):
            depthwise = nn.Conv1d(given, given, odd_size, padding=odd_size // 2, groups=given)
            pointwise = nn.Conv1d(given, width, 1)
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
        return _masked(functional.max_pool1d(values, kernel_size=3, stride=2, padding=1), mask), mask


class Recurrent(nn.Module):
    """An LSTM or GRU in each direction."""

    def __init__(self, channels: int, width: int, cell: str) -> None:
        super().__init__()
        self.onward = CELLS[cell](channels, width)
        self.backward = CELLS[cell](channels, width)
        self.channels = 2 * width

    def forward(self, values: Tensor, mask: Tensor | None) -> tuple[Tensor, Tensor | None]:
        steps = values.permute(2, 0, 1)
        onward, _ = self.onward(steps)
        backward, _ = self.backward(_reversed(steps, mask))
        both = torch.cat([onward, _reversed(backward, mask)], 2)
        return _masked(both.permute(1, 2, 0), mask), mask


def _reversed(steps: Tensor, mask: Tensor | None) -> Tensor:
    """Reverse values of shape (steps, texts, channels) within each text's length, so its padding still comes last."""
    if mask is None:
        return steps.flip(0)
    lengths = mask.sum(2).T
    places = torch.arange(len(steps), device=steps.device)[:, None]
    mirrored = (lengths - 1 - places) % len(steps)
    return steps.gather(0, mirrored[..., None].expand_as(steps))


class SequenceNetwork(nn.Module):
    """Word vectors, then stages, then the maximum over steps, then a linear output."""

    def __init__(
        self, vectors: np.ndarray, frozen: bool, stages: list[nn.Module], side_width: int, outputs: int, dropout: float
    ) -> None:
        super().__init__()
        self.words = nn.Embedding.from_pretrained(torch.tensor(vectors), freeze=frozen, padding_idx=PADDING)
        self.second_text = nn.Parameter(torch.zeros(vectors.shape[1]))
        self.stages = nn.ModuleList(stages)
        self.dropout = nn.Dropout(dropout)
        self.output = nn.Linear(stages[-1].channels + side_width, outputs)

    def forward(self, ids: Tensor, types: Tensor, side: Tensor, mask: Tensor | None = None) -> Tensor:
        mask = None if mask is None else mask[:, None]
        vectors = self.words(ids) + types[..., None] * self.second_text
        values = _masked(vectors.transpose(1, 2), mask)
        for stage in self.stages:
            values, mask = stage(self.dropout(values), mask)
        if mask is not None:
            values = values.masked_fill(~mask, -torch.inf)
        pooled = values.amax(2)
        return self.output(torch.cat([self.dropout(pooled), side], 1))
