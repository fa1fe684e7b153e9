"""Embedding the rows that a plan asks for, as far as the deadline allows."""

import time
from dataclasses import dataclass, replace

import numpy as np

from tellwhich.base.deadline import Skipped
from tellwhich.base.progress import status
from tellwhich.data.inputs import Inputs
from tellwhich.families.encoder import planning
from tellwhich.families.encoder.planning import LEAST_USEFUL_ROWS, EmbeddingRequest, fewest_rows, rows_in_turn
from tellwhich.families.protocol import Job
from tellwhich.features.encoder.embedding_cache import run_cached
from tellwhich.features.encoder.frozen import Encoder
from tellwhich.features.privacy.shuffling import shuffled_inputs
from tellwhich.features.store import FeatureStore, stored

HEAD_RESERVE = 0.6  # The share of the heads' forecast time for which embedding is cut short.
FOCUS_TURNS = 10  # With a focus, the rows to learn from and those to score take so many turns.
# Larger batches are embedded faster; smaller ones notice the deadline sooner.
FIRST_BATCH_ROWS = 32
FEWEST_BATCH_ROWS, MOST_BATCH_ROWS = 8, 4096
FEWEST_BATCH_SECONDS, MOST_BATCH_SECONDS = 0.3, 3.0
MOST_BATCH_GROWTH = 8
LEAST_PROBED_SHARE = 0.7  # Of the probe's time for a token. A batch is not expected to be quicker than that.
LEAST_SECONDS = 1e-6  # So that a coarse clock divides nothing by zero.


@dataclass(frozen=True, eq=False)
class Embedded:
    """Each array of pooled layers holds the texts, and then any second texts."""

    done: EmbeddingRequest  # The request that gives just this.
    rows: np.ndarray
    for_learning: np.ndarray  # Of those rows: the mean of their shuffles.
    scored_rows: np.ndarray
    for_scoring: np.ndarray  # Of those, as they were written.
    shortened: float  # The share of texts whose middle was left out.

    def of_part(self, places: np.ndarray, job_rows: int) -> "Embedded":
        """Return the embeddings for a job that has only these rows, in this order."""
        new_place = np.full(job_rows, -1)
        new_place[places] = np.arange(len(places))
        kept = new_place[self.rows] >= 0
        scored = new_place[self.scored_rows] >= 0
        if not scored.any():
            raise Skipped("none of its rows was among those that there was time for")
        texts_per_row = len(self.for_learning) // len(self.rows)
        return Embedded(
            replace(self.done, rows=int(kept.sum()), scored_rows=int(scored.sum())),
            new_place[self.rows[kept]],
            self.for_learning if kept.all() else self.for_learning[np.tile(kept, texts_per_row)],
            new_place[self.scored_rows[scored]],
            self.for_scoring if scored.all() else self.for_scoring[np.tile(scored, texts_per_row)],
            self.shortened,
        )


@stored
def finished_embeddings(store: FeatureStore) -> dict[tuple[object, ...], Embedded]:
    """Return the embeddings of these rows that have been paid for, by each one's focus and request."""
    return {}


def embed_rows(job: Job, request: EmbeddingRequest, head_tokens: int) -> Embedded:
    """Embed the first `rows_in_turn`, doing first what the heads need most, in case the time runs out."""
    order, scoring_order = rows_in_turn(job)
    rows, scored_rows = order[: request.rows], scoring_order[: request.scored_rows]
    first_shuffle, *more_shuffles = _texts_to_learn_from(job, request, order)
    embedder = _Embedder(job, request, head_tokens)
    learning = _Pass(embedder, first_shuffle)
    scoring = _Pass(embedder, job.inputs.take(scored_rows))
    for to_learn_from, to_score in _milestones(job, request):
        learning.reach(to_learn_from)
        scoring.reach(to_score)
    if len(scoring.pooled) < min(request.scored_rows, LEAST_USEFUL_ROWS) or not len(learning.pooled):
        raise Skipped("it ran out of time")

    total = learning.pooled
    shuffles = 1
    for shuffle in more_shuffles:
        another = embedder.embed(shuffle)
        if len(another) == len(rows):
            total = total + another
            shuffles += 1

    done = replace(request, rows=len(total), scored_rows=len(scoring.pooled), shuffles=shuffles)
    return Embedded(
        done,
        rows[: done.rows],
        _by_text(total / shuffles),
        scored_rows[: done.scored_rows],
        _by_text(scoring.pooled),
        embedder.shortened_share(),
    )


def _milestones(job: Job, request: EmbeddingRequest) -> list[tuple[int, int]]:
    """Return how many rows to have reached after each turn: to learn from, and to score."""
    least = (LEAST_USEFUL_ROWS, LEAST_USEFUL_ROWS)
    if not job.focus:
        return [least, (fewest_rows(job), fewest_rows(job)), (request.rows, request.rows)]
    turns = range(1, FOCUS_TURNS + 1)
    return [least, *((request.rows * turn // FOCUS_TURNS, request.scored_rows * turn // FOCUS_TURNS) for turn in turns)]


def _texts_to_learn_from(job: Job, request: EmbeddingRequest, order: np.ndarray) -> list[Inputs]:
    if request.keep_order:
        return [job.inputs.take(order[: request.rows])]
    chains = job.relations.text_chains
    return shuffled_inputs(job.inputs, chains, order, request.rows, request.max_tokens, request.shuffles)


class _Pass:
    """The embeddings of as many of some rows as have been reached."""

    def __init__(self, embedder: "_Embedder", inputs: Inputs) -> None:
        self.embedder = embedder
        self.inputs = inputs
        self.pooled = embedder.embed(inputs.take(range(0)))

    def reach(self, rows: int) -> None:
        end = max(len(self.pooled), min(rows, len(self.inputs)))
        more = self.embedder.embed(self.inputs.take(range(len(self.pooled), end)))
        self.pooled = np.concatenate([self.pooled, more])


def _by_text(by_row: np.ndarray) -> np.ndarray:
    return by_row.swapaxes(0, 1).reshape(-1, *by_row.shape[2:])


class _Embedder:
    """Embeds rows until the heads must start. A text with the same tokens as an earlier one gets that one's layers."""

    def __init__(self, job: Job, request: EmbeddingRequest, head_tokens: int) -> None:
        self.job = job
        self.head_tokens = head_tokens
        self.request = request
        self.batch_rows = FIRST_BATCH_ROWS
        self.out_of_time = False
        self.known: dict[int, np.ndarray] = {}  # By the hash of a text's tokens.
        self.texts = 0
        self.shortened_texts = 0

    def embed(self, inputs: Inputs) -> np.ndarray:
        """Return an array of shape (rows, texts in a row, layers, width), for as many rows as there is time for."""
        encoder = self.request.encoder
        texts_per_row = 1 if inputs.pairs is None else 2
        shape = (len(inputs), texts_per_row, len(encoder.layers), encoder.transformer.width)
        pooled = np.empty(shape, np.float32)
        done = 0
        while done < len(inputs) and not self.out_of_time:
            status(f"Embedding with {encoder.name}: {len(self.known):,} texts and shuffled copies so far")
            batch = inputs.take(range(done, min(done + self.batch_rows, len(inputs))))
            started = time.perf_counter()
            tokens = encoder.subwords.tokens(batch.every_text(), self.request.max_tokens)
            by_text = self._layers_of(tokens).reshape(texts_per_row, len(batch), *shape[2:])
            pooled[done : done + len(batch)] = by_text.swapaxes(0, 1)
            done += len(batch)
            seconds = time.perf_counter() - started
            self.batch_rows = self._next_batch_rows(len(batch), sum(map(len, tokens)), seconds)
        return pooled[:done]

    def shortened_share(self) -> float:
        return self.shortened_texts / self.texts

    def _layers_of(self, tokens: list[list[int]]) -> np.ndarray:
        keys = [hash(tuple(ids)) for ids in tokens]
        unseen = {key: ids for key, ids in zip(keys, tokens, strict=True) if key not in self.known}
        if unseen:
            layers = run_encoder(self.job, self.request.encoder, list(unseen.values()))
            self.known.update(zip(unseen, layers, strict=True))
        self.texts += len(tokens)
        self.shortened_texts += sum(len(ids) >= self.request.max_tokens for ids in tokens)
        return np.array([self.known[key] for key in keys])

    def _next_batch_rows(self, rows: int, tokens: int, seconds: float) -> int:
        """Judge by the batch that is just done, and note if there is no time for another."""
        # Texts that were cached or repeated took no time, which says nothing of the next ones.
        probed_seconds = tokens * planning.probed_seconds_per_token(self.job, self.request.encoder)
        seconds = max(seconds, LEAST_PROBED_SHARE * probed_seconds, LEAST_SECONDS)
        so_far = replace(self.request, rows=min(self.request.rows, self.texts))
        head_seconds = HEAD_RESERVE * planning.head_seconds(so_far, self.job.outputs)
        seconds_left = self.job.deadline.seconds_left - head_seconds - self.head_tokens * seconds / tokens
        self.out_of_time = seconds_left <= 0
        batch_seconds = np.clip(seconds_left, FEWEST_BATCH_SECONDS, MOST_BATCH_SECONDS)
        most_rows = min(MOST_BATCH_GROWTH * rows, MOST_BATCH_ROWS)
        return int(np.clip(rows * batch_seconds / seconds, FEWEST_BATCH_ROWS, most_rows))


def run_encoder(job: Job, encoder: Encoder, tokens: list[list[int]]) -> np.ndarray:
    """Return these texts' pooled layers, through the cache if the job allows it."""
    return run_cached(encoder, tokens) if job.cache else encoder.run(tokens)
