"""Families that read a text as a sequence of words."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from tellwhich.base.errors import InputError
from tellwhich.base.settings import require_within
from tellwhich.families.neural.base import NeuralFamily, NeuralLearner
from tellwhich.families.protocol import Job, Learner, SideSettings
from tellwhich.features.ngrams.words import words
from tellwhich.features.privacy.phrases import Phrases, shared_phrases, shuffled
from tellwhich.features.word_vectors.sources import vectors_for
from tellwhich.features.word_vectors.vectors import FIRST_WORD, PADDING, UNKNOWN, WordIndex, commonest_words
from tellwhich.predictors.graph import Sequences, Tokens

SPREAD = 0.25  # Of each coordinate of an embedding, at the start.
WORD_DROPOUT = 0.1  # Words replaced in training, so that the embedding for unknown words is learned too.


@dataclass(frozen=True)
class SequenceFamily(SideSettings, NeuralFamily):
    top_k: int = 20_000
    max_tokens: int = 400
    embeddings: Literal["scratch", "frozen", "tuned"] = "scratch"
    vectors: str = ""  # Where pretrained embeddings come from; naming a source implies them.
    dimensions: int = 128
    width: int = 96
    learning_rate: float = 2e-3
    patience: int = 4

    def __post_init__(self) -> None:
        super().__post_init__()
        require_within(self, max_tokens=(2, 1e5), dimensions=(1, 4096), width=(1, 4096))

    def learner(self, job: Job) -> Learner:
        return SequenceLearner(self, job)

    def stages(self, networks: Any, channels: int) -> list[Any]:
        raise NotImplementedError

    def space(self, trial: Any) -> dict[str, Any]:
        return {**super().space(trial), "width": trial.suggest_int("width", 32, 256, log=True)}


@dataclass(frozen=True)
class Cnn(SequenceFamily):
    name = "cnn"
    sizes: tuple[int, int] = (2, 4)
    dropout: float = 0.5

    def stages(self, networks: Any, channels: int) -> list[Any]:
        return [
            networks.Convolution(channels, self.width, tuple(range(max(1, self.sizes[0]), max(1, self.sizes[1]) + 1)))
        ]


@dataclass(frozen=True)
class SepCnn(SequenceFamily):
    name = "sepcnn"
    blocks: int = 2
    size: int = 3
    dropout: float = 0.2

    def stages(self, networks: Any, channels: int) -> list[Any]:
        require_within(self, blocks=(1, 10), size=(1, 15))
        given = [channels] + [self.width] * (self.blocks - 1)
        return [networks.SeparableBlock(own, self.width, self.size, n < self.blocks) for n, own in enumerate(given, 1)]


@dataclass(frozen=True)
class Rnn(SequenceFamily):
    name = "rnn"
    cell: Literal["lstm", "gru"] = "lstm"

    def stages(self, networks: Any, channels: int) -> list[Any]:
        return [networks.Recurrent(channels, self.width, self.cell)]


@dataclass(frozen=True)
class StackedRnn(Rnn):
    name = "stacked-rnn"
    depth: int = 2

    def stages(self, networks: Any, channels: int) -> list[Any]:
        require_within(self, depth=(1, 10))
        return [
            networks.Recurrent(given, self.width, self.cell)
            for given in [channels] + [2 * self.width] * (self.depth - 1)
        ]


@dataclass(frozen=True)
class CnnRnn(Rnn):
    name = "cnn-rnn"

    def stages(self, networks: Any, channels: int) -> list[Any]:
        return [networks.Convolution(channels, self.width, (3,)), networks.Recurrent(self.width, self.width, self.cell)]


def _phrases_by_row(sequences: Sequences, rows: np.ndarray, text_chains: np.ndarray) -> dict[int, list[Phrases]]:
    """Return each row's one or two texts, cut into the phrases that unrelated texts of these rows share."""
    sides = range(text_chains.shape[1])
    texts = [
        [word for word, own_side in zip(*sequences[row], strict=True) if own_side == side]
        for row in rows
        for side in sides
    ]
    cut_up = iter(shared_phrases(texts, text_chains[rows].ravel()))
    return {row: [next(cut_up) for _ in sides] for row in rows.tolist()}


class SequenceLearner(NeuralLearner):
    family: SequenceFamily
    finishing_seconds = 2.0

    def __init__(self, family: SequenceFamily, job: Job) -> None:
        self.family, self.job, self.side = family, job, family.side(job)

    def _first_embeddings(self, vocabulary: list[str], texts: Sequence[str]) -> np.ndarray:
        family, pretrained = self.family, None
        if family.vectors or family.embeddings != "scratch":
            pretrained = vectors_for(vocabulary, family.vectors or "encoder", texts, self.job.seed)
        width = family.dimensions if pretrained is None else pretrained.shape[1]
        vectors = np.random.default_rng(self.job.seed).normal(0, SPREAD, (FIRST_WORD + len(vocabulary), width))
        if pretrained is not None:
            known = pretrained.any(axis=1)
            if not known.any():
                raise InputError(f"{family.vectors} has none of these texts' words.", "Use vectors in their language.")
            vectors[FIRST_WORD:][known] = pretrained[known] * SPREAD / pretrained[known].std()
        vectors[[PADDING, UNKNOWN]] = 0
        return vectors.astype(np.float32)

    def network(self, train: np.ndarray) -> Any:
        import torch

        from tellwhich.families.neural import networks

        family, job = self.family, self.job
        texts = job.inputs.take(train).every_text()
        vocabulary = commonest_words(map(words, texts), family.top_k)
        self.tokens = Tokens(WordIndex.of(vocabulary), family.max_tokens)
        sequences, side = self.tokens.sequences(job.inputs), self.side.matrix(job.store)
        self.lengths = np.array([len(ids) for ids, _ in sequences])
        if (cut := np.mean(self.lengths >= family.max_tokens)) >= 0.001:
            self.notes = (
                f"{cut:.1%} of texts pass {family.max_tokens} words; {family.name} reads their start and end.",
            )
        vectors = self._first_embeddings(vocabulary, texts)
        stages, frozen = family.stages(networks, vectors.shape[1]), family.embeddings == "frozen"
        network = networks.SequenceNetwork(vectors, frozen, stages, side.shape[1], job.outputs, family.dropout)
        as_written, generator = networks.padded(sequences, side, PADDING), random.Random(job.seed)
        phrases = _phrases_by_row(sequences, train, job.relations.text_chains)

        def batch(rows: np.ndarray) -> tuple[Any, ...]:
            ids, types, extras, mask = as_written(rows)
            if network.training:
                reordered = [shuffled(text, generator) for row in rows for text in phrases[row]]
                ids[mask] = torch.tensor([word for text in reordered for word in text])
                ids[torch.rand(ids.shape) < WORD_DROPOUT] = UNKNOWN
            return ids, types, extras, mask

        network.batch = batch
        return network

    def predictor(self, network: Any, final: bool) -> Any:
        from tellwhich.families.neural.export import Live

        del network.batch
        # Each weight of the stages is used about once per token. The embeddings are only looked up.
        cost = sum(parameter.numel() for parameter in network.stages.parameters())
        live = Live(network, self.tokens, self.side, cost)
        return live.exported(self.job.inputs, traced=True) if final else live
