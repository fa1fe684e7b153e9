"""A linear family on shards: each is counted and visited where it lies, and only totals and steps travel."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from tellwhich.base.errors import InputError
from tellwhich.base.progress import status
from tellwhich.base.workers import Handle, Workers
from tellwhich.data.folds import distinct
from tellwhich.data.shards import Shards
from tellwhich.families.linear import solver
from tellwhich.families.linear.counting import CountedShard, Counting, ballot_of, vocabulary_of
from tellwhich.families.linear.rows import Solvable, TrainingRows, Weights, as_predictor, timed_weights
from tellwhich.families.ngram import NgramFamily
from tellwhich.families.protocol import Curves, Fit, Job, Learner
from tellwhich.features.ngrams.vocabulary import Vocabulary

Solve = Callable[[Solvable, Vocabulary, Job], tuple[Weights, Curves]]


class ShardedLearner(Learner):
    threads = 2

    def __init__(self, family: NgramFamily, solve: Solve, job: Job) -> None:
        if family.normalise == "feature" or (family.top_k and family.select != "frequency"):
            raise InputError(
                "Sharded training cannot normalise per feature, or select by f_classif or chi2.",
                "Use select=frequency, or train on one machine from a smaller file.",
            )
        assert job.shards is not None
        self.family, self.solve, self.job, self.workers = family, solve, job, job.shards.workers
        self.side = family.side(job)
        self.failures: list[BaseException] = []  # A fit can take hours, so one that fails stops the other.
        counting = Counting(family, self.side, job.classes, job.multi_label, job.seed)
        self.shards = [*self._count_sample(counting), *self._count_rest(counting, job.shards)]

    def _count_sample(self, counting: Counting) -> list[Handle]:
        job, workers, chains = self.job, self.workers, self.job.relations.chains
        # Dealing at random gives each worker every class, however the file was sorted. Near-duplicates stay together.
        dealt = np.random.default_rng(job.seed).integers(workers.size, size=len(chains))[chains]
        counted = []
        for piece in distinct(dealt):
            rows = np.flatnonzero(dealt == piece)
            store = job.store if len(rows) == len(job) else job.store.take(rows)
            parts = (store, job.targets.take(rows), job.relations.text_chains[rows], rows)
            counted.append(workers.submit(counting.of_sample, *map(workers.share, parts)))
        return counted

    def _count_rest(self, counting: Counting, shards: Shards) -> list[Handle]:
        status(f"Looking for near-duplicates in {len(shards.rest)} shards")
        held_out = self.workers.share(shards.sample.take(shards.held_out)), self.workers.share(shards.held_out)
        return self.workers.map(counting.of_rest, shards.rest, *held_out)

    def fit(self, train: np.ndarray, scored: np.ndarray) -> Fit:
        try:
            return self._fit(train, scored)
        except BaseException as failure:
            self.failures.append(failure)
            raise

    def _fit(self, train: np.ndarray, scored: np.ndarray) -> Fit:
        workers, job = self.workers, self.job
        split = workers.share(train), workers.share(scored)
        ballots = workers.map(ballot_of, self.shards, *split)
        vocabulary = vocabulary_of((ballot.result() for ballot in ballots), self.family, job.outputs)
        rows = workers.map(_training_rows, self.shards, workers.share(vocabulary), *split)
        side_width = self.side.matrix(job.store.take([0])).shape[1]
        shape = (len(vocabulary.keys), 1 + side_width, job.outputs)  # The one is the constant feature.
        weights, curves = self.solve(ShardedRows(workers, rows, shape, self.failures), vocabulary, job)
        predictor = as_predictor(vocabulary, weights, self.side)
        return Fit(predictor, predictor.scores(job.store.take(scored)), curves)


def _training_rows(shard: CountedShard, vocabulary: Vocabulary, train: np.ndarray, scored: np.ndarray) -> TrainingRows:
    size, counts = len(shard.targets), shard.keeping.counts
    own = replace(counts, starts=counts.starts[: size + 1]).in_columns_of(vocabulary.keys, vocabulary.slots)
    return TrainingRows(vocabulary, own, shard.side[:size], shard.targets, shard.rows_to_learn_from(train, scored))


@dataclass(frozen=True)
class ShardedRows:
    workers: Workers
    shards: list[Handle]  # Each holds some TrainingRows.
    shape: tuple[int, int, int]  # As `Weights.zeros` takes it.
    failures: list[BaseException]  # Of the fits that run beside this one.

    def _waves(self) -> Iterator[range]:
        """Yield the shards in turns of as many as there are workers."""
        for start in range(0, len(self.shards), self.workers.size):
            if self.failures:
                raise self.failures[0]
            yield range(start, min(start + self.workers.size, len(self.shards)))

    def totals(self, raw: bool = False) -> tuple[np.ndarray, np.ndarray]:
        of_ngrams = of_dense = np.zeros((), np.float32)
        for wave in self._waves():
            for handle in [self.workers.compute(TrainingRows.totals, self.shards[place], raw) for place in wave]:
                more_of_ngrams, more_of_dense = handle.result()
                of_ngrams, of_dense = of_ngrams + more_of_ngrams, of_dense + more_of_dense
        return of_ngrams, of_dense

    def descend(self, gains: np.ndarray, loss: int, cost: float, epochs: int, job: Job) -> tuple[Weights, Curves]:
        workers, shared_gains = self.workers, self.workers.share(gains)
        weights, average = Weights.zeros(*self.shape), Weights.zeros(*self.shape)
        progress: list[Handle | None] = [None] * len(self.shards)
        curves: Curves = {"loss": [], "accuracy": []}
        # Workers that step at once each take shorter steps, so they need more rounds.
        rounds = epochs * math.ceil(math.sqrt(workers.size))
        for round_ in range(rounds):
            status(f"Solving on {len(self.shards)} shards: pass {round_ + 1} of {rounds}")
            summed_loss, right, rows = 0.0, 0, 0
            for wave in self._waves():
                job.deadline.check()
                shared = (workers.share(weights), shared_gains, _Pass(loss, cost, len(wave), (job.seed, round_)))
                handles = [workers.compute(_visit, self.shards[place], progress[place], *shared) for place in wave]
                visits: list[_Visit] = [handle.result() for handle in handles]
                for place, visit in zip(wave, visits, strict=True):
                    progress[place] = workers.put(visit.progress)
                    weights.add(visit.change, 1 / len(wave))
                    summed_loss, right, rows = summed_loss + visit.loss, right + visit.right, rows + visit.rows
                    if visit.mean_weights is not None:
                        average.add(visit.mean_weights, 1 / (rounds * len(self.shards)))
            curves["loss"].append(summed_loss / max(1, rows))
            curves["accuracy"].append(right / max(1, rows))
        return (average if loss == solver.PERCEPTRON else weights), curves


@dataclass(frozen=True)
class _Pass:
    loss: int
    cost: float
    damping: int  # How many shards are visited at once.
    seed: tuple[int, int]


@dataclass(frozen=True)
class _Progress:
    """What a shard's next visit needs from the last."""

    duals: np.ndarray
    lengths: np.ndarray


@dataclass(frozen=True)
class _Visit:
    progress: _Progress
    change: Weights
    mean_weights: Weights | None  # Of the perceptron.
    loss: float
    right: int
    rows: int


def _visit(rows: TrainingRows, before: _Progress | None, start: Weights, gains: np.ndarray, settings: _Pass) -> _Visit:
    if before is None:
        progress = _Progress(rows.new_duals(), solver.squared_lengths(rows.matrix, gains))
    else:
        progress = _Progress(before.duals.copy(), before.lengths)
    weights = start.copy()
    timed = timed_weights(settings.loss, len(weights.sparse), *weights.dense.shape)
    state = (weights.sparse, weights.dense, progress.duals, timed.sparse, timed.dense)
    order = np.random.default_rng(settings.seed).permutation(rows.train)
    summed_loss, right = solver.run_epoch(
        rows.matrix,
        order,
        rows.targets,
        gains,
        progress.lengths,
        state,
        settings.loss,
        cost=float(settings.cost),
        damping=float(settings.damping),
        visits=0,
    )
    mean_weights = None
    if settings.loss == solver.PERCEPTRON:
        mean_weights = weights.copy()
        mean_weights.add(timed, -1 / max(1, len(order)))
    weights.add(start, -1)
    return _Visit(progress, weights, mean_weights, summed_loss, right, len(order))
