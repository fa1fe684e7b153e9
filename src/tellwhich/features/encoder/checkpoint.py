"""Finding a pretrained model's files. None of its code is ever run."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tellwhich.base.errors import InputError
from tellwhich.features.encoder.defaults import PINNED
from tellwhich.features.encoder.hub import WEIGHTS, Repository, cached_path, require_hub_name
from tellwhich.features.encoder.prefixes import folder_prefix, hub_prefix
from tellwhich.features.encoder.sentence_settings import SentenceSettings, read_sentence_settings
from tellwhich.features.encoder.subwords import Subwords

SHARD_INDEX = "model.safetensors.index.json"
# All that is read of the default encoders. Each pools by the mean, and takes as many tokens as it has positions.
PINNED_FILES = ["config.json", "tokenizer.json", "tokenizer_config.json", WEIGHTS]

Finder = Callable[[str], Path | None]  # From a file's name to the file, if the checkpoint has it.


@dataclass(frozen=True)
class Checkpoint:
    """Two are equal only if they are the same files, unchanged."""

    name: str
    folder: Path
    config: dict[str, Any] = field(compare=False, repr=False)
    weights: tuple[Path, ...]
    prefix: str
    sentence: SentenceSettings
    stamps: tuple[tuple[int, int], ...]  # Each file's size, and when it was changed.
    halves_tokens: bool = False  # As `Pinned` has it.

    def subwords(self, reserved: tuple[int, ...] = ()) -> Subwords:
        path = self.folder / "tokenizer.json"
        try:
            definition = path.read_bytes()
            if self.sentence.lower_case:
                definition = _lower_cased(definition)
            subwords = Subwords(definition, self.prefix, reserved)
            subwords.tokens([""], 1)  # The definition is parsed at its first use.
        except (OSError, ValueError) as error:
            raise InputError(
                f"{path} is damaged or cut short ({str(error)[:120]}).", "Download or save the encoder again."
            ) from error
        return subwords


def _lower_cased(definition: bytes) -> bytes:
    """Return a tokenizer that lowers the case first, as sentence-transformers makes it for `do_lower_case`."""
    from tokenizers import Tokenizer, normalizers

    tokenizer = Tokenizer.from_buffer(definition)
    own = [] if tokenizer.normalizer is None else [tokenizer.normalizer]
    tokenizer.normalizer = normalizers.Sequence([normalizers.Lowercase(), *own])
    return tokenizer.to_str().encode()


def find_checkpoint(name: str) -> Checkpoint:
    """Return a local folder, or a model from the Hugging Face hub, which is downloaded only once."""
    local = _local_folder(name)
    find = _in_folder(local) if local else _repository(name).path
    config = _required(name, find, "config.json")
    tokenizer = _required(name, find, "tokenizer.json")
    pinned = name in PINNED and not local
    try:
        sentence = read_sentence_settings(lambda file: _json_in(find(file)), pinned)
        weights = _weights(name, find)
    except InputError:
        raise
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(
            f"A JSON file of the encoder {name} holds the wrong kind of value ({error}).", "Download or save it again."
        ) from error
    prefix = sentence.prompt
    if prefix is None:
        prefix = folder_prefix(local, weights) if local else hub_prefix(name)
    stamps = tuple(_stamp(path) for path in (config, tokenizer, *weights))
    halves_tokens = pinned and PINNED[name].halves_tokens
    return Checkpoint(
        Path(name).name, config.parent, _json_in(config), weights, prefix, sentence, stamps, halves_tokens
    )


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def needs_download(name: str) -> bool:
    if name not in PINNED or _local_folder(name):
        return False
    return cached_path(name, WEIGHTS, PINNED[name].revision) is None


def _local_folder(name: str) -> Path | None:
    try:
        folder = Path(name).expanduser()
        return folder if folder.is_dir() else None
    except (OSError, RuntimeError) as error:  # The second is for an unknown user's home.
        raise InputError(f"The folder {name} cannot be read ({error}).", "Check the path.") from error


def _in_folder(folder: Path) -> Finder:
    def find(file: str) -> Path | None:
        path = folder / file
        return path if path.is_file() else None

    return find


def _repository(name: str) -> Repository:
    if name in PINNED:
        return Repository(name, PINNED[name].revision, PINNED_FILES)
    require_hub_name(name)
    return Repository.named(name)


def _required(name: str, find: Finder, file: str) -> Path:
    path = find(file)
    if path is None:
        raise InputError(
            f"The encoder {name} has no {file}.",
            "Give a Hugging Face model saved with safetensors and a fast tokenizer, as save_pretrained writes it.",
        )
    return path


def _json_in(path: Path | None) -> Any:
    """Return the list in modules.json, the object in any other file, or None for no file."""
    if path is None:
        return None
    expected = list if path.name == "modules.json" else dict
    try:
        value = json.loads(path.read_bytes())
        if not isinstance(value, expected):
            raise ValueError("it holds the wrong kind of value")
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read as JSON ({error}).", "Download or save the encoder again.") from error
    return value


def _weights(name: str, find: Finder) -> tuple[Path, ...]:
    if whole := find(WEIGHTS):
        return (whole,)
    index = _json_in(find(SHARD_INDEX)) or {}
    files = sorted(set(index.get("weight_map", {}).values()))
    if not files:
        files = [WEIGHTS]  # It is missing, and so is named in the error.
    return tuple(_required(name, find, file) for file in files)
