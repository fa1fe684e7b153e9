"""A head on a frozen pretrained encoder."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np

from tellwhich.base.deadline import Deadline
from tellwhich.base.settings import require_within
from tellwhich.data.origins import Origin
from tellwhich.families.encoder.embedding import Embedded, embed_rows, finished_embeddings
from tellwhich.families.encoder.head_learners import (
    HeadInputs,
    KernelHeadLearner,
    LogisticHeadLearner,
    NamesHeadLearner,
)
from tellwhich.families.encoder.heads import KernelRidge
from tellwhich.families.encoder.landmarks import landmark_tokens, landmarks_for
from tellwhich.families.encoder.planning import (
    HEAD_FITS_AT_ONCE,
    LEAST_USEFUL_ROWS,
    MOST_ROWS,
    EmbeddingRequest,
    plan_embedding,
    seconds_for_every_row,
)
from tellwhich.families.protocol import LEAST_NOTED_SHARE, Family, Fit, Job, Learner, SideSettings
from tellwhich.features.encoder.checkpoint import needs_download
from tellwhich.features.encoder.defaults import known_bytes
from tellwhich.features.encoder.frozen import Encoder, load_encoder
from tellwhich.features.encoder.language import default_encoder
from tellwhich.features.privacy.shuffling import KEPT_ORDER_NOTE
from tellwhich.features.store import FeatureStore, stored
from tellwhich.predictors.dense import EncoderVectors

LOADING_SECONDS = 3
DOWNLOADING_SECONDS = 20
KERNEL_ROWS, KERNEL_ROWS_PER_CLASS = 600, 15  # With fewer, there are too few landmarks, and the head is linear.
NAMES_ROWS_PER_CLASS = 200  # With more, the labels' names have nothing to add.
# A smooth head is a kernel head with so many times the ridge. It suits labels that people would disagree on, as in
# sentiment, and the plain one suits fine distinctions. The blend chooses between them.
SMOOTHING = 20
KERNEL_HEADS = ("kernel", "smooth")
LAST_LAYER_WEIGHT = 2.0  # In a mixture, since it is the layer that the encoder was trained to be read at.


@dataclass(frozen=True)
class FrozenEncoder(SideSettings, Family):
    name = "encoder"
    needs_calibration = True
    encoder: str = ""  # A hub name or a folder; by default one that suits the language.
    pooling: Literal["auto", "mean", "cls"] = "auto"
    head: Literal["auto", "kernel", "smooth", "logistic", "names"] = "auto"  # `auto` enters each that suits.
    layers: Literal["auto", "last", "mixed"] = "auto"  # `auto` mixes them for the kernel heads only.
    max_tokens: int = 0
    rows: int = 0
    scored_rows: int = 0
    shuffles: int = 4  # At most.
    keep_order: bool = False
    ridge: float = 0.2
    c: float = 30.0
    quantise: bool = True

    def __post_init__(self) -> None:
        fewest_tokens = 8 if self.max_tokens else 0  # Zero leaves the choice to the plan.
        require_within(self, ridge=(1e-4, 1e4), c=(1e-6, 1e6), max_tokens=(fewest_tokens, 8192), shuffles=(1, 100))

    @property
    def trust(self) -> float:
        return 3.0 if self.head == "names" else 6.0

    @property
    def suits_few_rows(self) -> bool:
        return self.head == "logistic"

    @property
    def least_bytes(self) -> int:
        return known_bytes(self.encoder)

    def loaded(self) -> Encoder:
        return load_encoder(self.encoder, self.pooling, self.quantise)

    def request(self) -> EmbeddingRequest:
        return EmbeddingRequest(
            self.loaded(), self.max_tokens, self.rows, self.scored_rows, self.shuffles, keep_order=self.keep_order
        )

    def planned_request(self, job: Job) -> EmbeddingRequest:
        """Return the request fitted to the job and its deadline. One that is already embedded needs no plan."""
        request = self.request()
        if job.wider:
            done = job.wider.embeddings.get(request.encoder.identity)
            return done.done if done else self._for_wider(job).planned_request(_wider_job(job))
        if (job.focus, request.key) in finished_embeddings(job.store):
            return request
        return plan_embedding(job, request, partial(self.head_tokens, job))

    def embedded(self, job: Job) -> Embedded:
        """Return the job's embeddings, which are made only once.

        Settings that no plan has fitted to this job, such as an earlier model's, are fitted without the clock.
        """
        if job.wider:
            return self._part_of_wider(job)
        request = self.planned_request(replace(job, deadline=Deadline()))
        embeddings = finished_embeddings(job.store)
        key = job.focus, request.key
        if key not in embeddings:
            embeddings[key] = embed_rows(job, request, self.head_tokens(job, request.rows))
        return embeddings[key]

    def _for_wider(self, job: Job) -> "FrozenEncoder":
        """To ask for all of a job's rows is to ask for all of the wider job's."""
        rows, scored_rows = (MOST_ROWS if own >= len(job) else own for own in (self.rows, self.scored_rows))
        return replace(self, rows=max(rows, self.rows), scored_rows=max(scored_rows, self.scored_rows))

    def _part_of_wider(self, job: Job) -> Embedded:
        assert job.wider is not None
        identity, parts = self.loaded().identity, finished_embeddings(job.store)
        if identity not in job.wider.embeddings:
            job.wider.embeddings[identity] = self._for_wider(job).embedded(_wider_job(job))
        if (job.wider, identity) not in parts:
            parts[job.wider, identity] = job.wider.embeddings[identity].of_part(job.wider.places, len(job.wider.job))
        return parts[job.wider, identity]

    def settled_by(self, request: EmbeddingRequest) -> "FrozenEncoder":
        return replace(
            self,
            max_tokens=request.max_tokens,
            rows=request.rows,
            scored_rows=request.scored_rows,
            shuffles=request.shuffles,
        )

    def head_tokens(self, job: Job, rows: int) -> int:
        """Return about how many tokens the head may embed, beyond those of so many rows."""
        if self.head not in ("auto", *KERNEL_HEADS):
            return 0
        return landmark_tokens(job, rows)

    def layer_shares(self, layers: int) -> tuple[float, ...]:
        """Return each of so many pooled layers' share of the vector that the head reads."""
        mixed = self.layers == "mixed" or (self.layers == "auto" and self.head in KERNEL_HEADS)
        weights = np.ones(layers) if mixed else np.zeros(layers)
        weights[-1] = LAST_LAYER_WEIGHT
        return tuple((weights / weights.sum()).tolist())

    def replayed(self, rows: int) -> Family:
        """An encoder that covered every row does so again. One that a budget or a setting held back keeps its rows."""
        if self.rows < rows:
            return self
        every_row = max(self.rows, MOST_ROWS)
        scored_a_part = LEAST_USEFUL_ROWS <= self.scored_rows < rows  # Fewer were all the rows that might score.
        return replace(self, rows=every_row, scored_rows=self.scored_rows if scored_a_part else every_row)

    def seconds_for_every_row(self, job: Job) -> float | None:
        if self.rows or self.scored_rows:  # Whoever set those has chosen how much it does.
            return None
        named = self._ready(job)
        return seconds_for_every_row(job, named.request(), partial(named.head_tokens, job))

    def _ready(self, job: Job) -> "FrozenEncoder":
        """Return the family with its encoder named, or raise `Skipped` if there is no time even to fetch that."""
        job.deadline.require(LOADING_SECONDS)
        named = replace(self, encoder=self.encoder or default_encoder(job.inputs.texts))
        job.deadline.require(DOWNLOADING_SECONDS if needs_download(named.encoder) else 0)
        return named

    def planned(self, job: Job, fits: int) -> list[Family]:
        named = self._ready(job)
        settled = named.settled_by(named.planned_request(job))
        if self.head != "auto":
            return [settled]
        return settled._with_each_suitable_head(job)

    def _with_each_suitable_head(self, job: Job) -> list[Family]:
        rows_per_class = self.rows / len(job.classes)
        candidates: list[Family] = []
        if self.rows >= KERNEL_ROWS and (rows_per_class >= KERNEL_ROWS_PER_CLASS or job.multi_label):
            candidates += [replace(self, head="kernel"), replace(self, head="smooth")]
        candidates.append(replace(self, head="logistic"))
        if rows_per_class < NAMES_ROWS_PER_CLASS and job.inputs.pairs is None and all(job.phrases()):
            candidates.append(replace(self, head="names"))
        return candidates

    def learner(self, job: Job) -> Learner:
        return EncoderLearner(self, job)

    def space(self, trial: Any) -> dict[str, Any]:
        return {
            "layers": trial.suggest_categorical("layers", ["last", "mixed"]),
            "ridge": trial.suggest_float("ridge", 0.03, 3, log=True),
            "c": trial.suggest_float("c", 1, 300, log=True),
        }

    def describe(self) -> str:
        details = []
        encoder_name = Path(self.encoder).name
        if encoder_name:
            details.append(encoder_name)
        if self.head == "names":
            details.append("label names")
        elif self.head != "auto":
            details.append(f"{self.head} head")
        return f"{self.name} ({', '.join(details)})" if details else self.name


def _wider_job(job: Job) -> Job:
    assert job.wider is not None
    return replace(job.wider.job, deadline=job.deadline, cache=job.cache)


class EncoderLearner(Learner):
    """Embeds the rows, unless another head has, and leaves the fits to the learner for its own head."""

    threads = HEAD_FITS_AT_ONCE
    ignores_repeats = True

    def __init__(self, family: FrozenEncoder, job: Job) -> None:
        self.job = job
        known = len(finished_embeddings(job.store))
        embedded = family.embedded(job)
        # The first head is never stopped. It takes seconds, and without it all the embedding would be wasted. Nor is
        # any with a focus, where the embedding is meant to go on until only the heads' time is left.
        is_first_head = len(finished_embeddings(job.store)) > known
        self.deadline = Deadline() if is_first_head or job.focus else job.deadline
        self.deadline.check()

        request = embedded.done
        self.learnable_rows = embedded.rows
        self.scorable_rows = embedded.scored_rows
        self.rows = np.union1d(embedded.rows, embedded.scored_rows)
        if job.focus and request.scored_rows == len(job.focus.unsure):  # A plan then scores them all in a larger file.
            request = replace(request, scored_rows=MOST_ROWS)
        self.settled = family.settled_by(request)
        self.notes = _notes(request, job, embedded.shortened)
        self.head = _head_learner(family, job, embedded)

    def fit(self, train: np.ndarray, scored: np.ndarray) -> Fit:
        self.deadline.check()
        return self.head.fit(self.job.without_repeats(train[np.isin(train, self.learnable_rows)]), scored)


def _head_learner(family: FrozenEncoder, job: Job, embedded: Embedded) -> Learner:
    """A kernel head that can have no landmarks becomes a logistic one."""
    request = embedded.done
    shares = family.layer_shares(len(request.encoder.layers))
    centres = embedded.for_learning.mean(axis=0)
    source = EncoderVectors(request.encoder, request.max_tokens, centres, shares, family.side(job))
    inputs = HeadInputs.of(job, source, embedded)
    if family.head == "names":
        return NamesHeadLearner(inputs)
    if family.head in KERNEL_HEADS and (regression := _regression(inputs, embedded)):
        return KernelHeadLearner(inputs, regression, family.ridge * (SMOOTHING if family.head == "smooth" else 1))
    return LogisticHeadLearner(inputs, family.c)


def _regression(inputs: HeadInputs, embedded: Embedded) -> KernelRidge | None:
    """Kernel heads that differ only in their ridge share nearly all of their work, and their landmarks."""
    job, source = inputs.job, inputs.source
    latest = _latest_regression(job.store)
    key = (embedded, source.shares, source.side, job.targets)
    if regression := latest.get(key):
        return regression
    latest.clear()  # Each is as large as the embeddings.
    landmarks = landmarks_for(job, source, len(inputs.rows))
    if landmarks is None:
        return None
    regression = latest[key] = KernelRidge(inputs.vectors, landmarks, job.targets.take(inputs.rows))
    return regression


@stored
def _latest_regression(store: FeatureStore) -> dict[tuple[object, ...], KernelRidge]:
    return {}


def _notes(done: EmbeddingRequest, job: Job, shortened: float) -> tuple[str, ...]:
    name = done.encoder.name
    notes = []
    total = len(job) - job.rows_of(Origin.UNLABELLED)
    if done.rows < total:
        # With a focus, the contest says what more time would bring.
        advice = "." if job.focus else ". A larger --budget would give it more."
        notes.append(f"{name} learned from {done.rows:,} of the {total:,} rows{advice}")
    if shortened >= LEAST_NOTED_SHARE:
        notes.append(
            f"{shortened:.1%} of texts pass {done.max_tokens} tokens; of those, {name} reads the start and the end."
        )
    if done.keep_order:
        notes.append(KEPT_ORDER_NOTE)
    return tuple(notes)
