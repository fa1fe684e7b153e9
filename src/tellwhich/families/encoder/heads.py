"""Heads on fixed vectors: kernel ridge regression on landmarks, and logistic regression."""

import numpy as np

from tellwhich.base.threads import in_threads
from tellwhich.data.targets import Targets
from tellwhich.evaluation.probabilities import log_loss
from tellwhich.predictors.dense import Rounded, likeness

GAMMA = 1.5
# Multiples of the ridge. The vector itself joins the landmarks as features, but is trusted less.
KERNEL_PENALTY, LINEAR_PENALTY = 0.5, 3.0
CHUNK_ROWS = 2048
CONSTANT = 0.3


class KernelRidge:
    """Nyström kernel ridge regression. Work and memory grow linearly with rows, and the folds share most of it."""

    def __init__(self, vectors: np.ndarray, landmarks: Rounded, targets: Targets) -> None:
        self.landmarks, self.targets = landmarks, targets
        marks = landmarks.values()
        self.features = np.empty((len(vectors), len(marks) + vectors.shape[1]), np.float32)

        def fill(start: int) -> None:
            chunk = vectors[start : start + CHUNK_ROWS]
            self.features[start : start + CHUNK_ROWS] = np.hstack([likeness(chunk, marks, GAMMA), chunk])

        in_threads(fill, range(0, len(vectors), CHUNK_ROWS))
        self.centre = self.features.mean(axis=0)
        self.features -= self.centre  # Centred, their products lose little in single precision.
        self.among_landmarks = likeness(marks, marks, GAMMA)
        self.gram = sum(in_threads(self._gram, np.array_split(np.arange(len(vectors)), 2)))

    def _gram(self, rows: np.ndarray) -> np.ndarray:
        total = np.zeros((self.features.shape[1],) * 2, np.float32)
        for start in range(0, len(rows), 2 * CHUNK_ROWS):
            chunk_rows = rows[start : start + 2 * CHUNK_ROWS]
            chunk = self.features[chunk_rows]
            chunk *= np.sqrt(self.targets.weights[chunk_rows, None])
            total += chunk.T @ chunk
        return total

    def fit(self, rows: np.ndarray, ridge: float) -> tuple[np.ndarray, np.ndarray]:
        """Return weights and biases learned from these distinct rows."""
        from scipy.linalg import cho_solve

        others = np.setdiff1d(np.arange(len(self.features)), rows)
        system = (self.gram - self._gram(others) if len(others) < len(rows) else self._gram(rows)).astype(float)
        values, row_weights = self.targets.values[rows], self.targets.weights[rows].astype(float)
        total_weight, shares = row_weights.sum(), np.average(values, axis=0, weights=row_weights)
        # One product gives each output's right-hand side and, in a last column, the features' mean.
        factors = np.zeros((len(self.features), self.targets.outputs + 1), np.float32)
        factors[rows] = np.column_stack([(values - shares) * row_weights[:, None], row_weights / total_weight])
        products = (self.features.T @ factors).astype(float)
        mean, marks = products[:, -1], len(self.among_landmarks)
        system -= np.outer(total_weight * mean, mean)
        system[:marks, :marks] += ridge * KERNEL_PENALTY * self.among_landmarks
        diagonal = np.einsum("ii->i", system)
        diagonal[marks:] += ridge * LINEAR_PENALTY
        diagonal += 1e-3 + 1e-6 * diagonal.sum() / np.sqrt(len(diagonal))  # Outweighs the rounding in the products.
        weights = cho_solve((np.linalg.cholesky(system).T, False), products[:, :-1], check_finite=False)
        weights = weights.astype(np.float32)
        return weights, shares - (0.5 if self.targets.outputs == 1 else 0) - (mean + self.centre) @ weights

    def scores(self, rows: np.ndarray, weights: np.ndarray, bias: np.ndarray) -> np.ndarray:
        return self.features[rows] @ weights + (self.centre.astype(float) @ weights + bias)


def fit_logistic(vectors: np.ndarray, targets: Targets, c: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the weights and biases of scikit-learn's logistic regression, for all outputs in one matrix product."""
    from scipy.optimize import minimize

    truth = np.ascontiguousarray(targets.values.T, np.float32)
    # The constant feature is small, like the others, which keeps the problem well scaled. It is barely penalised.
    features = np.hstack([vectors, np.full((len(vectors), 1), CONSTANT)], dtype=np.float32)
    stiffness = np.r_[np.ones(vectors.shape[1]), 0.01] / c

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights = flat.reshape(len(truth), -1)
        loss, errors = log_loss(weights.astype(np.float32) @ features.T, truth, targets.softmax, targets.weights)
        pull = stiffness * weights
        return loss + 0.5 * (pull * weights).sum(), (errors @ features + pull).ravel()

    start = np.zeros(len(truth) * features.shape[1])
    found = minimize(objective, start, jac=True, method="L-BFGS-B", options={"maxiter": 60, "ftol": 1e-5, "maxcor": 6})
    weights = found.x.reshape(len(truth), -1).T.astype(np.float32)
    return weights[:-1], CONSTANT * weights[-1]
