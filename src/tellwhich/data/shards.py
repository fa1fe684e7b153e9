"""Rows in pieces, for a file that is larger than memory or for several workers."""

import math
from dataclasses import dataclass, field
from itertools import chain, pairwise

import numpy as np

from tellwhich.base.progress import status
from tellwhich.base.workers import Disk, Handle, Stored, Workers
from tellwhich.data.dataset import Dataset
from tellwhich.data.inputs import Inputs
from tellwhich.data.labels import Label
from tellwhich.data.remainder import Remainder
from tellwhich.data.texts import Places, items_at


@dataclass(frozen=True)
class Shard:
    inputs: Inputs
    labels: list[Label]
    groups: list[str] | None
    origins: np.ndarray

    @classmethod
    def of(cls, data: Dataset) -> "Shard":
        return cls(data.inputs, data.labels, data.rows.groups, data.origins)

    @classmethod
    def concatenated(cls, pieces: list["Shard"]) -> "Shard":
        groups = None if pieces[0].groups is None else [name for piece in pieces for name in piece.groups or ()]
        labels = list(chain.from_iterable(piece.labels for piece in pieces))
        origins = np.concatenate([piece.origins for piece in pieces])
        return cls(Inputs.concatenated([piece.inputs for piece in pieces]), labels, groups, origins)

    def take(self, places: Places) -> "Shard":
        groups = None if self.groups is None else items_at(self.groups, places)
        return Shard(
            self.inputs.take(places), items_at(self.labels, places), groups, self.origins[np.asarray(places, np.int64)]
        )


@dataclass(frozen=True)
class Shards:
    workers: Workers
    sample: Shard  # The rows in memory, as they were read.
    rest: list[Handle] = field(default_factory=list)  # Each holds a Shard of the other rows.
    held_out: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))  # The sample's rows that may be scored.


def deal_into_shards(remainder: Remainder, disk: Disk, workers: Workers, seed: int) -> list[Handle]:
    """Deal the rows outside the sample at random into shards of about the sample's size."""
    sample, chance = remainder.sample, np.random.default_rng(seed)
    count = math.ceil(sample.account.rows_read / len(sample)) - 1
    files: dict[int, Stored] = {}
    for data in remainder.batches():
        sizes = chance.multinomial(len(data), np.full(count, 1 / count))
        shuffled = Shard.of(data).take(chance.permutation(len(data)))
        for number, (start, end) in enumerate(pairwise([0, *sizes.cumsum().tolist()])):
            if end > start:
                piece = shuffled.take(range(start, end))
                if number in files:
                    files[number].append(piece)
                else:
                    files[number] = disk.put(piece)
        status(f"Sharding {sample.account.name}: {remainder.rows_used:,} of {sample.account.rows_read:,} rows")
    return [workers.put(Shard.concatenated(files.pop(number).values())) for number in sorted(files)]
