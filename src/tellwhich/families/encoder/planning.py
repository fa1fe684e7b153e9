"""How much of a job an encoder can embed in its time: how many tokens, which rows, and how often."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from tellwhich.base.threads import thread_count
from tellwhich.data.origins import Origin
from tellwhich.families.protocol import Job
from tellwhich.features.encoder.frozen import Encoder
from tellwhich.features.ngrams.packing import fingerprints
from tellwhich.features.privacy.plain_words import bags
from tellwhich.features.store import FeatureStore, stored

TOKEN_LIMITS = (512, 384, 256, 192, 128, 96, 64)
USUAL_TOKENS = 256
MOST_ROWS = 60_000
ENOUGH_ROWS = 4000  # Tokens are given up to reach so many.
FEWEST_ROWS = 1200  # If there is no time for so many, nor for the next number per class, it is not worth starting.
FEWEST_ROWS_PER_CLASS = 8
ROW_STEP = 1.1  # Plans come in steps, so that a second run nearly always asks for the rows that the first cached.
LEAST_SCORED_SHARE = 0.2  # As much as one fold.
LEAST_USEFUL_ROWS = FEWEST_ROWS // 2  # If the time runs out before so many are done, they are given up.

FOCUS_SCORED_PER_ROW = 0.5  # With a focus and too little time, so many rows are scored for each that is learned from.
# So many times the rows that are forecast to fit are asked for. The deadline then ends the work, and not the probe.
FOCUS_OPTIMISM = 2

# The mean of several shuffles of a text is a little better to learn from than one. They are drawn only while they come
# to so few tokens, and all the embedding to such a share of the time, since another encoder is worth more.
SHUFFLED_TOKENS = 300_000
SHARE_WITH_SHUFFLES = 0.4

SAMPLED_ROWS = 400  # Their lengths stand for those of all rows in a forecast.
FORECAST_MARGIN = 1.06  # Half of it is for shuffling.
ATTENTION_TOKENS = 1100  # The length at which attention is taken to cost as much as all the rest.
PROBE_SECONDS = 0.6
PROBE_RUNS = 5  # At most.
PROBE_EFFORT_PER_THREAD = 600
PROBE_LENGTH_SHARE = 0.85  # A probe's texts are as long as this share of the mean effort.

HEAD_FITS_AT_ONCE = 2
USUAL_WIDTH = 384  # Of the encoders that the heads' time was measured with.
WIDTH_POWER = 1.3  # The heads' time grows as this power of an encoder's width.

HeadTokens = Callable[[int], int]  # From a number of rows to how many more tokens their heads will embed.


@dataclass(frozen=True)
class EmbeddingRequest:
    """A head learns from shuffled texts and is scored on texts as they were written, so a row may be embedded twice.

    Each number that is zero is left to the plan, which may also lower the number of shuffles.
    """

    encoder: Encoder
    max_tokens: int
    rows: int
    scored_rows: int = 0
    shuffles: int = 1
    keep_order: bool = False  # Whether the head learns from the texts as they were written.

    @property
    def key(self) -> tuple[object, ...]:
        """Equal for requests that give the same embeddings, even if the encoder was loaded again in between."""
        amounts = self.max_tokens, self.rows, self.scored_rows, self.shuffles
        return self.encoder.name, self.encoder.identity, *amounts, self.keep_order


def row_order(job: Job) -> np.ndarray:
    """Order the rows so that any first few have the classes in proportion, and mostly stay first as a file grows.

    Those that may score come first of all, and the unlabelled ones last.
    """
    by_hash = np.argsort(bags(job.store), kind="stable")
    strata = job.targets.strata()[by_hash]
    sizes = np.bincount(strata)
    starts = sizes.cumsum() - sizes
    place_in_stratum = np.empty(len(strata))
    place_in_stratum[np.argsort(strata, kind="stable")] = np.arange(len(strata)) - np.repeat(starts, sizes)
    share_of_stratum_before = place_in_stratum / sizes[strata]
    return by_hash[np.lexsort([share_of_stratum_before, job.targets.origins[by_hash]])]


def rows_in_turn(job: Job) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows that a head may learn from, and those that it may be scored on, each in the order of taking."""
    if job.focus:
        return job.focus.learning, job.focus.unsure
    order = row_order(job)
    return order, order


def _fewest_scored_rows(job: Job, rows: int) -> int:
    """Return how many of the rows that a head learns from must be scored, however short the time is."""
    enough = fewest_rows(job)
    about_half = int(np.clip(rows // 2, enough // 2, enough))
    return min(_scorable_rows(job, rows), max(about_half, int(LEAST_SCORED_SHARE * rows)))


def _scorable_rows(job: Job, rows: int) -> int:
    return min(rows, job.rows_of(Origin.RANDOM))


def fewest_rows(job: Job) -> int:
    return max(FEWEST_ROWS, FEWEST_ROWS_PER_CLASS * len(job.classes))


def head_seconds(request: EmbeddingRequest, outputs: int) -> float:
    """Return about how long all of an encoder's heads take."""
    rows = request.rows
    operations_per_row = 7e7 + 2e6 * outputs
    capped_operations = 6e11 * min(1, rows / 6000) ** 2
    for_width = (request.encoder.transformer.width / USUAL_WIDTH) ** WIDTH_POWER
    return _operation_seconds() * for_width * (rows * operations_per_row + capped_operations)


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


def plan_embedding(job: Job, request: EmbeddingRequest, head_tokens: HeadTokens) -> EmbeddingRequest:
    """Return the request with each zero settled as the deadline allows, or raise `Skipped`."""
    wanted = replace(request, rows=min(request.rows or MOST_ROWS, len(job)), shuffles=1)
    limits = _token_limits(request)
    forecast = _Forecast.of(job, request, head_tokens, is_timed=not math.isinf(job.deadline.at))
    if job.focus:
        wanted = replace(wanted, scored_rows=min(request.scored_rows or MOST_ROWS, len(job.focus.unsure)))
    if math.isinf(job.deadline.at):
        wanted = replace(wanted, max_tokens=_usual_tokens(request))
    elif job.focus:
        wanted = _for_focus(wanted, limits, forecast)
    else:
        wanted = _with_tokens_and_rows(wanted, limits, forecast, may_drop_rows=not request.rows)
    if not job.focus:
        wanted = _with_scored_rows(wanted, forecast)
    return _with_shuffles(wanted, request.shuffles, forecast)


def seconds_for_every_row(job: Job, request: EmbeddingRequest, head_tokens: HeadTokens) -> float:
    """Return about how long it takes to learn from one shuffle of every row, and to score them all."""
    rows = min(MOST_ROWS, len(job))
    scored_rows = len(job.focus.unsure) if job.focus else rows
    whole = replace(request, max_tokens=_usual_tokens(request), rows=rows, scored_rows=scored_rows, shuffles=1)
    return _Forecast.of(job, request, head_tokens, is_timed=True).seconds(whole)


def _usual_tokens(request: EmbeddingRequest) -> int:
    return min(request.max_tokens or USUAL_TOKENS, _token_limits(request)[0])


def _token_limits(request: EmbeddingRequest) -> list[int]:
    """Return the limits on a text's tokens that a plan may choose from, highest first."""
    encoder = request.encoder
    if request.max_tokens:
        return [min(request.max_tokens, encoder.most_tokens)]
    highest = min(encoder.stated_tokens or encoder.most_tokens, encoder.most_tokens)
    return [min(limit, highest) for limit in TOKEN_LIMITS]


class _Forecast:
    """How long a request and then its heads will take. `tokens` are those of a sample of the job's texts."""

    def __init__(self, job: Job, tokens: list[list[int]], head_tokens: HeadTokens, seconds_per_effort: float) -> None:
        self.job = job
        self.lengths = np.array([len(ids) for ids in tokens])
        self.sampled_rows = min(SAMPLED_ROWS, len(job))
        self.distinct_share = len(np.unique(fingerprints(job.store))) / len(job)  # Repeats are embedded once.
        self.seconds_per_effort = seconds_per_effort
        self.head_tokens = head_tokens

    @classmethod
    def of(cls, job: Job, request: EmbeddingRequest, head_tokens: HeadTokens, is_timed: bool) -> "_Forecast":
        """One that is not timed takes embedding to cost nothing."""
        learning, _ = rows_in_turn(job)
        sample = job.inputs.take(learning[:SAMPLED_ROWS])
        encoder = request.encoder
        tokens = encoder.subwords.tokens(sample.every_text(), _token_limits(request)[0])
        if not is_timed:
            return cls(job, tokens, head_tokens, seconds_per_effort=0)
        probed = _probed(job.store)
        if encoder.identity not in probed:
            probed[encoder.identity] = _probe(encoder, [ids[:USUAL_TOKENS] for ids in tokens])
        return cls(job, tokens, head_tokens, FORECAST_MARGIN * probed[encoder.identity])

    def tokens(self, request: EmbeddingRequest) -> float:
        """Return how many tokens the request's rows have."""
        return request.rows * np.minimum(self.lengths, request.max_tokens).sum() / self.sampled_rows

    def seconds(self, request: EmbeddingRequest) -> float:
        """If the request does not say how many rows are scored, the fewest are."""
        rows = request.rows * request.shuffles
        if self.job.focus:
            rows += request.scored_rows
        elif not request.keep_order:
            scored_rows = request.scored_rows or _fewest_scored_rows(self.job, request.rows)
            rows += _scorable_rows(self.job, min(request.rows, scored_rows))
        effort_per_row = _effort(np.minimum(self.lengths, request.max_tokens)).sum() / self.sampled_rows
        effort = effort_per_row * self.distinct_share * rows + self.head_tokens(request.rows)
        return self.seconds_per_effort * effort + head_seconds(request, self.job.outputs)

    def fits(self, request: EmbeddingRequest, share_of_time: float = 1.0) -> bool:
        return self.seconds(request) <= share_of_time * self.job.deadline.seconds_left


def _with_tokens_and_rows(
    wanted: EmbeddingRequest, limits: list[int], forecast: _Forecast, may_drop_rows: bool
) -> EmbeddingRequest:
    lowest_limit = limits[-1]
    for limit in limits:
        whole = replace(wanted, max_tokens=limit)
        # Tokens beyond the usual number are given up before any row is, or any row's score.
        if limit > max(USUAL_TOKENS, lowest_limit):
            if forecast.fits(replace(whole, scored_rows=whole.scored_rows or whole.rows)):
                return whole
        elif forecast.fits(whole):
            return whole
        elif may_drop_rows:
            fewest = fewest_rows(forecast.job) if limit == lowest_limit else ENOUGH_ROWS
            smaller = (replace(whole, rows=rows) for rows in _steps_down(whole.rows, fewest))
            if fitting := next(filter(forecast.fits, smaller), None):
                return fitting
    shortest = replace(wanted, max_tokens=lowest_limit)
    forecast.job.deadline.require(forecast.seconds(shortest))
    return shortest


def _steps_down(most: int, fewest: int) -> list[int]:
    steps = [int(ROW_STEP**step) for step in range(int(math.log(most, ROW_STEP)), 0, -1)]
    return [rows for rows in steps if rows >= fewest]


def _for_focus(wanted: EmbeddingRequest, limits: list[int], forecast: _Forecast) -> EmbeddingRequest:
    """Give up rows down to half of them or `ENOUGH_ROWS`, then tokens, and then rows again."""
    job = forecast.job
    fewest = min(wanted.rows, fewest_rows(job))
    enough = max(fewest, min(ENOUGH_ROWS, wanted.rows // 2))
    for limit in limits:
        whole = replace(wanted, max_tokens=limit)
        if forecast.fits(whole):
            return whole
        if limit > max(USUAL_TOKENS, limits[-1]):
            continue
        steps = _steps_down(whole.rows, fewest if limit == limits[-1] else enough)
        for rows in (whole.rows, *steps):
            if forecast.fits(_with_share_scored(whole, rows)):
                return _with_share_scored(whole, int(FOCUS_OPTIMISM * rows))
    least = _with_share_scored(replace(wanted, max_tokens=limits[-1]), fewest)
    job.deadline.require(forecast.seconds(least))
    return least


def _with_share_scored(whole: EmbeddingRequest, rows: int) -> EmbeddingRequest:
    """Return the request for so many rows to learn from, if there are, and for as many to score as go with them."""
    scored_rows = max(LEAST_USEFUL_ROWS, int(FOCUS_SCORED_PER_ROW * rows))
    return replace(whole, rows=min(whole.rows, rows), scored_rows=min(whole.scored_rows, scored_rows))


def _with_scored_rows(request: EmbeddingRequest, forecast: _Forecast) -> EmbeddingRequest:
    """Score every row if there is time."""
    rows = _scorable_rows(forecast.job, request.rows)
    if request.keep_order:
        return replace(request, scored_rows=rows)
    if request.scored_rows:
        return replace(request, scored_rows=min(request.scored_rows, rows))
    if forecast.fits(replace(request, scored_rows=rows)):
        return replace(request, scored_rows=rows)
    return replace(request, scored_rows=_fewest_scored_rows(forecast.job, request.rows))


def _with_shuffles(request: EmbeddingRequest, most_shuffles: int, forecast: _Forecast) -> EmbeddingRequest:
    if request.keep_order:
        return request
    shuffles = int(np.clip(SHUFFLED_TOKENS // forecast.tokens(request), 1, most_shuffles))
    while shuffles > 1 and not forecast.fits(replace(request, shuffles=shuffles), SHARE_WITH_SHUFFLES):
        shuffles -= 1
    return replace(request, shuffles=shuffles)


def _effort(lengths: np.ndarray) -> np.ndarray:
    return lengths * (1 + lengths / ATTENTION_TOKENS)  # Attention grows with the square of the length.


def probed_seconds_per_token(job: Job, encoder: Encoder) -> float:
    """Return zero if no deadline has called for a probe."""
    return _probed(job.store).get(encoder.identity, 0.0)


@stored
def _probed(store: FeatureStore) -> dict[bytes, float]:
    """Return what `_probe` has found for each encoder on these rows."""
    return {}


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
