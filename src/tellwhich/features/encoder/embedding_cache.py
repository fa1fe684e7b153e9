"""Embeddings kept between runs under a hash of their tokens, with the least recently used dropped first."""

import hashlib
import sqlite3
import time
import zlib
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

import numpy as np

from tellwhich.base.cache import cache_folder
from tellwhich.features.encoder.frozen import Encoder

MOST_BYTES = 2**30
TRIMMED_SHARE = 0.9  # A full cache is cut to this share of its limit, which leaves room for what comes next.
KEY_BYTES = 16
LOCK_WAIT_SECONDS = 2
CHECKSUM_BYTES = 4  # SQLite checks its own structure, but not what a row holds.
_PASSING_TROUBLES = ("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_FULL")  # These say nothing against the file.


def run_cached(encoder: Encoder, tokens: list[list[int]]) -> np.ndarray:
    """As `Encoder.run`. A cache that is locked or full only costs time, and one that is damaged is made again."""
    folder = cache_folder("embeddings")
    if folder is None:
        return encoder.run(tokens)
    path = folder / "vectors.sqlite"
    keys = [_key(encoder, ids) for ids in tokens]
    known: dict[bytes, bytes] = {}
    _with_database(path, lambda database: known.update(_intact_embeddings(database, keys)))

    missing = {key: ids for key, ids in zip(keys, tokens, strict=True) if key not in known}
    embeddings = encoder.run(list(missing.values()))
    fresh = {key: embedding.tobytes() for key, embedding in zip(missing, embeddings, strict=True)}
    known |= fresh
    _with_database(path, lambda database: _store(database, fresh, known))

    in_order = b"".join(known[key] for key in keys)
    return np.frombuffer(in_order, np.float32).reshape(len(keys), len(encoder.layers), -1)


def _key(encoder: Encoder, ids: list[int]) -> bytes:
    digest = hashlib.sha256(encoder.identity + np.array(ids, np.int32).tobytes())
    return digest.digest()[:KEY_BYTES]


def _with_database(path: Path, work: Callable[[sqlite3.Connection], None]) -> None:
    """Do some work in one transaction. If the file turns out to be damaged, delete it."""
    with suppress(OSError):
        path.touch(mode=0o600)
    try:
        with closing(sqlite3.connect(path, timeout=LOCK_WAIT_SECONDS)) as database, database:
            database.executescript(
                "CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB);"
                "CREATE TABLE IF NOT EXISTS uses (key BLOB PRIMARY KEY, moment REAL, bytes INTEGER) WITHOUT ROWID;"
            )
            work(database)
    except (sqlite3.Error, UnicodeDecodeError) as error:  # SQLite's message may quote the damage.
        if not getattr(error, "sqlite_errorname", "").startswith(_PASSING_TROUBLES):
            with suppress(OSError):
                path.unlink()


def _checksum(key: bytes, embedding: bytes) -> bytes:
    """It covers the key too, since a damaged index can lead to another key's row."""
    return zlib.crc32(embedding, zlib.crc32(key)).to_bytes(CHECKSUM_BYTES)


def _intact_embeddings(database: sqlite3.Connection, keys: list[bytes]) -> dict[bytes, bytes]:
    intact = {}
    for key in keys:
        for (stored,) in database.execute("SELECT vector FROM vectors WHERE key = ?", (key,)):
            if not isinstance(stored, bytes):
                continue
            checksum, embedding = stored[:CHECKSUM_BYTES], stored[CHECKSUM_BYTES:]
            if checksum == _checksum(key, embedding):
                intact[key] = embedding
    return intact


def _store(database: sqlite3.Connection, fresh: dict[bytes, bytes], used: dict[bytes, bytes]) -> None:
    rows = [(key, _checksum(key, embedding) + embedding) for key, embedding in fresh.items()]
    database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)
    uses = [(key, time.time(), len(embedding)) for key, embedding in used.items()]
    database.executemany("INSERT OR REPLACE INTO uses VALUES (?, ?, ?)", uses)
    if fresh:
        _trim(database)


def _trim(database: sqlite3.Connection) -> None:
    total, rows = database.execute("SELECT TOTAL(bytes), COUNT(*) FROM uses").fetchone()
    if total > MOST_BYTES:
        surplus = int(rows * (1 - TRIMMED_SHARE * MOST_BYTES / total)) + 1
        oldest = database.execute("SELECT key FROM uses ORDER BY moment LIMIT ?", (surplus,)).fetchall()
        for table in ("vectors", "uses"):
            database.executemany(f"DELETE FROM {table} WHERE key = ?", oldest)
