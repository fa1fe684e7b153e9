"""Finding a pretrained model's files, and the prefix that it expects. None of its code is ever run."""

import hashlib
import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tellwhich.base.errors import InputError
from tellwhich.features.encoder.hub import Repository, cached_path, require_hub_name
from tellwhich.features.encoder.sentence_settings import SentenceSettings, read_sentence_settings
from tellwhich.features.encoder.subwords import Subwords

ENGLISH = "intfloat/e5-small-v2"
SECOND_ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
REVISIONS = {
    ENGLISH: "ffb93f3bd4047442299a41ebb6fa998a38507c52",
    SECOND_ENGLISH: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    MULTILINGUAL: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
}
WEIGHTS, SHARD_INDEX = "model.safetensors", "model.safetensors.index.json"
# All that is read of the default encoders. Each pools by the mean, and takes as many tokens as it has positions.
PINNED_FILES = ["config.json", "tokenizer.json", "tokenizer_config.json", WEIGHTS]

# The E5 models state their prefix only in their model cards.
E5_PREFIX = "query: "
E5_CARD_LINE = b'Each input text should start with "query: "'
# One small tensor and its SHA-256 tell a copy of the English encoder, whatever it is called and however it was saved.
ENGLISH_TENSOR = "embeddings.LayerNorm.weight"
ENGLISH_TENSOR_HASH = "3cd7ddbc708a0beb3250106e3460293053c52716db9df79e9bd0ce11c15dd33e"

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

    def subwords(self, reserved: tuple[int, ...] = ()) -> Subwords:
        path = self.folder / "tokenizer.json"
        try:
            definition = _lower_cased(path.read_bytes()) if self.sentence.lower_case else path.read_bytes()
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
    config, tokenizer = (_required(name, find, file) for file in ("config.json", "tokenizer.json"))
    try:
        sentence = read_sentence_settings(lambda file: _json_in(find(file)), pinned=name in REVISIONS and not local)
        weights = _weights(name, find)
    except InputError:
        raise
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(
            f"A JSON file of the encoder {name} holds the wrong kind of value ({error}).", "Download or save it again."
        ) from error
    prefix = sentence.prompt
    if prefix is None:
        prefix = _folder_prefix(local, weights) if local else _hub_prefix(name)
    stamps = tuple((own.st_size, own.st_mtime_ns) for own in map(Path.stat, (config, tokenizer, *weights)))
    return Checkpoint(Path(name).name, config.parent, _json_in(config), weights, prefix, sentence, stamps)


def needs_download(name: str) -> bool:
    if name not in REVISIONS or _local_folder(name):
        return False
    return cached_path(name, WEIGHTS, REVISIONS[name]) is None


def _local_folder(name: str) -> Path | None:
    try:
        folder = Path(name).expanduser()
        return folder if folder.is_dir() else None
    except (OSError, RuntimeError) as error:  # The second is for an unknown user's home.
        raise InputError(f"The folder {name} cannot be read ({error}).", "Check the path.") from error


def _in_folder(folder: Path) -> Finder:
    return lambda file: folder / file if (folder / file).is_file() else None


def _repository(name: str) -> Repository:
    if name in REVISIONS:
        return Repository(name, REVISIONS[name], PINNED_FILES)
    require_hub_name(name)
    return Repository.named(name)


def _required(name: str, find: Finder, file: str) -> Path:
    if (path := find(file)) is None:
        raise InputError(
            f"The encoder {name} has no {file}.",
            "Give a Hugging Face model saved with safetensors and a fast tokenizer, as save_pretrained writes it.",
        )
    return path


def _json_in(path: Path | None) -> Any:
    """Return the list in modules.json, the object in any other file, or None for no file."""
    if path is None:
        return None
    try:
        value = json.loads(path.read_bytes())
        if not isinstance(value, list if path.name == "modules.json" else dict):
            raise ValueError("it holds the wrong kind of value")
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read as JSON ({error}).", "Download or save the encoder again.") from error
    return value


def _weights(name: str, find: Finder) -> tuple[Path, ...]:
    if whole := find(WEIGHTS):
        return (whole,)
    index = _json_in(find(SHARD_INDEX)) or {}
    shards = sorted(set(index.get("weight_map", {}).values()))
    return tuple(_required(name, find, file) for file in shards or [WEIGHTS])


def _says_e5(name: str) -> bool:
    return "e5" in re.split("[-_]", Path(name).name.lower())


def _hub_prefix(name: str) -> str:
    return E5_PREFIX if _says_e5(name) else ""


def _folder_prefix(folder: Path, weights: tuple[Path, ...]) -> str:
    """Anyone can rename a folder, so only what is in it decides."""
    card = folder / "README.md"
    if _is_english_encoder(weights) or (card.is_file() and E5_CARD_LINE in card.read_bytes()):
        return E5_PREFIX
    if _says_e5(folder.resolve().name):
        raise InputError(
            f"{folder} is named like an E5 model, but nothing in it says whether its texts need {E5_PREFIX!r} first.",
            'Put {"prompts": {"classification": "query: "}} in its config_sentence_transformers.json, '
            'or the same with "" for no prefix.',
        )
    return ""


def _is_english_encoder(weights: tuple[Path, ...]) -> bool:
    from safetensors import SafetensorError, safe_open

    for path in weights:
        try:
            with safe_open(path, "np") as file:
                for name in file.keys():  # noqa: SIM118  It is no dict.
                    if name.endswith(ENGLISH_TENSOR) and file.get_slice(name).get_dtype() == "F32":
                        return hashlib.sha256(file.get_tensor(name).tobytes()).hexdigest() == ENGLISH_TENSOR_HASH
        except (OSError, SafetensorError) as error:
            raise InputError(
                f"{path} is damaged or cut short ({error}).", "Download or save the encoder again."
            ) from error
    return False
