"""The one training loop: batches, early stopping, curves and checkpoints."""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from tellwhich.base.progress import say, status
from tellwhich.base.threads import thread_count
from tellwhich.families.neural.devices import device_named, has_bfloat16
from tellwhich.families.neural.progress_file import load_progress, save_progress
from tellwhich.families.protocol import Curves

WARM_UP_SHARE = 0.1
CHECKPOINT_SECONDS = 60
FEWEST_STEPS = 20  # Per epoch; a small data set gets smaller batches.


@contextlib.contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed PyTorch and ask for repeatable kernels, then leave it as the caller had it."""
    threads, strict = torch.get_num_threads(), torch.are_deterministic_algorithms_enabled()
    lenient = torch.is_deterministic_algorithms_warn_only_enabled()
    with torch.random.fork_rng(devices=range(torch.cuda.device_count())):
        torch.manual_seed(seed)
        torch.set_num_threads(thread_count())
        torch.use_deterministic_algorithms(strict or torch.cuda.is_available(), warn_only=True)
        try:
            yield
        finally:
            torch.set_num_threads(threads)
            torch.use_deterministic_algorithms(strict, warn_only=lenient)


class Loop:
    def __init__(self, learner: Any, network: Any, checkpoint: Path | None = None) -> None:
        self.learner, self.job, self.family, self.checkpoint = learner, learner.job, learner.family, checkpoint
        self.mean_weight = self.job.targets.weights.mean()
        self.device = device_named(self.family.device)
        self.network = network.to(self.device)
        self.halved = learner.decays and has_bfloat16(self.device)
        trained = [parameter for parameter in network.parameters() if parameter.requires_grad]
        decay = 0.01 if learner.decays else 0.0
        self.optimiser = torch.optim.AdamW(trained, self.family.learning_rate, weight_decay=decay, fused=True)

    def measure(self, rows: np.ndarray) -> tuple[Any, Any]:
        """Return a batch's mean loss and share right."""
        with torch.autocast(self.device.type, torch.bfloat16) if self.halved else contextlib.nullcontext():
            logits = self.network(*(part.to(self.device) for part in self.network.batch(rows))).float()
        targets = self.job.targets
        values = torch.from_numpy(targets.values[rows]).float().to(self.device)
        weights = torch.from_numpy(targets.weights[rows] / self.mean_weight).to(self.device)
        if targets.softmax:
            losses = functional.cross_entropy(logits, values, reduction="none")
            right = logits.argmax(1) == values.argmax(1)
        else:
            losses = functional.binary_cross_entropy_with_logits(logits, values, reduction="none").mean(1)
            right = ((logits > 0) == (values > 0.5)).all(1)
        return (losses * weights).mean(), (right * weights).mean()

    def _batches(self, rows: np.ndarray, epoch: int) -> list[np.ndarray]:
        random = np.random.default_rng([self.job.seed, epoch])
        size = min(self.family.batch_size, max(4, len(rows) // FEWEST_STEPS))
        rows = random.permutation(rows)
        if (lengths := self.learner.lengths) is not None:
            rows = rows[np.lexsort((lengths[rows], np.arange(len(rows)) // (16 * size)))]
        return [rows[start : start + size] for start in size * random.permutation(-(-len(rows) // size))]

    def run(self, train: np.ndarray, validation: np.ndarray, epochs: int) -> tuple[Curves, int]:
        """Train, leave the best epoch's weights in the network, and return the curves and that epoch's number."""
        state = self._resumed() or {"epoch": 0, "step": 0, "sums": [0.0, 0.0], "curves": {}, "best": None}
        while state["epoch"] < epochs and not self._stalled(state):
            self._train_epoch(state, train, epochs)
            figures = {"loss": state["sums"][0] / len(train), "accuracy": state["sums"][1] / len(train)}
            state.update(epoch=state["epoch"] + 1, step=0, sums=[0.0, 0.0])
            if len(validation):
                figures["validation_loss"], figures["validation_accuracy"] = self._validate(validation)
                # Calibration comes later, so growing overconfidence counts for less than being right.
                merit = figures["validation_accuracy"] - 0.1 * figures["validation_loss"]
                merit = -figures["validation_loss"] if self.job.multi_label else merit
                if state["best"] is None or merit > state["best"][0]:
                    weights = {name: value.to("cpu", copy=True) for name, value in self.network.state_dict().items()}
                    state["best"] = (merit, state["epoch"], weights)
            for name, value in figures.items():
                state["curves"].setdefault(name, []).append(value)
            shown = ", ".join(f"{name.replace('_', ' ')} {value:.3f}" for name, value in figures.items())
            (say if self.learner.decays else status)(f"{self.family.name} epoch {state['epoch']}: {shown}")
            self._save(state)
        if state["best"]:
            self.network.load_state_dict(state["best"][2])
        return state["curves"], state["best"][1] if state["best"] else epochs

    def _stalled(self, state: dict[str, Any]) -> bool:
        return bool(state["best"]) and 0 < self.family.patience <= state["epoch"] - state["best"][1]

    def _train_epoch(self, state: dict[str, Any], train: np.ndarray, epochs: int) -> None:
        batches, saved = self._batches(train, state["epoch"]), time.monotonic()
        self.network.train()
        for step in range(state["step"], len(batches)):
            self.job.deadline.check()
            status(f"{self.family.name} epoch {state['epoch'] + 1} of at most {epochs}: {step / len(batches):.0%}")
            if self.learner.decays:
                done = (state["epoch"] + (step + 0.5) / len(batches)) / epochs
                share = min(done / WARM_UP_SHARE, (1 - done) / (1 - WARM_UP_SHARE))
                self.optimiser.param_groups[0]["lr"] = self.family.learning_rate * share
                # Dropout then depends on the step alone, so a resumed run repeats an unbroken one.
                torch.manual_seed(hash((self.job.seed, state["epoch"], step)) % 2**63)
            loss, right = self.measure(batches[step])
            self.optimiser.zero_grad()
            loss.backward()
            if self.learner.lengths is not None:
                torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0 if self.learner.decays else 5.0)
            self.optimiser.step()
            state["sums"] = [
                s + f.item() * len(batches[step]) for s, f in zip(state["sums"], (loss, right), strict=True)
            ]
            state["step"] = step + 1
            if time.monotonic() - saved > CHECKPOINT_SECONDS:
                self._save(state)
                saved = time.monotonic()

    def _validate(self, rows: np.ndarray) -> list[float]:
        self.network.eval()
        with torch.no_grad():
            sums = [np.array([f.item() for f in self.measure(batch)]) * len(batch) for batch in self._batches(rows, 0)]
        return (np.sum(sums, axis=0) / len(rows)).tolist()

    def _save(self, state: dict[str, Any]) -> None:
        if self.checkpoint is None:
            return
        if not save_progress(self.checkpoint, (state, self.network.state_dict(), self.optimiser.state_dict())):
            self.checkpoint = None

    def _resumed(self) -> dict[str, Any] | None:
        progress = load_progress(self.checkpoint) if self.checkpoint else None
        if progress is None:
            return None
        state, weights, optimiser = progress
        self.network.load_state_dict(weights)
        self.optimiser.load_state_dict(optimiser)
        say(f"Resuming {self.family.name} after {state['epoch']} epochs and {state['step']} steps.")
        return state
