"""What every PyTorch family shares."""

import math
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tellwhich.base.deadline import Deadline
from tellwhich.base.errors import require_extra
from tellwhich.families.neural.settings import NeuralSettings
from tellwhich.families.protocol import NO_ROWS, Curves, Family, Fit, Job, Learner
from tellwhich.families.stopping import Schedule, Stopping
from tellwhich.predictors import Predictor

if TYPE_CHECKING:
    from torch import nn

    from tellwhich.families.neural.feeds import Feed

PROBE_BATCHES = 4  # Timed to forecast an epoch.


@dataclass(frozen=True)
class NeuralFamily(NeuralSettings):
    slow = True

    def planned(self, job: Job, fits: int) -> list[Family]:
        require_extra("torch", "torch", "onnxscript")
        if math.isinf(job.deadline.at):
            return [self]
        from tellwhich.families.neural.devices import device_failures

        with device_failures(self.device):
            return [self._within_deadline(job, fits)]

    def _within_deadline(self, job: Job, fits: int) -> Family:
        """Return the family with no more epochs than so many fits have time for."""
        rows = np.arange(len(job))
        learner = self.learner(replace(job, deadline=Deadline()))
        started = time.perf_counter()
        trainee = learner.trainee(rows)
        fixed_seconds = fits * (time.perf_counter() - started) + learner.finishing_seconds

        sample = np.random.default_rng(0).permutation(rows)[: PROBE_BATCHES * self.batch_size]
        learner.time_epoch(trainee, sample[: self.batch_size])  # Only to warm up.
        epoch_seconds = fits * learner.time_epoch(trainee, sample) * len(rows) / len(sample)

        job.deadline.require(fixed_seconds + epoch_seconds)
        affordable_epochs = int((job.deadline.seconds_left - fixed_seconds) / epoch_seconds)
        return replace(self, epochs=min(self.epochs, max(1, affordable_epochs)))

    def learner(self, job: Job) -> "NeuralLearner":
        raise NotImplementedError

    def space(self, trial: Any) -> dict[str, Any]:
        rate = trial.suggest_float("learning_rate", self.learning_rate / 4, self.learning_rate * 4, log=True)
        return {"learning_rate": rate, "dropout": trial.suggest_float("dropout", 0, 0.6)}


@dataclass(frozen=True, eq=False)
class Trainee:
    """One fit's network, with its inputs. Subclasses add whatever else it takes to make a predictor of it."""

    network: "nn.Module"
    feed: "Feed"

    def predictor(self) -> Predictor:
        """Return a predictor to judge the network by. It need not be one that can be saved."""
        raise NotImplementedError

    def final_predictor(self) -> Predictor:
        """Return a predictor that can be saved."""
        return self.predictor()


class NeuralLearner(Learner):
    """Subclasses say how to make a trainee; the loop that trains it is the same for all."""

    def __init__(self, family: NeuralFamily, job: Job) -> None:
        self.family = family
        self.job = job
        self.stopping = Stopping(job, family.epochs)

    def trainee(self, train: np.ndarray) -> Trainee:
        """Return a new network that is to learn from these rows."""
        raise NotImplementedError

    def pretrain(self, trainee: Trainee, train: np.ndarray) -> None:
        """Teach the network whatever it should know before it sees labels. By default, nothing."""

    def progress_path(self, train: np.ndarray) -> Path | None:
        """Return a file in which to keep this fit's progress, if it is worth keeping."""
        return None

    def time_epoch(self, trainee: Trainee, rows: np.ndarray) -> float:
        """Train for one epoch on these rows, and return the seconds that it took."""
        from tellwhich.families.neural.loop import Loop

        started = time.perf_counter()
        Loop(self.family, self.job, trainee.network, trainee.feed).run(Schedule(rows, NO_ROWS, epochs=1))
        return time.perf_counter() - started

    def fit(self, train: np.ndarray, scored: np.ndarray) -> Fit:
        from tellwhich.families.neural.devices import device_failures

        with device_failures(self.family.device):
            trainee, curves = self._trained(self.stopping.schedule(train))
            predictor = trainee.predictor()
            scores = predictor.scores(self.job.store.take(scored))
            # The next fit needs the GPU's memory, and the report, which scores later, must not depend on it.
            trainee.network.cpu()
        return Fit(predictor, scores, curves)

    def final_fit(self, train: np.ndarray) -> Fit:
        from tellwhich.families.neural.devices import device_failures

        with device_failures(self.family.device):
            trainee, curves = self._trained(self.stopping.final_schedule(train))
            trainee.network.cpu()
            predictor = trainee.final_predictor()
        return Fit(predictor, np.zeros((0, self.job.outputs)), curves)

    def _trained(self, schedule: Schedule) -> tuple[Trainee, Curves]:
        from tellwhich.families.neural.loop import Loop, seeded

        with seeded(self.job.seed):
            trainee = self.trainee(schedule.train)
            self.pretrain(trainee, schedule.train)
            loop = Loop(self.family, self.job, trainee.network, trainee.feed, self.progress_path(schedule.train))
            progress = loop.run(schedule)
        self.stopping.found(progress.best.number if progress.best else schedule.epochs)
        trainee.network.eval()
        return trainee, progress.curves
