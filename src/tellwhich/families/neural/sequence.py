"""Families that read a text as a sequence of words."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from tellwhich.base.errors import InputError
from tellwhich.base.settings import require_within
from tellwhich.data.inputs import Inputs
from tellwhich.families.neural.base import NeuralFamily, NeuralLearner, Trainee
from tellwhich.families.neural.settings import LoopStyle
from tellwhich.families.protocol import LEAST_NOTED_SHARE, Job, SideSettings
from tellwhich.features.ngrams.words import words
from tellwhich.features.side.columns import SideFeatures
from tellwhich.features.word_vectors.sources import vectors_for
from tellwhich.features.word_vectors.vectors import FIRST_WORD, PADDING, UNKNOWN, WordIndex, commonest_words
from tellwhich.predictors import Predictor
from tellwhich.predictors.graph import Tokens

if TYPE_CHECKING:
    from torch import nn

    from tellwhich.families.neural.export import Live

SPREAD = 0.25  # Of each coordinate of a word's vector, at the start.


@dataclass(frozen=True)
class SequenceFamily(SideSettings, NeuralFamily):
    loop_style = LoopStyle(most_gradient_norm=5.0)
    top_k: int = 20_000
    max_tokens: int = 400
    embeddings: Literal["scratch", "frozen", "tuned"] = "scratch"
    vectors: str = ""  # Where pretrained vectors come from; naming a source implies them.
    dimensions: int = 128
    width: int = 96
    learning_rate: float = 2e-3
    patience: int = 4

    def __post_init__(self) -> None:
        super().__post_init__()
        require_within(self, max_tokens=(2, 1e5), dimensions=(1, 4096), width=(1, 4096))

    def learner(self, job: Job) -> NeuralLearner:
        return SequenceLearner(self, job)

    def stages(self, channels: int) -> list["nn.Module"]:
        """Return what comes between word vectors of this width and the maximum over steps."""
        raise NotImplementedError

    def space(self, trial: Any) -> dict[str, Any]:
        return {**super().space(trial), "width": trial.suggest_int("width", 32, 256, log=True)}


@dataclass(frozen=True)
class Cnn(SequenceFamily):
    name = "cnn"
    sizes: tuple[int, int] = (2, 4)
    dropout: float = 0.5

    def stages(self, channels: int) -> list["nn.Module"]:
        from tellwhich.families.neural.networks import Convolution

        smallest = max(1, self.sizes[0])
        largest = max(1, self.sizes[1])
        return [Convolution(channels, self.width, tuple(range(smallest, largest + 1)))]


@dataclass(frozen=True)
class SepCnn(SequenceFamily):
    name = "sepcnn"
    blocks: int = 2
    size: int = 3
    dropout: float = 0.2

    def stages(self, channels: int) -> list["nn.Module"]:
        from tellwhich.families.neural.networks import SeparableBlock

        require_within(self, blocks=(1, 10), size=(1, 15))
        stages = []
        for place in range(self.blocks):
            is_last = place == self.blocks - 1
            stages.append(SeparableBlock(channels, self.width, self.size, pooled=not is_last))
            channels = stages[-1].channels
        return stages


@dataclass(frozen=True)
class Rnn(SequenceFamily):
    name = "rnn"
    cell: Literal["lstm", "gru"] = "lstm"

    def stages(self, channels: int) -> list["nn.Module"]:
        from tellwhich.families.neural.networks import Recurrent

        return [Recurrent(channels, self.width, self.cell)]


@dataclass(frozen=True)
class StackedRnn(Rnn):
    name = "stacked-rnn"
    depth: int = 2

    def stages(self, channels: int) -> list["nn.Module"]:
        from tellwhich.families.neural.networks import Recurrent

        require_within(self, depth=(1, 10))
        stages = []
        for _ in range(self.depth):
            stages.append(Recurrent(channels, self.width, self.cell))
            channels = stages[-1].channels
        return stages


@dataclass(frozen=True)
class CnnRnn(Rnn):
    name = "cnn-rnn"

    def stages(self, channels: int) -> list["nn.Module"]:
        from tellwhich.families.neural.networks import Convolution, Recurrent

        return [Convolution(channels, self.width, sizes=(3,)), Recurrent(self.width, self.width, self.cell)]


@dataclass(frozen=True, eq=False)
class SequenceTrainee(Trainee):
    tokens: Tokens
    side: SideFeatures
    inputs: Inputs  # On which the saved graph is checked.

    def predictor(self) -> "Live":
        from tellwhich.families.neural.export import Live

        # Each weight of the stages is used about once per token. The word vectors are only looked up.
        cost = sum(parameter.numel() for parameter in self.network.stages.parameters())
        return Live(self.network, self.tokens, self.side, cost)

    def final_predictor(self) -> Predictor:
        from tellwhich.families.neural.export import export_by_tracing

        return self.predictor().exported(self.inputs, export_by_tracing)


class SequenceLearner(NeuralLearner):
    family: SequenceFamily
    finishing_seconds = 2.0

    def __init__(self, family: SequenceFamily, job: Job) -> None:
        super().__init__(family, job)
        self.side = family.side(job)

    def trainee(self, train: np.ndarray) -> Trainee:
        from tellwhich.families.neural.feeds import ShufflingFeed
        from tellwhich.families.neural.networks import SequenceNetwork

        family, job = self.family, self.job
        texts = job.inputs.take(train).every_text()
        vocabulary = commonest_words(map(words, texts), family.top_k)
        tokens = Tokens(WordIndex.of(vocabulary), family.max_tokens)
        side_matrix = self.side.matrix(job.store)
        feed = ShufflingFeed(tokens.sequences(job.inputs), side_matrix, train, job.relations.text_chains, job.seed)
        self._note_shortened(feed.lengths)

        vectors = self._first_vectors(vocabulary, texts)
        stages = family.stages(channels=vectors.shape[1])
        frozen = family.embeddings == "frozen"
        network = SequenceNetwork(vectors, frozen, stages, side_matrix.shape[1], job.outputs, family.dropout)
        return SequenceTrainee(network, feed, tokens, self.side, job.inputs)

    def _note_shortened(self, lengths: np.ndarray) -> None:
        family = self.family
        shortened = np.mean(lengths >= family.max_tokens)
        if shortened >= LEAST_NOTED_SHARE:
            note = f"{shortened:.1%} of texts pass {family.max_tokens} words; {family.name} reads their start and end."
            self.notes = (note,)

    def _first_vectors(self, vocabulary: list[str], texts: Sequence[str]) -> np.ndarray:
        """Return each word's vector before training: a pretrained one if asked for and known, or else a random one."""
        family = self.family
        if not family.vectors and family.embeddings == "scratch":
            return self._random_vectors(len(vocabulary), family.dimensions)
        pretrained = vectors_for(vocabulary, family.vectors or "encoder", texts, self.job.seed)
        known = pretrained.any(axis=1)
        if not known.any():
            raise InputError(f"{family.vectors} has none of these texts' words.", "Use vectors in their language.")
        vectors = self._random_vectors(len(vocabulary), pretrained.shape[1])
        vectors[FIRST_WORD:][known] = pretrained[known] * SPREAD / pretrained[known].std()
        return vectors

    def _random_vectors(self, word_count: int, width: int) -> np.ndarray:
        vectors = np.random.default_rng(self.job.seed).normal(0, SPREAD, (FIRST_WORD + word_count, width))
        vectors[[PADDING, UNKNOWN]] = 0
        return vectors.astype(np.float32)
