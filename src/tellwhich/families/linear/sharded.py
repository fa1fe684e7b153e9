"""A linear family on shards: each is counted and visited where it lies, and only totals and steps travel."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from tellwhich.base.errors import InputError
from tellwhich.base.progress import status
from tellwhich.base.workers import Handle, Workers
from tellwhich.data.dataset import targets_of
from tellwhich.data.shards import Shard
from tellwhich.families.linear import solver
from tellwhich.families.linear.blocks import Solvable, TrainingRows, Weights, as_predictor, timed_weights
from tellwhich.families.linear.surveys import Survey, survey_of_rest, survey_of_sample, vocabulary_of
from tellwhich.families.ngram import NgramFamily
from tellwhich.families.protocol import Curves, Fit, Job, Learner
from tellwhich.features.ngrams.vocabulary import Vocabulary
from tellwhich.features.side.columns import SideFeatures
from tellwhich.features.store import FeatureStore

Solve = Callable[[Solvable, Vocabulary, Job], tuple[Weights, Curves]]


class ShardedLearner(Learner):
    def __init__(self, family: NgramFamily, solve: Solve, job: Job) -> None:
        if family.normalise == "feature" or (family.top_k and family.select != "frequency"):
            raise InputError(
                "Sharded training cannot normalise per feature, or select by f_classif or chi2.",
                "Use select=frequency, or train on one machine from a smaller file.",
            )
        assert job.shards is not None
        self.family, self.job, self.shards, self.side = family, job, job.shards, family.side(job)
        self.solve = solve

    def fit(self, train: np.ndarray, scored: np.ndarray) -> Fit:
        workers, family, job = self.shards.workers, self.family, self.job
        data, chains = self.shards.data.with_inputs(job.inputs), job.relations.chains
        # Dealing at random gives each worker every class, however the file was sorted. Near-duplicates stay together.
        dealt = np.random.default_rng(job.seed).integers(workers.size, size=len(chains))[chains[train]]
        pieces = [train[dealt == piece] for piece in np.unique(dealt)]
        shards = [workers.put(Shard.of(data, rows)) for rows in pieces]
        surveys = [
            workers.submit(survey_of_sample, shard, workers.put(job.relations.text_chains[rows]), family)
            for shard, rows in zip(shards, pieces, strict=True)
        ]
        held = workers.put(Shard.of(data, scored))
        for done, shard in enumerate(self.shards.rest):
            status(f"Looking for near-duplicates: shard {done + 1} of {len(self.shards.rest)}")
            shards.append(shard)
            surveys.append(workers.submit(survey_of_rest, shard, held, family, job.seed))
        vocabulary = vocabulary_of((survey.result() for survey in surveys), family, job.outputs)
        shared = (workers.put(vocabulary), self.side, job.classes, job.multi_label)
        blocks = ShardedRows(
            workers, [workers.submit(_block, *own, *shared) for own in zip(shards, surveys, strict=True)]
        )
        del surveys
        blocks.shape = (len(vocabulary.keys), 1 + self.side.matrix(job.store.take([0])).shape[1], job.outputs)
        weights, curves = self.solve(blocks, vocabulary, job)
        predictor = as_predictor(vocabulary, weights, self.side)
        return Fit(predictor, predictor.scores(job.store.take(scored)), curves)


def _results(workers: Workers, function: Any, handles: Sequence[Handle], *shared: Any) -> Iterator[Any]:
    for start in range(0, len(handles), workers.size):
        wave = [workers.submit(function, handle, *shared) for handle in handles[start : start + workers.size]]
        yield from (handle.result() for handle in wave)


def _block(
    shard: Shard,
    survey: Survey,
    vocabulary: Vocabulary,
    side: SideFeatures,
    classes: list[str],
    multi_label: bool,
) -> TrainingRows:
    store = FeatureStore(shard.inputs if survey.replaced is None else survey.replaced)
    targets = targets_of(shard.labels, classes, multi_label)
    return TrainingRows(vocabulary, vocabulary.count(store), side.matrix(store), targets, survey.rows)


class ShardedRows:
    shape: tuple[int, int, int]

    def __init__(self, workers: Workers, blocks: list[Handle]) -> None:
        self.workers, self.blocks = workers, blocks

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
