"""Fine-tuning a Hugging Face sequence classifier."""

import hashlib
import os
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from tellwhich.base.cache import cache_folder
from tellwhich.base.deadline import Deadline, Skipped
from tellwhich.base.errors import InputError, require_extra
from tellwhich.base.settings import require_within
from tellwhich.data.inputs import Inputs
from tellwhich.families.neural.base import NeuralFamily, NeuralLearner, Trainee
from tellwhich.families.neural.settings import LoopStyle
from tellwhich.families.protocol import LEAST_NOTED_SHARE, NO_ROWS, Family, Fit, Job
from tellwhich.families.stopping import Schedule
from tellwhich.features.encoder.checkpoint import Checkpoint, find_checkpoint
from tellwhich.features.encoder.defaults import known_bytes
from tellwhich.features.encoder.language import default_encoder
from tellwhich.features.privacy.shuffling import KEPT_ORDER_NOTE, shuffled_inputs
from tellwhich.features.side.columns import SideFeatures
from tellwhich.features.similarity.relations import Relations
from tellwhich.features.store import FeatureStore, stored
from tellwhich.predictors import Predictor
from tellwhich.predictors.graph import Tokens, lengths_of

if TYPE_CHECKING:
    from tellwhich.families.neural.export import Live
    from tellwhich.families.neural.feeds import Feed
    from tellwhich.families.neural.pretrained import Classifier

SHUFFLES = 4  # Of each text. About one for each epoch is enough.
TIMED_ROWS = 1000  # About so many are shuffled to forecast the rest.
LEAST_GROWTH = 3.8  # Its weights have 32 bits, where most of a frozen encoder's have eight.
OFFSET_POSITIONS = 2  # RoBERTa spends so many of its positions on an offset.
USUAL_POSITIONS = 512 + OFFSET_POSITIONS  # For a checkpoint that states none.


@dataclass(frozen=True)
class Finetune(NeuralFamily):
    name = "finetune"
    loop_style = LoopStyle(
        weight_decay=0.01,
        most_gradient_norm=1.0,
        schedules_rate=True,
        allows_bfloat16=True,
        seeds_each_step=True,
        announces_epochs=True,
    )
    encoder: str = ""
    epochs: int = 3
    patience: int = 2
    batch_size: int = 32
    learning_rate: float = 5e-5
    dropout: float = 0.0  # On the classifier's input embeddings, beyond the checkpoint's own.
    max_tokens: int = 256
    keep_order: bool = False
    mlm_epochs: int = 0  # Of masked-language-model training on the texts, before the labels are used.
    export: str = ""  # A new folder in which to write the model in Hugging Face's form too.

    def __post_init__(self) -> None:
        super().__post_init__()
        require_within(self, max_tokens=(8, 1e5))

    @property
    def trust(self) -> float:
        return 6.0

    @property
    def least_bytes(self) -> int:
        return int(LEAST_GROWTH * known_bytes(self.encoder))

    def planned(self, job: Job, fits: int) -> list[Family]:
        require_extra("torch", "torch", "transformers", "onnxscript")
        if job.inputs.features:
            raise Skipped("it reads texts alone, and there are extra columns")
        if self.export:
            _require_new_folder(Path(self.export))
        named = replace(self, encoder=self.encoder or default_encoder(job.inputs.texts))
        rehearsed = _rehearsed(job.store)
        if (named.encoder, named.max_tokens) not in rehearsed:
            named.learner(job).rehearse()
            rehearsed.add((named.encoder, named.max_tokens))
        # Shuffling every row can take long, so the steps are timed on the texts as they are.
        steps_deadline = Deadline(job.deadline.at - named._shuffling_seconds(job))
        (timed,) = NeuralFamily.planned(replace(named, keep_order=True), replace(job, deadline=steps_deadline), fits)
        assert isinstance(timed, Finetune)
        return [replace(timed, keep_order=self.keep_order)]

    def _shuffling_seconds(self, job: Job) -> float:
        if self.keep_order:
            return 0.0
        sample = job.take(np.arange(0, len(job), len(job) // TIMED_ROWS + 1))
        started = time.perf_counter()
        _shuffled_inputs(sample.store, sample.relations, self.max_tokens)
        return (time.perf_counter() - started) * len(job) / len(sample)

    def learner(self, job: Job) -> "FinetuneLearner":
        return FinetuneLearner(self, job)


@stored
def _rehearsed(store: FeatureStore) -> set[tuple[str, int]]:
    """Return each encoder, with its most tokens, that is known to work on these rows."""
    return set()


@stored
def _shuffled_inputs(store: FeatureStore, relations: Relations, max_tokens: int) -> list[Inputs]:
    return shuffled_inputs(store.inputs, relations.text_chains, np.arange(len(store)), len(store), max_tokens, SHUFFLES)


def _require_new_folder(folder: Path) -> None:
    if folder.is_file() or (folder.exists() and any(folder.iterdir())):
        raise InputError(f"{folder} already exists.", "Set export to a new or empty folder.")
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"Cannot make the folder {folder}.", "Set export to another place.")


def _tokens_for(source: Checkpoint, max_tokens: int) -> Tokens:
    config = source.config
    positions = config.get("max_position_embeddings", config.get("n_positions", USUAL_POSITIONS))
    # BART and T5 read a text's class at its last end mark, and fail unless all texts of a batch have as many.
    end_mark = config.get("eos_token_id") if config.get("is_encoder_decoder") else None
    subwords = source.subwords(() if end_mark is None else (end_mark,))
    return Tokens(subwords, min(max_tokens, positions - OFFSET_POSITIONS))


@dataclass(frozen=True, eq=False)
class FinetuneTrainee(Trainee):
    network: "Classifier"
    tokens: Tokens
    job: Job
    export_folder: str  # Empty for none.

    def predictor(self) -> "Live":
        from tellwhich.families.neural.export import Live

        cost = sum(parameter.numel() for parameter in self.network.parameters())
        return Live(self.network, self.tokens, SideFeatures(), cost)

    def final_predictor(self) -> Predictor:
        from tellwhich.families.neural.export import export_by_capture

        if self.export_folder:
            self.network.write_folder(self.export_folder, self.job)
        return self.predictor().exported(self.job.inputs, export_by_capture)


class FinetuneLearner(NeuralLearner):
    family: Finetune
    finishing_seconds = 25.0
    ignores_repeats = True

    def __init__(self, family: Finetune, job: Job) -> None:
        super().__init__(family, job)
        self.source = find_checkpoint(family.encoder)
        self.tokens = _tokens_for(self.source, family.max_tokens)
        self.sequences = self.tokens.sequences(job.inputs)
        max_tokens = self.tokens.max_tokens
        shortened = np.mean(lengths_of(self.sequences) >= max_tokens)
        if shortened >= LEAST_NOTED_SHARE:
            self.notes = (f"{shortened:.1%} of texts pass {max_tokens} tokens; finetune reads their start and end.",)
        if family.keep_order:
            self.notes += (KEPT_ORDER_NOTE,)
        self.settled = replace(family, export="")  # Replaying a plan must not write there again.
        self.progress_paths: list[Path] = []  # Of every fit so far. They are kept until the final one is done.

    def rehearse(self) -> None:
        """Raise an `InputError` unless the checkpoint can go all the way to a saved model."""
        from tellwhich.families.neural.rehearsal import rehearse

        rehearse(self.source, self.tokens, self.sequences, self.job, self.family.dropout)

    def trainee(self, train: np.ndarray) -> Trainee:
        from tellwhich.families.neural.pretrained import Classifier

        network = Classifier(self.source, self.job.outputs, self.family.dropout)
        return FinetuneTrainee(network, self._feed_for(network), self.tokens, self.job, self.family.export)

    def _feed_for(self, network: "Classifier") -> "Feed":
        from tellwhich.families.neural.feeds import PreparedShufflesFeed

        written = network.feed_for(self.sequences)
        if self.family.keep_order:
            return written
        shuffles = _shuffled_inputs(self.job.store, self.job.relations, self.tokens.max_tokens)
        return PreparedShufflesFeed(written, [network.feed_for(self.tokens.sequences(own)) for own in shuffles])

    def pretrain(self, trainee: Trainee, train: np.ndarray) -> None:
        """Train the classifier's body further, to fill in hidden tokens of these rows' texts."""
        if self.family.mlm_epochs <= 0:
            return
        from tellwhich.families.neural.pretrained import MaskedLoop

        loop = MaskedLoop(self.family, self.job, self.source, trainee.feed, self._progress_path(train, "masked"))
        loop.run(Schedule(train, NO_ROWS, self.family.mlm_epochs))
        trainee.network.take_body_from(loop.network)

    def fit(self, train: np.ndarray, scored: np.ndarray) -> Fit:
        return super().fit(self.job.without_repeats(train), scored)

    def final_fit(self, train: np.ndarray) -> Fit:
        fit = super().final_fit(self.job.without_repeats(train))
        for path in self.progress_paths:
            path.unlink(missing_ok=True)
        return fit

    def progress_path(self, train: np.ndarray) -> Path | None:
        return self._progress_path(train, "labels")

    def _progress_path(self, train: np.ndarray, stage: str) -> Path | None:
        """Return a path named after all that this stage of a fit depends on, or None if there is no cache."""
        folder = cache_folder("finetune") if self.job.cache else None
        if folder is None:
            return None
        setup = (replace(self.family, export=""), self.job.seed, stage, self.source.stamps, self.sequences)
        digest = hashlib.sha256(repr(setup).encode())
        for array in (train, self.job.targets.values, self.job.targets.weights):
            digest.update(array.tobytes())
        path = folder / f"{digest.hexdigest()[:32]}.pt"
        self.progress_paths.append(path)
        return path
