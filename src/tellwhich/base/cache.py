"""The user's private folder for things that can be made again: embeddings and unfinished fine-tuning."""

import os
import shutil
from pathlib import Path

PARTS = ("embeddings", "finetune")


def cache_root() -> Path:
    import platformdirs

    return Path(os.environ.get("TELLWHICH_CACHE") or platformdirs.user_cache_dir("tellwhich"))


def cache_folder(part: str) -> Path | None:
    """Return a folder that only this user can read, or None where none can be made."""
    folder = cache_root() / part
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.chmod(0o700)
    except OSError:
        return None
    return folder


def cache_bytes() -> int:
    return sum(path.stat().st_size for part in PARTS for path in (cache_root() / part).rglob("*") if path.is_file())


def clear_cache() -> None:
    for part in PARTS:
        shutil.rmtree(cache_root() / part, ignore_errors=True)
