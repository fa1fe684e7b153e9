"""Embedding a job's rows within its time: how many tokens, which rows, and the run itself."""

import math
import time
from dataclasses import dataclass, replace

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
MOST_ROWS = 60_000
ENOUGH_ROWS = 4000  # Tokens are given up to reach so many.
FEWEST_ROWS = 1200  # If there is no time for so many, nor for the next number per class, it is not worth starting.
FEWEST_ROWS_PER_CLASS = 8
ROW_STEP = 1.1  # Plans come in steps, so that a second run nearly always asks for the rows that the first cached.

SAMPLED_ROWS = 400  # Their lengths stand for those of all rows in a forecast.
FORECAST_MARGIN = 1.03
ATTENTION_TOKENS = 1100  # The length at which attention is taken to cost as much as all the rest.
PROBE_SECONDS = 0.6
PROBE_RUNS = 5  # At most.
PROBE_EFFORT_PER_THREAD = 600
PROBE_LENGTH_SHARE = 0.85  # A probe's texts are as long as this share of the mean effort.

HEAD_FITS_AT_ONCE = 2
HEAD_RESERVE = 0.6  # The share of the heads' forecast time for which embedding is cut short.
# Larger batches are embedded faster; smaller ones notice the deadline sooner.
FIRST_BATCH_ROWS = 32
FEWEST_BATCH_ROWS, MOST_BATCH_ROWS = 8, 4096
FEWEST_BATCH_SECONDS, MOST_BATCH_SECONDS = 0.3, 3.0
MOST_BATCH_GROWTH = 8


def row_order(job: Job) -> np.ndarray:
    """Order the rows so that any first few have the classes in proportion, and mostly stay first as a file grows."""
    by_hash = np.argsort(fingerprints(job.store), kind="stable")
    strata = strata_of(job.targets.labels)[by_hash]
    sizes = np.bincount(strata)
    starts = sizes.cumsum() - sizes
    place_in_stratum = np.empty(len(strata))
    place_in_stratum[np.argsort(strata, kind="stable")] = np.arange(len(strata)) - np.repeat(starts, sizes)
    share_of_stratum_before = place_in_stratum / sizes[strata]
    return by_hash[np.argsort(share_of_stratum_before, kind="stable")]


def head_seconds(rows: int, outputs: int) -> float:
    """Return about how long all of an encoder's heads take."""
    operations_per_row = 7e7 + 2e6 * outputs
    capped_operations = 6e11 * min(1, rows / 6000) ** 2
    return _operation_seconds() * (rows * operations_per_row + capped_operations)


def _operation_seconds() -> float:
    """Return the time for one addition or multiplication, from the speed of a small matrix product."""
    width = 384
    matrix = np.ones((width, width), np.float32)
    timings = []
    for _ in range(3):
        started = time.perf_counter()
        matrix @ matrix
        timings.append(time.perf_counter() - started)
    return min(timings) / (2 * width**3) / min(HEAD_FITS_AT_ONCE, thread_count())


@dataclass(frozen=True)
class EmbeddingRequest:
    encoder: Encoder
    max_tokens: int
    rows: int  # Zero means all.

    @property
    def key(self) -> tuple[object, ...]:
        """Equal for requests that give the same embeddings, even if the encoder was loaded again in between."""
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


def plan_embedding(job: Job, request: EmbeddingRequest, head_tokens: int) -> EmbeddingRequest:
    """Return the request with the tokens and rows that the deadline allows. Either is kept as given unless it is zero.

    `head_tokens` is how many more tokens the heads will embed.
    """
    if request.key in finished_embeddings(job.store):
        return request
    encoder = request.encoder
    wanted_rows = min(request.rows or MOST_ROWS, len(job))
    limits = _token_limits(request)
    if math.isinf(job.deadline.at):
        max_tokens = min(request.max_tokens or USUAL_TOKENS, limits[0])
        return replace(request, max_tokens=max_tokens, rows=wanted_rows)

    forecast = _Forecast(job, encoder, limits[0], wanted_rows, head_tokens)
    lowest_limit = limits[-1]
    for limit in limits:
        if forecast.seconds(limit) <= job.deadline.seconds_left:
            return replace(request, max_tokens=limit, rows=wanted_rows)
        # Tokens beyond the usual number are given up before any row is.
        may_drop_rows = not request.rows and limit <= max(USUAL_TOKENS, lowest_limit)
        if may_drop_rows:
            rows = forecast.affordable_rows(limit, job.deadline.seconds_left)
            fewest_rows = max(FEWEST_ROWS, FEWEST_ROWS_PER_CLASS * len(job.classes))
            if rows >= (fewest_rows if limit == lowest_limit else ENOUGH_ROWS):
                return replace(request, max_tokens=limit, rows=rows)
    job.deadline.require(forecast.seconds(lowest_limit))
    return replace(request, max_tokens=lowest_limit, rows=wanted_rows)


def _token_limits(request: EmbeddingRequest) -> list[int]:
    """Return the limits on a text's tokens that a plan may choose from, highest first."""
    encoder = request.encoder
    if request.max_tokens:
        return [min(request.max_tokens, encoder.most_tokens)]
    highest = min(encoder.stated_tokens or encoder.most_tokens, encoder.most_tokens)
    return [min(limit, highest) for limit in TOKEN_LIMITS]


class _Forecast:
    """How long the wanted rows and then their heads will take, from a probe of the encoder on this machine."""

    def __init__(self, job: Job, encoder: Encoder, highest_limit: int, wanted_rows: int, head_tokens: int) -> None:
        sample = row_order(job)[:SAMPLED_ROWS]
        tokens = encoder.subwords.tokens(job.inputs.take(sample).every_text(), highest_limit)
        self.wanted_rows = wanted_rows
        self.sampled_rows = len(sample)
        self.lengths = np.array([len(ids) for ids in tokens])
        self.distinct_share = len(np.unique(fingerprints(job.store))) / len(job)  # Repeats are embedded once.
        self.seconds_per_effort = FORECAST_MARGIN * _probe(encoder, [ids[:USUAL_TOKENS] for ids in tokens])
        head_token_seconds = self.seconds_per_effort * head_tokens
        self.head_seconds = head_seconds(wanted_rows, job.outputs) + head_token_seconds
        self.fixed_seconds = head_seconds(min(wanted_rows, ENOUGH_ROWS), job.outputs) + head_token_seconds

    def seconds(self, limit: int) -> float:
        """Return the time for all the wanted rows, at this limit on a text's tokens."""
        effort_per_row = _effort(np.minimum(self.lengths, limit)).sum() / self.sampled_rows
        seconds_per_row = self.seconds_per_effort * effort_per_row * self.distinct_share
        return seconds_per_row * self.wanted_rows + self.head_seconds

    def affordable_rows(self, limit: int, seconds: float) -> int:
        """Return how many rows fit in the time, if all but `fixed_seconds` shrinks with their number."""
        share = (seconds - self.fixed_seconds) / (self.seconds(limit) - self.fixed_seconds)
        steps = math.floor(math.log(max(1, share * self.wanted_rows), ROW_STEP))
        return min(self.wanted_rows, int(ROW_STEP**steps))


def _effort(lengths: np.ndarray) -> np.ndarray:
    return lengths * (1 + lengths / ATTENTION_TOKENS)  # Attention grows with the square of the length.


def _probe(encoder: Encoder, tokens: list[list[int]]) -> float:
    """Return the seconds per unit of effort on texts like these, never from the cache."""
    encoder.run(tokens[:1])  # Only to warm up.
    batch = _probe_batch(tokens)
    timings: list[float] = []
    while len(timings) < PROBE_RUNS and sum(timings) < PROBE_SECONDS:
        started = time.perf_counter()
        encoder.run(batch)
        timings.append(time.perf_counter() - started)
    effort = _effort(np.array([len(ids) for ids in batch])).sum()
    return float(np.median(timings) / effort)


def _probe_batch(tokens: list[list[int]]) -> list[list[int]]:
    """Return texts made of these tokens and all of one typical length, since in the real thing those run together."""
    mean_effort = _effort(np.array([len(ids) for ids in tokens])).mean()
    threads = thread_count()
    enough_texts = max(2 * threads, int(PROBE_EFFORT_PER_THREAD * threads / mean_effort))
    length = max(1, int(mean_effort * PROBE_LENGTH_SHARE))
    joined = [token for ids in tokens for token in ids]
    repeated = joined * (length // len(joined) + 2)
    return [repeated[start : start + length] for start in range(min(len(tokens), enough_texts))]


def embed_rows(job: Job, request: EmbeddingRequest, head_tokens: int) -> Embedded:
    """Embed the first rows in `row_order`, stopping short if the heads would otherwise miss the deadline."""
    rows = row_order(job)
    if request.rows:
        rows = rows[: request.rows]
    heads_start = job.deadline.at - HEAD_RESERVE * head_seconds(len(rows), job.outputs)
    embedder = _Embedder(job, request, rows)
    batch_rows = FIRST_BATCH_ROWS
    while embedder.done < len(rows):
        status(f"Embedding with {request.encoder.name}: {embedder.done:,} of {len(rows):,} rows")
        count = min(batch_rows, len(rows) - embedder.done)
        started = time.perf_counter()
        token_count = embedder.embed_next(count)
        seconds = time.perf_counter() - started

        head_token_seconds = head_tokens * seconds / token_count
        seconds_left = Deadline(heads_start - head_token_seconds).seconds_left
        if seconds_left <= 0:
            break
        batch_seconds = np.clip(seconds_left, FEWEST_BATCH_SECONDS, MOST_BATCH_SECONDS)
        most_rows = min(MOST_BATCH_GROWTH * batch_rows, MOST_BATCH_ROWS)
        batch_rows = int(np.clip(count * batch_seconds / seconds, FEWEST_BATCH_ROWS, most_rows))
    if embedder.done < min(len(rows), FEWEST_ROWS // 2):
        raise Skipped("it ran out of time")
    return embedder.embedded()


class _Embedder:
    """Embeds some rows a batch at a time. A text with the same tokens as an earlier one gets a copy of that one's."""

    def __init__(self, job: Job, request: EmbeddingRequest, rows: np.ndarray) -> None:
        self.job = job
        self.encoder = request.encoder
        self.max_tokens = request.max_tokens
        self.rows = rows
        self.texts_per_row = 1 if job.inputs.pairs is None else 2
        # All the rows' texts, and then any second texts.
        shape = (self.texts_per_row * len(rows), len(self.encoder.layers), self.encoder.transformer.width)
        self.pooled = np.empty(shape, np.float32)
        self.first_places: dict[int, int] = {}  # In `pooled`, by the hash of a text's tokens.
        self.done = 0
        self.shortened_texts = 0

    def embed_next(self, count: int) -> int:
        """Embed so many more rows, and return how many tokens they have."""
        end = self.done + count
        texts = self.job.inputs.take(self.rows[self.done : end]).every_text()
        tokens = self.encoder.subwords.tokens(texts, self.max_tokens)
        places = [
            part * len(self.rows) + place for part in range(self.texts_per_row) for place in range(self.done, end)
        ]
        first_places = []
        unseen: dict[int, list[int]] = {}
        for place, ids in zip(places, tokens, strict=True):
            first_place = self.first_places.setdefault(hash(tuple(ids)), place)
            first_places.append(first_place)
            if first_place == place:
                unseen[place] = ids
        if unseen:
            self.pooled[list(unseen)] = run_encoder(self.job, self.encoder, list(unseen.values()))
        self.pooled[places] = self.pooled[first_places]
        self.shortened_texts += sum(len(ids) >= self.max_tokens for ids in tokens)
        self.done = end
        return sum(map(len, tokens))

    def embedded(self) -> Embedded:
        """Return the rows that are done."""
        text_shape = self.pooled.shape[1:]
        by_part = self.pooled.reshape(self.texts_per_row, len(self.rows), *text_shape)
        pooled = by_part[:, : self.done].reshape(-1, *text_shape)
        return Embedded(self.rows[: self.done], pooled, self.shortened_texts / len(pooled))


def run_encoder(job: Job, encoder: Encoder, tokens: list[list[int]]) -> np.ndarray:
    """Return these texts' pooled layers, through the cache if the job allows it."""
    return run_cached(encoder, tokens) if job.cache else encoder.run(tokens)
