"""The SQLite file: its format, and one thread that does all the work on it."""

from __future__ import annotations

import asyncio
import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from composer.editing.atomic import make_folders
from composer.host.plugins.conversation.sessions.damage import stand_in_for_row
from composer.services.sessions import SessionError

T = TypeVar("T")

FORMAT_VERSION = 3
_BUSY_SECONDS = 30
_ERASE_SECONDS = 5
# Each format only adds tables to the one before, so this script also migrates an older store.
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS sessions (
    id TEXT PRIMARY KEY, title TEXT NOT NULL, model TEXT, created REAL NOT NULL, updated REAL NOT NULL
);
CREATE INDEX IF NOT EXISTS sessions_by_update ON sessions (updated);
CREATE TABLE IF NOT EXISTS messages (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    json TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS messages_by_session ON messages (session, seq);
CREATE TABLE IF NOT EXISTS notes (
    seq INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE,
    name TEXT NOT NULL,
    session TEXT NOT NULL,
    text BLOB NOT NULL,
    PRIMARY KEY (seq, name)
);
CREATE INDEX IF NOT EXISTS notes_by_session ON notes (session, seq);
CREATE TABLE IF NOT EXISTS texts (
    seq INTEGER PRIMARY KEY REFERENCES messages ON DELETE CASCADE, session TEXT NOT NULL, folded TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS texts_by_session ON texts (session);
CREATE TABLE IF NOT EXISTS stand_ins (
    seq INTEGER PRIMARY KEY REFERENCES messages ON DELETE CASCADE, json TEXT NOT NULL
);
INSERT OR IGNORE INTO stand_ins
    SELECT seq, stand_in(CAST(json AS BLOB)) AS made FROM messages WHERE made NOT NULL;
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


@contextmanager
def store_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        why = error.strerror if isinstance(error, OSError) else error
        fix = "check the disk's space and the file's permissions, or set sessions.path"
        raise SessionError(f"cannot use the session store {path}: {why}", fix, code="STORE") from error


class Database:
    """Opened on first use, so that a profile that holds no conversation writes nothing."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._thread = ThreadPoolExecutor(1, "sessions")
        self._connection: sqlite3.Connection | None = None

    async def run(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Run `work` in one transaction. Once asked for, it is done even if the caller is cancelled."""
        return await asyncio.shield(asyncio.wrap_future(self._thread.submit(self._transact, work)))

    async def empty_write_ahead_log(self) -> bool:
        """The log holds old pages, with whatever has been deleted from them. False if a reader prevents it."""

        def checkpoint(db: sqlite3.Connection) -> bool:
            db.execute(f"PRAGMA busy_timeout = {_ERASE_SECONDS * 1000}")
            try:
                busy, _, _ = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
            finally:
                db.execute(f"PRAGMA busy_timeout = {_BUSY_SECONDS * 1000}")
            return not busy

        return await self.run(checkpoint)

    async def close(self) -> None:
        await asyncio.wrap_future(self._thread.submit(self._close))
        self._thread.shutdown()

    def _close(self) -> None:
        if self._connection:
            self._connection.close()

    def _transact(self, work: Callable[[sqlite3.Connection], T]) -> T:
        with store_errors(self.path):
            self._connection = self._connection or self._open()
            with self._connection:
                return work(self._connection)

    def _open(self) -> sqlite3.Connection:
        make_folders(self.path.parent)
        if not self.path.exists():  # SQLite would make it readable by all, and gives its logs the same mode.
            os.close(os.open(self.path, os.O_CREAT | os.O_WRONLY, 0o600))
        connection = sqlite3.connect(self.path, timeout=_BUSY_SECONDS, isolation_level="IMMEDIATE")
        try:
            self._prepare(connection)
        except BaseException:
            connection.close()  # This also undoes a migration that is half done.
            raise
        return connection

    def _prepare(self, connection: sqlite3.Connection) -> None:
        version = connection.execute("PRAGMA user_version").fetchone()[0]
        if version > FORMAT_VERSION:
            message = f"{self.path} has format {version}, and this composer reads up to {FORMAT_VERSION}"
            raise SessionError(message, "upgrade composer", code="STORE")
        if version < FORMAT_VERSION:
            _switch_to_wal(connection)
            connection.create_function("stand_in", 1, stand_in_for_row)
            connection.executescript(_SCHEMA)
        # NORMAL loses nothing when a process is killed, and only the last commits when the power fails.
        connection.executescript(
            "PRAGMA foreign_keys = ON; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON"
        )


def _switch_to_wal(connection: sqlite3.Connection) -> None:
    """SQLite does not wait for a busy file here, and several processes may be making the store at once."""
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
