"""Read and write the rows of sessions and messages. Each function runs inside the caller's transaction."""

from __future__ import annotations

import json
import re
import time
from sqlite3 import Connection
from typing import NamedTuple

from composer.host.plugins.conversation.sessions.damage import decode, stand_in_for
from composer.host.transcripts.message_json import message_to_json
from composer.services.messages import Message, numbered_images
from composer.services.sessions import Session, SessionError

_LONGEST_TITLE = 200
_AUTOMATIC_TITLE = 60
_ATTACHMENT_ID = re.compile(rb'"attachmentId": ?"(sha256:[0-9a-f]{64})"')
_STORED = """
    SELECT seq, CAST(messages.json AS BLOB), CAST(stand_ins.json AS BLOB)
    FROM messages LEFT JOIN stand_ins USING (seq)
"""


class StoredMessage(NamedTuple):
    """Its JSON is read as bytes, since a damaged row may not be UTF-8."""

    seq: int
    data: bytes
    stand_in: bytes | None

    def decode(self) -> Message:
        return decode(self.data, self.stand_in)

    def attachment_ids(self) -> list[str]:
        """Found without parsing, so that those of a damaged row count too."""
        return [found.decode() for found in _ATTACHMENT_ID.findall(self.data + (self.stand_in or b""))]


def find(db: Connection, session_id: str) -> Session:
    if row := db.execute("SELECT * FROM sessions WHERE id = ?", [_storable(session_id)]).fetchone():
        return Session(*row)
    latest = db.execute("SELECT id FROM sessions ORDER BY updated DESC LIMIT 1").fetchone()
    fix = f"the latest is {latest[0]}" if latest else None
    raise SessionError(f'there is no session "{session_id}"', fix, code="NOT_FOUND")


def update(db: Connection, session_id: str, column: str, value: object) -> None:
    if not db.execute(f"UPDATE sessions SET {column} = ? WHERE id = ?", [value, session_id]).rowcount:
        find(db, session_id)


def append(db: Connection, session_id: str, message: Message) -> None:
    update(db, session_id, "updated", time.time())
    text = json.dumps(message_to_json(message))
    seq = db.execute("INSERT INTO messages (session, json) VALUES (?, ?)", [session_id, text]).lastrowid
    if stand_in := stand_in_for(numbered_images([message])):
        db.execute("INSERT INTO stand_ins VALUES (?, ?)", [seq, stand_in])
    if message.role == "user":
        db.execute("UPDATE sessions SET title = ? WHERE id = ? AND title = ''", [_title(message), session_id])


def read(db: Connection, session_id: str, from_seq: int = 0) -> list[StoredMessage]:
    query = f"{_STORED} WHERE session = ? AND seq >= ? ORDER BY seq"
    return [StoredMessage(*row) for row in db.execute(query, [session_id, from_seq])]


def erase_from(db: Connection, session_id: str, index: int) -> set[str]:
    """Erase messages with their notes and a title that was taken from them. Returns the images they held."""
    update(db, session_id, "updated", time.time())  # This takes the write lock before anything is read.
    erased = read(db, session_id)[index:]
    if not erased:
        return set()
    db.execute("DELETE FROM messages WHERE session = ? AND seq >= ?", [session_id, erased[0].seq])
    if index == 0:
        title = _title(erased[0].decode())
        db.execute("UPDATE sessions SET title = '' WHERE id = ? AND title = ?", [session_id, title])
    return {image for stored in erased for image in stored.attachment_ids()}


def unused(db: Connection, images: set[str]) -> set[str]:
    """Those of the images that no message holds."""
    if not images:
        return images
    rows = db.execute(f"{_STORED} WHERE instr(messages.json, 'attachmentId') OR stand_ins.json NOT NULL")
    return images - {image for row in rows for image in StoredMessage(*row).attachment_ids()}


def one_line(text: str) -> str:
    return _storable(" ".join(text[: 10 * _LONGEST_TITLE].split())[:_LONGEST_TITLE])


def _storable(text: str) -> str:
    """A browser can send half of a surrogate pair, which SQLite does not take."""
    return text.encode(errors="replace").decode()


def _title(message: Message) -> str:
    return one_line(message.text)[:_AUTOMATIC_TITLE] or "Image"
