"""Writing files whole or not at all, and never over an input."""

import glob
import os
import secrets
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tellwhich.errors import InputError

PathLike = str | os.PathLike[str]


@contextmanager
def replacing(path: PathLike, private: bool = False) -> Iterator[Path]:
    """Yield a scratch file that takes the place of `path` only if the block succeeds.

    A replaced file keeps its permissions, unless `private` narrows them to its owner.
    """
    target = Path(path).resolve()
    require_writable(target)
    scratch = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.part")
    for left in target.parent.glob(f".{glob.escape(target.name)}.{'[0-9a-f]' * 8}.part"):
        with suppress(OSError):
            left.unlink()  # A killed run's scratch file.
    try:
        scratch.touch(mode=0o600 if private else 0o666, exist_ok=False)
        if target.exists() and not private:
            scratch.chmod(stat.S_IMODE(target.stat().st_mode) | stat.S_IWUSR)
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(target)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"Could not write {path}: {error.strerror}.", "Check the folder and its space.") from error
    finally:
        scratch.unlink(missing_ok=True)


def require_writable(path: PathLike, inputs: Iterable[PathLike | None] = ()) -> None:
    """Fail before the work starts if `path` cannot be written or is one of the inputs."""
    target = Path(path)
    if target.exists() and not target.is_file():
        raise InputError(f"{path} is not a regular file.", "Give the output a file name of its own.")
    if not target.parent.is_dir() or not os.access(target.parent, os.W_OK):
        raise InputError(f"Cannot write in the folder {target.parent}.", "Create it, or choose another place.")
    for source in (Path(name) for name in inputs if name is not None):
        if target.exists() and source.exists():
            inside = source.is_dir() and source.resolve() in target.resolve().parent.parents
            if inside or target.samefile(source):
                raise InputError(f"{path} is also an input, and would be overwritten.", "Choose another name.")
