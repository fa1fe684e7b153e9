"""The one training loop: batches, early stopping, curves and resuming."""

import contextlib
import math
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from tellwhich.base.progress import say, status
from tellwhich.base.threads import thread_count
from tellwhich.families.neural.devices import device_named, has_bfloat16
from tellwhich.families.neural.feeds import Feed
from tellwhich.families.neural.progress_file import BestEpoch, Progress, Snapshot, load_snapshot, save_snapshot
from tellwhich.families.neural.settings import NeuralSettings
from tellwhich.families.protocol import Job
from tellwhich.families.stopping import Schedule

WARM_UP_SHARE = 0.1  # Of all the steps.
CHECKPOINT_SECONDS = 60
FEWEST_STEPS = 20  # Per epoch; a small data set gets smaller batches.
SMALLEST_BATCH = 4  # Unless the settings ask for less.
BATCHES_SORTED_TOGETHER = 16  # By length, to save padding. Sorting all would give the same batches in each epoch.
LOSS_IN_MERIT = 0.1  # Calibration comes later, so growing overconfidence counts for less than being right.


@contextlib.contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed PyTorch and ask for repeatable operations, then leave it as the caller had it."""
    threads = torch.get_num_threads()
    deterministic = torch.are_deterministic_algorithms_enabled()
    warn_only = torch.is_deterministic_algorithms_warn_only_enabled()
    with torch.random.fork_rng(devices=range(torch.cuda.device_count())):
        torch.manual_seed(seed)
        torch.set_num_threads(thread_count())
        torch.use_deterministic_algorithms(deterministic or torch.cuda.is_available(), warn_only=True)
        try:
            yield
        finally:
            torch.set_num_threads(threads)
            torch.use_deterministic_algorithms(deterministic, warn_only=warn_only)


class Loop:
    def __init__(
        self, family: NeuralSettings, job: Job, network: nn.Module, feed: Feed, progress_path: Path | None = None
    ) -> None:
        self.family = family
        self.style = family.loop_style
        self.job = job
        self.feed = feed
        self.progress_path = progress_path
        self.mean_weight = job.targets.weights.mean()
        self.device = device_named(family.device)
        self.network = network.to(self.device)
        self.in_bfloat16 = self.style.allows_bfloat16 and has_bfloat16(self.device)
        unfrozen = [parameter for parameter in network.parameters() if parameter.requires_grad]
        self.optimiser = torch.optim.AdamW(
            unfrozen, family.learning_rate, weight_decay=self.style.weight_decay, fused=True
        )

    def run(self, schedule: Schedule) -> Progress:
        """Train, and leave the best epoch's weights in the network: the last one's, if no rows validate."""
        progress = self._resumed() or Progress()
        while progress.epochs_done < schedule.epochs and not self._stalled(progress):
            self._train_epoch(progress, schedule)
            self._end_epoch(progress, schedule)
            self._save(progress)
        if progress.best:
            self.network.load_state_dict(progress.best.weights)
        return progress

    def measure(self, rows: np.ndarray) -> tuple[Tensor, Tensor]:
        """Return a batch's mean loss and share right."""
        logits = self._logits(rows)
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

    def _logits(self, rows: np.ndarray) -> Tensor:
        batch = self.feed.training_batch(rows) if self.network.training else self.feed.batch(rows)
        arguments = [tensor.to(self.device) for tensor in batch]
        precision = torch.autocast(self.device.type, torch.bfloat16) if self.in_bfloat16 else contextlib.nullcontext()
        with precision:
            return self.network(*arguments).float()

    def _batches(self, rows: np.ndarray, epoch: int) -> list[np.ndarray]:
        chance = np.random.default_rng([self.job.seed, epoch])
        size = min(self.family.batch_size, max(SMALLEST_BATCH, len(rows) // FEWEST_STEPS))
        rows = chance.permutation(rows)
        if self.feed.lengths is not None:
            stretches = np.arange(len(rows)) // (BATCHES_SORTED_TOGETHER * size)
            rows = rows[np.lexsort((self.feed.lengths[rows], stretches))]
        starts = size * chance.permutation(math.ceil(len(rows) / size))
        return [rows[start : start + size] for start in starts]

    def _stalled(self, progress: Progress) -> bool:
        if progress.best is None or self.family.patience <= 0:
            return False
        return progress.epochs_done - progress.best.number >= self.family.patience

    def _train_epoch(self, progress: Progress, schedule: Schedule) -> None:
        epoch = progress.epochs_done
        batches = self._batches(schedule.train, epoch)
        saved_at = time.monotonic()
        self.network.train()
        for step in range(progress.steps_done, len(batches)):
            self.job.deadline.check()
            status(f"{self.family.name} epoch {epoch + 1} of at most {schedule.epochs}: {step / len(batches):.0%}")
            if self.style.schedules_rate:
                self._set_rate(share_done=(epoch + (step + 0.5) / len(batches)) / schedule.epochs)
            if self.style.seeds_each_step:
                torch.manual_seed(hash((self.job.seed, epoch, step)) % 2**63)
            self._step(progress, batches[step])
            if time.monotonic() - saved_at > CHECKPOINT_SECONDS:
                self._save(progress)
                saved_at = time.monotonic()

    def _set_rate(self, share_done: float) -> None:
        rising = share_done / WARM_UP_SHARE
        falling = (1 - share_done) / (1 - WARM_UP_SHARE)
        self.optimiser.param_groups[0]["lr"] = self.family.learning_rate * min(rising, falling)

    def _step(self, progress: Progress, rows: np.ndarray) -> None:
        loss, right = self.measure(rows)
        self.optimiser.zero_grad()
        loss.backward()
        if self.style.most_gradient_norm is not None:
            nn.utils.clip_grad_norm_(self.network.parameters(), self.style.most_gradient_norm)
        self.optimiser.step()
        progress.loss_sum += loss.item() * len(rows)
        progress.right_sum += right.item() * len(rows)
        progress.steps_done += 1

    def _end_epoch(self, progress: Progress, schedule: Schedule) -> None:
        figures = {
            "loss": progress.loss_sum / len(schedule.train),
            "accuracy": progress.right_sum / len(schedule.train),
        }
        if len(schedule.validation):
            loss, accuracy = self._validate(schedule.validation)
            figures["validation_loss"] = loss
            figures["validation_accuracy"] = accuracy
            merit = -loss if self.job.multi_label else accuracy - LOSS_IN_MERIT * loss
            if progress.best is None or merit > progress.best.merit:
                weights = {name: value.to("cpu", copy=True) for name, value in self.network.state_dict().items()}
                progress.best = BestEpoch(progress.epochs_done + 1, merit, weights)
        progress.end_epoch(figures)
        shown = ", ".join(f"{name.replace('_', ' ')} {value:.3f}" for name, value in figures.items())
        tell = say if self.style.announces_epochs else status
        tell(f"{self.family.name} epoch {progress.epochs_done}: {shown}")

    def _validate(self, rows: np.ndarray) -> tuple[float, float]:
        """Return the rows' mean loss and share right."""
        self.network.eval()
        loss_sum = right_sum = 0.0
        with torch.no_grad():
            for batch in self._batches(rows, epoch=0):
                loss, right = self.measure(batch)
                loss_sum += loss.item() * len(batch)
                right_sum += right.item() * len(batch)
        return loss_sum / len(rows), right_sum / len(rows)

    def _save(self, progress: Progress) -> None:
        if self.progress_path is None:
            return
        snapshot = Snapshot(progress, self.network.state_dict(), self.optimiser.state_dict())
        if not save_snapshot(self.progress_path, snapshot):
            self.progress_path = None

    def _resumed(self) -> Progress | None:
        snapshot = load_snapshot(self.progress_path) if self.progress_path else None
        if snapshot is None:
            return None
        self.network.load_state_dict(snapshot.weights)
        self.optimiser.load_state_dict(snapshot.optimiser)
        progress = snapshot.progress
        say(f"Resuming {self.family.name} after {progress.epochs_done} epochs and {progress.steps_done} steps.")
        return progress
