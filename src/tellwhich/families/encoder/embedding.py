"""Embedding a job's rows within its time: how many tokens, which rows, and the run itself."""

import math
import time
from dataclasses import dataclass

import numpy as np

from tellwhich.base.deadline import Deadline, Skipped
from tellwhich.base.progress import status
from tellwhich.base.threads import thread_count
from tellwhich.data.folds import strata_of
from tellwhich.families.protocol import Job
from tellwhich.features.encoder.embedding_cache import run_cached
from tellwhich.features.encoder.frozen import Encoder
from tellwhich.features.ngrams.packing import fingerprints
from tellwhich.features.store import FeatureStore, stored

TOKEN_LIMITS = (512, 384, 256, 192, 128, 96, 64)
USUAL_TOKENS = 256
ENOUGH_ROWS, FEWEST_ROWS = 4000, 1200  # Tokens are given up to reach the first; under the second, it is not worth it.
MOST_ROWS = 60_000
ROW_STEP = 1.1  # Plans come in steps, so that a second run nearly always asks for the rows that the first cached.
PROBE_SECONDS = 0.6


def row_order(job: Job) -> np.ndarray:
    """Order the rows so that any first few have the classes in proportion, and mostly stay first as a file grows."""
    by_hash = np.argsort(fingerprints(job.store), kind="stable")
    strata = strata_of(job.targets.labels)[by_hash]
    by_class, sizes = np.argsort(strata, kind="stable"), np.bincount(strata)
    progress = np.empty(len(strata))
    progress[by_class] = (np.arange(len(strata)) - np.repeat(sizes.cumsum() - sizes, sizes)) / sizes[strata[by_class]]
    return by_hash[np.argsort(progress, kind="stable")]


def head_seconds(rows: int, outputs: int) -> float:
    """Return about how long all of an encoder's heads take, from the speed of a small matrix product."""
    matrix = np.ones((384, 384), np.float32)
    timings = []
    for _ in range(3):
        started = time.perf_counter()
        matrix @ matrix
        timings.append(time.perf_counter() - started)
    per_operation = min(timings) / (2 * 384**3) / min(2, thread_count())
    return per_operation * (rows * (7e7 + 2e6 * outputs) + 6e11 * min(1, rows / 6000) ** 2)


@dataclass(frozen=True)
class EmbeddingRequest:
    encoder: Encoder
    max_tokens: int
    rows: int  # Zero means all.

    @property
    def key(self) -> tuple[object, ...]:
        """Equal for requests that give the same vectors, even if the encoder was loaded again in between."""
        return self.encoder.name, self.encoder.identity, self.max_tokens, self.rows


@dataclass(frozen=True)
class Embedded:
    rows: np.ndarray
    pooled: np.ndarray  # The texts, and then any second texts.
    shortened: float  # The share of texts whose middle was left out.


@stored
def finished_embeddings(store: FeatureStore) -> dict[tuple[object, ...], Embedded]:
    """Return the embeddings of these rows that have been paid for, by the key of each one's request."""
    return {}


def plan_embedding(job: Job, encoder: Encoder, max_tokens: int, rows: int, head_tokens: int) -> tuple[int, int]:
    """Return the tokens per text and the rows that the deadline allows. Either is kept as given unless it is zero.

    `head_tokens` is how many more tokens the heads will embed.
    """
    if EmbeddingRequest(encoder, max_tokens, rows).key in finished_embeddings(job.store):
        return max_tokens, rows
    wanted = min(rows or MOST_ROWS, len(job))
    most_tokens = min(max_tokens or encoder.stated_tokens or encoder.most_tokens, encoder.most_tokens)
    limits = [most_tokens] if max_tokens else [min(limit, most_tokens) for limit in TOKEN_LIMITS]
    if math.isinf(job.deadline.at):
        return min(max_tokens or USUAL_TOKENS, most_tokens), wanted
    sample = row_order(job)[:400]
    tokens = encoder.subwords.tokens(job.inputs.take(sample).every_text(), limits[0])
    lengths, distinct = np.array(list(map(len, tokens))), len(np.unique(fingerprints(job.store))) / len(job)
    usual = np.minimum(lengths, USUAL_TOKENS)
    probe = [ids[:USUAL_TOKENS] for ids in tokens]
    per_effort = _probe(encoder, probe, _effort(usual)) * 1.03
    heads = [
        head_seconds(count, job.outputs) + per_effort * head_tokens for count in (wanted, min(wanted, ENOUGH_ROWS))
    ]
    for limit in limits:
        per_row = per_effort * _effort(np.minimum(lengths, limit)).sum() / len(sample) * distinct
        if per_row * wanted + heads[0] <= job.deadline.seconds_left:
            return limit, wanted
        share = (job.deadline.seconds_left - heads[1]) / (per_row * wanted + heads[0] - heads[1])
        affordable = min(wanted, int(ROW_STEP ** math.floor(math.log(max(1, share * wanted), ROW_STEP))))
        enough = ENOUGH_ROWS if limit != limits[-1] else max(FEWEST_ROWS, 8 * len(job.classes))
        if not rows and limit <= max(USUAL_TOKENS, limits[-1]) and affordable >= enough:
            return limit, affordable
    job.deadline.require(per_row * wanted + heads[0])
    return limits[-1], wanted


def _effort(lengths: np.ndarray) -> np.ndarray:
    return lengths * (1 + lengths / 1100)  # Attention grows with the square of the length.


def _probe(encoder: Encoder, tokens: list[list[int]], efforts: np.ndarray) -> float:
    """Return the seconds per unit of effort, never from the cache."""
    encoder.run(tokens[:1])
    size = min(len(tokens), max(2 * thread_count(), int(600 * thread_count() / efforts.mean())))
    # Texts of one length run together in the real thing, so the probe's are cut to the median's.
    joined, length = [token for ids in tokens for token in ids], max(1, int(efforts.mean() * 0.85))
    batch = [(joined * (length // len(joined) + 2))[start : start + length] for start in range(size)]
    timings: list[float] = []
    while len(timings) < 5 and sum(timings) < PROBE_SECONDS:
        started = time.perf_counter()
        encoder.run(batch)
        timings.append(time.perf_counter() - started)
    return float(np.median(timings) / _effort(np.array(list(map(len, batch)))).sum())


def embed_rows(job: Job, request: EmbeddingRequest, head_tokens: int) -> Embedded:
    """Embed the first rows in `row_order`, stopping short if the heads would otherwise miss the deadline."""
    encoder, max_tokens = request.encoder, request.max_tokens
    order = row_order(job)[: request.rows or None]
    heads_start = job.deadline.at - 0.6 * head_seconds(len(order), job.outputs)
    deadline = Deadline(heads_start)
    sides = 1 + (job.inputs.pairs is not None)
    pooled = np.empty((sides, len(order), len(encoder.layers), encoder.transformer.width), np.float32)
    places: dict[int, tuple[int, int]] = {}
    done = shortened = 0
    size = 32
    while done < len(order) and (deadline.seconds_left > 0 or not done):
        status(f"Embedding with {encoder.name}: {done:,} of {len(order):,} rows")
        started, count = time.perf_counter(), min(size, len(order) - done)
        tokens = encoder.subwords.tokens(job.inputs.take(order[done : done + count]).every_text(), max_tokens)
        keys = [hash(tuple(ids)) for ids in tokens]
        spots = [(place // count, done + place % count) for place in range(len(keys))]
        fresh = [place for place, key in enumerate(keys) if places.setdefault(key, spots[place]) == spots[place]]
        if fresh:
            batch = [tokens[place] for place in fresh]
            pooled[*np.array(spots)[fresh].T] = run_cached(encoder, batch) if job.cache else encoder.run(batch)
        pooled[*np.array(spots).T] = pooled[*np.array([places[key] for key in keys]).T]
        shortened += sum(len(ids) >= max_tokens for ids in tokens)
        done += count
        taken = time.perf_counter() - started
        deadline = Deadline(heads_start - head_tokens * taken / sum(map(len, tokens)))
        # Larger steps batch better; shorter ones notice the deadline sooner.
        seconds = min(3.0, max(0.3, deadline.seconds_left))
        size = int(np.clip(count * seconds / taken, 8, min(8 * size, 4096)))
    if done < min(len(order), FEWEST_ROWS // 2):
        raise Skipped("it ran out of time")
    flat = pooled[:, :done].reshape(-1, *pooled.shape[2:])
    return Embedded(order[:done], flat, shortened / (sides * done))
