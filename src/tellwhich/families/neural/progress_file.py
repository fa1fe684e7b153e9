"""A training loop's state in a file, so that a killed run can resume. Losing the file costs only time."""

import zipfile
from pathlib import Path
from typing import Any

import torch

from tellwhich.base.errors import InputError
from tellwhich.base.files import replacing
from tellwhich.base.progress import say


def save_progress(path: Path, progress: Any) -> bool:
    """Return whether it could be saved."""
    try:
        with replacing(path, private=True) as scratch:
            torch.save(progress, scratch)
    except (InputError, RuntimeError) as error:  # PyTorch reports a full disk as the second.
        say(f"Going on without a checkpoint, since {path} could not be written ({str(error)[:100]}).")
        return False
    return True


def load_progress(path: Path) -> Any:
    """Return what was saved, or None if there is no such file or it is damaged."""
    if not path.exists():
        return None
    try:
        # PyTorch writes a checksum for each part, but does not check it.
        with zipfile.ZipFile(path) as archive:
            if archive.testzip() is None:
                return torch.load(path, map_location="cpu", weights_only=True)
    except Exception:  # Whatever a damaged file provokes, in whichever parser.
        pass
    say(f"Starting afresh, since the checkpoint {path} is damaged.")
    return None
