"""What a checkpoint's sentence-transformers files say about reading a text, as that library would take them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from tellwhich.base.errors import InputError

POOLINGS = ("mean", "cls", "max", "lasttoken")
# Before `pooling_mode`, each mode had a key of its own.
_POOLING_KEYS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}
# Early versions named this file after the architecture.
_TRANSFORMER_FILES = [
    f"sentence_{shape}_config.json"
    for shape in ("bert", "roberta", "distilbert", "camembert", "albert", "xlm-roberta", "xlnet")
]
_KNOWN_MODULES = ("Transformer", "Pooling", "Normalize")  # Every head scales its embeddings to length one itself.


@dataclass(frozen=True)
class SentenceSettings:
    prompt: str | None  # None where the files name no prompt to use.
    lower_case: bool
    max_tokens: int  # Zero where they state no limit.
    poolings: tuple[str, ...]
    pools_prompt: bool
    other_modules: tuple[str, ...]

    def pooling(self, name: str, prefix: str) -> str:
        """Return the checkpoint's own pooling, or refuse where that alone would not give its sentence embedding."""
        if self.other_modules:
            cause = f"passes its vectors through a {self.other_modules[0]} module"
        elif len(self.poolings) > 1 or self.poolings[0] not in POOLINGS:
            cause = f"pools by {' and '.join(self.poolings)}"
        elif prefix and not self.pools_prompt and self.poolings != ("lasttoken",):
            cause = "leaves its prompt out of its pooling"
        else:
            return self.poolings[0]
        raise InputError(
            f"The encoder {name} {cause}, which tellwhich cannot do.",
            "Use another. The encoder family can also read this one's transformer alone: set pooling to mean or cls.",
        )


def read_sentence_settings(read: Callable[[str], Any], pinned: bool) -> SentenceSettings:
    """`read` gives a file's JSON, or None if there is no such file. A `pinned` encoder has no limit of its own."""
    module_folders = {_module_kind(module): module.get("path") for module in read("modules.json") or []}
    pooling_folder = module_folders.get("Pooling", "1_Pooling")
    pooling = read(f"{pooling_folder}/config.json") or {}
    transformer = _transformer_settings(read)
    tokenizer = read("tokenizer_config.json") or {}
    limit = transformer.get("max_seq_length") or tokenizer.get("model_max_length")
    return SentenceSettings(
        prompt=_prompt(read("config_sentence_transformers.json") or {}),
        lower_case=bool(transformer.get("do_lower_case")),
        max_tokens=0 if pinned else int(limit or 0),
        poolings=_poolings(pooling),
        pools_prompt=bool(pooling.get("include_prompt", True)),
        other_modules=tuple(kind for kind in module_folders if kind not in _KNOWN_MODULES),
    )


def _module_kind(module: dict[str, Any]) -> str:
    """Return the last part of a type such as sentence_transformers.models.Pooling."""
    _, _, kind = str(module.get("type")).rpartition(".")
    return kind


def _transformer_settings(read: Callable[[str], Any]) -> dict[str, Any]:
    for file in _TRANSFORMER_FILES:
        if settings := read(file):
            return settings
    return {}


def _prompt(settings: dict[str, Any]) -> str | None:
    prompts = settings.get("prompts") or {}
    default_prompt = prompts.get(settings.get("default_prompt_name"))
    return prompts.get("classification", default_prompt)


def _poolings(settings: dict[str, Any]) -> tuple[str, ...]:
    modes = settings.get("pooling_mode")
    if not modes:
        modes = [mode for key, mode in _POOLING_KEYS.items() if settings.get(key)]
    if isinstance(modes, str):
        return (modes,)
    return tuple(modes) or ("mean",)
