"""The SQLite file that holds every action. Nothing in it is ever deleted: an undone action is only marked so."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tellwhich.base.errors import InputError
from tellwhich.base.files import claiming, reporting_failure, require_writable
from tellwhich.labelling.work.actions import ACTIONS, Action

APPLICATION_ID = int.from_bytes(b"TWLB")  # It tells this file from any other database.
FORMAT_VERSION = 1
LOCK_WAIT_SECONDS = 2  # For a backup or a viewer that is reading the file.
_TABLES = f"""
    BEGIN;
    CREATE TABLE actions (number INTEGER PRIMARY KEY, tab TEXT, kind TEXT, fields TEXT, undone INTEGER DEFAULT 0);
    CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT);
    PRAGMA application_id = {APPLICATION_ID};
    PRAGMA user_version = {FORMAT_VERSION};
    COMMIT;
"""


class Journal:
    """Each method that writes returns only when the disk has the change. One thread may use it at a time."""

    def __init__(self, path: Path, database: sqlite3.Connection) -> None:
        self.path = path
        self._database = database

    def standing(self) -> Iterator[tuple[int, str, Action]]:
        """Yield the number, the tab and the action of all that has not been undone, oldest first."""
        query = "SELECT number, tab, kind, fields FROM actions WHERE NOT undone ORDER BY number"
        with _reporting_damage(self.path):
            for number, tab, kind, fields in self._database.execute(query).fetchall():
                yield number, tab, ACTIONS[kind](**json.loads(fields))

    def fact(self, name: str) -> Any:
        with _reporting_damage(self.path):
            found = self._database.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
            return json.loads(found[0]) if found else None

    def write(self, tab: str, actions: Sequence[Action], **facts: Any) -> list[int]:
        """Save all of these or none, and return the actions' numbers."""
        numbers = []
        with self._transaction():
            for action in actions:
                values = (tab, action.kind, json.dumps(vars(action)))
                row = self._database.execute("INSERT INTO actions (tab, kind, fields) VALUES (?, ?, ?)", values)
                numbers.append(int(row.lastrowid or 0))
            for name, value in facts.items():
                self._database.execute("INSERT OR REPLACE INTO facts VALUES (?, ?)", (name, json.dumps(value)))
        return numbers

    def mark_undone(self, number: int) -> None:
        with self._transaction():
            self._database.execute("UPDATE actions SET undone = 1 WHERE number = ?", (number,))

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with _reporting_unsaved(self.path), self._database:
            yield


@contextmanager
def opened_journal(path: Path) -> Iterator[Journal]:
    """Yield the journal, new if there is none, for this process alone."""
    require_writable(path)
    with claiming(path.with_name(f".{path.name}.lock")) as is_ours:
        if not is_ours:
            raise InputError(
                f"Another tellwhich label is working on {path}.",
                "Open the address that it printed, or stop it with Ctrl-C and run this again.",
            )
        is_new = not path.exists()
        if is_new:
            with reporting_failure(path):
                path.touch(mode=0o600)
        with _reporting_damage(path):
            database = sqlite3.connect(path, timeout=LOCK_WAIT_SECONDS, check_same_thread=False)
        try:
            _prepare(database, path)
            yield Journal(path, database)
        finally:
            is_unused = is_new and not database.total_changes  # As after a mistake in the options.
            database.close()
            if is_unused:
                path.unlink(missing_ok=True)


def _prepare(database: sqlite3.Connection, path: Path) -> None:
    with _reporting_damage(path):
        # SQLite commits by deleting its rollback file. EXTRA waits for the disk to record even that.
        database.execute("PRAGMA synchronous = EXTRA")
        (application,) = database.execute("PRAGMA application_id").fetchone()
        (version,) = database.execute("PRAGMA user_version").fetchone()
    if not path.stat().st_size:
        with _reporting_unsaved(path):
            database.executescript(_TABLES)
    elif application != APPLICATION_ID:
        raise InputError(f"{path} is not a file of tellwhich's answers.", "Move it, or choose another name with -o.")
    elif version != FORMAT_VERSION:
        raise InputError(f"A later tellwhich wrote {path}.", "Upgrade to go on with it.")


@contextmanager
def _reporting_unsaved(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise InputError(
            f"That was not saved, since {path} could not be written ({error}). All earlier answers are safe.",
            "If the disk is full, free some space. Then try again.",
        ) from error


@contextmanager
def _reporting_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, json.JSONDecodeError) as error:
        raise InputError(
            f"The saved answers in {path} could not be read ({error}).",
            "Put back a copy of that file, or start afresh under another name with -o.",
        ) from error
