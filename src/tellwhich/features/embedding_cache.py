"""Embeddings kept between runs under a hash of their tokens, with the least recently used dropped first."""

import hashlib
import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path

import numpy as np

from tellwhich.cache import cache_folder
from tellwhich.features.encoder import Encoder

MOST_BYTES = 2**30


def run_cached(encoder: Encoder, tokens: list[list[int]]) -> np.ndarray:
    """As `Encoder.run`. A cache that is locked, full or damaged only costs time."""
    folder = cache_folder("embeddings")
    if folder is None:
        return encoder.run(tokens)
    keys = [hashlib.sha256(encoder.identity + np.array(ids, np.int32).tobytes()).digest()[:16] for ids in tokens]
    known: dict[bytes, bytes] = {}
    with suppress(sqlite3.Error), closing(_connect(folder)) as database:
        for key in keys:
            known.update(database.execute("SELECT key, vector FROM vectors WHERE key = ?", (key,)))
    missing = {key: ids for key, ids in zip(keys, tokens, strict=True) if key not in known}
    fresh = dict(zip(missing, map(np.ndarray.tobytes, encoder.run(list(missing.values()))), strict=True))
    with suppress(sqlite3.Error), closing(_connect(folder)) as database, database:
        database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", fresh.items())
        uses = [(key, time.time(), len(vector)) for key, vector in (known | fresh).items()]
        database.executemany("INSERT OR REPLACE INTO uses VALUES (?, ?, ?)", uses)
        if fresh:
            _trim(database)
    known |= fresh
    return np.frombuffer(b"".join(known[key] for key in keys), np.float32).reshape(len(keys), len(encoder.layers), -1)


def _connect(folder: Path) -> sqlite3.Connection:
    path = folder / "vectors.sqlite"
    with suppress(OSError):
        path.touch(mode=0o600)
    database = sqlite3.connect(path, timeout=2)
    database.executescript(
        "CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB);"
        "CREATE TABLE IF NOT EXISTS uses (key BLOB PRIMARY KEY, moment REAL, bytes INTEGER) WITHOUT ROWID;"
    )
    return database


def _trim(database: sqlite3.Connection) -> None:
    total, rows = database.execute("SELECT SUM(bytes), COUNT(*) FROM uses").fetchone()
    if total > MOST_BYTES:
        surplus = int(rows * (1 - 0.9 * MOST_BYTES / total)) + 1
        oldest = database.execute("SELECT key FROM uses ORDER BY moment LIMIT ?", (surplus,)).fetchall()
        for table in ("vectors", "uses"):
            database.executemany(f"DELETE FROM {table} WHERE key = ?", oldest)
