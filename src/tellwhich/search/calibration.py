"""Turning one or more members' scores into calibrated probabilities."""

from collections.abc import Mapping, Sequence

import numpy as np

from tellwhich.evaluation.probabilities import log_loss
from tellwhich.predictors.recipe import Combination

MIXED_CLASSES = range(3, 11)
# How far each kind of parameter is expected to stray from where it starts.
WEIGHT_SPREAD, BIAS_SPREAD, SLOPE_SPREAD, MIXING_SPREAD = 1.0, 0.7, 0.2, 0.05


class Calibrator:
    """Fits combinations of the same members to the same rows, by log loss with a prior."""

    def __init__(
        self, scores: Mapping[int, np.ndarray], members: np.ndarray, trust: Sequence[float], softmax: bool
    ) -> None:
        self.softmax, self.trust = softmax, trust
        self.truth = np.ascontiguousarray(members.T, np.float32)  # Outputs first: NumPy reduces faster that way.
        self.centres: dict[int, np.ndarray | float] = {}
        self.spreads: dict[int, float] = {}
        self.scores: dict[int, np.ndarray] = {}
        for member, given in scores.items():
            own = np.array(given.T, np.float32, order="C")
            self.centres[member] = 0.0 if softmax or len(own) == 1 else float(own.mean())
            own -= own.mean(axis=0) if softmax else self.centres[member]
            self.spreads[member] = max(float(np.sqrt(np.mean(own**2))), 1e-3)
            self.scores[member] = own / np.float32(self.spreads[member])

    def fit(
        self, members: Sequence[int], start: Mapping[int, float] | None = None
    ) -> tuple[Combination, dict[int, float], float]:
        """Return the combination, each member's weight on a common scale, and the loss per row."""
        from scipy.optimize import minimize

        scores = np.stack([self.scores[member] for member in members])
        count, outputs, rows = scores.shape
        mixed = self.softmax and outputs in MIXED_CLASSES and rows >= 500
        sloped = not self.softmax and outputs > 1
        bends = outputs**2 if mixed else outputs * sloped
        trust = np.array([self.trust[member] for member in members])
        prior = np.r_[2 * trust / trust.sum(), np.zeros(1 + outputs + bends)]
        spreads = [
            WEIGHT_SPREAD,
            10.0 if sloped else 1e-3,
            2.0 if sloped else BIAS_SPREAD,
            MIXING_SPREAD if mixed else SLOPE_SPREAD,
        ]
        stiffness = np.repeat(spreads, [count, 1, outputs, bends]) ** -2.0
        # Steps are measured in each parameter's likely standard error, which L-BFGS needs in order to be quick.
        units = (
            stiffness + 0.1 * rows * np.repeat([1, 1, 1 / outputs, 1 / outputs], [count, 1, outputs, bends])
        ) ** -0.5

        def parts(flat: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            bend = flat[count + 1 + outputs :]
            mixing = (
                np.eye(outputs) + bend.reshape(outputs, outputs) if mixed else 1 + bend if sloped else np.ones(outputs)
            )
            return flat[:count], flat[count] + flat[count + 1 : count + 1 + outputs], mixing

        def objective(steps: np.ndarray) -> tuple[float, np.ndarray]:
            flat = steps * units
            weights, bias, mixing = parts(flat.astype(np.float32))
            mixing = mixing.astype(np.float32)
            total = np.einsum("m,mkn->kn", weights, scores)
            logits = np.einsum("jk,jn->kn", mixing, total) if mixed else total * mixing[:, None] if sloped else total
            logits += bias[:, None]
            loss, errors = log_loss(logits, self.truth, self.softmax)
            back = np.einsum("jk,kn->jn", mixing, errors) if mixed else errors * mixing[:, None] if sloped else errors
            by_bias = errors.sum(axis=1)
            by_bend = np.einsum("jn,kn->jk" if mixed else "kn,kn->k", total, errors).ravel() if bends else ()
            by_weight = np.einsum("mkn,kn->mk", scores, back).sum(axis=1)
            pull = stiffness * (flat - prior)
            gradient = np.concatenate([by_weight, [by_bias.sum()], by_bias, by_bend]) + pull
            return loss + 0.5 * (pull * (flat - prior)).sum(), gradient * units

        first = prior.copy()
        first[:count] = [(start or {}).get(member, weight) for member, weight in zip(members, prior, strict=False)]
        first[count] = np.log((self.truth.mean() + 1e-6) / (1 - self.truth.mean() + 1e-6)) * sloped
        bounds = [(0.01 / count / unit, None) for unit in units[:count]] + [(None, None)] * (len(prior) - count)
        options = {"maxiter": 80, "gtol": 0.05, "ftol": 2e-6}
        found = minimize(objective, first / units, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
        weights, bias, mixing = parts(found.x * units)
        penalty = 0.5 * float((stiffness * (found.x * units - prior) ** 2).sum())
        raw = [float(weight) / self.spreads[member] for member, weight in zip(members, weights, strict=True)]
        shift = sum(weight * self.centres[member] for member, weight in zip(members, raw, strict=True))
        combination = Combination(tuple(members), tuple(raw), mixing, bias - shift * mixing if sloped else bias)
        return combination, dict(zip(members, weights.tolist(), strict=True)), (float(found.fun) - penalty) / rows
