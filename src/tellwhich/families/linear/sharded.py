"""A linear family on shards: each is counted and visited where it lies, and only totals and steps travel."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tellwhich.base.errors import InputError
from tellwhich.base.progress import status
from tellwhich.base.workers import Handle, Workers
from tellwhich.data.shards import Shards
from tellwhich.families.linear import solver
from tellwhich.families.linear.blocks import Solvable, TrainingRows, Weights, as_predictor, timed_weights
from tellwhich.families.linear.surveys import CountedShard, Counting, ballot_of, vocabulary_of
from tellwhich.families.ngram import NgramFamily
from tellwhich.families.protocol import Curves, Fit, Job, Learner
from tellwhich.features.ngrams.vocabulary import Vocabulary

Solve = Callable[[Solvable, Vocabulary, Job], tuple[Weights, Curves]]


class ShardedLearner(Learner):
    def __init__(self, family: NgramFamily, solve: Solve, job: Job) -> None:
        if family.normalise == "feature" or (family.top_k and family.select != "frequency"):
            raise InputError(
                "Sharded training cannot normalise per feature, or select by f_classif or chi2.",
                "Use select=frequency, or train on one machine from a smaller file.",
            )
        assert job.shards is not None
        self.family, self.solve, self.job, self.workers = family, solve, job, job.shards.workers
        self.side = family.side(job)
        counting = Counting(family, self.side, job.classes, job.multi_label, job.seed)
        self.shards = [*self._count_sample(counting), *self._count_rest(counting, job.shards)]

    def _count_sample(self, counting: Counting) -> list[Handle]:
        job, workers, chains = self.job, self.workers, self.job.relations.chains
        # Dealing at random gives each worker every class, however the file was sorted. Near-duplicates stay together.
        dealt = np.random.default_rng(job.seed).integers(workers.size, size=len(chains))[chains]
        counted = []
        for piece in np.unique(dealt):
            rows = np.flatnonzero(dealt == piece)
            parts = (job.inputs.take(rows), job.targets.take(rows), job.relations.text_chains[rows], rows)
            counted.append(workers.submit(counting.of_sample, *map(workers.put, parts)))
        return counted

    def _count_rest(self, counting: Counting, shards: Shards) -> list[Handle]:
        status(f"Looking for near-duplicates in {len(shards.rest)} shards")
        held_out = self.workers.put(shards.sample.take(shards.held_out)), self.workers.put(shards.held_out)
        return self.workers.map(counting.of_rest, shards.rest, *held_out)

    def fit(self, train: np.ndarray, scored: np.ndarray) -> Fit:
        workers, job = self.workers, self.job
        split = workers.put(train), workers.put(scored)
        ballots = workers.map(ballot_of, self.shards, *split)
        vocabulary = vocabulary_of((ballot.result() for ballot in ballots), self.family, job.outputs)
        rows = workers.map(_training_rows, self.shards, workers.put(vocabulary), *split)
        shape = (len(vocabulary.keys), 1 + self.side.matrix(job.store.take([0])).shape[1], job.outputs)
        weights, curves = self.solve(ShardedRows(workers, rows, shape), vocabulary, job)
        predictor = as_predictor(vocabulary, weights, self.side)
        return Fit(predictor, predictor.scores(job.store.take(scored)), curves)


def _results(workers: Workers, function: Any, handles: Sequence[Handle], *shared: Any) -> Iterator[Any]:
    for start in range(0, len(handles), workers.size):
        wave = [workers.submit(function, handle, *shared) for handle in handles[start : start + workers.size]]
        yield from (handle.result() for handle in wave)


def _training_rows(shard: CountedShard, vocabulary: Vocabulary, train: np.ndarray, scored: np.ndarray) -> TrainingRows:
    size, counts = len(shard.targets), shard.keeping.counts
    own = replace(counts, starts=counts.starts[: size + 1]).in_columns_of(vocabulary.keys, vocabulary.slots)
    return TrainingRows(vocabulary, own, shard.side[:size], shard.targets, shard.rows_to_learn_from(train, scored))


class ShardedRows:
    def __init__(self, workers: Workers, blocks: list[Handle], shape: tuple[int, int, int]) -> None:
        self.workers, self.blocks, self.shape = workers, blocks, shape

    def totals(self, raw: bool = False) -> tuple[np.ndarray, np.ndarray]:
        sums: Any = (0, 0)
        for totals in _results(self.workers, TrainingRows.totals, self.blocks, raw):
            sums = (sums[0] + totals[0], sums[1] + totals[1])
        return sums

    def descend(self, gains: np.ndarray, loss: int, cost: float, epochs: int, job: Job) -> tuple[Weights, Curves]:
        workers, weights, average = self.workers, Weights.zeros(*self.shape), Weights.zeros(*self.shape)
        shared_gains, duals = workers.put(gains), dict.fromkeys(range(len(self.blocks)))
        curves: Curves = {"loss": [], "accuracy": []}
        # Workers that step at once each take shorter steps, so they need more rounds.
        rounds = epochs * int(np.ceil(np.sqrt(workers.size)))
        for round_ in range(rounds):
            status(f"Solving on {len(self.blocks)} shards: pass {round_ + 1} of {rounds}")
            sums = np.zeros(3)
            for start in range(0, len(self.blocks), workers.size):
                job.deadline.check()
                wave, now = range(start, min(start + workers.size, len(self.blocks))), workers.put(weights)
                settings = (loss, cost, len(wave), (job.seed, round_))
                visits = [workers.submit(_visit, self.blocks[i], duals[i], now, shared_gains, settings) for i in wave]
                for place, (own_duals, reached, mean, figures) in zip(wave, [v.result() for v in visits], strict=True):
                    duals[place] = workers.put(own_duals)
                    weights.add(reached, 1 / len(wave))
                    sums += figures
                    if mean is not None:
                        average.add(mean, 1 / (rounds * len(self.blocks)))
            curves["loss"].append(sums[0] / max(1, sums[2]))
            curves["accuracy"].append(sums[1] / max(1, sums[2]))
        return average if loss == solver.PERCEPTRON else weights, curves


def _visit(block: TrainingRows, duals: np.ndarray | None, start: Weights, gains: np.ndarray, settings: tuple) -> tuple:
    """Return a block's new dual values, its change to the weights, the perceptron's mean weights, and its figures."""
    loss, cost, damping, seed = settings
    duals = block.new_duals() if duals is None else duals.copy()
    weights = Weights(start.sparse.copy(), start.dense.copy())
    timed = timed_weights(loss, len(weights.sparse), *weights.dense.shape)
    state = (weights.sparse, weights.dense, duals, timed.sparse, timed.dense)
    order, lengths = np.random.default_rng(seed).permutation(block.train), solver.squared_lengths(block.matrix, gains)
    figures = solver.run_epoch(
        block.matrix, order, block.targets, gains, lengths, state, loss, float(cost), float(damping), 0
    )
    mean = None
    if loss == solver.PERCEPTRON:
        mean = Weights(weights.sparse.copy(), weights.dense.copy())
        mean.add(timed, -1 / max(1, len(order)))
    weights.add(start, -1)
    return duals, weights, mean, (*figures, len(order))
