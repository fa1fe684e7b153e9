"""A model's files on the Hugging Face hub: which it has, and an intact copy of each in the hub's own cache."""

import hashlib
import json
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from http import HTTPStatus
from pathlib import Path
from typing import Any

from tellwhich.base.display import megabytes
from tellwhich.base.errors import InputError
from tellwhich.base.files import replacing
from tellwhich.base.progress import say

WEIGHTS = "model.safetensors"
_SHARD = re.compile(r"model-\d+-of-\d+\.safetensors")
CONNECT_SECONDS = 4
RETRY_SECONDS = (1, 2, 4, 8)  # The waits before a busy hub is asked again.
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
# The hub's original models still answer to names with no owner. No new model can have such a name.
_ORIGINAL_NAME = re.compile(
    r"bert-(base|large)-(multilingual-|german-(dbmdz-)?)?(un)?cased(-whole-word-masking)?|bert-base-chinese"
    r"|distilbert-base-(multilingual-|german-)?(un)?cased(-finetuned-sst-2-english)?"
    r"|(distil|xlm-)?roberta-(base|large)(-mnli)?|camembert-base|albert-(base|x{0,2}large)-v[12]"
    r"|(distil)?gpt2(-medium)?|t5-(small|base)"
)


def cached_path(name: str, file: str, revision: str | None = None) -> Path | None:
    from huggingface_hub import try_to_load_from_cache
    from huggingface_hub.errors import HFValidationError

    try:
        path = try_to_load_from_cache(name, file, revision=revision)
    except HFValidationError:
        return None
    return Path(path) if isinstance(path, str) else None


def require_hub_name(name: str) -> None:
    """Refuse what could well be a mistyped folder, whose name is nobody else's business."""
    if _ORIGINAL_NAME.fullmatch(name) or cached_path(name, "config.json"):
        return
    if not _HUB_NAME.fullmatch(name) or Path(name).exists():
        raise InputError(
            f"There is no folder {name}.",
            "Check the path, or give a Hugging Face name with its owner, such as google-bert/bert-base-uncased.",
        )
    if Path(name).parent.is_dir():
        raise InputError(
            f"There is no folder {name}, though there is a folder {Path(name).parent}.",
            "Check the path. If you mean the Hugging Face model of that name, run this from another folder.",
        )


class Repository:
    """A model at one commit. Only its listing can say that it lacks a file, since a cache may be partly filled."""

    def __init__(self, name: str, commit: str, files: list[str]) -> None:
        self.name = name
        self.commit = commit
        self.files = files
        self._downloading = False

    @classmethod
    def named(cls, name: str) -> "Repository":
        """Return the model at the commit that is in the cache, or else at its newest."""
        remembered = cls._from_listing(name)
        if remembered is not None:
            return remembered
        config = cached_path(name, "config.json")
        cached_commit = config.parent.name if config else None  # The cache has a folder for each commit.
        with _hub_failures(name, config):
            description = _described(name, cached_commit)
        repository = cls(name, description.sha, [sibling.rfilename for sibling in description.siblings])
        repository._save_listing()
        return repository

    @classmethod
    def _from_listing(cls, name: str) -> "Repository | None":
        """Return None if no listing was saved, or if it is damaged."""
        with suppress(OSError, ValueError, KeyError, TypeError):
            listing = json.loads(_listing_path(name).read_bytes())
            if listing["hash"] == _listing_hash(listing["commit"], listing["files"]):
                return cls(name, listing["commit"], listing["files"])
        return None

    def _save_listing(self) -> None:
        """If it cannot be saved, the hub is asked again next time."""
        listing = {"commit": self.commit, "files": self.files, "hash": _listing_hash(self.commit, self.files)}
        with suppress(OSError, InputError), replacing(_listing_path(self.name)) as scratch:
            scratch.write_text(json.dumps(listing))

    def path(self, file: str) -> Path | None:
        """Return the file, downloaded if it is missing or damaged, or None if the model has no such file."""
        if file not in self.files:
            return None
        cached = cached_path(self.name, file, self.commit)
        if cached and _intact(cached):
            return cached
        if cached:
            say(f"{cached} is damaged.")
        path = self._downloaded(file, again=cached is not None)
        if not _intact(path):
            raise InputError(
                f"The encoder {self.name} could not be downloaded: its {file} arrived damaged.",
                "Try again, or give --encoder a folder.",
            )
        return path

    def _downloaded(self, file: str, again: bool) -> Path:
        from huggingface_hub import hf_hub_download

        with _hub_failures(self.name):
            if not self._downloading:
                # One quick question first, since a download would retry for a long time on a machine that is offline.
                _described(self.name, self.commit)
                say(f"Downloading {self.name} ({megabytes(self._weights_bytes())}), which happens only once.")
                self._downloading = True
            return Path(str(hf_hub_download(self.name, file, revision=self.commit, force_download=again)))

    def _weights_bytes(self) -> int:
        """The weights are nearly all of a download. They are in one file, or else in numbered shards."""
        from huggingface_hub import get_hf_file_metadata, hf_hub_url

        files = [WEIGHTS] if WEIGHTS in self.files else list(filter(_SHARD.fullmatch, self.files))
        urls = [hf_hub_url(self.name, file, revision=self.commit) for file in files]
        return sum(_patiently(partial(get_hf_file_metadata, url)).size or 0 for url in urls)


def _listing_path(name: str) -> Path:
    from huggingface_hub import cached_assets_path

    return cached_assets_path("tellwhich", name) / "listing.json"


def _listing_hash(commit: str, files: list[str]) -> str:
    return hashlib.sha256(json.dumps([commit, files]).encode()).hexdigest()


def _described(name: str, revision: str | None) -> Any:
    from huggingface_hub import model_info

    return _patiently(partial(model_info, name, revision=revision, timeout=CONNECT_SECONDS))


def _patiently(ask: Callable[[], Any]) -> Any:
    """Ask a busy hub again. Its client retries downloads, but not questions."""
    from huggingface_hub.errors import HfHubHTTPError

    for seconds in RETRY_SECONDS:
        try:
            return ask()
        except HfHubHTTPError as error:
            status = error.response.status_code
            if status != HTTPStatus.TOO_MANY_REQUESTS and status < HTTPStatus.INTERNAL_SERVER_ERROR:
                raise
        time.sleep(seconds)
    return ask()


@contextmanager
def _hub_failures(name: str, cached_config: Path | None = None) -> Iterator[None]:
    from huggingface_hub.errors import GatedRepoError, RepositoryNotFoundError

    log_in = "set HF_TOKEN to an access token or run `hf auth login`"
    try:
        yield
    except Exception as error:  # The hub's client lets its HTTP library's many errors through.
        # When it is told to download again, the client wraps the reason in a ValueError.
        reason = error.__cause__ if type(error) is ValueError and error.__cause__ else error
        if isinstance(reason, GatedRepoError):
            remedy = f"It is gated: accept its terms on its Hugging Face page, then {log_in}."
        elif isinstance(reason, RepositoryNotFoundError):
            remedy = f"Check its name. If it is private, {log_in}."
        elif cached_config:
            remedy = (
                "The cache has some of its files, and only the hub can say whether that is all. "
                f"Connect once or, if you know that it is, give --encoder {cached_config.parent}"
            )
        else:
            remedy = "Check its name, the connection and the free space, or give --encoder a folder."
        raise InputError(
            f"The encoder {name} is not a folder, and could not be downloaded ({type(reason).__name__}).", remedy
        ) from error


def _intact(path: Path) -> bool:
    """Check a cached file, which is a link to a blob named by its hash. Where there are no links, there is no hash."""
    if not path.is_symlink():
        return True
    return _has_hash(path, path.readlink().name, path.stat().st_mtime_ns)


@cache
def _has_hash(path: Path, expected: str, changed_ns: int) -> bool:
    """The hub knows a large file by its SHA-256, and a small one by git's SHA-1, which covers a header too.

    `changed_ns` is only part of the cache's key, so that a file that has changed is hashed again.
    """
    if re.fullmatch("[0-9a-f]{64}", expected):
        digest = hashlib.sha256()
    elif re.fullmatch("[0-9a-f]{40}", expected):
        digest = hashlib.sha1(b"blob %d\0" % path.stat().st_size, usedforsecurity=False)
    else:
        return True
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: digest).hexdigest() == expected
