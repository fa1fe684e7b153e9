"""Rows in pieces, for a file that is larger than memory or for several workers."""

import math
from dataclasses import dataclass, field

import numpy as np

from tellwhich.base.progress import status
from tellwhich.base.workers import Disk, Handle, Stored, Workers
from tellwhich.data.dataset import Dataset
from tellwhich.data.inputs import Inputs
from tellwhich.data.labels import Label
from tellwhich.data.reading import Request, Sample
from tellwhich.data.remainder import Remainder


@dataclass(frozen=True)
class Shard:
    inputs: Inputs
    labels: list[Label]
    groups: list[str] | None

    @classmethod
    def of(cls, data: Dataset, rows: np.ndarray) -> "Shard":
        part = data.take(rows)
        return cls(part.inputs, part.labels, part.groups)

    @classmethod
    def joined(cls, pieces: list["Shard"]) -> "Shard":
        groups = None if pieces[0].groups is None else [name for piece in pieces for name in piece.groups or ()]
        labels = [label for piece in pieces for label in piece.labels]
        return cls(Inputs.concatenated([piece.inputs for piece in pieces]), labels, groups)


@dataclass(frozen=True)
class Shards:
    workers: Workers
    data: Dataset  # The rows in memory.
    rest: list[Handle] = field(default_factory=list)  # Each holds a Shard of the other rows.


def spill(request: Request, sample: Dataset, disk: Disk, workers: Workers, seed: int) -> Shards:
    """Read the files again, dealing the rows outside the sample at random into shards of about the sample's size.

    The sample's classes, counts and notices are brought up to date with the whole.
    """
    assert isinstance(sample, Sample)
    remainder, random = Remainder(request, sample), np.random.default_rng(seed)
    files: dict[int, Stored] = {}
    pieces = math.ceil(sample.rows_read / len(sample))
    for data in remainder.batches():
        dealt = random.integers(pieces, size=len(data))
        for piece in np.unique(dealt).tolist():
            shard = Shard.of(data, np.flatnonzero(dealt == piece))
            if piece in files:
                files[piece].append(shard)
            else:
                files[piece] = disk.put(shard)
        status(f"Sharding {sample.name}: {remainder.rows_used:,} of {sample.rows_read:,} rows")
    remainder.update_sample()
    return Shards(workers, sample, [workers.put(Shard.joined(files.pop(piece).values())) for piece in sorted(files)])
