"""A linear family on shards: each is counted and visited where it lies, and only totals and steps travel."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tellwhich.data.dataset import encode_labels
from tellwhich.errors import InputError
from tellwhich.families import solver
from tellwhich.families.blocks import Block, Weights, timed_weights
from tellwhich.families.linear import LinearFamily, as_predictor
from tellwhich.families.protocol import Curves, Fit, Job, Learner, memberships
from tellwhich.features.ngrams import Ngrams, count_ngrams
from tellwhich.features.packing import fingerprints
from tellwhich.features.shards import Shard
from tellwhich.features.side import Side
from tellwhich.features.vocabulary import Vocabulary
from tellwhich.progress import status
from tellwhich.workers import Handle, Workers

MOST_KEYS = 6_000_000  # While counting, the rarest n-grams are forgotten beyond this many.


class ShardedLearner(Learner):
    def __init__(self, family: LinearFamily, job: Job) -> None:
        if family.normalise == "feature" or (family.top_k and family.select != "frequency"):
            raise InputError(
                "Sharded training cannot normalise per feature, or select by f_classif or chi2.",
                "Use select=frequency, or train on one machine from a smaller file.",
            )
        assert job.shards is not None
        self.family, self.job, self.shards, self.side = family, job, job.shards, family.side(job)

    def fit(self, train: np.ndarray, scored: np.ndarray) -> Fit:
        workers, data, family, job = self.shards.workers, self.shards.data, self.family, self.job
        # Dealing at random gives each worker every class, however the file was sorted.
        pieces = np.array_split(np.random.default_rng(job.seed).permutation(train), min(workers.size, len(train)))
        shards = [workers.put(Shard.of(data, np.sort(rows))) for rows in pieces] + self.shards.rest
        held = Shard.of(data, scored)
        banned = workers.put((fingerprints(held.inputs), held.group_keys()))
        vocabulary = self._vocabulary(shards, banned)
        shared = (workers.put(vocabulary), banned, self.side, job.classes, job.outputs, job.multi_label)
        blocks = ShardedBlocks(workers, [workers.submit(_block, shard, *shared) for shard in shards])
        blocks.shape = (len(vocabulary.keys), 1 + self.side.matrix(job.inputs.take([0])).shape[1], job.outputs)
        weights, curves = family.solve(blocks, vocabulary, job)
        predictor = as_predictor(vocabulary, weights, self.side)
        return Fit(predictor, predictor.scores(held.inputs), curves)

    def _vocabulary(self, shards: list[Handle], banned: Handle) -> Vocabulary:
        keys, frequencies, rows = np.zeros(0, np.uint32), np.zeros(0, np.int64), 0
        for more_keys, more, more_rows in _results(self.shards.workers, _count, shards, banned, self.family.ngrams()):
            status(f"Counting n-grams: {rows:,} rows")
            keys, places = np.unique(np.r_[keys, more_keys], return_inverse=True)
            frequencies, rows = np.bincount(places, np.r_[frequencies, more]).astype(np.int64), rows + more_rows
            if len(keys) > MOST_KEYS:
                kept = frequencies > np.partition(frequencies, -MOST_KEYS // 2)[-MOST_KEYS // 2]
                keys, frequencies = keys[kept], frequencies[kept]
        order = np.argsort(-frequencies, kind="stable")
        least = self.family.least_count(frequencies, self.job.outputs)
        vocabulary = self.family.by_frequency(keys[order], frequencies[order], rows, least)
        kept = vocabulary.scale > 0
        return vocabulary.only(kept & (kept.cumsum() <= (self.family.top_k or len(kept))))


def _results(workers: Workers, function: Any, handles: Sequence[Handle], *shared: Any) -> Iterator[Any]:
    for start in range(0, len(handles), workers.size):
        wave = [workers.submit(function, handle, *shared) for handle in handles[start : start + workers.size]]
        yield from (handle.result() for handle in wave)


def _allowed(shard: Shard, banned: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    """Return the rows that neither copy a held-out text nor share a group with one."""
    barred = np.isin(fingerprints(shard.inputs), banned[0])
    if shard.groups:
        barred |= np.isin(shard.group_keys(), banned[1][banned[1] >= 0])
    return np.flatnonzero(~barred)


def _count(shard: Shard, banned: tuple[np.ndarray, np.ndarray], ngrams: Ngrams) -> tuple[np.ndarray, np.ndarray, int]:
    counts, rows = count_ngrams(shard.inputs, ngrams), _allowed(shard, banned)
    return counts.keys, counts.frequencies_in(rows), len(rows)


def _block(
    shard: Shard, vocabulary: Vocabulary, banned: Any, side: Side, classes: list[str], outputs: int, multi_label: bool
) -> Block:
    targets = encode_labels(shard.labels, {label: place for place, label in enumerate(classes)}, multi_label)
    counts = vocabulary.count(shard.inputs)
    return Block(vocabulary, counts, side.matrix(shard.inputs), memberships(targets, outputs), _allowed(shard, banned))


class ShardedBlocks:
    shape: tuple[int, int, int]

    def __init__(self, workers: Workers, blocks: list[Handle]) -> None:
        self.workers, self.blocks = workers, blocks

    def totals(self, raw: bool = False) -> tuple[np.ndarray, np.ndarray]:
        sums: Any = (0, 0)
        for totals in _results(self.workers, Block.totals, self.blocks, raw):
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


def _visit(block: Block, duals: np.ndarray | None, start: Weights, gains: np.ndarray, settings: tuple) -> tuple:
    """Return a block's new dual values, its change to the weights, the perceptron's mean weights, and its figures."""
    loss, cost, damping, seed = settings
    duals = np.zeros(block.members.shape, np.float32) if duals is None else duals.copy()
    weights = Weights(start.sparse.copy(), start.dense.copy())
    timed = timed_weights(loss, len(weights.sparse), *weights.dense.shape)
    state = (weights.sparse, weights.dense, duals, timed.sparse, timed.dense)
    order, lengths = np.random.default_rng(seed).permutation(block.train), solver.squared_lengths(block.matrix, gains)
    figures = solver.run_epoch(
        block.matrix, order, block.members, gains, lengths, state, loss, float(cost), float(damping), 0
    )
    mean = None
    if loss == solver.PERCEPTRON:
        mean = Weights(weights.sparse.copy(), weights.dense.copy())
        mean.add(timed, -1 / max(1, len(order)))
    weights.add(start, -1)
    return duals, weights, mean, (*figures, len(order))
