"""Rows in pieces, for a file that is larger than memory or for several workers."""

import zlib
from dataclasses import dataclass, field

import numpy as np

from tellwhich.data.dataset import Dataset
from tellwhich.data.inputs import Inputs
from tellwhich.data.labels import Label, label_key, natural_order
from tellwhich.data.reading import Request, batches, dataset_of
from tellwhich.errors import InputError
from tellwhich.progress import status
from tellwhich.workers import Disk, Handle, Stored, Workers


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

    def group_keys(self) -> np.ndarray:
        """Return a hash of each row's group; none for rows outside any."""
        return np.array(
            [zlib.crc32(name.encode(errors="replace")) if name.strip() else -1 for name in self.groups or ()]
        )


@dataclass(frozen=True)
class Shards:
    workers: Workers
    data: Dataset  # The rows in memory.
    rest: list[Handle] = field(default_factory=list)  # Each holds a Shard of the other rows.


def spill(request: Request, sample: Dataset, disk: Disk, workers: Workers, seed: int) -> Shards:
    """Read the files again, dealing the rows outside the sample at random into shards of about the sample's size.

    The sample's classes, counts and notices are brought up to date with the whole.
    """
    if "-" in request.paths:
        raise InputError("Standard input holds too many rows to keep in memory.", "Save them to a file, and name it.")
    table, random = request.open(sample.columns), np.random.default_rng(seed)
    files: dict[int, Stored] = {}
    pieces = -(-sample.rows_read // len(sample))
    known = {label_key(label): label for label in sample.classes}
    taken, used = np.zeros(sample.row_numbers.max() + 2, bool), len(sample)
    taken[sample.row_numbers] = True
    for batch in batches(table):
        in_sample = taken[np.minimum([number for number, _ in batch], len(taken) - 1)].tolist()
        rows = [row for (_, row), sampled in zip(batch, in_sample, strict=True) if not sampled]
        data = dataset_of(table, rows, sample.columns, request)
        if data.multi_label and not sample.multi_label:
            raise InputError(
                f"Only a few rows of {table.name} have several labels.", "Give every row a list of labels."
            )
        spelling = {label: known.setdefault(label_key(label), label) for label in data.classes}
        if sample.multi_label:
            data.labels = [tuple(spelling[tag] for tag in (own if data.multi_label else [own])) for own in data.labels]  # type: ignore[index]
        else:
            data.labels = list(map(spelling.__getitem__, data.labels))  # type: ignore[arg-type]
        dealt = random.integers(pieces, size=len(data))
        for piece in np.unique(dealt).tolist():
            shard = Shard.of(data, np.flatnonzero(dealt == piece))
            if piece in files:
                files[piece].append(shard)
            else:
                files[piece] = disk.put(shard)
        used += len(data)
        status(f"Sharding {table.name}: {used:,} of {sample.rows_read:,} rows")
    if len(known) > len(sample.classes):
        sample.classes = natural_order(known.values())
    sample.rows_used = used
    sample.notices = [notice for notice in sample.notices if not notice.startswith(("Set aside", "Kept"))]
    if used < sample.rows_read:
        sample.notices.append(f"Set aside {sample.rows_read - used:,} rows with no label or an empty text.")
    return Shards(workers, sample, [workers.put(Shard.joined(files.pop(piece).values())) for piece in sorted(files)])
