"""Turning one or more members' scores into calibrated probabilities.

The logits are a weighted sum of the members' scores, bent in the way that suits the task, plus a bias.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tellwhich.evaluation.probabilities import log_loss
from tellwhich.families.protocol import Job
from tellwhich.predictors.recipe import Combination

# Mixing has a parameter for each pair of classes, so it is for few classes and enough rows.
MIXED_CLASSES = range(3, 11)
MIXED_ROWS = 500
# A spread is how far a kind of parameter is expected to stray from its prior value.
WEIGHT_SPREAD = 1.0
PRIOR_TOTAL_WEIGHT = 2  # The members share it by their families' trust.
LEAST_TOTAL_WEIGHT = 0.01  # Shared equally, it keeps every weight above zero.
LEAST_SCALE = 1e-3  # A member whose scores are all alike must not be divided by zero.
CURVATURE_PER_ROW = 0.1  # A rough guess at how sharply one row's loss curves in a parameter. It only sizes the steps.
LBFGS_OPTIONS = {"maxiter": 80, "gtol": 0.05, "ftol": 2e-6}


@dataclass(frozen=True)
class Calibration:
    combination: Combination
    weights: dict[int, float]  # Each member's, on a common scale.
    loss: float  # Per row.


class _Bending(ABC):
    """A way to take the members' weighted sum to logits. Its parameters are the bends, which at zero change nothing."""

    shared_bias_spread = 1e-3  # So small that the bias which all outputs share stays at zero.
    bias_spread = 0.7

    def __init__(self, outputs: int) -> None:
        self.outputs = outputs

    @abstractmethod
    def bend_spreads(self) -> np.ndarray:
        """Return a spread for each bend."""

    @abstractmethod
    def mixing(self, bends: np.ndarray) -> np.ndarray:
        """Return the bends as a `Combination` holds them."""

    @abstractmethod
    def forward(self, mixing: np.ndarray, total: np.ndarray) -> np.ndarray:
        """Return the logits, less their bias."""

    @abstractmethod
    def backward(self, mixing: np.ndarray, total: np.ndarray, errors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Given the loss's gradient by the logits, return its gradients by `total` and by the bends."""

    def first_shared_bias(self, values: np.ndarray) -> float:
        return 0.0

    def bias_for_raw_scores(self, bias: np.ndarray, mixing: np.ndarray, centre: float) -> np.ndarray:
        """Return the bias for a sum from which `centre` has not been taken."""
        return bias


class _Unbent(_Bending):
    """For two classes, and for classes that are too many, or have too few rows, to be mixed."""

    def bend_spreads(self) -> np.ndarray:
        return np.zeros(0)

    def mixing(self, bends: np.ndarray) -> np.ndarray:
        return np.ones(self.outputs)

    def forward(self, mixing: np.ndarray, total: np.ndarray) -> np.ndarray:
        return total

    def backward(self, mixing: np.ndarray, total: np.ndarray, errors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return errors, np.zeros(0)


class _Mixed(_Bending):
    """For a few classes: each one's score may lend support to the others."""

    mixing_spread = 0.05

    def bend_spreads(self) -> np.ndarray:
        return np.full(self.outputs**2, self.mixing_spread)

    def mixing(self, bends: np.ndarray) -> np.ndarray:
        return np.eye(self.outputs) + bends.reshape(self.outputs, self.outputs)

    def forward(self, mixing: np.ndarray, total: np.ndarray) -> np.ndarray:
        return np.einsum("jk,jn->kn", mixing, total)

    def backward(self, mixing: np.ndarray, total: np.ndarray, errors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.einsum("jk,kn->jn", mixing, errors), np.einsum("jn,kn->jk", total, errors).ravel()


class _Sloped(_Bending):
    """For multi-label data: each label has a slope of its own, and a bias that may be far from zero."""

    shared_bias_spread = 10.0
    bias_spread = 2.0
    slope_spread = 0.2

    def bend_spreads(self) -> np.ndarray:
        return np.full(self.outputs, self.slope_spread)

    def mixing(self, bends: np.ndarray) -> np.ndarray:
        return 1 + bends

    def forward(self, mixing: np.ndarray, total: np.ndarray) -> np.ndarray:
        return total * mixing[:, None]

    def backward(self, mixing: np.ndarray, total: np.ndarray, errors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return errors * mixing[:, None], np.einsum("kn,kn->k", total, errors)

    def first_shared_bias(self, values: np.ndarray) -> float:
        """Return the log odds that a row has a given label, kept finite where none or all do."""
        share = values.mean()
        return np.log((share + 1e-6) / (1 - share + 1e-6))

    def bias_for_raw_scores(self, bias: np.ndarray, mixing: np.ndarray, centre: float) -> np.ndarray:
        return bias - centre * mixing


def _bending_for(outputs: int, rows: int, softmax: bool) -> _Bending:
    if softmax and outputs in MIXED_CLASSES and rows >= MIXED_ROWS:
        return _Mixed(outputs)
    if not softmax and outputs > 1:
        return _Sloped(outputs)
    return _Unbent(outputs)


@dataclass(frozen=True)
class _Standardised:
    """A member's scores, less `centre` and over `scale`, with a row per output."""

    scores: np.ndarray
    centre: float
    scale: float

    @classmethod
    def of(cls, raw: np.ndarray, softmax: bool) -> "_Standardised":
        scores = np.array(raw.T, np.float32, order="C")
        centre = 0.0
        if softmax:
            scores -= scores.mean(axis=0)  # A softmax ignores this shift, so it need not be undone.
        elif len(scores) > 1:
            centre = float(scores.mean())
            scores -= centre
        scale = max(float(np.sqrt(np.mean(scores**2))), LEAST_SCALE)
        return cls(scores / np.float32(scale), centre, scale)


class _Objective:
    """The log loss plus a Gaussian prior, as a function of one vector of parameters.

    The vector holds a weight per member, the bias that all outputs share, a bias per output, and the bends.
    """

    def __init__(
        self,
        scores: np.ndarray,
        values: np.ndarray,
        trust: np.ndarray,
        weight_spread: float,
        bending: _Bending,
        softmax: bool,
    ) -> None:
        self.scores = scores
        self.values = values
        self.bending = bending
        self.softmax = softmax
        self.members, self.outputs, rows = scores.shape

        spreads = np.concatenate(
            [
                np.full(self.members, weight_spread),
                [bending.shared_bias_spread],
                np.full(self.outputs, bending.bias_spread),
                bending.bend_spreads(),
            ]
        )
        self.stiffness = spreads**-2.0
        self.prior = np.zeros(len(spreads))
        self.prior[: self.members] = PRIOR_TOTAL_WEIGHT * trust / trust.sum()

        # Steps are measured in each parameter's likely standard error, which L-BFGS needs in order to be quick.
        share_of_outputs = np.full(len(spreads), 1 / self.outputs)
        share_of_outputs[: self.members + 1] = 1
        self.units = (self.stiffness + CURVATURE_PER_ROW * rows * share_of_outputs) ** -0.5

    def unpack(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the weights, each output's whole bias, and the mixing."""
        first_bend = self.members + 1 + self.outputs
        weights = parameters[: self.members]
        bias = parameters[self.members] + parameters[self.members + 1 : first_bend]
        return weights, bias, self.bending.mixing(parameters[first_bend:])

    def penalty(self, parameters: np.ndarray) -> float:
        return 0.5 * float((self.stiffness * (parameters - self.prior) ** 2).sum())

    def __call__(self, steps: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the value and its gradient, at parameters that are measured in `units`."""
        parameters = steps * self.units
        weights, bias, mixing = self.unpack(parameters.astype(np.float32))
        mixing = mixing.astype(np.float32)

        total = np.einsum("m,mkn->kn", weights, self.scores)
        logits = self.bending.forward(mixing, total)
        logits += bias[:, None]
        loss, errors = log_loss(logits, self.values, self.softmax)

        by_total, by_bend = self.bending.backward(mixing, total, errors)
        by_bias = errors.sum(axis=1)
        by_weight = np.einsum("mkn,kn->mk", self.scores, by_total).sum(axis=1)
        strayed = parameters - self.prior
        pull = self.stiffness * strayed
        gradient = np.concatenate([by_weight, [by_bias.sum()], by_bias, by_bend]) + pull
        return loss + 0.5 * (pull * strayed).sum(), gradient * self.units

    def minimum(self, first_weights: Sequence[float] | None) -> tuple[np.ndarray, float]:
        """Return the best parameters, and their summed log loss."""
        from scipy.optimize import minimize

        first = self.prior.copy()
        if first_weights is not None:
            first[: self.members] = first_weights
        first[self.members] = self.bending.first_shared_bias(self.values)

        bounds: list[tuple[float | None, None]] = [(None, None)] * len(first)
        for place in range(self.members):
            bounds[place] = (LEAST_TOTAL_WEIGHT / self.members / self.units[place], None)

        found = minimize(self, first / self.units, jac=True, method="L-BFGS-B", bounds=bounds, options=LBFGS_OPTIONS)
        parameters = found.x * self.units
        return parameters, float(found.fun) - self.penalty(parameters)


class Calibrator:
    """Fits combinations of the same members to the same rows, whose targets are `values`."""

    def __init__(
        self,
        scores: Mapping[int, np.ndarray],
        values: np.ndarray,
        trust: Sequence[float],
        softmax: bool,
        weight_spread: float = WEIGHT_SPREAD,
    ) -> None:
        self.weight_spread = weight_spread
        self.softmax = softmax
        self.trust = trust
        self.rows, outputs = values.shape
        self.values = np.ascontiguousarray(values.T, np.float32)  # Outputs first: NumPy reduces faster that way.
        self.standardised = {member: _Standardised.of(raw, softmax) for member, raw in scores.items()}
        self.bending = _bending_for(outputs, self.rows, softmax)

    def fit(self, members: Sequence[int], start: Mapping[int, float] | None = None) -> Calibration:
        """`start` may give the weights of an earlier fit that had all of these members."""
        standardised = [self.standardised[member] for member in members]
        scores = np.stack([own.scores for own in standardised])
        trust = np.array([self.trust[member] for member in members])
        objective = _Objective(scores, self.values, trust, self.weight_spread, self.bending, self.softmax)

        first_weights = None if start is None else [start[member] for member in members]
        parameters, loss = objective.minimum(first_weights)
        weights, bias, mixing = objective.unpack(parameters)

        raw_weights = tuple(float(weight) / own.scale for weight, own in zip(weights, standardised, strict=True))
        centre = sum(weight * own.centre for weight, own in zip(raw_weights, standardised, strict=True))
        raw_bias = self.bending.bias_for_raw_scores(bias, mixing, centre)
        return Calibration(
            combination=Combination(tuple(members), raw_weights, mixing, raw_bias),
            weights=dict(zip(members, weights.tolist(), strict=True)),
            loss=loss / self.rows,
        )


def calibrate_alone(scores: np.ndarray, job: Job, rows: np.ndarray) -> Combination:
    """Return what calibrates a single family's scores for some of a job's rows."""
    calibrator = Calibrator({0: scores}, job.targets.values[rows], [1.0], job.softmax)
    return calibrator.fit([0]).combination
