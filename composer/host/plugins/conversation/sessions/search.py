"""Find sessions by words.

A word may stand anywhere in a text, as Chinese and Japanese need, so this scans a folded copy of the
questions and answers. SQLite's full-text index would also keep the words of deleted messages.
"""

from __future__ import annotations

import re
import unicodedata
from sqlite3 import Connection

from composer.host.plugins.conversation.sessions import rows
from composer.host.plugins.conversation.sessions.damage import decode
from composer.services.sessions import Found, Session

_MOST_WORDS = 32
_BEFORE, _AFTER = 20, 80
_ACCENTS = re.compile("[\u0300-\u036f]")


def search(db: Connection, text: str, limit: int | None) -> list[Found]:
    _copy_new_messages(db)
    words = list(dict.fromkeys(_folded(text).split()))[:_MOST_WORDS]
    found: list[Found] = []
    for row in db.execute("SELECT * FROM sessions ORDER BY updated DESC").fetchall():
        if len(found) == limit:
            break
        if match := _match(db, Session(*row), words):
            found.append(match)
    return found


def _match(db: Connection, session: Session, words: list[str]) -> Found | None:
    title = _folded(session.title)
    query = "SELECT seq FROM texts WHERE session = ? AND instr(folded, ?) LIMIT 1"
    hits = []
    for word in words:
        if word in title:
            continue
        if not (row := db.execute(query, [session.id, word]).fetchone()):
            return None
        hits.append((row[0], word))
    return Found(session, _excerpt(db, *hits[0]) if hits else "")


def _excerpt(db: Connection, seq: int, word: str) -> str:
    row = db.execute("SELECT CAST(json AS BLOB) FROM messages WHERE seq = ?", [seq]).fetchone()
    text = decode(row[0]).text if row else ""  # Another process may just have deleted it.
    at = max(0, _folded(text).find(word))  # Folding moves a place by a few characters at most.
    start, end = max(0, at - _BEFORE), at + _AFTER
    return ("…" if start else "") + rows.one_line(text[start:end]) + ("…" if end < len(text) else "")


def _copy_new_messages(db: Connection) -> None:
    """Done here and not at each message, so that an answer pays nothing for it."""
    query = """
        SELECT seq, session, CAST(json AS BLOB) FROM messages
        WHERE seq > (SELECT coalesce(max(seq), 0) FROM texts)
    """
    if db.execute(query).fetchone():
        db.execute("BEGIN IMMEDIATE")
        copies = ((seq, session, _folded(decode(data).text)) for seq, session, data in db.execute(query))
        db.executemany("INSERT INTO texts VALUES (?, ?, ?)", copies)
        db.commit()


def _folded(text: str) -> str:
    """Without capitals and accents."""
    plain = _ACCENTS.sub("", unicodedata.normalize("NFD", text.casefold()))
    return unicodedata.normalize("NFC", plain).encode(errors="replace").decode()
