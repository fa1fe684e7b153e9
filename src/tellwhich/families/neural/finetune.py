"""Fine-tuning a Hugging Face sequence classifier."""

import hashlib
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from tellwhich.base.cache import cache_folder
from tellwhich.base.deadline import Skipped
from tellwhich.base.errors import InputError, require_extra
from tellwhich.base.settings import require_within
from tellwhich.families.neural.base import NeuralFamily, NeuralLearner
from tellwhich.families.protocol import Family, Fit, Job, Learner
from tellwhich.features.encoder.checkpoint import find_checkpoint
from tellwhich.features.encoder.language import default_encoder
from tellwhich.features.side.columns import SideFeatures
from tellwhich.features.store import FeatureStore, stored
from tellwhich.predictors.graph import Tokens


@dataclass(frozen=True)
class Finetune(NeuralFamily):
    name = "finetune"
    encoder: str = ""
    epochs: int = 3
    patience: int = 2
    batch_size: int = 32
    learning_rate: float = 5e-5
    dropout: float = 0.0  # On the classifier's input embeddings, beyond the checkpoint's own.
    max_tokens: int = 256
    mlm_epochs: int = 0  # Of masked-language-model training on the texts, before the labels are used.
    export: str = ""  # A new folder in which to write the model in Hugging Face's form too.

    def __post_init__(self) -> None:
        super().__post_init__()
        require_within(self, max_tokens=(8, 1e5))

    @property
    def trust(self) -> float:
        return 6.0

    def planned(self, job: Job, fits: int) -> list[Family]:
        require_extra("torch", "torch", "transformers", "onnxscript")
        if job.inputs.features:
            raise Skipped("it reads texts alone, and there are extra columns")
        if self.export:
            _require_new_folder(Path(self.export))
        from tellwhich.families.neural.rehearsal import rehearse

        named = replace(self, encoder=self.encoder or default_encoder(job.inputs.texts))
        if (named.encoder, named.max_tokens) not in _rehearsed(job.store):
            rehearse(named.learner(job))
            _rehearsed(job.store).add((named.encoder, named.max_tokens))
        return NeuralFamily.planned(named, job, fits)

    def learner(self, job: Job) -> Learner:
        return FinetuneLearner(self, job)


@stored
def _rehearsed(store: FeatureStore) -> set[tuple[str, int]]:
    """Return each encoder, with its most tokens, that is known to work on these rows."""
    return set()


def _require_new_folder(folder: Path) -> None:
    if folder.is_file() or (folder.exists() and any(folder.iterdir())):
        raise InputError(f"{folder} already exists.", "Set export to a new or empty folder.")
    nearest = next(place for place in (folder, *folder.absolute().parents) if place.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"Cannot make the folder {folder}.", "Set export to another place.")


class FinetuneLearner(NeuralLearner):
    family: Finetune
    decays = True
    finishing_seconds = 25.0

    def __init__(self, family: Finetune, job: Job) -> None:
        self.family, self.job, self.source = family, job, find_checkpoint(family.encoder)
        config = self.source.config
        # RoBERTa spends two of its positions on an offset.
        max_tokens = min(family.max_tokens, config.get("max_position_embeddings", config.get("n_positions", 514)) - 2)
        # BART and T5 read a text's class at its last end mark, and fail unless all texts of a batch have as many.
        end_mark = config.get("eos_token_id") if config.get("is_encoder_decoder") else None
        self.tokens = Tokens(self.source.subwords(() if end_mark is None else (end_mark,)), max_tokens)
        self.sequences = self.tokens.sequences(job.inputs)
        self.lengths = np.array([len(ids) for ids, _ in self.sequences])
        if (cut := np.mean(self.lengths >= max_tokens)) >= 0.001:
            self.notes = (f"{cut:.1%} of texts pass {max_tokens} tokens; finetune reads their start and end.",)
        self.settled = replace(family, export="")  # Replaying a plan must not write there again.
        self.kept: list[Path] = []
        self.adapting = False

    def checkpoint(self, train: np.ndarray, stage: str = "labels") -> Path | None:
        folder = cache_folder("finetune") if self.job.cache else None
        if folder is None:
            return None
        run = (replace(self.family, export=""), self.job.seed, stage, self.source.stamps, self.sequences)
        targets = self.job.targets
        digest = hashlib.sha256(
            repr(run).encode() + train.tobytes() + targets.values.tobytes() + targets.weights.tobytes()
        )
        self.kept.append(folder / f"{digest.hexdigest()[:32]}.pt")
        return self.kept[-1]

    def network(self, train: np.ndarray) -> Any:
        from tellwhich.families.neural import pretrained

        network = pretrained.Classifier(self)
        if self.adapting:
            pretrained.adapt(self, network, train)
        return network

    def predictor(self, network: Any, final: bool) -> Any:
        from tellwhich.families.neural.export import Live

        del network.batch
        live = Live(
            network, self.tokens, SideFeatures(), cost=sum(parameter.numel() for parameter in network.parameters())
        )
        if not final:
            return live
        network.cpu()
        if self.family.export:
            network.write_folder(self.family.export, self.source, self.job)
        return live.exported(self.job.inputs, traced=False)

    def fit(self, train: np.ndarray, scored: np.ndarray) -> Fit:
        self.adapting = self.family.mlm_epochs > 0
        fit = super().fit(self.job.without_repeats(train), scored)
        if not len(scored):
            self.close()
        return fit

    def close(self) -> None:
        for path in self.kept:
            path.unlink(missing_ok=True)
