"""Provides `sessions`: the conversation log in SQLite, which several processes may share."""

from __future__ import annotations

import asyncio
import os
import sys
import time
from collections import OrderedDict
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from sqlite3 import Connection

from pydantic import BaseModel, Field

from composer import Context
from composer.diagnostics import absolute
from composer.editing.atomic import make_folders
from composer.host.plugins.conversation.sessions import rows
from composer.host.plugins.conversation.sessions.database import Database, store_errors
from composer.services.attachments import ImageError
from composer.services.messages import Message
from composer.services.sessions import Found, Session, SessionError

optional = ["attachments"]
provides = ["sessions"]

_CACHED_SESSIONS = 64


class Config(BaseModel):
    path: str = Field("sessions.sqlite3", description="The database file, relative to the home.")


class SqliteSessions:
    def __init__(self, ctx: Context, database: Database) -> None:
        self._ctx = ctx
        self._database = database
        self._cache: OrderedDict[str, tuple[int, tuple[Message, ...]]] = OrderedDict()
        """For each recent session, the `seq` of the last row that was read, and the messages up to it."""

    async def create(self, *, title: str = "", model: str | None = None) -> Session:
        row = (os.urandom(6).hex(), rows.one_line(title), model, now := time.time(), now)
        await self._database.run(lambda db: db.execute("INSERT INTO sessions VALUES (?, ?, ?, ?, ?)", row))
        return Session(*row)

    async def get(self, session_id: str) -> Session:
        return await self._database.run(lambda db: rows.find(db, session_id))

    async def recent(self, limit: int | None = None) -> list[Session]:
        query = "SELECT * FROM sessions ORDER BY updated DESC LIMIT ?"
        bound = [sys.maxsize if limit is None else min(limit, sys.maxsize)]
        return await self._database.run(lambda db: [Session(*row) for row in db.execute(query, bound)])

    async def search(self, words: str, limit: int | None = None) -> list[Found]:
        from composer.host.plugins.conversation.sessions.search import search

        return await self._database.run(lambda db: search(db, words, limit))

    async def rename(self, session_id: str, title: str) -> None:
        await self._database.run(lambda db: rows.update(db, session_id, "title", rows.one_line(title)))

    async def set_model(self, session_id: str, model: str | None) -> None:
        await self._database.run(lambda db: rows.update(db, session_id, "model", model))

    async def append(self, session_id: str, message: Message) -> None:
        await self._database.run(lambda db: rows.append(db, session_id, message))

    async def messages(self, session_id: str) -> Sequence[Message]:
        return await self._database.run(lambda db: self._read(db, session_id))

    async def add_note(self, session_id: str, name: str, text: str) -> None:
        statement = """
            INSERT OR REPLACE INTO notes
            SELECT seq, ?, session, ? FROM messages WHERE session = ? ORDER BY seq DESC LIMIT 1
        """
        values = [name, text.encode(errors="replace"), session_id]
        await self._database.run(lambda db: db.execute(statement, values))

    async def notes(self, session_id: str) -> Mapping[str, str]:
        query = "SELECT name, text, max(seq) FROM notes WHERE session = ? GROUP BY name"
        found = await self._database.run(lambda db: db.execute(query, [session_id]).fetchall())
        return {name: text.decode(errors="replace") for name, text, _ in found}

    async def replace_from(self, session_id: str, index: int, messages: Sequence[Message] = ()) -> None:
        def replace(db: Connection) -> set[str]:
            images = rows.erase_from(db, session_id, index)
            for message in messages:
                rows.append(db, session_id, message)
            return rows.unused(db, images)

        await asyncio.shield(self._erase(replace))

    async def delete(self, session_id: str) -> None:
        def delete(db: Connection) -> set[str]:
            images = rows.erase_from(db, session_id, 0)
            db.execute("DELETE FROM sessions WHERE id = ?", [session_id])
            self._cache.pop(session_id, None)
            return rows.unused(db, images)

        async with self.claim(session_id):
            await asyncio.shield(self._erase(delete))
        with suppress(OSError):
            self._lock_file(session_id).unlink()

    @asynccontextmanager
    async def claim(self, session_id: str) -> AsyncIterator[None]:
        from filelock import FileLock, Timeout

        path = self._lock_file((await self.get(session_id)).id)
        lock = FileLock(path, blocking=False)  # The system releases it if this process is killed.
        with store_errors(path.parent):
            make_folders(path.parent)
            try:
                lock.acquire()
            except Timeout:
                busy = "this session is busy with an answer"
                raise SessionError(busy, "wait, or stop it", code="BUSY") from None
        try:
            yield
        finally:
            lock.release()

    async def _erase(self, work: Callable[[Connection], set[str]]) -> None:
        """Delete rows, and then what is left of them on disk. `work` returns the images to remove."""
        images = await self._database.run(work)
        if attachments := self._ctx.get("attachments"):
            for image in images:
                try:
                    await attachments.remove(image)
                except ImageError as error:
                    self._ctx.logger.warning("%s", error.message)
        if not await self._database.empty_write_ahead_log():
            stays = "another program is reading %s, so deleted text stays in its write-ahead log for now"
            self._ctx.logger.warning(stays, self._database.path)

    def _read(self, db: Connection, session_id: str) -> Sequence[Message]:
        last, known = self._cache.pop(session_id, (0, ()))
        rows.find(db, session_id)
        # A log is cut only at its end, and no `seq` is used twice. While the last known row is there, all are.
        found = rows.read(db, session_id, last)
        if found and found[0].seq == last:
            del found[0]
        elif known:
            last, known, found = 0, (), rows.read(db, session_id)
        added = tuple(stored.decode() for stored in found)
        if damaged := sum(message.damaged for message in added):
            self._ctx.logger.warning("session %s has %d message(s) that cannot be read", session_id, damaged)
        known += added
        self._cache[session_id] = (found[-1].seq if found else last, known)
        if len(self._cache) > _CACHED_SESSIONS:
            self._cache.popitem(last=False)
        return known

    def _lock_file(self, session_id: str) -> Path:
        return self._database.path.with_suffix(".locks") / session_id


def apply(ctx: Context, config: Config) -> None:
    database = Database(absolute(config.path, ctx.home))
    ctx.effect(database.close)
    ctx.provide("sessions", SqliteSessions(ctx, database))
