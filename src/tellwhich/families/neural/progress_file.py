"""How far a training loop has got, and the file from which a killed run resumes. Losing the file costs only time."""

import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from tellwhich.base.errors import InputError
from tellwhich.base.files import replacing
from tellwhich.base.progress import say
from tellwhich.families.protocol import Curves


@dataclass(frozen=True, eq=False)
class BestEpoch:
    number: int  # From 1.
    merit: float
    weights: dict[str, Tensor]


@dataclass(eq=False)
class Progress:
    epochs_done: int = 0
    steps_done: int = 0  # This and the two sums are of the epoch under way.
    loss_sum: float = 0.0
    right_sum: float = 0.0
    curves: Curves = field(default_factory=dict)
    best: BestEpoch | None = None

    def end_epoch(self, figures: dict[str, float]) -> None:
        for name, value in figures.items():
            self.curves.setdefault(name, []).append(value)
        self.epochs_done += 1
        self.steps_done = 0
        self.loss_sum = 0.0
        self.right_sum = 0.0


@dataclass(frozen=True, eq=False)
class Snapshot:
    """All that a loop needs in order to go on."""

    progress: Progress
    weights: dict[str, Tensor]
    optimiser: dict[str, Any]


def save_snapshot(path: Path, snapshot: Snapshot) -> bool:
    """Return whether it could be saved."""
    try:
        with replacing(path, private=True) as scratch:
            torch.save(_as_plain(snapshot), scratch)
    except (InputError, RuntimeError) as error:  # PyTorch reports a full disk as the second.
        say(f"Going on without a checkpoint, since {path} could not be written ({str(error)[:100]}).")
        return False
    return True


def load_snapshot(path: Path) -> Snapshot | None:
    """Return what was saved, or None if there is no such file or it is damaged."""
    if not path.exists():
        return None
    try:
        # PyTorch writes a checksum for each part, but does not check it.
        with zipfile.ZipFile(path) as archive:
            if archive.testzip() is None:
                return _from_plain(torch.load(path, map_location="cpu", weights_only=True))
    except Exception:  # Whatever a damaged file provokes, in whichever parser.
        pass
    say(f"Starting afresh, since the checkpoint {path} is damaged.")
    return None


def _as_plain(snapshot: Snapshot) -> dict[str, Any]:
    """Return dicts in place of our classes, which `weights_only` refuses. Unlike `asdict`, this copies no tensor."""
    progress = dict(vars(snapshot.progress))
    if snapshot.progress.best:
        progress["best"] = vars(snapshot.progress.best)
    return {"progress": progress, "weights": snapshot.weights, "optimiser": snapshot.optimiser}


def _from_plain(saved: dict[str, Any]) -> Snapshot:
    progress = saved["progress"]
    if progress["best"]:
        progress["best"] = BestEpoch(**progress["best"])
    return Snapshot(Progress(**progress), saved["weights"], saved["optimiser"])
