"""Writing files whole or not at all, and never over an input."""

import glob
import os
import secrets
import shutil
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tellwhich.base.errors import InputError

PathLike = str | os.PathLike[str]

# A name may have 255 bytes, and a character takes up to four. The rest is left for a scratch folder's suffix.
NAME_CHARACTERS = 50
STANDARD_INPUT = 0
STANDARD_OUTPUT = 1
_TOKEN_BYTES = 4
_ANY_TOKEN = "[0-9a-f][0-9a-f]" * _TOKEN_BYTES


@contextmanager
def replacing(path: PathLike, private: bool = False, keep_permissions: bool = True) -> Iterator[Path]:
    """Yield a scratch file that takes the place of `path` only if the block succeeds.

    The file is alone in a private folder, which is removed afterwards with whatever else the block has put there.
    A replaced file keeps its permissions, unless `private` narrows them to its owner. Without `keep_permissions`, it
    gets those of a new file.
    """
    require_writable(path)
    target = Path(path).resolve()
    with reporting_failure(path), _scratch_folder(target) as folder:
        scratch = folder / "contents.part"
        scratch.touch(mode=0o600 if private else 0o666)
        if target.exists() and keep_permissions and not private:
            scratch.chmod(stat.S_IMODE(target.stat().st_mode) | stat.S_IWUSR)
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(target)


@contextmanager
def reporting_failure(path: PathLike) -> Iterator[None]:
    """Turn the system's refusal to write `path`, as on a full disk, into an InputError."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        cause = error.strerror or error
        raise InputError(f"Could not write {path}: {cause}.", "Check the folder and its space.") from error


@contextmanager
def claiming(lock_file: Path) -> Iterator[bool]:
    """Yield whether this block alone holds the lock. The system frees it if the process is killed."""
    import filelock

    lock = filelock.FileLock(lock_file)
    with suppress(filelock.Timeout):
        lock.acquire(blocking=False)
    if not lock.is_locked:
        yield False
        return
    try:
        yield True
    finally:
        lock.release()
        with suppress(OSError):
            lock_file.unlink()


@contextmanager
def _scratch_folder(target: Path) -> Iterator[Path]:
    """Yield a new folder beside the target. It is claimed before it is made, so one with no claim is abandoned."""
    prefix = f".{target.name[:NAME_CHARACTERS]}"
    for earlier in target.parent.glob(f"{glob.escape(prefix)}.{_ANY_TOKEN}.part"):
        with suppress(OSError), claiming(earlier.with_suffix(".lock")) as abandoned:
            if abandoned:
                shutil.rmtree(earlier)
    folder = target.with_name(f"{prefix}.{secrets.token_hex(_TOKEN_BYTES)}.part")
    with claiming(folder.with_suffix(".lock")):
        try:
            folder.mkdir(mode=0o700)
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def require_writable(path: PathLike, inputs: Iterable[PathLike | None] = ()) -> None:
    """Fail before the work starts if `path` cannot be written, or is read as part of one of the inputs."""
    target = Path(path)
    with reporting_failure(path):
        exists = target.exists()
    if exists and not target.is_file():
        raise InputError(f"{path} is not a regular file.", "Give the output a file name of its own.")
    if not target.parent.is_dir() or not os.access(target.parent, os.W_OK):
        raise InputError(f"Cannot write in the folder {target.parent}.", "Create it, or choose another place.")
    if exists and is_read_from(target, inputs):
        raise InputError(f"{path} is also an input, and would be overwritten.", "Choose another name.")


def first_free(wanted: Path, may_replace: Callable[[Path], bool] = lambda _: False) -> Path:
    """Return `wanted` or, if something is there that must stay, the first name like it with a number."""
    path, number = wanted, 1
    while path.exists() and not may_replace(path):
        number += 1
        path = wanted.with_stem(f"{wanted.stem}-{number}")
    return path


def require_printable(inputs: Iterable[PathLike | None]) -> None:
    """Fail if standard output goes to one of the inputs, which would then grow as fast as it was read."""
    printed = os.fstat(STANDARD_OUTPUT)
    if stat.S_ISREG(printed.st_mode) and any(os.path.samestat(printed, read) for read in _stats_of_inputs(inputs)):
        raise InputError("Standard output goes to a file that is also an input.", "Send it to another file.")


def is_read_from(path: Path, inputs: Iterable[PathLike | None]) -> bool:
    """Say whether reading the inputs reaches `path`: under any of its names, or inside a folder at any depth."""
    real = Path(os.path.realpath(path))
    stats = [_stat_of(os.fspath(name)) for name in (real, *real.parents)]
    enclosing = [own for own in stats if own is not None]
    return any(os.path.samestat(read, own) for read in _stats_of_inputs(inputs) for own in enclosing)


def _stats_of_inputs(inputs: Iterable[PathLike | None]) -> Iterator[os.stat_result]:
    """Yield each input that exists, and whatever a symbolic link inside an input folder leads to."""
    waiting = [os.fspath(name) for name in inputs if name is not None]
    seen = set()
    while waiting:
        name = waiting.pop()
        found = _stat_of(name)
        if found is None or (found.st_dev, found.st_ino) in seen:
            continue
        seen.add((found.st_dev, found.st_ino))
        yield found
        if stat.S_ISDIR(found.st_mode):
            waiting += [str(inner) for inner in Path(name).rglob("*") if inner.is_symlink()]


def _stat_of(name: str) -> os.stat_result | None:
    try:
        return os.fstat(STANDARD_INPUT) if name == "-" else Path(name).stat()
    except OSError:
        return None  # Whatever opens it will say what is wrong with it.
