"""A head on a frozen pretrained encoder."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from tellwhich.base.deadline import Deadline, Skipped
from tellwhich.base.settings import require_within
from tellwhich.families.encoder import heads
from tellwhich.families.encoder.embedding import (
    MOST_ROWS,
    USUAL_TOKENS,
    EmbeddingRequest,
    embed_rows,
    finished_embeddings,
    plan_embedding,
)
from tellwhich.families.encoder.landmarks import landmark_tokens, landmarks_for
from tellwhich.families.protocol import Family, Fit, Job, Learner, SideSettings
from tellwhich.features.encoder.checkpoint import needs_download
from tellwhich.features.encoder.frozen import Encoder, load_encoder
from tellwhich.features.encoder.language import default_encoder
from tellwhich.predictors.dense import EncoderVectors, KernelHead, Layers, unit_length

LOADING_SECONDS, DOWNLOADING_SECONDS = 3, 20
KERNEL_ROWS, KERNEL_ROWS_PER_CLASS = 600, 15  # With fewer, there are too few landmarks, and the head is linear.
NAMES_ROWS_PER_CLASS = 200  # With more, the labels' names have nothing to add.


@dataclass(frozen=True)
class FrozenEncoder(SideSettings, Family):
    name = "encoder"
    encoder: str = ""  # A hub name or a folder; by default one that suits the language.
    pooling: Literal["auto", "mean", "cls"] = "auto"
    head: Literal["auto", "kernel", "logistic", "names"] = "auto"  # `auto` enters each that suits the data.
    layers: Literal["auto", "last", "mixed"] = "auto"  # `auto` mixes them for the kernel head only.
    max_tokens: int = 0
    rows: int = 0
    ridge: float = 0.3
    c: float = 30.0
    quantise: bool = True

    def __post_init__(self) -> None:
        require_within(self, ridge=(1e-4, 1e4), c=(1e-6, 1e6), max_tokens=(8 if self.max_tokens else 0, 8192))

    @property
    def trust(self) -> float:
        return 3.0 if self.head == "names" else 6.0

    def loaded(self) -> Encoder:
        return load_encoder(self.encoder, self.pooling, self.quantise)

    def head_tokens(self, job: Job) -> int:
        """Return about how many tokens the head may embed, beyond those of the rows."""
        return landmark_tokens(job, self.rows or len(job)) if self.head in ("auto", "kernel") else 0

    def replayed(self, rows: int) -> Family:
        """An encoder that covered every row does so again. One that a budget or a setting held back keeps its rows."""
        return replace(self, rows=max(self.rows, MOST_ROWS)) if self.rows >= rows else self

    def planned(self, job: Job, fits: int) -> list[Family]:
        job.deadline.require(LOADING_SECONDS)
        named = replace(self, encoder=self.encoder or default_encoder(job.inputs.texts))
        job.deadline.require(DOWNLOADING_SECONDS * needs_download(named.encoder))
        max_tokens, rows = plan_embedding(job, named.loaded(), self.max_tokens, self.rows, self.head_tokens(job))
        settled = replace(named, max_tokens=max_tokens, rows=rows)
        if self.head != "auto":
            return [settled]
        per_class = rows / len(job.classes)
        variants = [replace(settled, head="logistic")]
        if rows >= KERNEL_ROWS and (per_class >= KERNEL_ROWS_PER_CLASS or job.multi_label):
            variants.insert(0, replace(settled, head="kernel"))
        if per_class < NAMES_ROWS_PER_CLASS and job.inputs.pairs is None and _as_words(job.classes):
            variants.append(replace(settled, head="names"))
        return list(variants)

    def learner(self, job: Job) -> Learner:
        return EncoderLearner(self, job)

    def space(self, trial: Any) -> dict[str, Any]:
        return {
            "layers": trial.suggest_categorical("layers", ["last", "mixed"]),
            "ridge": trial.suggest_float("ridge", 0.03, 3, log=True),
            "c": trial.suggest_float("c", 1, 300, log=True),
        }

    def describe(self) -> str:
        head = "label names" if self.head == "names" else f"{self.head} head"
        details = [Path(self.encoder).name, head * (self.head != "auto")]
        return f"encoder ({', '.join(filter(None, details))})".removesuffix(" ()")


def _as_words(classes: list[str]) -> list[str]:
    """Return the labels as phrases, or none unless they are all words."""
    phrases = [re.sub(r"[_.\-/]+|(?<=[a-z])(?=[A-Z])", " ", label).strip() for label in classes]
    stems = {re.sub(r"[\d\s]", "", phrase) for phrase in phrases}
    wordy = all(re.search(r"[^\W\d_]{3}|[^\x00-\x7f]", phrase) for phrase in phrases)
    return phrases if wordy and len(stems) > len(classes) / 2 else []


class EncoderLearner(Learner):
    threads = 2

    def __init__(self, family: FrozenEncoder, job: Job) -> None:
        encoder = family.loaded()
        max_tokens = min(family.max_tokens or USUAL_TOKENS, encoder.most_tokens)
        request = EmbeddingRequest(encoder, max_tokens, family.rows)
        embeddings = finished_embeddings(job.store)
        first_head = request.key not in embeddings
        if first_head:
            embeddings[request.key] = embed_rows(job, request, family.head_tokens(job))
        embedded = embeddings[request.key]
        # The first head is never stopped. It takes seconds, and without it all the embedding would be wasted.
        self.deadline = Deadline() if first_head else job.deadline
        self.deadline.check()
        self.family, self.job, self.rows = family, job, embedded.rows
        self.settled = replace(family, rows=len(embedded.rows))
        self.notes = _notes(encoder.name, len(embedded.rows), len(job), embedded.shortened, max_tokens)
        self.places = np.zeros(len(job), np.int64)
        self.places[embedded.rows] = np.arange(len(embedded.rows))

        # The last layer counts twice in a mixture, since it is the one that the encoder was trained to be read at.
        mixed = family.layers == "mixed" or (family.layers, family.head) == ("auto", "kernel")
        shares = np.r_[np.full(len(encoder.layers) - 1, mixed), 2.0]
        side, centres = family.side(job), embedded.pooled.mean(axis=0)
        self.source = EncoderVectors(encoder, max_tokens, centres, tuple((shares / shares.sum()).tolist()), side)
        self.vectors = self.source.vectors(embedded.pooled, side.matrix(job.store)[embedded.rows])
        self.kernel = None
        if family.head == "kernel" and (landmarks := landmarks_for(job, self.source, len(self.rows))):
            self.kernel = heads.KernelRidge(self.vectors, landmarks, job.targets.take(self.rows))
        if family.head == "names":
            if not _as_words(job.classes) or side.pairs:
                raise Skipped("the labels are not words that describe single texts")
            names = encoder.embed(_as_words(job.classes), max_tokens)[:, -1]
            names = unit_length(names - (names.mean(axis=0) if len(names) > 1 else centres[-1]))
            names = names[1:] - names[:1] if job.outputs < len(names) else names
            start = self.vectors.shape[1] - side.matrix(job.store.take([0])).shape[1] - names.shape[1]
            self.names = np.zeros((self.vectors.shape[1], job.outputs), np.float32)
            self.names[start : start + names.shape[1]] = names.T

    def fit(self, train: np.ndarray, scored: np.ndarray) -> Fit:
        self.deadline.check()
        train = self.job.without_repeats(train)
        family, job, own, wanted = self.family, self.job, self.places[train], self.places[scored]
        if self.kernel:
            weights, bias = self.kernel.fit(own, family.ridge)
            kernel = KernelHead(self.source, self.kernel.landmarks, heads.GAMMA, weights, bias)
            return Fit(kernel, self.kernel.scores(wanted, weights, bias))
        if family.head == "names":
            weights, bias = self.names, np.zeros(job.outputs)
        else:
            weights, bias = heads.fit_logistic(self.vectors[own], job.targets.take(train), family.c)
        linear = Layers(self.source, (("identity", weights, bias),))
        return Fit(linear, linear.apply(self.vectors[wanted]))


def _notes(name: str, rows: int, total: int, shortened: float, max_tokens: int) -> tuple[str, ...]:
    notes = []
    if rows < total:
        notes.append(f"{name} learned from {rows:,} of the {total:,} rows. A larger --budget would give it more.")
    if shortened >= 0.001:
        notes.append(
            f"{shortened:.1%} of texts pass {max_tokens} tokens; of those, {name} reads the start and the end."
        )
    return tuple(notes)
