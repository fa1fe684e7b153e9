"""The prefix that an encoder expects before each text, where its settings name none."""

import hashlib
import re
from pathlib import Path

from tellwhich.base.errors import InputError

# The E5 models state their prefix only in their model cards.
E5_PREFIX = "query: "
E5_CARD_LINE = b'Each input text should start with "query: "'
# One small tensor and its SHA-256 tell a copy of the English encoder, whatever it is called and however it was saved.
ENGLISH_TENSOR = "embeddings.LayerNorm.weight"
ENGLISH_TENSOR_HASH = "3cd7ddbc708a0beb3250106e3460293053c52716db9df79e9bd0ce11c15dd33e"


def _says_e5(name: str) -> bool:
    return "e5" in re.split("[-_]", Path(name).name.lower())


def hub_prefix(name: str) -> str:
    return E5_PREFIX if _says_e5(name) else ""


def folder_prefix(folder: Path, weights: tuple[Path, ...]) -> str:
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
