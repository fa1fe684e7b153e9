"""What every PyTorch family shares."""

import math
import time
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from tellwhich.base.deadline import Deadline
from tellwhich.base.errors import require_extra
from tellwhich.base.settings import require_within
from tellwhich.families.protocol import Family, Fit, Job, Learner
from tellwhich.families.stopping import Stopping

PROBE_BATCHES = 4


@dataclass(frozen=True)
class NeuralFamily(Family):
    slow = True
    epochs: int = 30  # At most.
    patience: int = 3  # Epochs without gain before stopping; zero never stops early.
    batch_size: int = 64
    learning_rate: float = 1e-3
    dropout: float = 0.3
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto"

    def __post_init__(self) -> None:
        require_within(self, epochs=(1, 10_000), batch_size=(1, 1e6), learning_rate=(1e-8, 10), dropout=(0, 0.95))

    def planned(self, job: Job, fits: int) -> list[Family]:
        require_extra("torch", "torch", "onnxscript")
        if math.isinf(job.deadline.at):
            return [self]
        from tellwhich.families.neural.devices import device_failures

        with device_failures(self.device):
            return [self._within_deadline(job, fits)]

    def _within_deadline(self, job: Job, fits: int) -> Family:
        rows = np.arange(len(job))
        sample = np.random.default_rng(0).permutation(rows)[: PROBE_BATCHES * self.batch_size]
        learner = self.learner(replace(job, deadline=Deadline()))
        assert isinstance(learner, NeuralLearner)
        started = time.perf_counter()
        network = learner.network(rows)
        fixed = fits * (time.perf_counter() - started) + learner.finishing_seconds
        learner.probe(network, sample[: self.batch_size])
        started = time.perf_counter()
        learner.probe(network, sample)
        epoch_seconds = fits * (time.perf_counter() - started) * len(rows) / len(sample)
        job.deadline.require(fixed + epoch_seconds)
        return replace(self, epochs=min(self.epochs, int((job.deadline.seconds_left - fixed) / epoch_seconds)) or 1)

    def space(self, trial: Any) -> dict[str, Any]:
        rate = trial.suggest_float("learning_rate", self.learning_rate / 4, self.learning_rate * 4, log=True)
        return {"learning_rate": rate, "dropout": trial.suggest_float("dropout", 0, 0.6)}


class NeuralLearner(Learner):
    """Subclasses say how to build a network and how to save it; the loop in between is the same for all."""

    family: NeuralFamily
    job: Job
    lengths: np.ndarray | None = None  # Batches are of similar length, where rows have one.
    finishing_seconds = 0.0
    stopping: Stopping | None = None
    decays = False  # Whether the learning rate warms up and then falls to zero.

    def network(self, train: np.ndarray) -> Any:
        """Return a new module with a method `batch(rows)` that gives its own inputs for these rows."""
        raise NotImplementedError

    def predictor(self, network: Any, final: bool) -> Any:
        raise NotImplementedError

    def checkpoint(self, train: np.ndarray) -> Any:
        """Return a file in which to keep this fit's progress, if it is worth keeping."""
        return None

    def probe(self, network: Any, rows: np.ndarray) -> None:
        from tellwhich.families.neural.loop import Loop

        Loop(self, network).run(rows, rows[:0], 1)

    def fit(self, train: np.ndarray, scored: np.ndarray) -> Fit:
        from tellwhich.families.neural.devices import device_failures

        with device_failures(self.family.device):
            return self._fit(train, scored)

    def _fit(self, train: np.ndarray, scored: np.ndarray) -> Fit:
        from tellwhich.families.neural.loop import Loop, seeded

        self.stopping = self.stopping or Stopping(self.job, self.family.epochs)
        train, validation, epochs = self.stopping.split(train, scored)
        with seeded(self.job.seed):
            network = self.network(train)
            curves, best = Loop(self, network, self.checkpoint(train)).run(train, validation, epochs)
        self.stopping.found(best)
        predictor = self.predictor(network.eval(), final=not len(scored))
        scores = predictor.scores(self.job.store.take(scored)) if len(scored) else np.zeros((0, self.job.outputs))
        network.cpu()  # The next fit needs the GPU's memory, and the report, which scores later, must not depend on it.
        return Fit(predictor, scores, curves)
