"""Finding a pretrained model's files, and what they say about how to use it. None of its code is ever run."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tellwhich.errors import InputError
from tellwhich.progress import say

ENGLISH = "intfloat/e5-small-v2"
SECOND_ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
REVISIONS = {
    ENGLISH: "ffb93f3bd4047442299a41ebb6fa998a38507c52",
    SECOND_ENGLISH: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    MULTILINGUAL: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
}
REQUIRED = ("config.json", "tokenizer.json", "model.safetensors")
OPTIONAL = ("tokenizer_config.json", "config_sentence_transformers.json", "1_Pooling/config.json")
CONNECT_SECONDS = 4


@dataclass(frozen=True)
class Checkpoint:
    name: str
    folder: Path

    def settings(self, file: str) -> dict[str, Any]:
        path = self.folder / file
        try:
            return json.loads(path.read_bytes()) if path.exists() else {}
        except ValueError as error:
            raise InputError(f"{path} is not valid JSON.", "Download or save the encoder again.") from error

    @property
    def pooling(self) -> str:
        pooling = self.settings("1_Pooling/config.json")
        return "cls" if pooling.get("pooling_mode_cls_token") or pooling.get("pooling_mode") == "cls" else "mean"

    @property
    def prefix(self) -> str:
        settings = self.settings("config_sentence_transformers.json")
        prompts = settings.get("prompts") or {}
        own = prompts.get("classification") or prompts.get(settings.get("default_prompt_name"))
        # The E5 models state their prefix only in their model cards.
        return own or ("query: " if "e5" in self.name.lower().replace("_", "-").split("-") else "")


def find_checkpoint(name: str) -> Checkpoint:
    """Return a local folder, or a model from the Hugging Face hub, which is downloaded only once."""
    folder = Path(name).expanduser()
    if not folder.is_dir():
        folder = _from_hub(name)
    if lacking := [file for file in REQUIRED if not (folder / file).exists()]:
        raise InputError(
            f"The encoder {name} has no {lacking[0]}.",
            "Give a Hugging Face model saved with safetensors and a fast tokenizer, as save_pretrained writes it.",
        )
    return Checkpoint(Path(name).name, folder)


def _downloaded(name: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    cached = [try_to_load_from_cache(name, file, revision=REVISIONS.get(name)) for file in REQUIRED]
    return Path(str(cached[0])).parent if all(isinstance(path, str) for path in cached) else None


def needs_download(name: str) -> bool:
    return name in REVISIONS and not Path(name).is_dir() and _downloaded(name) is None


def _from_hub(name: str) -> Path:
    import huggingface_hub as hub

    revision = REVISIONS.get(name)
    try:
        if folder := _downloaded(name):
            return folder
        # One quick question first, since a download would retry for a long time on a machine that is offline.
        hub.model_info(name, revision=revision, timeout=CONNECT_SECONDS)
        say(f"Downloading {name}, which happens only once.")
        # The weights come last, so that their presence shows that the rest is there.
        hub.snapshot_download(name, revision=revision, allow_patterns=[*OPTIONAL, *REQUIRED[:-1]])
        return Path(str(hub.snapshot_download(name, revision=revision, allow_patterns=REQUIRED[-1])))
    except Exception as error:  # The hub's client lets its HTTP library's many errors through.
        raise InputError(
            f"The encoder {name} is not a folder, and could not be downloaded ({type(error).__name__}).",
            "Check its name and the connection, or give --encoder a folder.",
        ) from error
